//go:build e2e

package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/world"
	. "skerry.dev/skerry/test/labtest"
)

// awaitReleaseRefused makes a release as any client could, without the checks of the command line.
func (f fixture) awaitReleaseRefused(t *testing.T, c *Cluster, server, member, cause string) {
	t.Helper()
	release := &minecraftv1.MinecraftCommand{Spec: minecraftv1.MinecraftCommandSpec{
		User:    "someone",
		Action:  minecraftv1.ActionRelease,
		Server:  server,
		Claims:  []string{"data-" + server},
		Remote:  member != "",
		Cluster: member,
	}}
	release.Namespace = f.ns
	release.GenerateName = "release-"
	Must(t, c.Create(t.Context(), release))
	c.Await(release, func() error { return Equal(release.Finished(), true) })
	Must(t, Equal(release.Status.Phase, minecraftv1.CommandFailed))
	Must(t, Contains(status.ReadyOf(release).Message, cause))
}

func TestLongTheMoveCommandWidensUndoesAndCancels(t *testing.T) {
	f := shared(t)
	federateNamespace(f.hub, f.ns, onEdges)
	federateConfigMap(f.hub, f.ns, "settings", onEdge1, "hello")
	settings := Federated("ConfigMap", f.ns+"/settings")
	const spec = `{placement: %s, overrides: [%s], template: {spec: {replicas: 2, domain: %s,
  template: {spec: {storage: {size: 1Gi}, drainSettle: 1s,
  template: {spec: {containers: [{name: game, image: skerry-lobby, envFrom: [{configMapRef: {name: settings}}]}]}}}}}}}`
	const (
		bySelector = `{clusterSelector: {matchLabels: {fleet.skerry.dev/cluster: edge-1}}}`
		noClass    = `{clusterName: edge-2, clusterOverrides: [{path: /spec/template/spec/storage/storageClassName, value: fast}]}`
	)
	isles := federate(f.hub, "MinecraftStatefulSet", f.ns+"/isles", fmt.Sprintf(spec, bySelector, noClass, f.ns))
	f.hub.AwaitFederated(isles, true, on{"edge-1": ""})
	f.hub.AwaitHome(isles, "isles-2", "edge-1")
	f.build("isles-2", "gold_block")

	t.Log("a refusal that lasts undoes every edit")
	_, stderr, err := f.hub.TrySkerry(f.mc("move", "isles-2", "--to", "edge-2")...)
	Must(t, Equal(err != nil, true))
	Must(t, Contains(stderr, "FederatedConfigMap settings is now placed on edge-2 too", "had a cluster selector", "no storage class fast"))
	Must(t, Equal(placedOn(t, f.hub, isles), ""))
	Must(t, Equal(isles.GetAnnotations()[fleetv1.MembersAnnotation], ""))
	Must(t, Equal(placedOn(t, f.hub, settings), "edge-1"))
	f.hub.AwaitFederated(isles, true, on{"edge-1": ""})
	Eventually(t, func() error {
		_, _, err := f.hub.TrySkerry(f.mc("volumes", "isles", "--release", "--yes")...)
		return err
	})
	f.hub.Merge(isles, `{"spec": {"overrides": null}}`)

	t.Log("after a time-out the move goes on, until it is cancelled")
	alex := Join(t, f.edge1.Router, "isles-2."+f.ns, "alex")
	member := Named[minecraftv1.MinecraftServer](f.ns + "/isles-2")
	f.edge1.Await(member, func() error { return Equal(member.Status.PlayerCount, 1) })
	f.hub.Refuses("The move goes on", f.mc("move", "isles-2", "--to", "edge-2", "--rate", "5M", "--timeout", "8s")...)
	f.hub.AwaitMove(isles, "isles-2", minecraftv1.MoveDraining)
	Must(t, Equal(isles.GetAnnotations()[fleetv1.MoveRateAnnotation], "5M"))
	f.awaitReleaseRefused(t, f.hub, "isles-2", "edge-2", "is moving")
	f.awaitReleaseRefused(t, f.hub, "isles-2", "edge-1", "is the home")
	f.awaitReleaseRefused(t, f.edge1, "isles-2", "", "is not marked")
	f.awaitReleaseRefused(t, f.edge2, "isles-2", "", "uses the volume claim")
	Must(t, Equal(f.hub.Skerry(f.mc("move", "isles", "--cancel")...), "isles-2 is on edge-1\n"))
	Must(t, Equal(placedOn(t, f.hub, isles), "edge-1"))
	Must(t, alex.Connected())
	alex.Leave()

	t.Log("one member moves, and then the rest")
	f.hub.Skerry(f.mc("move", "isles-2", "--to", "edge-2", "--rate", "0")...)
	Must(t, Equal(placedOn(t, f.hub, isles), "edge-1,edge-2"))
	Must(t, Equal(isles.GetAnnotations(), map[string]string{fleetv1.MembersAnnotation: "2=edge-2"}))
	f.hub.AwaitHome(isles, "isles-1", "edge-1")
	Must(t, f.finds("isles-2", "gold_block"))
	Must(t, Equal(f.hub.Skerry(f.mc("move", "isles", "--to", "edge-2")...), "isles-1 is on edge-2\nisles-2 is on edge-2\n"))
	Must(t, Equal(placedOn(t, f.hub, isles), "edge-2"))
}

