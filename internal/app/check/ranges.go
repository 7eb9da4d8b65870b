package check

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/globalnet"
	"skerry.dev/skerry/internal/tunnel/ranges"
)

// podSample bounds how many running pods are read.
const podSample = 500

// ranges also asks the plugin and the running pods whether the pods' range is the true one.
func (r *run) ranges(ctx context.Context) []Result {
	taken, err := r.readRanges(ctx)
	if err != nil {
		return []Result{failed(Ranges, err)}
	}
	plugin, err := r.readPluginRanges(ctx, taken)
	if err != nil {
		return []Result{failed(Ranges, err)}
	}
	if missed := cidr.Subtract(plugin.used, taken.admitted).Prefixes(); len(missed) > 0 {
		message := fmt.Sprintf("%s gives pods addresses from %s, which the tunnel does not take from %s, so other clusters cannot reach them",
			plugin.name, cidr.Join(plugin.used), taken.source)
		return []Result{warning(Ranges, message, r.setRange("clusterCIDR", cidr.Join(plugin.advised)))}
	}
	if len(taken.services) == 0 {
		return []Result{warning(Ranges, "the API server does not give its service range", r.setRange("serviceCIDR", "that range"))}
	}
	if len(taken.pods) == 0 {
		const message = "neither kube-proxy's settings nor the nodes give the pods' range, and the tunnel does not start without it"
		return []Result{warning(Ranges, message, r.setRange("clusterCIDR", "the network plugin's range"))}
	}
	member := globalnet.Member{Name: "this cluster", Ranges: slices.Concat(taken.pods, taken.services)}
	if err := member.Validate(); err != nil {
		return []Result{warning(Ranges, err.Error(), r.setRange("clusterCIDR", "the part of the range that the pods use"))}
	}
	return []Result{r.compareWithPods(ctx, taken, len(plugin.used) > 0)}
}

func (r *run) compareWithPods(ctx context.Context, taken clusterRanges, pluginAgrees bool) Result {
	nodes, err := r.nodes()
	if err != nil {
		return failed(Ranges, err)
	}
	var pods corev1.PodList
	running := client.MatchingFields{"status.phase": string(corev1.PodRunning)}
	if err := r.List(ctx, &pods, running, client.Limit(podSample)); err != nil {
		return failed(Ranges, fmt.Errorf("listing the pods: %w", err))
	}
	if strays := ranges.Strays(pods.Items, nodes, taken.admitted); len(strays) > 0 {
		message := fmt.Sprintf("a pod has the address %s, which the tunnel does not take from %s, so other clusters cannot reach it",
			strays[0], taken.source)
		return warning(Ranges, message, r.setRange("clusterCIDR", "the network plugin's range"))
	}
	summary := fmt.Sprintf("Services have %s, and pods %s, by %s", cidr.Join(taken.services), cidr.Join(taken.pods), taken.source)
	addresses := ranges.Strays(pods.Items, nodes, nil)
	if len(addresses) == 0 && !pluginAgrees {
		return unchecked(Ranges, summary+", but no running pod shows that the network plugin keeps to that", "check again once a pod runs")
	}
	return ok(Ranges, "%s", summary)
}

func (r *run) setRange(field, value string) string {
	if r.isEdge() {
		return fmt.Sprintf("set spec.%s to %s in this edge's PhysicalInstance, on the hub", field, value)
	}
	return fmt.Sprintf("set spec.submarinerSpec.%s to %s in the hub's ConnectionHub", field, value)
}

// pluginRanges are empty unless the plugin hands out addresses of its own choice.
type pluginRanges struct {
	name string
	// used is what pods get addresses from, and advised what clusterCIDR should be.
	used, advised []netip.Prefix
}

func (r *run) readPluginRanges(ctx context.Context, taken clusterRanges) (pluginRanges, error) {
	cilium, err := r.cilium()
	if err != nil {
		return pluginRanges{}, err
	}
	if cilium["ipam"] == "cluster-pool" {
		return r.readCiliumRanges(ctx, cilium, taken)
	}
	// Canal has another name, and keeps to podCIDRs.
	calico, err := r.findDaemonSet("calico-node")
	if err != nil || calico.Name == "" {
		return pluginRanges{}, err
	}
	return r.readCalicoRanges(ctx)
}
