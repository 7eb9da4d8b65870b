package check

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"skerry.dev/skerry/internal/netutil/cidr"
)

var calicoPools = schema.GroupVersionResource{Group: "crd.projectcalico.org", Version: "v1", Resource: "ippools"}

type calicoPool struct {
	Spec struct {
		CIDR        string   `json:"cidr"`
		Disabled    bool     `json:"disabled"`
		AllowedUses []string `json:"allowedUses"`
	} `json:"spec"`
}

// readCalicoRanges takes whole pools, as Calico picks a node's block anywhere in one.
func (r *run) readCalicoRanges(ctx context.Context) (pluginRanges, error) {
	pools, err := listAs[calicoPool](ctx, r.Cluster, calicoPools)
	if err != nil {
		return pluginRanges{}, err
	}
	var texts []string
	for _, pool := range pools {
		isForPods := len(pool.Spec.AllowedUses) == 0 || slices.Contains(pool.Spec.AllowedUses, "Workload")
		if isForPods && !pool.Spec.Disabled {
			texts = append(texts, pool.Spec.CIDR)
		}
	}
	used, err := cidr.Parse(texts...)
	if err != nil {
		return pluginRanges{}, fmt.Errorf("reading Calico's IPPools: %w", err)
	}
	return pluginRanges{name: "Calico", used: used, advised: used}, nil
}

var calicoSettings = schema.GroupVersionResource{Group: calicoPools.Group, Version: "v1", Resource: "felixconfigurations"}

type felixConfiguration struct {
	Spec struct {
		BPFEnabled bool `json:"bpfEnabled"`
	} `json:"spec"`
}

func (r *run) judgeCalico(ctx context.Context) Result {
	configurations, err := listAs[felixConfiguration](ctx, r.Cluster, calicoSettings)
	if err != nil {
		return failed(NetworkPlugin, err)
	}
	if slices.ContainsFunc(configurations, func(c felixConfiguration) bool { return c.Spec.BPFEnabled }) {
		return unchecked(NetworkPlugin, "Calico has its eBPF data plane, which the tunnel has not been tried with",
			"try an exported Service, and the ports that should be closed; or use Calico's iptables or nftables data plane")
	}
	return ok(NetworkPlugin, "Calico leaves pods' packets to the kernel's routes and firewall")
}
