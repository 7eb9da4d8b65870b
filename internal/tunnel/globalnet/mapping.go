// Package globalnet decides at which addresses a cluster is known to the others, and translates them.
// It does no I/O.
package globalnet

import (
	"cmp"
	"fmt"
	"math/big"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"skerry.dev/skerry/internal/netutil/cidr"
)

// Pair is one of a cluster's ranges, and the range of the same size at which the others reach it.
type Pair struct{ Own, Public netip.Prefix }

// Mapping has a pair for each of a cluster's ranges. Both sides are equal where the cluster keeps its addresses.
type Mapping []Pair

// largestFirst is the order in which ranges fill a block with no gap.
func largestFirst(ranges []netip.Prefix) []netip.Prefix {
	return slices.SortedFunc(slices.Values(ranges), func(a, b netip.Prefix) int {
		return cmp.Or(
			cmp.Compare(a.Addr().BitLen(), b.Addr().BitLen()),
			cmp.Compare(a.Bits(), b.Bits()),
			a.Addr().Compare(b.Addr()),
		)
	})
}

// Layout places a cluster's ranges in its blocks, of which it has at most one for each family.
// The hub and the cluster's gateway both work it out, so it must never change.
func Layout(ranges, blocks []netip.Prefix) (Mapping, error) {
	var mapping Mapping
	next := map[netip.Prefix]netip.Addr{}
	for _, block := range blocks {
		next[block] = block.Addr()
	}
	for _, own := range largestFirst(ranges) {
		is4 := own.Addr().Is4()
		ofFamily := cidr.OfFamily(blocks, is4)
		if len(ofFamily) == 0 {
			mapping = append(mapping, Pair{Own: own, Public: own})
			continue
		}
		block := ofFamily[0]
		public := netip.PrefixFrom(next[block], own.Bits())
		fits := own.Bits() >= block.Bits() && block.Contains(public.Addr())
		if !fits {
			return nil, fmt.Errorf("the global block %s is too small for %s", block, cidr.Join(cidr.OfFamily(ranges, is4)))
		}
		next[block] = netipx.PrefixLastIP(public).Next()
		mapping = append(mapping, Pair{Own: own, Public: public})
	}
	return mapping, nil
}

// blockBits is the length of the smallest prefix that holds ranges of one family.
func blockBits(ranges []netip.Prefix) int {
	one := big.NewInt(1)
	width := ranges[0].Addr().BitLen()
	total := new(big.Int)
	for _, prefix := range ranges {
		size := new(big.Int).Lsh(one, uint(width-prefix.Bits()))
		total.Add(total, size)
	}
	lastOffset := new(big.Int).Sub(total, one)
	return max(0, width-lastOffset.BitLen())
}

// Subnets returns the public ranges.
func (m Mapping) Subnets() []netip.Prefix {
	var subnets []netip.Prefix
	for _, pair := range m {
		subnets = append(subnets, pair.Public)
	}
	return subnets
}

// ToPublic returns the address at which the others reach one of the cluster's. Any other address stays as it is.
func (m Mapping) ToPublic(address netip.Addr) netip.Addr {
	for _, pair := range m {
		if pair.Own.Contains(address) {
			return cidr.Move(address, pair.Own, pair.Public)
		}
	}
	return address
}

// ToOwn is the inverse of ToPublic.
func (m Mapping) ToOwn(address netip.Addr) netip.Addr {
	for _, pair := range m {
		if pair.Public.Contains(address) {
			return cidr.Move(address, pair.Public, pair.Own)
		}
	}
	return address
}
