package edgereport

import (
	"fmt"
	"net/netip"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
)

func TestRoutersAreReportedAsTheHubReachesThem(t *testing.T) {
	routers := AddressesOf([]corev1.Pod{
		{Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: "10.42.0.9"}}}},
		{Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: "fd00::5"}, {IP: "10.42.0.5"}}}},
	})
	ipv4 := fleetv1.MappedRange{Own: "10.42.0.0/16", Public: "242.1.0.0/16"}
	ipv6 := fleetv1.MappedRange{Own: "fd00::/64", Public: "fd00::/64"}
	for name, test := range map[string]struct {
		ranges []fleetv1.MappedRange
		want   string
	}{
		"no tunnel":     {nil, "[]"},
		"both families": {[]fleetv1.MappedRange{ipv6, ipv4}, "[242.1.0.5 242.1.0.9]"},
		"only IPv6":     {[]fleetv1.MappedRange{ipv6}, "[fd00::5]"},
	} {
		if got := fmt.Sprint(inTunnel(routers, test.ranges)); got != test.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestOnlyAHubOnLoopbackBelievesLoopbackAddresses(t *testing.T) {
	var report Report
	for _, router := range []string{"10.1.0.1", "10.2.0.1", "127.0.0.9", "::ffff:127.0.0.9"} {
		report.Routers = append(report.Routers, netip.MustParseAddr(router))
	}
	lease := &coordinationv1.Lease{}
	lease.Annotations = map[string]string{fleetv1.EdgeReportAnnotation: report.Encode()}
	subnets := []string{"10.1.0.0/16", "127.0.0.0/8"}
	for _, test := range []struct {
		hub  string
		link *fleetv1.Link
		want string
	}{
		{"", nil, "[]"},
		{"10.0.0.5", nil, "[]"},
		{"10.0.0.5", &fleetv1.Link{Subnets: subnets}, "[]"},
		{"10.0.0.5", &fleetv1.Link{Subnets: subnets, Connected: true}, "[10.1.0.1]"},
		{"127.1.0.5", nil, "[127.0.0.9 ::ffff:127.0.0.9]"},
	} {
		t.Setenv("POD_IP", test.hub)
		instance := &fleetv1.PhysicalInstance{Status: fleetv1.PhysicalInstanceStatus{Tunnel: test.link}}
		if got := fmt.Sprint(FromLease(instance, lease).Routers); got != test.want {
			t.Errorf("a hub at %q with the link %+v believes %s", test.hub, test.link, got)
		}
	}
}
