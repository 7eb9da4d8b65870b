package hostnames

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
)

// State is all that decides whose a host name is in one cluster. Its objects may be the cache's own.
type State struct {
	// Workloads are in the order of List.
	Workloads []Workload
	// Edges are those of a hub whose router leads to them.
	Edges        []fleetv1.PhysicalInstance
	Records      []minecraftv1.HostnameRecord
	Reservations []minecraftv1.HostnameReservation
}

// RuleKinds returns an empty object of the kinds beside the workloads that decide on names, if the cluster has them.
func RuleKinds(mgr ctrl.Manager) []client.Object {
	if !setup.Serves(mgr, &minecraftv1.HostnameRecord{}) {
		return nil
	}
	return []client.Object{&minecraftv1.HostnameRecord{}, &minecraftv1.HostnameReservation{}}
}

// Read returns a cluster's state.
func Read(ctx context.Context, c client.Reader, isHub bool) (State, error) {
	workloads, err := List(ctx, c)
	if err != nil {
		return State{}, err
	}
	var records minecraftv1.HostnameRecordList
	if err := c.List(ctx, &records, client.UnsafeDisableDeepCopy); status.IgnoreAbsent(err) != nil {
		return State{}, fmt.Errorf("listing the HostnameRecords: %w", err)
	}
	var reservations minecraftv1.HostnameReservationList
	if err := c.List(ctx, &reservations, client.UnsafeDisableDeepCopy); status.IgnoreAbsent(err) != nil {
		return State{}, fmt.Errorf("listing the HostnameReservations: %w", err)
	}
	state := State{Workloads: workloads, Records: records.Items, Reservations: reservations.Items}
	if isHub {
		state.Edges, err = routedEdges(ctx, c)
		if err != nil {
			return State{}, err
		}
	}
	return state, nil
}

// routedEdges includes those that are away, so that an outage hands no name to another namespace.
func routedEdges(ctx context.Context, c client.Reader) ([]fleetv1.PhysicalInstance, error) {
	hub := &fleetv1.ConnectionHub{}
	err := c.Get(ctx, client.ObjectKey{Name: fleetv1.ConnectionHubName}, hub)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the ConnectionHub: %w", err)
	}
	reachesEdges := hub.Spec.SubmarinerSpec != nil || edgereport.OnLoopback()
	if !reachesEdges {
		return nil, nil
	}
	var edges fleetv1.PhysicalInstanceList
	if err := c.List(ctx, &edges, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the PhysicalInstances: %w", err)
	}
	return edges.Items, nil
}
