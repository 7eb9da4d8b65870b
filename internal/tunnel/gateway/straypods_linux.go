package gateway

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/tunnel/ranges"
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
	strays := ranges.Strays(pods.Items, v.nodes, ranges.OfNodes(v.nodes))
	if len(strays) == 0 {
		return nil
	}
	// A cache lists in any order, and another address would be another status to write.
	lowest := slices.MinFunc(strays, netip.Addr.Compare)
	return fmt.Errorf("a pod has the address %s, which is in no node's podCIDRs, so other clusters cannot reach it: "+
		"set clusterCIDR to the network plugin's range, in this cluster's PhysicalInstance or for the hub in submarinerSpec", lowest)
}
