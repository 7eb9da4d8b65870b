package stream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"skerry.dev/skerry/internal/minecraft/mcproto"
)

var known = Hello{Cluster: "edge-1", Namespace: "games", ID: "move-1"}

func serve(t *testing.T, handle func(net.Conn)) (address string) {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func keysOf(own Key, peers ...string) func(Hello) (Key, []string, bool) {
	return func(hello Hello) (Key, []string, bool) { return own, peers, hello == known }
}

// farEnd tells each caller who it is, and then echoes. It reports how each opening ended.
func farEnd(t *testing.T, own Key, peers ...string) (address string, outcomes <-chan error) {
	t.Helper()
	ended := make(chan error, 10)
	address = serve(t, func(conn net.Conn) {
		secured, hello, peer, err := Accept(t.Context(), conn, keysOf(own, peers...))
		ended <- err
		if err != nil {
			return
		}
		defer func() { _ = secured.Close() }()
		fmt.Fprintf(secured, "%s %s ", hello.ID, peer)
		_, _ = io.Copy(secured, secured)
	})
	return address, ended
}

func mustFail(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, and not an error with %q", err, cause)
	}
}

func TestAStreamGoesToTheFirstAddressThatHasTheKey(t *testing.T) {
	client := NewKey()
	server := NewKey()
	hangsUp := serve(t, func(net.Conn) {})
	another, _ := farEnd(t, NewKey(), client.Public())
	right, _ := farEnd(t, server, NewKey().Public(), client.Public())

	opening, opened := context.WithCancel(t.Context())
	conn, err := Dial(opening, []string{hangsUp, another, right}, known, client, server.Public())
	opened()
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintf(conn, "hello")
	if err := conn.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(conn)
	if err != nil || string(got) != "move-1 "+client.Public()+" hello" {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestAWrongKeyOrIDFailsAtBothEnds(t *testing.T) {
	client := NewKey()
	server := NewKey()
	address, outcomes := farEnd(t, server, client.Public(), "")
	for name, test := range map[string]struct {
		hello          Hello
		own            Key
		peer           string
		dialed, served string
	}{
		"the caller's key":  {known, NewKey(), server.Public(), "did not accept this one's key", errWrongKey.Error()},
		"the far end's key": {known, client, NewKey().Public(), errWrongKey.Error(), "accepting a stream"},
		"no expected key":   {known, client, "", errWrongKey.Error(), "accepting a stream"},
		"the ID":            {Hello{ID: "other"}, client, server.Public(), `nothing waits for the stream "other"`, "nothing waits"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Dial(t.Context(), []string{address}, test.hello, test.own, test.peer)
			mustFail(t, err, test.dialed)
			mustFail(t, err, address)
			mustFail(t, <-outcomes, test.served)
		})
	}
	_, err := Dial(t.Context(), nil, known, client, server.Public())
	mustFail(t, err, "no address")
	_, err = Dial(t.Context(), []string{address}, known, Key{}, server.Public())
	mustFail(t, err, "no key")
}

func TestJunkIsNoStream(t *testing.T) {
	address, outcomes := farEnd(t, NewKey())
	for _, junk := range []string{"GET / HTTP/1.1\r\n\r\n", "\x00\x00", magic + "\xff\xff\x7f", magic + "\x02\x01\x09", magic + "\x01\x02"} {
		conn, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(conn, "%s", junk)
		mustFail(t, <-outcomes, errNotAStream.Error())
		conn.Close()
	}

	webServer := serve(t, func(conn net.Conn) {
		fmt.Fprintln(conn, "HTTP/1.1 400 Bad Request")
		_, _ = io.Copy(io.Discard, conn)
	})
	_, err := Dial(t.Context(), []string{webServer}, known, NewKey(), NewKey().Public())
	mustFail(t, err, errNotAStream.Error())
}

func TestARefusalArrivesAsPlainText(t *testing.T) {
	router := serve(t, func(conn net.Conn) {
		_, _ = ReadHello(bufio.NewReader(conn))
		_ = writePacket(conn, packetRefused, mcproto.Body{}.Text("no\x1b[2J\n way"))
	})
	_, err := Dial(t.Context(), []string{router}, known, NewKey(), NewKey().Public())
	if refusal, _ := errors.AsType[Refusal](err); refusal != "no[2J way" {
		t.Errorf("got %q", err)
	}
}

func TestACallerThatStallsIsHungUpOn(t *testing.T) {
	for name, begin := range map[string]func(net.Conn){
		"before the hello": func(net.Conn) {},
		"in the hello":     func(conn net.Conn) { fmt.Fprintf(conn, "%s", magic) },
		"before TLS":       func(conn net.Conn) { _ = greet(conn, known) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				caller, conn := net.Pipe()
				go begin(caller)
				_, _, _, err := Accept(t.Context(), conn, keysOf(NewKey()))
				mustFail(t, err, "did not answer within")
				if _, err := caller.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
					t.Errorf("the connection is still open: %v", err)
				}
			})
		})
	}
}

func TestAFarEndThatStallsIsLeftWhenTheContextEnds(t *testing.T) {
	for _, takes := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		address := serve(t, func(conn net.Conn) {
			_, _ = ReadHello(bufio.NewReader(conn))
			if takes {
				_ = Take(conn)
				_, _ = conn.Read(make([]byte, 1))
			}
			cancel()
			_, _ = io.Copy(io.Discard, conn)
		})
		if _, err := Dial(ctx, []string{address}, known, NewKey(), NewKey().Public()); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAHelloIsToldFromWhatPlayersSend(t *testing.T) {
	reader := func(data []byte) *bufio.Reader { return bufio.NewReader(bytes.NewReader(data)) }
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(0, 255, 600)
		hello := Hello{Cluster: text.Draw(t, "cluster"), Namespace: text.Draw(t, "namespace"), ID: text.Draw(t, "id")}
		var sent bytes.Buffer
		_ = writePacket(&sent, packetHello, mcproto.Body{}.Text(hello.Cluster).Text(hello.Namespace).Text(hello.ID))
		in := reader(sent.Bytes())
		if !Begins(in) || mcproto.MayBeLegacy(in) {
			t.Fatal("the hello is taken for something else")
		}
		if got, err := ReadHello(in); err != nil || got != hello {
			t.Fatalf("read %v, %v", got, err)
		}
		if _, _, err := mcproto.ReadHandshake(reader(sent.Bytes())); err == nil {
			t.Fatal("the hello passes for a handshake")
		}

		address := strings.Repeat("a", rapid.IntRange(0, 600).Draw(t, "length"))
		handshake := mcproto.Handshake{Protocol: rapid.Int32().Draw(t, "protocol"), Address: address, Intent: mcproto.IntentLogin}
		if Begins(reader(handshake.Packet().Frame())) || Begins(reader([]byte{0xFE, 1})) {
			t.Fatal("a player is taken for a stream")
		}
	})
}

func TestAKeySurvivesItsSecretAndStaysOutOfLogs(t *testing.T) {
	key := NewKey()
	parsed, err := ParseKey(key.Private() + "\n")
	if err != nil || parsed.Public() != key.Public() || len(key.Public()) >= 128 {
		t.Errorf("%v came back as %v, %v", key, parsed, err)
	}
	if fmt.Sprint(key) != key.Public() {
		t.Error("a printed key shows more than its public half")
	}
	for _, text := range []string{"", "c2hvcnQ=", "not base64"} {
		_, err := ParseKey(text)
		mustFail(t, err, "32 bytes")
	}
}
