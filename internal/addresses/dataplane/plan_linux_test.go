package dataplane

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/tunnel/gateway"
	"skerry.dev/skerry/internal/tunnel/hostnet"
)

func tcp(port int32) []apinetv1.Port { return []apinetv1.Port{{Protocol: "TCP", Port: port}} }

func forwardPort(port int32, backend apinetv1.IP) apinetv1.ForwardingSpec {
	forwarded := apinetv1.ForwardedPort{Port: tcp(port)[0], Backends: []apinetv1.Backend{{IP: backend}}}
	return apinetv1.ForwardingSpec{Ports: []apinetv1.ForwardedPort{forwarded}}
}

func TestAMemberPointsOnlyItsOwnAddressAtItsOwnSubnets(t *testing.T) {
	config := gateway.DataPlaneConfig{
		Members: map[string]gateway.Member{"edge": {Subnets: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}}},
		Nodes:   []netip.Prefix{netip.MustParsePrefix("192.0.2.10/32")},
		InUse:   tcp(2222),
	}
	forwardAll := apinetv1.ForwardingSpec{Target: "10.1.0.2"}
	foreignBlock := apinetv1.ForwardingSpec{Blocks: []apinetv1.Block{{Source: "10.2.0.2", Port: 1024, EndPort: 2047}}}
	tests := []struct {
		want    string
		holder  string
		address apinetv1.IP
		held    []apinetv1.Port
		spec    apinetv1.ForwardingSpec
	}{
		{"Forwarding", "edge", "192.0.2.1", nil, forwardAll},
		{"Forwarding", "edge", "192.0.2.10", tcp(80), forwardPort(80, "10.1.0.2")},
		{"NotHeld", "other", "192.0.2.1", nil, forwardPort(80, "10.1.0.2")},
		{"NotHeld", "edge", "192.0.2.1", tcp(80), forwardPort(81, "10.1.0.2")},
		{"NotHeld", "edge", "192.0.2.1", tcp(80), forwardAll},
		{"ForeignBackend", "edge", "192.0.2.1", nil, forwardPort(80, "10.2.0.2")},
		{"ForeignBackend", "edge", "192.0.2.1", nil, foreignBlock},
		{"SharedOnly", "edge", "192.0.2.10", nil, forwardAll},
		{"PortReserved", "edge", "192.0.2.10", tcp(2222), forwardPort(2222, "10.1.0.2")},
	}
	for _, test := range tests {
		allocation := &apinetv1.Allocation{Spec: apinetv1.AllocationSpec{
			IP:     test.address,
			Claims: []apinetv1.Claim{{Namespace: test.holder, Name: "a", Ports: test.held}},
		}}
		forwarding := apinetv1.Forwarding{ObjectMeta: metav1.ObjectMeta{Namespace: "edge", Name: "a"}, Spec: test.spec}

		plan := planAddress(config, allocation, []apinetv1.Forwarding{forwarding})

		ready := plan.forwardings[0].ready
		programmed := plan.site.Target.IsValid() || len(plan.site.Rules)+len(plan.site.Blocks) > 0
		if ready.Reason != test.want || programmed != ready.OK {
			t.Errorf("want %s, got %+v and %+v", test.want, ready, plan.site)
		}
	}
}

func TestAnAddressWithoutAnAllocationDoesNothing(t *testing.T) {
	forwarding := apinetv1.Forwarding{Spec: apinetv1.ForwardingSpec{IP: "192.0.2.1", Target: "10.1.0.2"}}
	plan := planAddress(gateway.DataPlaneConfig{}, &apinetv1.Allocation{}, []apinetv1.Forwarding{forwarding})
	if plan.site != nil || plan.forwardings[0].ready.Reason != "NotHeld" {
		t.Errorf("got %+v", plan)
	}
}

func TestARestrictedForwardingIsNeverProgrammedWithoutItsSources(t *testing.T) {
	config := gateway.DataPlaneConfig{
		Members: map[string]gateway.Member{"edge": {Subnets: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}}},
	}
	allocation := &apinetv1.Allocation{Spec: apinetv1.AllocationSpec{
		IP:     "192.0.2.1",
		Claims: []apinetv1.Claim{{Namespace: "edge", Name: "a"}},
	}}
	plan := func(spec apinetv1.ForwardingSpec, ranges ...string) (*hostnet.Site, status.Condition) {
		spec.IP = allocation.Spec.IP
		forwarding := apinetv1.Forwarding{
			ObjectMeta: metav1.ObjectMeta{Namespace: "edge", Name: "a"},
			Spec:       spec.Restrict(apinetv1.Sources{SourceRanges: ranges, NewConnectionsPerMinute: 5}),
		}
		planned := planAddress(config, allocation, []apinetv1.Forwarding{forwarding})
		return planned.site, planned.forwardings[0].ready
	}
	whole := apinetv1.ForwardingSpec{Target: "10.1.0.2"}
	want := hostnet.Sources{Ranges: []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}, PerMinute: 5}

	if site, ready := plan(whole, "198.51.100.0/24"); ready.Reason != "Restricted" || !reflect.DeepEqual(site.Sources, want) {
		t.Errorf("a target: got %+v and %+v", ready, site)
	}
	if site, ready := plan(forwardPort(80, "10.1.0.2"), "198.51.100.0/24"); !ready.OK || !reflect.DeepEqual(site.Rules[0].Sources, want) {
		t.Errorf("a port: got %+v and %+v", ready, site)
	}
	if _, ready := plan(whole, "2001:db8::/32"); !strings.Contains(ready.Message, "no source range is IPv4") {
		t.Errorf("another family: got %+v", ready)
	}
	if site, ready := plan(whole, "198.51.100.0/24", "10.0.0.0/33"); ready.Reason != "InvalidSources" || site.Target.IsValid() {
		t.Errorf("a bad range: got %+v and %+v", ready, site)
	}

	var wide apinetv1.ForwardingSpec
	for n := range int32(100) {
		port := forwardPort(1+600*n, "10.1.0.2").Ports[0]
		port.EndPort = port.Port.Port + 599
		wide.Ports = append(wide.Ports, port)
	}
	site, ready := plan(wide, slices.Repeat([]string{"198.51.100.0/24"}, apinetv1.MaxSourceRanges)...)
	if ready.Reason != "TooLarge" || len(site.Rules) == len(wide.Ports) {
		t.Errorf("too many entries: got %+v and %d rules", ready, len(site.Rules))
	}
}
