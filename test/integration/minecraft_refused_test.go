//go:build e2e

package integration

import (
	"fmt"
	"path/filepath"
	"testing"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func TestLongAStoredSpecThatIsRefusedNowIsRestoredDeliveredAndDeleted(t *testing.T) {
	t.Parallel()
	lab := Start(t, "--bare", "--edges", "spare")
	hub := lab.Cluster(t, "hub")
	hub.Skerry("install", "--public-address", "127.0.0.1")
	const everywhere = `{clusterSelector: {}}`
	federateNamespace(hub, "games", everywhere)
	const spec = `placement: ` + everywhere + `, template: {spec: {template: {spec: {version: LATEST, eula: true}}}}`
	refusal := hub.TryApplyYAML(`{apiVersion: types.kubefed.io/v1beta1, kind: FederatedMinecraftDeployment,
  metadata: {namespace: games, name: old}, spec: {%s}}`, spec)
	Must(t, Contains(fmt.Sprint(refusal), "no release"))

	// With an override, it is admitted. Without that, it is what an earlier release has stored.
	const override = `overrides: [{clusterName: none, clusterOverrides: [{path: /spec/template/spec/version, value: "1.21"}]}]`
	federate(hub, "MinecraftDeployment", "games/old", "{"+spec+", "+override+"}")
	fleet := federate(hub, "MinecraftDeployment", "games/old", "{"+spec+"}")
	backup := filepath.Join(t.TempDir(), "hub.json")
	hub.Skerry("hub-backup", "--plaintext", backup)

	spare := lab.Cluster(t, "spare")
	spare.Skerry("hub-restore", backup, "--public-address", "127.0.0.1")
	var servers []minecraftv1.MinecraftServer
	Eventually(t, func() error {
		servers = spare.Servers("games")
		return Equal(len(servers), 1)
	})
	spare.AwaitReady(&servers[0], false, "InvalidSpec", "no release")
	spare.Remove(fleet)
	spare.AwaitGone(fleet, &servers[0])
}
