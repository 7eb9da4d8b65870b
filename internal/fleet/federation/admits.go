package federation

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
)

// CheckNamespace fails unless a namespace's tenants may have an object on a member: the namespace is federated to it,
// and confined there as it is on the hub. c is the hub's cached client.
func CheckNamespace(ctx context.Context, c client.Client, namespace string, member *fleetv1.FederationMember) error {
	if member.Spec.IsHost {
		return nil
	}
	s := &scope{
		Propagator: &Propagator{client: c},
		key:        key{Namespace: namespace},
		kind:       &kind{},
		members:    members{member.Name: member},
	}
	s.kind.Target = &fleetv1.TargetType{Namespaced: true}
	w, err := s.namespaceWork(ctx, member.Name)
	if err != nil {
		return err
	}
	if w.Name == "" || w.DeletionTimestamp != nil {
		return fmt.Errorf("the namespace %s is not federated to %s: an administrator decides that, in its FederatedNamespace",
			namespace, member.Name)
	}
	if err := s.readConfinement(ctx); err != nil {
		return fmt.Errorf("reading what confines the namespace %s: %w", namespace, err)
	}
	if err := s.requireConfinement(ctx, member.Name); err != nil {
		return fmt.Errorf("%s: %w", member.Name, err)
	}
	return nil
}
