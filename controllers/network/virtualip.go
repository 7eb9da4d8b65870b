package network

import (
	"context"

	corev1 "k8s.io/api/core/v1"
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

// VirtualIPReconciler gets a VirtualIP its address, and has that lead to its NetworkInterface.
type VirtualIPReconciler struct {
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

func (r *VirtualIPReconciler) syncer() *syncer {
	return &syncer{
		localClient:  r.Client,
		hubClient:    r.APINetClient,
		hubNamespace: r.APINetNamespace,
		filter:       r.WatchFilterValue,
		kind:         "virtualip",
		recorder:     r.Recorder,
		watch:        r.watch,
	}
}

// SetupWithManager registers the reconciler. The caller starts apiNetCluster, which need not be reachable.
func (r *VirtualIPReconciler) SetupWithManager(mgr ctrl.Manager, apiNetCluster cluster.Cluster) error {
	if err := setDefaults(mgr, apiNetCluster, &r.Client, &r.APINetClient, &r.Recorder); err != nil {
		return err
	}
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	b := setup.Controller(mgr).
		For(&netv1.VirtualIP{}).
		Watches(&netv1.NetworkInterface{}, enqueueInNamespace(r, &netv1.VirtualIPList{}, interfaceAffectsVirtualIP)).
		Watches(&netv1.VirtualIP{}, enqueueInNamespace(r, &netv1.VirtualIPList{}, mayCompete), specChanged)
	watch, err := r.syncer().watchHub(mgr, apiNetCluster, b)
	if err != nil {
		return err
	}
	r.watch = watch
	return b.Complete(setup.OnlyReadable[netv1.VirtualIP](mgr, r))
}

func interfaceAffectsVirtualIP(changed, other client.Object) bool {
	nic := changed.(*netv1.NetworkInterface)
	vip := other.(*netv1.VirtualIP)
	return vip.Spec.TargetRef.Names(nic) || asksFor(nic, vip)
}

// mayCompete is true if one VirtualIP may get or lose its interface by the other.
func mayCompete(changed, other client.Object) bool {
	return hasTarget(changed.(*netv1.VirtualIP)) && hasTarget(other.(*netv1.VirtualIP))
}

func hasTarget(vip *netv1.VirtualIP) bool {
	return vip.Spec.TargetRef != nil || vip.Status.TargetRef != nil
}

// Reconcile brings one VirtualIP up to date.
func (r *VirtualIPReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	vip := &netv1.VirtualIP{}
	return r.syncer().reconcile(ctx, req, vip, steps{
		sync: func(ctx context.Context, s *scope) (status.Condition, error) {
			return r.sync(ctx, s, vip)
		},
		clearStatus: func(context.Context) (status.Condition, error) {
			vip.Status.IP = ""
			unbind(vip)
			return conditionOK, nil
		},
	})
}

func (r *VirtualIPReconciler) sync(ctx context.Context, s *scope, vip *netv1.VirtualIP) (status.Condition, error) {
	vip.Status.ObservedGeneration = vip.Generation
	family := familyOf(vip)
	requested, valid := validateRequested(nonEmpty([]apinetv1.IP{vip.Spec.IP}), []corev1.IPFamily{family})
	if !valid.OK && len(s.existing) == 0 {
		return valid, nil
	}

	addresses, allocated, err := s.syncPublicIPs(ctx, []claim{{
		name: s.hubName(),
		spec: apinetv1.PublicIPSpec{
			IPFamily:    family,
			IP:          firstOfFamily(requested, family),
			PreferredIP: vip.Status.IP,
			Pool:        vip.Spec.Pool,
		},
	}})
	if err != nil {
		return status.Condition{}, err
	}
	vip.Status.IP = addresses[0]
	status.Set(vip, apinetv1.ConditionAllocated, allocated)

	target, bound, err := r.bind(ctx, vip)
	if err != nil {
		return status.Condition{}, err
	}
	sources, readable := checkSources(vip.Spec.Sources, "sourceRanges")
	specs := forwardingSpecs{}
	if target != "" && vip.Status.IP != "" {
		specs[s.hubName()] = apinetv1.ForwardingSpec{IP: vip.Status.IP, Target: target}
		vip.Status.Phase = netv1.PhaseBound
	}
	if !readable.OK {
		specs = nil
	}
	forwarded, err := s.syncForwardings(ctx, specs, sources)
	return firstFalse(valid, readable, allocated, bound, forwarded), err
}

func unbind(vip *netv1.VirtualIP) {
	vip.Status.Phase = netv1.PhaseUnbound
	vip.Status.TargetRef = nil
}

// bind puts the VirtualIP's interface in its status, and returns the address of that.
func (r *VirtualIPReconciler) bind(ctx context.Context, vip *netv1.VirtualIP) (apinetv1.IP, status.Condition, error) {
	unbind(vip)
	topology, err := readTopology(ctx, r, vip.Namespace)
	if err != nil {
		return "", status.Condition{}, err
	}
	targets, _ := topology.bindings()
	nic := targets[vip.UID]
	switch {
	case nic == nil && vip.Spec.TargetRef != nil:
		return "", status.False(netv1.ReasonUnbound,
			"the NetworkInterface %s does not exist, or has an older VirtualIP", vip.Spec.TargetRef.Name), nil
	case nic == nil:
		return "", status.False(netv1.ReasonUnbound, "it leads nowhere: set targetRef, or name it in a NetworkInterface's virtualIP"), nil
	}

	vip.Status.Phase = netv1.PhasePending
	vip.Status.TargetRef = &netv1.Reference{Name: nic.Name, UID: nic.UID}
	target := nic.Address(familyOf(vip))
	if target == "" {
		return "", status.False(netv1.ReasonTargetPending,
			"the NetworkInterface %s has no %s address: its status says why", nic.Name, familyOf(vip)), nil
	}
	return target, conditionOK, nil
}
