package network

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/netutil/cidr"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=net.skerry.dev,resources=virtualips,verbs=create;update;delete
// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=pods;namespaces,verbs=list;watch

// NetworkInterfaceReconciler follows a NetworkInterface's addresses. It needs no hub.
type NetworkInterfaceReconciler struct {
	client.Client
	// WatchFilterValue, if set, limits the reconciler to objects that have it as the label net.skerry.dev/watch-filter.
	WatchFilterValue string
	Recorder         events.EventRecorder
}

// SetupWithManager registers the reconciler.
func (r *NetworkInterfaceReconciler) SetupWithManager(mgr ctrl.Manager) error {
	scheme := mgr.GetScheme()
	if err := setup.FromManager(mgr, &r.Client, &scheme, &r.Recorder); err != nil {
		return err
	}
	enqueue := func(affects affectsFunc) handler.EventHandler {
		return enqueueInNamespace(r, &netv1.NetworkInterfaceList{}, affects)
	}
	return setup.Controller(mgr).
		For(&netv1.NetworkInterface{}).
		Owns(&netv1.VirtualIP{}).
		Watches(&corev1.Pod{}, enqueue(isPodOf)).
		Watches(&netv1.VirtualIP{}, enqueue(isVirtualIPOf)).
		Watches(&netv1.NATGateway{}, enqueue(sameNetwork)).
		Watches(&netv1.Network{}, enqueue(sameNetwork)).
		Watches(&corev1.Namespace{}, enqueue(affectsAll)).
		Complete(setup.OnlyReadable[netv1.NetworkInterface](mgr, r))
}

func isPodOf(pod, nic client.Object) bool {
	return nic.(*netv1.NetworkInterface).Spec.PodRef.Names(pod)
}

func isVirtualIPOf(vip, nic client.Object) bool {
	return vip.(*netv1.VirtualIP).Status.TargetRef.Names(nic)
}

// Reconcile brings one NetworkInterface up to date.
func (r *NetworkInterfaceReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	nic := &netv1.NetworkInterface{}
	if err := r.Get(ctx, req.NamespacedName, nic); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if nic.DeletionTimestamp != nil || !handles(r.WatchFilterValue, nic) {
		return ctrl.Result{}, nil
	}
	before := nic.DeepCopy()
	ready, err := r.sync(ctx, nic)
	nic.Status.ObservedGeneration = nic.Generation
	return status.Update(ctx, r.Client, r.Recorder, before, nic, ready, err)
}

// interfaceAddresses are an interface's own addresses.
type interfaceAddresses struct {
	ips     []apinetv1.IP
	serving bool
	// found says why there are none, or where they come from.
	found status.Condition
}

func noAddresses(reason, format string, args ...any) interfaceAddresses {
	return interfaceAddresses{found: status.False(reason, format, args...)}
}

func (r *NetworkInterfaceReconciler) sync(ctx context.Context, nic *netv1.NetworkInterface) (status.Condition, error) {
	addresses, err := r.findAddresses(ctx, nic)
	if err != nil {
		return status.Condition{}, err
	}
	handle, usable, err := networkHandle(ctx, r, nic.Namespace, nic.Spec.NetworkRef)
	if err != nil {
		return status.Condition{}, err
	}
	topology, err := readTopology(ctx, r, nic.Namespace)
	if err != nil {
		return status.Condition{}, err
	}

	nic.Status.IPs = addresses.ips
	nic.Status.Serving = addresses.serving
	nic.Status.NetworkHandle = handle
	nic.Status.VirtualIP = ""
	nic.Status.VirtualIPRestricted = false
	nic.Status.PublicIPs = nil
	switch {
	case !addresses.found.OK && nic.Spec.PodRef == nil:
		nic.Status.State = netv1.StateError
	case !addresses.found.OK || !usable.OK:
		nic.Status.State = netv1.StatePending
	default:
		nic.Status.State = netv1.StateAvailable
		setPublicIPs(nic, topology)
	}

	err = r.syncEphemeralVirtualIP(ctx, nic)
	return firstFalse(usable, addresses.found), err
}

func (r *NetworkInterfaceReconciler) findAddresses(ctx context.Context, nic *netv1.NetworkInterface) (interfaceAddresses, error) {
	if nic.Spec.PodRef != nil {
		return r.podAddresses(ctx, nic)
	}
	return r.fixedAddresses(ctx, nic)
}

