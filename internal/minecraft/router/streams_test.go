package router

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/netutil/relay"
)

var streamKey = stream.NewKey()

// startEcho is the far end of any stream.
func startEcho(t *testing.T) string {
	listener := listen(t)
	keys := func(stream.Hello) (stream.Key, []string, bool) { return streamKey, []string{streamKey.Public()}, true }
	go relay.Serve(t.Context(), listener, 0, func(ctx context.Context, conn net.Conn) {
		if secured, _, _, err := stream.Accept(ctx, conn, keys); err == nil {
			_, _ = io.Copy(secured, secured)
		}
	})
	return listener.Addr().String()
}

func startStreamRouter(t *testing.T, options Options, serve func(*Router, context.Context, net.Listener), next ...string) string {
	r := &Router{Options: options}
	r.findStream = func(_ context.Context, hello stream.Hello, _ bool) ([]string, error) {
		if hello.ID != "known" {
			return nil, errors.New("no such stream")
		}
		return next, nil
	}
	listener := listen(t)
	go serve(r, t.Context(), listener)
	return listener.Addr().String()
}

func dialStream(t *testing.T, address, id string) (net.Conn, error) {
	conn, err := stream.Dial(t.Context(), []string{address}, stream.Hello{ID: id}, streamKey, streamKey.Public())
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, nil
}

func mustRefuse(t *testing.T, address, id, cause string) {
	t.Helper()
	if _, err := dialStream(t, address, id); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, and not a refusal with %q", err, cause)
	}
}

func TestAStreamPassesTwoRouters(t *testing.T) {
	// The edge trusts no hub, as a stream may come from any cluster.
	edge := startStreamRouter(t, Options{}, (*Router).ServeTunnel, startEcho(t))
	hub := startStreamRouter(t, Options{}, (*Router).Serve, deadAddress(t), edge)
	conn, err := dialStream(t, hub, "known")
	if err != nil {
		t.Fatal(err)
	}
	sent := strings.Repeat("0123456789", 1<<20)
	go func() { _, _ = io.WriteString(conn, sent) }()
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != sent {
		t.Errorf("the echo differs: %v", err)
	}
}

func TestACallerLearnsWhyAStreamLeadsNowhere(t *testing.T) {
	empty := startStreamRouter(t, Options{}, (*Router).ServeTunnel)
	mustRefuse(t, empty, "other", "no such stream")
	mustRefuse(t, startStreamRouter(t, Options{}, (*Router).Serve, empty), "known", "no ready router")
	mustRefuse(t, startStreamRouter(t, Options{}, (*Router).Serve, deadAddress(t)), "known", "cannot pass the stream on")
	mustRefuse(t, startStreamRouter(t, Options{}, (*Router).Serve, startLobby(t, "a game", 1)), "known", "cannot pass the stream on")
	mustRefuse(t, serveRoutes(t, "*=127.0.0.1:1"), "known", "takes no streams")
}

func TestStreamsAreAdmittedAsPlayersAre(t *testing.T) {
	echo := startEcho(t)
	for _, shared := range []bool{false, true} {
		address := startStreamRouter(t, Options{Rate: 1e-6, Burst: 1, SharedAddresses: shared}, (*Router).Serve, echo)
		if _, err := dialStream(t, address, "known"); err != nil {
			t.Fatal(err)
		}
		if _, err := dialStream(t, address, "known"); err == nil {
			t.Errorf("with SharedAddresses %t, a stream past the rate was taken", shared)
		}
	}

	behindProxy := startStreamRouter(t, Options{TrustedProxies: loopback}, (*Router).Serve, echo)
	proxy := listen(t)
	go relay.Forward(t.Context(), proxy, 0, func(context.Context, net.Conn) (relay.Conn, func()) {
		conn, _ := relay.Send(behindProxy, proxiedFrom("192.0.2.1", nil), dialTimeout)
		return conn, nil
	})
	if _, err := dialStream(t, proxy.Addr().String(), "known"); err != nil {
		t.Error(err)
	}
}

func TestAStreamDoesNotHoldARouterThatStops(t *testing.T) {
	r := &Router{Options: Options{Drain: 1 << 60}, streamDrain: 1}
	echo := startEcho(t)
	r.findStream = func(context.Context, stream.Hello, bool) ([]string, error) { return []string{echo}, nil }
	listener := listen(t)
	running, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		r.Serve(running, listener)
	}()
	conn, err := dialStream(t, listener.Addr().String(), "known")
	stop()
	if err != nil {
		t.Fatal(err)
	}
	expectHangUp(t, conn)
	conn.Close()
	<-stopped
}
