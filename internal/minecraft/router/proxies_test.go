package router

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

func TestAProxyReachesEachKindByItsName(t *testing.T) {
	f, _, near, _ := startFleet(t)
	fleet := fleetNamed("games", "lobby")
	fleet.Labels = inNetwork
	fleet.Spec.Template.Spec.ConfigurationMode = minecraftv1.ModePaperVelocity
	set := &minecraftv1.MinecraftStatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: "plots", Labels: inNetwork}}
	set.Spec.Template = fleet.Spec.Template
	set.Spec.Replicas = new(int32(3))
	claim := &minecraftv1.MinecraftServerClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: "match", UID: "1", Labels: inNetwork}}
	near.has(proxyIn("games", gamesToken), fleet, set, claim, runningBackend(t, "single", "single"))
	for _, name := range []string{"lobby-claimed", "lobby-spare", "plots-1", "plots-2"} {
		server := runningBackend(t, name, name)
		server.Labels = map[string]string{minecraftv1.StatefulSetLabel: "plots"}
		if strings.HasPrefix(name, "lobby") {
			server.Labels = map[string]string{minecraftv1.DeploymentLabel: "lobby", minecraftv1.ServerSetLabel: "lobby-x"}
		}
		if name == "lobby-claimed" {
			server.Status.Claim = new(claim.Reference())
		}
		near.workloads = append(near.workloads, server)
	}
	f.sync()

	for name, want := range map[string]string{
		"lobby":   "on lobby-spare",
		"match":   "on lobby-claimed",
		"plots-1": "on plots-1",
		"plots-2": "on plots-2",
		"plots-3": "no server for plots-3 is ready",
		"single":  "on single",
	} {
		expectText(t, near.logIn(name), want)
	}
}

func TestBungeeCordsHandshakeArrivesUntouched(t *testing.T) {
	f, _, near, far := startFleet(t)
	server := listen(t)
	near.has(proxyIn("games", gamesToken), backendAt("here", server.Addr().String()))
	far.has(backendAt("there", server.Addr().String()))
	f.share("there", "near", "far")
	f.sync()
	properties := `[{"name":"textures","value":"` + strings.Repeat("A", 6000) + `"}]`
	opening := login("Play.Example.com.\x00203.0.113.7\x00069a79f444e94726a5befca90e38aaf5\x00"+properties, "alex")

	for _, name := range []string{"here", "there"} {
		proxy := near.ask(helloFor(name), opening)
		conn, err := server.Accept()
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, len(opening))
		if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, opening) {
			t.Fatalf("%s got %.100q, %v", name, got, err)
		}
		if err := mcproto.RefuseLogin(conn, "its own words"); err != nil {
			t.Fatal(err)
		}
		expectText(t, proxy, "its own words")
		conn.Close()
	}
}

func TestWhomTheRouterRefusesABackend(t *testing.T) {
	f, _, near, _ := startFleet(t)
	unselected := sleepingBackend("unselected")
	unselected.Labels = nil
	outdated := runningBackend(t, "outdated", "outdated")
	outdated.Status.ForwardingID = otherToken.ID()
	named := sleepingBackend("asleep")
	named.Spec.Hostnames = []minecraftv1.Hostname{"asleep.example.com"}
	near.has(proxyIn("games", gamesToken), proxyIn("rival", otherToken), proxyIn("starting", ""), unselected, outdated, named)
	f.sync()

	const noProxy = "knows no running proxy"
	conns := map[net.Conn]string{}
	for hello, want := range map[backends.Hello]string{
		{Namespace: "games", Proxy: "proxy", Backend: "asleep", Token: otherToken}:       noProxy,
		{Namespace: "games", Proxy: "proxy", Backend: "asleep"}:                          noProxy,
		{Namespace: "starting", Proxy: "proxy", Backend: "asleep"}:                       noProxy,
		{Namespace: "games", Proxy: "outdated", Backend: "asleep", Token: otherToken}:    noProxy,
		{Namespace: "rival", Proxy: "proxy", Backend: "asleep", Token: gamesToken}:       noProxy,
		{Namespace: "rival", Proxy: "proxy", Backend: "outdated", Token: otherToken}:     "is not among the backends",
		{Namespace: "rival", Proxy: "proxy", Backend: "games/asleep", Token: otherToken}: "is not among the backends",
		helloFor("unselected"): "is not among the backends",
		helloFor("outdated"):   "another forwarding secret",
	} {
		hello.Run = proxyRun
		conns[near.ask(hello, login("any", "alex"))] = want
	}
	withLogin := append(helloFor("asleep").Packet().Frame(), login("any", "alex")...)
	expectHangUp(t,
		near.ask(helloFor("unselected"), statusRequest("any")),
		send(t, near.proxies, login("asleep.example.com", "alex")),
		send(t, near.tunnel.String(), withLogin),
	)
	for conn, want := range conns {
		expectText(t, conn, want)
	}
	if len(near.woken) > 0 {
		t.Error("a backend was woken")
	}
}

