package realnode

import (
	"fmt"
	"net/netip"
)

// Profile is a kind of host that people run. The empty one has the bridge plugin and no firewall.
type Profile string

// The profiles.
const (
	// K3s has flannel, kube-proxy in iptables mode and ufw.
	K3s Profile = "k3s"
	// IPAM has a plugin that ignores the nodes' podCIDRs, and firewalld.
	IPAM Profile = "ipam"
	// Cloud puts the hub's nodes behind one-to-one NAT, on a network with a lower MTU.
	Cloud Profile = "cloud"
)

// CloudNodes is the number of the hub's nodes in the profile Cloud.
const CloudNodes = 2

const (
	ethernetMTU = 1500
	cloudMTU    = 1460
	// vxlanOverhead is what flannel takes off the MTU, in both families.
	vxlanOverhead = 50
)

// Validate refuses a profile that the lab does not have.
func (p Profile) Validate() error {
	switch p {
	case "", K3s, IPAM, Cloud:
		return nil
	default:
		return fmt.Errorf("--profile %s is not known: use %s, %s or %s", p, K3s, IPAM, Cloud)
	}
}

func (p Profile) hasFirewall() bool { return p == K3s || p == IPAM }

func (s Site) usesFlannel() bool { return s.Profile == K3s }

func (s Site) usesNodenet() bool { return s.usesFlannel() || s.NetworkPolicies }

func (s Site) inCloud() bool { return s.Profile == Cloud && s.isHub() }

// mtu is that of the site's own network.
func (s Site) mtu() int {
	if s.inCloud() {
		return cloudMTU
	}
	return ethernetMTU
}

// podCIDRs are what the Node object says. In the profile IPAM, no pod has an address from them.
func (n Node) podCIDRs() []netip.Prefix {
	if n.Site.Profile != IPAM {
		return n.podRanges()
	}
	return n.subnets(150 + n.Site.Index)
}
