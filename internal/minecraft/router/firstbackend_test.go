package router

import (
	"bytes"
	"io"
	"net"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

// runningProxy has the host name of loginAs, and tries its backends in the order of their names.
func runningProxy(game net.Listener) *minecraftv1.MinecraftServer {
	proxy := proxyIn("games", gamesToken)
	proxy.UID = "proxy"
	proxy.Spec.Hostnames = []minecraftv1.Hostname{"play"}
	proxy.Spec.Backends[0].Fallback = true
	proxy.Status = backendAt("proxy", game.Addr().String()).Status
	proxy.Status.Backend = false
	return proxy
}

func TestAFirstJoinIsHeldUntilTheFallbackIsUp(t *testing.T) {
	for _, entrance := range []string{"its own router", "the hub's"} {
		t.Run(entrance, func(t *testing.T) {
			f, _, near, _ := startFleet(t)
			game := listen(t)
			near.has(runningProxy(game), sleepingBackend("lobby"))
			f.sync()
			address := near.players
			if entrance == "the hub's" {
				_, address = startHolding(t, near.LongHold, quickKeepAlive, &Route{Backends: []Backend{
					{Address: near.tunnel.String(), Hostname: "play", ProxyProtocol: true},
				}})
			}

			player := joinHeld(t, address)
			<-near.woken
			for range 2 {
				player.write(notUnderstood(player.read()))
			}
			near.has(runningProxy(game), runningBackend(t, "lobby", "lobby"))
			f.sync()
			go func() {
				if proxy, err := game.Accept(); err == nil {
					defer proxy.Close()
					_ = mcproto.RefuseLogin(proxy, "at the proxy")
					_, _ = io.Copy(io.Discard, proxy)
				}
			}()
			if answer := player.answerRouter(); !bytes.Contains(answer.Body, []byte("at the proxy")) {
				t.Errorf("got %q", answer.Body)
			}
		})
	}
}

func TestWhichBackendAFirstJoinWaitsFor(t *testing.T) {
	f, _, near, _ := startFleet(t)
	proxy := runningProxy(listen(t))
	forced := map[string]string{"forced": "true"}
	proxy.Spec.Backends = append(proxy.Spec.Backends, minecraftv1.BackendGroup{
		Selector:    metav1.LabelSelector{MatchLabels: forced},
		ForcedHosts: []minecraftv1.Hostname{"survival"},
	})
	survival := sleepingBackend("survival")
	survival.Labels = forced
	survival.Spec.Whitelist = []minecraftv1.PlayerName{"alex"}
	near.has(proxy, runningBackend(t, "first", "first"), sleepingBackend("second"), survival)
	f.sync()

	routes := near.current()
	for _, test := range []struct{ host, player, want string }{
		{"play", "alex", ""},
		{"survival", "alex", "games/survival"},
		{"survival", "unlisted", ""},
	} {
		if got := routes.backends.firstToWaitFor(routes.lookup("play"), test.host, test.player); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
