package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcsv1 "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/broker"
	"skerry.dev/skerry/internal/tunnel/globalnet"
	"skerry.dev/skerry/internal/tunnel/hostnet"
	"skerry.dev/skerry/internal/tunnel/wire"
)

// publisher describes the cluster to the others, and their Services to the cluster.
type publisher struct {
	*Gateway
	// clusterCache holds the Services, exports and pods of every namespace, which only the active node needs.
	clusterCache cache.Cache
	discoverer   discoverer
}

func (g *Gateway) runPublisher(ctx context.Context, setFault func(error)) {
	clusterCache, err := cache.New(g.mgr.GetConfig(), cache.Options{
		Scheme:           g.Scheme(),
		Mapper:           g.RESTMapper(),
		HTTPClient:       g.mgr.GetHTTPClient(),
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject:         map[client.Object]cache.ByObject{&corev1.Pod{}: {Transform: onlyAddresses}},
	})
	if err != nil {
		setFault(fmt.Errorf("making the publisher's cache: %w", err))
		return
	}
	p := &publisher{
		Gateway:      g,
		clusterCache: clusterCache,
		discoverer:   discoverer{apiReader: g.mgr.GetAPIReader(), writer: g.Client},
	}
	kinds := []client.Object{
		&corev1.Service{},
		&corev1.Namespace{},
		&corev1.Pod{},
		&discoveryv1.EndpointSlice{},
		&mcsv1.ServiceExport{},
		&mcsv1.ServiceImport{},
		&netv1.LoadBalancer{},
	}
	g.reconcileOnChange(ctx, clusterCache, kinds, setFault, p.publish)
}

func (p *publisher) publish(ctx context.Context, v *view) error {
	// What the others are about to hear of has to be open by then.
	if err := p.updateExposure(ctx, v); err != nil {
		return err
	}
	if err := p.observeRanges(ctx, v); err != nil {
		return err
	}
	stored, _ := v.splitBySource(v.cluster())
	mapping, err := v.mapping()
	if err != nil {
		// The hub finds a larger block once it has the new ranges.
		recordErr := syncRecords(ctx, p.Client, p.namespace, stored, []client.Object{v.clusterRecord()})
		return errors.Join(err, recordErr)
	}
	identity, err := p.identity(ctx)
	if err != nil {
		return err
	}
	exports, err := p.readExports(ctx)
	if err != nil {
		return err
	}
	catalog := v.catalog(v.peers(), mapping)

	// None of these depends on another.
	recordsErr := syncRecords(ctx, p.Client, p.namespace, stored, v.ownRecords(identity, exports, mapping))
	importsErr := p.syncImports(ctx, catalog)
	exportsErr := p.updateExportStatuses(ctx, exports, catalog)
	guessErr := p.checkGuess(ctx, v)
	return errors.Join(recordsErr, importsErr, exportsErr, guessErr)
}

// observeRanges replaces the view's ranges, which are those last published, by the present ones.
func (p *publisher) observeRanges(ctx context.Context, v *view) error {
	attached, _, err := hostnet.Surroundings(describeNode(v.self))
	if err != nil {
		return err
	}
	if err := p.discoverer.setRanges(ctx, v, attached); err != nil {
		return err
	}
	v.networks, err = p.outsideNetworks(ctx, v, attached)
	if err != nil {
		return err
	}
	v.routed, err = p.routedRanges(ctx, v)
	return err
}

// maxNeighbourNetworks bounds how many of the node's routes are published.
const maxNeighbourNetworks = 64

// outsideNetworks returns what the cluster needs outside the tunnel. The hub maps any member whose ranges overlap them.
func (p *publisher) outsideNetworks(ctx context.Context, v *view, attached []netip.Prefix) ([]netip.Prefix, error) {
	reserved, err := cidr.Parse(v.resource.Annotations[fleetv1.ReservedAnnotation])
	if err != nil {
		return nil, fmt.Errorf("the reserved ranges: %w", err)
	}
	neighbours, err := hostnet.Neighbourhood()
	if err != nil {
		return nil, err
	}
	apiServers, err := p.apiServerAddresses(ctx)
	if err != nil {
		return nil, err
	}

	// A mesh VPN has a route for each of its hosts, which must not crowd the networks out.
	neighbours = cidr.Subtract(neighbours, v.clusterRanges()).Prefixes()
	slices.SortStableFunc(neighbours, func(a, b netip.Prefix) int { return hostBits(b) - hostBits(a) })
	neighbours = neighbours[:min(len(neighbours), maxNeighbourNetworks)]
	return cidr.Subtract(slices.Concat(attached, apiServers, reserved, neighbours), nil).Prefixes(), nil
}