func TestThePlayersPortLeadsToNoBackend(t *testing.T) {
	f, _, near, _ := startFleet(t)
	near.Rate = 0
	named := sleepingBackend("asleep")
	named.Spec.Hostnames = []minecraftv1.Hostname{"asleep.example.com"}
	near.has(proxyIn("games", gamesToken), named, runningBackend(t, "awake", "awake"))
	f.sync()

	expectHangUp(t, send(t, near.players, append(helloFor("awake").Packet().Frame(), login("any", "alex")...)))
	for _, host := range []string{"awake", "games/awake", "local games/awake"} {
		expectText(t, send(t, near.players, login(host, "alex")), "unknown host name")
	}
	expectText(t, send(t, near.players, login("asleep.example.com", "alex")), "no server for")
	if len(near.woken) > 0 {
		t.Error("a backend was woken")
	}
}

func TestNoRateLimitsAProxy(t *testing.T) {
	f, _, near, far := startFleet(t)
	roomy := runningBackend(t, "roomy", "roomy")
	roomy.Status.MaxPlayers = 100
	near.has(proxyIn("games", gamesToken))
	far.has(roomy)
	f.share("roomy", "near", "far")
	f.sync()
	for range 20 {
		expectText(t, near.logIn("roomy"), "on roomy")
	}
	status, err := mcproto.ReadStatus(bufio.NewReader(near.ask(helloFor("roomy"), statusRequest("127.0.0.1"))))
	if err != nil || status.Players.Online != 20 {
		t.Errorf("a ping got %+v, %v", status.Players, err)
	}
}

func TestTheSecretAloneMakesNobodyAProxy(t *testing.T) {
	f, _, near, _ := startFleet(t)
	stopped := proxyIn("games", gamesToken)
	stopped.Name = "stopped"
	stopped.Status.Run = ""
	near.has(proxyIn("games", gamesToken), stopped, runningBackend(t, "lobby", "lobby"))
	f.sync()

	var conns []net.Conn
	for _, claimed := range []struct{ proxy, run string }{{"proxy", ""}, {"proxy", "a backend's UID/0"}, {"stopped", ""}} {
		hello := backends.Hello{Namespace: "games", Proxy: claimed.proxy, Backend: "lobby", Token: gamesToken, Run: claimed.run}
		conns = append(conns, near.ask(hello, login("any", "alex")))
	}
	for _, conn := range conns {
		expectText(t, conn, "knows no running proxy")
	}
	expectText(t, near.logIn("lobby"), "on lobby")
}

func TestAProxyThatIsYetToRestartKeepsWhatItWasGiven(t *testing.T) {
	for name, edit := range map[string]func(*minecraftv1.MinecraftServerSpec){
		"no backends":  func(spec *minecraftv1.MinecraftServerSpec) { spec.Backends = nil },
		"another mode": func(spec *minecraftv1.MinecraftServerSpec) { spec.Type = "BUNGEECORD" },
	} {
		t.Run(name, func(t *testing.T) {
			f, _, near, _ := startFleet(t)
			proxy := proxyIn("games", gamesToken)
			proxy.Status.Backends = []string{"lobby"}
			edit(&proxy.Spec)
			near.has(proxy, runningBackend(t, "lobby", "lobby"), runningBackend(t, "other", "other"))
			f.sync()
			expectText(t, near.logIn("lobby"), "on lobby")
			expectText(t, near.logIn("other"), "is not among the backends")
		})
	}
}
