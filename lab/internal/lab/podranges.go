package lab

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/lab/internal/realnode"
)

// declarePodRanges sets the cluster's clusterCIDR where Skerry cannot discover it, as its docs ask of a user.
func (c *Cluster) declarePodRanges(ctx context.Context, reporter *progress.Reporter, hubClient client.Client) error {
	if c.lab.Profile != realnode.IPAM {
		return nil
	}
	ranges := cidr.Join(c.site().PodRanges())
	reporter.Step("%s: setting clusterCIDR to %s", c.Name, ranges)
	var record client.Object = &fleetv1.PhysicalInstance{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}
	patch := fmt.Appendf(nil, `{"spec": {"clusterCIDR": %q}}`, ranges)
	if c == c.lab.hub() {
		record = &fleetv1.ConnectionHub{ObjectMeta: metav1.ObjectMeta{Name: fleetv1.ConnectionHubName}}
		patch = fmt.Appendf(nil, `{"spec": {"submarinerSpec": {"clusterCIDR": %q}}}`, ranges)
	}
	if err := hubClient.Patch(ctx, record, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("setting the clusterCIDR of %s: %w", c.Name, err)
	}
	return nil
}
