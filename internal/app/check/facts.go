package check

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	operatorv1 "skerry.dev/skerry/api/submariner/v1alpha1"
	"skerry.dev/skerry/internal/fleet/tunnelnames"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/ranges"
)

// facts are what several checks need. Each is read once, when the first one asks.
type facts struct {
	nodes      func() ([]corev1.Node, error)
	daemonSets func() ([]metav1.PartialObjectMetadata, error)
	// resource has the tunnel's settings. It has no UID until the tunnel is installed.
	resource func() (*operatorv1.Submariner, error)
	// cilium has Cilium's settings, and is nil without Cilium.
	cilium func() (map[string]string, error)
	hub    func() (answer, error)
}

func (c Cluster) newFacts(ctx context.Context) facts {
	var f facts
	f.nodes = sync.OnceValues(func() ([]corev1.Node, error) { return c.listNodes(ctx) })
	f.daemonSets = sync.OnceValues(func() ([]metav1.PartialObjectMetadata, error) { return c.listDaemonSets(ctx) })
	f.resource = sync.OnceValues(func() (*operatorv1.Submariner, error) { return c.readResource(ctx) })
	f.cilium = sync.OnceValues(func() (map[string]string, error) { return f.readCiliumConfig(ctx, c) })
	f.hub = sync.OnceValues(func() (answer, error) { return c.askHub(ctx) })
	return f
}

func (c Cluster) listNodes(ctx context.Context) ([]corev1.Node, error) {
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes); err != nil {
		return nil, fmt.Errorf("listing the nodes: %w", err)
	}
	return nodes.Items, nil
}

func (c Cluster) listDaemonSets(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	var sets metav1.PartialObjectMetadataList
	sets.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DaemonSetList"))
	if err := c.List(ctx, &sets); err != nil {
		return nil, fmt.Errorf("listing the DaemonSets: %w", err)
	}
	return sets.Items, nil
}

// findDaemonSet returns one that has any of the names, or an empty key.
func (f facts) findDaemonSet(names ...string) (client.ObjectKey, error) {
	sets, err := f.daemonSets()
	for _, set := range sets {
		if slices.Contains(names, set.Name) {
			return client.ObjectKeyFromObject(&set), nil
		}
	}
	return client.ObjectKey{}, err
}

func (c Cluster) readResource(ctx context.Context) (*operatorv1.Submariner, error) {
	resource := &operatorv1.Submariner{}
	if c.Installed == nil {
		return resource, nil
	}
	key := client.ObjectKey{Namespace: fleetv1.TunnelNamespace, Name: tunnelnames.Resource}
	if err := c.Get(ctx, key, resource); status.IgnoreAbsent(err) != nil {
		return nil, fmt.Errorf("reading the Submariner resource: %w", err)
	}
	return resource, nil
}

// clusterRanges are those that a gateway takes.
type clusterRanges struct {
	pods, services []netip.Prefix
	// admitted are the pods that other clusters can reach. Of a guessed range, those are only the nodes' podCIDRs.
	admitted []netip.Prefix
	source   string
	// addresses are the nodes' own.
	addresses []netip.Prefix
}

// readRanges takes what is set, or else discovered, or else guessed.
func (r *run) readRanges(ctx context.Context) (clusterRanges, error) {
	nodes, err := r.nodes()
	if err != nil {
		return clusterRanges{}, err
	}
	found, err := r.configuredRanges()
	if err != nil {
		return clusterRanges{}, err
	}
	found.addresses = nodeAddresses(nodes)
	if len(found.services) == 0 {
		found.services, err = ranges.OfServices(ctx, r, r, metav1.NamespaceDefault)
		if err != nil {
			return clusterRanges{}, err
		}
	}
	if len(found.pods) == 0 {
		found.source = "kube-proxy's settings"
		found.pods, err = ranges.OfKubeProxy(ctx, r)
		if err != nil {
			return clusterRanges{}, err
		}
	}
	found.admitted = found.pods
	if len(found.pods) == 0 {
		found.source = "the nodes' podCIDRs"
		found.admitted = ranges.OfNodes(nodes)
		found.pods = ranges.Widen(found.admitted, slices.Concat(found.services, found.addresses))
	}
	return found, nil
}

func (r *run) configuredRanges() (clusterRanges, error) {
	resource, err := r.resource()
	if err != nil {
		return clusterRanges{}, err
	}
	set := fleetv1.Ranges{ClusterCIDR: resource.Spec.ClusterCIDR, ServiceCIDR: resource.Spec.ServiceCIDR}
	// A hub's own settings count before they have reached the resource.
	if resource.UID == "" && r.Installed != nil && r.Installed.Spec.SubmarinerSpec != nil {
		set = r.Installed.Spec.SubmarinerSpec.Ranges
	}
	pods, err := cidr.Parse(set.ClusterCIDR)
	if err != nil {
		return clusterRanges{}, fmt.Errorf("the cluster's clusterCIDR: %w", err)
	}
	services, err := cidr.Parse(set.ServiceCIDR)
	if err != nil {
		return clusterRanges{}, fmt.Errorf("the cluster's serviceCIDR: %w", err)
	}
	return clusterRanges{pods: pods, services: services, source: "clusterCIDR"}, nil
}

func nodeAddresses(nodes []corev1.Node) []netip.Prefix {
	var addresses []netip.Prefix
	for _, node := range nodes {
		for _, address := range node.Status.Addresses {
			if parsed, err := netip.ParseAddr(address.Address); err == nil {
				addresses = append(addresses, cidr.Host(parsed))
			}
		}
	}
	return addresses
}
