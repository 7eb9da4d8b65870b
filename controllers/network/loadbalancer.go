package network

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
)

// LoadBalancerReconciler gets a LoadBalancer its addresses, and has its ports lead to the NetworkInterfaces that it selects.
type LoadBalancerReconciler struct {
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

func (r *LoadBalancerReconciler) syncer() *syncer {
	return &syncer{
		localClient:  r.Client,
		hubClient:    r.APINetClient,
		hubNamespace: r.APINetNamespace,
		filter:       r.WatchFilterValue,
		kind:         "loadbalancer",
		recorder:     r.Recorder,
		watch:        r.watch,
	}
}

// SetupWithManager registers the reconciler. The caller starts apiNetCluster, which need not be reachable.
func (r *LoadBalancerReconciler) SetupWithManager(mgr ctrl.Manager, apiNetCluster cluster.Cluster) error {
	if err := setDefaults(mgr, apiNetCluster, &r.Client, &r.APINetClient, &r.Recorder); err != nil {
		return err
	}
	onlyTerminating := predicate.NewPredicateFuncs(func(pod client.Object) bool { return pod.GetDeletionTimestamp() != nil })
	enqueueInNetwork := enqueueInNamespace(r, &netv1.LoadBalancerList{}, sameNetwork)
	b := setup.Controller(mgr).
		For(&netv1.LoadBalancer{}).
		Owns(&corev1.Service{}).
		Watches(&netv1.NetworkInterface{}, enqueueInNetwork).
		Watches(&corev1.Pod{}, enqueueInNamespace(r, &netv1.LoadBalancerList{}, affectsAll), builder.WithPredicates(onlyTerminating)).
		Watches(&netv1.Network{}, enqueueInNetwork)
	watch, err := r.syncer().watchHub(mgr, apiNetCluster, b)
	if err != nil {
		return err
	}
	r.watch = watch
	return b.Complete(setup.OnlyReadable[netv1.LoadBalancer](mgr, r))
}

// Reconcile brings one LoadBalancer up to date.
func (r *LoadBalancerReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	lb := &netv1.LoadBalancer{}
	return r.syncer().reconcile(ctx, req, lb, steps{
		sync: func(ctx context.Context, s *scope) (status.Condition, error) {
			return r.sync(ctx, s, lb)
		},
		clearStatus: func(context.Context) (status.Condition, error) {
			lb.Status.IPs = nil
			lb.Status.Destinations = 0
			return conditionOK, nil
		},
	})
}

// balancerPlan is what a LoadBalancer asks for, and where that leads.
type balancerPlan struct {
	families  []corev1.IPFamily
	requested []apinetv1.IP
	backends  map[corev1.IPFamily][]apinetv1.Backend
}

func (r *LoadBalancerReconciler) sync(ctx context.Context, s *scope, lb *netv1.LoadBalancer) (status.Condition, error) {
	lb.Status.ObservedGeneration = lb.Generation
	ipFamilies := families(lb.Spec.IPFamilies, valuesOf(lb.Spec.IPs)...)
	requested, valid := validateRequested(valuesOf(lb.Spec.IPs), ipFamilies)
	if !valid.OK && len(lb.Status.IPs) == 0 {
		return valid, nil
	}

	usable, err := checkMembers(ctx, r, lb.Namespace, lb.Spec.Members)
	if err != nil {
		return status.Condition{}, err
	}
	topology, err := readTopology(ctx, r, lb.Namespace)
	if err != nil {
		return status.Condition{}, err
	}
	backends, destinations, err := r.selectBackends(ctx, topology, lb.Spec.Members, ipFamilies)
	if err != nil {
		return status.Condition{}, err
	}
	lb.Status.Destinations = int32(destinations)
	switch {
	case len(lb.Spec.Ports) == 0:
		usable = status.False(netv1.ReasonNoPorts, "it forwards nothing: add ports")
	case usable.OK && destinations == 0:
		usable = status.False(netv1.ReasonNoBackends,
			"no ready NetworkInterface of the Network %s matches networkInterfaceSelector", lb.Spec.NetworkRef.Name)
	}

	// Both halves run for either type, as each removes what a change of type has left.
	plan := balancerPlan{families: ipFamilies, requested: requested, backends: backends}
	allocated, forwarded, err := syncPublicBalancer(ctx, s, lb, plan)
	if err != nil {
		return status.Condition{}, err
	}
	internal, err := r.syncInternal(ctx, lb, plan)
	if lb.Spec.Type == netv1.TypeInternal {
		return firstFalse(valid, usable, internal), err
	}
	return firstFalse(valid, allocated, usable, forwarded), err
}

// selectBackends returns the backends of each family, and how many interfaces those are.
func (r *LoadBalancerReconciler) selectBackends(
	ctx context.Context, t *topology, members netv1.Members, ipFamilies []corev1.IPFamily,
) (map[corev1.IPFamily][]apinetv1.Backend, int, error) {
	backends := map[corev1.IPFamily][]apinetv1.Backend{}
	interfaces := sets.New[types.UID]()
	for _, family := range ipFamilies {
		serving, err := r.servingInterfaces(ctx, t.selected(members, family))
		if err != nil {
			return nil, 0, err
		}
		for _, nic := range serving[:min(len(serving), apinetv1.MaxBackends)] {
			interfaces.Insert(nic.UID)
			backends[family] = append(backends[family], apinetv1.Backend{IP: nic.Address(family)})
		}
	}
	return backends, interfaces.Len(), nil
}

// servingInterfaces returns the ready interfaces or, while there is none, those whose pods still serve as they terminate.
func (r *LoadBalancerReconciler) servingInterfaces(
	ctx context.Context, nics []*netv1.NetworkInterface,
) ([]*netv1.NetworkInterface, error) {
	ready := slices.DeleteFunc(slices.Clone(nics), func(nic *netv1.NetworkInterface) bool { return !nic.Status.Serving })
	if len(ready) > 0 {
		return ready, nil
	}
	var terminating []*netv1.NetworkInterface
	for _, nic := range nics {
		ref := nic.Spec.PodRef
		if ref == nil {
			continue
		}
		pod := &corev1.Pod{}
		err := r.Get(ctx, client.ObjectKey{Namespace: nic.Namespace, Name: ref.Name}, pod)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the pod %s: %w", ref.Name, err)
		}
		if pod.DeletionTimestamp != nil && ref.Names(pod) && status.PodReady(pod) {
			terminating = append(terminating, nic)
		}
	}
	return terminating, nil
}

