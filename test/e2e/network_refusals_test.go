//go:build e2e

package e2e

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	. "skerry.dev/skerry/test/labtest"
)

const secondHost = "second.network.example.com"

// addSecondProxy starts one beside the arena. It selects only the lobby, but its own file leads straight to the arena's Service.
func (n network) addSecondProxy() {
	n.edge2.ApplyYAML(`
apiVersion: v1
kind: Service
metadata: {name: arena, namespace: network}
spec: {selector: {%s: arena}, ports: [{port: 25565}]}`, minecraftv1.DeploymentLabel)
	n.hub.ApplyYAML(`
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata: {name: second, namespace: network}
spec:
  placement: %s
  template:
    spec:
      hostnames: [%s]
      template:
        spec:
          type: VELOCITY
          version: latest
          memory: 512Mi
          files: [{path: velocity.toml, text: "online-mode = false\n[servers]\ndirect = 'arena:25565'"}]
          backends: [{selector: {matchLabels: {role: lobby}}, fallback: true}]`, onlyEdge2, secondHost)
}

// joinSecondProxy has a bot join it, and returns its server.
func (n network) joinSecondProxy(player string) *minecraftv1.MinecraftServer {
	second := n.awaitServerOf(n.edge2, "second")
	n.awaitJoin(secondHost, player)
	n.bots.do("where", player, "Paper on lobby-")
	return second
}

func (n network) arenaAddress() netip.AddrPort {
	pod := n.podOf(n.edge2, n.awaitServerOf(n.edge2, "arena"))
	return netip.AddrPortFrom(netip.MustParseAddr(pod.Status.PodIP), 25565)
}

func (n network) checkRefusals() {
	n.t.Log("a backend has no host name, and cannot be given one")
	n.bots.refused("arena", "noor", "unknown host name")
	err := n.edge2.TryApplyYAML(`
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftServer
metadata: {name: named, namespace: network}
spec: {version: "1.21.4", type: PAPER, eula: true, configurationMode: PAPER_VELOCITY, hostnames: [named.example.com]}`)
	Must(n.t, Contains(fmt.Sprint(err), "only a proxy may reach it"))

	n.t.Log("a pod of its cluster gets as far as the game, which wants a proxy's signature")
	neighbour := n.edge2.StartEcho(networkNamespace, "neighbour", "edge-2")
	conn, err := neighbour.Dial("tcp", n.arenaAddress())
	Must(n.t, err)
	Must(n.t, Contains(login{name: "noor"}.outcomeOn(n.t, conn), "requires you to connect with Velocity"))

	n.t.Log("a pod of the other cluster does not get that far, neither through the tunnel nor through its router")
	stranger := n.edge1.StartEcho(networkNamespace, "stranger", "edge-1")
	_, err = stranger.Dial("tcp", n.arenaAddress())
	Must(n.t, Contains(fmt.Sprint(err), "dial tcp"))
	guess := backends.Hello{Namespace: networkNamespace, Proxy: n.proxy.Name, Backend: "arena", Token: n.tokenOf([]byte("a guess"))}
	guess.Run = n.proxy.Status.Run
	Must(n.t, Contains(n.askRouter(stranger, guess), "no running proxy with this name and forwarding secret"))

	n.t.Log("a proxy that does not select it does not list it, and its router refuses it, though it has the secret")
	second := n.joinSecondProxy("noor")
	Must(n.t, Equal(n.bots.do("servers", "noor"), "direct lobby"))
	secret := Named[corev1.Secret](networkNamespace + "/" + gamepod.ForwardingSecret)
	Must(n.t, n.edge2.Read(secret))
	token := n.tokenOf(secret.Data[gamepod.ForwardingKey])
	unselected := backends.Hello{Namespace: networkNamespace, Proxy: second.Name, Backend: "arena", Token: token}
	unselected.Run = second.Status.Run
	Must(n.t, Contains(n.askRouter(neighbour, unselected), "is not among the backends of the proxy"))
}

func (n network) tokenOf(secret []byte) backends.Token {
	token, err := backends.NewToken(secret, networkNamespace)
	Must(n.t, err)
	return token
}

// askRouter does from a pod what a proxy's sidecar does, and returns how the login ends.
func (n network) askRouter(from *Pod, hello backends.Hello) string {
	service := Named[corev1.Service]("skerry-system/" + backends.RouterService)
	Must(n.t, from.Cluster.Read(service))
	conn, err := from.Dial("tcp", netip.AddrPortFrom(netip.MustParseAddr(service.Spec.ClusterIP), backends.RouterPort))
	Must(n.t, err)
	Must(n.t, mcproto.Write(conn, hello.Packet()))
	return login{name: "noor"}.outcomeOn(n.t, conn)
}

func (n network) checkThePortIsClosed() {
	n.t.Log("the backend's port is closed to a pod of its own cluster")
	neighbour := n.edge2.StartEcho(networkNamespace, "neighbour", "edge-2")
	arena := n.arenaAddress()
	Eventually(n.t, func() error {
		conn, err := neighbour.Dial("tcp", arena)
		if err == nil {
			conn.Close()
		}
		return Contains(fmt.Sprint(err), "connection refused")
	})

	n.t.Log("and to a proxy that has the secret, until that selects it")
	n.joinSecondProxy("noor")
	_, err := n.bots.try("goto", "noor", "direct")
	Must(n.t, Contains(fmt.Sprint(err), "Unable to connect you to direct"))
	n.hub.Merge(Federated("MinecraftDeployment", "network/second"),
		`{"spec": {"template": {"spec": {"template": {"spec": {"backends": [{"selector": {"matchLabels": {"network": "main"}}}]}}}}}}`)
	n.send("noor", "direct", n.awaitServerOf(n.edge2, "arena").Name)
}
