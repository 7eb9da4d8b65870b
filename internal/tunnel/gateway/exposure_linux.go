package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	mcsv1 "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/hostnet"
)

// exposure is what the other clusters may reach of this one's pods, at the pods' own addresses.
// An exported Service that has an address is reached at that, and needs no entry.
type exposure struct {
	// pods are open at every port.
	pods  []netip.Prefix
	ports []hostnet.OpenPort
}

// exposureSources are the objects that open something. They are the caches' own.
type exposureSources struct {
	openNamespaces corev1.NamespaceList
	pods           corev1.PodList
	services       corev1.ServiceList
	slices         discoveryv1.EndpointSliceList
	exports        mcsv1.ServiceExportList
	balancers      netv1.LoadBalancerList
	interfaces     netv1.NetworkInterfaceList
}

// updateExposure hands the node's loop what is open now.
func (p *publisher) updateExposure(ctx context.Context, v *view) error {
	sources, err := p.readExposureSources(ctx)
	if err != nil {
		return err
	}
	next := sources.exposure(v.isHub())
	previous := p.exposure.Swap(next)
	if !reflect.DeepEqual(previous, next) {
		log.FromContext(ctx).V(1).Info("What the tunnel lets in has changed", "podRanges", len(next.pods), "ports", len(next.ports))
		p.nodeLoop.wake()
	}
	return nil
}

func (p *publisher) readExposureSources(ctx context.Context) (*exposureSources, error) {
	s := &exposureSources{}
	shared := client.UnsafeDisableDeepCopy
	open := client.MatchingLabels{fleetv1.OpenPodsLabel: "true"}
	if err := p.clusterCache.List(ctx, &s.openNamespaces, shared, open); err != nil {
		return nil, fmt.Errorf("listing the open namespaces: %w", err)
	}
	for _, list := range []client.ObjectList{&s.services, &s.slices, &s.exports, &s.balancers} {
		if err := p.clusterCache.List(ctx, list, shared); err != nil {
			return nil, fmt.Errorf("reading the %T: %w", list, err)
		}
	}
	if err := p.List(ctx, &s.interfaces, shared); err != nil {
		return nil, fmt.Errorf("listing the NetworkInterfaces: %w", err)
	}
	if len(s.openNamespaces.Items) > 0 {
		if err := p.clusterCache.List(ctx, &s.pods, shared); err != nil {
			return nil, fmt.Errorf("listing the pods: %w", err)
		}
	}
	return s, nil
}

func (s *exposureSources) exposure(isHub bool) *exposure {
	e := &exposure{}
	e.addNamespaces(s)
	e.addServices(s, isHub)
	e.addInterfaces(s)
	// A cache lists in any order, and another order would load the firewall anew.
	e.pods = cidr.Subtract(e.pods, nil).Prefixes()
	slices.SortFunc(e.ports, func(a, b hostnet.OpenPort) int {
		return cmp.Or(
			a.Address.Compare(b.Address),
			cmp.Compare(a.Protocol, b.Protocol),
			cmp.Compare(a.Port, b.Port),
			cmp.Compare(a.EndPort, b.EndPort),
		)
	})
	e.ports = slices.Compact(e.ports)
	return e
}

func (e *exposure) addPod(address netip.Addr) { e.pods = append(e.pods, cidr.Host(address)) }

func (e *exposure) addPorts(address netip.Addr, ports ...apinetv1.Port) {
	for _, port := range ports {
		e.ports = append(e.ports, hostnet.OpenPort{
			Address:  address,
			Protocol: hostnet.ProtocolNumber(port.Protocol),
			Port:     uint16(port.Port),
			EndPort:  uint16(port.Last()),
		})
	}
}

func (e *exposure) addNamespaces(s *exposureSources) {
	open := sets.New[string]()
	for _, namespace := range s.openNamespaces.Items {
		open.Insert(namespace.Name)
	}
	for _, pod := range s.pods.Items {
		// A pod that has ended still shows its address, which another may have by now.
		if status.PodEnded(&pod) || !open.Has(pod.Namespace) {
			continue
		}
		for _, ip := range pod.Status.PodIPs {
			if address, err := netip.ParseAddr(ip.IP); err == nil {
				e.addPod(address)
			}
		}
	}
}

