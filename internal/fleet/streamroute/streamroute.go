// Package streamroute finds the routers to dial for a stream to a cluster. Its errors are for users: they name the cluster and the cure.
package streamroute

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
)

// +kubebuilder:rbac:roleName=skerry-hub,namespace=skerry-system,groups="",resources=pods,verbs=list;watch

// maxRouters is as many as a move's order holds.
const maxRouters = 8

// ErrNoAddress means that the way is open, but for an address of the router, which the user may know.
var ErrNoAddress = errors.New("the router has no address outside its cluster")

// Between returns the routers through which a pod on the member from reaches the member to, in the order to try them.
// c reads the hub.
func Between(ctx context.Context, c client.Reader, from, to string) ([]string, error) {
	hub, err := readHub(ctx, c)
	if err != nil {
		return nil, err
	}
	source, err := readMember(ctx, c, hub, from)
	if err != nil {
		return nil, err
	}
	target, err := readMember(ctx, c, hub, to)
	if err != nil {
		return nil, err
	}
	if err := target.checkRouter(); err != nil {
		return nil, err
	}
	throughHub, err := hubRouters(ctx, c, source)
	if err != nil {
		return nil, err
	}

	hubOnly := hub.Spec.SubmarinerSpec != nil && hub.Spec.SubmarinerSpec.HubOnly
	var direct []netip.Addr
	if source.isHub || !hubOnly {
		direct = target.routers
	}
	routers := slices.Concat(atPort(direct, edgereport.PlayerPort, maxRouters/2), atPort(throughHub, edgereport.PlayerPort, maxRouters/2))
	if len(routers) == 0 {
		return nil, fmt.Errorf("the way from %s to %s leads through the hub's router, which is not ready: check its pod skerry-router", from, to)
	}
	return routers, nil
}

// ThroughHub fails unless a member's router and the hub's reach each other.
func ThroughHub(ctx context.Context, c client.Reader, name string) error {
	hub, err := readHub(ctx, c)
	if err != nil {
		return err
	}
	end, err := readMember(ctx, c, hub, name)
	if err != nil {
		return err
	}
	if err := end.checkRouter(); err != nil {
		return err
	}
	routers, err := hubRouters(ctx, c, end)
	if err == nil && len(routers) == 0 {
		return errors.New("the way leads through the hub's router, which is not ready: check its pod skerry-router")
	}
	return err
}

// hubRouters returns the hub's routers as a member's pods reach them.
func hubRouters(ctx context.Context, c client.Reader, from member) ([]netip.Addr, error) {
	pods, err := edgereport.ReadyRouters(ctx, c)
	if err != nil {
		return nil, err
	}
	own := edgereport.AddressesOf(pods)
	if from.isHub {
		return own, nil
	}
	return edgereport.FromOtherClusters(ctx, c, own)
}

// FromOutside returns the addresses through which the command line reaches a member, in the order to try them: those of the hub's router.
// With no cluster named, c may read any cluster, and the addresses are those of that cluster's router.
func FromOutside(ctx context.Context, c client.Reader, cluster string) ([]string, error) {
	hub, err := readHub(ctx, c)
	if err != nil {
		return nil, err
	}
	if cluster != "" {
		target, err := readMember(ctx, c, hub, cluster)
		if err != nil {
			return nil, err
		}
		if err := target.checkRouter(); err != nil {
			return nil, err
		}
	}
	entrance, err := readEntrance(ctx, c, hub)
	if err != nil {
		return nil, err
	}
	addresses := entrance.addresses()
	if len(addresses) == 0 {
		return nil, fmt.Errorf("on %s, %w: make the Service %s/%s a LoadBalancer or a NodePort, or give its address in the annotation %s",
			hub.Spec.InstanceName, ErrNoAddress, fleetv1.SystemNamespace, edgereport.RouterService, fleetv1.RouterAddressesAnnotation)
	}
	return addresses[:min(len(addresses), maxRouters)], nil
}

func readHub(ctx context.Context, c client.Reader) (*fleetv1.ConnectionHub, error) {
	hub := &fleetv1.ConnectionHub{}
	err := c.Get(ctx, client.ObjectKey{Name: fleetv1.ConnectionHubName}, hub)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the ConnectionHub: %w", err)
	}
	if err != nil {
		return nil, errors.New(`this cluster has no ConnectionHub: run "skerry install" or "skerry join"`)
	}
	return hub, nil
}

// atPort returns the first few addresses, each with the port.
func atPort(addresses []netip.Addr, port uint16, limit int) []string {
	var texts []string
	for _, address := range addresses[:min(len(addresses), limit)] {
		texts = append(texts, netip.AddrPortFrom(address, port).String())
	}
	return texts
}
