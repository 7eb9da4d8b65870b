package hostnet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/sets"
)

// purgeFlows deletes the stale flows of some addresses, or with nil of all. A failure in one family does not stop the other.
func (p *Public) purgeFlows(only sets.Set[netip.Addr]) error {
	stale := staleFlows{mark: p.mark, sites: p.sites, only: only}
	var errs []error
	for _, family := range []netlink.InetFamily{unix.AF_INET, unix.AF_INET6} {
		_, err := netlink.ConntrackDeleteFilters(netlink.ConntrackTable, family, stale)
		// A flow may end between the listing and its deletion.
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, netlink.ErrDumpInterrupted) {
			errs = append(errs, fmt.Errorf("deleting stale flows: %w", err))
		}
	}
	return errors.Join(errs...)
}

// staleFlows matches what the rules would no longer let begin: every flow of an address that is gone, and UDP
// flows whose backend or block is. TCP connections to a backend that was taken out are left to end,
// and so are the UDP flows of one that drains. A source that the ranges no longer admit keeps only its TCP connections.
type staleFlows struct {
	mark  Mark
	sites map[netip.Addr]*Site
	// only is nil for all addresses.
	only sets.Set[netip.Addr]
}

// MatchConntrackFlow implements netlink.CustomConntrackFilter.
func (s staleFlows) MatchConntrackFlow(flow *netlink.ConntrackFlow) bool {
	isPublic := flow.Mark&s.mark.public() == s.mark.public()
	isUDP := flow.Forward.Protocol == unix.IPPROTO_UDP
	isTCP := flow.Forward.Protocol == unix.IPPROTO_TCP
	source := addressOf(flow.Forward.SrcIP)

	// A flow that has arrived at a public address.
	destination := addressOf(flow.Forward.DstIP)
	backend := addressOf(flow.Reverse.SrcIP)
	if s.covers(destination) {
		if site := s.sites[destination]; site != nil {
			if !isTCP && site.excludes(source, flow.Forward.Protocol, flow.Forward.DstPort) {
				return true
			}
			backendPort := netip.AddrPortFrom(backend, flow.Reverse.SrcPort)
			hasRule, hasBackend := site.leadsTo(flow.Forward.Protocol, flow.Forward.DstPort, backendPort)
			return isUDP && !hasBackend && (isPublic || hasRule)
		}
		if isPublic && backend != destination {
			return true
		}
	}

	// A flow that has left from one.
	translatedSource := addressOf(flow.Reverse.DstIP)
	if !isPublic || translatedSource == source || !s.covers(translatedSource) {
		return false
	}
	site := s.sites[translatedSource]
	if site == nil {
		return true
	}
	return isUDP && !site.leavesFrom(source, flow.Reverse.DstPort)
}

func (s staleFlows) covers(address netip.Addr) bool { return s.only == nil || s.only.Has(address) }

func addressOf(ip net.IP) netip.Addr {
	address, _ := netipx.FromStdIP(ip) // The kernel's are valid.
	return address
}
