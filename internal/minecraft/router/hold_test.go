package router

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

var (
	quickKeepAlive = keepAliveTimes{pause: 5 * time.Millisecond, answer: time.Minute}
	startingRoute  = &Route{Sleep: &minecraftv1.Sleep{StartingMessage: "§esoon"}, Starting: true}
)

const startingNotice = `{"text":"§esoon"}`

func startHolding(t *testing.T, longHold time.Duration, times keepAliveTimes, route *Route) (*Router, string) {
	r := &Router{Options: Options{Hold: time.Millisecond, LongHold: longHold}, keepAliveTimes: times}
	r.SetTable(Table{"play": route})
	listener := listen(t)
	go r.Serve(t.Context(), listener)
	return r, listener.Addr().String()
}

func loginAs(protocol int32) []byte {
	handshake := mcproto.Handshake{Protocol: protocol, Address: "play", Intent: mcproto.IntentLogin}
	return append(handshake.Packet().Frame(), mcproto.Packet{Body: mcproto.Body{}.Text("alex")}.Frame()...)
}

// heldClient is one of 1.13.
type heldClient struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

func joinHeld(t *testing.T, address string) heldClient {
	conn := send(t, address, loginAs(393))
	return heldClient{t: t, conn: conn, in: bufio.NewReader(conn)}
}

func (h heldClient) read() mcproto.Packet {
	h.t.Helper()
	packet, err := mcproto.Read(h.in, 1<<16)
	if err != nil {
		h.t.Fatal(err)
	}
	return packet
}

func (h heldClient) write(data []byte) {
	h.t.Helper()
	if _, err := h.conn.Write(data); err != nil {
		h.t.Fatal(err)
	}
}

func notUnderstood(request mcproto.Packet) []byte {
	return mcproto.Packet{ID: 2, Body: mcproto.Body{}.VarInt(request.Fields().VarInt()).Byte(0)}.Frame()
}

// answerRouter answers the router's requests, and returns the first other packet.
func (h heldClient) answerRouter() mcproto.Packet {
	h.t.Helper()
	for {
		packet := h.read()
		if packet.ID != 4 || !bytes.HasSuffix(packet.Body, []byte(keepAliveChannel)) {
			return packet
		}
		h.write(notUnderstood(packet))
	}
}

func acceptLogin(t *testing.T, game net.Listener) net.Conn {
	t.Helper()
	conn, err := game.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	expectBytes(t, conn, loginAs(393))
	return conn
}

func expectBytes(t *testing.T, conn net.Conn, want []byte) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the server got %q, %v, want %q", got, err, want)
	}
}

func TestAnAnswerInFlightNeverReachesTheServer(t *testing.T) {
	game := listen(t)
	direct := Backend{Address: game.Addr().String()}
	_, edge := startEdgeRouter(t, loopback, Table{"play": {Backends: []Backend{direct}}})
	for _, test := range []struct {
		absent  *Route
		backend Backend
	}{
		{startingRoute, direct},
		{startingRoute, edgeAt(edge)},
		{&Route{Moving: true}, edgeAt(edge)},
	} {
		r, address := startHolding(t, time.Hour, quickKeepAlive, test.absent)
		client := joinHeld(t, address)
		for range 3 {
			client.write(notUnderstood(client.read()))
		}
		open := client.read()
		late := notUnderstood(open)
		client.write(late[:2])

		r.SetTable(Table{"play": {Backends: []Backend{test.backend}}})
		server := acceptLogin(t, game)
		// Even the ID of the open request is the server's to use.
		own := mcproto.LoginPluginRequest(open.Fields().VarInt(), "fml:loginwrapper")
		if err := mcproto.Write(server, own); err != nil {
			t.Fatal(err)
		}
		client.write(late[2:])
		if got := client.answerRouter(); !bytes.Equal(got.Frame(), own.Frame()) {
			t.Fatalf("the client got %+v", got)
		}
		understood := mcproto.Packet{ID: 2, Body: mcproto.Body{}.VarInt(own.Fields().VarInt()).Byte(1, 42)}.Frame()
		client.write(understood)
		expectBytes(t, server, understood)
	}
}

func TestSomeClientsGetOnlyTheShortHold(t *testing.T) {
	_, address := startHolding(t, time.Hour, quickKeepAlive, startingRoute)
	_, turnedOff := startHolding(t, 0, quickKeepAlive, startingRoute)
	for name, conn := range map[string]net.Conn{
		"1.12.2":               send(t, address, loginAs(340)),
		"one that talks ahead": send(t, address, append(loginAs(393), 1, 3)),
		"with no long hold":    send(t, turnedOff, loginAs(393)),
	} {
		if got := readRefusal(t, conn); got != startingNotice {
			t.Errorf("%s is told %q", name, got)
		}
	}
}

func TestTheLongHoldEnds(t *testing.T) {
	_, limited := startHolding(t, 50*time.Millisecond, quickKeepAlive, startingRoute)
	_, failed := startHolding(t, time.Hour, quickKeepAlive, &Route{Sleep: startingRoute.Sleep})
	for name, address := range map[string]string{"at its limit": limited, "with nothing starting": failed} {
		if got := joinHeld(t, address).answerRouter(); got.ID != 0 || got.Fields().Text() != startingNotice {
			t.Errorf("%s, the client gets %+v", name, got)
		}
	}
}

func TestAClientThatDoesNotAnswerProperlyIsSentAway(t *testing.T) {
	_, address := startHolding(t, time.Hour, keepAliveTimes{pause: time.Millisecond, answer: 100 * time.Millisecond}, startingRoute)
	for name, answer := range map[string]func(mcproto.Packet) []byte{
		"silence":     func(mcproto.Packet) []byte { return nil },
		"another ID":  func(mcproto.Packet) []byte { return notUnderstood(mcproto.LoginPluginRequest(1, "")) },
		"two answers": func(request mcproto.Packet) []byte { return slices.Repeat(notUnderstood(request), 2) },
		"a huge one":  func(mcproto.Packet) []byte { return mcproto.Body{}.VarInt(1 << 20) },
	} {
		client := joinHeld(t, address)
		client.write(answer(client.read()))
		if got := client.read(); got.ID != 0 || got.Fields().Text() != startingNotice {
			t.Errorf("after %s, the client gets %+v", name, got)
		}
	}
}

func TestAClientThatFailsItsLastRequestIsNotPassedOn(t *testing.T) {
	game := listen(t)
	r, address := startHolding(t, time.Hour, quickKeepAlive, startingRoute)
	client := joinHeld(t, address)
	request := client.read()
	r.SetTable(Table{"play": {Backends: []Backend{{Address: game.Addr().String()}}}})
	server := acceptLogin(t, game)
	if err := mcproto.RefuseLogin(server, "from the server"); err != nil {
		t.Fatal(err)
	}
	client.write(slices.Repeat(notUnderstood(request), 2))
	if got := client.read().Fields().Text(); !strings.Contains(got, "Join again") {
		t.Errorf("the client is told %q", got)
	}
	expectHangUp(t, server)
}

func TestHeldPlayersLockNobodyOut(t *testing.T) {
	r, address := startHolding(t, time.Hour, quickKeepAlive, startingRoute)
	r.SetTable(Table{"play": startingRoute, "awake": {Backends: []Backend{{Address: startLobby(t, "", 1)}}}})
	oldest := joinHeld(t, address)
	oldest.read()
	var held []heldClient
	for range maxPending - 1 {
		held = append(held, joinHeld(t, address))
	}
	for _, client := range held {
		client.read()
	}
	mustJoin(t, address, login("awake", "sam"))
	expectHangUp(t, oldest.conn)
}
