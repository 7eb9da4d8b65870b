package check

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/hostnet"
	"skerry.dev/skerry/internal/tunnel/ranges"
)

func (f facts) readCiliumConfig(ctx context.Context, c client.Reader) (map[string]string, error) {
	set, err := f.findDaemonSet("cilium")
	if err != nil || set.Name == "" {
		return nil, err
	}
	config := &corev1.ConfigMap{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: "cilium-config"}, config); err != nil {
		return nil, fmt.Errorf("reading Cilium's settings: %w", err)
	}
	return config.Data, nil
}

// judgeCilium works the host routing out as Cilium's agent does: it is BPF unless something needs netfilter.
func judgeCilium(config map[string]string) Result {
	replacesKubeProxy := slices.Contains([]string{"true", "strict"}, config["kube-proxy-replacement"])
	if !replacesKubeProxy {
		return ok(NetworkPlugin, "Cilium leaves Services to kube-proxy, and routing to the kernel")
	}
	masquerades4 := config["enable-ipv4"] != "false" && config["enable-ipv4-masquerade"] != "false"
	masquerades6 := config["enable-ipv6"] == "true" && config["enable-ipv6-masquerade"] != "false"
	masqueradesInIPTables := (masquerades4 || masquerades6) && config["enable-bpf-masquerade"] != "true"
	if config["enable-host-legacy-routing"] != "true" && !masqueradesInIPTables {
		return warning(NetworkPlugin, "Cilium's BPF host routing takes pods' packets past netfilter, and so past the tunnel's filters and marks",
			"set Cilium's Helm value bpf.hostLegacyRouting=true, and restart its pods")
	}
	return unchecked(NetworkPlugin, "Cilium replaces kube-proxy, which the tunnel has not been tried with",
		"try an exported Service from another cluster; if it does not answer, export a headless one, or run kube-proxy")
}

// meshConflict is for Cluster Mesh, which has its cluster's ID in the low byte of the mark, and no routing rule that shows it.
func meshConflict(config map[string]string, mark hostnet.Mark) []Result {
	const idBits = 0xff
	hasID := config["cluster-id"] != "" && config["cluster-id"] != "0"
	if !hasID || mark&idBits == 0 {
		return nil
	}
	message := fmt.Sprintf("Cilium has a cluster ID, so its Cluster Mesh uses the packet mark %#x", uint32(mark))
	return []Result{warning(Marks, message, "set spec.tunnel.packetMark to 4096 in this cluster's ConnectionHub")}
}

var ciliumNodes = schema.GroupVersionResource{Group: "cilium.io", Version: "v2", Resource: "ciliumnodes"}

type ciliumNode struct {
	Spec struct {
		IPAM struct {
			PodCIDRs []string `json:"podCIDRs"`
		} `json:"ipam"`
	} `json:"spec"`
}

// readCiliumRanges advises only the part of the pool that is in use. The default, 10.0.0.0/8, holds most clusters' Services and nodes.
func (r *run) readCiliumRanges(ctx context.Context, config map[string]string, taken clusterRanges) (pluginRanges, error) {
	pools, err := cidr.Parse(strings.Fields(config["cluster-pool-ipv4-cidr"] + " " + config["cluster-pool-ipv6-cidr"])...)
	if err != nil {
		return pluginRanges{}, fmt.Errorf("reading Cilium's pool: %w", err)
	}
	nodes, err := listAs[ciliumNode](ctx, r.Cluster, ciliumNodes)
	if err != nil {
		return pluginRanges{}, err
	}
	var texts []string
	for _, node := range nodes {
		texts = append(texts, node.Spec.IPAM.PodCIDRs...)
	}
	used, err := cidr.Parse(texts...)
	if err != nil {
		return pluginRanges{}, fmt.Errorf("reading the CiliumNodes: %w", err)
	}
	everything := []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)}
	outsidePools := cidr.Subtract(everything, pools).Prefixes()
	return pluginRanges{
		name:    "Cilium",
		used:    cidr.Subtract(used, nil).Prefixes(),
		advised: ranges.Widen(used, slices.Concat(outsidePools, taken.services, taken.addresses)),
	}, nil
}
