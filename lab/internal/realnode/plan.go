// Package realnode runs real kubelets in network namespaces that have no way out.
//
// Nothing is made in the machine's own network or mount namespace. All of it belongs to a process,
// and ends with that process, however it ends. Only cgroups have to be removed by hand.
package realnode

import (
	"fmt"
	"net/netip"
	"strings"
)

// MaxSites and MaxNodes are the limits of the address plan.
const (
	MaxSites = 50
	MaxNodes = 9
)

// Client is the host that plays the internet.
const Client = "client"

// Site is one cluster, with the network that it stands in. Its lists have IPv4 first, then IPv6 if it is dual-stack.
type Site struct {
	Name string
	// Index is 0 for the hub. Any other site is behind a home router.
	Index     int
	NodeCount int
	DualStack bool
	// SameCIDRs gives the site the ranges of every k3s cluster, in every home network.
	SameCIDRs bool
	Profile   Profile
	// NetworkPolicies has each node run a controller that enforces them.
	NetworkPolicies bool
	// KeepPorts has the home router keep a connection's source port, where that is free.
	KeepPorts bool
	// APIPort is the API server's, on the first node.
	APIPort uint16
}

func (s Site) isHub() bool { return s.Index == 0 }

func (s Site) behindNAT() bool { return !s.isHub() || s.inCloud() }

// publicAddresses are those of a host on the public network, which uses the ranges that are reserved for documentation.
func publicAddresses(host int, dualStack bool) []netip.Prefix {
	return families(dualStack, fmt.Sprintf("203.0.113.%d/24", host), fmt.Sprintf("2001:db8::%d/64", host))
}

func families(dualStack bool, v4, v6 string) []netip.Prefix {
	if !dualStack {
		return []netip.Prefix{netip.MustParsePrefix(v4)}
	}
	return []netip.Prefix{netip.MustParsePrefix(v4), netip.MustParsePrefix(v6)}
}

// rangeNumbers are the numbers that make a site's local network, pod range and service range its own.
type rangeNumbers struct {
	lan      int
	pods     int
	services int
}

func (s Site) rangeNumbers() rangeNumbers {
	if s.SameCIDRs {
		return rangeNumbers{lan: 1, pods: 42, services: 43}
	}
	return rangeNumbers{lan: s.Index, pods: 100 + s.Index, services: 200 + s.Index}
}

// localAddresses are those of a host on the site's own network.
func (s Site) localAddresses(host int) []netip.Prefix {
	if !s.behindNAT() {
		return publicAddresses(host, s.DualStack)
	}
	if s.inCloud() {
		return families(s.DualStack, fmt.Sprintf("172.31.0.%d/24", host), fmt.Sprintf("fd00:172:31::%d/64", host))
	}
	lan := s.rangeNumbers().lan
	return families(s.DualStack, fmt.Sprintf("192.168.%d.%d/24", lan, host), fmt.Sprintf("fd00:192:%d::%d/64", lan, host))
}

// PodRanges holds the addresses of all the site's pods.
func (s Site) PodRanges() []netip.Prefix {
	pods := s.rangeNumbers().pods
	return families(s.DualStack, fmt.Sprintf("10.%d.0.0/16", pods), fmt.Sprintf("fd00:10:%d::/56", pods))
}

// ServiceRanges holds the addresses of the site's Services.
func (s Site) ServiceRanges() []netip.Prefix {
	services := s.rangeNumbers().services
	return families(s.DualStack, fmt.Sprintf("10.%d.0.0/16", services), fmt.Sprintf("fd00:10:%d::/112", services))
}

func (s Site) dnsAddress() string {
	return fmt.Sprintf("10.%d.0.10", s.rangeNumbers().services)
}

// Names of hosts hold a dot where a cluster's name cannot, so none can clash.
func (s Site) natHost() string { return s.Name + ".nat" }
func (s Site) lanHost() string { return s.Name + ".lan" }

// Hosts names the site's network namespaces.
func (s Site) Hosts() (hosts []string) {
	for _, node := range s.Nodes() {
		hosts = append(hosts, node.Name())
	}
	if !s.isHub() {
		hosts = append(hosts, s.lanHost())
	}
	if s.behindNAT() {
		hosts = append(hosts, s.natHost())
	}
	return hosts
}

// Node is one node of a site. The first has the site's name, and the control plane.
type Node struct {
	Site  Site
	Index int
}

// Nodes lists the site's nodes.
func (s Site) Nodes() []Node {
	nodes := make([]Node, max(s.NodeCount, 1))
	for i := range nodes {
		nodes[i] = Node{Site: s, Index: i}
	}
	return nodes
}

// Name is the node's name in Kubernetes, and its host's.
func (n Node) Name() string {
	if n.Index == 0 {
		return n.Site.Name
	}
	return fmt.Sprintf("%s.node-%d", n.Site.Name, n.Index+1)
}

func (n Node) interfaceAddresses() []netip.Prefix { return n.Site.localAddresses(10 + n.Index) }

// Addresses are the node's own.
func (n Node) Addresses() []netip.Addr { return addressesOf(n.interfaceAddresses()) }

func (n Node) publicPrefixes() []netip.Prefix { return publicAddresses(10+n.Index, n.Site.DualStack) }

// PublicAddresses are those at which the public network reaches a node of the hub. An edge's nodes have none.
func (n Node) PublicAddresses() []netip.Addr {
	if !n.Site.isHub() {
		return nil
	}
	return addressesOf(n.publicPrefixes())
}

func addressesOf(prefixes []netip.Prefix) (addresses []netip.Addr) {
	for _, prefix := range prefixes {
		addresses = append(addresses, prefix.Addr())
	}
	return addresses
}

// podRanges hold the addresses of the node's pods.
func (n Node) podRanges() []netip.Prefix { return n.subnets(n.Site.rangeNumbers().pods) }

// subnets are the node's part of the ranges with the given number.
func (n Node) subnets(number int) []netip.Prefix {
	v4 := fmt.Sprintf("10.%d.%d.0/24", number, n.Index)
	v6 := fmt.Sprintf("fd00:10:%d:%d::/64", number, n.Index)
	return families(n.Site.DualStack, v4, v6)
}

func toStrings[T fmt.Stringer](values []T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = value.String()
	}
	return all
}

// commaList joins addresses or ranges as Kubernetes' flags want them.
func commaList[T fmt.Stringer](values []T) string { return strings.Join(toStrings(values), ",") }
