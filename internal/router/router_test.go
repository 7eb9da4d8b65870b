package router

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/lobby"
	"skerry.dev/skerry/internal/mcproto"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func serve(t *testing.T, routes ...string) string {
	t.Helper()
	table, err := ParseRoutes(routes)
	if err != nil {
		t.Fatal(err)
	}
	var r Router
	r.SetTable(table)
	listener := listen(t)
	go r.Serve(t.Context(), listener, 0)
	return listener.Addr().String()
}

func send(t *testing.T, address string, data []byte) net.Conn {
	t.Helper()
	conn, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_, err = conn.Write(data)
	if err := errors.Join(err, conn.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestTheServerGetsTheClientsOwnBytes(t *testing.T) {
	backend := listen(t)
	opening := mcproto.Handshake{Address: "Play.Example.\x00FML\x00", Intent: mcproto.IntentLogin}.Packet().Frame()
	opening = append(opening, strings.Repeat("what follows", 200)...)
	send(t, serve(t, "PLAY.example="+backend.Addr().String()), opening)
	conn, err := backend.Accept()
	if err != nil {
		t.Fatal(err)
	}
	got := make([]byte, len(opening))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != string(opening) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestADeadServerIsPassedOver(t *testing.T) {
	dead, live := listen(t), listen(t)
	dead.Close()
	go (&lobby.Lobby{MOTD: "alive", MaxPlayers: 1}).Serve(t.Context(), live)
	address := serve(t, "a="+dead.Addr().String(), "a="+live.Addr().String(), "b="+dead.Addr().String())
	for host, want := range map[string]string{"a": "alive", "b": "do not answer", "c": `unknown host name "c"`} {
		if status, _, err := mcproto.Ping(t.Context(), address, host); err != nil || !strings.Contains(string(status.Description), want) {
			t.Errorf("%s gives %+v, %v", host, status, err)
		}
	}
}

func TestTheRoutersOwnStatusIsPonged(t *testing.T) {
	ping := mcproto.Packet{ID: 1, Body: mcproto.Body{}.Int64(42)}.Frame()
	opening := append(mcproto.Handshake{Address: "nobody", Intent: mcproto.IntentStatus}.Packet().Frame(), mcproto.Packet{}.Frame()...)
	in := bufio.NewReader(send(t, serve(t), append(opening, ping...)))
	_, err := mcproto.ReadStatus(in)
	if rest, _ := io.ReadAll(in); err != nil || string(rest) != string(ping) {
		t.Fatalf("got %q, %v", rest, err)
	}
}

func TestJunkAndSilenceAreHungUpOn(t *testing.T) {
	address := serve(t)
	for _, conn := range []net.Conn{send(t, address, []byte("\xff\xff\xff\xff\x07")), send(t, address, []byte("GET / HTTP/1.1\r\n")), send(t, address, nil)} {
		if answer, err := io.ReadAll(conn); len(answer) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("got %q, %v", answer, err)
		}
	}
}

func TestBadRoutes(t *testing.T) {
	for _, route := range []string{"", "host", "=a:1", "host=", "host=a:port"} {
		if _, err := ParseRoutes([]string{route}); err == nil {
			t.Errorf("%q was accepted", route)
		}
	}
}

func TestABurstFillsEverySeatAndNoMore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var backends []Backend
		free := map[string]int32{}
		for i, limit := range rapid.SliceOfN(rapid.Int32Range(1, 6), 1, 5).Draw(t, "limits") {
			backends = append(backends, Backend{Address: strconv.Itoa(i), MaxPlayers: limit, Outdated: rapid.Bool().Draw(t, "outdated")})
			free[strconv.Itoa(i)] = limit
		}
		var s seats
		var releases []func()
		for outdatedUsed := false; ; {
			backend, release, found := s.take(backends, true)
			if !found {
				break
			}
			if outdatedUsed && !backend.Outdated {
				t.Fatal("an old revision was used while the newest had room")
			}
			free[backend.Address]--
			outdatedUsed, releases = backend.Outdated, append(releases, release)
		}
		for address, left := range free {
			if left != 0 {
				t.Fatalf("%s has %d seats left", address, left)
			}
		}
		for _, release := range releases {
			release()
		}
		if len(s.taken) > 0 {
			t.Fatalf("seats leaked: %v", s.taken)
		}
	})
}

func TestAHostNameStaysWithTheOldestWorkload(t *testing.T) {
	server := func(namespace, ip string, created int64, ready bool, hosts ...minecraftv1.Hostname) minecraftv1.MinecraftServer {
		return minecraftv1.MinecraftServer{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, UID: types.UID(ip), CreationTimestamp: metav1.Unix(created, 0)},
			Spec:       minecraftv1.MinecraftServerSpec{Hostnames: hosts},
			Status:     minecraftv1.MinecraftServerStatus{Ready: ready, PodIP: ip, Port: 1},
		}
	}
	got := tableFor(nil, []minecraftv1.MinecraftServer{
		server("thief", "10.0.0.2", 2, true, "A.", "b", "c"), server("owner", "10.0.0.1", 1, true, "a"), server("owner", "10.0.0.3", 1, false, "b"),
	})
	if diff := cmp.Diff(Table{"a": {{Address: "10.0.0.1:1"}}, "b": nil, "c": {{Address: "10.0.0.2:1"}}}, got); diff != "" {
		t.Fatal(diff)
	}
}
