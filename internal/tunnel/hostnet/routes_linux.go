package hostnet

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/wire"
)

// Tables of our own leave the main one to the network plugin.
const (
	// remoteTable leads to the other clusters.
	remoteTable = 4500
	// inwardTable takes what comes out of the tunnel to the other nodes, by the way that their answers take.
	inwardTable = 4501
	// awayTable leads to the internet by way of the hub's public addresses.
	awayTable = 4502
)

var ownTables = []int{remoteTable, inwardTable, awayTable}

const (
	usualMetric = 100
	// lastMetric is for a route that holds only while there is no other.
	lastMetric = 200
)

// wantedRoutes also prepares the tunnel's device for them, on the node that has it.
func wantedRoutes(plan *Plan, overlay netlink.Link) ([]netlink.Route, error) {
	tunnel, _ := netlink.LinkByName(wire.Device) // It is not there until the gateway has opened it.
	routes := outwardRoutes(plan, tunnel, overlay)
	if !plan.isActive() || tunnel == nil {
		return routes, nil
	}
	if err := loosenSourceCheck(wire.Device); err != nil {
		return nil, err
	}
	mainRoutes, err := netlink.RouteList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return nil, fmt.Errorf("listing the main routes: %w", err)
	}
	return append(routes, inwardRoutes(plan, overlay, mainRoutes)...), nil
}

// outwardRoutes lead into the tunnel on the active node, and to that node on the others.
func outwardRoutes(plan *Plan, tunnel, overlay netlink.Link) []netlink.Route {
	tables := map[netip.Prefix]int{}
	for _, remote := range plan.Remote {
		tables[remote] = remoteTable
	}
	if !plan.isPublicGateway() {
		for _, pods := range plan.Pods {
			everywhere := netip.PrefixFrom(pods.Addr(), 0).Masked()
			tables[everywhere] = awayTable
		}
	}

	var routes []netlink.Route
	neighbours := plan.neighbours()
	for to, table := range tables {
		// Without this, traffic would follow the default route whenever the device is gone.
		routes = append(routes, blackholeRoute(table, to))

		var route netlink.Route
		switch {
		case plan.isActive() && tunnel != nil:
			route = deviceRoute(table, to, tunnel)
		case !plan.isActive() && len(neighbours) > 0:
			route = overlayRoute(table, to, overlay, neighbours[0])
		default:
			continue
		}
		route.Src = plan.source(to.Addr().Is4()).AsSlice()
		routes = append(routes, route)
	}
	return routes
}

// inwardRoutes lead from the active node to the other nodes and their pods.
func inwardRoutes(plan *Plan, overlay netlink.Link, mainRoutes []netlink.Route) []netlink.Route {
	var routes []netlink.Route
	for _, node := range plan.neighbours() {
		destinations := routedPodRanges(node, plan.Pods, mainRoutes)
		destinations = append(destinations, hosts(node.Addresses...)...)
		for _, to := range destinations {
			podsHaveFamily := len(cidr.OfFamily(plan.Pods, to.Addr().Is4())) > 0
			if podsHaveFamily {
				routes = append(routes, overlayRoute(inwardTable, to, overlay, node))
			}
		}
	}
	return routes
}

// routedPodRanges are a node's pod ranges, as the plugin's routes show them. Some plugins hand out addresses by a plan
// of their own, and route those by way of the node. Any other pods are left to the plugin's routes.
func routedPodRanges(node Node, clusterPods []netip.Prefix, mainRoutes []netlink.Route) []netip.Prefix {
	pods := cidr.Subtract(clusterPods, nil)
	var ranges []netip.Prefix
	for _, route := range mainRoutes {
		if route.Dst == nil {
			continue
		}
		to, _ := netipx.FromStdIPNet(route.Dst)
		via, _ := netipx.FromStdIP(route.Gw) // Without a gateway, it is no node's address.
		byOwnPlan := slices.Contains(node.Addresses, via) && pods.ContainsPrefix(to)
		isNodes := byOwnPlan || slices.Contains(node.PodRanges, to)
		if isNodes && !slices.Contains(ranges, to) {
			ranges = append(ranges, to)
		}
	}
	return ranges
}

func blackholeRoute(table int, to netip.Prefix) netlink.Route {
	return netlink.Route{
		Table:    table,
		Dst:      netipx.PrefixIPNet(to),
		Priority: lastMetric,
		Type:     unix.RTN_BLACKHOLE,
	}
}

func deviceRoute(table int, to netip.Prefix, device netlink.Link) netlink.Route {
	return netlink.Route{
		Table:     table,
		Dst:       netipx.PrefixIPNet(to),
		Priority:  usualMetric,
		Type:      unix.RTN_UNICAST,
		LinkIndex: device.Attrs().Index,
	}
}

func overlayRoute(table int, to netip.Prefix, overlay netlink.Link, via Node) netlink.Route {
	route := deviceRoute(table, to, overlay)
	route.Gw = via.nextHop(to.Addr().Is4())
	route.Flags = int(netlink.FLAG_ONLINK)
	return route
}

// routeKey is what the kernel tells routes apart by.
func routeKey(route netlink.Route) string { return fmt.Sprint(route.Table, route.Dst, route.Priority) }

func listOwnRoutes() (map[string]netlink.Route, error) {
	present := map[string]netlink.Route{}
	for _, table := range ownTables {
		routes, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: table}, netlink.RT_FILTER_TABLE)
		if err != nil {
			return nil, fmt.Errorf("listing the routes of table %d: %w", table, err)
		}
		for _, route := range routes {
			present[routeKey(route)] = route
		}
	}
	return present, nil
}

func isSameRoute(present, wanted netlink.Route) bool {
	if present.Protocol != wanted.Protocol {
		return false
	}
	if wanted.Type == unix.RTN_BLACKHOLE {
		return true
	}
	return present.LinkIndex == wanted.LinkIndex && present.Gw.Equal(wanted.Gw) && present.Src.Equal(wanted.Src)
}

// applyRoutes makes our tables hold just the routes. One failure does not stop the rest.
func applyRoutes(routes []netlink.Route) error {
	stale, err := listOwnRoutes()
	if err != nil {
		return err
	}
	var errs []error
	for _, route := range routes {
		route.Protocol = keptProtocol
		key := routeKey(route)
		present, exists := stale[key]
		delete(stale, key)
		if exists && isSameRoute(present, route) {
			continue
		}
		log.Log.V(1).Info("Setting a route", "table", route.Table, "destination", route.Dst, "metric", route.Priority)
		if err := netlink.RouteReplace(&route); err != nil {
			errs = append(errs, fmt.Errorf("the route to %s: %w", route.Dst, err))
		}
	}
	for _, route := range stale {
		log.Log.V(1).Info("Deleting a route", "table", route.Table, "destination", route.Dst, "metric", route.Priority)
		err := netlink.RouteDel(&netlink.Route{
			Table:    route.Table,
			Dst:      route.Dst,
			Priority: route.Priority,
			Type:     route.Type,
			Scope:    route.Scope,
		})
		if err != nil {
			errs = append(errs, fmt.Errorf("deleting the route to %s: %w", route.Dst, err))
		}
	}
	return errors.Join(errs...)
}
