package integration

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/netutil/relay"
	. "skerry.dev/skerry/test/labtest"
)

// federateProxy places a proxy for the label network=main. Process nodes cannot attach, so it runs and is never Ready.
func federateProxy(hub *Cluster, ns, placement string) *unstructured.Unstructured {
	return federate(hub, "MinecraftServer", ns+"/proxy", `{placement: `+placement+`, template: {spec: {
  configurationMode: VELOCITY, backends: [{selector: {matchLabels: {network: main}}}], `+quickLobby+`}}}`)
}

// federateBackend places a server that greets with its name. more is further fields of its spec.
func federateBackend(hub *Cluster, ns, name, network, placement, more string) *unstructured.Unstructured {
	return federate(hub, "MinecraftServer", ns+"/"+name, fmt.Sprintf(`{placement: %s, template: {metadata: {labels: {network: %s}},
  spec: {configurationMode: PAPER_VELOCITY, drainSettle: 0s, %s
    template: {spec: {containers: [{name: game, image: skerry-lobby, env: [{name: MOTD, value: %s}]}]}}}}}`,
		placement, network, more, name))
}

func forwardingSecret(c *Cluster, ns string) string {
	secret := Named[corev1.Secret](ns + "/minecraft-forwarding")
	c.Await(secret)
	return string(secret.Data["secret"])
}

// sidecar plays that of the proxy on a cluster. It returns the address that leads to a backend.
func sidecar(t *testing.T, c *Cluster, ns, backend string, token backends.Token) string {
	t.Helper()
	router := net.JoinHostPort(c.SkerryPod("router").Status.PodIP, strconv.Itoa(backends.RouterPort))
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	go relay.Forward(t.Context(), listener, 0, func(ctx context.Context, _ net.Conn) (relay.Conn, func()) {
		proxy := Named[minecraftv1.MinecraftServer](ns + "/proxy")
		if err := c.Read(proxy); err != nil {
			return nil, nil
		}
		hello := backends.Hello{Namespace: ns, Proxy: proxy.Name, Backend: backend, Token: token, Run: proxy.Status.Run}
		conn, _ := backends.Dial(ctx, []string{router}, hello) // The login then fails.
		return conn, nil
	})
	return listener.Addr().String()
}

func tokenOf(t *testing.T, secret, ns string) backends.Token {
	t.Helper()
	token, err := backends.NewToken([]byte(secret), ns)
	Must(t, err)
	return token
}

// joinBackend waits until a player gets from the proxy on a cluster to a backend, with the secret that the cluster has.
func joinBackend(t *testing.T, c *Cluster, ns, backend string) *Player {
	t.Helper()
	player := Join(t, sidecar(t, c, ns, backend, tokenOf(t, forwardingSecret(c, ns), ns)), "play.test", "alex")
	Must(t, Contains(player.Greeting, backend))
	return player
}

func awaitSharedSecret(t *testing.T, ns, want string, clusters ...*Cluster) {
	t.Helper()
	for _, c := range clusters {
		Eventually(t, func() error { return Equal(forwardingSecret(c, ns) == want, true) })
	}
}

func TestAProxyReachesItsBackendsOnAnotherEdge(t *testing.T) {
	f := shared(t)
	federateNamespace(f.hub, f.ns, onEdges)
	tenant := f.hub.Tenant(f.ns)
	f.edge1.Await(Named[corev1.Namespace](f.ns))
	own := Named[corev1.Secret](f.ns + "/minecraft-forwarding")
	own.StringData = map[string]string{"secret": "the edge's own"}
	Must(t, f.edge1.Create(t.Context(), own))

	t.Log("the proxy's edge gives up its own secret")
	proxy := federateProxy(tenant, f.ns, onEdge1)
	secret := forwardingSecret(f.hub, f.ns)
	id := tokenOf(t, secret, f.ns).ID()
	running := Named[minecraftv1.MinecraftServer](f.ns + "/proxy")
	f.edge1.Await(running, func() error { return Equal(running.Status.ForwardingID, id) })
	sameProxy := f.edge1.Pin(Named[corev1.Pod](f.ns + "/proxy"))

	t.Log("the backends start with the shared one, so nothing restarts")
	arena := federateBackend(tenant, f.ns, "arena", "main", onEdge2, "")
	pod := Named[corev1.Pod](f.ns + "/arena")
	f.edge2.Await(pod)
	sameBackend := f.edge2.Pin(pod)
	nap := federateBackend(tenant, f.ns, "nap", "main", onEdge2, "sleep: {idleTimeout: 2s},")
	federateBackend(tenant, f.ns, "private", "other", onEdge2, "")
	awaitSharedSecret(t, f.ns, secret, f.edge1, f.edge2)
	alex := joinBackend(t, f.edge1, f.ns, "arena")
	sameBackend()
	sameProxy()

	t.Log("a tenant sees what is shared, and cannot change it")
	shared := Named[minecraftv1.SharedBackend](f.ns + "/arena")
	tenant.AwaitReady(shared, true)
	Must(t, Equal(fmt.Sprint(shared.Spec.ProxyClusters, shared.Spec.Clusters), "[edge-1] [edge-2]"))
	Must(t, errorContains(tenant.Update(t.Context(), shared), "forbidden"))
	Must(t, errorContains(tenant.Create(t.Context(), Named[minecraftv1.SharedBackend](f.ns+"/private")), "forbidden"))

	t.Log("a backend that is not selected, and another namespace's token, are refused")
	f.edge2.AwaitReady(Named[minecraftv1.MinecraftServer](f.ns+"/private"), true)
	_, err := Login(t, sidecar(t, f.edge1, f.ns, "private", tokenOf(t, secret, f.ns)), "play.test", "sam")
	Must(t, errorContains(err, "not among the backends"))
	sleeper := Named[minecraftv1.MinecraftServer](f.ns + "/nap")
	f.edge2.Await(sleeper, func() error { return Equal(sleeper.Status.Asleep, true) })
	for _, name := range []string{"arena", "nap"} {
		_, err = Login(t, sidecar(t, f.edge1, f.ns, name, tokenOf(t, secret, "another")), "play.test", "sam")
		Must(t, errorContains(err, "forwarding secret"))
	}
	Must(t, errors.Join(f.edge2.Read(sleeper), Equal(sleeper.Status.Asleep, true)))

	t.Log("one that sleeps wakes")
	joinBackend(t, f.edge1, f.ns, "nap").Leave()

	t.Log("a deleted backend keeps its name while it has a player, and then only the secret is left")
	server := Named[minecraftv1.MinecraftServer](f.ns + "/arena")
	f.edge2.Await(server, func() error { return Equal(server.Status.PlayerCount, 1) })
	tenant.Remove(arena, nap)
	f.edge1.AwaitGone(Named[minecraftv1.SharedBackend](f.ns + "/nap"))
	Must(t, errors.Join(f.edge1.Read(shared), alex.Connected()))
	alex.Leave()
	for _, c := range []*Cluster{f.hub, f.edge1, f.edge2} {
		c.AwaitGone(Named[minecraftv1.SharedBackend](f.ns + "/arena"))
	}
	tenant.Remove(proxy)
	for _, edge := range []string{"edge-1", "edge-2"} {
		f.hub.AwaitGone(Named[workv1.ManifestWork](edge+"/minecraftforwarding."+f.ns), Named[workv1.ManifestWork](edge+"/sharedbackends."+f.ns))
	}
	awaitSharedSecret(t, f.ns, secret, f.edge1, f.edge2)
}
