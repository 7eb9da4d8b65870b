package install

import (
	"context"
	"errors"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/overview"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/apply"
)

// Removal says what becomes of the things that Skerry looked after.
type Removal struct {
	// One of KeepWorkloads and RemoveWorkloads is needed if anything was delivered to the cluster.
	KeepWorkloads   bool
	RemoveWorkloads bool
	// DeleteData also deletes volume claims, the namespaces that Skerry made, and CRDs that still have objects.
	DeleteData bool
	// Force uninstalls a hub that still has edges.
	Force bool
	// StopNow disconnects players instead of waiting for them.
	StopNow bool
}

// Leave takes an edge out of its fleet. Agent and router stay for as long as Minecraft workloads or packs do.
func (c *Cluster) Leave(ctx context.Context, removal Removal) error {
	hub, err := registration.ConnectionHub(ctx, c)
	if err != nil {
		return err
	}
	if onHub(hub) {
		return errors.New(`this cluster is a hub: use "skerry uninstall", or check --kubeconfig and --context`)
	}
	settings, err := c.installedSettings(ctx, hub)
	if err != nil {
		return err
	}
	if err := c.disconnect(ctx, hub, removal, false); err != nil {
		return err
	}
	packs, err := c.packs(ctx)
	if err != nil {
		return err
	}
	workloads, err := overview.MinecraftWorkloads(ctx, c)
	if err != nil {
		return err
	}
	if len(workloads) == 0 && len(packs) == 0 {
		return c.removeSkerry(ctx, false)
	}
	c.progress.Step(`Minecraft workloads or packs remain, so the agent and the router stay to serve them. "skerry uninstall" removes those too`)
	return c.installStandalone(ctx, settings)
}

// installStandalone leaves an agent and a router that belong to no fleet.
func (c *Cluster) installStandalone(ctx context.Context, settings Settings) error {
	all, err := systemManifests(false, settings)
	if err != nil {
		return err
	}
	applied, err := c.apply(ctx, all)
	if err != nil {
		return err
	}
	return c.pruneObsolete(ctx, applied)
}

// Uninstall takes Skerry off a hub, an edge, or a cluster that has left.
func (c *Cluster) Uninstall(ctx context.Context, removal Removal) error {
	hub, err := registration.ConnectionHub(ctx, c)
	if err != nil {
		return err
	}
	if !removal.Force {
		if err := c.checkNoEdges(ctx); err != nil {
			return err
		}
	}
	if err := c.disconnect(ctx, hub, removal, true); err != nil {
		return err
	}
	if err := c.unguardDefinitions(ctx); err != nil {
		return err
	}
	// A system that cannot be removed does not keep the others.
	err = errors.Join(
		c.finalizeAddresses(ctx, removal.DeleteData),
		c.finalizeTunnel(ctx),
		c.finalizeFleet(ctx),
		c.releaseFederated(ctx, removal.DeleteData),
		c.releasePacks(ctx, removal.DeleteData),
	)
	if err != nil {
		return err
	}
	if err := c.releaseWorkloads(ctx); err != nil {
		return err
	}
	return c.removeSkerry(ctx, removal.DeleteData)
}

// disconnect stops deliveries for good, and keeps or removes what was delivered. hub may be nil.
func (c *Cluster) disconnect(ctx context.Context, hub *fleetv1.ConnectionHub, removal Removal, uninstalling bool) error {
	if err := c.checkWorkloadsChosen(ctx, removal); err != nil {
		return err
	}
	if err := c.awaitBackups(ctx); err != nil {
		return err
	}
	if err := c.awaitPlayers(ctx, hub, removal, uninstalling); err != nil {
		return err
	}
	// With the controllers stopped, nothing below can be undone or misread by them.
	if err := c.stop(ctx, hubComponent, agentComponent); err != nil {
		return err
	}
	if err := c.returnAddresses(ctx); err != nil {
		return err
	}
	if onEdge(hub) {
		c.deregister(ctx, hub)
	}
	if err := c.removeTunnel(ctx); err != nil {
		return err
	}
	if err := c.endDeliveries(ctx, removal); err != nil {
		return err
	}
	// A proxy that stays must not list backends that it can no longer reach.
	return c.deleteAll(ctx, &minecraftv1.SharedBackendList{}, &fleetv1.ConnectionHubList{}, &fleetv1.CloudInstanceList{})
}

// removeSkerry removes what the installer made. A CRD that still has objects stays.
func (c *Cluster) removeSkerry(ctx context.Context, deleteData bool) error {
	workloads, err := overview.MinecraftWorkloads(ctx, c)
	if err != nil {
		return err
	}
	if len(workloads) == 0 || deleteData {
		if err := c.removeServers(ctx, deleteData); err != nil {
			return err
		}
	}
	if err := c.stopRouter(ctx); err != nil {
		return err
	}
	if err := c.deleteAll(ctx, &minecraftv1.HostnameRecordList{}); err != nil {
		return err
	}
	// These would outlive the installation in a namespace that the user made.
	for _, component := range []component{hubComponent, agentComponent} {
		if err := c.deleteIfPresent(ctx, &coordinationv1.Lease{ObjectMeta: inSystem(component.name())}); err != nil {
			return err
		}
	}
	inUse := func(key apply.Key) bool { return c.isInUse(ctx, key, deleteData) }
	return c.prune(ctx, "Removing Skerry", nil, apply.PruneOptions{DeleteData: true, Orphan: inUse})
}

// isInUse says whether one of the installer's objects has to stay, and if so tells the user.
func (c *Cluster) isInUse(ctx context.Context, key apply.Key, deleteData bool) bool {
	switch key.Resource {
	case "namespaces":
		if !deleteData && c.holdsUsersWork(ctx, key.Name) {
			c.progress.Step("  Keeping the namespace %s, which holds volume claims or pods that are not Skerry's", key.Name)
			return true
		}
	case "customresourcedefinitions":
		if manifests.HasObjects(ctx, c.dynamic, c.RESTMapper(), schema.ParseGroupResource(key.Name)) {
			c.progress.Step("  Keeping the CRD %s, which still has objects", key.Name)
			return true
		}
	}
	return false
}

// holdsUsersWork errs on the side of yes.
func (c *Cluster) holdsUsersWork(ctx context.Context, namespace string) bool {
	var claims corev1.PersistentVolumeClaimList
	if err := c.List(ctx, &claims, client.InNamespace(namespace)); err != nil {
		return true
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(namespace)); err != nil {
		return true
	}
	isUsers := func(pod corev1.Pod) bool { return pod.Labels[skerrymeta.AppNameLabel] != "skerry" }
	return len(claims.Items) > 0 || slices.ContainsFunc(pods.Items, isUsers)
}
