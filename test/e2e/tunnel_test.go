//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1 "open-cluster-management.io/api/addon/v1alpha1"
	mcsv1 "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/doctor"
	. "skerry.dev/skerry/test/labtest"
)

func theTunnel(t *testing.T, p platform) {
	m := newMesh(t, p)
	var captures []func() []byte
	for _, host := range []string{"edge-1.nat", "edge-2.nat"} {
		captures = append(captures, capture(t, p.lab.Host(t, host), "wan"))
	}
	t.Log("pods and Services are reached in every direction, at their own addresses")
	m.everyDirection(t, true, false)
	for _, is4 := range []bool{true, false} {
		address, err := resolveOne(m.onEdge2, podName(m.onNode2), is4)
		Must(t, err)
		Must(t, Equal(address.String(), m.onNode2.Address(is4).String()))
	}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the status is true", m.statusIsTrue},
		{"discovery", m.discovery},
		{"large packets", m.largePackets},
		{"a narrow path", m.narrowPath},
		{"the guard", m.guard},
		{"closed unless opened", m.closedUnlessOpened},
		{"a forward policy of drop", m.forwardDrop},
		{"save and restore", m.savedAndRestored},
		{"a mark in use", m.aMarkInUse},
		{"a direct path", m.directPath},
		{"only the hub", m.onlyTheHub},
		{"a restart", m.restart},
		{"a clock set back", m.clockSetBack},
		{"a new outside address", m.newAddress},
		{"a lost node", m.lostNode},
		{"a node that reaches only the hub", m.deposedNode},
	} {
		start := time.Now()
		step.run(t)
		t.Logf("%s: %s", step.name, time.Since(start).Round(time.Second))
	}
	for _, stop := range captures {
		frames := stop()
		Must(t, Equal(len(frames) > 1<<20, true))
		Must(t, Equal(bytes.Contains(frames, []byte(secret)), false))
	}
}

func (m mesh) statusIsTrue(t *testing.T) {
	link := awaitLink(t, m.hub, "edge-1", true, "direct")
	latency, err := time.ParseDuration(link.Latency)
	Must(t, err)
	Must(t, Equal(latency > 0, true))
	Must(t, Equal(link.Subnets, []string{"10.101.0.0/16", "10.201.0.0/16", "fd00:10:101::/56", "fd00:10:201::/112"}))
	awaitLink(t, m.edge2, "edge-1", true, "through the hub")
	hub := Named[fleetv1.CloudInstance]("hub")
	addOn := Named[addonv1.ManagedClusterAddOn]("edge-1/submariner")
	m.edge1.Await(hub, func() error { return Condition(hub.Status.Conditions, fleetv1.ConditionTunnelConnected, true) })
	m.hub.Await(addOn, func() error {
		return errors.Join(
			Condition(addOn.Status.Conditions, "SubmarinerConnectionDegraded", false, "ConnectionsEstablished"),
			Condition(addOn.Status.Conditions, "SubmarinerAgentDegraded", false),
			Condition(addOn.Status.Conditions, "SubmarinerGatewayNodesLabeled", true),
		)
	})
	m.hub.AwaitReady(Named[fleetv1.Submariner]("submariner"), true)

	// The edge's agent and its handshakes still pass: only what is inside the tunnel is lost.
	node := m.lab.Host(t, "edge-2")
	unblockTunnel := addFirewallChain(t, node, `chain in { type filter hook prerouting priority -400; iifname "tunl-skerry" drop; }`)
	awaitLink(t, m.hub, "edge-2", false, "no answer")
	awaitLink(t, m.edge2, "hub", false, "open UDP to 203.0.113.10:4500")
	m.hub.AwaitReady(Named[fleetv1.PhysicalInstance]("edge-2"), true)
	Eventually(t, func() error {
		addresses, err := m.onHub.Resolve(clusterSetName("pods"), true)
		return errors.Join(err, Equal(len(addresses), 3))
	})
	unblockTunnel()
	awaitLink(t, m.hub, "edge-2", true, "")
	awaitLink(t, m.edge2, "hub", true, "")

	// Now it is the home router that lets no UDP out.
	nat := m.lab.Host(t, "edge-2.nat")
	unblockUDP := addFirewallChain(t, nat, `chain closed { type filter hook forward priority -10; meta l4proto udp drop; }`)
	m.hub.Diagnose(doctor.UDPBlocked, "edge-2")
	m.edge2.Diagnose(doctor.UDPBlocked, "203.0.113.10:4500")
	unblockUDP()
	awaitLink(t, m.hub, "edge-2", true, "")
}

