package minecraft

import (
	"context"
	"time"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// sharedSecretTime lets the forwarding secret arrive that a hub sends together with a new server. Works are applied in no order.
const sharedSecretTime = 5 * time.Second

// awaitsSharedSecret is true while a federated server had better not start with a secret of this cluster's own,
// as it would restart for the hub's.
func (r *MinecraftServerReconciler) awaitsSharedSecret(ctx context.Context, s *serverScope) bool {
	age := time.Since(s.server.CreationTimestamp.Time)
	if !s.plan.Forwarding || s.token != "" || age.Abs() >= sharedSecretTime {
		return false
	}
	workload, name := gamepod.Workload(s.server)
	err := r.Get(ctx, keyBeside(s.server, name), workload)
	if err != nil || workload.GetLabels()[fleetv1.KubeFedManagedLabel] != "true" {
		return false
	}
	s.requeue.After(sharedSecretTime - age)
	return true
}
