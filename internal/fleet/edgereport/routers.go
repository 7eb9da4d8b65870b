package edgereport

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/netutil/cidr"
)

// OnLoopback is true if this process's pod has a loopback address, as on the lab's process nodes and on no real cluster.
// The pods of all its clusters then reach each other with no tunnel.
func OnLoopback() bool {
	own, err := netip.ParseAddr(os.Getenv("POD_IP"))
	return err == nil && own.IsLoopback()
}

// OnlyRouterPods narrows a cache of pods to those that ReadyRouters reads.
func OnlyRouterPods() cache.ByObject {
	return cache.ByObject{
		Namespaces: map[string]cache.Config{fleetv1.SystemNamespace: {}},
		Label:      labels.SelectorFromSet(manifests.Labels("router")),
	}
}

// ReadyRouters returns the pods of a cluster's routers that take new connections.
// It reads no EndpointSlice, as those cannot hold a loopback address.
func ReadyRouters(ctx context.Context, c client.Reader) ([]corev1.Pod, error) {
	pods, err := routerPods(ctx, c)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil || !status.PodReady(&pod) }), nil
}

// RunningRouters returns the first address of each router that may have players, also of one that is starting or stopping.
func RunningRouters(ctx context.Context, c client.Reader) ([]netip.Addr, error) {
	pods, err := routerPods(ctx, c)
	if err != nil {
		return nil, err
	}
	var addresses []netip.Addr
	for _, pod := range pods {
		address, err := netip.ParseAddr(pod.Status.PodIP)
		// A pod that has ended still shows its address, which another may have by now.
		if err == nil && !status.PodEnded(&pod) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

func routerPods(ctx context.Context, c client.Reader) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(fleetv1.SystemNamespace), client.MatchingLabels(manifests.Labels("router"))); err != nil {
		return nil, fmt.Errorf("listing the routers' pods: %w", err)
	}
	return pods.Items, nil
}

// AddressesOf returns the pods' own addresses, in order.
func AddressesOf(pods []corev1.Pod) []netip.Addr {
	var addresses []netip.Addr
	for _, pod := range pods {
		for _, ip := range pod.Status.PodIPs {
			if address, err := netip.ParseAddr(ip.IP); err == nil {
				addresses = append(addresses, address)
			}
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses
}

// FromOtherClusters returns the addresses at which the other clusters reach those of this one's pods. It has none while there is no tunnel.
func FromOtherClusters(ctx context.Context, c client.Reader, own []netip.Addr) ([]netip.Addr, error) {
	if OnLoopback() {
		return own, nil
	}
	tunnel := &fleetv1.SubmarinerOperator{}
	err := c.Get(ctx, client.ObjectKey{Name: fleetv1.SubmarinerOperatorName}, tunnel)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the SubmarinerOperator: %w", err)
	}
	return inTunnel(own, tunnel.Status.Ranges), nil
}

func inTunnel(own []netip.Addr, ranges []fleetv1.MappedRange) []netip.Addr {
	var addresses []netip.Addr
	for _, address := range own {
		if public, found := toPublic(address, ranges); found {
			addresses = append(addresses, public)
		}
	}
	// The other cluster may have no IPv6, and every cluster that has both families has IPv4.
	if slices.ContainsFunc(addresses, netip.Addr.Is4) {
		addresses = slices.DeleteFunc(addresses, netip.Addr.Is6)
	}
	return addresses
}

func toPublic(address netip.Addr, ranges []fleetv1.MappedRange) (netip.Addr, bool) {
	for _, mapped := range ranges {
		pair, err := cidr.Parse(mapped.Own, mapped.Public)
		if err == nil && len(pair) == 2 && pair[0].Contains(address) {
			return cidr.Move(address, pair[0], pair[1]), true
		}
	}
	return netip.Addr{}, false
}
