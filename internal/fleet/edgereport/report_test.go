package edgereport

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
)

func TestTheLimitOnAReport(t *testing.T) {
	instance := &fleetv1.PhysicalInstance{}
	instance.Status.Tunnel = &fleetv1.Link{Connected: true, Subnets: []string{"10.1.0.0/16"}}
	believed := func(text string) []Workload {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{fleetv1.EdgeReportAnnotation: text}}}
		return FromLease(instance, lease).Workloads
	}
	report := Report{Routers: []netip.Addr{netip.MustParseAddr("10.1.0.1")}}
	for i := range 100_000 {
		report.Workloads = append(report.Workloads, Workload{Namespace: "a", Hostnames: []string{fmt.Sprint(i, ".example.com")}})
	}
	text := report.Encode()
	kept := believed(text)
	if len(text) < MaxSize*8/10 || len(kept) == 0 || kept[0].Hostnames[0] != "0.example.com" {
		t.Errorf("%d bytes hold %d workloads", len(text), len(kept))
	}
	if kept := believed(text + strings.Repeat(" ", MaxSize)); len(kept) > 0 {
		t.Errorf("the hub took %d workloads from a report past the limit", len(kept))
	}
}

func TestManyBackendsLeaveRoomForTheHostNames(t *testing.T) {
	report := Report{Workloads: []Workload{{Namespace: "a", Hostnames: []string{"play"}}}}
	for i := range 10_000 {
		report.Backends = append(report.Backends, Workload{Namespace: "a", Backend: fmt.Sprint("plots-", i)})
	}
	kept := reportIn(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		fleetv1.EdgeReportAnnotation: report.Encode(),
	}}})
	if len(kept.Workloads) != 1 || len(kept.Backends) == 0 {
		t.Errorf("the report has %d workloads and %d backends", len(kept.Workloads), len(kept.Backends))
	}
}
