// Package cidr reads, writes and compares lists of address ranges.
package cidr

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"go4.org/netipx"
)

// Parse reads CIDRs. Each text may be a list, with commas.
func Parse(texts ...string) ([]netip.Prefix, error) {
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	var prefixes []netip.Prefix
	for _, text := range strings.FieldsFunc(strings.Join(texts, ","), isSeparator) {
		prefix, err := netip.ParsePrefix(text)
		if err != nil || prefix.Addr().Is4In6() {
			return nil, fmt.Errorf("%.60q is not a CIDR such as 10.42.0.0/16", text)
		}
		prefixes = append(prefixes, prefix.Masked())
	}
	return prefixes, nil
}

// Texts never returns nil, as upstream's schemas refuse null for a list.
func Texts(prefixes []netip.Prefix) []string {
	texts := make([]string, len(prefixes))
	for i, prefix := range prefixes {
		texts[i] = prefix.String()
	}
	return texts
}

// Join is the inverse of Parse.
func Join(prefixes []netip.Prefix) string { return strings.Join(Texts(prefixes), ",") }

// Host returns the prefix that holds just one address.
func Host(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

// Subtract returns the addresses that are in some of from and in none of holes.
func Subtract(from, holes []netip.Prefix) *netipx.IPSet {
	var builder netipx.IPSetBuilder
	for _, prefix := range from {
		builder.AddPrefix(prefix)
	}
	for _, prefix := range holes {
		builder.RemovePrefix(prefix)
	}
	set, _ := builder.IPSet() // It only complains of invalid prefixes, which it leaves out.
	return set
}

// Overlap returns the first of these that overlaps one of those.
func Overlap(these, those []netip.Prefix) (netip.Prefix, bool) {
	for _, prefix := range these {
		if slices.ContainsFunc(those, prefix.Overlaps) {
			return prefix, true
		}
	}
	return netip.Prefix{}, false
}

// Holds says whether an address is in one of the prefixes.
func Holds(prefixes []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// OfFamily returns the IPv4 prefixes, or the IPv6 ones.
func OfFamily(prefixes []netip.Prefix, is4 bool) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(prefixes), func(prefix netip.Prefix) bool { return prefix.Addr().Is4() != is4 })
}

// Move returns the address that has the same place in another range of the same size.
func Move(address netip.Addr, from, to netip.Prefix) netip.Addr {
	moved := address.As16()
	fromBytes := from.Addr().As16()
	toBytes := to.Addr().As16()
	for i := range moved {
		moved[i] ^= fromBytes[i] ^ toBytes[i]
	}
	return netip.AddrFrom16(moved).Unmap()
}
