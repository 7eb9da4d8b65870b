package hostnet

import (
	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"skerry.dev/skerry/internal/tunnel/wire"
)

const arrivalsChain = "arrivals"

// definePublic makes the table, with every map but those of defineOnDemand.
func (r *ruleset) definePublic() {
	r.dropTable()
	r.AddTable(r.table)
	arrive := r.rulesOf(r.AddChain(&nftables.Chain{Table: r.table, Name: arrivalsChain}))
	fromOutside := r.chain("outside", nftables.ChainTypeNAT, nftables.ChainHookPrerouting, *nftables.ChainPriorityNATDest-sooner)
	fromNode := r.chain("node", nftables.ChainTypeNAT, nftables.ChainHookOutput, *nftables.ChainPriorityNATDest-sooner)
	leave := r.chain("departures", nftables.ChainTypeNAT, nftables.ChainHookPostrouting, *nftables.ChainPriorityNATSource-2*sooner)
	permit := r.chain("permits", nftables.ChainTypeFilter, nftables.ChainHookPrerouting, *nftables.ChainPriorityMangle-sooner)
	guard := r.chain("guard", nftables.ChainTypeFilter, nftables.ChainHookInput, *nftables.ChainPriorityFilter-sooner)
	fromOutside(jumpTo(arrivalsChain))
	fromNode(jumpTo(arrivalsChain))
	r.defineScreening(arrive)
	permit(established(), accept)
	guard(established(), accept)
	for _, f := range families {
		for _, p := range []purpose{guarded, whole, unported, leaving, lowest, highest} {
			r.addSet(f.shape(p).set())
		}
		arrive(f.matchFamily(), f.to(string(whole)), r.mark.makePublic(), f.dnatToTarget())
		leave(f.matchFamily(), r.mark.isPublic(), f.snatFromTarget())
		leave(f.matchFamily(), r.mark.isPublic(), f.snatToBlock())
		for _, p := range []purpose{unported, leaving} {
			permit(f.matchFamily(), cameBy(wire.Device), f.from(string(p)), r.mark.putOnPacket())
		}
		// Neighbour discovery is not tracked, and so not new.
		guard(f.matchFamily(), f.to(string(guarded)), isNew(), drop)
	}
}

// defineOnDemand adds a shape's map and rule, if it is of a purpose that has too many shapes to add them all.
func (r *ruleset) defineOnDemand(s shape) {
	switch s.purpose {
	case balanced:
		r.defineBalancing(s)
	case closed:
		r.defineClosing(s)
	case listed:
		r.defineListing(s)
	case limited:
		r.defineLimiting(s)
	}
}

func (f family) shape(p purpose) shape { return shape{purpose: p, is4: f.is4()} }

// lookUp takes the key from register 1.
func (s shape) lookUp(into uint32) expr.Any {
	return &expr.Lookup{SourceRegister: 1, DestRegister: into, IsDestRegSet: true, SetName: s.name()}
}

// dnatToTarget sends a connection to the one backend of its address.
func (f family) dnatToTarget() terms {
	return terms{
		f.load(f.destinationAt),
		f.shape(whole).lookUp(1),
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: uint32(f.protocol), RegAddrMin: 1},
	}
}

// snatFromTarget has such a backend leave from its address.
func (f family) snatFromTarget() terms {
	return append(terms{f.load(f.sourceAt)}, f.snat(f.shape(unported).lookUp(1))...)
}

// snatToBlock has a source leave from its address and its block of ports.
func (f family) snatToBlock() terms {
	loadSource := f.load(f.sourceAt)
	return terms{
		loadSource, f.shape(highest).lookUp(3),
		loadSource, f.shape(lowest).lookUp(2),
		loadSource, f.shape(leaving).lookUp(1),
		&expr.NAT{
			Type:        expr.NATTypeSourceNAT,
			Family:      uint32(f.protocol),
			RegAddrMin:  1,
			RegProtoMin: 2,
			RegProtoMax: 3,
			Specified:   true,
		},
	}
}

// defineBalancing adds a shape's map and rule. That draws one of the backends, and looks it up with the address,
// the protocol and the span.
func (r *ruleset) defineBalancing(s shape) {
	r.addSet(s.set())
	// The mark is set between the lookup and the translation, in a register that neither uses.
	makePublic := terms{
		&expr.Ct{Register: 4, Key: expr.CtKeyMARK},
		&expr.Bitwise{SourceRegister: 4, DestRegister: 4, Len: 4, Mask: word(^r.mark.public()), Xor: word(r.mark.public())},
		&expr.Ct{Register: 4, Key: expr.CtKeyMARK, SourceRegister: true},
	}
	f := s.family()
	rule := r.rulesOf(&nftables.Chain{Table: r.table, Name: arrivalsChain})
	rule(f.matchFamily(), f.loadSpan(s.bits), s.drawBackend(), terms{s.lookUp(1)}, makePublic, s.dnatToBackend())
}

// drawBackend puts the number of a backend after what loadSpan has loaded.
func (s shape) drawBackend() terms {
	f := s.family()
	register := f.registerAfterAddress() + 2
	if !s.sticky {
		return terms{&expr.Numgen{Register: register, Type: unix.NFT_NG_RANDOM, Modulus: uint32(s.backends)}}
	}
	return terms{
		&expr.Payload{DestRegister: register, Base: expr.PayloadBaseNetworkHeader, Offset: f.sourceAt, Len: f.size},
		&expr.Hash{
			Type:           expr.HashTypeJenkins,
			SourceRegister: register,
			DestRegister:   register,
			Length:         f.size,
			Modulus:        uint32(s.backends),
			// Without a seed the kernel picks one for each rule, and clients would move at a restart.
			Seed: 1,
		},
	}
}

// dnatToBackend sends a connection to the backend that was looked up.
func (s shape) dnatToBackend() terms {
	f := s.family()
	nat := &expr.NAT{Type: expr.NATTypeDestNAT, Family: uint32(f.protocol), RegAddrMin: 1}
	if !s.keepsPort {
		nat.RegProtoMin = f.registerAfterAddress()
		nat.Specified = true
	}
	return terms{nat}
}
