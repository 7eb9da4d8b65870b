package hostnet

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"skerry.dev/skerry/internal/netutil/cidr"
)

// Site is what one public address does. Its backends and sources are at the addresses that the hub knows them by.
type Site struct {
	// Own is set if the address is one of the node's, which then needs no answering for, and no guarding.
	Own bool
	// Target gets all that arrives, and leaves from the address.
	Target netip.Addr
	// Sources are those of Target. Each rule has its own.
	Sources Sources
	Rules   []Rule
	Blocks  []Block
}

// Sources says who may open connections, and how often. The zero value admits all.
type Sources struct {
	// Ranges may be of both families. If there are any, no other source is admitted.
	Ranges []netip.Prefix
	// PerMinute, if set, limits the new connections of one source to each span of ports. It is rounded down to its first digit.
	PerMinute int
}

func (s Sources) hasRanges() bool { return len(s.Ranges) > 0 }

func (s Sources) excludes(source netip.Addr) bool {
	return s.hasRanges() && !cidr.Holds(s.Ranges, source)
}

// Rule balances a port, or a range of them. In a range, the backends' ports do not count.
type Rule struct {
	Protocol      byte
	Port, EndPort uint16
	Backends      []netip.AddrPort
	Sticky        bool
	// Draining backends keep their UDP flows, and get no new ones.
	Draining []netip.AddrPort
	Sources  Sources
}

// Block has one source leave from a range of ports.
type Block struct {
	Source        netip.Addr
	Port, EndPort uint16
}

// span is the ports that agree with first in their leading bits.
type span struct {
	first uint16
	bits  int
}

// spans cuts a range into aligned parts, which hash maps can hold. A map of ranges is copied whole at each change.
func spans(first, last uint16) []span {
	// Ports are cut as the last two bytes of IPv4 addresses would be.
	asAddress := func(port uint16) netip.Addr { return netip.AddrFrom4([4]byte{0, 0, byte(port >> 8), byte(port)}) }
	var parts []span
	for _, prefix := range netipx.IPRangeFrom(asAddress(first), asAddress(last)).Prefixes() {
		start := prefix.Addr().As4()
		parts = append(parts, span{first: binary.BigEndian.Uint16(start[2:]), bits: prefix.Bits() - 16})
	}
	return parts
}

// needsAnswering is true if the node has to take the address on. A nil site needs nothing.
func (s *Site) needsAnswering() bool { return s != nil && !s.Own }

// leadsTo says whether a flow to a port has a rule, and whether that still has the flow's backend.
func (s *Site) leadsTo(protocol byte, port uint16, backend netip.AddrPort) (hasRule, hasBackend bool) {
	if s.Target.IsValid() {
		return true, s.Target == backend.Addr()
	}
	for _, rule := range s.Rules {
		if rule.takes(protocol, port) {
			return true, rule.hasBackend(backend)
		}
	}
	return false, false
}

// excludes says whether the source ranges of a port leave a source out.
func (s *Site) excludes(source netip.Addr, protocol byte, port uint16) bool {
	byRule := func(rule Rule) bool { return rule.takes(protocol, port) && rule.Sources.excludes(source) }
	return s.Sources.excludes(source) || slices.ContainsFunc(s.Rules, byRule)
}

// hasRanges is true if any port has source ranges. A nil site has none.
func (s *Site) hasRanges() bool {
	if s == nil {
		return false
	}
	return s.Sources.hasRanges() || slices.ContainsFunc(s.Rules, func(rule Rule) bool { return rule.Sources.hasRanges() })
}

func (r Rule) takes(protocol byte, port uint16) bool {
	return r.Protocol == protocol && r.Port <= port && port <= r.EndPort
}

func (r Rule) isRange() bool { return r.EndPort > r.Port }

func (r Rule) hasBackend(backend netip.AddrPort) bool {
	matches := func(own netip.AddrPort) bool { return own == backend || r.isRange() && own.Addr() == backend.Addr() }
	return slices.ContainsFunc(r.Backends, matches) || slices.ContainsFunc(r.Draining, matches)
}

// drains is true if the site keeps flows that its rules in the kernel would not let begin. A nil site has none.
func (s *Site) drains() bool {
	return s != nil && slices.ContainsFunc(s.Rules, func(rule Rule) bool { return len(rule.Draining) > 0 })
}

// leavesFrom says whether a source may use a port of the address.
func (s *Site) leavesFrom(source netip.Addr, port uint16) bool {
	if s.Target == source {
		return true
	}
	return slices.ContainsFunc(s.Blocks, func(block Block) bool {
		return block.Source == source && block.Port <= port && port <= block.EndPort
	})
}
