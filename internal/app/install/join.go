package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/check"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/apply"
	"skerry.dev/skerry/internal/kube/patch"
)

// EdgeOptions describes an edge. A field left empty keeps its present value, or gets its default.
type EdgeOptions struct {
	Settings
	// ExposeAPI is off for a hub that is new to the edge.
	ExposeAPI *bool
	// Rename lets an edge join its own hub under another name.
	Rename bool
	// Tunnel is false to decline the tunnel. The choice is kept at another hub too.
	Tunnel *bool
	// StopNow disconnects the players who came through a tunnel that the edge moves away from or declines,
	// instead of waiting for them.
	StopNow bool
}

// joining is one run of Join.
type joining struct {
	*Cluster
	token   registration.Token
	options EdgeOptions
	// previous is the cluster's ConnectionHub from before, and nil for a new edge.
	previous *fleetv1.ConnectionHub
}

// Join makes the cluster an edge of the hub that issued token. It changes nothing until the hub
// has accepted the token. An edge of another hub keeps its workloads.
func (c *Cluster) Join(ctx context.Context, token registration.Token, options EdgeOptions, wait bool) error {
	previous, err := registration.ConnectionHub(ctx, c)
	if err != nil {
		return err
	}
	if onHub(previous) {
		return errors.New(`this cluster is a hub, and cannot also be an edge: check --kubeconfig and --context, or run "skerry uninstall" first`)
	}
	plan := check.Plan{Token: &token, Tunnel: options.Tunnel}
	if err := c.checker(previous, plan).BeforeInstalling(ctx, c.progress); err != nil {
		return err
	}
	credential, err := c.obtainCredential(ctx, token)
	if err != nil {
		return err
	}
	j := &joining{Cluster: c, token: token, options: options, previous: previous}
	if err := j.checkRename(); err != nil {
		return err
	}
	applied, err := j.install(ctx, credential)
	if err != nil {
		return err
	}
	if wait {
		if err := j.awaitJoined(ctx); err != nil {
			return err
		}
	}
	return c.pruneObsolete(ctx, applied)
}

func (j *joining) checkRename() error {
	if j.previous == nil || j.options.Rename {
		return nil
	}
	name := j.previous.Spec.InstanceName
	if sameHub(j.previous.Spec.Hub, j.token) && name != j.token.Edge {
		return fmt.Errorf(`this cluster is %s of the same hub, and the token is for %s: check --kubeconfig and --context; `+
			`to give this cluster that name, run "skerry leave" first, or add --rename`, name, j.token.Edge)
	}
	return nil
}

// hubWasRestored is true if the token's hub was restored from the one that the edge had.
func (j *joining) hubWasRestored() bool {
	return j.previous != nil && slices.Contains(j.token.Succeeds, j.previous.Spec.Hub.ID)
}

// isMoving is true if the edge gives up a place that it had: on another hub, or under another name.
func (j *joining) isMoving() bool {
	if j.previous == nil {
		return false
	}
	toAnotherHub := j.previous.Spec.Hub.ID != j.token.HubID && !j.hubWasRestored()
	return toAnotherHub || j.previous.Spec.InstanceName != j.token.Edge
}

// install applies the edge's objects, and takes it from its old place if it has one.
func (j *joining) install(ctx context.Context, credential registration.Credential) ([]apply.Result, error) {
	moving := j.isMoving()
	log.FromContext(ctx).V(1).Info("Joining", "edge", j.token.Edge, "moving", moving, "restoredHub", j.hubWasRestored())
	settings, err := j.settings(ctx)
	if err != nil {
		return nil, err
	}
	exposeAPI, err := j.exposesAPI(ctx, moving)
	if err != nil {
		return nil, err
	}
	declined, err := j.declinesTunnel(ctx, j.options.Tunnel, j.previous)
	if err != nil {
		return nil, err
	}
	// Each invitation has a Secret of its own, so one edit of the ConnectionHub switches address and credential together.
	secret := &corev1.Secret{ObjectMeta: inSystem(j.token.Account), Data: credential.SecretData()}
	all, err := systemManifests(false, settings, secret, j.connectionHub(settings.Image, exposeAPI, declined))
	if err != nil {
		return nil, err
	}

	declining := declined && j.previous != nil && !j.previous.Spec.Tunnel.Declined
	if moving || declining {
		if err := j.awaitTunnelPlayers(ctx, j.previous, j.options.StopNow); err != nil {
			return nil, err
		}
	}
	if moving {
		if err := j.removeOldNetworking(ctx); err != nil {
			return nil, err
		}
	}
	if err := j.noteForeignSubmariner(ctx); err != nil {
		return nil, err
	}
	if moving {
		// The agent is stopped. If it started before the ConnectionHub had changed, it would call the old hub once more.
		withoutDeployments := slices.DeleteFunc(slices.Clone(all), isDeployment)
		if _, err := j.apply(ctx, withoutDeployments); err != nil {
			return nil, err
		}
	}
	applied, err := j.apply(ctx, all)
	if err != nil {
		return nil, err
	}
	// Only this run knows the old hub, so it cannot wait until the new one answers.
	if moving {
		j.deregister(ctx, j.previous)
	}
	return applied, nil
}

