package install

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/check"
	"skerry.dev/skerry/internal/app/migrate"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/apply"
	"skerry.dev/skerry/internal/kube/patch"
)

const defaultHubName = "hub"

// HubOptions describes a hub. A field left empty keeps its present value, or gets its default.
type HubOptions struct {
	Settings
	Name string
	// PublicAddress is a URL.
	PublicAddress  string
	FederatedTypes []string
	// Tunnel is on for a new hub.
	Tunnel *bool
	// StopNow disconnects the players of a tunnel that is taken off, instead of waiting for them.
	StopNow bool
}

// HubManifests returns the objects that make a cluster a hub.
func HubManifests(options HubOptions) ([]apply.Manifest, error) {
	return hubManifests(options, tunnelSpec(options.Tunnel, nil, ""))
}

func hubManifests(options HubOptions, tunnel *fleetv1.SubmarinerSpec) ([]apply.Manifest, error) {
	if options.FederatedTypes == nil {
		options.FederatedTypes = federation.DefaultTypeNames()
	}
	return systemManifests(true, options.Settings, &fleetv1.ConnectionHub{
		ObjectMeta: metav1.ObjectMeta{
			Name:        fleetv1.ConnectionHubName,
			Annotations: map[string]string{fleetv1.DefaultTypesAnnotation: federation.DefaultTypesEdition},
		},
		Spec: fleetv1.ConnectionHubSpec{
			InstanceType:   fleetv1.InstanceTypeCloud,
			InstanceName:   cmp.Or(options.Name, defaultHubName),
			PublicAddress:  options.PublicAddress,
			Image:          options.withDefaults().Image,
			FederationSpec: fleetv1.FederationOperatorSpec{FederatedTypes: options.FederatedTypes},
			SubmarinerSpec: tunnel,
		},
	})
}

// InstallHub makes the cluster a hub, or updates one.
func (c *Cluster) InstallHub(ctx context.Context, options HubOptions, wait bool) error {
	hub, err := registration.ConnectionHub(ctx, c)
	if err != nil {
		return err
	}
	if onEdge(hub) {
		return fmt.Errorf(`this cluster is an edge of the hub at %s: run "skerry leave" first, or check --kubeconfig and --context`, hub.Spec.Hub.Server)
	}
	plan := check.Plan{PublicAddress: options.PublicAddress, Tunnel: options.Tunnel}
	if err := c.checker(hub, plan).BeforeInstalling(ctx, c.progress); err != nil {
		return err
	}
	options, err = c.completeHubOptions(ctx, options, hub)
	if err != nil {
		return err
	}
	tunnel, err := c.hubTunnel(ctx, options.Tunnel, hub)
	if err != nil {
		return err
	}
	if tunnel == nil && tunnelIsOn(hub) {
		if err := c.turnTunnelOff(ctx, hub, options.StopNow); err != nil {
			return err
		}
	}
	all, err := hubManifests(options, tunnel)
	if err != nil {
		return err
	}
	applied, err := c.apply(ctx, all)
	if err != nil {
		return err
	}
	if wait {
		if err := c.awaitHub(ctx); err != nil {
			return err
		}
	}
	return c.pruneObsolete(ctx, applied)
}

// completeHubOptions fills what the user has left out, and fails if the cluster cannot be that hub. hub is nil for a new one.
func (c *Cluster) completeHubOptions(ctx context.Context, options HubOptions, hub *fleetv1.ConnectionHub) (HubOptions, error) {
	var err error
	if hub == nil {
		options, err = c.optionsForNewHub(ctx, options)
	} else {
		options, err = c.optionsForUpdate(ctx, options, hub)
	}
	if err != nil {
		return HubOptions{}, err
	}
	if err := registration.CheckName(ctx, c, cmp.Or(options.Name, defaultHubName)); err != nil {
		return HubOptions{}, fmt.Errorf("the hub's --name: %w", err)
	}
	options.Settings, err = c.completeSettings(ctx, options.Settings, hub)
	return options, err
}

func (c *Cluster) optionsForNewHub(ctx context.Context, options HubOptions) (HubOptions, error) {
	if err := c.checkNoOCMHub(ctx); err != nil {
		return HubOptions{}, err
	}
	hasKubeFed, err := migrate.HasKubeFed(ctx, c)
	if err != nil {
		return HubOptions{}, fmt.Errorf("looking for KubeFed: %w", err)
	}
	if hasKubeFed {
		// Skerry would take KubeFed's finalizers for its own, and know none of its members.
		options.FederatedTypes = []string{}
		c.progress.Step(`KubeFed is installed here, so no type is federated until you run "skerry migrate kubefed"`)
	}
	return options, nil
}

func (c *Cluster) optionsForUpdate(ctx context.Context, options HubOptions, hub *fleetv1.ConnectionHub) (HubOptions, error) {
	options.Name = cmp.Or(options.Name, hub.Spec.InstanceName)
	if options.Name != hub.Spec.InstanceName {
		return HubOptions{}, fmt.Errorf("this hub is named %s, and a hub cannot be renamed", hub.Spec.InstanceName)
	}
	options.PublicAddress = cmp.Or(options.PublicAddress, hub.Spec.PublicAddress)
	added, err := federation.TypesToAdd(ctx, c, hub)
	if err != nil {
		return HubOptions{}, err
	}
	if len(added) > 0 {
		c.progress.Step("Adding %d kinds to spec.federationSpec.federatedTypes", len(added))
	}
	// It must not be nil, which stands for the default types.
	options.FederatedTypes = append([]string{}, hub.Spec.FederationSpec.FederatedTypes...)
	options.FederatedTypes = append(options.FederatedTypes, added...)
	return options, nil
}

func (c *Cluster) turnTunnelOff(ctx context.Context, hub *fleetv1.ConnectionHub, stopNow bool) error {
	if err := c.awaitTunnelPlayers(ctx, hub, stopNow); err != nil {
		return err
	}
	// Applying alone would leave the fields that the user has edited.
	if err := patch.Merge(ctx, c, hub, func() { hub.Spec.SubmarinerSpec = nil }); err != nil {
		return fmt.Errorf("turning the tunnel off: %w", err)
	}
	return nil
}

func (c *Cluster) awaitHub(ctx context.Context) error {
	if err := c.awaitPods(ctx); err != nil {
		return err
	}
	return c.awaitConnectionHub(ctx, "Waiting for the hub to join itself", nil)
}