func syncPublicBalancer(
	ctx context.Context, s *scope, lb *netv1.LoadBalancer, plan balancerPlan,
) (allocated, forwarded status.Condition, err error) {
	claims := balancerClaims(s, lb, plan)
	addresses, allocated, err := s.syncPublicIPs(ctx, claims)
	if err != nil {
		return allocated, status.Condition{}, err
	}
	lb.Status.IPs = nonEmpty(addresses)

	specs := forwardingSpecs{}
	for i, c := range claims {
		backends := plan.backends[c.spec.IPFamily]
		if addresses[i] == "" || len(lb.Spec.Ports) == 0 || len(backends) == 0 {
			continue
		}
		spec := apinetv1.ForwardingSpec{IP: addresses[i]}
		for _, port := range lb.Spec.Ports {
			spec.Ports = append(spec.Ports, apinetv1.ForwardedPort{Port: port, Backends: backends})
		}
		specs[c.name] = spec
	}
	sources, readable := checkSources(lb.Spec.Sources, "sourceRanges")
	if !readable.OK {
		specs = nil
	}
	forwarded, err = s.syncForwardings(ctx, specs, sources)
	return allocated, firstFalse(readable, forwarded), err
}

func balancerClaims(s *scope, lb *netv1.LoadBalancer, plan balancerPlan) []claim {
	sharesNoPorts := lb.Spec.ShareAddress && len(lb.Spec.Ports) == 0
	if lb.Spec.Type == netv1.TypeInternal || sharesNoPorts {
		return nil
	}
	var claims []claim
	for _, family := range plan.families {
		spec := apinetv1.PublicIPSpec{
			IPFamily:    family,
			IP:          firstOfFamily(plan.requested, family),
			PreferredIP: firstOfFamily(lb.Status.IPs, family),
			Pool:        lb.Spec.Pool,
		}
		if lb.Spec.ShareAddress {
			spec.Ports = lb.Spec.Ports
		}
		claims = append(claims, claim{name: s.hubName(string(family)), spec: spec})
	}
	return claims
}
