package router

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"skerry.dev/skerry/internal/minecraft/lobby"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/relay"
)

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := relay.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func startRouter(t *testing.T, options Options, table Table) (*Router, string) {
	t.Helper()
	r := &Router{Options: options}
	listener := listen(t)
	r.SetTable(table)
	go r.Serve(t.Context(), listener)
	return r, listener.Addr().String()
}

func fixedTable(t *testing.T, proxyProtocol bool, routes ...string) Table {
	t.Helper()
	table, err := ParseRoutes(routes, proxyProtocol)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func serveRoutes(t *testing.T, routes ...string) string {
	t.Helper()
	_, address := startRouter(t, Options{}, fixedTable(t, false, routes...))
	return address
}

// startLobby runs a lobby, and returns its address.
func startLobby(t *testing.T, motd string, slots int32) string {
	listener := listen(t)
	game := &lobby.Lobby{MOTD: motd, MaxPlayers: slots}
	go game.Serve(t.Context(), listener)
	return listener.Addr().String()
}

func ping(t *testing.T, address, host string) mcproto.Status {
	t.Helper()
	status, _, err := mcproto.Pinger{Host: host}.Ping(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	return status
}

func handshakeFrame(host string, intent mcproto.Intent) []byte {
	return mcproto.Handshake{Address: host, Intent: intent}.Packet().Frame()
}

func statusRequest(host string) []byte {
	return append(handshakeFrame(host, mcproto.IntentStatus), mcproto.StatusRequest()...)
}

func login(host, name string) []byte {
	handshake := mcproto.Handshake{Protocol: 340, Address: host, Intent: mcproto.IntentLogin}
	loginStart := mcproto.Packet{Body: mcproto.Body{}.Text(name)}
	return append(handshake.Packet().Frame(), loginStart.Frame()...)
}

// readRefusal returns the reason that a player is given, which is empty if they are let in.
func readRefusal(t *testing.T, conn net.Conn) string {
	t.Helper()
	packet, err := mcproto.Read(bufio.NewReader(conn), 1<<16)
	if err != nil {
		t.Fatal(err)
	}
	if packet.ID != 0 {
		return ""
	}
	return packet.Fields().Text()
}

func send(t *testing.T, address string, data []byte) net.Conn {
	t.Helper()
	var dialer net.Dialer
	conn, err := dialer.DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if _, err := conn.Write(data); err != nil {
		t.Fatal(err)
	}
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	return conn
}

// expectHangUp wants each connection to be closed with no answer.
func expectHangUp(t *testing.T, conns ...net.Conn) {
	t.Helper()
	for _, conn := range conns {
		answer, err := io.ReadAll(conn)
		if len(answer) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("got %q, %v", answer, err)
		}
	}
}

// recordingWake returns a Route's Wake, and a channel that has an item for each call.
func recordingWake() (wake wakeFunc, calls chan struct{}) {
	calls = make(chan struct{}, 100)
	wake = func(context.Context, string) error {
		calls <- struct{}{}
		return nil
	}
	return wake, calls
}

// deadAddress is the near end of an open connection. Unlike a closed listener's, its port cannot go to another listener.
func deadAddress(t *testing.T) string {
	t.Helper()
	conn := send(t, listen(t).Addr().String(), nil)
	return conn.LocalAddr().String()
}

func mustJoin(t *testing.T, address string, opening []byte) {
	t.Helper()
	if refused := readRefusal(t, send(t, address, opening)); refused != "" {
		t.Fatal(refused)
	}
}

func tcpAddr(ip string) *net.TCPAddr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(ip), 1))
}

// proxiedFrom puts a PROXY header before an opening.
func proxiedFrom(source string, opening []byte) []byte {
	address := tcpAddr(source)
	return append(mcproto.ProxyHeader(address, address), opening...)
}
