package gateway

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcsv1 "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
	"skerry.dev/skerry/internal/broker"
	"skerry.dev/skerry/internal/clusterset"
	"skerry.dev/skerry/internal/globalnet"
	"skerry.dev/skerry/internal/hostnet"
	"skerry.dev/skerry/internal/status"
)

// publisher describes the cluster to the others, and their Services to the cluster.
type publisher struct {
	*Gateway
	// all holds the Services and exports of every namespace, which only the active node needs.
	all    cache.Cache
	ranges discoverer
}

func (g *Gateway) runPublisher(ctx context.Context, tell func(error)) {
	all, err := g.newCache()
	if err != nil {
		tell(err)
		return
	}
	p := &publisher{Gateway: g, all: all, ranges: discoverer{live: g.mgr.GetAPIReader(), writer: g.Client}}
	kinds := []client.Object{&corev1.Service{}, &corev1.Namespace{}, &discoveryv1.EndpointSlice{}, &mcsv1.ServiceExport{}, &mcsv1.ServiceImport{}}
	g.runWith(ctx, all, kinds, tell, p.pass)
}

func (p *publisher) pass(ctx context.Context, v *view) error {
	networks, _, err := hostnet.Surroundings(describeNode(v.self))
	if err != nil {
		return err
	}
	if err := p.ranges.find(ctx, v, networks); err != nil {
		return err
	}
	if v.networks, err = p.networks(ctx, v, networks); err != nil {
		return err
	}
	if v.routed, err = p.routed(ctx, v); err != nil {
		return err
	}
	have, _ := v.split(v.cluster())
	want := []client.Object{v.clusterRecord()}
	mapping, err := v.mapping()
	if err != nil {
		// The hub finds a larger block once it has the new ranges.
		return errors.Join(err, converge(ctx, p, p.namespace, have, want))
	}
	identity, identityErr := p.identity(ctx)
	offers, err := p.offers(ctx)
	if err := errors.Join(identityErr, err); err != nil {
		return err
	}
	endpoint := &subv1.Endpoint{ObjectMeta: v.recordNamed(broker.EndpointName(v.cluster())), Spec: v.endpoint(mapping)}
	endpoint.Spec.BackendConfig[claimKey] = identity.Claim(v.cluster())
	want = append(want, endpoint)
	for _, o := range offers {
		if o.valid.OK {
			for _, record := range o.Records(v.cluster(), mapping) {
				want = append(want, record)
			}
		}
	}
	catalog := v.catalog(v.peers(), mapping)
	return errors.Join(converge(ctx, p, p.namespace, have, want), p.keepImports(ctx, catalog), p.reportExports(ctx, offers, catalog))
}

// networks returns what the cluster needs outside the tunnel. The hub maps any member whose ranges overlap them.
func (p *publisher) networks(ctx context.Context, v *view, attached []netip.Prefix) ([]netip.Prefix, error) {
	const most = 64
	var api discoveryv1.EndpointSliceList
	reserved, reservedErr := globalnet.Parse(v.resource.Annotations[fleetv1.ReservedAnnotation])
	routed, err := hostnet.Neighbourhood()
	err = errors.Join(reservedErr, err, p.all.List(ctx, &api, client.InNamespace(metav1.NamespaceDefault), client.MatchingLabels{discoveryv1.LabelServiceName: "kubernetes"}))
	for _, slice := range api.Items {
		for _, endpoint := range slice.Endpoints {
			if address, err := netip.ParseAddr(endpoint.Addresses[0]); err == nil {
				attached = append(attached, globalnet.Host(address))
			}
		}
	}
	own := slices.Concat(v.pods, v.services)
	routed = globalnet.Subtract(routed, own).Prefixes()
	return globalnet.Subtract(slices.Concat(attached, reserved, routed[:min(len(routed), most)]), nil).Prefixes(), err
}

// routed returns what administrators have allowed for fixed addresses, as far as it can join the cluster's ranges.
func (p *publisher) routed(ctx context.Context, v *view) ([]netip.Prefix, error) {
	var namespaces corev1.NamespaceList
	var allowed []netip.Prefix
	err := p.all.List(ctx, &namespaces, client.UnsafeDisableDeepCopy)
	for _, namespace := range namespaces.Items {
		ranges, _ := globalnet.Parse(namespace.Annotations[netv1.AllowedCIDRsAnnotation]) // Its interfaces report that.
		allowed = append(allowed, slices.DeleteFunc(ranges, func(r netip.Prefix) bool { return !r.Addr().IsGlobalUnicast() || r.Bits() < r.Addr().BitLen()/2 })...)
	}
	own := slices.Concat(v.pods, v.services)
	allowed = globalnet.Subtract(allowed, own).Prefixes()
	return allowed[:max(0, min(len(allowed), globalnet.MaxRanges-len(own)))], err
}

func (v *view) recordNamed(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: labels.Set{subv1.ClusterIDLabel: v.cluster()}}
}

