package router

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

func TestAReservedNameLeadsToNoOtherNamespacesWildcard(t *testing.T) {
	reservation := minecraftv1.HostnameReservation{
		Spec: minecraftv1.HostnameReservationSpec{Namespace: "a", Hostnames: []minecraftv1.Hostname{"*.shop.test", "play.own"}},
	}
	state := hostnames.State{
		Workloads:    []hostnames.Workload{fleetNamed("b", "wide", "*.test", "*"), fleetNamed("a", "own", "*.own")},
		Reservations: []minecraftv1.HostnameReservation{reservation},
	}
	table := tableFor(nil, state.Workloads, state.Decide())
	table.closeReserved(state.Decide())
	for host, want := range map[string]string{
		"x.shop.test": "HostnameReservation/",
		"other.test":  "MinecraftDeployment/b/wide",
		"play.own":    "MinecraftDeployment/a/own",
	} {
		if got := table.lookup(host).Name; got != want {
			t.Errorf("%s leads to %s", host, got)
		}
	}
}

func TestANameThatAnEdgeServesByAPatternStaysItsOwn(t *testing.T) {
	member := placed("games", 2020)
	member.HeldOnly = true
	holder := reportingEdge(t, "holder", "127.0.0.1", edgereport.Workload{Namespace: "games", Free: 1}, member)
	placedLater := fleetv1.PlacedHostname{Name: "play", Namespace: "rival", Since: metav1.Now()}
	rival := reportingEdge(t, "rival", "127.0.0.2", edgereport.Workload{Namespace: "rival", Free: 1}, placedLater)
	state := hostnames.State{
		Edges:   []fleetv1.PhysicalInstance{*holder.PhysicalInstance, *rival.PhysicalInstance},
		Records: []minecraftv1.HostnameRecord{{ObjectMeta: metav1.ObjectMeta{Name: "skerry.started"}}},
	}
	route := func() *Route {
		table := tableFor(nil, nil, state.Decide())
		table.addEdges([]edgereport.Edge{holder, rival}, state.Decide(), 1)
		return table["play"]
	}
	if got := route(); got != nil {
		t.Fatalf("with no pattern, the name leads to %+v", got)
	}
	holder.Spec.Hostnames = []minecraftv1.Hostname{"*"}
	if got := route(); len(got.Backends) != 1 || got.Backends[0].Address != "127.0.0.1:1" {
		t.Fatalf("the name leads to %+v", got)
	}
}
