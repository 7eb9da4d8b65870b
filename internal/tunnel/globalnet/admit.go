package globalnet

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"go4.org/netipx"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/netutil/cidr"
)

// MaxRanges is the most pod and service ranges that a cluster can have.
const MaxRanges = 16

// DefaultRange4 and DefaultRange6 are for a family that a broker has no range of.
var (
	DefaultRange4 = netip.MustParsePrefix("242.0.0.0/8")
	DefaultRange6 = netip.MustParsePrefix("fdf2:5ce7::/32")
)

// private holds all that an edge may keep. With any other range, it would draw the others' internet traffic.
var private = func() *netipx.IPSet {
	// They are valid.
	ranges, _ := cidr.Parse("10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,198.18.0.0/15,fc00::/7")
	return cidr.Subtract(ranges, nil)
}()

// Member is what the hub knows of a cluster.
type Member struct {
	Name  string
	IsHub bool
	// Ranges hold its pods and Services, and Networks its nodes. Both are its own word.
	Ranges, Networks []netip.Prefix
	// Blocks are what it has been allocated, and Subnets what it may announce.
	Blocks, Subnets []netip.Prefix
}

// Policy is a broker's settings, and one member's wishes.
type Policy struct {
	Enabled bool
	Pools   []netip.Prefix
	// Wanted are blocks that the member's settings ask for.
	Wanted []netip.Prefix
	// FixedSize is set for upstream's engine, which needs a block of so many addresses whatever its ranges.
	FixedSize int64
}

// Grant is what a member gets.
type Grant struct {
	// Held are the member's blocks, and Used those of them that it is to map its ranges onto.
	Held, Used []netip.Prefix
	Subnets    []netip.Prefix
}

// Refusal says why a member gets nothing new.
type Refusal struct{ Reason, Message string }

func (r *Refusal) Error() string { return r.Message }

func refuse(reason, format string, args ...any) error {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Admit decides a member's addresses. What it grants overlaps nothing that the others have been granted.
func Admit(m Member, others []Member, policy Policy) (Grant, error) {
	if err := m.Validate(); err != nil {
		return Grant{}, err
	}
	if !policy.Enabled {
		return m.admitUnmapped(others)
	}
	var blocks []netip.Prefix
	for _, is4 := range []bool{true, false} {
		block, err := m.block(is4, others, policy)
		if err != nil {
			return Grant{}, err
		}
		if block.IsValid() {
			blocks = append(blocks, block)
		}
	}
	if policy.FixedSize > 0 {
		return Grant{Held: blocks, Used: blocks, Subnets: blocks}, nil
	}
	mapping, err := Layout(m.Ranges, blocks)
	if err != nil {
		return Grant{}, refuse(fleetv1.ReasonInvalidGlobalCIDR, "%v: ask for a larger one", err)
	}
	return Grant{Held: blocks, Used: blocks, Subnets: mapping.Subnets()}, nil
}

// admitUnmapped grants a member its own ranges, if they are free.
func (m Member) admitUnmapped(others []Member) (Grant, error) {
	// A member that is not in yet has no say, but for the hub, which all depend on.
	var settled []Member
	if !m.IsHub {
		for _, other := range others {
			if len(other.Subnets) > 0 || other.IsHub {
				settled = append(settled, other)
			}
		}
	}
	cause := cmp.Or(m.rangeConflict(m.Ranges, settled, false), m.grantConflict(m.Ranges, others))
	if cause != "" {
		return Grant{}, refuse(fleetv1.ReasonCIDROverlap, "%s: turn Globalnet on, or give the cluster other ranges", cause)
	}
	return Grant{Held: m.Blocks, Subnets: m.Ranges}, nil
}

// Validate refuses ranges that no hub admits.
func (m Member) Validate() error {
	if len(m.Ranges) > MaxRanges {
		return refuse(fleetv1.ReasonInvalidCIDR, "%s has more than %d pod and service ranges: set wider ones for it", m.Name, MaxRanges)
	}
	for i, prefix := range m.Ranges {
		overlapsEarlier := slices.ContainsFunc(m.Ranges[:i], prefix.Overlaps)
		if overlapsEarlier || !prefix.Addr().IsGlobalUnicast() {
			return refuse(fleetv1.ReasonInvalidCIDR,
				"%s's range %s overlaps another of its own, or is no range for pods: set its clusterCIDR and serviceCIDR", m.Name, prefix)
		}
	}
	return nil
}

// rangeConflict says why ranges cannot be reached as they are, or nothing.
func (m Member) rangeConflict(ranges []netip.Prefix, others []Member, withNetworks bool) string {
	for _, prefix := range ranges {
		if !m.IsHub && !private.ContainsPrefix(prefix) {
			return fmt.Sprintf("%s's range %s is not a private one", m.Name, prefix)
		}
	}
	for _, other := range others {
		theirs := other.Ranges
		if withNetworks {
			theirs = slices.Concat(theirs, other.Networks)
		}
		if prefix, found := cidr.Overlap(ranges, theirs); found {
			return fmt.Sprintf("%s's range %s overlaps one of %s", m.Name, prefix, other.Name)
		}
	}
	return ""
}

// grantConflict says which of ranges another member has been granted, or nothing.
func (m Member) grantConflict(ranges []netip.Prefix, others []Member) string {
	for _, other := range others {
		if prefix, found := cidr.Overlap(ranges, slices.Concat(other.Blocks, other.Subnets)); found {
			return fmt.Sprintf("%s's range %s overlaps one of %s", m.Name, prefix, other.Name)
		}
	}
	return ""
}
