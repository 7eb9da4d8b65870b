//go:build e2e

package e2e

import (
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/hostnet"
	"skerry.dev/skerry/internal/tunnel/wire"
	. "skerry.dev/skerry/test/labtest"
)

// bareNode is an edge's one node, with the kernel's part of a gateway and no cluster. A plain link stands in for the tunnel.
type bareNode struct {
	Net
	// lan is on the default route, and far beyond the tunnel.
	// Both have the addresses of farPod, so a packet that takes the wrong way is answered too.
	pod, lan, far Net
	host          *hostnet.Host
	plan          *hostnet.Plan
}

// Each has an address of both families.
var (
	bareNodeOwn = parseAddresses("192.168.1.10", "fd00:1::10")
	bareLAN     = parseAddresses("192.168.1.1", "fd00:1::1")
	barePod     = parseAddresses("10.1.0.2", "fd00:10:1::2")
	farPod      = parseAddresses("10.2.0.2", "fd00:10:2::2")
)

// bareVisitor is on the internet, and comes by way of a public address.
const bareVisitor = "203.0.113.2"

func newNetworkNamespace(t *testing.T) (Net, int) {
	holder := exec.CommandContext(t.Context(), "cat")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	_, err := holder.StdinPipe()
	Must(t, err)
	Must(t, holder.Start())
	t.Cleanup(func() { _ = holder.Wait() }) // It is killed.
	namespace := Net(fmt.Sprintf("/proc/%d/ns/net", holder.Process.Pid))
	namespace.Run(t, "sysctl -qw net.ipv6.conf.default.accept_dad=0 net.ipv4.conf.all.rp_filter=0; ip link set lo up")
	return namespace, holder.Process.Pid
}

func newBareNode(t *testing.T) bareNode {
	t.Parallel()
	node, _ := newNetworkNamespace(t)
	pod, podHolder := newNetworkNamespace(t)
	lan, lanHolder := newNetworkNamespace(t)
	far, farHolder := newNetworkNamespace(t)
	node.Run(t, `sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
ip link add pod up type veth peer eth0 netns %d
ip link add eth0 up type veth peer eth0 netns %d
ip link add tunl-skerry up address 02:00:00:00:00:01 arp off type veth peer eth0 address 02:00:00:00:00:01 arp off netns %d
ip address add 10.1.0.1/24 dev pod; ip address add fd00:10:1::1/64 dev pod
ip address add 192.168.1.10/24 dev eth0; ip address add fd00:1::10/64 dev eth0
ip address add 10.11.0.0/32 dev tunl-skerry; ip address add fd00:10:11::/128 dev tunl-skerry nodad
ip route add default via 192.168.1.1; ip route add default via fd00:1::1`, podHolder, lanHolder, farHolder)
	pod.Run(t, `ip link set eth0 up; ip address add 10.1.0.2/24 dev eth0; ip address add fd00:10:1::2/64 dev eth0
ip route add default via 10.1.0.1; ip route add default via fd00:10:1::1`)
	lan.Run(t, `ip link set eth0 up; ip address add 192.168.1.1/24 dev eth0; ip address add fd00:1::1/64 dev eth0
ip address add 10.2.0.2/32 dev lo; ip address add fd00:10:2::2/128 dev lo
ip route add default via 192.168.1.10; ip route add default via fd00:1::10`)
	far.Run(t, `ip link set eth0 up; ip address add 10.2.0.2/32 dev eth0; ip address add fd00:10:2::2/128 dev eth0
ip address add %s/32 dev lo
ip route add default dev eth0 src 10.2.0.2; ip -6 route add default dev eth0`, bareVisitor)
	for name, host := range map[string]Net{"node": node, "pod": pod, "lan": lan, "far": far} {
		host.Echo(t, name)
	}
	ranges := func(text string) []netip.Prefix {
		parsed, err := cidr.Parse(text)
		Must(t, err)
		return parsed
	}
	self := hostnet.Node{Name: "node", Addresses: bareNodeOwn}
	plan := &hostnet.Plan{
		Self:   self,
		Nodes:  []hostnet.Node{self},
		Active: self.Name,
		MTU:    1420,
		Pods:   ranges("10.1.0.0/16,fd00:10:1::/56"),
		Remote: ranges("10.2.0.0/16,fd00:10:2::/56"),
		Local:  ranges("10.1.0.0/16,fd00:10:1::/56"),
		Probes: []wire.Probes{
			{Routed: netip.MustParseAddr("10.11.0.0"), Direct: netip.MustParseAddr("10.11.255.255")},
			{Routed: netip.MustParseAddr("fd00:10:11::"), Direct: netip.MustParseAddr("fd00:10:11::ffff")},
		},
	}
	Eventually(t, func() error { return answeredBy("lan", pod, bareLAN...) })
	return bareNode{Net: node, pod: pod, lan: lan, far: far, host: &hostnet.Host{}, plan: plan}
}

