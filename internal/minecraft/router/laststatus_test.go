package router

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/relay"
)

func moddedStatus(versionName, motd string, online, limit int) mcproto.Packet {
	const form = `{"version": {"name":%q,"protocol":763}, "Version":"1.4", "description":{"text":%q}, "favicon":"data:x",` +
		` "players":{"online":%d,"max":%d}, "forgeData":{"d":"` + "\xff" + `"}}`
	text := fmt.Sprintf(form, versionName, motd, online, limit)
	return mcproto.Packet{Body: mcproto.Body{}.Text(text).Text(`{"name":"pack","version":"1.4"}`)}
}

func expectStatus(t *testing.T, address string, want mcproto.Packet) {
	t.Helper()
	got, err := mcproto.Read(bufio.NewReader(send(t, address, statusRequest("play"))), 1<<16)
	if err != nil || !bytes.Equal(got.Frame(), want.Frame()) {
		t.Errorf("got %q, %v, want %q", got.Body, err, want.Body)
	}
}

func TestAModdedAnswerStaysWholeAwakeOrNotAndThroughTheHub(t *testing.T) {
	game := listen(t)
	go relay.Serve(t.Context(), game, 0, func(_ context.Context, conn net.Conn) {
		in := bufio.NewReader(conn)
		_, _, _ = mcproto.ReadHandshake(in)
		_, _ = mcproto.Read(in, 1)
		_ = mcproto.Write(conn, moddedStatus("1.20.1", "hi", 3, 10))
	})
	direct := Backend{Address: game.Addr().String()}
	_, edge := startEdgeRouter(t, loopback, Table{"play": {Backends: []Backend{direct}}})
	_, restartedEdge := startEdgeRouter(t, loopback, Table{"play": {Sleep: &minecraftv1.Sleep{}, Starting: true}})
	wake, _ := recordingWake()
	sleep := &minecraftv1.Sleep{MOTD: "§9zzz", StartingMessage: "soon"}

	for _, backend := range []Backend{direct, edgeAt(edge)} {
		r, address := startRouter(t, Options{}, Table{"play": {Backends: []Backend{backend}, Players: &mcproto.Players{Online: 4, Max: 40}}})
		expectStatus(t, address, moddedStatus("1.20.1", "hi", 7, 40))

		// What an edge's router says for itself does not replace the game's answer.
		r.SetTable(Table{"play": {Backends: []Backend{edgeAt(restartedEdge)}}})
		ping(t, address, "play")

		r.SetTable(Table{"play": {Sleep: sleep, Wake: wake}})
		expectStatus(t, address, moddedStatus(AsleepName, "§9zzz", 0, 0))
		r.SetTable(Table{"play": {Sleep: sleep, Starting: true}})
		expectStatus(t, address, moddedStatus(AsleepName, "soon", 0, 0))
		r.SetTable(Table{"play": {Moving: true}})
		expectStatus(t, address, moddedStatus(MovingName, "The server is moving.", 0, 0))

		r.SetTable(Table{"play": {Moving: true, instance: "another"}})
		if got := readRefusal(t, send(t, address, statusRequest("play"))); strings.Contains(got, "favicon") {
			t.Errorf("another workload shows %s", got)
		}
	}
}

func TestRememberedAnswersAreBounded(t *testing.T) {
	const iconSize = 200 << 10
	large := mcproto.Packet{Body: mcproto.Body{}.Text(`{"favicon":"` + strings.Repeat("x", iconSize) + `"}`)}
	answer, err := mcproto.ReadStatus(bufio.NewReader(bytes.NewReader(large.Frame())))
	if err != nil {
		t.Fatal(err)
	}
	var last lastStatuses
	for i := range 200 {
		last.remember(&Route{Name: "popular"}, answer)
		last.remember(&Route{Name: fmt.Sprint(i)}, answer)
	}
	for name, want := range map[string]bool{"popular": true, "199": true, "150": true, "0": false} {
		if _, found := last.recall(&Route{Name: name}); found != want {
			t.Errorf("%s is remembered: %t", name, found)
		}
	}
	if last.answers.Len()*iconSize > maxRemembered {
		t.Errorf("%d answers are kept", last.answers.Len())
	}
}
