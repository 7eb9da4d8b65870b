package hostnet

import (
	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// terms is a part of a rule. The kernel runs a rule's expressions in order, and they pass values through registers:
// one loads a field of the packet, and the next masks it, compares it or looks it up. A failed test ends the rule.
// Each test loads its own value into register 1, so tests can be joined freely. A key or a value of several
// fields goes on in the 4-byte registers that follow: see registerAfterAddress.
type terms = []expr.Any

// family is how rules tell IPv4 and IPv6 apart.
type family struct {
	// name ends the names of the family's sets.
	name     string
	protocol byte
	// sourceAt and destinationAt are the offsets of the addresses in the IP header, and size is their length.
	sourceAt      uint32
	destinationAt uint32
	size          uint32
	keyType       nftables.SetDatatype
	// headers is the size of the IP and TCP headers together.
	headers int
}

var (
	ipv4 = family{
		name:          "4",
		protocol:      unix.NFPROTO_IPV4,
		sourceAt:      12,
		destinationAt: 16,
		size:          4,
		keyType:       nftables.TypeIPAddr,
		headers:       40,
	}
	ipv6 = family{
		name:          "6",
		protocol:      unix.NFPROTO_IPV6,
		sourceAt:      8,
		destinationAt: 24,
		size:          16,
		keyType:       nftables.TypeIP6Addr,
		headers:       60,
	}
	families = []family{ipv4, ipv6}
)

func (f family) is4() bool { return f.protocol == unix.NFPROTO_IPV4 }

// matchFamily matches the packets of the family.
func (f family) matchFamily() terms { return metaIs(expr.MetaKeyNFPROTO, f.protocol) }

func (f family) load(at uint32) expr.Any {
	return &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: at, Len: f.size}
}

// registerAfterAddress is the first word that is free once register 1 has an address.
func (f family) registerAfterAddress() uint32 { return unix.NFT_REG32_00 + f.size/4 }

func (f family) from(set string) terms {
	return terms{f.load(f.sourceAt), &expr.Lookup{SourceRegister: 1, SetName: set + f.name}}
}

func (f family) to(set string) terms {
	return terms{f.load(f.destinationAt), &expr.Lookup{SourceRegister: 1, SetName: set + f.name}}
}

// snat gives a connection the source that load yields. No later chain can then change it.
func (f family) snat(load expr.Any) terms {
	return terms{load, &expr.NAT{Type: expr.NATTypeSourceNAT, Family: uint32(f.protocol), RegAddrMin: 1}}
}

func isSYN() terms {
	const (
		flagsAt = 13
		syn     = 0x02
	)
	return append(metaIs(expr.MetaKeyL4PROTO, unix.IPPROTO_TCP),
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: flagsAt, Len: 1},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 1, Mask: []byte{syn}, Xor: []byte{0}},
		equals(syn),
	)
}

// clampMSS lowers the segment size that a SYN offers. The kernel never raises it.
func (f family) clampMSS(mtu int) terms {
	const maxSegmentOption = 2
	return terms{
		&expr.Immediate{Register: 1, Data: binaryutil.BigEndian.PutUint16(uint16(mtu - f.headers))},
		&expr.Exthdr{SourceRegister: 1, Op: expr.ExthdrOpTcpopt, Type: maxSegmentOption, Offset: 2, Len: 2},
	}
}

func equals(data ...byte) expr.Any { return &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: data} }

func metaIs(key expr.MetaKey, data ...byte) terms {
	return terms{&expr.Meta{Key: key, Register: 1}, equals(data...)}
}

func cameBy(device string) terms { return metaIs(expr.MetaKeyIIFNAME, append([]byte(device), 0)...) }

func leavesBy(device string) terms { return metaIs(expr.MetaKeyOIFNAME, append([]byte(device), 0)...) }

// not inverts only the last comparison or lookup of a test, so not(toPort(...)) still requires the protocol.
// It changes that expression in place: do not use the argument again.
func not(test terms) terms {
	switch last := test[len(test)-1].(type) {
	case *expr.Cmp:
		last.Op = expr.CmpOpNeq
	case *expr.Lookup:
		last.Invert = true
	}
	return test
}

func toPort(protocol byte, port uint16) terms {
	return append(metaIs(expr.MetaKeyL4PROTO, protocol), loadDestinationPort(1), equals(portBytes(port)...))
}

func loadDestinationPort(register uint32) expr.Any {
	return &expr.Payload{DestRegister: register, Base: expr.PayloadBaseTransportHeader, Offset: 2, Len: 2}
}

func portBytes(port uint16) []byte { return binaryutil.BigEndian.PutUint16(port) }

// paddedPort is a port as a part of a key or a value, each of which fills whole words.
func paddedPort(port uint16) []byte { return append(portBytes(port), 0, 0) }

func word(value uint32) []byte { return binaryutil.NativeEndian.PutUint32(value) }

func bitwise(mask, xor uint32) expr.Any {
	return &expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: word(mask), Xor: word(xor)}
}

func established() terms { return inState(expr.CtStateBitESTABLISHED | expr.CtStateBitRELATED) }

func isNew() terms { return inState(expr.CtStateBitNEW) }

// inState matches a connection that is in any of the states.
func inState(states uint32) terms {
	inNone := terms{&expr.Ct{Register: 1, Key: expr.CtKeySTATE}, bitwise(states, 0), equals(word(0)...)}
	return not(inNone)
}

func isReply() terms { return terms{&expr.Ct{Register: 1, Key: expr.CtKeyDIRECTION}, equals(1)} }

func hasConnectionMark(bits uint32) terms {
	return terms{&expr.Ct{Register: 1, Key: expr.CtKeyMARK}, bitwise(bits, 0), equals(word(bits)...)}
}

func addConnectionMark(bits uint32) terms {
	return terms{
		&expr.Ct{Register: 1, Key: expr.CtKeyMARK},
		bitwise(^bits, bits),
		&expr.Ct{Register: 1, Key: expr.CtKeyMARK, SourceRegister: true},
	}
}

func hasPacketMark(bit uint32) terms {
	return terms{&expr.Meta{Key: expr.MetaKeyMARK, Register: 1}, bitwise(bit, 0), equals(word(bit)...)}
}

// setPacketMark changes only the bits of mask.
func setPacketMark(mask, value uint32) terms {
	return terms{
		&expr.Meta{Key: expr.MetaKeyMARK, Register: 1},
		bitwise(^mask, value),
		&expr.Meta{Key: expr.MetaKeyMARK, Register: 1, SourceRegister: true},
	}
}

func jumpTo(chain string) terms { return terms{&expr.Verdict{Kind: expr.VerdictJump, Chain: chain}} }

var (
	accept = terms{&expr.Verdict{Kind: expr.VerdictAccept}}
	drop   = terms{&expr.Verdict{Kind: expr.VerdictDrop}}
)
