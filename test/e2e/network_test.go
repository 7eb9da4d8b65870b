//go:build e2e

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

// These are in examples/network.yaml.
const (
	networkNamespace = "network"
	networkHost      = "network.example.com"
	survivalHost     = "survival.network.example.com"
)

// proxyKind is what differs between a network behind Velocity and one behind BungeeCord.
type proxyKind struct {
	software    string
	backendMode minecraftv1.ConfigurationMode
	// files lets bots in, which have no accounts, and passes a backend's count off as the proxy's.
	files string
}

var (
	velocity = proxyKind{
		software:    "VELOCITY",
		backendMode: minecraftv1.ModePaperVelocity,
		files:       `[{path: velocity.toml, text: "online-mode = false\nping-passthrough = 'all'"}]`,
	}
	bungeeCord = proxyKind{
		software:    "BUNGEECORD",
		backendMode: minecraftv1.ModeSpigotBungeeCord,
		files:       `[{path: config.yml, text: "{online_mode: false, listeners: [{ping_passthrough: true, force_default_server: true}]}"}]`,
	}
)

// network is examples/network.yaml, and bots that play on it from the internet, through the hub.
type network struct {
	platform
	t    *testing.T
	kind proxyKind
	bots *bots
	// proxy is the example's one proxy, and proxyPod its pod as it was first seen.
	proxy    *minecraftv1.MinecraftServer
	proxyPod *corev1.Pod
}

func aNetworkFollowsItsBackends(t *testing.T, p platform) {
	n := startNetwork(t, p, velocity)
	n.addBackend()
	n.addSecondProxy()
	n.wakeBackend()
	n.checkRefusals()
	n.removeBackend()
	Must(t, Equal(n.bots.do("servers", "alex"), "lobby survival-1"))
	n.end()
}

// TestSlowANetworkAlone runs one of TestOnRealNodes' stories in a lab of its own.
func TestSlowANetworkAlone(t *testing.T) {
	lab := Start(t, "--nodes", "real", "--no-example", "--load", buildStandIns(t))
	aNetworkFollowsItsBackends(t, platformOf(t, lab))
}

// TestSlowANetworkWhereNetworkPoliciesAreEnforced has what the shared lab cannot show, as nothing there enforces them.
func TestSlowANetworkWhereNetworkPoliciesAreEnforced(t *testing.T) {
	lab := Start(t, "--nodes", "real", "--no-example", "--network-policies", "--load", buildStandIns(t))

	t.Run("Velocity", func(t *testing.T) {
		n := startNetwork(t, platformOf(t, lab), velocity)
		n.addBackend()
		n.addSecondProxy()
		n.wakeBackend()
		n.checkThePortIsClosed()
		n.end()
	})
	t.Run("BungeeCord", func(t *testing.T) {
		n := startNetwork(t, platformOf(t, lab), bungeeCord)
		n.addBackend()
		n.wakeBackend()
		n.removeBackend()
		Must(t, Equal(n.bots.do("servers", "alex"), "lobby survival-1"))
		n.end()
	})
}

// networkExample is the example with a proxy that takes bots, and a world that falls asleep at once.
func networkExample(t *testing.T, kind proxyKind) string {
	content, err := os.ReadFile(Root("examples", "network.yaml"))
	Must(t, err)
	example := string(content)
	for old, replacement := range map[string]string{
		"type: VELOCITY":                    "type: " + kind.software + "\n          files: " + kind.files,
		"configurationMode: PAPER_VELOCITY": "configurationMode: " + string(kind.backendMode),
		"idleTimeout: 15m":                  "idleTimeout: 1s",
	} {
		Must(t, Contains(example, old))
		example = strings.ReplaceAll(example, old, replacement)
	}
	return example
}

func startNetwork(t *testing.T, p platform, kind proxyKind) network {
	p.hub.ApplyYAML("%s", networkExample(t, kind))
	p.hub.Merge(Federated("Namespace", "network/network"),
		`{"spec": {"template": {"metadata": {"annotations": {"skerry.dev/delete-data": "true"}}}}}`)
	n := network{platform: p, t: t, kind: kind, bots: startBotsOn(t, p.lab, "client", routerAddress(p.hub))}
	n.proxy = n.awaitServerOf(p.edge1, "proxy")
	n.proxyPod = n.podOf(p.edge1, n.proxy)
	n.awaitList("lobby", "survival-1")
	lobby := n.awaitServerOf(p.edge1, "lobby")
	n.awaitJoin(networkHost, "scout")
	n.bots.do("leave")

	t.Log("two players join from one address at the same moment, and land in the lobby")
	n.bots.do("join", networkHost, "alex", "steve")
	n.bots.do("where", "alex", lobby.Name)
	n.bots.do("where", "steve", lobby.Name)
	return n
}