func (n bareNode) apply(t *testing.T) {
	t.Helper()
	Must(t, n.Do(func() error { return n.host.Apply(n.plan) }))
}

// savedRules lists the filter tables of iptables, both as text and as the kernel has them.
func savedRules(t *testing.T, node Net) string {
	return node.Run(t, `for family in ip ip6; do
  ${family}tables -S | grep -Ev 'KUBE-(POD-FW|NWPLCY)' # The policy controller renames these at each pass.
  for chain in INPUT FORWARD; do
    nft --stateless --debug=netlink list chain $family filter $chain 2>/dev/null | grep '^  \[' | sed 's/counter .*/counter/'
  done
done`)
}

const saveAndRestore = "iptables-save | iptables-restore; ip6tables-save | ip6tables-restore"

func TestANodesFirewallStaysShut(t *testing.T) {
	n := newBareNode(t)
	n.plan.OpenPods = n.plan.Pods
	n.Run(t, `for tables in iptables ip6tables; do
  $tables -P INPUT DROP; $tables -P FORWARD DROP
  $tables -A INPUT -p ipv6-icmp -j ACCEPT
  $tables -A INPUT -p udp --dport 4500 -m comment --comment "skerry tunnel" -j ACCEPT
  $tables -A FORWARD -m mark --mark 0x2000/0x2000 -j ACCEPT
  $tables -t mangle -A FORWARD -p sctp -j DROP
done
nft 'table inet own { chain crossing { type filter hook forward priority 10; policy drop; }; }'`)
	others := func() string {
		return n.Run(t, "iptables -t mangle -S; ip6tables -t mangle -S; nft list table inet own")
	}
	own := savedRules(t, n.Net)
	ownOthers := others()

	t.Log("an earlier gateway has left its rule: without its test, rewritten by iptables, and whole")
	n.Run(t, `for family in ip ip6; do for chain in INPUT FORWARD; do
  ${family}tables -A $chain -m comment --comment "skerry tunnel" -j ACCEPT
  ${family}tables -t mangle -A $chain -m comment --comment "skerry tunnel" -j ACCEPT
  ${family}tables -A $chain -m mark --mark 0x40/0x40 -m comment --comment "skerry tunnel" -j ACCEPT
  nft add rule $family filter $chain 'meta mark & 0x40 == 0x40 counter accept comment "skerry tunnel"'
done; done
nft add rule inet own crossing 'meta mark & 0x40 == 0x40 counter accept comment "skerry tunnel"'`)
	Must(t, answeredBy("node", n.lan, bareNodeOwn...))
	n.apply(t)
	written := savedRules(t, n.Net)
	Must(t, n.host.Trouble())
	const gatewaysRule = `-m connmark --mark 0x10/0x10 -m comment --comment "skerry tunnel" -j ACCEPT`
	Must(t, Equal(strings.Count(written, gatewaysRule), 4))
	Must(t, Equal(strings.Count(written, "skerry"), 6))
	Must(t, Equal(strings.Count(others(), "skerry"), 1))
	for range 2 {
		n.Run(t, saveAndRestore)
		Must(t, Equal(savedRules(t, n.Net), written))
		handles := n.Run(t, "nft --stateless --handle list ruleset")
		n.apply(t)
		Must(t, Equal(n.Run(t, "nft --stateless --handle list ruleset"), handles))
	}
	Must(t, unanswered(n.lan, slices.Concat(bareNodeOwn, barePod)...))
	Must(t, answeredBy("pod", n.far, barePod...))
	Must(t, answeredBy("far", n.pod, farPod...))

	n.Run(t, saveAndRestore)
	Must(t, n.Do(n.host.Remove))
	Must(t, Equal(savedRules(t, n.Net), own))
	Must(t, Equal(others(), ownOthers))
	routingRules := n.Run(t, "ip rule; ip -6 rule")
	Must(t, Equal(strings.Contains(routingRules, "450"), false))
}

