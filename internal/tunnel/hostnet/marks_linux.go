package hostnet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/tunnel/contract"
)

const (
	// publicBit tells public connections from the gateway's others. Without the Mark beside it, it means nothing.
	publicBit = 0x08
	// masqueradeMark is kube-proxy's. Left on, it would pass to the overlay's outer packet.
	masqueradeMark = 0x4000
)

// spareMarks are tried in turn on a node where another program routes by the wanted one.
var spareMarks = []Mark{DefaultMark, 0x04, 0x02, 0x01}

// public is what the mark of a connection has if that passes a public address.
func (m Mark) public() uint32 { return uint32(m) | publicBit }

func (m Mark) isPassed() terms   { return hasConnectionMark(uint32(m)) }
func (m Mark) isPublic() terms   { return hasConnectionMark(m.public()) }
func (m Mark) makePublic() terms { return addConnectionMark(m.public()) }
func (m Mark) isOnPacket() terms { return hasPacketMark(uint32(m)) }
func (m Mark) putOnPacket() terms {
	return setPacketMark(uint32(m), uint32(m))
}

// usedBy is true if a routing rule asks for the bit, or for a part of the mark that has it.
func (m Mark) usedBy(rule netlink.Rule) bool {
	const wholeMark = ^uint32(0)
	if rule.Mask == nil {
		return false
	}
	if *rule.Mask == wholeMark {
		return rule.Mark&uint32(m) != 0
	}
	return *rule.Mask&uint32(m) != 0
}

// chooseMark returns a bit that no other program routes by. Marks never leave a node, so each can have its own.
// conflict is set unless the wanted one is free.
func chooseMark(wanted Mark, rules []netlink.Rule) (chosen Mark, conflict error) {
	foreign := slices.DeleteFunc(slices.Clone(rules), isOwnRule)
	at := slices.IndexFunc(foreign, wanted.usedBy)
	if at < 0 {
		return wanted, nil
	}
	rule := foreign[at]
	obstacle := contract.Obstacle{
		Kind: contract.InMarks,
		Cause: fmt.Sprintf("another program's routing rule %d (fwmark %#x/%#x) %s %#x",
			rule.Priority, rule.Mark, *rule.Mask, fleetv1.MarkInUse, uint32(wanted)),
		Cure: "set spec.tunnel.packetMark in this cluster's ConnectionHub to a free bit",
	}
	for _, spare := range spareMarks {
		if !slices.ContainsFunc(foreign, spare.usedBy) {
			obstacle.Cause += fmt.Sprintf(", so the gateway takes %#x on this node for now", uint32(spare))
			return spare, obstacle
		}
	}
	return wanted, obstacle
}

// loadedPublicMark returns what the firewall that is in the kernel knows public connections by, or 0 if there is none.
func loadedPublicMark(conn *nftables.Conn) (uint32, error) {
	rules, err := conn.GetRules(tunnelTable, &nftables.Chain{Name: sourcesChain})
	if err != nil || len(rules) == 0 {
		return 0, err
	}
	for _, term := range rules[0].Exprs {
		if test, ok := term.(*expr.Bitwise); ok {
			return binaryutil.NativeEndian.Uint32(test.Mask), nil
		}
	}
	return 0, nil
}

// remark gives the next mark to the connections that have the former, so that a change of the mark ends none.
// One failure does not stop the rest.
func remark(former, next uint32) error {
	if former == 0 || former == next {
		return nil
	}
	var errs []error
	for _, family := range []netlink.InetFamily{unix.AF_INET, unix.AF_INET6} {
		flows, err := netlink.ConntrackTableList(netlink.ConntrackTable, family)
		if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
			errs = append(errs, fmt.Errorf("listing the connections: %w", err))
		}
		for _, flow := range flows {
			// The library can name only a flow with ports.
			hasPorts := flow.Forward.DstPort != 0
			hasFormer := flow.Mark&former == former
			hasNext := flow.Mark&next == next
			if !hasPorts || !hasFormer || hasNext {
				continue
			}
			flow.Mark |= next
			flow.ProtoInfo = nil
			// A flow may have ended since the listing.
			if err := netlink.ConntrackUpdate(netlink.ConntrackTable, family, flow); err != nil && !errors.Is(err, unix.ENOENT) {
				errs = append(errs, fmt.Errorf("changing a connection's mark: %w", err))
			}
		}
	}
	return errors.Join(errs...)
}
