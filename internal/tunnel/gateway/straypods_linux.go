package gateway

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/netutil/cidr"
)

// checkGuess fails if the pod ranges are a guess, and a running pod shows it to be wrong.
func (p *publisher) checkGuess(ctx context.Context, v *view) error {
	if !v.guessed {
		return nil
	}
	var pods corev1.PodList
	if err := p.clusterCache.List(ctx, &pods, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the pods: %w", err)
	}
	strays := strayAddresses(pods.Items, v.nodes)
	if len(strays) == 0 {
		return nil
	}
	// A cache lists in any order, and another address would be another status to write.
	lowest := slices.MinFunc(strays, netip.Addr.Compare)
	return fmt.Errorf("a pod has the address %s, which is in no node's podCIDRs, so other clusters cannot reach it: "+
		"set clusterCIDR to the network plugin's range, in this cluster's PhysicalInstance or for the hub in submarinerSpec", lowest)
}

// strayAddresses are those of running pods that no node's podCIDRs hold.
func strayAddresses(pods []corev1.Pod, nodes []corev1.Node) []netip.Addr {
	var ranges []netip.Prefix
	known := map[string]bool{}
	for _, node := range nodes {
		ranges = append(ranges, describeNode(&node).PodRanges...)
		known[node.Name] = true
	}
	var strays []netip.Addr
	for _, pod := range pods {
		// A deleted node's pods still show as running for a while.
		running := pod.Status.Phase == corev1.PodRunning && known[pod.Spec.NodeName]
		if !running || pod.Spec.HostNetwork {
			continue
		}
		for _, ip := range pod.Status.PodIPs {
			address, err := netip.ParseAddr(ip.IP)
			if err == nil && !cidr.Holds(ranges, address) {
				strays = append(strays, address)
			}
		}
	}
	return strays
}
