package router

import (
	"bufio"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

func TestTheOwnCopyComesFirst(t *testing.T) {
	for _, own := range []int{0, 1} {
		f, _, _, far := startFleet(t)
		c := f.clusters[own]
		c.has(proxyIn("games", gamesToken), sleepingBackend("lobby"))
		far.has(runningBackend(t, "lobby", "far"))
		f.share("lobby", c.name, c.name, "far")
		f.sync()

		first := c.logIn("lobby")
		<-c.woken
		c.has(proxyIn("games", gamesToken), runningBackend(t, "lobby", c.name))
		f.sync()
		expectText(t, first, "on "+c.name)
		expectText(t, c.logIn("lobby"), "on far")
	}
}

func TestLocalBackendsNeedNoHub(t *testing.T) {
	f, _, near, far := startFleet(t)
	near.has(proxyIn("games", gamesToken), runningBackend(t, "both", "near"))
	far.has(runningBackend(t, "both", "far"), runningBackend(t, "remote", "far"))
	f.share("both", "near", "near", "far")
	f.share("remote", "near", "far")
	f.sync()
	// The router there is no longer the hub's, so it must not get the token.
	near.SetHub([]netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")})

	expectText(t, near.logIn("both"), "on near")
	expectText(t, near.logIn("remote"), "remote runs on another cluster, and the hub's router cannot be reached")
}

func TestTheHubWakesAFarBackendAndKeepsTheProxyWaiting(t *testing.T) {
	f, _, near, far := startFleet(t)
	listed := sleepingBackend("survival")
	listed.Spec.Whitelist = []minecraftv1.PlayerName{"alex"}
	near.has(proxyIn("games", gamesToken))
	far.has(listed)
	f.share("survival", "near", "far")
	f.sync()

	expectText(t, near.ask(helloFor("survival"), login("any", "stranger")), "whitelist")
	status, err := mcproto.ReadStatus(bufio.NewReader(near.ask(helloFor("survival"), statusRequest("any"))))
	if err != nil || status.Version.Name != AsleepName || len(far.woken) > 0 {
		t.Fatalf("a ping got %+v, %v, after %d wakes", status, err, len(far.woken))
	}

	conn := near.ask(helloFor("survival"), loginAs(769))
	proxy := heldClient{t: t, conn: conn, in: bufio.NewReader(conn)}
	proxy.write(notUnderstood(proxy.read()))
	<-far.woken
	far.has(runningBackend(t, "survival", "far"))
	f.sync()
	if got := proxy.answerRouter().Fields().Text(); !strings.Contains(got, "on far") {
		t.Errorf("got %q", got)
	}
}

func TestAPlayerFollowsABackendThatMoves(t *testing.T) {
	for _, move := range [][2]int{{1, 2}, {2, 1}, {2, 0}} {
		f, hub, near, _ := startFleet(t)
		source := f.clusters[move[0]]
		target := f.clusters[move[1]]
		inRole := func(role minecraftv1.WorldRole) *minecraftv1.MinecraftServer {
			server := sleepingBackend("survival")
			server.Spec.Sleep = nil
			server.Status.Asleep = false
			server.Spec.Home = &minecraftv1.WorldPlace{Role: role, Move: &minecraftv1.MoveOrder{Final: true}}
			return server
		}
		place := func(atSource, atTarget *minecraftv1.MinecraftServer) {
			near.has()
			source.has(atSource)
			target.has(atTarget)
			near.workloads = append(near.workloads, proxyIn("games", gamesToken))
			f.sync()
		}
		f.share("survival", "near", source.name, target.name)
		place(inRole(minecraftv1.RoleSource), inRole(minecraftv1.RoleTarget))

		conn := near.ask(helloFor("survival"), loginAs(769))
		proxy := heldClient{t: t, conn: conn, in: bufio.NewReader(conn)}
		proxy.write(notUnderstood(proxy.read()))
		awaitPending(t, hub.Router, 1)
		place(inRole(minecraftv1.RoleLeftBehind), runningBackend(t, "survival", target.name))
		if got := proxy.answerRouter().Fields().Text(); !strings.Contains(got, "on "+target.name) {
			t.Errorf("from %s to %s: got %q", source.name, target.name, got)
		}
	}
}

func TestTheHubGoesByItsOwnSharedBackends(t *testing.T) {
	f, hub, near, far := startFleet(t)
	near.has(proxyIn("games", gamesToken))
	far.has(sleepingBackend("asleep"), runningBackend(t, "awake", "far"), runningBackend(t, "private", "far"))
	far.claimed = []edgereport.Workload{
		{Namespace: "games", Backend: "private", Free: 9},
		{Namespace: "games", Backend: "elsewhere", Free: 9},
	}
	f.share("asleep", "near", "far")
	f.share("awake", "near", "far")
	f.share("elsewhere", "near", "gone")
	f.sync()
	relayed := func(cluster, name string, token backends.Token) net.Conn {
		request := relayRequest{cluster: cluster, key: "games/" + name, token: token}
		conn := send(t, hub.tunnel.String(), append(request.packet().Frame(), login("any", "alex")...))
		if err := readAnswer(conn.(*net.TCPConn)); err != nil {
			t.Fatal(err)
		}
		return conn
	}
	for conn, want := range map[net.Conn]string{
		relayed("far", "awake", gamesToken):    "the hub shares no backend",
		relayed("near", "private", gamesToken): "the hub shares no backend",
		relayed("near", "asleep", ""):          "knows no running proxy",
		relayed("near", "asleep", otherToken):  "another forwarding secret",
		relayed("near", "awake", otherToken):   "another forwarding secret",
		near.logIn("elsewhere"):                "no server for elsewhere is ready",
	} {
		expectText(t, conn, want)
	}

	// Any pod of the hub can say these to an edge.
	for _, edge := range []Backend{
		{Hostname: "games/asleep"},
		{Hostname: "games/asleep", token: otherToken},
		{Hostname: "games/awake", token: otherToken},
		{Hostname: "games/private", token: gamesToken},
	} {
		edge.Address = far.tunnel.String()
		_, passErr := passToEdge(edge, proxiedFrom("192.0.2.1", login("any", "alex")))
		wakeErr := askEdgeAbout(edge, requestWake, "alex")
		if passErr == nil || wakeErr == nil {
			t.Errorf("%s with the token %q: %v, %v", edge.Hostname, string(edge.token), passErr, wakeErr)
		}
	}
	if len(far.woken) > 0 {
		t.Error("a backend was woken")
	}
}

func TestWhileASecretIsReplacedOldProxiesGoToOldServers(t *testing.T) {
	f, _, near, far := startFleet(t)
	old := runningBackend(t, "lobby", "old")
	old.Status.ForwardingID = otherToken.ID()
	near.has(proxyIn("games", otherToken), runningBackend(t, "lobby", "new"))
	far.has(old)
	f.share("lobby", "near", "near", "far")
	f.sync()
	hello := helloFor("lobby")
	hello.Token = otherToken
	expectText(t, near.ask(hello, login("any", "alex")), "on old")
}

func TestAnEdgeCannotSpeakForAnother(t *testing.T) {
	edge := edgereport.Edge{PhysicalInstance: &fleetv1.PhysicalInstance{ObjectMeta: metav1.ObjectMeta{Name: "near"}}}
	edge.Status.Tunnel = &fleetv1.Link{Connected: true, Subnets: []string{"10.1.0.0/16"}}
	hub, address := startEdgeRouter(t, nil, nil)
	var forProxies backendTable
	forProxies.addEdges([]edgereport.Edge{edge})
	hub.setTables(nil, forProxies)
	for _, cluster := range []string{"near", "unknown"} {
		request := relayRequest{cluster: cluster, key: "games/lobby", token: gamesToken}
		expectHangUp(t, send(t, address, request.packet().Frame()))
	}
	if got := fmt.Sprint(edge.Holds(netip.MustParseAddr("10.1.2.3")), edge.Holds(netip.MustParseAddr("10.2.2.3"))); got != "true false" {
		t.Errorf("the edge holds its own address and another: %s", got)
	}
	edge.Routers = []netip.Addr{netip.MustParseAddr("10.1.2.3")}
	if !isRouterOf(edge, edge.Routers[0]) || isRouterOf(edge, netip.MustParseAddr("10.1.2.4")) {
		t.Error("the edge's router is not told from its other pods")
	}
}
