package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/ranges"
)

// discoveryInterval is the least time between two rounds of questions to the API server.
const discoveryInterval = time.Minute

// discoverer finds a cluster's ranges.
type discoverer struct {
	apiReader client.Reader
	writer    client.Writer

	// asked is when pods and services were last read.
	asked    time.Time
	pods     []netip.Prefix
	services []netip.Prefix
}

// setRanges gives the view the ranges that are configured, or else discovered, or else guessed.
func (d *discoverer) setRanges(ctx context.Context, v *view, networks []netip.Prefix) error {
	// The user hears of both mistakes at once.
	pods, podsErr := cidr.Parse(v.resource.Spec.ClusterCIDR)
	services, servicesErr := cidr.Parse(v.resource.Spec.ServiceCIDR)
	if err := errors.Join(podsErr, servicesErr); err != nil {
		return fmt.Errorf("the cluster's clusterCIDR or serviceCIDR: %w", err)
	}
	configured := len(pods) > 0 && len(services) > 0
	if !configured && time.Since(d.asked) > discoveryInterval {
		if err := d.ask(ctx, v.resource.Namespace); err != nil {
			return err
		}
	}

	if len(services) == 0 {
		services = d.services
	}
	if len(pods) == 0 {
		pods = d.pods
	}
	v.guessed = len(pods) == 0
	if v.guessed {
		pods = ranges.Widen(ranges.OfNodes(v.nodes), slices.Concat(services, networks))
	}
	v.pods = pods
	v.services = services
	if !v.hasRanges() {
		return errors.New("the cluster's ranges cannot be discovered: " +
			"set clusterCIDR and serviceCIDR in its PhysicalInstance, or for the hub in submarinerSpec")
	}
	log.FromContext(ctx).V(1).Info("Found the cluster's ranges", "pods", pods, "services", services, "guessed", v.guessed)
	return nil
}

func (d *discoverer) ask(ctx context.Context, namespace string) error {
	pods, err := ranges.OfKubeProxy(ctx, d.apiReader)
	if err != nil {
		return err
	}
	services, err := ranges.OfServices(ctx, d.apiReader, d.writer, namespace)
	if err != nil {
		return err
	}
	// If kube-proxy's settings have gone, the range that they gave still holds.
	if len(pods) > 0 {
		d.pods = pods
	}
	d.services = services
	d.asked = time.Now()
	return nil
}
