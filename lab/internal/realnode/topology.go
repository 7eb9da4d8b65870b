package realnode

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"syscall"
)

// backbone is the namespace with the bridge that is the public network.
const backbone = "the.internet"

// natRules make a home router: connections go out, and none come in. The placeholder is for the flags of masquerade.
const natRules = `table inet nat {
	chain postrouting { type nat hook postrouting priority srcnat; oifname "wan" masquerade %s; }
	chain forward { type filter hook forward priority filter; iifname "wan" ct state != { established, related } drop; }
	chain input { type filter hook input priority filter; iifname "wan" meta l4proto { tcp, udp } ct state new drop; }
}`

// hostKind decides whether a host's bridged frames pass its firewall.
type hostKind int

const (
	// plainHost at most bridges or does NAT, and its bridged frames must not pass the firewall.
	plainHost hostKind = iota
	// nodeHost runs a node, and its bridged frames do.
	nodeHost
)

// BuildNetwork makes every host of the lab. The calling process must have a mount namespace of its own:
// the hosts last as long as that does.
func BuildNetwork(ctx context.Context, sites []Site) error {
	if err := syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mounting a private /run: %w", err)
	}
	s := &script{ctx: ctx}
	hub := sites[0]
	dualStack := hub.DualStack
	s.addHost(backbone, plainHost, dualStack)
	s.addBridge(backbone)
	s.addHost(Client, plainHost, dualStack)
	s.plug(Client, "eth0", backbone, "client", publicAddresses(2, dualStack))
	s.routeToCloud(Client, hub)
	for _, site := range sites {
		if site.inCloud() {
			s.addCloudNetwork(site)
		}
		if !site.isHub() {
			s.addHomeNetwork(site)
			s.routeToCloud(site.natHost(), hub)
		}
		for _, node := range site.Nodes() {
			s.addHost(node.Name(), nodeHost, dualStack)
			s.attach(site, node.Name(), node.Index, node.interfaceAddresses())
			if !site.usesFlannel() {
				s.routePods(node)
			}
		}
	}
	return s.err
}

// addHost makes a network namespace.
func (s *script) addHost(name string, kind hostKind, dualStack bool) {
	s.run("", "ip", "netns", "add", name)
	s.ip(name, "link set lo up")
	settings := []string{"net.ipv4.ip_forward=1", "net.ipv6.conf.default.accept_dad=0"}
	if dualStack {
		settings = append(settings, "net.ipv6.conf.all.forwarding=1")
	}
	filter := "0"
	if kind == nodeHost {
		filter = "1"
	}
	settings = append(settings, "net.bridge.bridge-nf-call-iptables="+filter, "net.bridge.bridge-nf-call-ip6tables="+filter)
	s.sysctl(name, settings)
}

func (s *script) addBridge(host string) {
	s.ip(host, "link add br0 type bridge")
	s.ip(host, "link set br0 up")
}

func (s *script) addAddresses(host, device string, addresses []netip.Prefix) {
	for _, address := range addresses {
		s.ip(host, "address add %s dev %s", address, device)
	}
}

// plug connects a host's device to a port of the bridge in another namespace.
func (s *script) plug(host, device, bridgeHost, port string, addresses []netip.Prefix) {
	s.ip(bridgeHost, "link add %s type veth peer name %s netns %s", port, device, host)
	s.ip(bridgeHost, "link set %s master br0 up", port)
	s.ip(host, "link set %s up", device)
	s.addAddresses(host, device, addresses)
}

// addHomeNetwork gives a site its router, and one host behind that which is not a node.
func (s *script) addHomeNetwork(site Site) {
	router := site.natHost()
	s.addHost(router, plainHost, site.DualStack)
	s.plug(router, "wan", backbone, portName(site, 0), publicAddresses(100+site.Index, site.DualStack))
	s.addBridge(router)
	s.addAddresses(router, "br0", site.localAddresses(1))
	ports := "fully-random"
	if site.KeepPorts {
		ports = ""
	}
	s.nft(router, fmt.Sprintf(natRules, ports))
	s.addHost(site.lanHost(), plainHost, site.DualStack)
	s.attach(site, site.lanHost(), MaxNodes, site.localAddresses(2))
}

// portName names a site's port on a bridge.
func portName(site Site, port int) string { return fmt.Sprintf("site%dport%d", site.Index, port) }

// attach connects a host to its site's network.
func (s *script) attach(site Site, host string, port int, addresses []netip.Prefix) {
	if !site.behindNAT() {
		s.plug(host, "eth0", backbone, portName(site, port), addresses)
		// With no default route, a packet for a Service would be dropped before kube-proxy's rules see it.
		for _, services := range site.ServiceRanges() {
			s.ip(host, "route add %s dev eth0", services)
		}
		return
	}
	s.plug(host, "eth0", site.natHost(), portName(site, port), addresses)
	if site.inCloud() {
		s.ip(host, "link set eth0 mtu %d", site.mtu())
		s.ip(site.natHost(), "link set %s mtu %d", portName(site, port), site.mtu())
	}
	for _, gateway := range site.localAddresses(1) {
		s.ip(host, "route add default via %s", gateway.Addr())
	}
}

// routePods does a network plugin's job: routes to the other nodes' pods, and NAT for what leaves the cluster.
func (s *script) routePods(node Node) {
	var masquerade strings.Builder
	for family, pods := range node.Site.PodRanges() {
		for _, other := range node.Site.Nodes() {
			if other != node {
				s.ip(node.Name(), "route add %s via %s", other.podRanges()[family], other.Addresses()[family])
			}
		}
		protocol := nftProtocol(pods.Addr())
		fmt.Fprintf(&masquerade, `oifname "eth0" %[1]s saddr %[2]s %[1]s daddr != %[2]s masquerade; `, protocol, pods)
	}
	const table = "table inet lab { chain postrouting { type nat hook postrouting priority srcnat + 1; %s}; }"
	s.nft(node.Name(), fmt.Sprintf(table, masquerade.String()))
}

// nftProtocol is nftables' word for an address's family.
func nftProtocol(address netip.Addr) string {
	if address.Is6() {
		return "ip6"
	}
	return "ip"
}
