package hostnet

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/miekg/dns"
	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/contract"
)

const (
	tunnelOverhead = 80
	usualMTU       = 1420
	// leastMTU is what IPv6 needs.
	leastMTU = 1280
)

// Surroundings returns the networks that the node's address is on, and the MTU for a tunnel over them.
func Surroundings(node Node) (networks []netip.Prefix, mtu int, err error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, 0, fmt.Errorf("listing the node's interfaces: %w", err)
	}
	for _, nic := range interfaces {
		addresses, _ := nic.Addrs() // A pod's interface may have just gone.
		for _, address := range addresses {
			prefix, err := netip.ParsePrefix(address.String())
			if err != nil || !slices.Contains(node.Addresses, prefix.Addr()) {
				continue
			}
			networks = append(networks, prefix.Masked())
			mtu = cmp.Or(mtu, nic.MTU-tunnelOverhead)
		}
	}
	if mtu == 0 || mtu > usualMTU {
		mtu = usualMTU
	}
	return networks, max(mtu, leastMTU), nil
}

// sharedRange is for carriers' NAT. Tailscale takes its addresses from it.
var sharedRange = netip.MustParsePrefix("100.64.0.0/10")

func isPrivate(address netip.Addr) bool { return address.IsPrivate() || sharedRange.Contains(address) }

// Neighbourhood returns what else the node depends on: its resolvers, and the private networks that it has
// routes of its own to, in any table.
func Neighbourhood() ([]netip.Prefix, error) {
	anyTable := &netlink.Route{Table: unix.RT_TABLE_UNSPEC}
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, anyTable, netlink.RT_FILTER_TABLE)
	if err != nil {
		return nil, fmt.Errorf("listing the node's routes: %w", err)
	}
	networks := privateResolvers()
	for _, route := range routes {
		// Outside the main table, a route of another type only says what that table is not for.
		leadsSomewhere := route.Table == unix.RT_TABLE_MAIN || route.Type == unix.RTN_UNICAST
		if !leadsSomewhere || slices.Contains(ownTables, route.Table) || route.Dst == nil {
			continue
		}
		to, ok := netipx.FromStdIPNet(route.Dst)
		if ok && isPrivate(to.Addr()) && to.Bits() >= 8 {
			networks = append(networks, to)
		}
	}
	return networks, nil
}

func privateResolvers() []netip.Prefix {
	config, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil {
		return nil // A node need not have any.
	}
	var resolvers []netip.Prefix
	for _, server := range config.Servers {
		if address, err := netip.ParseAddr(server); err == nil && isPrivate(address) {
			resolvers = append(resolvers, cidr.Host(address))
		}
	}
	return resolvers
}

// ErrIPVS is for a node whose kube-proxy is in IPVS mode.
var ErrIPVS error = contract.Obstacle{
	Kind:  contract.InServices,
	Cause: "kube-proxy is in IPVS mode, where a Service's address is the node's own, so other clusters reach only pods and headless Services",
	Cure:  "use the mode nftables or iptables",
}

// UsesIPVS tells such a node.
func UsesIPVS() bool {
	_, err := netlink.LinkByName("kube-ipvs0")
	return err == nil
}

// Listening returns the ports that the node's own programs serve others on, by IP protocol.
func Listening() (map[byte][]uint16, error) {
	tcp, err := listeningPorts(netlink.SocketDiagTCP, isTCPServer)
	if err != nil {
		return nil, err
	}
	udp, err := listeningPorts(netlink.SocketDiagUDP, isUDPServer)
	if err != nil {
		return nil, err
	}
	return map[byte][]uint16{unix.IPPROTO_TCP: tcp, unix.IPPROTO_UDP: udp}, nil
}

func listeningPorts(list func(family uint8) ([]*netlink.Socket, error), isServer func(*netlink.Socket) bool) ([]uint16, error) {
	var ports []uint16
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		sockets, err := list(family)
		// A kernel may be built without the listing of one protocol.
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return nil, err
		}
		for _, socket := range sockets {
			if isServer(socket) && !socket.ID.Source.IsLoopback() {
				ports = append(ports, socket.ID.SourcePort)
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

func isTCPServer(socket *netlink.Socket) bool {
	const listening = 10
	return socket.State == listening
}

func isUDPServer(socket *netlink.Socket) bool {
	const (
		unconnected        = 7
		firstEphemeralPort = 32768
	)
	return socket.State == unconnected && socket.ID.SourcePort < firstEphemeralPort
}
