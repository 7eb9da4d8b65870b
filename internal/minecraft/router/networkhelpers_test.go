package router

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/hostnames"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/relay"
)

const (
	gamesToken backends.Token = "of games"
	otherToken backends.Token = "of another secret"
)

const proxyRun = "the pod's UID/0"

var inNetwork = map[string]string{"network": "main"}

// listenApart returns listeners with one port, each at a loopback address of its own.
func listenApart(t testing.TB, count int) []net.Listener {
	t.Helper()
	prefix := fmt.Sprintf("127.254.%d.", rand.IntN(256))
	var listeners []net.Listener
	port := "0"
	for i := range count {
		listener, err := relay.Listen(t.Context(), net.JoinHostPort(fmt.Sprint(prefix, i+1), port))
		if err != nil {
			t.Fatal(err)
		}
		_, port, _ = net.SplitHostPort(listener.Addr().String())
		listeners = append(listeners, listener)
	}
	return listeners
}

func addrPortOf(listener net.Listener) netip.AddrPort {
	return netip.MustParseAddrPort(listener.Addr().String())
}

// testCluster is a router, with the objects that it would read.
type testCluster struct {
	*Router
	t                *testing.T
	name             string
	players, proxies string
	tunnel           netip.AddrPort
	workloads        []hostnames.Workload
	woken            chan struct{}
	wake             wakeFunc
	// claimed is added to its report.
	claimed []edgereport.Workload
}

// testFleet has the hub first. Every cluster has the same SharedBackends.
type testFleet struct {
	clusters []*testCluster
	shared   []minecraftv1.SharedBackend
}

func startFleet(t *testing.T) (f *testFleet, hub, near, far *testCluster) {
	t.Setenv("POD_IP", "127.0.0.1")
	f = &testFleet{}
	names := []string{"hub", "near", "far"}
	for i, tunnel := range listenApart(t, len(names)) {
		// No proxy could log in twice at this rate.
		options := Options{Hold: time.Minute, LongHold: time.Hour, Rate: 1e-6, Burst: 1}
		c := &testCluster{Router: &Router{Options: options, keepAliveTimes: quickKeepAlive}, t: t, name: names[i], tunnel: addrPortOf(tunnel)}
		c.wake, c.woken = recordingWake()
		c.SetHub(loopback)
		players := listen(t)
		proxies := listen(t)
		c.players = players.Addr().String()
		c.proxies = proxies.Addr().String()
		go c.Serve(t.Context(), players)
		go c.ServeProxies(t.Context(), proxies)
		go c.ServeTunnel(t.Context(), tunnel)
		f.clusters = append(f.clusters, c)
	}
	return f, f.clusters[0], f.clusters[1], f.clusters[2]
}

// share lets the proxies of one cluster have a backend of some others.
func (f *testFleet) share(name, proxyCluster string, clusters ...string) {
	shared := minecraftv1.SharedBackend{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: name}}
	shared.Spec = minecraftv1.SharedBackendSpec{
		Labels:            inNetwork,
		ConfigurationMode: minecraftv1.ModePaperVelocity,
		Clusters:          clusters,
		ProxyClusters:     []string{proxyCluster},
		ForwardingID:      gamesToken.ID(),
		HubRouters:        []string{f.clusters[0].tunnel.Addr().String()},
	}
	f.shared = append(f.shared, shared)
}

// sync builds every table anew, the hub's from the edges' reports.
func (f *testFleet) sync() {
	var edges []edgereport.Edge
	for _, edge := range f.clusters[1:] {
		edge.setTables(edge.tables(f.shared))
		edges = append(edges, edge.report(f.shared))
	}
	table, forProxies := f.clusters[0].tables(f.shared)
	forProxies.addEdges(edges)
	f.clusters[0].setTables(table, forProxies)
}

func (c *testCluster) tables(shared []minecraftv1.SharedBackend) (Table, backendTable) {
	table := tableFor(nil, c.workloads, hostnames.State{Workloads: c.workloads}.Decide())
	forProxies := backendTableFor(nil, c.workloads, backends.Inventories(c.name, c.workloads, shared))
	forProxies.port = c.tunnel.Port()
	for _, routes := range []Table{table, forProxies.routes()} {
		for _, route := range routes {
			if route.Wake != nil {
				route.Wake = c.wake
			}
		}
	}
	return table, forProxies
}

func (c *testCluster) report(shared []minecraftv1.SharedBackend) edgereport.Edge {
	instance := &fleetv1.PhysicalInstance{ObjectMeta: metav1.ObjectMeta{Name: c.name}}
	status.Set(instance, skerrymeta.ConditionReady, status.True("Connected", ""))
	reported := ReportedBackends(c.workloads, backends.Inventories(c.name, c.workloads, shared))
	report := edgereport.Report{Routers: []netip.Addr{c.tunnel.Addr()}, Backends: append(reported, c.claimed...)}
	lease := &coordinationv1.Lease{}
	lease.Annotations = map[string]string{fleetv1.EdgeReportAnnotation: report.Encode()}
	return edgereport.FromLease(instance, lease)
}

func (c *testCluster) has(workloads ...hostnames.Workload) { c.workloads = workloads }

// ask sends what a sidecar and its proxy do.
func (c *testCluster) ask(hello backends.Hello, opening []byte) net.Conn {
	c.t.Helper()
	return send(c.t, c.proxies, append(hello.Packet().Frame(), opening...))
}

func (c *testCluster) logIn(backend string) net.Conn {
	c.t.Helper()
	return c.ask(helloFor(backend), login("network.example.com", "alex"))
}

func helloFor(backend string) backends.Hello {
	return backends.Hello{Namespace: "games", Proxy: "proxy", Backend: backend, Token: gamesToken, Run: proxyRun}
}

func proxyIn(namespace string, token backends.Token) *minecraftv1.MinecraftServer {
	proxy := &minecraftv1.MinecraftServer{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "proxy"}}
	proxy.Spec.Type = "VELOCITY"
	proxy.Spec.Backends = []minecraftv1.BackendGroup{{Selector: metav1.LabelSelector{MatchLabels: inNetwork}}}
	proxy.Status.ForwardingID = token.ID()
	proxy.Status.Run = proxyRun
	return proxy
}

func sleepingBackend(name string) *minecraftv1.MinecraftServer {
	server := &minecraftv1.MinecraftServer{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: name, Labels: inNetwork}}
	server.Spec.ConfigurationMode = minecraftv1.ModePaperVelocity
	server.Spec.Sleep = &minecraftv1.Sleep{}
	server.Status.Asleep = true
	return server
}

// runningBackend has one seat. It answers a login with "on " and its label, as if that were a reason to refuse it, and stays connected.
func runningBackend(t *testing.T, name, label string) *minecraftv1.MinecraftServer {
	online := &atomic.Int32{}
	return backendAt(name, startScripted(t, online, func(conn net.Conn, player string) {
		online.Add(1)
		_ = mcproto.RefuseLogin(conn, "on "+label)
		staySilent(conn, player)
	}))
}

func backendAt(name, address string) *minecraftv1.MinecraftServer {
	server := sleepingBackend(name)
	server.Spec.Sleep = nil
	at := netip.MustParseAddrPort(address)
	server.Status = minecraftv1.MinecraftServerStatus{
		Ready:        true,
		Backend:      true,
		ForwardingID: gamesToken.ID(),
		PodIP:        at.Addr().String(),
		Port:         int32(at.Port()),
		MaxPlayers:   1,
	}
	return server
}

func expectText(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got := readRefusal(t, conn); !strings.Contains(got, want) {
		t.Errorf("got %q, and not %q", got, want)
	}
}
