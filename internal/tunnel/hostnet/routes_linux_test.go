package hostnet

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"
)

func testNode(name, address, pods string) Node {
	return Node{
		Name:      name,
		Addresses: []netip.Addr{netip.MustParseAddr(address)},
		PodRanges: []netip.Prefix{netip.MustParsePrefix(pods)},
	}
}

func describeRoutes(routes []netlink.Route) []string {
	var lines []string
	for _, route := range routes {
		way := fmt.Sprintf("dev %d via %s src %s", route.LinkIndex, route.Gw, route.Src)
		if route.Type == unix.RTN_BLACKHOLE {
			way = "blackhole"
		}
		lines = append(lines, fmt.Sprintf("%d %s %s", route.Table, route.Dst, way))
	}
	slices.Sort(lines)
	return lines
}

func TestRoutes(t *testing.T) {
	tunnel := &netlink.Dummy{LinkAttrs: netlink.LinkAttrs{Index: 7}}
	overlay := &netlink.Dummy{LinkAttrs: netlink.LinkAttrs{Index: 8}}
	a := testNode("a", "192.0.2.1", "10.42.1.0/24")
	b := testNode("b", "192.0.2.2", "10.42.2.0/24")
	c := testNode("c", "192.0.2.3", "10.42.3.0/24")
	planOf := func(self Node) *Plan {
		return &Plan{
			Self:   self,
			Nodes:  []Node{a, b, c},
			Active: "a",
			IsHub:  true,
			Pods:   []netip.Prefix{netip.MustParsePrefix("10.42.0.0/16")},
			Remote: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")},
		}
	}
	mainRoute := func(to, via string) netlink.Route {
		return netlink.Route{Dst: netipx.PrefixIPNet(netip.MustParsePrefix(to)), Gw: net.ParseIP(via)}
	}
	byPodCIDR := []netlink.Route{mainRoute("10.42.2.0/24", "10.42.2.0")}
	byOwnPlan := []netlink.Route{
		mainRoute("10.42.77.0/26", "192.0.2.3"),
		mainRoute("10.42.78.0/26", "192.0.2.254"),
		mainRoute("0.0.0.0/0", "192.0.2.2"),
		mainRoute("172.16.0.0/24", "192.0.2.2"),
	}
	tests := []struct {
		name   string
		routes []netlink.Route
		want   []string
	}{
		{"nothing leaves in plain text without the tunnel", outwardRoutes(planOf(a), nil, overlay), []string{
			"4500 10.1.0.0/16 blackhole",
		}},
		{"the active node sends into the tunnel", outwardRoutes(planOf(a), tunnel, overlay), []string{
			"4500 10.1.0.0/16 blackhole",
			"4500 10.1.0.0/16 dev 7 via <nil> src <nil>",
		}},
		{"another node sends to the active one", outwardRoutes(planOf(b), nil, overlay), []string{
			"4500 10.1.0.0/16 blackhole",
			"4500 10.1.0.0/16 dev 8 via 240.0.2.1 src 192.0.2.2",
			"4502 0.0.0.0/0 blackhole",
			"4502 0.0.0.0/0 dev 8 via 240.0.2.1 src 192.0.2.2",
		}},
		{"only the pod ranges that the plugin routes lead inward", inwardRoutes(planOf(a), overlay, byPodCIDR), []string{
			"4501 10.42.2.0/24 dev 8 via 240.0.2.2 src <nil>",
			"4501 192.0.2.2/32 dev 8 via 240.0.2.2 src <nil>",
			"4501 192.0.2.3/32 dev 8 via 240.0.2.3 src <nil>",
		}},
		{"a plugin's own blocks lead inward, and no other route does", inwardRoutes(planOf(a), overlay, byOwnPlan), []string{
			"4501 10.42.77.0/26 dev 8 via 240.0.2.3 src <nil>",
			"4501 192.0.2.2/32 dev 8 via 240.0.2.2 src <nil>",
			"4501 192.0.2.3/32 dev 8 via 240.0.2.3 src <nil>",
		}},
	}
	for _, test := range tests {
		if got := describeRoutes(test.routes); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q", test.name, got)
		}
	}
}
