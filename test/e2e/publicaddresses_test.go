//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	netv1 "skerry.dev/skerry/api/net/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
	. "skerry.dev/skerry/test/labtest"
)

// shop has a pod on each node of edge-1, of which one is not the gateway, and one on the hub. The client plays the internet.
type shop struct {
	platform
	client           Net
	near, far, onHub *Pod
	// families has true for IPv4, and false for IPv6.
	families []bool
}

func clientAddress(is4 bool) netip.Addr {
	if is4 {
		return netip.MustParseAddr("203.0.113.2")
	}
	return netip.MustParseAddr("2001:db8::2")
}

func familyName(is4 bool) string {
	if is4 {
		return "IPv4"
	}
	return "IPv6"
}

func newShop(t *testing.T, p platform, pool string, families ...bool) shop {
	for _, c := range []*Cluster{p.hub, p.edge1} {
		namespace(t, c, "shop")
		PutNet[netv1.Network](c, "shop/net", "")
	}
	s := shop{
		platform: p,
		client:   p.lab.Host(t, "client"),
		families: families,
		onHub:    p.hub.StartEcho("shop", "h", "hub"),
		near:     p.edge1.StartEcho("shop", "a", "edge-1"),
		far:      p.edge1.StartEcho("shop", "b", "edge-1.node-2"),
	}
	if p.edge1.ActiveGateway("") != "edge-1" {
		s.near, s.far = s.far, s.near
	}
	for _, pod := range []*Pod{s.near, s.far, s.onHub} {
		PutNet[netv1.NetworkInterface](pod.Cluster, "shop/"+pod.Name, "networkRef: {name: net}, podRef: {name: %s}", pod.Name)
	}
	p.hub.Pool("shop", true, pool)
	s.client.Echo(t, "client")
	return s
}

func (s shop) familyList() string {
	if len(s.families) == 1 {
		return "[IPv4]"
	}
	return "[IPv4, IPv6]"
}

// arrives checks that each of some pods answers at an address, over TCP and UDP, and sees the client's own.
func (s shop) arrives(t *testing.T, address string, pods ...*Pod) {
	t.Helper()
	to := netip.MustParseAddr(address)
	for _, network := range []string{"tcp", "udp"} {
		want := sets.New[Reply]()
		seen := sets.New[Reply]()
		for _, pod := range pods {
			want.Insert(Reply{Name: pod.Name, Saw: clientAddress(to.Is4()).String()})
		}
		Eventually(t, func() error {
			reply, err := s.client.Ask(network, to, secret)
			seen.Insert(reply)
			if !want.Has(reply) {
				seen.Clear()
			}
			return errors.Join(err, Equal(seen, want))
		})
	}
}

// arrivesFromTheHub checks a pod of the hub, which comes through the tunnel from its own address.
func (s shop) arrivesFromTheHub(t *testing.T, address netip.Addr) {
	t.Helper()
	Eventually(t, func() error { return errorOf(s.onHub.Ask("tcp", address, secret)) })
}

// leaves checks that the client sees a pod's own connections come from an address, and from within some ports.
func (s shop) leaves(t *testing.T, pod Net, address apinetv1.IP, first, last int32) {
	t.Helper()
	for _, network := range []string{"tcp", "udp"} {
		Eventually(t, func() error {
			reply, err := pod.Ask(network, clientAddress(address.Addr().Is4()), "hello")
			return errors.Join(err, Equal(reply.Saw, string(address)))
		})
	}
	listener := listenOn(t, s.client, ":9000")
	defer listener.Close()
	for range 10 {
		out, err := pod.Dial("tcp", netip.AddrPortFrom(clientAddress(address.Addr().Is4()), 9000))
		Must(t, err)
		in, err := listener.Accept()
		Must(t, err)
		port := int32(in.RemoteAddr().(*net.TCPAddr).Port)
		if port < first || port > last {
			t.Fatalf("a connection came from %s, outside %d-%d", in.RemoteAddr(), first, last)
		}
		Must(t, in.Close())
		Must(t, out.Close())
	}
}

const echoPorts = "ports: [{name: tcp, port: 8080}, {name: udp, port: 8080, protocol: UDP}]"

func (s shop) virtualIPs(t *testing.T) {
	for _, is4 := range s.families {
		for _, pod := range []*Pod{s.far, s.onHub} {
			vip := PutNet[netv1.VirtualIP](pod.Cluster, "shop/vip",
				"pool: shop, ipFamily: %s, targetRef: {name: %s}", familyName(is4), pod.Name)
			pod.Cluster.AwaitReady(vip, true)
			s.arrives(t, string(vip.Status.IP), pod)
			if pod != s.onHub {
				s.arrivesFromTheHub(t, vip.Status.IP.Addr())
			}
			s.leaves(t, pod.Net, vip.Status.IP, 1, 65535)
			conn, err := s.client.Dial("tcp", netip.AddrPortFrom(vip.Status.IP.Addr(), EchoPort))
			Must(t, err)
			Must(t, errorOf(Talk(conn, strings.Repeat(secret, 40_000), time.Minute)))
			Must(t, conn.Close())
			pod.Cluster.Remove(vip)
			pod.Cluster.AwaitGone(vip)
		}
	}
}

