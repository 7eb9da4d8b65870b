package router

import (
	"bufio"
	"bytes"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pires/go-proxyproto"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/hostnames"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

// startEdgeRouter serves a hub from the given subnets, and returns the router and its port.
func startEdgeRouter(t *testing.T, hub []netip.Prefix, table Table) (*Router, string) {
	r := &Router{}
	listener := listen(t)
	r.SetTable(table)
	r.SetHub(hub)
	go r.ServeTunnel(t.Context(), listener)
	return r, listener.Addr().String()
}

func edgeAt(address string) Backend {
	return Backend{Address: address, Hostname: "play", ProxyProtocol: true}
}

func startHubOver(t *testing.T, edges ...Backend) string {
	_, address := startRouter(t, Options{}, Table{"play": {Backends: edges}})
	return address
}

func TestTheHubTriesAnotherEdgeAndPassesThePlayersAddressOn(t *testing.T) {
	server := listen(t)
	fullServer := Backend{Address: server.Addr().String(), Players: 1, MaxPlayers: 1}
	_, full := startEdgeRouter(t, loopback, Table{"play": {Backends: []Backend{fullServer}}})
	_, open := startEdgeRouter(t, loopback, fixedTable(t, true, "play="+server.Addr().String()))
	opening := login("play", "alex")

	turnedAway := send(t, startHubOver(t, edgeAt(full)), opening)
	if got := readRefusal(t, turnedAway); !strings.Contains(got, "is full") {
		t.Fatalf("got %q", got)
	}

	hub := startHubOver(t, edgeAt(deadAddress(t)), edgeAt(full), edgeAt(open))
	client := send(t, hub, opening)
	conn, err := server.Accept()
	if err != nil {
		t.Fatal(err)
	}
	in := bufio.NewReader(conn)
	header, err := proxyproto.Read(in)
	if err != nil || header.SourceAddr.String() != client.LocalAddr().String() {
		t.Fatalf("got the header %+v, %v", header, err)
	}
	got := make([]byte, len(opening))
	if _, err := io.ReadFull(in, got); err != nil || !bytes.Equal(got, opening) {
		t.Fatalf("got %q, %v", got, err)
	}

	if err := mcproto.RefuseLogin(conn, "the server's own words"); err != nil {
		t.Fatal(err)
	}
	if got := readRefusal(t, client); !strings.Contains(got, "own words") {
		t.Fatalf("the answer did not arrive whole: %q", got)
	}
}

func TestAnEdgeServesOnlyItsHubAndOnlyWhatItReports(t *testing.T) {
	public := startLobby(t, "public", 9)
	private := startLobby(t, "private", 9)
	table := fixedTable(t, false, "*="+public, "secret="+private, "play="+private)
	table["play"].LocalOnly = true
	_, edge := startEdgeRouter(t, loopback, table)
	_, another := startEdgeRouter(t, []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}, fixedTable(t, false, "play="+private))
	_, hub := startRouter(t, Options{}, Table{"*": {Backends: []Backend{{Address: edge, Hostname: "*", ProxyProtocol: true}}}})
	for _, refusing := range []string{edge, another} {
		got := ping(t, startHubOver(t, edgeAt(refusing)), "play")
		if !strings.Contains(string(got.Description), "do not answer") {
			t.Errorf("got %+v", got)
		}
	}
	if got := ping(t, hub, "secret"); got.Description != "public" {
		t.Errorf("got %+v", got)
	}
}

// reportingEdge reports the name "play" for a namespace, to a hub on loopback.
func reportingEdge(t *testing.T, name, router string, w edgereport.Workload, placed ...fleetv1.PlacedHostname) edgereport.Edge {
	t.Setenv("POD_IP", "127.0.0.1")
	instance := &fleetv1.PhysicalInstance{ObjectMeta: metav1.ObjectMeta{Name: name}}
	instance.Status.Hostnames = placed
	status.Set(instance, skerrymeta.ConditionReady, status.True("Connected", ""))
	w.Hostnames = []string{"play"}
	report := edgereport.Report{Routers: []netip.Addr{netip.MustParseAddr(router)}, Workloads: []edgereport.Workload{w}}
	lease := &coordinationv1.Lease{}
	lease.Annotations = map[string]string{fleetv1.EdgeReportAnnotation: report.Encode()}
	return edgereport.FromLease(instance, lease)
}

