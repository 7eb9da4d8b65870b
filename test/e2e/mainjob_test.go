//go:build e2e

package e2e

import (
	"testing"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func theMainJob(t *testing.T, p platform) {
	place := func(replicas int) {
		p.hub.ApplyYAML(`
{apiVersion: v1, kind: Namespace, metadata: {name: games}}
---
{apiVersion: types.kubefed.io/v1beta1, kind: FederatedNamespace, metadata: {name: games, namespace: games}, spec: {placement: %[1]s}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata: {name: squid, namespace: games}
spec:
  placement: %[1]s
  template:
    spec:
      replicas: %[2]d
      hostnames: [play.example.com]
      template: {spec: {template: {spec: {containers: [%[3]s]}}}}`,
			`{clusterSelector: {matchLabels: {fleet.skerry.dev/role: edge}}}`, replicas, gameContainer(""))
	}
	source := Federated("MinecraftDeployment", "games/squid")
	onBoth := map[string]string{"edge-1": "", "edge-2": ""}
	counted := func(want ...int32) {
		Eventually(t, func() error {
			clusters := p.hub.Overview().Clusters
			return Equal([]int32{clusters[1].Players, clusters[2].Players}, want)
		})
	}
	place(1)
	p.hub.AwaitFederated(source, true, onBoth)
	first := startBots(t, p.lab, p.edge1)
	second := startBots(t, p.lab, p.edge2)
	first.do("join", "play.example.com", "alex")
	second.do("join", "play.example.com", "steve", "kai")
	counted(1, 2)

	t.Log("the internet reaches the hub's router, and has no way in to an edge's")
	ping := func(address string) string {
		output, _ := p.lab.Exec("client", Root("bin", "skerry"), "mc", "ping", address, "--timeout", "2s").CombinedOutput()
		return string(output)
	}
	Must(t, Contains(ping(routerAddress(p.hub)), "unknown host name"))
	Must(t, Contains(ping("203.0.113.102"), "i/o timeout"))
	p.lab.Run(t, "exec", "ip", "route", "add", "192.168.2.0/24", "via", "203.0.113.102")
	Must(t, Contains(ping(routerAddress(p.edge2)), "i/o timeout"))

	t.Log("with one of the hub's addresses, a player on the internet joins behind NAT")
	p.hub.Pool("players", true, "cidrs: [203.0.113.250]")
	public := p.edge2.PutPublicService("skerry-system/public", "players",
		"selector: {app.kubernetes.io/component: router}, ports: [{port: 25565}]")
	publicAddress := p.edge2.AwaitService(public, true)[0]
	visitor := startBotsOn(t, p.lab, "client", publicAddress)
	visitor.do("join", "play.example.com", "sunny")
	visitor.checkPlaying(1)
	counted(1, 3)
	visitor.do("leave")
	counted(1, 2)
	p.edge2.Remove(public)

	t.Log("a cut link drops nobody, and what changes meanwhile arrives once it is back")
	instance := Named[fleetv1.PhysicalInstance]("edge-2")
	fleet := Named[minecraftv1.MinecraftDeployment]("games/squid")
	kept := p.edge2.Pin(fleet, &p.edge2.Pods("games", nil)[0])
	restoreLink := cutLink(t, p.lab, "edge-2")
	p.hub.AwaitReady(instance, false, "no heartbeat")
	place(2)
	p.hub.AwaitFederated(source, false, map[string]string{"edge-1": "", "edge-2": "ClusterNotReady"})
	Must(t, Contains(p.hub.Skerry("status"), "no heartbeat"))
	Must(t, p.edge2.Read(fleet))
	Must(t, Equal(*fleet.Spec.Replicas, 1))
	second.do("join", "play.example.com", "noor")
	second.checkPlaying(3)

	restoreLink()
	p.hub.AwaitFederated(source, true, onBoth)
	p.edge2.Await(fleet, func() error { return Equal(fleet.Status.Ready, 2) })
	counted(1, 3)
	kept()
	first.checkPlaying(1)
	second.checkPlaying(3)
	first.do("leave")
	second.do("leave")
	counted(0, 0)
}