func (s shop) loadBalancer(t *testing.T) {
	lb := PutNet[netv1.LoadBalancer](s.edge1, "shop/lb",
		"pool: shop, ipFamilies: %s, networkRef: {name: net}, networkInterfaceSelector: {}, "+
			"ports: [{port: 8000, endPort: 8100}, {protocol: UDP, port: 8080}]", s.familyList())
	s.edge1.AwaitReady(lb, true)
	for _, ip := range lb.Status.IPs {
		s.arrives(t, string(ip), s.near, s.far)
		s.arrivesFromTheHub(t, ip.Addr())
		// The hub's kubelet listens on every address of its node.
		_, err := s.client.Dial("tcp", netip.AddrPortFrom(ip.Addr(), 10250))
		Must(t, Equal(err != nil, true))
	}
	s.edge1.Remove(lb)
}

func (s shop) service(t *testing.T) {
	service := s.edge1.PutPublicService("shop/web", "shop", "ipFamilyPolicy: PreferDualStack, selector: {app: echo}, "+echoPorts)
	addresses := s.edge1.AwaitService(service, true)
	Must(t, Equal(len(addresses), len(s.families)))
	for _, address := range addresses {
		s.arrives(t, address, s.near, s.far)
		s.arrivesFromTheHub(t, netip.MustParseAddr(address))
	}
	selects := func(selector string, pods ...*Pod) {
		s.edge1.PutPublicService("shop/web", "shop", "ipFamilyPolicy: PreferDualStack, "+selector+", "+echoPorts)
		if len(pods) > 0 {
			s.arrives(t, addresses[0], pods...)
		}
	}
	answers := func(conn net.Conn, want string) {
		t.Helper()
		Eventually(t, func() error {
			reply, _ := Talk(conn, secret, time.Second) // Silence has no name.
			return Equal(reply.Name, want)
		})
	}
	t.Log("a backend that is taken out keeps its TCP connections, and loses its UDP flows even if it was the last")
	selects("selector: {pod: "+s.far.Name+"}", s.far)
	to := netip.AddrPortFrom(netip.MustParseAddr(addresses[0]), EchoPort)
	stream, err := s.client.Dial("tcp", to)
	Must(t, err)
	flow, err := s.client.Dial("udp", to)
	Must(t, err)
	defer stream.Close()
	defer flow.Close()
	answers(flow, s.far.Name)
	selects("selector: {pod: none}")
	answers(flow, "")
	selects("selector: {pod: "+s.near.Name+"}", s.near)
	answers(flow, s.near.Name)
	Must(t, errorOf(Talk(stream, secret, time.Minute)))

	t.Log("the rules outlast the hub's gateway, and come back after a flush")
	hub := s.lab.Host(t, "hub")
	Must(t, unix.Kill(s.hub.GatewayProcess("hub"), unix.SIGKILL))
	Must(t, Contains(hub.Run(t, "nft list ruleset"), addresses[0]))
	Must(t, errorOf(Talk(stream, secret, 2*time.Minute)))
	s.arrives(t, addresses[0], s.near)
	hub.Run(t, "nft delete table inet skerry-public")
	s.arrives(t, addresses[0], s.near)

	selects("selector: {app: echo}, sessionAffinity: ClientIP")
	Eventually(t, func() error { return Contains(hub.Run(t, "nft list table inet skerry-public"), "_2_sticky") })
	names := sets.New[string]()
	for range 12 {
		reply, err := s.client.Ask("tcp", to.Addr(), secret)
		Must(t, err)
		names.Insert(reply.Name)
		Must(t, Equal(names.Len(), 1))
	}
	s.edge1.Remove(service)
	Eventually(t, func() error {
		_, err := Talk(stream, secret, time.Second)
		return Equal(err != nil, true)
	})
}

// sourceRanges also has the hub's node connect, which over IPv4 comes from the address that it dials.
func (s shop) sourceRanges(t *testing.T) {
	admit := func(source netip.Addr) (service *corev1.Service, addresses []netip.Addr) {
		spec := fmt.Sprintf("ipFamilyPolicy: PreferDualStack, loadBalancerSourceRanges: [%s/32], selector: {pod: %s}, %s",
			source, s.far.Name, echoPorts)
		service = s.edge1.PutPublicService("shop/listed", "shop", spec)
		addresses = parseAddresses(s.edge1.AwaitService(service, true)...)
		Must(t, Equal(len(addresses), 2))
		slices.SortFunc(addresses, netip.Addr.Compare) // IPv4 comes first.
		return service, addresses
	}
	_, addresses := admit(clientAddress(true))
	s.arrives(t, addresses[0].String(), s.far)
	Must(t, unanswered(s.client, addresses[1]))

	service, _ := admit(addresses[0])
	Eventually(t, func() error { return answeredBy(s.far.Name, s.lab.Host(t, "hub"), addresses[0]) })
	Must(t, unanswered(s.client, addresses[0]))
	s.edge1.Remove(service)
}

