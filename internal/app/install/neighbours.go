package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/check"
	"skerry.dev/skerry/internal/fleet/foreign"
	"skerry.dev/skerry/internal/kube/apply"
)

// checkNoOCMHub also fails if it cannot tell.
func (c *Cluster) checkNoOCMHub(ctx context.Context) error {
	found, err := foreign.OCMHub(ctx, c)
	if err != nil {
		return fmt.Errorf("looking for Open Cluster Management: %w", err)
	}
	if found == "" {
		return nil
	}
	return check.OCMHub(found).Err()
}

// hubTunnel returns the hub's settings for the tunnel, or nil if it is off. hub may be nil.
func (c *Cluster) hubTunnel(ctx context.Context, wanted *bool, hub *fleetv1.ConnectionHub) (*fleetv1.SubmarinerSpec, error) {
	tunnel := tunnelSpec(wanted, hub, c.config.Host)
	if tunnel == nil && wanted == nil {
		c.progress.Step(`The tunnel stays off: "skerry install --tunnel" turns it on`)
	}
	if tunnel == nil || tunnelIsOn(hub) {
		return tunnel, nil
	}
	allowed, err := c.checker(hub, check.Plan{}).TunnelMayRun(ctx)
	if err != nil {
		return nil, err
	}
	if allowed.OK {
		return tunnel, nil
	}
	if wanted != nil {
		return nil, fmt.Errorf("nothing was changed, and %s", allowed.Message)
	}
	c.progress.Step("Note: %s", allowed.Message)
	return nil, nil
}

// noteForeignSubmariner tells the user of a joining cluster what its agent is going to find.
func (c *Cluster) noteForeignSubmariner(ctx context.Context) error {
	allowed, err := foreign.TunnelMayRun(ctx, c.dynamic, fleetv1.TunnelNamespace)
	if err != nil {
		return fmt.Errorf("looking for another Submariner: %w", err)
	}
	if !allowed.OK {
		c.progress.Step("Note: %s", allowed.Message)
	}
	return nil
}

// foreignGroups lists the API groups, with those below them, that another installation on the cluster depends on.
// Their CRDs are that installation's, even those that Skerry made before it came.
type foreignGroups []string

func (c *Cluster) foreignGroups(ctx context.Context) (foreignGroups, error) {
	var groups foreignGroups
	hasOCM, err := foreign.HasOCM(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("looking for Open Cluster Management: %w", err)
	}
	if hasOCM {
		groups = append(groups, "open-cluster-management.io")
	}
	hasSubmariner, err := foreign.HasSubmariner(ctx, c.dynamic, fleetv1.TunnelNamespace)
	if err != nil {
		return nil, fmt.Errorf("looking for another Submariner: %w", err)
	}
	if hasSubmariner {
		groups = append(groups, foreign.SubmarinerGroups...)
	}
	return groups, nil
}

func (g foreignGroups) haveCRD(name string) bool {
	group := schema.ParseGroupResource(name).Group
	return slices.ContainsFunc(g, func(domain string) bool { return group == domain || strings.HasSuffix(group, "."+domain) })
}

// withoutReplacingCRDs makes another installation's CRDs only if they are absent.
func (c *Cluster) withoutReplacingCRDs(ctx context.Context, all []apply.Manifest) ([]apply.Manifest, error) {
	groups, err := c.foreignGroups(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.Clone(all)
	for i, m := range all {
		if m.Object.GetKind() == "CustomResourceDefinition" && groups.haveCRD(m.Object.GetName()) {
			all[i].Strategy = apply.CreateOnly
		}
	}
	return all, nil
}

// withoutDeletingCRDs lets another installation's CRDs go instead.
func (c *Cluster) withoutDeletingCRDs(ctx context.Context, options apply.PruneOptions) (apply.PruneOptions, error) {
	groups, err := c.foreignGroups(ctx)
	if err != nil {
		return apply.PruneOptions{}, err
	}
	orphan := options.Orphan
	options.Orphan = func(key apply.Key) bool {
		isForeign := key.Resource == "customresourcedefinitions" && groups.haveCRD(key.Name)
		if isForeign {
			return true
		}
		return orphan != nil && orphan(key)
	}
	return options, nil
}
