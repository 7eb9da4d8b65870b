package minecraft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/minecraft/backends"
)

// retireForSecret has a fleet start another server beside one whose players keep it on an earlier secret.
// It would otherwise go on taking players, and might never be empty. A match is left to end.
func (r *MinecraftServerReconciler) retireForSecret(ctx context.Context, s *serverScope) error {
	server := s.server
	inFleet := server.Labels[minecraftv1.ServerSetLabel] != ""
	if !s.staleSecret || !inFleet || !server.Occupied() || server.Claimed() || server.Retiring() {
		return nil
	}
	// The answer would overwrite the status that this reconcile has yet to store.
	stored := s.before.DeepCopy()
	err := patch.Locked(ctx, r.Client, stored, func() { annotate(stored, minecraftv1.RetireAnnotation, "forwarding-secret") })
	if err != nil {
		return client.IgnoreNotFound(fmt.Errorf("retiring the server for its earlier forwarding secret: %w", err))
	}
	server.ObjectMeta = stored.ObjectMeta
	s.before.ObjectMeta = *stored.ObjectMeta.DeepCopy()
	return nil
}

// secretInUse is the ID of the secret with which a server takes players. It is empty for any other object.
func secretInUse(obj client.Object) string {
	server, isServer := obj.(*minecraftv1.MinecraftServer)
	if !isServer || server.Retiring() {
		return ""
	}
	return server.Status.ForwardingID
}

var secretInUseChanged = predicate.And(onlyUpdates, predicate.Funcs{
	UpdateFunc: func(e event.UpdateEvent) bool { return secretInUse(e.ObjectOld) != secretInUse(e.ObjectNew) },
})

// namesWithOtherSecret returns those of a running proxy's list that it cannot reach.
func (s *serverScope) namesWithOtherSecret(servers []minecraftv1.MinecraftServer) []string {
	current := s.token.ID()
	if current == "" {
		return nil
	}
	own := cmp.Or(s.pod.Annotations[minecraftv1.ForwardingIDAnnotation], current)
	isInReach := func(name string) bool {
		return slices.Contains(secretsBehind(s.list.Entries[name], servers, current), own)
	}
	return slices.DeleteFunc(s.list.Names(), isInReach)
}

// secretsBehind returns the IDs of a name's servers. Those that sleep, or run on other clusters, are taken to have the current one.
func secretsBehind(entry backends.Entry, servers []minecraftv1.MinecraftServer, current string) []string {
	var ids []string
	for i := range servers {
		id := secretInUse(&servers[i])
		if id != "" && entry.Local != nil && entry.Local.Has(&servers[i]) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return []string{current}
	}
	return ids
}
