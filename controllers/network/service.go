package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=services/status,verbs=update

// firstStatusDelay is how long a new Service may wait for the hub before that is worth a write.
const firstStatusDelay = 30 * time.Second

const slicesIndexPrefix = "net.skerry.dev/service"

// ServiceReconciler serves the Services of the class skerry.dev/public. They get no finalizer, so
// they can be deleted without the hub: their hub objects are deleted afterwards.
type ServiceReconciler struct {
	client.Client
	// APINetClient reaches the hub. Unset, it comes from SetupWithManager.
	APINetClient client.Client
	// APINetNamespace is this cluster's namespace there.
	APINetNamespace string
	// WatchFilterValue, if set, limits the reconciler to objects that have it as the label net.skerry.dev/watch-filter.
	WatchFilterValue string
	Recorder         events.EventRecorder

	watch *hubWatch
}

func (r *ServiceReconciler) syncer() *syncer {
	return &syncer{
		localClient:  r.Client,
		hubClient:    r.APINetClient,
		hubNamespace: r.APINetNamespace,
		filter:       r.WatchFilterValue,
		kind:         "service",
		recorder:     r.Recorder,
		watch:        r.watch,
	}
}

// SetupWithManager registers the reconciler. The caller starts apiNetCluster, which need not be reachable.
func (r *ServiceReconciler) SetupWithManager(mgr ctrl.Manager, apiNetCluster cluster.Cluster) error {
	if err := setDefaults(mgr, apiNetCluster, &r.Client, &r.APINetClient, &r.Recorder); err != nil {
		return err
	}
	b := setup.Controller(mgr).
		For(&corev1.Service{}).
		Watches(&discoveryv1.EndpointSlice{}, handler.EnqueueRequestsFromMapFunc(requestsForService))
	err := mgr.GetFieldIndexer().IndexField(context.Background(), &discoveryv1.EndpointSlice{}, r.slicesIndex(), indexByService)
	if err != nil {
		return fmt.Errorf("indexing EndpointSlices by Service: %w", err)
	}
	r.watch, err = r.syncer().watchHub(mgr, apiNetCluster, b)
	if err != nil {
		return err
	}
	return b.Complete(r)
}

func (r *ServiceReconciler) slicesIndex() string { return slicesIndexPrefix + r.WatchFilterValue }

func indexByService(slice client.Object) []string {
	return []string{slice.GetLabels()[discoveryv1.LabelServiceName]}
}

func requestsForService(_ context.Context, slice client.Object) []ctrl.Request {
	key := client.ObjectKey{Namespace: slice.GetNamespace(), Name: slice.GetLabels()[discoveryv1.LabelServiceName]}
	return []ctrl.Request{{NamespacedName: key}}
}

// Reconcile brings one Service up to date.
func (r *ServiceReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	// A Service that is gone stays empty, and its hub objects are still deleted.
	service := &corev1.Service{}
	err := r.Get(ctx, req.NamespacedName, service)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, fmt.Errorf("reading the Service: %w", err)
	}
	before := service.DeepCopy()
	reported := meta.FindStatusCondition(service.Status.Conditions, netv1.ServiceCondition) != nil
	hubCtx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()

	// Trouble with the hub does not end the reconcile, as it has to show in the status.
	syncer := r.syncer()
	existing, err := syncer.deleteOrphans(hubCtx, req.NamespacedName, service)
	notSynced := errors.Is(err, errHubNotSynced)
	switch {
	case !netv1.IsPublic(service):
		if notSynced && service.UID != "" && !reported {
			return ctrl.Result{}, nil // It has never been ours.
		}
		// Its own hub objects go even if an orphan could not be deleted.
		deleteErr := syncer.deleteHubObjects(hubCtx, existing...)
		err = cmp.Or(err, deleteErr)
		if err == nil {
			meta.RemoveStatusCondition(&service.Status.Conditions, netv1.ServiceCondition)
		}
	case !handles(r.WatchFilterValue, service):
		log.FromContext(ctx).V(1).Info("Skipping an object that is not this reconciler's")
		return ctrl.Result{}, nil
	case notSynced && reported:
		return waitForHub(ctx), nil
	default:
		var ready status.Condition
		if err == nil {
			ready, err = r.sync(hubCtx, syncer.newScope(service, existing), service)
		}
		ready = ready.Or(err)

		delayLeft := firstStatusDelay - time.Since(service.CreationTimestamp.Time)
		nothingToShow := !reported && ready.Reason == skerrymeta.ReasonPending && len(service.Status.LoadBalancer.Ingress) == 0
		if status.IsStale(err) || (nothingToShow && delayLeft > 0) {
			log.FromContext(ctx).V(1).Info("Delaying the status", "reason", ready.Reason)
			return ctrl.Result{RequeueAfter: max(delayLeft, time.Second)}, nil
		}
		meta.SetStatusCondition(&service.Status.Conditions, ready.ToMeta(netv1.ServiceCondition, service.Generation))
	}

	// The status is written after a failure too, as it reports that failure.
	err = errors.Join(err, r.writeStatus(ctx, before, service))
	if errors.Is(err, errHubNotSynced) {
		return waitForHub(ctx), nil
	}
	return ctrl.Result{}, err
}