func hostBits(prefix netip.Prefix) int { return prefix.Addr().BitLen() - prefix.Bits() }

func (p *publisher) apiServerAddresses(ctx context.Context) ([]netip.Prefix, error) {
	var list discoveryv1.EndpointSliceList
	ofAPIServer := client.MatchingLabels{discoveryv1.LabelServiceName: "kubernetes"}
	if err := p.clusterCache.List(ctx, &list, client.InNamespace(metav1.NamespaceDefault), ofAPIServer); err != nil {
		return nil, fmt.Errorf("listing the API server's endpoints: %w", err)
	}
	var addresses []netip.Prefix
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if address, err := netip.ParseAddr(endpoint.Addresses[0]); err == nil {
				addresses = append(addresses, cidr.Host(address))
			}
		}
	}
	return addresses, nil
}

// routedRanges returns what administrators have allowed for fixed addresses, as far as it can join the cluster's ranges.
func (p *publisher) routedRanges(ctx context.Context, v *view) ([]netip.Prefix, error) {
	var namespaces corev1.NamespaceList
	if err := p.clusterCache.List(ctx, &namespaces, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the namespaces: %w", err)
	}
	var allowed []netip.Prefix
	for _, namespace := range namespaces.Items {
		ranges, _ := cidr.Parse(namespace.Annotations[netv1.AllowedCIDRsAnnotation]) // Its interfaces report that.
		for _, prefix := range ranges {
			tooWide := prefix.Bits() < prefix.Addr().BitLen()/2
			if prefix.Addr().IsGlobalUnicast() && !tooWide {
				allowed = append(allowed, prefix)
			}
		}
	}
	own := v.clusterRanges()
	allowed = cidr.Subtract(allowed, own).Prefixes()
	capacity := max(0, globalnet.MaxRanges-len(own))
	return allowed[:min(len(allowed), capacity)], nil
}

// ownRecords are all that the cluster tells the others.
func (v *view) ownRecords(identity wire.Identity, exports []serviceExport, mapping globalnet.Mapping) []client.Object {
	endpoint := &subv1.Endpoint{
		ObjectMeta: v.recordMeta(broker.EndpointName(v.cluster())),
		Spec:       v.endpoint(mapping),
	}
	endpoint.Spec.BackendConfig[claimKey] = identity.Claim(v.cluster())

	own := []client.Object{v.clusterRecord(), endpoint}
	for _, export := range exports {
		if !export.valid.OK {
			continue
		}
		for _, record := range export.Records(v.cluster(), mapping) {
			own = append(own, record)
		}
	}
	return own
}

func (v *view) recordMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: labels.Set{subv1.ClusterIDLabel: v.cluster()}}
}

func (v *view) clusterRecord() *subv1.Cluster {
	blocks, _ := cidr.Parse(v.resource.Spec.GlobalCIDR) // The mapping reports that.
	record := &subv1.Cluster{
		ObjectMeta: v.recordMeta(v.cluster()),
		Spec: subv1.ClusterSpec{
			ClusterID:   v.cluster(),
			ColorCodes:  []string{"blue"},
			ClusterCIDR: cidr.Texts(v.pods),
			ServiceCIDR: cidr.Texts(v.services),
			GlobalCIDR:  cidr.Texts(blocks),
		},
	}
	record.Annotations = map[string]string{
		fleetv1.NodeNetworksAnnotation: cidr.Join(v.networks),
		fleetv1.RoutedAnnotation:       cidr.Join(v.routed),
		fleetv1.GuessedAnnotation:      strconv.FormatBool(v.guessed),
	}
	return record
}