func isDeployment(manifest apply.Manifest) bool { return manifest.Object.GetKind() == "Deployment" }

func (j *joining) settings(ctx context.Context) (Settings, error) {
	settings := j.options.Settings
	// A restored hub updates its edges in the usual way, which can be undone.
	if !j.hubWasRestored() {
		settings.Image = cmp.Or(settings.Image, j.token.Image)
	}
	return j.completeSettings(ctx, settings, j.previous)
}

// exposesAPI says whether the edge lets the hub relay connections to its API server.
func (j *joining) exposesAPI(ctx context.Context, moving bool) (bool, error) {
	wasExposed := j.previous != nil && j.previous.Spec.ExposeAPI
	exposed := ptr.Deref(j.options.ExposeAPI, wasExposed && !moving)
	if wasExposed && !exposed {
		// Applying alone would leave a field that the user has set.
		if err := patch.Merge(ctx, j, j.previous, func() { j.previous.Spec.ExposeAPI = false }); err != nil {
			return false, fmt.Errorf("closing the API to the hub: %w", err)
		}
	}
	return exposed, nil
}

func (j *joining) connectionHub(image string, exposeAPI, declined bool) *fleetv1.ConnectionHub {
	endpoint := fleetv1.HubEndpoint{
		ID:                   j.token.HubID,
		Succeeds:             j.token.Succeeds,
		Server:               j.token.Server,
		CredentialsSecretRef: fleetv1.SecretReference{Name: j.token.Account},
	}
	return &fleetv1.ConnectionHub{
		ObjectMeta: metav1.ObjectMeta{Name: fleetv1.ConnectionHubName},
		Spec: fleetv1.ConnectionHubSpec{
			InstanceType: fleetv1.InstanceTypePhysical,
			InstanceName: j.token.Edge,
			Image:        image,
			ExposeAPI:    exposeAPI,
			Tunnel:       fleetv1.TunnelSettings{Declined: declined},
			Hub:          &fleetv1.HubReference{Name: j.token.HubName, HubEndpoint: endpoint},
		},
	}
}

// removeOldNetworking is needed as the new hub would never remove the old one's tunnel, or give its addresses back.
func (j *joining) removeOldNetworking(ctx context.Context) error {
	if err := j.stop(ctx, agentComponent); err != nil {
		return err
	}
	// The tunnel goes even if an address stays.
	return errors.Join(j.returnAddresses(ctx), j.removeTunnel(ctx))
}

func (j *joining) awaitJoined(ctx context.Context) error {
	if err := j.awaitPods(ctx); err != nil {
		return err
	}
	if err := j.awaitConnectionHub(ctx, "Waiting for the agent to connect", &j.token); err != nil {
		return err
	}
	return j.awaitTokenRevoked(ctx, j.token)
}

// sameHub is also true if one of the two was restored from the other, or both from one backup.
func sameHub(joined *fleetv1.HubReference, token registration.Token) bool {
	lineage := sets.New(joined.Succeeds...).Insert(joined.ID)
	return lineage.Has(token.HubID) || lineage.HasAny(token.Succeeds...)
}

// declinesTunnel says whether a joining edge declines the tunnel. wanted is nil to keep its choice.
// hub is nil for a new edge.
func (c *Cluster) declinesTunnel(ctx context.Context, wanted *bool, hub *fleetv1.ConnectionHub) (bool, error) {
	wasDeclined := hub != nil && hub.Spec.Tunnel.Declined
	if wanted == nil {
		return wasDeclined, nil
	}
	if *wanted && wasDeclined {
		// Applying alone would leave a field that the user has set.
		if err := patch.Merge(ctx, c, hub, func() { hub.Spec.Tunnel.Declined = false }); err != nil {
			return false, fmt.Errorf("accepting the tunnel: %w", err)
		}
	}
	return !*wanted, nil
}
