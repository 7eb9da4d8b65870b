package minecraft

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftservers;minecraftserversets;minecraftdeployments;minecraftstatefulsets,verbs=patch

const stopNowHint = "to stop at once, annotate it with " + fleetv1.StopNowAnnotation + "=true"

func beingDeleted(obj client.Object) bool { return obj.GetDeletionTimestamp() != nil }

func stopsNow(obj client.Object) bool {
	return obj.GetAnnotations()[fleetv1.StopNowAnnotation] == "true"
}

// orphaning is true for an object that is being deleted with --cascade=orphan. What it runs goes on running.
func orphaning(obj client.Object) bool {
	return beingDeleted(obj) && controllerutil.ContainsFinalizer(obj, metav1.FinalizerOrphanDependents)
}

// addFinalizer makes a later deletion of the workload wait for its players. It updates the workload in place.
func addFinalizer(ctx context.Context, c client.Client, workload client.Object) error {
	if beingDeleted(workload) || controllerutil.ContainsFinalizer(workload, minecraftv1.DrainFinalizer) {
		return nil
	}
	if err := patch.AddFinalizer(ctx, c, workload, minecraftv1.DrainFinalizer); err != nil {
		return fmt.Errorf("adding the finalizer to %s: %w", workload.GetName(), err)
	}
	return nil
}

// finishDeletion ends the last reconcile of a deleted workload, and lets it go.
func finishDeletion(ctx context.Context, c client.Client, workload client.Object) (ctrl.Result, error) {
	if !controllerutil.ContainsFinalizer(workload, minecraftv1.DrainFinalizer) {
		return ctrl.Result{}, nil
	}
	log.FromContext(ctx).V(1).Info("Nobody is left to wait for, so the deletion goes on")
	err := patch.RemoveFinalizer(ctx, c, workload, minecraftv1.DrainFinalizer)
	if status.IgnoreStale(err) != nil {
		return ctrl.Result{}, fmt.Errorf("removing the finalizer: %w", err)
	}
	return ctrl.Result{}, nil
}

// deleteServers deletes the servers of a group that is being deleted. Each then drains by itself,
// on the terms that the group has now.
func deleteServers(
	ctx context.Context, c client.Client, group client.Object, drain minecraftv1.Drain, servers []*minecraftv1.MinecraftServer,
) error {
	var writes []func() error
	for _, server := range servers {
		terms := minecraftv1.Drain{
			DrainTimeout:    cmp.Or(drain.DrainTimeout, server.Spec.DrainTimeout),
			DrainSettle:     cmp.Or(drain.DrainSettle, server.Spec.DrainSettle),
			DrainMessage:    cmp.Or(drain.DrainMessage, server.Spec.DrainMessage),
			DrainTransferTo: cmp.Or(drain.DrainTransferTo, server.Spec.DrainTransferTo),
		}
		lacksStopNow := stopsNow(group) && !stopsNow(server)
		switch {
		case terms != server.Spec.Drain || lacksStopNow:
			writes = append(writes, func() error { return setDrainTerms(ctx, c, server, terms, lacksStopNow) })
		case !beingDeleted(server):
			writes = append(writes, func() error { return deleteChild(ctx, c, server) })
		}
	}
	return inParallel(writes)
}

func setDrainTerms(
	ctx context.Context, c client.Client, cached *minecraftv1.MinecraftServer, terms minecraftv1.Drain, stopNow bool,
) error {
	server := cached.DeepCopy()
	err := patch.Locked(ctx, c, server, func() {
		server.Spec.Drain = terms
		if stopNow {
			annotate(server, fleetv1.StopNowAnnotation, "true")
		}
	})
	if status.IgnoreStale(err) != nil {
		return fmt.Errorf("setting how %s drains: %w", server.Name, err)
	}
	return nil
}

// deleteChild spares a child that has changed since it was read, as it may have been orphaned.
func deleteChild(ctx context.Context, c client.Client, cached client.Object) error {
	child := cached.DeepCopyObject().(client.Object)
	// One from an earlier release may not have its finalizer yet.
	if err := addFinalizer(ctx, c, child); err != nil {
		return status.IgnoreStale(err)
	}
	err := c.Delete(ctx, child, ifUnchanged(child))
	if status.IgnoreStale(err) != nil {
		return fmt.Errorf("deleting %s: %w", child.GetName(), err)
	}
	return nil
}

// deletionCondition says whom a deleted workload with these servers waits for.
func deletionCondition(drain minecraftv1.Drain, servers ...*minecraftv1.MinecraftServer) status.Condition {
	limit := ""
	if drain.DrainTimeout != "" {
		limit = fmt.Sprintf(", up to its drainTimeout of %s", drain.DrainTimeout)
	}
	return status.False(skerrymeta.ReasonDraining, "being deleted, and waiting for %s%s; %s", awaited(servers...), limit, stopNowHint)
}

// awaited completes the words "waiting for".
func awaited(servers ...*minecraftv1.MinecraftServer) string {
	var players int32
	var uncounted string
	for _, server := range servers {
		players += server.Status.PlayerCount
		if server.Status.PlayersUnknown && (uncounted == "" || server.Name < uncounted) {
			uncounted = server.Name
		}
	}
	switch {
	case players == 1:
		return "1 player to leave"
	case players > 1:
		return fmt.Sprintf("%d players to leave", players)
	case uncounted != "":
		return "the players of " + uncounted + ", which does not say how many it has"
	}
	return "any player who is still logging in, and any running backup"
}
