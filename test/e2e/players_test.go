//go:build e2e

package e2e

import (
	"testing"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

// listedPlayersFollowATransfer uses the short form, so it also has its probes, its user and its init container.
func listedPlayersFollowATransfer(t *testing.T, p platform) {
	const host = "listed.example.com"
	edge := p.edge2
	restrictedNamespace(t, edge, "listed")
	edge.ApplyYAML(`
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftDeployment
metadata: {name: club, namespace: listed}
spec:
  hostnames: [%s]
  template:
    spec:
      version: "1.21.4"
      type: PAPER
      eula: true
      properties: {online-mode: "false", enforce-whitelist: "true"}
      whitelist: [alex, kai]
      drainTransferTo: %[1]s
      drainSettle: 1s`, host)
	fleet := Named[minecraftv1.MinecraftDeployment]("listed/club")
	edge.AwaitCounts(fleet, 1, 1, 0)
	first := edge.Servers("listed")[0].Name
	bots := startBots(t, p.lab, edge)
	Eventually(t, func() error {
		_, err := bots.try("join", host, "alex")
		return err
	})
	bots.do("join", host, "kai")
	bots.refused(host, "steve", notListed)

	t.Log("an edit of the list reaches the running game")
	edge.Merge(fleet, `{"spec": {"template": {"spec": {"whitelist": ["alex", "steve"]}}}}`)
	Must(t, Contains(bots.do("dropped", "kai"), notListed))
	// New names are added before any is removed.
	bots.do("join", host, "steve")
	bots.do("where", "steve", first)

	t.Log("a rollout ends though nobody leaves: both follow the transfer to the new server, which has the list too")
	edge.Merge(fleet, `{"spec": {"template": {"spec": {"properties": {"motd": "second"}}}}}`)
	edge.AwaitGone(Named[minecraftv1.MinecraftServer]("listed/" + first))
	edge.AwaitCounts(fleet, 1, 1, 2)
	second := edge.Servers("listed")[0].Name
	for _, name := range []string{"alex", "steve"} {
		Must(t, Equal(bots.do("where", name, "Paper"), "Paper on "+second))
	}
	bots.checkPlaying(2)
	bots.refused(host, "kai", notListed)
	bots.do("leave")
}

// restrictedNamespace admits only pods that meet the restricted Pod Security level.
func restrictedNamespace(t *testing.T, c *Cluster, name string) {
	namespace(t, c, name)
	c.ApplyYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, name)
}
