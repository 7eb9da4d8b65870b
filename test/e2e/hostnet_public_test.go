//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/hostnet"
	. "skerry.dev/skerry/test/labtest"
)

// bareHub is a bareNode as a hub's gateway. lan plays the internet, and far a backend on an edge.
type bareHub struct {
	bareNode
	t      *testing.T
	public *hostnet.Public
}

// Each has an address of both families. The first two sources share a /24 and a /64.
var (
	barePublic    = parseAddresses("203.0.113.200", "2001:db8::200")
	bareFriend    = parseAddresses("198.51.100.7", "2001:db8:7::7")
	bareNeighbour = parseAddresses("198.51.100.8", "2001:db8:7::8")
	bareStranger  = parseAddresses("198.51.101.7", "2001:db8:8::7")
)

const friendsRanges = "198.51.100.0/24, 2001:db8:7::/64"

func newBareHub(t *testing.T) bareHub {
	h := bareHub{bareNode: newBareNode(t), t: t}
	h.plan.IsHub = true
	h.apply(t)
	Must(t, h.Do(func() (err error) {
		h.public, err = hostnet.LoadPublic(nil, h.host.Mark())
		return err
	}))
	t.Cleanup(func() { Must(t, h.public.Close()) })
	for _, address := range slices.Concat(bareFriend, bareNeighbour, bareStranger) {
		h.lan.Run(t, "ip address add %s dev lo", address)
	}
	return h
}

// from returns the internet, whose new connections come from these addresses until the next call.
func (h bareHub) from(sources []netip.Addr) Net {
	for i, source := range sources {
		h.lan.Run(h.t, "ip route replace default via %s src %s", bareNodeOwn[i], source)
	}
	return h.lan
}

// set gives the addresses the sites that site returns, for IPv4 and for IPv6.
func (h bareHub) set(addresses []netip.Addr, site func(family int) *hostnet.Site) {
	h.t.Helper()
	for family, address := range addresses {
		Must(h.t, h.Do(func() error { return h.public.Set(address, site(family)) }))
	}
}

func (h bareHub) setTarget(backend []netip.Addr, sources hostnet.Sources) {
	h.t.Helper()
	h.set(barePublic, func(family int) *hostnet.Site { return &hostnet.Site{Target: backend[family], Sources: sources} })
}

func (h bareHub) only(ranges string) hostnet.Sources {
	parsed, err := cidr.Parse(ranges)
	Must(h.t, err)
	return hostnet.Sources{Ranges: parsed}
}

// dial opens a connection that has been answered.
func (h bareHub) dial(from Net, network string, address netip.Addr, port uint16) net.Conn {
	h.t.Helper()
	conn, err := from.Dial(network, netip.AddrPortFrom(address, port))
	Must(h.t, err)
	h.t.Cleanup(func() { conn.Close() })
	Must(h.t, errorOf(Talk(conn, secret, time.Minute)))
	return conn
}

// echoRules lead TCP and UDP ports to a backend's echo.
func echoRules(first, last uint16, backend netip.Addr, sources hostnet.Sources) (rules []hostnet.Rule) {
	backends := []netip.AddrPort{netip.AddrPortFrom(backend, EchoPort)}
	for _, protocol := range []byte{syscall.IPPROTO_TCP, syscall.IPPROTO_UDP} {
		rules = append(rules, hostnet.Rule{Protocol: protocol, Port: first, EndPort: last, Backends: backends, Sources: sources})
	}
	return rules
}

// refused checks that no answer comes, and that nothing has entered the tunnel either.
func (h bareHub) refused(sources []netip.Addr, addresses ...netip.Addr) {
	h.t.Helper()
	h.far.Run(h.t, `nft 'table inet test { counter arrived { }; chain in { type filter hook prerouting priority 0; `+
		`ct state new meta l4proto { tcp, udp } counter name arrived; }; }'`)
	Must(h.t, unanswered(h.from(sources), addresses...))
	Must(h.t, Contains(h.far.Run(h.t, "nft list counter inet test arrived; nft delete table inet test"), "packets 0 "))
}

