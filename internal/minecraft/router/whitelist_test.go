package router

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/minecraft/hostnames"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

// sleepingFleet has Alex on its whitelist, and Kai as its op.
func sleepingFleet() hostnames.State {
	fleet := fleetNamed("games", "lobby", "play")
	fleet.Spec.Sleep = &minecraftv1.Sleep{}
	fleet.Spec.Template.Spec.Whitelist = []minecraftv1.PlayerName{"Alex"}
	fleet.Spec.Template.Spec.Ops = []minecraftv1.PlayerName{"Kai"}
	fleet.Status.Asleep = true
	return hostnames.State{Workloads: []hostnames.Workload{fleet}}
}

func sleepingTable() (table Table, woken chan struct{}) {
	state := sleepingFleet()
	table = tableFor(nil, state.Workloads, state.Decide())
	table["play"].Wake, woken = recordingWake()
	return table, woken
}

func expectNotListed(t *testing.T, address string, woken chan struct{}) {
	t.Helper()
	got := readRefusal(t, send(t, address, login("play", "scanner")))
	if !strings.Contains(got, "not on this server's whitelist") || len(woken) > 0 {
		t.Fatalf("got %q, and %d wakes", got, len(woken))
	}
}

func TestOnlyListedNamesAndOpsWakeAWorkload(t *testing.T) {
	for _, name := range []string{"aLEX", "kai"} {
		table, woken := sleepingTable()
		r, address := startRouter(t, Options{Hold: time.Minute}, table)
		expectNotListed(t, address, woken)

		player := send(t, address, login("play", name))
		<-woken
		awake := fixedTable(t, false, "play="+startLobby(t, "awake", 2))
		awake["play"].whitelist = table["play"].whitelist
		r.SetTable(awake)
		if got := readRefusal(t, player); got != "" {
			t.Fatal(got)
		}
		// The game decides once it runs, as it may have more names.
		mustJoin(t, address, login("play", "friend"))
	}
}

func TestTheHubAsksAnEdgeAboutItsWhitelist(t *testing.T) {
	table, woken := sleepingTable()
	_, address := startEdgeRouter(t, loopback, table)
	port := netip.MustParseAddrPort(address).Port()
	edge := reportingEdge(t, "edge", "127.0.0.1", ReportedWorkloads(sleepingFleet())[0], placed("games", 2020))
	_, hub := startRouter(t, Options{Hold: time.Minute}, hubTable([]edgereport.Edge{edge}, port))
	expectNotListed(t, hub, woken)

	t.Log("where another edge has no whitelist, anyone is held, and the one that has is still not woken")
	unlisted := edgereport.Workload{Namespace: "games", Sleep: &minecraftv1.Sleep{}}
	open := reportingEdge(t, "open", "127.0.0.1", unlisted, placed("games", 2020))
	for _, edges := range [][]edgereport.Edge{{edge, open}, {open, edge}} {
		route := hubTable(edges, port)["play"]
		err := route.Wake(t.Context(), "scanner")
		if !route.whitelist.admits("scanner") || !errors.Is(err, errNotListed) || len(woken) > 0 {
			t.Fatalf("got %v, and %d wakes", err, len(woken))
		}
	}

	send(t, hub, login("play", "alex"))
	<-woken
}

func TestAnEdgeThatCannotBeAskedTurnsNobodyAway(t *testing.T) {
	listed := (&whitelist{}).withEdge(edgeAt(deadAddress(t)), true)
	if !listed.admits("alex") {
		t.Error("the player is refused")
	}
}

func TestATransferBecomesALoginOnlyForAServerThatTransfers(t *testing.T) {
	opening := func(intent mcproto.Intent) []byte {
		handshake := mcproto.Handshake{Protocol: mcproto.TransferProtocol, Address: "play\x00FORGE", Port: 7, Intent: intent}
		return append(handshake.Packet().Frame(), mcproto.Packet{Body: mcproto.Body{}.Text("alex")}.Frame()...)
	}
	for transferTo, want := range map[string]mcproto.Intent{"": mcproto.IntentTransfer, "play": mcproto.IntentLogin} {
		game := listen(t)
		fleet := fleetNamed("games", "lobby", "play")
		server := readyServer(fleet, "127.0.0.1")
		server.Status.Port = int32(netip.MustParseAddrPort(game.Addr().String()).Port())
		server.Spec.DrainTransferTo = transferTo
		_, edge := startEdgeRouter(t, loopback, hubTable(nil, 0, fleet, server))

		send(t, startHubOver(t, edgeAt(edge)), opening(mcproto.IntentTransfer))
		conn, err := game.Accept()
		if err != nil {
			t.Fatal(err)
		}
		expectBytes(t, conn, opening(want))
		conn.Close()
	}
}
