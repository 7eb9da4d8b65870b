//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

const (
	bothEdges = `{clusterSelector: {matchLabels: {fleet.skerry.dev/role: edge}}}`
	onlyEdge2 = `{clusters: [{name: edge-2}]}`
	// internetHost is the address of the lab's host "client".
	internetHost = "203.0.113.2"
)

// town is a namespace with a fleet and a lasting world, which are placed from the hub with default settings.
type town struct {
	platform
	t *testing.T
}

func newTown(t *testing.T, p platform) town {
	p.hub.ApplyYAML(`
{apiVersion: v1, kind: Namespace, metadata: {name: town}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata: {name: town, namespace: town}
spec: {placement: %s}`, bothEdges)
	w := town{platform: p, t: t}
	w.placeFleet(bothEdges)
	w.placeWorld("")
	p.hub.AwaitFederated(Federated("MinecraftDeployment", "town/arena"), true, map[string]string{"edge-1": "", "edge-2": ""})
	w.awaitWorld(true)
	return w
}

func (w town) placeFleet(placement string) {
	w.hub.ApplyYAML(`
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata: {name: arena, namespace: town}
spec:
  placement: %s
  template:
    spec:
      replicas: 1
      hostnames: [arena.example.com]
      template: {spec: {template: {spec: {containers: [%s]}}}}`, placement, gameContainer(""))
}

// placeWorld takes more fields of the server's spec, each followed by a comma.
func (w town) placeWorld(fields string) {
	spec := "{hostnames: [world.example.com], " + fields + strings.TrimPrefix(worldSpec(""), "{")
	w.hub.ApplyYAML(`
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftServer
metadata: {name: world, namespace: town}
spec: {placement: %s, template: {spec: %s}}`, onlyEdge2, spec)
}

func (w town) awaitWorld(ready bool, parts ...string) {
	w.t.Helper()
	w.hub.AwaitFederated(Federated("MinecraftServer", "town/world"), ready, map[string]string{"edge-2": ""}, parts...)
}

// enter has a bot join from the internet, through the hub's address, as soon as the host name leads somewhere.
func (w town) enter(host, name string) *bots {
	w.t.Helper()
	return joinAt(w.t, w.lab, "client", routerAddress(w.hub), host, name)
}

func joinAt(t *testing.T, lab *Lab, from, router, host, name string) *bots {
	t.Helper()
	bot := startBotsOn(t, lab, from, router)
	Eventually(t, func() error {
		_, err := bot.try("join", host, name)
		return err
	})
	return bot
}

// awaitJoinLogged waits until a cluster's router has logged that a player came from the internet's own address.
func awaitJoinLogged(t *testing.T, c *Cluster, player string) {
	t.Helper()
	Eventually(t, func() error {
		logs := c.Logs(c.SkerryPod("router"))
		isTheJoin := func(line string) bool { return Contains(line, player, internetHost+":") == nil }
		if !slices.ContainsFunc(strings.Split(logs, "\n"), isTheJoin) {
			return fmt.Errorf("the router of %s has not logged %s from %s:\n%s", c.Name, player, internetHost, logs)
		}
		return nil
	})
}

func nothingIsLostByDefault(t *testing.T, p platform) {
	w := newTown(t, p)
	w.backUpAndRestore()
	w.narrowAndDeleteTheFleet()
	w.drainTheWorldsNode()
	p.hub.Remove(Named[corev1.Namespace]("town"))
	p.hub.AwaitGone(Named[corev1.Namespace]("town"))
	for _, edge := range p.edges() {
		edge.Remove(Named[corev1.Namespace]("town"))
	}
}

func (w town) backUpAndRestore() {
	w.t.Log("a bot joins through the hub, and both routers see its own address")
	builder := w.enter("world.example.com", "builder")
	awaitJoinLogged(w.t, w.hub, "builder")
	awaitJoinLogged(w.t, w.edge2, "builder")

	w.t.Log("the world is backed up over HTTPS while it is played")
	kept := builder.do("build", "builder")
	remote := startS3(w.t, w.lab).access(w.edge2, "town", "town")
	w.edge2.Skerry(append([]string{"mc", "-n", "town", "backup", "world", "--name", "remote"}, remote...)...)
	undone := builder.do("build", "builder")
	builder.do("leave")

	w.t.Log("and restored by edits on the hub")
	server := Named[minecraftv1.MinecraftServer]("town/world")
	w.placeWorld("stopped: true, ")
	w.edge2.AwaitGone(Named[corev1.Pod]("town/world"))
	w.placeWorld("stopped: true, restoreFrom: {backup: remote}, ")
	w.edge2.Await(server, func() error { return Equal(server.Status.Restored != "", true) })
	w.placeWorld("restoreFrom: {backup: remote}, ")
	w.awaitWorld(true)
	visitor := w.enter("world.example.com", "visitor")
	Must(w.t, Equal(visitor.do("look", "visitor", kept), "gold_block"))
	Must(w.t, Equal(visitor.do("look", "visitor", undone), "air"))
	visitor.do("leave")
}

func (w town) narrowAndDeleteTheFleet() {
	source := Federated("MinecraftDeployment", "town/arena")
	fleet := Named[minecraftv1.MinecraftDeployment]("town/arena")
	alex := w.enter("arena.example.com", "alex")
	steve := w.enter("arena.example.com", "steve")
	for _, edge := range w.edges() {
		edge.AwaitCounts(fleet, 1, 1, 1)
	}

	w.t.Log("a narrower placement waits for the bot on the edge that it leaves out, and new ones go to the other")
	w.placeFleet(onlyEdge2)
	w.hub.AwaitFederated(source, false, map[string]string{"edge-1": "WaitingForRemoval", "edge-2": ""}, "edge-1", "1 player")
	kai := w.enter("arena.example.com", "kai")
	w.edge2.AwaitCounts(fleet, 1, 1, 2)

	w.t.Log("and so does the fleet's deletion")
	w.hub.Remove(source)
	bothWaiting := map[string]string{"edge-1": "WaitingForRemoval", "edge-2": "WaitingForRemoval"}
	w.hub.AwaitFederated(source, false, bothWaiting, "2 players")
	for _, bot := range []*bots{alex, steve, kai} {
		bot.checkPlaying(1)
		bot.do("leave")
	}
	w.hub.AwaitGone(source)
	Must(w.t, w.edge1.Gone(fleet))
	Must(w.t, w.edge2.Gone(fleet))
}

func (w town) drainTheWorldsNode() {
	w.t.Log("kubectl drain of an edge's only node waits for its player, and ends once that has left")
	noor := w.enter("world.example.com", "noor")
	server := Named[minecraftv1.MinecraftServer]("town/world")
	w.edge2.Await(server, func() error { return Equal(server.Status.PlayerCount, 1) })
	uncordon := ensureReverted(w.t, w.edge2, Named[corev1.Node]("edge-2"), `{"spec": {"unschedulable": false}}`)
	drain := w.lab.Exec("edge-2", "sh", "-c", `"$@"; echo "ended with $?"`, "drain",
		Root("bin", "tools", "kubectl", "bin", "kubectl"), "--kubeconfig", w.edge2.Kubeconfig,
		"drain", "edge-2", "--ignore-daemonsets", "--delete-emptydir-data")
	output := startScript(w.t, drain)

	// By kubectl's third try, all that can be evicted has had ten seconds to go.
	for range 3 {
		awaitLine(w.t, output, `error when evicting pods/"world"`)
	}
	noor.checkPlaying(1)
	noor.do("leave")
	awaitLine(w.t, output, "ended with 0")

	uncordon()
	w.enter("world.example.com", "noor").do("leave")
}
