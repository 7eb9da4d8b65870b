package hostnet

import (
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"skerry.dev/skerry/internal/netutil/cidr"
)

// A new connection to a screened address passes these chains before it gets a backend.
const (
	rangesChain = "ranges"
	limitsChain = "limits"
)

const (
	// allPorts stands for the bits of a span in the maps of an address that has one backend for all protocols.
	allPorts = -1
	// maxCounted bounds the sources of one family that are counted at a time. Any more pass uncounted,
	// as otherwise a flood from forged sources would close every address that has a limit.
	maxCounted = 1 << 17
	// countedBits6 is the part of an IPv6 address that makes one source, as a host can use any address of its network.
	countedBits6 = 64
)

// elements returns the entries that screen the connections to a destination, which is a spanKey, or for allPorts an address.
func (s Sources) elements(address netip.Addr, bits int, destination []byte) []element {
	var all []element
	is4 := address.Is4()
	if s.hasRanges() {
		all = append(all, newElement(shape{purpose: closed, is4: is4, bits: bits}, destination, nil))
	}
	for _, prefix := range cidr.OfFamily(s.Ranges, is4) {
		in := shape{purpose: listed, is4: is4, bits: bits, sourceBits: prefix.Bits()}
		all = append(all, newElement(in, slices.Concat(destination, prefix.Masked().Addr().AsSlice()), nil))
	}
	if s.PerMinute > 0 {
		in := shape{purpose: limited, is4: is4, bits: bits, perMinute: firstDigit(s.PerMinute)}
		all = append(all, newElement(in, destination, nil))
	}
	return all
}

// firstDigit rounds down to one significant digit. Each limit needs a rule of its own, and this leaves few of them.
func firstDigit(number int) int {
	unit := 1
	for number/unit >= 10 {
		unit *= 10
	}
	return number / unit * unit
}

// countedSet has what is left of each recent source's allowance, by span, source and limit.
// An entry keeps the limit that it began with, so another limit needs another entry.
func (f family) countedSet() *nftables.Set {
	return &nftables.Set{
		Table:      publicTable,
		Name:       "counted" + f.name,
		KeyType:    nftables.MustConcatSetType(f.keyType, nftables.TypeInetProto, nftables.TypeInetService, f.keyType, nftables.TypeMark),
		Dynamic:    true,
		HasTimeout: true,
		Timeout:    time.Minute,
		Size:       maxCounted,
	}
}

// defineScreening has the chain of arrivals drop what an address's Sources do not admit. That chain sees only the first packet
// of a connection, and never a reply. Ranges come first, so that a source which they refuse takes no room among the counted.
func (r *ruleset) defineScreening(arrive addRuleFunc) {
	for _, f := range families {
		r.addSet(f.shape(screened).set())
		r.addSet(f.countedSet())
	}
	for _, name := range []string{rangesChain, limitsChain} {
		r.AddChain(&nftables.Chain{Table: r.table, Name: name})
		for _, f := range families {
			arrive(f.matchFamily(), f.to(string(screened)), jumpTo(name))
		}
	}
}

// defineClosing adds a shape's set, and a rule at the end of the ranges.
func (r *ruleset) defineClosing(s shape) {
	r.addSet(s.set())
	rule := r.rulesOf(&nftables.Chain{Table: r.table, Name: rangesChain})
	rule(s.family().matchFamily(), s.hasDestination(), drop)
}

// defineListing adds a shape's set, and a rule at the start of the ranges, before all that close.
func (r *ruleset) defineListing(s shape) {
	r.addSet(s.set())
	f := s.family()
	register := f.registerAfterAddress()
	if s.bits != allPorts {
		register += 2
	}
	leaveIfListed := terms{&expr.Lookup{SourceRegister: 1, SetName: s.name()}, &expr.Verdict{Kind: expr.VerdictReturn}}
	r.InsertRule(&nftables.Rule{
		Table: r.table,
		Chain: &nftables.Chain{Table: r.table, Name: rangesChain},
		Exprs: slices.Concat(f.matchFamily(), s.loadDestination(), f.loadSource(register, s.sourceBits), leaveIfListed),
	})
}

// defineLimiting adds a shape's set and rule. A key that came from a map could count an object's ports together,
// but nft 1.0.6 crashes when it lists such a rule.
func (r *ruleset) defineLimiting(s shape) {
	r.addSet(s.set())
	f := s.family()
	isOverLimit := &expr.Dynset{
		SrcRegKey: 1,
		SetName:   f.countedSet().Name,
		Operation: unix.NFT_DYNSET_OP_UPDATE,
		Exprs: terms{&expr.Limit{
			Type:  expr.LimitTypePkts,
			Rate:  uint64(s.perMinute),
			Unit:  expr.LimitTimeMinute,
			Burst: uint32(s.perMinute),
			Over:  true,
		}},
	}
	rule := r.rulesOf(&nftables.Chain{Table: r.table, Name: limitsChain})
	sourceRegister := f.registerAfterAddress() + 2
	loadLimit := &expr.Immediate{Register: sourceRegister + f.size/4, Data: word(uint32(s.perMinute))}
	// With allPorts, no bit of the port counts.
	loadKey := slices.Concat(f.loadSpan(max(s.bits, 0)), f.loadSource(sourceRegister, countedBits6), terms{loadLimit})
	rule(f.matchFamily(), s.hasDestination(), loadKey, terms{isOverLimit}, drop)
}

// hasDestination matches a packet whose destination is in the shape's set.
func (s shape) hasDestination() terms {
	return append(s.loadDestination(), &expr.Lookup{SourceRegister: 1, SetName: s.name()})
}

// loadDestination puts what a shape's keys begin with in the registers from 1 on.
func (s shape) loadDestination() terms {
	f := s.family()
	if s.bits == allPorts {
		return terms{f.load(f.destinationAt)}
	}
	return f.loadSpan(s.bits)
}

// destinationType is the type of what loadDestination yields.
func (s shape) destinationType() []nftables.SetDatatype {
	if s.bits == allPorts {
		return []nftables.SetDatatype{s.family().keyType}
	}
	return []nftables.SetDatatype{s.family().keyType, nftables.TypeInetProto, nftables.TypeInetService}
}

// loadSource puts at most the leading bits of the source in a register.
func (f family) loadSource(register uint32, bits int) terms {
	load := terms{&expr.Payload{DestRegister: register, Base: expr.PayloadBaseNetworkHeader, Offset: f.sourceAt, Len: f.size}}
	allBits := 8 * int(f.size)
	if bits >= allBits {
		return load
	}
	return append(load, &expr.Bitwise{
		SourceRegister: register,
		DestRegister:   register,
		Len:            f.size,
		Mask:           net.CIDRMask(bits, allBits),
		Xor:            make([]byte, f.size),
	})
}
