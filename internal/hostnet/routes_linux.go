package hostnet

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"go4.org/netipx"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/sets"

	"skerry.dev/skerry/internal/globalnet"
	"skerry.dev/skerry/internal/wire"
)

// Tables of our own leave the main one to the network plugin.
const (
	// remoteTable leads to the other clusters.
	remoteTable = 4500
	// inwardTable takes what comes out of the tunnel to the other nodes, by the way that their answers take.
	inwardTable = 4501
	// awayTable leads to the internet by way of the hub's public addresses.
	awayTable = 4502
	// tablePriority is that of the rules that lead to them.
	tablePriority = 150
)

const usualMetric, lastMetric = 100, 200

func wantedRoutes(plan *Plan, overlay netlink.Link) (routes []netlink.Route, err error) {
	via := func(node Node, to netip.Prefix, table int) netlink.Route {
		return netlink.Route{
			Table: table, Dst: netipx.PrefixIPNet(to), Priority: usualMetric, Type: unix.RTN_UNICAST,
			LinkIndex: overlay.Attrs().Index, Gw: node.nextHop(to.Addr().Is4()), Flags: int(netlink.FLAG_ONLINK),
		}
	}
	tunnel, _ := netlink.LinkByName(wire.Device) // It is not there until the gateway has opened it.
	neighbours := plan.neighbours()
	outward := map[netip.Prefix]int{}
	for _, remote := range plan.Remote {
		outward[remote] = remoteTable
	}
	for _, pods := range plan.Pods {
		if !plan.isDoor() {
			outward[netip.PrefixFrom(pods.Addr(), 0).Masked()] = awayTable
		}
	}
	for to, table := range outward {
		// Without this, traffic would follow the default route whenever the device is gone.
		routes = append(routes, netlink.Route{Table: table, Dst: netipx.PrefixIPNet(to), Priority: lastMetric, Type: unix.RTN_BLACKHOLE})
		var route netlink.Route
		switch {
		case plan.isActive() && tunnel != nil:
			route = netlink.Route{Table: table, Dst: netipx.PrefixIPNet(to), Priority: usualMetric, Type: unix.RTN_UNICAST, LinkIndex: tunnel.Attrs().Index}
		case !plan.isActive() && len(neighbours) > 0:
			route = via(neighbours[0], to, table)
		default:
			continue
		}
		route.Src = plan.source(to.Addr().Is4()).AsSlice()
		routes = append(routes, route)
	}
	if !plan.isActive() || tunnel == nil {
		return routes, nil
	}
	known, err := mainRoutes()
	for _, node := range neighbours {
		// Some plugins hand out addresses by a plan of their own. Their pods are left to their routes.
		ranges := slices.DeleteFunc(slices.Clone(node.PodRanges), func(pods netip.Prefix) bool { return !known.Has(pods.String()) })
		for _, to := range slices.Concat(ranges, hosts(node.Addresses...)) {
			if len(globalnet.OfFamily(plan.Pods, to.Addr().Is4())) > 0 {
				routes = append(routes, via(node, to, inwardTable))
			}
		}
	}
	return routes, errors.Join(err, loosen(wire.Device))
}

func mainRoutes() (sets.Set[string], error) {
	routes, err := netlink.RouteList(nil, netlink.FAMILY_ALL)
	known := sets.New[string]()
	for _, route := range routes {
		known.Insert(route.Dst.String())
	}
	return known, err
}

// place is what the kernel tells routes apart by.
func place(route netlink.Route) string { return fmt.Sprint(route.Table, route.Dst, route.Priority) }

func applyRoutes(routes []netlink.Route) (err error) {
	present := map[string]netlink.Route{}
	for _, table := range []int{remoteTable, inwardTable, awayTable} {
		found, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: table}, netlink.RT_FILTER_TABLE)
		if err != nil {
			return err
		}
		for _, route := range found {
			present[place(route)] = route
		}
	}
	used := map[int]bool{}
	for _, route := range routes {
		used[nl.GetIPFamily(route.Dst.IP)] = true
		old, exists := present[place(route)]
		delete(present, place(route))
		if exists && (route.Type == unix.RTN_BLACKHOLE || old.LinkIndex == route.LinkIndex && old.Gw.Equal(route.Gw) && old.Src.Equal(route.Src)) {
			continue
		}
		if failure := netlink.RouteReplace(&route); failure != nil {
			err = errors.Join(err, fmt.Errorf("the route to %s: %w", route.Dst, failure))
		}
	}
	for _, route := range present {
		err = errors.Join(err, netlink.RouteDel(&netlink.Route{Table: route.Table, Dst: route.Dst, Priority: route.Priority, Type: route.Type, Scope: route.Scope}))
	}
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		for _, r := range rules {
			err = errors.Join(err, r.apply(family, used[family]))
		}
	}
	return err
}

// lookup leads the packets from a device, or with a mark, or else all, to a table.
type lookup struct {
	table int
	from  string
	mark  uint32
}

var rules = []lookup{{table: remoteTable}, {table: inwardTable, from: wire.Device}, {table: inwardTable, mark: inwardMark}, {table: awayTable, mark: awayMark}}

func (l lookup) apply(family int, wanted bool) error {
	rule := netlink.NewRule()
	if rule.Family, rule.Table, rule.Priority, rule.IifName = family, l.table, tablePriority, l.from; l.mark != 0 {
		rule.Mark, rule.Mask, rule.Priority = l.mark, &l.mark, tablePriority+1
	}
	change, harmless := netlink.RuleAdd, []error{unix.EEXIST}
	if !wanted {
		change, harmless = netlink.RuleDel, []error{unix.ENOENT, unix.EAFNOSUPPORT}
	}
	if err := change(rule); !slices.ContainsFunc(harmless, func(e error) bool { return errors.Is(err, e) }) {
		return err
	}
	return nil
}
