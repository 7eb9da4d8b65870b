package hostnet

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/nftables"
)

// purpose is what a map of the public addresses is for, and starts its name.
type purpose string

// Each purpose has a hash map for each family, so no change and no packet costs more as the addresses grow in number.
const (
	// guarded holds the addresses that only rules answer at.
	guarded purpose = "guarded"
	// whole gives the backend of an address that has one for all ports.
	whole purpose = "whole"
	// balanced gives the backends of some ports of an address.
	balanced purpose = "balanced"
	// unported gives a backend of whole the address that it leaves from.
	unported purpose = "unported"
	// leaving gives any other source its address, and lowest and highest give its block of ports.
	leaving purpose = "leaving"
	lowest  purpose = "lowest"
	highest purpose = "highest"
	// screened holds the addresses that have any entry in the next three.
	screened purpose = "screened"
	// closed holds the ports that have source ranges, and listed holds each of them with each of its ranges.
	closed purpose = "closed"
	listed purpose = "listed"
	// limited holds the ports that have a limit on new connections.
	limited purpose = "limited"
)

// shape is one map, with the rule that reads it. Balancing has one for each size of span and number of backends that is in use.
// Screening has one for each size of span, and each size of source range or limit.
type shape struct {
	purpose purpose
	is4     bool
	// bits is that of the spans, or allPorts.
	bits int
	// These are for balancing. keepsPort is set for a range of ports.
	backends  int
	sticky    bool
	keepsPort bool
	// sourceBits is for listed, and perMinute for limited.
	sourceBits int
	perMinute  int
}

func (s shape) family() family {
	if s.is4 {
		return ipv4
	}
	return ipv6
}

func (s shape) name() string {
	name := string(s.purpose) + s.family().name
	ports := "_all"
	if s.bits != allPorts {
		ports = fmt.Sprint("_", s.bits)
	}
	switch s.purpose {
	case closed:
		name += ports
	case listed:
		name += fmt.Sprint(ports, "_", s.sourceBits)
	case limited:
		name += fmt.Sprint(ports, "_", s.perMinute)
	case balanced:
		name += fmt.Sprint(ports, "_", s.backends)
	}
	if s.sticky {
		name += "_sticky"
	}
	if s.keepsPort {
		name += "_range"
	}
	return name
}

func (s shape) set() *nftables.Set {
	address := s.family().keyType
	set := &nftables.Set{Table: publicTable, Name: s.name(), KeyType: address}
	switch s.purpose {
	case whole, unported, leaving:
		set.DataType = address
	case lowest, highest:
		set.DataType = nftables.TypeInetService
	case closed, limited:
		set.KeyType = nftables.MustConcatSetType(s.destinationType()...)
	case listed:
		set.KeyType = nftables.MustConcatSetType(append(s.destinationType(), address)...)
	case balanced:
		set.KeyType = nftables.MustConcatSetType(append(s.destinationType(), nftables.TypeMark)...)
		set.DataType = address
		if !s.keepsPort {
			set.DataType = nftables.MustConcatSetType(address, nftables.TypeInetService)
		}
	}
	set.IsMap = set.DataType.Bytes > 0
	return set
}

// element is one entry of a map.
type element struct {
	slot
	value string
}

// slot is a key in one map.
type slot struct {
	shape
	key string
}

// elements returns the entries that make the kernel do at an address what the site says. A nil site has none.
func (s *Site) elements(address netip.Addr) []element {
	if s == nil {
		return nil
	}
	var all []element
	add := func(p purpose, key, value []byte) {
		all = append(all, newElement(shape{purpose: p, is4: address.Is4()}, key, value))
	}
	if !s.Own {
		add(guarded, address.AsSlice(), nil)
	}
	if s.Target.IsValid() {
		add(whole, address.AsSlice(), s.Target.AsSlice())
		add(unported, s.Target.AsSlice(), address.AsSlice())
		all = append(all, s.Sources.elements(address, allPorts, address.AsSlice())...)
	}
	for _, block := range s.Blocks {
		add(leaving, block.Source.AsSlice(), address.AsSlice())
		add(lowest, block.Source.AsSlice(), portBytes(block.Port))
		add(highest, block.Source.AsSlice(), portBytes(block.EndPort))
	}
	for _, rule := range s.Rules {
		all = append(all, rule.elements(address)...)
	}
	if slices.ContainsFunc(all, func(e element) bool { return e.purpose == closed || e.purpose == limited }) {
		add(screened, address.AsSlice(), nil)
	}
	return all
}

// elements has one entry for each span and backend, and those of the sources for each span.
func (r Rule) elements(address netip.Addr) []element {
	var all []element
	for _, part := range spans(r.Port, r.EndPort) {
		all = append(all, r.Sources.elements(address, part.bits, spanKey(address, r.Protocol, part))...)
		in := shape{
			purpose:   balanced,
			is4:       address.Is4(),
			bits:      part.bits,
			backends:  len(r.Backends),
			sticky:    r.Sticky,
			keepsPort: r.isRange(),
		}
		for i, backend := range r.Backends {
			key := append(spanKey(address, r.Protocol, part), word(uint32(i))...)
			value := backend.Addr().AsSlice()
			if !in.keepsPort {
				value = append(value, paddedPort(backend.Port())...)
			}
			all = append(all, newElement(in, key, value))
		}
	}
	return all
}

func newElement(in shape, key, value []byte) element {
	return element{slot: slot{shape: in, key: string(key)}, value: string(value)}
}