func placed(namespace string, year int) fleetv1.PlacedHostname {
	return fleetv1.PlacedHostname{Name: "play", Namespace: namespace, Since: metav1.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// hubTable is that of a hub with these edges and workloads of its own.
func hubTable(edges []edgereport.Edge, port uint16, own ...hostnames.Workload) Table {
	state := hostnames.State{Workloads: own}
	for _, edge := range edges {
		state.Edges = append(state.Edges, *edge.PhysicalInstance)
	}
	decision := state.Decide()
	table := tableFor(nil, own, decision)
	table.addEdges(edges, decision, port)
	return table
}

func TestAnEdgeGetsOnlyTheNamesThatTheHubGaveIt(t *testing.T) {
	ours := edgereport.Workload{Namespace: "games", Players: 1, MaxPlayers: 5, Free: 4}
	theirs := edgereport.Workload{Namespace: "rival", Free: 4}
	listed := reportingEdge(t, "listed", "127.0.0.2", ours)
	listed.Spec.Hostnames = []minecraftv1.Hostname{"*"}
	latecomer := fleetNamed("latecomer", "own", "play")
	latecomer.CreationTimestamp = placed("", 2025).Since
	table := hubTable([]edgereport.Edge{
		reportingEdge(t, "placed", "127.0.0.1", ours, placed("games", 2020)),
		listed,
		reportingEdge(t, "also", "127.0.0.6", ours, placed("games", 2020)),
		reportingEdge(t, "unasked", "127.0.0.3", ours),
		reportingEdge(t, "younger", "127.0.0.4", theirs, placed("rival", 2021)),
		reportingEdge(t, "squatted", "127.0.0.5", theirs, placed("games", 2020)),
		reportingEdge(t, "elsewhere", "192.0.2.1", ours, placed("games", 2020)),
	}, 1, latecomer, readyServer(latecomer, "10.0.0.1"))
	var got []string
	for _, b := range table["play"].Backends {
		got = append(got, b.Address)
	}
	if !slices.Equal(got, []string{"127.0.0.1:1", "127.0.0.6:1"}) {
		t.Fatalf("got %v", got)
	}
	if players := table["play"].Players; players.Online != 2 || players.Max != 10 {
		t.Fatalf("got %+v", players)
	}

	unowned := hubTable([]edgereport.Edge{listed, reportingEdge(t, "unasked", "127.0.0.3", ours)}, 1)
	if len(unowned["play"].Backends) != 1 {
		t.Fatalf("got %+v", unowned["play"])
	}
}

func TestAnEdgeThatNeverStartsDoesNotKeepTheOthersAsleep(t *testing.T) {
	stuck := edgereport.Workload{Namespace: "games", Sleep: &minecraftv1.Sleep{}, Starting: true}
	asleep := edgereport.Workload{Namespace: "games", Sleep: &minecraftv1.Sleep{}, Wakeable: true}
	times := startTimes{}
	start := time.Now()
	for _, step := range []struct {
		after    time.Duration
		recheck  time.Duration
		wakeable bool
	}{
		{after: 0, recheck: startTimeout},
		{after: time.Second, recheck: startTimeout - time.Second},
		{after: startTimeout, wakeable: true},
	} {
		table := hubTable([]edgereport.Edge{
			reportingEdge(t, "stuck", "127.0.0.1", stuck, placed("games", 2020)),
			reportingEdge(t, "asleep", "127.0.0.2", asleep, placed("games", 2020)),
		}, 1)
		recheck := times.allowWakeIfStuck(table, start.Add(step.after))
		wakeable := table["play"].Wake != nil
		if recheck != step.recheck || wakeable != step.wakeable {
			t.Errorf("after %s: a recheck in %s, and wakeable is %t", step.after, recheck, wakeable)
		}
	}
}

func TestAJoinAtTheHubWakesAnEdge(t *testing.T) {
	wake, woken := recordingWake()
	edge, address := startEdgeRouter(t, loopback, Table{"play": {Wake: wake}})
	port := netip.MustParseAddrPort(address).Port()
	tableWith := func(w edgereport.Workload) Table {
		w.Namespace = "games"
		w.Sleep = &minecraftv1.Sleep{MOTD: "Zzz"}
		return hubTable([]edgereport.Edge{reportingEdge(t, "edge", "127.0.0.1", w, placed("games", 2020))}, port)
	}
	hub, entrance := startRouter(t, Options{Hold: time.Minute}, tableWith(edgereport.Workload{Wakeable: true}))
	if got := ping(t, entrance, "play"); got.Description != "Zzz" || len(woken) > 0 {
		t.Fatalf("got %+v", got)
	}
	player := send(t, entrance, login("play", "alex"))
	<-woken
	edge.SetTable(fixedTable(t, false, "play="+startLobby(t, "awake", 1)))
	hub.SetTable(tableWith(edgereport.Workload{Free: 1}))
	if got := readRefusal(t, player); got != "" {
		t.Fatal(got)
	}
}