func (r *ServiceReconciler) writeStatus(ctx context.Context, before, service *corev1.Service) error {
	if err := status.Write(ctx, r.Client, before, service); err != nil {
		return status.IgnoreStale(err)
	}
	status.Announce(ctx, nil, service, before.Status.Conditions, service.Status.Conditions)
	return nil
}

func (r *ServiceReconciler) sync(ctx context.Context, s *scope, service *corev1.Service) (status.Condition, error) {
	requested, valid := validateRequested(requestedIPs(service), service.Spec.IPFamilies)
	if !valid.OK && len(s.existing) == 0 {
		return valid, nil
	}

	claims := serviceClaims(s, service, requested)
	addresses, allocated, err := s.syncPublicIPs(ctx, claims)
	if err != nil {
		return status.Condition{}, err
	}
	setIngress(service, nonEmpty(addresses))
	oneFamilyWillDo := ptr.Deref(service.Spec.IPFamilyPolicy, "") == corev1.IPFamilyPolicyPreferDualStack
	if oneFamilyWillDo && allocated.Reason == apinetv1.ReasonNoPool && len(service.Status.LoadBalancer.Ingress) > 0 {
		allocated = conditionOK
	}

	specs, served, err := r.desiredForwardings(ctx, service, claims, addresses)
	if err != nil {
		return status.Condition{}, err
	}
	sources, readable := serviceSources(service)
	if !readable.OK {
		specs = nil
	}
	forwarded, err := s.syncForwardings(ctx, specs, sources)
	return firstFalse(valid, readable, allocated, served, forwarded), err
}

func requestedIPs(service *corev1.Service) []apinetv1.IP {
	list := cmp.Or(service.Annotations[netv1.IPsAnnotation], service.Spec.LoadBalancerIP)
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' }
	var requested []apinetv1.IP
	for text := range strings.FieldsFuncSeq(list, isSeparator) {
		requested = append(requested, apinetv1.IP(text))
	}
	return requested
}

// serviceClaims returns a claim for each family, with the ports in the Service's order.
func serviceClaims(s *scope, service *corev1.Service, requested []apinetv1.IP) []claim {
	var shown []apinetv1.IP
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		shown = append(shown, apinetv1.IP(ingress.IP))
	}
	var ports []apinetv1.Port
	for _, port := range service.Spec.Ports {
		ports = append(ports, apinetv1.Port{Protocol: port.Protocol, Port: port.Port})
	}
	var claims []claim
	for _, family := range service.Spec.IPFamilies {
		claims = append(claims, claim{
			name: s.hubName(string(family)),
			spec: apinetv1.PublicIPSpec{
				IPFamily:    family,
				IP:          firstOfFamily(requested, family),
				PreferredIP: firstOfFamily(shown, family),
				Pool:        service.Annotations[netv1.PoolAnnotation],
				Ports:       ports,
			},
		})
	}
	return claims
}

func setIngress(service *corev1.Service, addresses []apinetv1.IP) {
	var ingress []corev1.LoadBalancerIngress
	for _, ip := range addresses {
		// In the mode VIP, kube-proxy would take the address on every node, and it may be the hub's own.
		ingress = append(ingress, corev1.LoadBalancerIngress{IP: string(ip), IPMode: new(corev1.LoadBalancerIPModeProxy)})
	}
	service.Status.LoadBalancer.Ingress = ingress
}

// desiredForwardings is false if there is nothing to forward new connections to.
func (r *ServiceReconciler) desiredForwardings(
	ctx context.Context, service *corev1.Service, claims []claim, addresses []apinetv1.IP,
) (forwardingSpecs, status.Condition, error) {
	endpointSlices, err := r.listEndpointSlices(ctx, service)
	if err != nil {
		return nil, status.Condition{}, err
	}

	specs := forwardingSpecs{}
	for i, c := range claims {
		spec := apinetv1.ForwardingSpec{
			IP:     addresses[i],
			Sticky: service.Spec.SessionAffinity == corev1.ServiceAffinityClientIP,
		}
		for n, port := range service.Spec.Ports {
			forwarded := forwardedPort(c.spec.Ports[n], endpointsOf(endpointSlices, c.spec.IPFamily, port.Name))
			if len(forwarded.Backends)+len(forwarded.Draining) > 0 {
				spec.Ports = append(spec.Ports, forwarded)
			}
		}
		if spec.IP != "" && len(spec.Ports) > 0 {
			specs[c.name] = spec
		}
	}
	if !takesNewConnections(specs) {
		return specs, status.False(netv1.ReasonNoBackends, "the Service has no ready endpoint"), nil
	}
	return specs, conditionOK, nil
}

func (r *ServiceReconciler) listEndpointSlices(ctx context.Context, service *corev1.Service) ([]discoveryv1.EndpointSlice, error) {
	var selector client.ListOption = client.MatchingLabels{discoveryv1.LabelServiceName: service.Name}
	if r.watch != nil {
		selector = client.MatchingFields{r.slicesIndex(): service.Name}
	}
	var list discoveryv1.EndpointSliceList
	if err := r.List(ctx, &list, client.InNamespace(service.Namespace), selector); err != nil {
		return nil, fmt.Errorf("listing the EndpointSlices: %w", err)
	}
	return list.Items, nil
}