// With no bucket on process nodes, the archive is on a volume of the edge that the world comes back to.
func TestLongAWorldIsRecoveredFromAStoppedEdge(t *testing.T) {
	t.Parallel()
	lab := Start(t, "--no-example")
	f := fixture{hub: lab.Cluster(t, "hub"), edge1: lab.Cluster(t, "edge-1"), edge2: lab.Cluster(t, "edge-2"), ns: "games"}
	f.hub.Merge(Named[fleetv1.PhysicalInstance]("edge-2"), `{"spec": {"leaseDurationSeconds": 3}}`)
	federateNamespace(f.hub, f.ns, onEdges)
	garden := federateWorld(f, "garden", onEdge1, "")
	federate(f.hub, "PersistentVolumeClaim", "games/backups",
		`{placement: `+onEdge1+`, template: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}`)
	f.hub.AwaitFederated(garden, true, on{"edge-1": ""})
	f.build("garden", "gold_block")
	federate(f.hub, "MinecraftBackup", "games/nightly",
		`{placement: `+onEdge1+`, template: {spec: {server: garden, storage: {volume: {claimName: backups}}}}}`)
	backup := Named[minecraftv1.MinecraftBackup]("games/nightly")
	f.edge1.Await(backup, func() error { return Equal(len(backup.Status.Archives), 1) })
	archive := backup.Status.Archives[0].Name
	f.hub.Skerry(f.mc("move", "garden", "--to", "edge-2")...)
	f.edge2.Await(Named[corev1.PersistentVolumeClaim]("games/backups"))
	f.build("garden", "dirt")

	lab.Run(t, "stop", "edge-2")
	f.hub.AwaitWorld(garden, "garden", func(world kubefed.WorldStatus) error { return Equal(world.LostTime != nil, true) })
	tenant := f.hub.Tenant(f.ns)
	recovery := f.mc("recover", "garden", "--to", "edge-1")
	tenant.Refuses("skerry mc recover garden", f.mc("move", "garden", "--to", "edge-1")...)
	tenant.Refuses("only backups of garden (nightly) are on a volume", recovery...)
	recovery = append(recovery, "--volume", "backups")
	tenant.Refuses("has the archive", append(recovery, "--archive", "missing.tar.gz")...)
	_, stderr, err := tenant.TrySkerry(recovery...)
	Must(t, Equal(err != nil, true))
	Must(t, Contains(stderr, archive, "play is lost", "not confirmed"))
	Must(t, Equal(placedOn(t, f.hub, garden), "edge-2"))

	Must(t, Equal(tenant.Skerry(append(recovery, "--yes")...), "garden is on edge-1\n"))
	Must(t, f.finds("garden", "gold_block"))
	f.hub.AwaitCommandEvent(f.ns, ":tenant ran", "recover garden --to edge-1")
	tenant.Refuses("has not stopped", f.mc("volumes", "garden", "--release", "--yes")...)

	t.Log("the edge returns, and its copy stops and is kept")
	lab.Run(t, "start", "edge-2")
	keepsLeftBehind(f.edge2, f.ns, "garden", "2")
	volumes := leftVolumes(t, f, tenant)
	Must(t, Equal(len(volumes), 1))
	Must(t, Equal(volumes[0].Stopped && volumes[0].PlayedUntil == nil, true))

	t.Log("the next move is no recovery")
	f.build("garden", "glass")
	tenant.Skerry(f.mc("move", "garden", "--to", "edge-2")...)
	Must(t, f.finds("garden", "glass"))
	Must(t, f.hub.Read(garden))
	Must(t, Equal(garden.GetAnnotations()[fleetv1.RecoverAnnotation], ""))

	t.Log("its home knows of the recovery for good, and so which archives are those of the copy that was cut off")
	Eventually(t, func() error {
		_, _, err := tenant.TrySkerry(f.mc("volumes", "garden", "--release", "--yes")...)
		return err
	})
	f.hub.AwaitWorld(garden, "garden", func(world kubefed.WorldStatus) error { return Equal(len(world.LeftBehind), 0) })
	f.hub.AwaitFederated(garden, true, on{"edge-2": ""})
	home := Named[minecraftv1.MinecraftServer]("games/garden")
	Must(t, f.edge2.Read(home))
	Must(t, Equal(home.Spec.Home.Recovered.Epoch, 3))
	Must(t, Equal(home.Spec.Home.Recovered.ArchiveTime.UTC(), world.ArchiveTime(archive)))
}

func TestLongACancelAfterTheSwitchIsTooLate(t *testing.T) {
	f := shared(t)
	federateNamespace(f.hub, f.ns, onEdges)
	const neverStarts = `overrides: [{clusterName: edge-2, clusterOverrides: [
  {path: /spec/template/spec/schedulingGates, value: [{name: example.com/held}]}]}],`
	garden := federateWorld(f, "garden", onEdge1, neverStarts)
	f.hub.AwaitFederated(garden, true, on{"edge-1": ""})
	federateWorld(f, "garden", onEdge2, neverStarts)
	f.hub.AwaitMove(garden, "garden", minecraftv1.MoveStarting)
	f.hub.Refuses("too late to cancel", f.mc("move", "garden", "--cancel")...)
	f.hub.Refuses("The world is on edge-2 now", f.mc("move", "garden", "--to", "edge-2", "--timeout", "10s")...)
	Must(t, Equal(placedOn(t, f.hub, garden), "edge-2"))
}
