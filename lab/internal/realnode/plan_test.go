package realnode

import (
	"net/netip"
	"slices"
	"testing"
)

func TestAddressPlan(t *testing.T) {
	hub := Node{Site: Site{Name: "hub"}}
	dualStack := Node{Site: Site{Name: "edge", Index: 2, DualStack: true}, Index: 1}
	likeK3s := Node{Site: Site{Name: "edge", Index: 2, SameCIDRs: true}}
	inCloud := Node{Site: Site{Name: "hub", Profile: Cloud}, Index: 1}
	tests := []struct {
		node Node
		// want is the name, the addresses, the pod ranges and the service ranges.
		want []string
	}{
		{hub, []string{"hub", "203.0.113.10", "10.100.0.0/24", "10.200.0.0/16"}},
		{dualStack, []string{
			"edge.node-2",
			"192.168.2.11,fd00:192:2::11",
			"10.102.1.0/24,fd00:10:102:1::/64",
			"10.202.0.0/16,fd00:10:202::/112",
		}},
		{inCloud, []string{"hub.node-2", "172.31.0.11", "10.100.1.0/24", "10.200.0.0/16"}},
		{likeK3s, []string{"edge", "192.168.1.10", "10.42.0.0/24", "10.43.0.0/16"}},
	}
	for _, test := range tests {
		node := test.node
		got := []string{node.Name(), commaList(node.Addresses()), commaList(node.podRanges()), commaList(node.Site.ServiceRanges())}
		if !slices.Equal(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestTheLargestLabHasNoOverlappingRanges(t *testing.T) {
	var taken []netip.Prefix
	for index := range MaxSites {
		site := Site{Index: index, NodeCount: MaxNodes, DualStack: true, Profile: IPAM}
		ranges := site.ServiceRanges()
		for _, node := range site.Nodes() {
			ranges = append(ranges, node.podRanges()...)
			ranges = append(ranges, node.podCIDRs()...)
		}
		for _, prefix := range ranges {
			if slices.ContainsFunc(taken, prefix.Overlaps) {
				t.Fatalf("%s of site %d is taken", prefix, index)
			}
			taken = append(taken, prefix)
		}
	}
}