func (r *NetworkInterfaceReconciler) podAddresses(ctx context.Context, nic *netv1.NetworkInterface) (interfaceAddresses, error) {
	ref := nic.Spec.PodRef
	pod := &corev1.Pod{}
	err := r.Get(ctx, client.ObjectKey{Namespace: nic.Namespace, Name: ref.Name}, pod)
	if client.IgnoreNotFound(err) != nil {
		return interfaceAddresses{}, fmt.Errorf("reading the pod %s: %w", ref.Name, err)
	}
	if apierrors.IsNotFound(err) || !ref.Names(pod) {
		return noAddresses(netv1.ReasonPodMissing, "the namespace has no pod %s", ref.Name), nil
	}
	if pod.Spec.HostNetwork {
		return noAddresses(netv1.ReasonHostNetwork, "the pod %s has its node's address, which is never published", pod.Name), nil
	}

	var ips []apinetv1.IP
	for _, podIP := range pod.Status.PodIPs {
		ip := apinetv1.IP(podIP.IP)
		if len(nic.Spec.IPFamilies) == 0 || slices.Contains(nic.Spec.IPFamilies, ip.Family()) {
			ips = append(ips, ip)
		}
	}
	// The address of a pod that has ended is soon another's.
	if len(ips) == 0 || status.PodEnded(pod) {
		return noAddresses(netv1.ReasonPodPending, "the pod %s has no address", pod.Name), nil
	}
	return interfaceAddresses{
		ips:     ips,
		serving: pod.DeletionTimestamp == nil && status.PodReady(pod),
		found:   status.True(netv1.ReasonAvailable, "it follows the pod %s", pod.Name),
	}, nil
}

func (r *NetworkInterfaceReconciler) fixedAddresses(ctx context.Context, nic *netv1.NetworkInterface) (interfaceAddresses, error) {
	namespace := &corev1.Namespace{}
	if err := r.Get(ctx, client.ObjectKey{Name: nic.Namespace}, namespace); err != nil {
		return interfaceAddresses{}, fmt.Errorf("reading the namespace: %w", err)
	}
	values := valuesOf(nic.Spec.IPs)
	requested, valid := validateRequested(values, families(nic.Spec.IPFamilies, values...))
	if !valid.OK {
		return interfaceAddresses{found: valid}, nil
	}
	allowed, err := cidr.Parse(namespace.Annotations[netv1.AllowedCIDRsAnnotation])
	if err != nil {
		return noAddresses(netv1.ReasonNotAllowed, "the namespace's annotation %s: %v", netv1.AllowedCIDRsAnnotation, err), nil
	}

	var ips []apinetv1.IP
	for _, ip := range requested {
		if !cidr.Holds(allowed, ip.Addr()) {
			return noAddresses(netv1.ReasonNotAllowed,
				"%s is not in the namespace's annotation %s: an administrator can add its range", ip, netv1.AllowedCIDRsAnnotation), nil
		}
		ips = append(ips, apinetv1.IPOf(ip.Addr()))
	}
	return interfaceAddresses{ips: ips, serving: true, found: status.True(netv1.ReasonAvailable, "its addresses are fixed")}, nil
}

// setPublicIPs records what has the cluster's gateways send the interface's own connections to the hub.
func setPublicIPs(nic *netv1.NetworkInterface, t *topology) {
	for _, vip := range t.virtualIPs {
		if vip.Status.Phase == netv1.PhaseBound && vip.Status.TargetRef.Names(nic) {
			nic.Status.VirtualIP = cmp.Or(nic.Status.VirtualIP, vip.Status.IP)
			if nic.Status.VirtualIP == vip.Status.IP {
				nic.Status.VirtualIPRestricted = len(vip.Spec.SourceRanges) > 0
			}
			nic.Status.PublicIPs = append(nic.Status.PublicIPs, vip.Status.IP)
		}
	}
	for _, gateway := range t.gateways {
		for _, block := range gateway.Status.Blocks {
			if block.UID == nic.UID {
				nic.Status.PublicIPs = append(nic.Status.PublicIPs, block.IP)
			}
		}
	}
}

// syncEphemeralVirtualIP keeps the VirtualIP that the interface has a template for. It has the interface's name.
func (r *NetworkInterfaceReconciler) syncEphemeralVirtualIP(ctx context.Context, nic *netv1.NetworkInterface) error {
	if nic.Spec.VirtualIP == nil || nic.Spec.VirtualIP.Ephemeral == nil {
		return r.deleteEphemeralVirtualIP(ctx, nic)
	}
	template := nic.Spec.VirtualIP.Ephemeral.VirtualIPTemplate
	vip := &netv1.VirtualIP{ObjectMeta: metav1.ObjectMeta{Namespace: nic.Namespace, Name: nic.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r, vip, func() error {
		if vip.UID != "" && !metav1.IsControlledBy(vip, nic) {
			return status.False(skerrymeta.ReasonNameTaken,
				"the VirtualIP %s is not this interface's: name it in virtualIPRef, or delete it", vip.Name).Err()
		}
		vip.Labels = labels.Merge(vip.Labels, template.Metadata.Labels)
		if r.WatchFilterValue != "" {
			vip.Labels[netv1.WatchFilterLabel] = r.WatchFilterValue
		}
		vip.Annotations = labels.Merge(vip.Annotations, template.Metadata.Annotations)
		vip.Spec = template.Spec
		vip.Spec.Type = netv1.TypePublic
		return controllerutil.SetControllerReference(nic, vip, r.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
	})
	return err
}

func (r *NetworkInterfaceReconciler) deleteEphemeralVirtualIP(ctx context.Context, nic *netv1.NetworkInterface) error {
	vip := &netv1.VirtualIP{}
	if err := r.Get(ctx, client.ObjectKeyFromObject(nic), vip); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(vip, nic) || vip.DeletionTimestamp != nil {
		return nil
	}
	return client.IgnoreNotFound(r.Delete(ctx, vip))
}