func (s shop) natGateway(t *testing.T) {
	gateway := PutNet[netv1.NATGateway](s.edge1, "shop/nat",
		"pool: shop, ipFamilies: %s, networkRef: {name: net}, networkInterfaceSelector: {}, portsPerNetworkInterface: 64",
		s.familyList())
	s.edge1.Await(gateway, func() error { return Equal(len(gateway.Status.Blocks), 2*len(s.families)) })
	pods := map[string]*Pod{s.near.Name: s.near, s.far.Name: s.far}
	for _, block := range gateway.Status.Blocks {
		s.leaves(t, pods[block.Name].Net, block.IP, block.Port, block.EndPort)
	}
	s.edge1.Remove(gateway)
	s.leaves(t, s.far.Net, "203.0.113.101", 1, 65535)
}

// fixedAddress publishes a host of the local network, which routes its answers through the gateway's node.
func (s shop) fixedAddress(t *testing.T) {
	host := s.lab.Host(t, "edge-1.lan")
	host.Echo(t, "console")
	host.Run(t, "ip route add 203.0.113.2 via %s", s.near.Status.HostIP)
	defer host.Run(t, "ip route del 203.0.113.2")
	s.edge1.Merge(Named[corev1.Namespace]("shop"), `{"metadata": {"annotations": {"net.skerry.dev/allowed-cidrs": "192.168.1.2/32"}}}`)
	nic := PutNet[netv1.NetworkInterface](s.edge1, "shop/console",
		"networkRef: {name: net}, ips: [{value: 192.168.1.2}], virtualIP: {ephemeral: {virtualIPTemplate: {spec: {pool: shop}}}}")
	s.edge1.Await(nic, func() error { return Equal(nic.Status.VirtualIP != "", true) })
	s.arrives(t, string(nic.Status.VirtualIP), &Pod{Pod: Named[corev1.Pod]("console")})
	s.edge1.Remove(nic)
}

func publicAddresses(t *testing.T, p platform) {
	s := newShop(t, p, "cidrs: [203.0.113.224/28, '2001:db8::f00/120']", true, false)
	for _, step := range []func(*testing.T){s.virtualIPs, s.loadBalancer, s.service, s.sourceRanges, s.natGateway, s.fixedAddress} {
		step(t)
	}
}

func publicAddressesWithEqualRanges(t *testing.T, p platform) {
	router := p.edge1.AwaitService(Named[corev1.Service]("skerry-system/public-router"), true)[0]
	visitor := startBotsOn(t, p.lab, "client", router)
	visitor.do("version", "1.12.2")
	visitor.do("join", "lobby.example.com", "sunny")
	s := newShop(t, p, "cidrs: [203.0.113.224/28]", true)
	for _, step := range []func(*testing.T){s.virtualIPs, s.loadBalancer, s.natGateway} {
		step(t)
	}
	visitor.checkPlaying(1)
	visitor.do("leave")

	t.Log("the hub has one address, which the cloud translates")
	s.client.Run(t, `ip route add 198.51.100.10 dev eth0
nft 'table ip cloud { chain out { type nat hook output priority -100; ip daddr 198.51.100.10 dnat to 203.0.113.10; }; }'`)
	p.hub.Pool("own", true, "cidrs: [198.51.100.10], mappings: [{public: 198.51.100.10, local: 203.0.113.10}]")
	service := p.edge1.PutPublicService("shop/web", "own", "selector: {pod: "+s.far.Name+"}, "+echoPorts)
	s.arrives(t, p.edge1.AwaitService(service, true)[0], s.far)
	second := p.hub.PutPublicService("shop/web", "own", "selector: {app: echo}, ports: [{port: 8081, targetPort: 8080}]")
	secondAddress := p.hub.AwaitService(second, true)[0]
	conn, err := s.client.Dial("tcp", netip.MustParseAddrPort(secondAddress+":8081"))
	Must(t, err)
	reply, err := Talk(conn, secret, time.Minute)
	Must(t, err)
	Must(t, Equal(reply, Reply{Name: "h", Saw: "203.0.113.2"}))
	Must(t, conn.Close())
	whole := PutNet[netv1.VirtualIP](p.edge1, "shop/whole", "pool: own, ip: 198.51.100.10")
	p.edge1.AwaitReady(whole, false, "198.51.100.10")
	api, err := url.Parse(p.hub.Config.Host)
	Must(t, err)
	for _, port := range []string{"22", api.Port(), "25565"} {
		taken := p.edge1.PutPublicService("shop/taken", "own", "ports: [{port: "+port+"}]")
		p.edge1.AwaitService(taken, false, "PortReserved")
	}
	own := listenOn(t, p.lab.Host(t, "hub"), ":2222")
	defer own.Close()
	report := Named[subv1.Gateway]("submariner-operator/hub")
	p.hub.Await(report, func() error { return Contains(fmt.Sprint(report.Annotations), "2222") })
	taken := p.edge1.PutPublicService("shop/taken", "own", "selector: {app: echo}, ports: [{port: 2222}]")
	p.edge1.AwaitService(taken, false, "PortReserved")
}
