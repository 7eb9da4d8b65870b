// Package edgereport is what an edge tells the hub's router: where its own routers are, and its capacity for players.
package edgereport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/netutil/cidr"
)

// The ports at which a router takes connections through the tunnel.
const (
	// PlayerPort is for streams from any cluster, and for the players that the hub's router and an edge's pass to each other.
	PlayerPort = 9584
	// APIPort is an edge's, for the hub alone.
	APIPort = 9585
)

// RouterService is the router's Service, in Skerry's namespace.
const RouterService = "skerry-router"

// MaxSize bounds a report, which comes back with every heartbeat.
const MaxSize = 64 << 10

// Report is what an edge says of itself.
type Report struct {
	// Routers are its ready routers, at their addresses in the tunnel.
	Routers   []netip.Addr `json:"routers,omitempty"`
	Workloads []Workload   `json:"workloads,omitempty"`
	// Backends are its copies of SharedBackends. They are apart from Workloads, so that an earlier hub ignores them.
	Backends []Workload `json:"backends,omitempty"`
	// Streams is true if its Skerry knows streams. The first release does not.
	Streams bool `json:"streams,omitempty"`
}

// Workload is the capacity behind some host names, or behind a backend's name.
type Workload struct {
	Hostnames  []string `json:"hostnames,omitempty"`
	Backend    string   `json:"backend,omitempty"`
	Namespace  string   `json:"namespace"`
	Players    int32    `json:"players,omitempty"`
	MaxPlayers int32    `json:"maxPlayers,omitempty"`
	Free       int32    `json:"free,omitempty"`
	// Sleep is set if it can sleep, and Wakeable while there is something to wake.
	Sleep    *minecraftv1.Sleep `json:"sleep,omitempty"`
	Wakeable bool               `json:"wakeable,omitempty"`
	Starting bool               `json:"starting,omitempty"`
	// Moving is true while a world of its is between two clusters.
	Moving bool `json:"moving,omitempty"`
	// Whitelist is true if only some players may wake it or wait for it. Its router says which.
	Whitelist bool `json:"whitelist,omitempty"`
}

// Encode leaves out the last entries of the longer list, if not all fit.
func (r Report) Encode() string {
	encoded, _ := json.Marshal(r) // It has only texts and numbers.
	if len(encoded) <= MaxSize {
		return string(encoded)
	}
	if len(r.Backends) > len(r.Workloads) {
		r.Backends = r.Backends[:len(r.Backends)*9/10]
	} else {
		r.Workloads = r.Workloads[:len(r.Workloads)*9/10]
	}
	return r.Encode()
}

// reportIn returns the zero Report if a lease has none that is valid.
func reportIn(lease *coordinationv1.Lease) Report {
	text := lease.Annotations[fleetv1.EdgeReportAnnotation]
	if len(text) > MaxSize {
		return Report{}
	}
	var report Report
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		return Report{}
	}
	return report
}

// KnowsStreams is false for an edge of the first release, and for one that has not reported yet. It does not depend on the tunnel.
func KnowsStreams(lease *coordinationv1.Lease) bool { return reportIn(lease).Streams }

// Edge is a report, as far as the hub believes it.
type Edge struct {
	*fleetv1.PhysicalInstance
	Report
}

// FromLease reads a lease's report. An edge can point the hub only at its own subnets,
// and only while the tunnel reaches those. Loopback addresses count only for a hub that is on loopback itself.
func FromLease(instance *fleetv1.PhysicalInstance, lease *coordinationv1.Lease) Edge {
	believed := believedOf(instance.Status.Tunnel)
	if believed == nil || instance.DeletionTimestamp != nil {
		return Edge{PhysicalInstance: instance}
	}
	report := reportIn(lease)
	report.Routers = slices.DeleteFunc(report.Routers, func(router netip.Addr) bool { return !believed(router) })
	if len(report.Routers) == 0 {
		report.Workloads = nil
		report.Backends = nil
	}
	return Edge{PhysicalInstance: instance, Report: report}
}

// Holds is true for an address that traffic from the edge has, and from no other cluster.
func (e Edge) Holds(address netip.Addr) bool {
	believed := believedOf(e.Status.Tunnel)
	return believed != nil && e.DeletionTimestamp == nil && believed(address)
}

// believedOf returns the test for an edge's addresses, or nil while the edge is out of reach.
func believedOf(link *fleetv1.Link) func(netip.Addr) bool {
	if OnLoopback() {
		return netip.Addr.IsLoopback
	}
	if link == nil || !link.Connected {
		return nil
	}
	subnets, _ := cidr.Parse(link.Subnets...) // The broker has admitted them.
	return func(address netip.Addr) bool { return cidr.Holds(subnets, address) && !address.IsLoopback() }
}

// Edges returns every edge of a hub, by name. Their PhysicalInstances are the cache's own.
// An edge whose lease cannot be read is returned with no report, beside the error.
func Edges(ctx context.Context, c client.Reader) ([]Edge, error) {
	var instances fleetv1.PhysicalInstanceList
	if err := c.List(ctx, &instances, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the edges: %w", err)
	}
	var edges []Edge
	var errs []error
	for i := range instances.Items {
		instance := &instances.Items[i]
		lease := &coordinationv1.Lease{}
		err := c.Get(ctx, client.ObjectKey{Namespace: instance.Name, Name: registration.LeaseName}, lease)
		if client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("reading the lease of %s: %w", instance.Name, err))
		}
		edges = append(edges, FromLease(instance, lease))
	}
	slices.SortFunc(edges, func(a, b Edge) int { return strings.Compare(a.Name, b.Name) })
	return edges, errors.Join(errs...)
}

// Changed passes the events of a lease that bring a new report.
func Changed() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetAnnotations()[fleetv1.EdgeReportAnnotation] != e.ObjectNew.GetAnnotations()[fleetv1.EdgeReportAnnotation]
	}}
}

// HubSubnets returns where the hub's pods are, as an edge sees them. It is empty on any other cluster.
func HubSubnets(ctx context.Context, c client.Reader) ([]netip.Prefix, error) {
	var hubs fleetv1.CloudInstanceList
	if err := c.List(ctx, &hubs); err != nil {
		return nil, fmt.Errorf("listing the CloudInstances: %w", err)
	}
	var subnets []netip.Prefix
	for _, hub := range hubs.Items {
		switch {
		case metav1.GetControllerOf(&hub) == nil:
			continue
		case OnLoopback() && !hub.Spec.TunnelDeclined:
			subnets = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
		case hub.Status.Tunnel != nil:
			subnets, _ = cidr.Parse(hub.Status.Tunnel.Subnets...) // The broker has admitted them.
		}
	}
	return subnets, nil
}
