package realnode

import (
	"fmt"
	"net/netip"
	"strings"
)

// cloudRules translate each node's public address, also for the nodes themselves, and keep every port.
const cloudRules = `table inet nat {
	chain prerouting { type nat hook prerouting priority dstnat; %s}
	chain postrouting { type nat hook postrouting priority srcnat; %s}
}`

// routedRanges are the public addresses that the provider routes to the hub's first node, untranslated.
func (s Site) routedRanges() []netip.Prefix {
	return families(s.DualStack, "203.0.113.192/26", "2001:db8::f00/120")
}

// addCloudNetwork gives the hub its provider's router, which holds the nodes' public addresses.
func (s *script) addCloudNetwork(site Site) {
	router := site.natHost()
	s.addHost(router, plainHost, site.DualStack)
	s.plug(router, "wan", backbone, portName(site, 0), nil)
	s.addBridge(router)
	s.addAddresses(router, "br0", site.localAddresses(1))

	var inbound, outbound strings.Builder
	for _, node := range site.Nodes() {
		s.addAddresses(router, "wan", node.publicPrefixes())
		for family, private := range node.Addresses() {
			public := node.PublicAddresses()[family]
			protocol := nftProtocol(private)
			fmt.Fprintf(&inbound, "%[1]s daddr %[2]s dnat %[1]s to %[3]s; ", protocol, public, private)
			fmt.Fprintf(&outbound, "%[1]s saddr %[3]s snat %[1]s to %[2]s; ", protocol, public, private)
		}
	}
	s.nft(router, fmt.Sprintf(cloudRules, inbound.String(), outbound.String()))
	for family, routed := range site.routedRanges() {
		s.ip(router, "route add %s via %s", routed, site.Nodes()[0].Addresses()[family])
	}
}

// routeToCloud tells a host on the public network where the hub's routed ranges are.
func (s *script) routeToCloud(host string, hub Site) {
	if !hub.inCloud() {
		return
	}
	for family, routed := range hub.routedRanges() {
		s.ip(host, "route add %s via %s", routed, hub.Nodes()[0].PublicAddresses()[family])
	}
}