func TestSourceRangesHoldForEachPort(t *testing.T) {
	h := newBareHub(t)
	share := func(first, last uint16, sources hostnet.Sources) {
		h.set(barePublic, func(family int) *hostnet.Site {
			rules := slices.Concat(
				echoRules(first, last, farPod[family], sources),
				echoRules(81, 81, barePod[family], h.only("198.51.101.7/32, 2001:db8:8::7/128")),
				echoRules(82, 82, barePod[family], hostnet.Sources{}),
			)
			return &hostnet.Site{Rules: rules}
		})
	}
	for _, ports := range [][2]uint16{{EchoPort, EchoPort}, {8000, 8100}} {
		share(ports[0], ports[1], h.only(friendsRanges))
		Must(t, answeredBy("far", h.from(bareFriend), barePublic...))
		h.refused(bareStranger, barePublic...)
	}
	for _, address := range barePublic {
		h.dial(h.from(bareStranger), "tcp", address, 81)
		h.dial(h.from(bareStranger), "udp", address, 82)
	}
	_, err := h.from(bareFriend).Dial("tcp", netip.AddrPortFrom(barePublic[0], 81))
	Must(t, Equal(err != nil, true))

	t.Log("a family without a range is closed")
	share(EchoPort, EchoPort, h.only("0.0.0.0/0"))
	Must(t, answeredBy("far", h.from(bareStranger), barePublic[0]))
	h.refused(bareStranger, barePublic[1])

	t.Log("nothing is left of the ranges once the addresses are gone")
	Must(t, Contains(h.Run(t, "nft list ruleset"), "198.51.101.7"))
	h.set(barePublic, func(int) *hostnet.Site { return nil })
	Must(t, Equal(strings.Contains(h.Run(t, "nft list table inet skerry-public"), "elements"), false))
}

func TestAVirtualIPsRangesEndOnlyTheFlowsThatCameIn(t *testing.T) {
	h := newBareHub(t)
	h.setTarget(farPod, hostnet.Sources{})
	var kept, ended []net.Conn
	for family, address := range barePublic {
		kept = append(kept, h.dial(h.from(bareFriend), "udp", address, EchoPort))
		kept = append(kept, h.dial(h.from(bareStranger), "tcp", address, EchoPort))
		ended = append(ended, h.dial(h.lan, "udp", address, EchoPort))
		kept = append(kept, h.dial(h.far, "udp", bareStranger[family], EchoPort))
	}
	h.setTarget(farPod, h.only(friendsRanges))
	for _, conn := range kept {
		Must(t, errorOf(Talk(conn, secret, time.Minute)))
	}
	for _, conn := range ended {
		_, err := Talk(conn, secret, time.Second)
		Must(t, Equal(err != nil, true))
	}
	Must(t, answeredBy("far", h.from(bareNeighbour), barePublic...))
	h.refused(bareStranger, barePublic...)
	Must(t, Contains(h.Run(t, "nft list ruleset"), "198.51.100.0"))

	t.Log("its own connections leave from it, and are answered from outside its ranges")
	for family, address := range barePublic {
		Must(t, askAll(h.far, bareStranger[family:family+1], func(reply Reply, err error) error {
			return errors.Join(err, Equal(reply, Reply{Name: "lan", Saw: address.String()}))
		}))
	}
	h.setTarget(farPod, hostnet.Sources{})
	Must(t, answeredBy("far", h.from(bareStranger), barePublic...))
}

func TestNewConnectionsAreLimitedForEachSource(t *testing.T) {
	h := newBareHub(t)
	limit := func(perMinute int) {
		sources := h.only(friendsRanges)
		sources.PerMinute = perMinute
		h.set(barePublic, func(family int) *hostnet.Site {
			rules := slices.Concat(echoRules(EchoPort, EchoPort, farPod[family], sources), echoRules(81, 81, farPod[family], sources))
			return &hostnet.Site{Rules: rules}
		})
	}
	// The allowance comes back after a minute, which is far longer than the steps that rely on it.
	limit(1)
	h.refused(bareStranger, barePublic...)
	Must(t, Equal(strings.Contains(h.Run(t, "nft list set inet skerry-public counted4"), "elements"), false))
	var open []net.Conn
	for _, address := range barePublic {
		open = append(open, h.dial(h.from(bareFriend), "tcp", address, EchoPort), h.dial(h.lan, "udp", address, EchoPort))
	}
	h.refused(bareFriend, barePublic...)
	t.Log("an IPv6 network is one source")
	h.refused(bareNeighbour, barePublic[1])
	Must(t, answeredBy("far", h.lan, barePublic[0]))
	for _, conn := range open {
		Must(t, errorOf(Talk(conn, secret, time.Minute)))
	}
	t.Log("another port has its own count, and so has a new limit")
	h.dial(h.from(bareFriend), "tcp", barePublic[0], 81)
	limit(125)
	for range 10 {
		Must(t, answeredBy("far", h.lan, barePublic...))
	}

	t.Log("all ports of a whole address count together")
	h.setTarget(farPod, hostnet.Sources{PerMinute: 1})
	Must(t, answeredBy("far", h.lan, barePublic...))
	h.refused(bareFriend, barePublic...)
	defer listenOn(t, h.far, ":9000").Close()
	_, err := h.lan.Dial("tcp", netip.AddrPortFrom(barePublic[0], 9000))
	Must(t, Equal(err != nil, true))
	Must(t, Contains(h.Run(t, "nft list ruleset; nft --json list ruleset"), "limit rate over 100/minute", "size 131072"))
}

