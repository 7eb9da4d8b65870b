//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "skerry.dev/skerry/test/labtest"
)

// These tests show that the proxy's stand-in has the traps of the real programs, which Skerry has to avoid.

// bareProxy is a proxy that no container of Skerry's has prepared for, in the network of a localPod.
type bareProxy struct {
	t       *testing.T
	file    string
	console io.Writer
	output  <-chan string
}

func startBareProxy(p *localPod, software, file, text string) bareProxy {
	root := p.t.TempDir()
	proxy := bareProxy{t: p.t, file: filepath.Join(root, "server", file)}
	Must(p.t, os.MkdirAll(filepath.Dir(proxy.file), 0o755))
	proxy.write(text)
	cmd := exec.CommandContext(p.t.Context(), "node", "standin/proxy/main.js")
	cmd.Env = []string{"STANDIN_ROOT=" + root, "TYPE=" + software}
	console, err := cmd.StdinPipe()
	Must(p.t, err)
	proxy.console = console
	p.inside(func() { proxy.output = startScript(p.t, cmd) })
	return proxy
}

func (p bareProxy) write(text string) { Must(p.t, os.WriteFile(p.file, []byte(text), 0o644)) }

// reload gives the proxy a new file, and waits for a line of its answer.
func (p bareProxy) reload(command, text, answer string) {
	p.t.Helper()
	p.write(text)
	_, err := fmt.Fprintln(p.console, command)
	Must(p.t, err)
	awaitLine(p.t, p.output, answer)
}

func TestTheStandInIsAsStrictAsVelocity(t *testing.T) {
	p := newLocalPod(t)
	invalid := startBareProxy(p, "VELOCITY", "velocity.toml", "[servers]\ntry = []")
	awaitLine(t, invalid.output, "Server 'lobby' for forced host 'lobby.example.com' does not exist")

	const tables = "\nservers = {a = '127.0.0.1:25566', try = ['a']}\nforced-hosts = {}\n"
	const reloaded = "Velocity configuration successfully reloaded."
	proxy := startBareProxy(p, "VELOCITY", "velocity.toml", tables)
	awaitLine(t, proxy.output, "Done (")
	p.expect(login{name: "alex"}, proxyUnverified)
	proxy.reload("velocity reload", "servers = {}\nforced-hosts = {}", "Fallback server lobby is not registered")
	awaitLine(t, proxy.output, "Unable to reload your Velocity configuration.")

	t.Log("one address may join once, and a file without its version loses accepts-transfers")
	const advanced = "online-mode = false\nadvanced = {haproxy-protocol = true, login-ratelimit = 3600000, accepts-transfers = true}"
	proxy.reload("velocity reload", advanced+tables, reloaded)
	p.expect(login{name: "alex"}, "no answer")
	p.expect(login{name: "alex", from: "198.51.100.1"}, admitted)
	p.expect(login{name: "steve", from: "198.51.100.1"}, "logging in too fast")
	p.expect(login{name: "steve", from: "198.51.100.2", transferred: true}, "transfers_disabled")
	proxy.reload("velocity reload", "config-version = '2.7'\n"+advanced+tables, reloaded)
	p.expect(login{name: "steve", from: "198.51.100.2", transferred: true}, admitted)

	t.Log("with ping-passthrough, the count is that of the first server, for which another proxy will do")
	empty := startBareProxy(p, "VELOCITY", "velocity.toml", "bind = '127.0.0.1:25566'"+tables)
	awaitLine(t, empty.output, "Done (")
	proxy.reload("velocity reload", "online-mode = false"+tables, reloaded)
	p.expect(login{name: "kai"}, admitted)
	Must(t, Equal(p.ping().Players.Online > 0, true))
	proxy.reload("velocity reload", "ping-passthrough = 'all'"+tables, reloaded)
	Must(t, Equal(p.ping().Players.Online, 0))
}

func TestTheStandInIsAsStrictAsBungeeCord(t *testing.T) {
	p := newLocalPod(t)
	file := func(servers string) string {
		return `{online_mode: false, connection_throttle: 3600000, listeners: [{host: "0.0.0.0:25565"}], servers: {` + servers + `}}`
	}
	const lobby = `lobby: {address: "127.0.0.1:25566"}`
	const arena = `arena: {address: "127.0.0.1:25567"}`
	invalid := startBareProxy(p, "BUNGEECORD", "config.yml", file(arena))
	awaitLine(t, invalid.output, "Server lobby (priority 0) is not defined")

	proxy := startBareProxy(p, "BUNGEECORD", "config.yml", file(lobby))
	awaitLine(t, proxy.output, "Listening on")
	proxy.reload("greload", file(lobby+", "+arena), "BungeeCord has been reloaded.")
	proxy.reload("greload", file(lobby), "Server arena removed on reload!")

	t.Log("one address may connect three times")
	for _, name := range []string{"alex", "steve", "kai"} {
		p.expect(login{name: name}, admitted)
	}
	p.expect(login{name: "noor"}, "no answer")
}
