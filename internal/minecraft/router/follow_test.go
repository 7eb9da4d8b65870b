package router_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/lobby"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/minecraft/router"
	"skerry.dev/skerry/internal/netutil/relay"
	. "skerry.dev/skerry/test/labtest"
)

func mergeStatus(t *testing.T, c *Cluster, obj client.Object, format string, args ...any) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"status": `+format+`}`, args...)
	Must(t, c.Status().Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, patch)))
}

func TestAProxyWakesABackendThroughARouterUnderItsRole(t *testing.T) {
	c := OneCluster(t)
	ns := c.TestNamespace()
	const token backends.Token = "token"
	c.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftServer, metadata: {namespace: %s, name: proxy},
  spec: {version: latest, type: VELOCITY, backends: [{selector: {}}]}}`, ns)
	c.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftServer, metadata: {namespace: %s, name: survival},
  spec: {version: "1.21.4", type: PAPER, eula: true, configurationMode: PAPER_VELOCITY, sleep: {}}}`, ns)
	survival := Named[minecraftv1.MinecraftServer](ns + "/survival")
	mergeStatus(t, c, Named[minecraftv1.MinecraftServer](ns+"/proxy"), `{"forwardingID": %q, "run": "first"}`, token.ID())
	mergeStatus(t, c, survival, `{"asleep": true}`)

	r := &router.Router{Options: router.Options{Hold: time.Minute}}
	loaded := make(chan struct{})
	c.Run(RouterAccount, func(mgr ctrl.Manager) error { return r.Follow(mgr, false, sync.OnceFunc(func() { close(loaded) })) })
	<-loaded
	forProxies, err := relay.Listen(t.Context(), "127.0.0.1:0")
	Must(t, err)
	go r.ServeProxies(t.Context(), forProxies)

	hello := backends.Hello{Namespace: ns, Proxy: "proxy", Backend: "survival", Token: token, Run: "first"}
	conn, err := backends.Dial(t.Context(), []string{forProxies.Addr().String()}, hello)
	Must(t, err)
	defer conn.Close()
	handshake := mcproto.Handshake{Protocol: 340, Address: "any", Intent: mcproto.IntentLogin}
	Must(t, mcproto.Write(conn, handshake.Packet(), mcproto.Packet{Body: mcproto.Body{}.Text("alex")}))
	c.Await(survival, func() error { return Equal(survival.Status.Asleep, false) })

	game, err := relay.Listen(t.Context(), "127.0.0.1:0")
	Must(t, err)
	go (&lobby.Lobby{MaxPlayers: 1}).Serve(t.Context(), game)
	mergeStatus(t, c, survival, `{"ready": true, "backend": true, "forwardingID": %q, "podIP": "127.0.0.1", "port": %d}`,
		token.ID(), game.Addr().(*net.TCPAddr).Port)
	answer, err := mcproto.Read(bufio.NewReader(conn), 1<<16)
	Must(t, err)
	if answer.ID == 0 {
		t.Fatal(answer.Fields().Text())
	}
	c.Await(survival, func() error { return Equal(survival.Connected(), true) })
}

func TestRoutersFindEachOtherByTheirPods(t *testing.T) {
	c := OneCluster(t)
	subnet := byte(rand.IntN(256))
	var managers []*Manager
	for i := range byte(2) {
		address := netip.AddrFrom4([4]byte{127, 253, subnet, i + 1})
		name := fmt.Sprintf("%s-%d", c.TestNamespace(), i)
		c.ApplyYAML(`{apiVersion: v1, kind: Pod,
  metadata: {namespace: skerry-system, name: %s, labels: {app.kubernetes.io/name: skerry, app.kubernetes.io/component: router}},
  spec: {schedulerName: none, serviceAccountName: skerry-router, containers: [{name: router, image: absent,
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}],
    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}}`, name)
		pod := Named[corev1.Pod]("skerry-system/" + name)
		mergeStatus(t, c, pod, `{"podIP": %q}`, address)
		defer c.Remove(pod)

		options := ctrl.Options{Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: edgereport.OnlyRouterPods()}}}
		managers = append(managers, c.RunWith(RouterAccount, options, func(mgr ctrl.Manager) error {
			return (&router.Router{}).FollowPeers(t.Context(), mgr, netip.AddrPortFrom(address, router.PeerPort))
		}))
	}
	for _, manager := range managers {
		Eventually(t, func() error { return Contains(manager.Log(), "Sharing seats with another router") })
	}
}