func TestMoreAddressesWithSourcesAddNoRules(t *testing.T) {
	h := newBareHub(t)
	add := func(n int) {
		sources := h.only(fmt.Sprintf("198.51.%d.0/24", n))
		sources.PerMinute = 100 + n
		address := netip.AddrFrom4([4]byte{192, 0, 2, byte(n)})
		h.set([]netip.Addr{address}, func(int) *hostnet.Site {
			return &hostnet.Site{Rules: echoRules(EchoPort, EchoPort, farPod[0], sources)}
		})
	}
	const listRules = "nft --terse --handle list table inet skerry-public"
	add(1)
	rules := h.Run(t, listRules)
	for n := range 100 {
		add(n)
	}
	Must(t, Equal(h.Run(t, listRules), rules))
}

func TestTheHubsNodeReachesItsPublicAddresses(t *testing.T) {
	h := newBareHub(t)
	for name, backend := range map[string][]netip.Addr{"far": farPod, "pod": barePod} {
		h.setTarget(backend, hostnet.Sources{})
		Must(t, answeredBy(name, h.Net, barePublic...))
		for _, address := range barePublic {
			Must(t, errorOf(Talk(h.dial(h.Net, "tcp", address, EchoPort), strings.Repeat("x", 50_000), time.Minute)))
		}
		h.set(barePublic, func(family int) *hostnet.Site {
			return &hostnet.Site{Rules: echoRules(EchoPort, EchoPort, backend[family], hostnet.Sources{})}
		})
		Must(t, answeredBy(name, h.Net, barePublic...))
	}

	t.Log("ranges hold for it too, and over IPv4 it comes from the address that it dials")
	h.setTarget(farPod, h.only(barePublic[0].String()+"/32"))
	Must(t, answeredBy("far", h.Net, barePublic[0]))
	Must(t, unanswered(h.Net, barePublic[1]))

	t.Log("its own address leads to a backend only at the ports that are lent")
	h.set(bareNodeOwn, func(family int) *hostnet.Site {
		return &hostnet.Site{Own: true, Rules: echoRules(81, 81, farPod[family], hostnet.Sources{})}
	})
	Must(t, answeredBy("node", h.Net, bareNodeOwn...))
	for _, address := range bareNodeOwn {
		h.dial(h.Net, "tcp", address, 81)
		h.dial(h.Net, "udp", address, 81)
	}
}

func TestTheHubsNodeReachesABackendOnAnotherNode(t *testing.T) {
	h := newBareHub(t)
	backend, holder := newNetworkNamespace(t)
	// The second node's default route leads elsewhere, so only the overlay brings an answer back.
	h.lan.Run(t, `sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
ip link add pod up type veth peer eth0 netns %d
ip address add 10.1.1.1/24 dev pod; ip address add fd00:10:1:1::1/64 dev pod
ip route replace default via 192.168.1.99; ip route replace default via fd00:1::99`, holder)
	backend.Run(t, `ip link set eth0 up; ip address add 10.1.1.2/24 dev eth0; ip address add fd00:10:1:1::2/64 dev eth0
ip route add default via 10.1.1.1; ip route add default via fd00:10:1:1::1`)
	backend.Echo(t, "backend")
	h.Run(t, "ip route add 10.1.1.0/24 via 192.168.1.1; ip route add fd00:10:1:1::/64 via fd00:1::1")
	h.Run(t, "ip address add 2001:db8::10/64 dev eth0")
	second := hostnet.Node{Name: "lan", Addresses: bareLAN}
	h.plan.Nodes = append(h.plan.Nodes, second)
	h.apply(t)
	plan := *h.plan
	plan.Self = second
	Must(t, h.lan.Do(func() error { return (&hostnet.Host{}).Apply(&plan) }))

	h.setTarget(parseAddresses("10.1.1.2", "fd00:10:1:1::2"), hostnet.Sources{})
	Eventually(t, func() error { return answeredBy("backend", h.Net, barePublic...) })
}