func TestOtherProgramsMarksAreLeftAlone(t *testing.T) {
	n := newBareNode(t)
	// With a second node there, the gateway has a route of its own to the address that the marked packets go to.
	n.plan.Nodes = append(n.plan.Nodes, hostnet.Node{Name: "lan", Addresses: bareLAN})
	// The first three are KubeSpan's and the AWS VPC CNI's, which marks connections too. The last is the gateway's own.
	for _, mark := range []string{"0x20", "0x40", "0x80", "0x08", "0x10"} {
		n.Run(t, `nft 'table inet other {
  chain marking { type filter hook prerouting priority -160; iifname "pod" meta l4proto { tcp, udp } meta mark set %[1]s ct mark set %[1]s; }
  chain checking { type filter hook postrouting priority 200; oifname "eth0" meta l4proto { tcp, udp } meta mark != %[1]s drop; }
}'
ip rule add priority 1024 fwmark %[1]s/%[1]s lookup main; ip -6 rule add priority 1024 fwmark %[1]s/%[1]s lookup main`, mark)
		n.apply(t)
		Must(t, answeredBy("lan", n.pod, bareLAN...))
		Must(t, answeredBy("far", n.pod, farPod...))
		if mark == "0x10" {
			Must(t, Contains(fmt.Sprint(n.host.Trouble()), "routing rule 1024", "0x10", "packetMark"))
			n.plan.Mark = 0x02
			n.apply(t)
			Must(t, Contains(n.Run(t, "ip rule"), "fwmark 0x2/0x2 lookup 4502"))
			Must(t, answeredBy("lan", n.pod, bareLAN...))
		}
		Must(t, n.host.Trouble())
		n.Run(t, "nft delete table inet other; ip rule del priority 1024; ip -6 rule del priority 1024")
	}
}

func TestAPublicConnectionOutlastsAChangeOfTheMark(t *testing.T) {
	n := newBareNode(t)
	// The part of an earlier gateway's rules that such a connection meets.
	n.Run(t, `nft 'table inet skerry {
  chain tunnel { type filter hook prerouting priority -150; iifname "tunl-skerry" ct mark set ct mark | 0x40; }
  chain steer { type filter hook prerouting priority -95; iifname "pod" ct mark & 0x40 == 0x40 meta mark set meta mark | 0x80; }
  chain sources { type nat hook postrouting priority 95; meta nfproto ipv4 ct mark & 0x40 == 0x40 snat ip to ip saddr; }
}'
ip route add default dev tunl-skerry table 4502 metric 100; ip route add blackhole default table 4502 metric 200
ip rule add priority 150 lookup 4500; ip rule add priority 150 iif tunl-skerry lookup 4501
ip rule add priority 151 fwmark 0x20/0x20 lookup 4501; ip rule add priority 151 fwmark 0x80/0x80 lookup 4502`)
	n.far.Run(t, "ip route add %s dev eth0 src %s", barePod[0], bareVisitor)
	conn, err := n.far.Dial("tcp", netip.AddrPortFrom(barePod[0], EchoPort))
	Must(t, err)
	defer conn.Close()
	checkConnection := func() {
		t.Helper()
		reply, err := Talk(conn, secret, time.Minute)
		Must(t, err)
		Must(t, Equal(reply, Reply{Name: "pod", Saw: bareVisitor}))
	}
	checkConnection()
	for _, mark := range []hostnet.Mark{hostnet.DefaultMark, 0x1000, hostnet.DefaultMark} {
		n.plan.Mark = mark
		n.apply(t)
		Must(t, n.host.Trouble())
		want := fmt.Sprintf(`150:	from all lookup 4500 proto kernel
150:	from all iif tunl-skerry lookup 4501 proto kernel
151:	from all fwmark %#[1]x/%#[1]x lookup 4502 proto kernel
`, uint32(mark))
		Must(t, Equal(n.Run(t, "ip -details rule | grep 450"), want))
		checkConnection()
	}
	Must(t, Equal(n.Run(t, "ip route show table 4502 | grep -vc 'proto kernel' || true"), "0\n"))
}