func (v *view) clusterRecord() *subv1.Cluster {
	blocks, _ := globalnet.Parse(v.resource.Spec.GlobalCIDR) // The mapping reports that.
	record := &subv1.Cluster{ObjectMeta: v.recordNamed(v.cluster()), Spec: subv1.ClusterSpec{
		ClusterID: v.cluster(), ColorCodes: []string{"blue"},
		ClusterCIDR: globalnet.Texts(v.pods), ServiceCIDR: globalnet.Texts(v.services), GlobalCIDR: globalnet.Texts(blocks),
	}}
	record.Annotations = labels.Set{broker.NetworksAnnotation: globalnet.Join(v.networks), broker.RoutedAnnotation: globalnet.Join(v.routed), guessedAnnotation: strconv.FormatBool(v.guessed)}
	return record
}

// offer is a ServiceExport with its Service.
type offer struct {
	clusterset.Export
	request *mcsv1.ServiceExport
	valid   status.Verdict
}

func (p *publisher) offers(ctx context.Context) (offers []offer, err error) {
	var exports mcsv1.ServiceExportList
	err = p.all.List(ctx, &exports)
	for _, export := range exports.Items {
		var own discoveryv1.EndpointSliceList
		service := &corev1.Service{}
		err = errors.Join(err, client.IgnoreNotFound(p.all.Get(ctx, client.ObjectKeyFromObject(&export), service)),
			p.all.List(ctx, &own, client.InNamespace(export.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: export.Name}))
		valid := status.True(string(mcsv1.ServiceExportReasonValid), "the Service can be exported")
		if service.UID == "" {
			valid = status.False(string(mcsv1.ServiceExportReasonNoService), "the namespace has no Service named %s", export.Name)
		} else if service.Spec.Type == corev1.ServiceTypeExternalName {
			valid = status.False(string(mcsv1.ServiceExportReasonInvalidServiceType), "a Service of the type ExternalName cannot be exported")
		}
		offers = append(offers, offer{clusterset.Export{Since: export.CreationTimestamp.Time, Service: service, Slices: own.Items}, &export, valid})
	}
	return offers, err
}

func (p *publisher) reportExports(ctx context.Context, offers []offer, catalog clusterset.Catalog) (err error) {
	for _, o := range offers {
		export, ready, changed := o.request, o.valid, false
		if ready.OK {
			ready = status.True(string(mcsv1.ServiceExportReasonExported), "the Service is at %s.%s.svc.clusterset.local", export.Name, export.Namespace)
		}
		for _, c := range []metav1.Condition{
			o.valid.Condition(string(mcsv1.ServiceExportConditionValid), export.Generation),
			ready.Condition(string(mcsv1.ServiceExportConditionReady), export.Generation),
			catalog[client.ObjectKeyFromObject(export)].Conflict().Condition(string(mcsv1.ServiceExportConditionConflict), export.Generation),
		} {
			changed = meta.SetStatusCondition(&export.Status.Conditions, c) || changed
		}
		if changed {
			err = errors.Join(err, status.IgnoreStale(p.Status().Update(ctx, export)))
		}
	}
	return err
}

// keepImports makes a ServiceImport wherever the namespace exists. DNS does not depend on them.
func (p *publisher) keepImports(ctx context.Context, catalog clusterset.Catalog) error {
	var imports mcsv1.ServiceImportList
	ours := client.MatchingLabels{discoveryv1.LabelManagedBy: clusterset.Manager}
	err := p.all.List(ctx, &imports, ours)
	for _, stale := range imports.Items {
		if catalog[client.ObjectKeyFromObject(&stale)] == nil {
			err = errors.Join(err, client.IgnoreNotFound(p.Delete(ctx, &stale)))
		}
	}
	for key, service := range catalog {
		namespace := &corev1.Namespace{}
		if p.all.Get(ctx, client.ObjectKey{Name: key.Namespace}, namespace) == nil && namespace.DeletionTimestamp == nil {
			err = errors.Join(err, status.IgnoreStale(p.keepImport(ctx, key, service)))
		}
	}
	return err
}

func (p *publisher) keepImport(ctx context.Context, key client.ObjectKey, service clusterset.Service) error {
	spec, clusters := service.Import()
	stored := &mcsv1.ServiceImport{}
	switch err := p.all.Get(ctx, key, stored); {
	case apierrors.IsNotFound(err):
		head := metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: labels.Set{discoveryv1.LabelManagedBy: clusterset.Manager}}
		return p.Create(ctx, &mcsv1.ServiceImport{ObjectMeta: head, Spec: spec})
	case err != nil || stored.Labels[discoveryv1.LabelManagedBy] != clusterset.Manager:
		return err
	case !equality.Semantic.DeepEqual(stored.Spec, spec):
		stored.Spec = spec
		return p.Update(ctx, stored)
	case !slices.Equal(stored.Status.Clusters, clusters):
		stored.Status.Clusters, stored.Status.EndpointSliceObjects = clusters, mcsv1.EndpointSliceObjectsAbsent
		return p.Status().Update(ctx, stored)
	}
	return nil
}