// addServices counts endpoints that are not ready too. A node that takes the tunnel over sees their connections as new ones.
func (e *exposure) addServices(s *exposureSources, isHub bool) {
	exported := sets.New[client.ObjectKey]()
	for _, export := range s.exports.Items {
		exported.Insert(client.ObjectKeyFromObject(&export))
	}
	slicesOf := map[client.ObjectKey][]*discoveryv1.EndpointSlice{}
	for i := range s.slices.Items {
		slice := &s.slices.Items[i]
		key := client.ObjectKey{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
		slicesOf[key] = append(slicesOf[key], slice)
	}
	router := client.ObjectKey{Namespace: fleetv1.SystemNamespace, Name: edgereport.RouterService}
	for i := range s.services.Items {
		service := &s.services.Items[i]
		key := client.ObjectKeyFromObject(service)
		exportsPods := exported.Has(key) && service.Spec.ClusterIP == corev1.ClusterIPNone
		for _, slice := range slicesOf[key] {
			for _, address := range endpointAddresses(slice) {
				if key == router {
					e.addPorts(address, routerPorts(isHub)...)
				}
				switch {
				case exportsPods && len(service.Spec.Ports) == 0:
					e.addPod(address)
				case exportsPods || isPublished(service):
					e.addPorts(address, endpointPorts(slice)...)
				}
			}
		}
	}
}

// routerPorts are open to every cluster. The router itself takes only streams there, unless the hub is calling.
func routerPorts(isHub bool) []apinetv1.Port {
	if isHub {
		return []apinetv1.Port{tcpPort(edgereport.PlayerPort)}
	}
	return []apinetv1.Port{tcpPort(edgereport.PlayerPort), tcpPort(edgereport.APIPort)}
}

func tcpPort(number int32) apinetv1.Port {
	return apinetv1.Port{Protocol: corev1.ProtocolTCP, Port: number}
}

// isPublished is true if anyone on the internet reaches the Service. The hub's pods then arrive from their own addresses.
func isPublished(service *corev1.Service) bool {
	limited := len(service.Spec.LoadBalancerSourceRanges) > 0 ||
		service.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey] != ""
	return netv1.IsPublic(service) && len(service.Status.LoadBalancer.Ingress) > 0 && !limited
}

func endpointAddresses(slice *discoveryv1.EndpointSlice) []netip.Addr {
	var addresses []netip.Addr
	for _, endpoint := range slice.Endpoints {
		for _, text := range endpoint.Addresses {
			if address, err := netip.ParseAddr(text); err == nil {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

func endpointPorts(slice *discoveryv1.EndpointSlice) []apinetv1.Port {
	var ports []apinetv1.Port
	for _, port := range slice.Ports {
		if port.Port != nil {
			ports = append(ports, apinetv1.Port{Protocol: ptr.Deref(port.Protocol, corev1.ProtocolTCP), Port: *port.Port})
		}
	}
	return ports
}

// addInterfaces opens what VirtualIPs and LoadBalancers have published. One with source ranges opens nothing,
// as other clusters would get past them.
func (e *exposure) addInterfaces(s *exposureSources) {
	inNamespace := map[string][]*netv1.NetworkInterface{}
	for i := range s.interfaces.Items {
		nic := &s.interfaces.Items[i]
		inNamespace[nic.Namespace] = append(inNamespace[nic.Namespace], nic)
		if nic.Status.VirtualIP == "" || nic.Status.VirtualIPRestricted {
			continue
		}
		if target := nic.Address(nic.Status.VirtualIP.Family()); target != "" {
			e.addPod(target.Addr())
		}
	}
	for i := range s.balancers.Items {
		balancer := &s.balancers.Items[i]
		e.addLoadBalancer(balancer, inNamespace[balancer.Namespace])
	}
}

func (e *exposure) addLoadBalancer(balancer *netv1.LoadBalancer, interfaces []*netv1.NetworkInterface) {
	if balancer.Spec.Type == netv1.TypeInternal || len(balancer.Spec.SourceRanges) > 0 {
		return
	}
	selector, err := metav1.LabelSelectorAsSelector(balancer.Spec.NetworkInterfaceSelector)
	if err != nil {
		return // Its own status reports a bad selector.
	}
	for _, nic := range interfaces {
		selected := nic.Spec.NetworkRef.Name == balancer.Spec.NetworkRef.Name && selector.Matches(labels.Set(nic.Labels))
		if !selected {
			continue
		}
		for _, public := range balancer.Status.IPs {
			if backend := nic.Address(public.Family()); backend != "" {
				e.addPorts(backend.Addr(), balancer.Spec.Ports...)
			}
		}
	}
}

// addExposure puts into the plan what the tunnel lets in. Only the active node needs that.
// known is nil until the publisher has looked.
func (v *view) addExposure(plan *hostnet.Plan, known *exposure) {
	if v.activeNode != v.self.Name {
		return
	}
	switch {
	case v.settings.OpenPods:
		plan.OpenPods = plan.Pods
	case known != nil:
		plan.OpenPods = known.pods
		plan.OpenPorts = known.ports
	}
}

// onlyAddresses is a cache's transform that keeps of a pod only where it is reached.
func onlyAddresses(obj any) (any, error) {
	if pod, ok := obj.(*corev1.Pod); ok {
		*pod = corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:       pod.Namespace,
				Name:            pod.Name,
				UID:             pod.UID,
				ResourceVersion: pod.ResourceVersion,
			},
			Spec:   corev1.PodSpec{NodeName: pod.Spec.NodeName, HostNetwork: pod.Spec.HostNetwork},
			Status: corev1.PodStatus{Phase: pod.Status.Phase, PodIPs: pod.Status.PodIPs},
		}
	}
	return obj, nil
}
