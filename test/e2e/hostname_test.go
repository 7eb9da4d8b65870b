//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func oneHostNameLeadsToAllEdges(t *testing.T, p platform) {
	const host = "all.example.com"
	place := func(idle string) {
		p.hub.ApplyYAML(`
{apiVersion: v1, kind: Namespace, metadata: {name: spread}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata: {name: spread, namespace: spread}
spec: {placement: {clusterSelector: {}}, template: {metadata: {annotations: {skerry.dev/delete-data: "true"}}}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftDeployment
metadata: {name: squid, namespace: spread}
spec:
  placement: {clusters: [{name: edge-1}, {name: edge-2}]}
  template: {spec: {hostnames: [%s], template: {spec: {maxPlayers: 2, template: {spec: {containers: [%s]}}}}}}
  overrides: [{clusterName: edge-2, clusterOverrides: [{path: /spec/sleep, value: {idleTimeout: %s}}]}]`,
			host, gameContainer(""), idle)
	}
	fleet := Named[minecraftv1.MinecraftDeployment]("spread/squid")
	entrance := routerAddress(p.hub)
	awaitPing := func(want string) {
		t.Helper()
		Eventually(t, func() error {
			output, _ := p.lab.Exec("client", Root("bin", "skerry"), "mc", "ping", entrance, "--hostname", host).CombinedOutput()
			return Contains(string(output), want)
		})
	}
	place("1s")
	p.edge1.AwaitCounts(fleet, 1, 1, 0)
	p.edge2.AwaitReady(fleet, true, "Asleep")
	place("1h")
	awaitPing("0/2")

	t.Log("an edge sleeps on until the other is full")
	bots := startBotsOn(t, p.lab, "client", entrance)
	bots.do("join", host, "a", "b")
	p.edge1.AwaitCounts(fleet, 1, 1, 2)
	p.edge2.AwaitCounts(fleet, 0, 0, 0)
	bots.do("join", host, "c")
	p.edge2.AwaitCounts(fleet, 1, 1, 1)
	bots.checkPlaying(3)
	awaitPing("3/4")
	bots.do("leave")
	awaitPing("0/4")

	t.Log("players are spread over both")
	// A game that takes 2 s to answer a login is rightly passed over, so only joins with no such stall count.
	Eventually(t, func() error {
		bots.do("join", host, "d", "e")
		err := checkNoServerIsPassedOver(t, p.hub)
		if err != nil {
			bots.do("leave")
			awaitPing("0/4")
		}
		return err
	})
	p.edge1.AwaitCounts(fleet, 1, 1, 1)
	p.edge2.AwaitCounts(fleet, 1, 1, 1)
	bots.do("leave")
	awaitPing("0/4")

	t.Log("right after a link is cut, they land on the edge that remains")
	restoreLink := cutLink(t, p.lab, "edge-1")
	bots.do("join", host, "f", "g")
	p.edge2.AwaitCounts(fleet, 1, 1, 2)
	bots.checkPlaying(2)
	bots.do("leave")
	restoreLink()
	awaitPing("0/4")
	p.hub.Remove(Named[corev1.Namespace]("spread"))
	p.hub.AwaitGone(Named[corev1.Namespace]("spread"))
}

// checkNoServerIsPassedOver returns an error if the router may still remember a login that failed.
func checkNoServerIsPassedOver(t *testing.T, c *Cluster) error {
	// The router remembers one for 30 s, and the joins take a few more.
	recent := &corev1.PodLogOptions{SinceSeconds: ptr.To[int64](40)}
	router := c.SkerryPod("router")
	logs, err := kubernetes.NewForConfigOrDie(c.Config).CoreV1().Pods(router.Namespace).GetLogs(router.Name, recent).DoRaw(t.Context())
	Must(t, err)
	if strings.Contains(string(logs), "A server did not answer a login") {
		return fmt.Errorf("a server is passed over:\n%s", logs)
	}
	return nil
}
