package install

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/apply"
	"skerry.dev/skerry/internal/overview"
	"skerry.dev/skerry/internal/registration"
	"skerry.dev/skerry/internal/status"
)

// undoTimeout is apart from the upgrade's own, which may be what has ended it.
const undoTimeout = 20 * time.Second

// UpgradeEdge moves an edge to an image, and back if its agent does not then reach the hub. The hub has it run
// from that very image, so one that cannot be pulled or started changes nothing. former is the hub's last image, if known.
func (c *Cluster) UpgradeEdge(ctx context.Context, image, former string) error {
	root, err := overview.ConnectionHub(ctx, c)
	if err == nil && (root == nil || root.Spec.Hub == nil) {
		err = errors.New(`this cluster is no edge: a hub is updated by "skerry install"`)
	}
	if err != nil {
		return err
	}
	if root.Spec.Image != former && repository(root.Spec.Image) != repository(image) {
		c.progress.Step("This edge keeps its own image, %s", root.Spec.Image)
		return nil
	}
	settings, err := c.current(ctx, Settings{Image: image}, root)
	all, manifestsErr := edgeManifests(settings, &corev1.Secret{ObjectMeta: inSystem(root.Spec.Hub.CredentialsSecretRef.Name)}, root.Spec)
	before, beforeErr := c.snapshot(ctx, all)
	if err := errors.Join(err, manifestsErr, beforeErr); err != nil {
		return err
	}
	err = c.rollOut(ctx, all, true, func() error { return c.awaitHeartbeat(ctx, root) })
	if err == nil {
		return nil
	}
	c.progress.Step("Going back to %s", root.Spec.Image)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	for _, obj := range before {
		err = errors.Join(err, c.putBack(ctx, obj))
	}
	return err
}

func repository(image string) string {
	reference, err := name.ParseReference(image)
	if err != nil {
		return image
	}
	return reference.Context().Name()
}

// snapshot reads what decides whether the agent runs. CRDs only ever gain fields, and stay.
func (c *Cluster) snapshot(ctx context.Context, all []apply.Manifest) (objects []*unstructured.Unstructured, err error) {
	for _, m := range all {
		if !slices.Contains([]string{"ClusterRole", "Role", "Deployment", "ConnectionHub"}, m.Object.GetKind()) {
			continue
		}
		live := m.Object.DeepCopy()
		if err := c.Get(ctx, client.ObjectKeyFromObject(live), live); err == nil {
			objects = append(objects, live)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return objects, nil
}

func (c *Cluster) putBack(ctx context.Context, earlier *unstructured.Unstructured) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live := earlier.DeepCopy()
		if err := c.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return err
		}
		earlier.SetResourceVersion(live.GetResourceVersion())
		return c.Update(ctx, earlier)
	})
}

// awaitHeartbeat asks the hub, as the edge's own status may still be the old agent's.
func (c *Cluster) awaitHeartbeat(ctx context.Context, root *fleetv1.ConnectionHub) error {
	var last *metav1.MicroTime
	return c.progress.Wait(ctx, "Waiting for the new agent to reach the hub", func() (status.Verdict, error) {
		var pods corev1.PodList
		credential, err := c.storedCredential(ctx, root.Spec.Hub.CredentialsSecretRef.Name)
		if err := errors.Join(err, c.List(ctx, &pods, client.InNamespace(fleetv1.SystemNamespace), client.MatchingLabels(agent.labels()))); err != nil {
			return done, err
		}
		if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }) {
			return status.False("Stopping", "the old agent has not stopped"), nil
		}
		lease, err := registration.ReadLease(ctx, credential.Config(root.Spec.Hub.Server), root.Spec.InstanceName)
		if err != nil {
			return registration.Explain(root.Spec.Hub.Server, err), nil
		}
		if last = cmp.Or(last, lease.Spec.RenewTime); last.Equal(lease.Spec.RenewTime) {
			return status.False("Silent", "it has sent no heartbeat"), nil
		}
		return done, nil
	})
}