func (m mesh) discovery(t *testing.T) {
	answers := func(want ...string) {
		t.Helper()
		seen := sets.New[string]()
		Eventually(t, func() error {
			address, err := resolveOne(m.onEdge2, "any", true)
			reply, askErr := m.onEdge2.Ask("tcp", address, secret)
			if slices.Contains(want, reply.Name) {
				seen.Insert(reply.Name)
			} else {
				seen.Clear()
			}
			return errors.Join(err, askErr, Equal(sets.List(seen), want))
		})
	}
	answers("d")
	m.edge2.Merge(Named[corev1.Pod]("mesh/d"), `{"metadata": {"labels": {"app": "ill"}}}`)
	answers("a", "b", "c")
	m.edge2.Merge(Named[corev1.Pod]("mesh/d"), `{"metadata": {"labels": {"app": "echo"}}}`)
	answers("d")
	imported := Named[mcsv1.ServiceImport]("mesh/any")
	exported := Named[mcsv1.ServiceExport]("mesh/any")
	m.edge2.Await(imported, func() error {
		return errors.Join(Equal(len(imported.Status.Clusters), 3), Equal(len(imported.Spec.Ports), 2))
	})
	m.edge2.Await(exported, func() error { return Condition(exported.Status.Conditions, "Ready", true, clusterSetName("any")) })
}

func (m mesh) largePackets(t *testing.T) {
	for is4, segment := range map[bool]int{true: 1380, false: 1360} {
		to := m.onEdge2.Address(is4)
		conn, err := m.onNode2.Dial("tcp", netip.AddrPortFrom(to, EchoPort))
		Must(t, err)
		raw, err := conn.(*net.TCPConn).SyscallConn()
		Must(t, err)
		checkSegmentSize := func(fd uintptr) {
			size, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_MAXSEG)
			Must(t, err)
			Must(t, Equal(size <= segment, true))
		}
		Must(t, raw.Control(checkSegmentSize))
		_, err = Talk(conn, strings.Repeat(secret, 40_000), time.Minute)
		Must(t, err)
		Must(t, conn.Close())
		// The first are lost to path MTU discovery.
		Eventually(t, func() error {
			_, err := m.onNode2.Ask("udp", to, strings.Repeat(secret, 100))
			return err
		})
	}
}

// guard tries what a pod of the edge itself can reach, and another cluster must not.
func (m mesh) guard(t *testing.T) {
	m.lab.Host(t, "edge-1.lan").Echo(t, "printer")
	m.lab.Host(t, "edge-1").Echo(t, "node")
	m.lab.Host(t, "edge-1.node-2").Echo(t, "node-2")
	// Only the gateway may be what keeps the hub out.
	for _, node := range []string{"edge-1", "edge-1.node-2"} {
		openPorts(t, m.lab, node, "8080/tcp", "8080/udp")
	}
	m.edge1.ApplyYAML(`
apiVersion: v1
kind: Service
metadata: {name: private, namespace: mesh}
spec: {selector: {pod: b}, ports: [{port: 8080}]}`)
	for name, address := range map[string]string{"printer": "192.168.1.2", "node": "192.168.1.10", "node-2": "192.168.1.11"} {
		export(t, m.edge1, name, "")
		m.edge1.ApplyYAML(`
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %s, namespace: mesh, labels: {kubernetes.io/service-name: %[1]s}}
addressType: IPv4
endpoints: [{addresses: [%s]}]
ports: [{name: tcp, port: 8080}, {name: udp, port: 8080, protocol: UDP}]`, name, address)
		Eventually(t, func() error { return errorOf(resolveOne(m.onHub, name, true)) })
	}
	targets := []netip.Addr{netip.MustParseAddr("10.101.0.1"), netip.MustParseAddr("10.101.1.1")}
	for _, name := range []string{"private", "printer", "node", "node-2"} {
		service := Named[corev1.Service]("mesh/" + name)
		Must(t, m.edge1.Read(service))
		targets = append(targets, netip.MustParseAddr(service.Spec.ClusterIP))
	}
	var tries errgroup.Group
	for _, target := range targets {
		Eventually(t, func() error { return errorOf(m.onEdge1.Ask("tcp", target, "local")) })
		for _, network := range []string{"tcp", "udp"} {
			tries.Go(func() error {
				if reply, err := m.onHub.Ask(network, target, secret); err == nil {
					return fmt.Errorf("%s at %s answered the hub over %s", reply.Name, target, network)
				}
				return nil
			})
		}
	}
	api := netip.MustParseAddrPort("10.201.0.1:443")
	Must(t, tries.Wait())
	Must(t, errorOf(m.onEdge1.Dial("tcp", api)))
	_, err := m.onHub.Dial("tcp", api)
	Must(t, Equal(err != nil, true))
	Must(t, reach(m.onHub, m.onEdge1, true))
}

