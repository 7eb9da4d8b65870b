package sidecar

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startRouter answers each hello with its fields, and then echoes.
func startRouter(t *testing.T) string {
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	serve := func(conn net.Conn) {
		defer conn.Close()
		in := bufio.NewReader(conn)
		packet, err := mcproto.Read(in, mcproto.MaxHandshake)
		if err != nil {
			return
		}
		hello, _ := backends.ParseHello(packet)
		fmt.Fprintln(conn, hello.Namespace, hello.Proxy, hello.Backend, string(hello.Token))
		_, _ = io.Copy(conn, in)
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}

// startSidecar returns a console on which each call gets one line of output, and a function that ends the sidecar.
func startSidecar(t *testing.T, job gamepod.BackendsJob) (Console, func()) {
	ctx, cancel := context.WithCancel(t.Context())
	stdin, typed := io.Pipe()
	printed, stdout := io.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, job, stdin, stdout) }()
	lines := bufio.NewReader(printed)
	console := func(_ context.Context, in io.Reader, out io.Writer) error {
		go func() { _, _ = io.Copy(typed, in) }()
		line, err := lines.ReadString('\n')
		fmt.Fprintf(out, "%s", line)
		return err
	}
	return console, func() {
		cancel()
		must(t, <-ended)
	}
}

func listedIn(t *testing.T, dir string) map[string]any {
	content, err := os.ReadFile(filepath.Join(dir, "velocity.toml"))
	must(t, err)
	var file struct{ Servers map[string]any }
	must(t, toml.Unmarshal(content, &file))
	return file.Servers
}

// player is a proxy's connection to one of its servers.
type player struct {
	net.Conn
	lines *bufio.Reader
}

func connectTo(t *testing.T, address any, wantHello string) player {
	t.Helper()
	conn, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", fmt.Sprint(address))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	p := player{conn, bufio.NewReader(conn)}
	fmt.Fprintln(p, "handshake")
	p.expect(t, wantHello)
	p.expect(t, "handshake")
	return p
}

func (p player) expect(t *testing.T, want string) {
	t.Helper()
	got, err := p.lines.ReadString('\n')
	if got != want+"\n" {
		t.Fatalf("got %q and %v, want %q", got, err, want)
	}
}

func TestANameKeepsItsPortThroughNewListsAndARestart(t *testing.T) {
	job := gamepod.BackendsJob{Mode: minecraftv1.ModeVelocity, Dir: t.TempDir(), StateDir: t.TempDir()}
	console, stop := startSidecar(t, job)
	orders := Orders{Namespace: "games", Proxy: "proxy", Routers: []string{startRouter(t)}}
	send := func(token string, names ...string) error {
		orders.Token = token
		orders.Names = names
		_, err := Send(t.Context(), console, orders)
		return err
	}
	if err := send("", "lobby"); !strings.Contains(fmt.Sprint(err), "secret has changed") {
		t.Errorf("with no token: %v", err)
	}
	if err := send("first", "lobby"); !strings.Contains(fmt.Sprint(err), "configDir") {
		t.Errorf("with no file: %v", err)
	}

	must(t, os.WriteFile(filepath.Join(job.Dir, "velocity.toml"), nil, 0o600))
	must(t, send("first", "lobby", "world"))
	first := listedIn(t, job.Dir)
	onWorld := connectTo(t, first["world"], "games proxy world first")

	t.Log("a name that goes stays in the file while it has a player")
	orders.Names = []string{"arena", "lobby"}
	receipt, err := Send(t.Context(), console, orders)
	must(t, err)
	if listed := listedIn(t, job.Dir); listed["world"] != first["world"] || fmt.Sprint(receipt.Kept) != "[world]" {
		t.Errorf("%v became %v, and %v is kept", first, listed, receipt.Kept)
	}
	fmt.Fprintln(onWorld, "still here")
	onWorld.expect(t, "still here")

	t.Log("then it goes, and its port goes to no other")
	onWorld.Close()
	for listedIn(t, job.Dir)["world"] != nil {
		must(t, send("", "arena", "lobby"))
	}
	second := listedIn(t, job.Dir)
	if second["lobby"] != first["lobby"] || second["arena"] == first["world"] || second["world"] != nil {
		t.Errorf("%v became %v", first, second)
	}
	if conn, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", fmt.Sprint(first["world"])); err == nil {
		conn.Close()
		t.Error("the port of a name that is gone is open")
	}
	connectTo(t, second["arena"], "games proxy arena first")

	stop()
	console, stop = startSidecar(t, job)
	defer stop()
	must(t, send("", "arena", "lobby", "world"))
	connectTo(t, second["arena"], "games proxy arena first")
	connectTo(t, first["world"], "games proxy world first")
}

func TestARestartedSidecarServesWithoutNewOrders(t *testing.T) {
	job := gamepod.BackendsJob{Mode: minecraftv1.ModeVelocity, Dir: t.TempDir(), StateDir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(job.Dir, "velocity.toml"), nil, 0o600))
	console, stop := startSidecar(t, job)
	orders := Orders{Namespace: "n", Proxy: "p", Token: "t", Routers: []string{startRouter(t)}, Names: []string{"a"}}
	_, err := Send(t.Context(), console, orders)
	must(t, err)
	stop()

	console, stop = startSidecar(t, job)
	defer stop()
	// It reads its input only once its ports are open.
	line, err := ask(t.Context(), console, `{"token": "secret`, "error")
	if err != nil || strings.Contains(line, "secret") {
		t.Errorf("a broken line got %q and %v", line, err)
	}
	connectTo(t, listedIn(t, job.Dir)["a"], "n p a t")
}

func TestAReloadCountsOnlyIfTheProxySaysSo(t *testing.T) {
	const velocity, bungee = minecraftv1.ModeVelocity, minecraftv1.ModeBungeeCord
	for _, test := range []struct {
		mode                   minecraftv1.ConfigurationMode
		command, output, cause string
	}{
		{velocity, "velocity reload", "[12:00:00 INFO]: \x1b[92mVelocity configuration successfully reloaded.\x1b[0m", "<nil>"},
		{velocity, "velocity reload", "[ERROR]: hunter2\n[INFO]: Unable to reload your Velocity configuration. Check", "its log says why"},
		{velocity, "velocity reload", "[INFO]: Shutting down the proxy...", "the stream broke"},
		{bungee, "greload", ">\r12:00:00 [INFO] BungeeCord has been reloaded. This is NOT advisable", "<nil>"},
		{bungee, "greload", "[INFO] An internal error occurred whilst executing this command, please", "its log says why"},
	} {
		proxy := func(_ context.Context, in io.Reader, out io.Writer) error {
			if typed, _ := bufio.NewReader(in).ReadString('\n'); typed == test.command+"\n" {
				fmt.Fprintln(out, "[INFO]: alex has connected\n"+test.output)
			}
			return errors.New("the stream broke")
		}
		got := fmt.Sprint(Reload(t.Context(), proxy, test.mode))
		if !strings.Contains(got, test.cause) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gave %s", test.output, got)
		}
	}
}
