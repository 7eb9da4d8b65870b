package streamroute

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
)

// entrance is what a cluster knows of where players reach its router.
type entrance struct {
	service corev1.Service
	routers []corev1.Pod
	nodes   []corev1.Node
	// publicHost is that of a hub's API server. On a single machine it is the router's too, also behind a cloud's NAT.
	publicHost string
}

func readEntrance(ctx context.Context, c client.Reader, hub *fleetv1.ConnectionHub) (*entrance, error) {
	e := &entrance{}
	err := c.Get(ctx, client.ObjectKey{Namespace: fleetv1.SystemNamespace, Name: edgereport.RouterService}, &e.service)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the router's Service: %w", err)
	}
	e.routers, err = edgereport.ReadyRouters(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(e.routers) == 0 {
		return nil, fmt.Errorf("%s has no ready router: check its pod skerry-router", hub.Spec.InstanceName)
	}
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes); err != nil {
		return nil, fmt.Errorf("listing the nodes: %w", err)
	}
	e.nodes = nodes.Items
	if public, err := url.Parse(hub.Spec.PublicAddress); err == nil {
		e.publicHost = public.Hostname()
	}
	return e, nil
}

// addresses puts first those that are likely to work from anywhere, as each that does not answer costs the user seconds.
func (e *entrance) addresses() []string {
	var found addressList
	for given := range strings.SplitSeq(e.service.Annotations[fleetv1.RouterAddressesAnnotation], ",") {
		found.addGiven(strings.TrimSpace(given))
	}
	// The lab's process nodes have no Services.
	if own := edgereport.AddressesOf(e.routers); slices.ContainsFunc(own, netip.Addr.IsLoopback) {
		return append(found, atPort(own, minecraftv1.DefaultPort, maxRouters)...)
	}
	if len(e.service.Spec.Ports) == 0 {
		return found
	}

	port := e.service.Spec.Ports[0]
	publicBalancers, privateBalancers := e.balancerHosts()
	found.add(port.Port, publicBalancers...)
	if e.service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		found.add(port.Port, e.publicHost)
	}
	found.add(port.NodePort, e.nodeHosts(corev1.NodeExternalIP)...)
	found.add(port.NodePort, e.publicHost)
	found.add(port.Port, privateBalancers...)
	found.add(port.NodePort, e.nodeHosts(corev1.NodeInternalIP)...)
	return found
}

func (e *entrance) balancerHosts() (public, private []string) {
	for _, ingress := range e.service.Status.LoadBalancer.Ingress {
		address, _ := netip.ParseAddr(ingress.IP) // A host name counts as public.
		if address.IsPrivate() {
			private = append(private, ingress.IP)
		} else {
			public = append(public, cmp.Or(ingress.IP, ingress.Hostname))
		}
	}
	return public, private
}

// nodeHosts has only the nodes that run a router, as under the policy Local no other takes players.
func (e *entrance) nodeHosts(kind corev1.NodeAddressType) []string {
	var hosts []string
	for _, node := range e.nodes {
		runsRouter := slices.ContainsFunc(e.routers, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node.Name })
		for _, address := range node.Status.Addresses {
			if runsRouter && address.Type == kind {
				hosts = append(hosts, address.Address)
			}
		}
	}
	slices.Sort(hosts)
	return hosts
}

// addressList has each address once.
type addressList []string

func (l *addressList) add(port int32, hosts ...string) {
	for _, host := range hosts {
		address := net.JoinHostPort(host, strconv.Itoa(int(port)))
		if host != "" && port != 0 && !slices.Contains(*l, address) {
			*l = append(*l, address)
		}
	}
}

// addGiven takes an address as players type it, with or without a port.
func (l *addressList) addGiven(address string) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		l.add(minecraftv1.DefaultPort, strings.Trim(address, "[]"))
	} else if !slices.Contains(*l, address) {
		*l = append(*l, address)
	}
}
