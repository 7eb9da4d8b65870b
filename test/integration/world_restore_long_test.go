//go:build e2e

package integration

import (
	"errors"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func TestLongANewServerWhoseRestoreFailsUnwatchedStaysDown(t *testing.T) {
	f := shared(t)
	node := archiveNode{Cluster: f.edge2, t: t, ns: f.ns, storage: t.TempDir()}
	putServer(f.edge2, f.ns, "survival", `{storage: {}, stopped: true, `+lobbyPod+`}`)
	f.edge2.ApplyYAML(unboundClaim, "b", f.ns)
	put[minecraftv1.MinecraftBackup](f.edge2, f.ns, "nightly", `{server: survival, suspend: true, storage: {volume: {claimName: b}}}`)
	// failUnwatched leaves once the command has taken spec.stopped off. The storage has no archive.
	failUnwatched := func(name string) *minecraftv1.MinecraftServer {
		restore := Command(f.edge2.Program, "--kubeconfig", f.edge2.Kubeconfig, "-n", f.ns, "mc", "restore", name, "--from", "nightly")
		Must(t, restore.Start())
		server := Named[minecraftv1.MinecraftServer](f.ns + "/" + name)
		f.edge2.Await(server, func() error { return Equal(server.Spec.Stopped, false) })
		Must(t, restore.Process.Signal(os.Interrupt))
		Must(t, errorContains(restore.Wait(), "exit status 1"))
		node.runRestore(name, t.TempDir())
		f.edge2.AwaitReady(server, false, "RestoreFailed", "there is no archive", "skerry mc start "+name)
		Must(t, f.edge2.Gone(Named[corev1.Pod](f.ns+"/"+name)))
		return server
	}
	started := failUnwatched("started")
	retried := failUnwatched("retried")

	t.Log("the user can start it as it is, or restore it again")
	f.edge2.Skerry("-n", f.ns, "mc", "start", started.Name)
	archive := node.store(1)
	ended := make(chan error, 1)
	go func() {
		_, stderr, err := f.edge2.TrySkerry("-n", f.ns, "mc", "restore", retried.Name, "--from", "nightly", "--stop")
		ended <- errors.Join(err, Contains(stderr, "Restored "+archive))
	}()
	volume := t.TempDir()
	node.runRestore(retried.Name, volume)
	Must(t, <-ended)
	node.awaitRestored(retried, archive, volume)
}

func TestLongARecoveredWorldPassesOverTheArchivesOfItsOldHome(t *testing.T) {
	f := shared(t)
	node := archiveNode{Cluster: f.edge2, t: t, ns: f.ns, storage: t.TempDir()}
	restored := node.store(1)
	node.store(2)
	server := putServer(f.edge2, f.ns, "survival", `{storage: {}, restoreFrom: {storage: {volume: {claimName: b}}},
  home: {role: Home, epoch: 3, recovered: {epoch: 2, archiveTime: "2026-03-01T00:00:00Z"}}, `+lobbyPod+`}`)
	volume := t.TempDir()
	node.runRestore("survival", volume)
	node.awaitRestored(server, restored, volume)

	backup := put[minecraftv1.MinecraftBackup](f.edge2, f.ns, "nightly", `{server: survival, storage: {volume: {claimName: b}}}`)
	f.edge2.Await(backup, func() error { return Contains(fmt.Sprint(backup.Status.Active, backup.Status.LastRun), "_e3.tar.gz") })
}