// awaitServerOf waits for the one server of a deployment to be Ready.
func (n network) awaitServerOf(edge *Cluster, deployment string) *minecraftv1.MinecraftServer {
	n.t.Helper()
	var servers minecraftv1.MinecraftServerList
	Eventually(n.t, func() error {
		selector := client.MatchingLabels{minecraftv1.DeploymentLabel: deployment}
		Must(n.t, edge.List(n.t.Context(), &servers, client.InNamespace(networkNamespace), selector))
		return Equal(len(servers.Items), 1)
	})
	server := &servers.Items[0]
	edge.AwaitReady(server, true)
	return server
}

func (n network) podOf(edge *Cluster, server *minecraftv1.MinecraftServer) *corev1.Pod {
	n.t.Helper()
	pod := Named[corev1.Pod](networkNamespace + "/" + server.Name)
	Must(n.t, edge.Read(pod))
	return pod
}

func (n network) awaitList(names ...string) {
	n.t.Helper()
	n.edge1.Await(n.proxy, func() error { return Equal(n.proxy.Status.Backends, names) })
}

// awaitJoin has a player try until the routers know of a new proxy and its lobby.
func (n network) awaitJoin(host, player string) {
	n.t.Helper()
	Eventually(n.t, func() error {
		_, err := n.bots.try("join", host, player)
		return err
	})
}

// send has a player ask for a server until they are on it. A proxy can know a name before the hub's router does.
func (n network) send(player, backend, pod string) {
	n.t.Helper()
	var brand string
	Eventually(n.t, func() (err error) {
		brand, err = n.bots.try("goto", player, backend)
		if err != nil {
			n.t.Log(err)
		}
		return err
	})
	Must(n.t, Equal(brand, "Paper on "+pod))
}

func (n network) addBackend() {
	n.t.Log("a backend is added on the other edge, and a player reaches it through the running proxy")
	n.hub.ApplyYAML(`
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata: {name: arena, namespace: network}
spec:
  placement: %s
  template:
    metadata: {labels: {network: main}}
    spec: {template: {spec: {version: "1.21.4", type: PAPER, eula: true, configurationMode: %s, drainSettle: 1s}}}`,
		onlyEdge2, n.kind.backendMode)
	n.awaitList("arena", "lobby", "survival-1")
	Must(n.t, Equal(n.bots.do("servers", "alex"), "arena lobby survival-1"))
	arena := n.awaitServerOf(n.edge2, "arena")
	n.send("steve", "arena", arena.Name)
	n.bots.checkPlaying(2)
	n.edge2.Await(arena, func() error { return Equal(arena.Status.PlayerCount, 1) })
}

func (n network) wakeBackend() {
	n.t.Log("a sleeping backend on the other edge wakes when a player is sent there, at their first try")
	survival := Named[minecraftv1.MinecraftStatefulSet]("network/survival")
	n.edge2.AwaitReady(Named[minecraftv1.MinecraftServer]("network/survival-1"), true, "Asleep")
	n.hub.Merge(Federated("MinecraftStatefulSet", "network/survival"), `{"spec": {"template": {"spec": {"sleep": {"idleTimeout": "1h"}}}}}`)
	n.edge2.Await(survival, func() error { return Equal(survival.Spec.Sleep.IdleTimeout, "1h") })
	n.edge2.AwaitGone(Named[corev1.Pod]("network/survival-1"))
	Must(n.t, Equal(n.bots.do("goto", "alex", "survival-1"), "Paper on survival-1"))

	n.t.Log("a forced host leads there too")
	n.bots.do("join", survivalHost, "kai")
	Must(n.t, Equal(n.bots.do("where", "kai", "Paper"), "Paper on survival-1"))

	n.t.Log("the lobby is empty, and the proxy is not taken for empty, though its file passes pings on to the lobby")
	n.edge1.AwaitCounts(Named[minecraftv1.MinecraftDeployment]("network/lobby"), 1, 1, 0)
	n.edge1.AwaitCounts(Named[minecraftv1.MinecraftDeployment]("network/proxy"), 1, 1, 3)
}

func (n network) removeBackend() {
	n.t.Log("a removed backend keeps its player, and leaves the list once they have gone")
	arena := n.awaitServerOf(n.edge2, "arena")
	n.hub.Remove(Federated("MinecraftDeployment", "network/arena"))
	n.edge2.AwaitReady(arena, false, "Draining")
	n.bots.do("echo")
	n.bots.do("where", "steve", arena.Name)
	n.send("steve", "survival-1", "survival-1")
	n.awaitList("lobby", "survival-1")
}

func (n network) end() {
	n.t.Log("the proxy has not restarted, and has dropped nobody")
	n.bots.do("echo")
	pod := n.podOf(n.edge1, n.proxy)
	Must(n.t, Equal(pod.UID, n.proxyPod.UID))
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		Must(n.t, Equal(container.RestartCount, 0))
	}
	n.bots.do("leave")

	n.hub.Remove(Named[corev1.Namespace](networkNamespace))
	for _, c := range n.all() {
		c.AwaitGone(Named[corev1.Namespace](networkNamespace))
	}
}
