//go:build e2e

package e2e

import (
	"errors"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/doctor"
	. "skerry.dev/skerry/test/labtest"
)

// closedUnlessOpened has a pod that nothing exports, and a port that the headless Service of its pod does not name.
func (m mesh) closedUnlessOpened(t *testing.T) {
	namespace(t, m.edge1, "shut")
	pod := m.edge1.StartEcho("shut", "e", "edge-1.node-2")
	addresses := []netip.Addr{pod.Address(true), pod.Address(false)}
	rcon := netip.AddrPortFrom(m.onNode2.Address(true), 25575)
	listener := listenOn(t, m.onNode2.Net, rcon.String())
	defer listener.Close()
	reaches := func(from *Pod, to netip.AddrPort) bool {
		conn, err := from.Dial("tcp", to)
		if err != nil {
			return false
		}
		return conn.Close() == nil
	}
	hubsAgent := netip.AddrPortFrom(netip.MustParseAddr(m.hub.SkerryPod("agent").Status.PodIP), 9580)
	closed := func() error {
		var tries errgroup.Group
		for _, from := range []*Pod{m.onHub, m.onEdge2} {
			tries.Go(func() error { return unanswered(from.Net, addresses...) })
			tries.Go(func() error { return Equal(reaches(from, rcon), false) })
		}
		tries.Go(func() error { return Equal(reaches(m.onEdge2, hubsAgent), false) })
		return tries.Wait()
	}
	Eventually(t, func() error {
		return errors.Join(
			answeredBy("e", m.onEdge1.Net, addresses...),
			Equal(reaches(m.onEdge1, rcon), true),
			Equal(reaches(m.onHub, hubsAgent), true),
		)
	})
	Must(t, closed())

	t.Log("a label opens one namespace, and a field all pods")
	shut := Named[corev1.Namespace]("shut")
	root := Named[fleetv1.ConnectionHub]("connection-hub")
	m.edge1.Merge(shut, `{"metadata": {"labels": {"skerry.dev/open-pods": "true"}}}`)
	Eventually(t, func() error { return answeredBy("e", m.onEdge2.Net, addresses...) })
	Must(t, Equal(reaches(m.onHub, rcon), false))
	m.edge1.Merge(shut, `{"metadata": {"labels": {"skerry.dev/open-pods": null}}}`)
	m.edge1.Merge(root, `{"spec": {"tunnel": {"openPods": true}}}`)
	closePods := ensureReverted(t, m.edge1, root, `{"spec": {"tunnel": null}}`)
	Eventually(t, func() error {
		return errors.Join(answeredBy("e", m.onHub.Net, addresses...), Equal(reaches(m.onEdge2, rcon), true))
	})
	closePods()
	Eventually(t, closed)
}

// savedAndRestored gives the hub's node a firewall that closes one port. It stays until Skerry is uninstalled.
func (m mesh) savedAndRestored(t *testing.T) {
	node := m.lab.Host(t, "hub")
	node.Echo(t, "hub")
	if !hasFirewall() {
		Eventually(t, func() error { return answeredBy("hub", m.lab.Host(t, "client"), hubsOwnAddresses...) })
	}
	dropByDefault(t, node, `for tables in iptables ip6tables; do
  for protocol in tcp udp; do $tables -A INPUT ! -i tunl-skerry -p $protocol ! --dport 8080 -j ACCEPT; done
  for protocol in icmp ipv6-icmp; do $tables -A INPUT -p $protocol -j ACCEPT; done
  $tables -P INPUT DROP
done
ip6tables -A FORWARD -s fd00:10:100::/56 -j ACCEPT
ip6tables -A FORWARD -d fd00:10:100::/56 -j ACCEPT
ip6tables -P FORWARD DROP`)
	var written string
	Eventually(t, func() error {
		written = savedRules(t, node)
		return Equal(strings.Count(written, "skerry tunnel"), 4)
	})
	for range 2 {
		node.Run(t, saveAndRestore)
		Must(t, Equal(savedRules(t, node), written))
	}
	Must(t, unanswered(m.lab.Host(t, "client"), hubsOwnAddresses...))
	Eventually(t, func() error {
		return errors.Join(reach(m.onEdge1, m.onEdge2, true), reach(m.onEdge1, m.onEdge2, false))
	})
	awaitLink(t, m.hub, "edge-2", true, "")
	Must(t, Equal(savedRules(t, node), written))
}

// dropByDefault runs commands that set a policy of DROP. In the profile k3s, ufw has done that.
func dropByDefault(t *testing.T, node Net, commands string) {
	if *profile == "k3s" {
		return
	}
	openFirewallOnFailure(t, node)
	node.Run(t, "%s", commands)
}

var hubsOwnAddresses = parseAddresses("203.0.113.10", "2001:db8::10")

// theHubsFirewallIsAsItWas is for after the uninstall.
func theHubsFirewallIsAsItWas(t *testing.T, p platform) {
	node := p.lab.Host(t, "hub")
	rules := savedRules(t, node)
	Must(t, Equal(strings.Contains(rules, "skerry tunnel"), false))
	Must(t, Equal(strings.Contains(rules, "connmark"), false))
	// A run of only some stories has set no policy.
	if strings.Contains(rules, "-P INPUT DROP") {
		node.Echo(t, "hub")
		Must(t, unanswered(p.lab.Host(t, "client"), hubsOwnAddresses...))
	}
}

func (m mesh) aMarkInUse(t *testing.T) {
	node := m.lab.Host(t, "edge-2")
	root := Named[fleetv1.ConnectionHub]("connection-hub")
	node.Run(t, "ip rule add priority 1024 fwmark 0x10/0x10 lookup main")
	var rules string
	listAndDeleteRule := ensureUndone(t, func() { rules = node.Run(t, "ip rule; ip rule del priority 1024") })
	m.edge2.Diagnose(doctor.MarkConflict, "routing rule 1024", "packetMark")
	m.hub.Diagnose(doctor.MarkConflict, "edge-2", "routing rule 1024")
	m.edge2.Merge(root, `{"spec": {"tunnel": {"packetMark": 2}}}`)
	m.edge2.AwaitReady(Named[fleetv1.SubmarinerOperator]("submariner-operator"), true)
	listAndDeleteRule()
	Must(t, Contains(rules, "fwmark 0x2/0x2 lookup 4502"))
}

// forwardDrop has the rules of Docker and of flannel, which let only the cluster's own pods through.
func (m mesh) forwardDrop(t *testing.T) {
	node := m.lab.Host(t, "hub")
	dropByDefault(t, node, `iptables -A FORWARD -s 10.100.0.0/16 -j ACCEPT
iptables -A FORWARD -d 10.100.0.0/16 -j ACCEPT
iptables -P FORWARD DROP`)
	Eventually(t, func() error { return reach(m.onEdge1, m.onEdge2, true) })
	Must(t, Contains(node.Run(t, "iptables -S FORWARD"), "-P FORWARD DROP", "0x10/0x10"))
}