func TestNothingLeavesInPlainTextWithoutTheRoutingRules(t *testing.T) {
	n := newBareNode(t)
	n.apply(t)
	Must(t, answeredBy("far", n.pod, farPod...))
	Must(t, answeredBy("far", n.Net, farPod...))
	n.lan.Run(t, `nft 'table inet test { counter leaked { }; `+
		`chain in { type filter hook prerouting priority 0; meta l4proto { tcp, udp } counter name leaked; }; }'`)
	n.far.Run(t, "ip route add %s dev eth0 src %s", barePod[0], bareVisitor)
	Must(t, answeredBy("pod", n.far, barePod[0]))

	n.Run(t, "for family in -4 -6; do for table in 4500 4501 4502; do ip $family rule del lookup $table; done; done")
	var tries errgroup.Group
	tries.Go(func() error { return unanswered(n.pod, farPod...) })
	tries.Go(func() error { return unanswered(n.Net, farPod...) })
	tries.Go(func() error { return unanswered(n.far, barePod[0]) })
	Must(t, tries.Wait())
	Must(t, Contains(n.lan.Run(t, "nft list counter inet test leaked"), "packets 0 "))
	Must(t, answeredBy("lan", n.pod, bareLAN...))
	Must(t, answeredBy("lan", n.Net, bareLAN...))
	n.far.Run(t, "ip route del %s", barePod[0])
	n.apply(t)
	Must(t, answeredBy("far", n.pod, farPod...))
}

func TestPodsAreClosedUnlessOpened(t *testing.T) {
	n := newBareNode(t)
	// kube-proxy serves a node port at every address of the node, and so at the tunnel's too.
	n.Run(t, `nft 'table ip ports { `+
		`chain in { type nat hook prerouting priority dstnat; fib daddr type local th dport 8080 dnat to 10.1.0.2; }; }'`)
	open := func(first, last uint16, protocols ...byte) {
		n.plan.OpenPorts = nil
		for _, address := range barePod {
			for _, protocol := range protocols {
				port := hostnet.OpenPort{Address: address, Protocol: protocol, Port: first, EndPort: last}
				n.plan.OpenPorts = append(n.plan.OpenPorts, port)
			}
		}
		n.apply(t)
	}
	open(8081, 9000, syscall.IPPROTO_TCP, syscall.IPPROTO_UDP)
	Must(t, unanswered(n.far, barePod[0], barePod[1], n.plan.Probes[0].Routed))
	Must(t, answeredBy("far", n.pod, farPod...))
	open(8000, 8100, syscall.IPPROTO_TCP, syscall.IPPROTO_UDP)
	Must(t, answeredBy("pod", n.far, barePod...))
	open(EchoPort, EchoPort, syscall.IPPROTO_TCP)
	conn, err := n.far.Dial("tcp", netip.AddrPortFrom(barePod[1], EchoPort))
	Must(t, err)
	defer conn.Close()
	_, err = n.far.Ask("udp", barePod[0], secret)
	Must(t, Equal(err != nil, true))

	t.Log("closing a port ends no connection")
	open(0, 0)
	Must(t, errorOf(Talk(conn, secret, time.Minute)))
}

func TestRoutesOfEveryTableAreReserved(t *testing.T) {
	n := newBareNode(t)
	n.apply(t)
	n.Run(t, `ip route add 10.77.0.0/24 dev eth0 table 52; ip route add 100.101.2.3 dev eth0 table 52
ip route add fd7a:115c:a1e0::/48 dev eth0 table 52
ip route add throw 172.16.0.0/12 table 52; ip rule add priority 5270 lookup 52`)
	var reserved []netip.Prefix
	Must(t, n.Do(func() (err error) {
		reserved, err = hostnet.Neighbourhood()
		return err
	}))
	Must(t, Contains(cidr.Join(reserved), "10.77.0.0/24", "100.101.2.3/32", "fd7a:115c:a1e0::/48"))
	for _, other := range append(n.plan.Remote, netip.MustParsePrefix("172.16.0.0/12")) {
		Must(t, Equal(slices.Contains(reserved, other), false))
	}
}
