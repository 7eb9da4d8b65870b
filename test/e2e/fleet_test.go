//go:build e2e

package e2e

import (
	"testing"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func putSquids(c *Cluster, namespace, settings, motd string, maxPlayers int) *minecraftv1.MinecraftDeployment {
	c.ApplyYAML(`
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata: {name: squid, namespace: %s}
spec:
  hostnames: [%[1]s.example.com]
  %s
  template: {spec: {maxPlayers: %d, template: {spec: {containers: [%s]}}}}`,
		namespace, settings, maxPlayers, gameContainer("{name: MOTD, value: "+motd+"}"))
	return Named[minecraftv1.MinecraftDeployment](namespace + "/squid")
}

func aRolloutAndAScaleDownDropNoBot(t *testing.T, p platform) {
	const host = "rollout.example.com"
	edge := p.edge1
	namespace(t, edge, "rollout")
	fleet := putSquids(edge, "rollout", "replicas: 2", "first", 4)
	edge.AwaitCounts(fleet, 2, 2, 0)
	bots := startBots(t, p.lab, edge)
	// Each server turns a fifth player away, so the router has to share the burst out exactly.
	bots.do("join", host, "a", "b", "c", "d", "e", "f", "g", "h")
	bots.refused(host, "late", host+" is full")
	edge.AwaitCounts(fleet, 2, 2, 8)
	for _, server := range edge.Servers("rollout") {
		Must(t, Equal(server.Status.PlayerCount, 4))
	}

	t.Log("new players go to the new revision, and the old one's are told")
	putSquids(edge, "rollout", "replicas: 2", "second", 4)
	edge.AwaitReady(fleet, true)
	edge.AwaitCounts(fleet, 4, 2, 8)
	bots.do("join", host, "i", "j")
	edge.AwaitCounts(fleet, 4, 2, 10)
	bots.do("hear", "a", "takes no new players")
	Must(t, Contains(edge.Skerry("mc", "ping", routerAddress(edge), "--hostname", host), "second", "10/16"))

	t.Log("with ten connected: another rollout, and then a scale-down")
	putSquids(edge, "rollout", "replicas: 1", "third", 4)
	edge.AwaitReady(fleet, true)
	edge.AwaitCounts(fleet, 5, 1, 10)
	putSquids(edge, "rollout", "replicas: 0", "third", 4)
	edge.AwaitCounts(fleet, 4, 0, 10)
	bots.checkPlaying(10)
	bots.do("leave")
	edge.AwaitCounts(fleet, 0, 0, 0)
}

func botsScaleAFleetUpAndDownAndWakeIt(t *testing.T, p platform) {
	const host = "elastic.example.com"
	edge := p.edge2
	namespace(t, edge, "elastic")
	fleet := putSquids(edge, "elastic", "", "elastic", 2)
	edge.ApplyYAML(`
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftServerAutoscaler
metadata: {name: squid, namespace: elastic}
spec: {targetDeployment: squid, type: SERVER, buffer: 1, scaleDownDelay: 2s}`)
	edge.AwaitCounts(fleet, 1, 1, 0)
	bots := startBots(t, p.lab, edge)
	bots.do("join", host, "a", "b")
	edge.AwaitCounts(fleet, 2, 2, 2)
	bots.do("join", host, "c")
	edge.AwaitCounts(fleet, 3, 3, 3)

	putSquids(edge, "elastic", "sleep: {idleTimeout: 5s}", "elastic", 2)
	bots.checkPlaying(3)
	bots.do("leave")
	edge.AwaitCounts(fleet, 0, 0, 0)
	Eventually(t, func() error { return Equal(len(edge.Pods("elastic", nil)), 0) })
	putSquids(edge, "elastic", "sleep: {idleTimeout: 1h}", "elastic", 2)
	Must(t, Contains(edge.Skerry("mc", "ping", routerAddress(edge), "--hostname", host), "Join to wake it"))
	edge.AwaitReady(fleet, true, "Asleep")

	bots.do("join", host, "d")
	bots.checkPlaying(1)
	Must(t, edge.Read(fleet))
	Must(t, Equal(fleet.Status.Asleep, false))
	bots.do("leave")
}
