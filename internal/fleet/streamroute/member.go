package streamroute

import (
	"context"
	"fmt"
	"net/netip"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/status"
)

// member is a cluster that can be an end of a stream.
type member struct {
	name  string
	isHub bool
	// routers are an edge's, at their addresses in the tunnel.
	routers []netip.Addr
}

// readMember fails for a cluster that no stream can reach or leave.
func readMember(ctx context.Context, c client.Reader, hub *fleetv1.ConnectionHub, name string) (member, error) {
	if name == hub.Spec.InstanceName {
		return member{name: name, isHub: true}, nil
	}
	instance := &fleetv1.PhysicalInstance{}
	err := c.Get(ctx, client.ObjectKey{Name: name}, instance)
	if apierrors.IsNotFound(err) {
		return member{}, whyNoEdge(ctx, c, name)
	}
	if err != nil {
		return member{}, fmt.Errorf("reading the PhysicalInstance %s: %w", name, err)
	}
	lease := &coordinationv1.Lease{}
	err = c.Get(ctx, client.ObjectKey{Namespace: name, Name: registration.LeaseName}, lease)
	if client.IgnoreNotFound(err) != nil {
		return member{}, fmt.Errorf("reading the lease of %s: %w", name, err)
	}
	edge := edgereport.FromLease(instance, lease)
	if err := checkEdge(hub.Spec.SubmarinerSpec, edge, lease); err != nil {
		return member{}, err
	}
	return member{name: name, routers: edge.Routers}, nil
}

func whyNoEdge(ctx context.Context, c client.Reader, name string) error {
	listed := &fleetv1.FederationMember{}
	err := c.Get(ctx, client.ObjectKey{Name: name}, listed)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the FederationMember %s: %w", name, err)
	}
	if err != nil {
		return fmt.Errorf(`the hub has no member %s: "skerry status" lists them`, name)
	}
	return fmt.Errorf(`%s runs no agent, and so has no tunnel: make it an edge with "skerry invite" and "skerry join"`, name)
}

func checkEdge(tunnel *fleetv1.SubmarinerSpec, edge edgereport.Edge, lease *coordinationv1.Lease) error {
	if lease.Annotations[fleetv1.TunnelDeclinedAnnotation] == "true" {
		return fmt.Errorf(`%s has no tunnel, as it has declined that: run "skerry join --tunnel" there`, edge.Name)
	}
	if !edgereport.OnLoopback() {
		if err := checkLink(tunnel, edge.PhysicalInstance); err != nil {
			return err
		}
	}
	ready := status.ReadyOf(edge.PhysicalInstance)
	switch {
	case !ready.OK:
		return fmt.Errorf("%s is not ready: %s", edge.Name, ready.Message)
	case lease.Annotations[fleetv1.EdgeReportAnnotation] == "":
		return fmt.Errorf(`%s has not reported its routers yet: if that lasts, run "skerry doctor" there`, edge.Name)
	case !edge.Streams:
		return fmt.Errorf("the Skerry on %s is too old for streams: let the hub update it, which spec.keepImage of its PhysicalInstance prevents",
			edge.Name)
	}
	return nil
}

func checkLink(tunnel *fleetv1.SubmarinerSpec, edge *fleetv1.PhysicalInstance) error {
	link := edge.Status.Tunnel
	switch {
	case tunnel == nil:
		return fmt.Errorf(`%s has no tunnel, as the hub has none: run "skerry install --tunnel" on the hub`, edge.Name)
	case tunnel.Engine != "" && tunnel.Engine != fleetv1.EngineBuiltIn:
		return fmt.Errorf("the tunnel to %s has the engine %s, which carries no streams: set the hub's spec.submarinerSpec.engine to %s",
			edge.Name, tunnel.Engine, fleetv1.EngineBuiltIn)
	case link == nil:
		return fmt.Errorf(`the tunnel to %s is not set up yet: if that lasts, run "skerry doctor"`, edge.Name)
	case !link.Connected:
		return fmt.Errorf(`the tunnel to %s is down (%s): run "skerry doctor"`, edge.Name, link.Message)
	}
	return nil
}

// checkRouter fails for an edge that nothing would take a stream on.
func (m member) checkRouter() error {
	if !m.isHub && len(m.routers) == 0 {
		return fmt.Errorf("%s reports no ready router: check its pod skerry-router", m.name)
	}
	return nil
}
