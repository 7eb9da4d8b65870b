package router

import (
	"io"
	"net/netip"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

var (
	isReady    = []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}}
	gameUp     = minecraftv1.MinecraftServerStatus{Ready: true, PodIP: "10.0.0.1", Port: 1, MaxPlayers: 5, Conditions: isReady}
	gameAsleep = minecraftv1.MinecraftServerStatus{Ready: true, SleepStatus: minecraftv1.SleepStatus{Asleep: true}}
	gameDown   = minecraftv1.MinecraftServerStatus{}
)

func placeOf(role minecraftv1.WorldRole, final bool) *minecraftv1.WorldPlace {
	return &minecraftv1.WorldPlace{Role: role, Move: &minecraftv1.MoveOrder{Final: final}}
}

func TestWhatACopyReportsAtEachStepOfAMove(t *testing.T) {
	type offer struct {
		free                       int32
		wakeable, starting, moving bool
	}
	for name, step := range map[string]struct {
		home *minecraftv1.WorldPlace
		game minecraftv1.MinecraftServerStatus
		want offer
	}{
		"a source that copies":          {placeOf(minecraftv1.RoleSource, false), gameUp, offer{free: 5}},
		"a source that sleeps":          {placeOf(minecraftv1.RoleSource, false), gameAsleep, offer{wakeable: true}},
		"a target of the bulk":          {placeOf(minecraftv1.RoleTarget, false), gameDown, offer{}},
		"a target that was asleep":      {placeOf(minecraftv1.RoleTarget, false), gameAsleep, offer{}},
		"a closed source":               {placeOf(minecraftv1.RoleSource, true), gameDown, offer{starting: true, moving: true}},
		"a closed source, asleep":       {placeOf(minecraftv1.RoleSource, true), gameAsleep, offer{moving: true}},
		"a target of the rest":          {placeOf(minecraftv1.RoleTarget, true), gameDown, offer{moving: true}},
		"a new home that starts":        {placeOf(minecraftv1.RoleArriving, true), gameDown, offer{starting: true, moving: true}},
		"a new home that sleeps":        {placeOf(minecraftv1.RoleArriving, true), gameAsleep, offer{wakeable: true, moving: true}},
		"a new home that is ready":      {placeOf(minecraftv1.RoleArriving, true), gameUp, offer{free: 5}},
		"a copy left behind that is up": {placeOf(minecraftv1.RoleLeftBehind, true), gameUp, offer{}},
	} {
		server := &minecraftv1.MinecraftServer{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: "isle-1"}, Status: step.game}
		server.Labels = map[string]string{minecraftv1.StatefulSetLabel: "isle"}
		server.Spec = minecraftv1.MinecraftServerSpec{Home: step.home, Sleep: &minecraftv1.Sleep{}}
		server.Spec.Hostnames = []minecraftv1.Hostname{"isle-1.test"}
		set := &minecraftv1.MinecraftStatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: "isle"}}
		set.Spec.Hostnames = []minecraftv1.Hostname{"any.test"}
		set.Spec.Sleep = &minecraftv1.Sleep{}
		set.Spec.Share = &minecraftv1.Share{Members: []minecraftv1.SharedMember{{Ordinal: 1, Home: step.home}}}

		reported := ReportedWorkloads(hostnames.State{Workloads: []hostnames.Workload{set, server}})
		if len(reported) != 2 {
			t.Fatalf("%s: the report has %+v", name, reported)
		}
		for _, w := range reported {
			if got := (offer{w.Free, w.Wakeable, w.Starting, w.Moving}); got != step.want {
				t.Errorf("%s: %s is reported as %+v", name, w.Hostnames, got)
			}
		}
	}
}

func TestAJoinerIsToldOfAMoveThatOutlastsTheHold(t *testing.T) {
	_, edge := startEdgeRouter(t, loopback, Table{"play": {Moving: true}})
	reported := reportingEdge(t, "edge", "127.0.0.1", edgereport.Workload{Namespace: "games", Moving: true}, placed("games", 2020))
	for name, table := range map[string]Table{
		"on the server's cluster":     {"play": {Moving: true}},
		"at the hub":                  hubTable([]edgereport.Edge{reported}, 1),
		"at the hub, before a report": {"play": {Backends: []Backend{edgeAt(edge)}}},
	} {
		_, entrance := startRouter(t, Options{Hold: time.Millisecond}, table)
		if got := readRefusal(t, send(t, entrance, login("play", "alex"))); !strings.Contains(got, "is moving. Join again") {
			t.Errorf("%s, a player is told %q", name, got)
		}
		if got := ping(t, entrance, "play"); got.Version.Name != MovingName {
			t.Errorf("%s, the list shows %+v", name, got)
		}
	}
}

func TestAJoinerAtTheHubIsHeldThroughAGapInTheReports(t *testing.T) {
	source := listen(t)
	_, target := startEdgeRouter(t, loopback, fixedTable(t, false, "play="+startLobby(t, "arrived", 1)))
	stale := Table{"play": {Backends: []Backend{edgeAt(source.Addr().String())}}}
	hub, entrance := startRouter(t, Options{Hold: time.Minute}, stale)
	player := send(t, entrance, login("play", "alex"))

	// The source says once that it has closed, and then has nothing to say. No report ever mentions the move.
	for _, answer := range [][]byte{{answerMoving}, nil, nil} {
		conn, err := source.Accept()
		if err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write(answer)
		if len(answer) > 0 {
			_, _ = io.Copy(io.Discard, conn)
		}
		hub.SetTable(stale)
		conn.Close()
	}
	source.Close()
	hub.SetTable(Table{})
	hub.SetTable(Table{"play": {Backends: []Backend{edgeAt(target)}}})
	if got := readRefusal(t, player); got != "" {
		t.Fatal(got)
	}
}

func TestAMembersNameLeadsToTheEdgeThatHasIt(t *testing.T) {
	member := fleetv1.PlacedHostname{Name: "play", Namespace: "games", Member: true}
	holder := reportingEdge(t, "holder", "127.0.0.1", edgereport.Workload{Namespace: "games", Free: 1}, member)
	target := reportingEdge(t, "target", "127.0.0.2", edgereport.Workload{Namespace: "games"}, member)
	other := reportingEdge(t, "other", "127.0.0.3", edgereport.Workload{}, member)
	other.Workloads = nil
	route := hubTable([]edgereport.Edge{holder, other, target}, 1)["play"]
	if len(route.Backends) != 1 || route.Backends[0].Address != netip.AddrPortFrom(holder.Routers[0], 1).String() {
		t.Errorf("the name leads to %+v", route)
	}
}