func (m mesh) directPath(t *testing.T) {
	router := m.lab.Host(t, "edge-2.nat")
	node := Named[corev1.Node]("edge-2")
	openPorts(t, m.lab, "edge-2", "4500/udp")
	router.Run(t, `nft 'table ip forwarded { chain in { type nat hook prerouting priority dstnat; iifname "wan" udp dport 4500 dnat to 192.168.2.10; }; }'
nft insert rule inet nat forward ct status dnat accept`)
	stopForwarding := ensureUndone(t, func() { router.Run(t, "nft delete table ip forwarded; conntrack -D --dst-nat 2>&1") })
	m.edge2.Merge(node, `{"metadata": {"annotations": {"gateway.submariner.io/public-ip": "ipv4:203.0.113.102"}}}`)
	removePublicIP := ensureReverted(t, m.edge2, node, `{"metadata": {"annotations": {"gateway.submariner.io/public-ip": null}}}`)
	awaitLink(t, m.edge1, "edge-2", true, "direct")
	awaitLink(t, m.edge2, "edge-1", true, "direct")
	hub := m.lab.Host(t, "hub")
	unblockRelay := addFirewallChain(t, hub,
		`chain relay { type filter hook forward priority -400; iifname "tunl-skerry" oifname "tunl-skerry" drop; }`)
	Eventually(t, func() error { return reach(m.onNode2, m.onEdge2, true) })
	unblockRelay()

	stopForwarding()
	awaitLink(t, m.edge1, "edge-2", true, "through the hub")
	Eventually(t, func() error { return reach(m.onNode2, m.onEdge2, true) })
	removePublicIP()
}

func (m mesh) onlyTheHub(t *testing.T) {
	root := Named[fleetv1.ConnectionHub]("connection-hub")
	m.hub.Merge(root, `{"spec": {"submarinerSpec": {"hubOnly": true}}}`)
	linkEdgesAgain := ensureReverted(t, m.hub, root, `{"spec": {"submarinerSpec": {"hubOnly": null}}}`)
	awaitNoAnswer(t, m.onEdge1, m.onEdge2.Address(true))
	Eventually(t, func() error {
		return errors.Join(
			reach(m.onEdge1, m.onHub, true),
			reach(m.onHub, m.onEdge2, true),
			Equal(linkOf(m.edge1, "edge-2").Cluster, ""),
		)
	})
	linkEdgesAgain()
	Eventually(t, func() error { return reach(m.onEdge1, m.onEdge2, true) })
}

// networkState is what a gateway could leave behind on the nodes.
func networkState(t *testing.T, p platform) map[string]string {
	state := map[string]string{}
	for _, node := range []string{"hub", "edge-1", "edge-1.node-2", "edge-2"} {
		state[node] = p.lab.Host(t, node).Run(t, "ip rule; ip -6 rule; "+
			"(ip route show table all; ip link; nft list tables; iptables -S; ip6tables -S) | "+
			"grep -E 'skerry|table 450|proto 83' | grep -v '^-A INPUT ! -i' || true")
	}
	for _, c := range p.all() {
		config := Named[corev1.ConfigMap]("kube-system/coredns")
		Must(t, c.Read(config))
		state[c.Name] += config.Data["Corefile"]
	}
	return state
}
