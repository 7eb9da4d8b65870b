//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

// worldSpec is a stand-in server that keeps its world on a volume claim.
func worldSpec(variables string) string {
	return fmt.Sprintf(`{storage: {size: 1Gi}, template: {spec: {securityContext: {runAsUser: 1000, fsGroup: 1000},
		containers: [%s]}}}`, gameContainer(variables))
}

const backupsClaim = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups, namespace: %s}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`

func aBlockSurvives(t *testing.T, p platform) {
	edge := p.edge2
	s3 := startS3(t, p.lab)
	namespace(t, edge, "worlds")
	edge.ApplyYAML(backupsClaim, "worlds")
	remote := s3.access(edge, "worlds", "site/a")
	edge.ApplyYAML(`
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftStatefulSet
metadata: {name: world, namespace: worlds}
spec: {domain: example.com, template: {spec: %s}}`, worldSpec(""))
	mc := func(args ...string) string {
		return strings.TrimSpace(edge.Skerry(append([]string{"mc", "-n", "worlds"}, args...)...))
	}
	bots := startBots(t, p.lab, edge)
	server := Named[minecraftv1.MinecraftServer]("worlds/world-1")
	visit := func(name string) {
		visited := Named[minecraftv1.MinecraftServer]("worlds/" + name)
		edge.Merge(visited, `{"spec": {"hostnames": ["%s.example.com"]}}`, name)
		edge.AwaitReady(visited, true, "Answering")
		Eventually(t, func() error {
			_, err := bots.try("join", name+".example.com", "alex")
			return err
		})
	}
	checkBlocks := func(name string, blocks map[string]string) {
		t.Helper()
		visit(name)
		for at, want := range blocks {
			Must(t, Equal(bots.do("look", "alex", at), want))
		}
	}
	edge.AwaitReady(server, true)
	visit("world-1")
	first := bots.do("build", "alex")

	t.Log("a pod restart")
	run := server.Status.Run
	bots.do("leave")
	edge.Remove(Named[corev1.Pod]("worlds/world-1"))
	edge.Await(server, func() error {
		restarted := server.Status.Run != run
		return Equal(restarted && server.Status.Ready, true)
	})
	checkBlocks("world-1", map[string]string{first: "gold_block"})

	t.Log("backups of a world that is being played, whose last block is only in memory")
	second := bots.do("build", "alex")
	mc("backup", "world-1", "--name", "local", "--volume", "backups")
	archive := mc(append([]string{"backup", "world-1", "--name", "remote"}, remote...)...)
	bots.checkPlaying(1)
	Must(t, Equal(savingCommands(edge, "worlds/world-1"), "save-off, save-all flush, save-on, save-off, save-all flush, save-on"))
	uploaded := Named[minecraftv1.MinecraftBackup]("worlds/remote")
	Must(t, edge.Read(uploaded))
	Must(t, Equal(uploaded.Status.LastRun.Copied, true))
	Must(t, Equal(uploaded.Status.LastRun.SavingOff != nil, true))
	third := bots.do("build", "alex")
	bots.do("leave")
	backedUp := map[string]string{first: "gold_block", second: "gold_block", third: "air"}

	t.Log("restores into new servers")
	for _, from := range []string{"local", "remote"} {
		mc("restore", "from-"+from, "--from", from)
		checkBlocks("from-"+from, backedUp)
		bots.do("leave")
		edge.Remove(Named[minecraftv1.MinecraftServer]("worlds/from-" + from))
	}

	t.Log("a manifest restores an archive that is not the newest only with consent")
	olderSpec := strings.Replace(worldSpec(""), "{", "{stopped: true, restoreFrom: {backup: local}, ", 1)
	edge.ApplyYAML(`
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftServer
metadata: {name: older, namespace: worlds}
spec: %s`, olderSpec)
	older := Named[minecraftv1.MinecraftServer]("worlds/older")
	edge.AwaitReady(older, false, "NewerArchive", archive)
	edge.Merge(older, `{"spec": {"restoreFrom": {"insteadOf": %q}}}`, archive)
	edge.AwaitReady(older, false, "Stopped")
	Must(t, Contains(older.Status.LastRestore.Archive, "worlds/local/"))
	edge.Remove(older)

	t.Log("a damaged archive leaves the world as it is")
	edge.Refuses("not stopped", "mc", "-n", "worlds", "restore", "world-1", "--from", "local")
	volumes := filepath.Join(p.lab.Dir, "edge-2", "nodes", "*", "lib", "volumes", "*")
	stored, err := filepath.Glob(filepath.Join(volumes, "worlds", "local", "*.tar.gz"))
	Must(t, err)
	Must(t, Equal(len(stored), 1))
	info, err := os.Stat(stored[0])
	Must(t, err)
	Must(t, os.Truncate(stored[0], info.Size()-4))
	edge.Refuses("the world is as it was", "mc", "-n", "worlds", "restore", "world-1", "--from", "local", "--stop")
	checkBlocks("world-1", map[string]string{third: "gold_block"})
	bots.do("leave")

	t.Log("a stopped server is backed up without RCON, and restored from a bucket alone; retention deletes from the bucket")
	edge.Merge(server, `{"spec": {"stopped": true}}`)
	edge.AwaitGone(Named[corev1.Pod]("worlds/world-1"))
	mc(append([]string{"restore", "world-1", "--archive", archive}, remote...)...)
	edge.Merge(Named[minecraftv1.MinecraftBackup]("worlds/remote"), `{"spec": {"keep": 1}}`)
	mc("backup", "world-1", "--name", "remote")
	edge.Refuses("does not exist", "mc", "-n", "worlds", "restore", "world-1", "--from", "remote", "--archive", archive)

	t.Log("without its private authority, the store's certificate is named as the cause")
	edge.Merge(Named[corev1.Secret]("worlds/s3"), `{"data": {"ca.crt": null}}`)
	const untrusted = "put that authority's certificate into the key ca.crt of the Secret s3"
	edge.Refuses(untrusted, "mc", "-n", "worlds", "backup", "world-1", "--name", "remote")
	edge.Refuses(untrusted, "mc", "-n", "worlds", "restore", "world-1", "--from", "remote")
	edge.Merge(server, `{"spec": {"stopped": false}}`)
	checkBlocks("world-1", backedUp)
	bots.do("leave")
}

// savingCommands returns the RCON commands about saving that a server has run.
func savingCommands(c *Cluster, server string) string {
	var commands []string
	for line := range strings.Lines(c.Logs(Named[corev1.Pod](server))) {
		if _, command, found := strings.Cut(line, "rcon: save"); found {
			commands = append(commands, "save"+strings.TrimSpace(command))
		}
	}
	return strings.Join(commands, ", ")
}

func savingComesBackAfterABackupIsKilled(t *testing.T, p platform) {
	edge := p.edge1
	namespace(t, edge, "killed")
	edge.ApplyYAML(backupsClaim, "killed")
	edge.ApplyYAML(`
{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftServer, metadata: {name: stalls, namespace: killed}, spec: %s}
---
apiVersion: minecraft.skerry.dev/v1alpha1
kind: MinecraftBackup
metadata: {name: often, namespace: killed}
spec: {server: stalls, schedule: "* * * * *", storage: {volume: {claimName: backups}}}`,
		strings.Replace(worldSpec(`{name: STALL_ON_SAVE, value: "1"}`), "{", "{configurationMode: PAPER_VELOCITY, ", 1))
	backup := Named[minecraftv1.MinecraftBackup]("killed/often")
	want := "save-off, save-all flush"
	awaitCommands := func(more string) {
		t.Helper()
		want += more
		Eventually(t, func() error { return Equal(savingCommands(edge, "killed/stalls"), want) })
	}
	edge.AwaitReady(Named[minecraftv1.MinecraftServer]("killed/stalls"), true)
	awaitCommands("")
	edge.Merge(backup, `{"spec": {"suspend": true}}`)
	for _, process := range descendants(t) {
		var pid int
		_, _ = fmt.Sscan(process, &pid)
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		if strings.Contains(string(command), `"archive":"killed/often/`) {
			Must(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	awaitCommands(", save-on")
	edge.AwaitReady(backup, false, "BackupFailed", "137")

	t.Log("and after it is deleted in the middle of a run")
	edge.Merge(backup, `{"metadata": {"annotations": {"minecraft.skerry.dev/run": "again"}}}`)
	awaitCommands(", save-off, save-all flush")
	edge.Remove(backup)
	edge.AwaitGone(backup)
	Must(t, Contains(savingCommands(edge, "killed/stalls"), want+", save-on"))

	t.Log("the server's init container has set up forwarding with the namespace's secret")
	secret := Named[corev1.Secret]("killed/minecraft-forwarding")
	claim := Named[corev1.PersistentVolumeClaim]("killed/data-stalls")
	Must(t, edge.Read(claim))
	volume := filepath.Join(p.lab.Dir, "edge-1", "nodes", "*", "lib", "volumes", claim.Spec.VolumeName)
	written, err := filepath.Glob(filepath.Join(volume, "config", "paper-global.yml"))
	Must(t, err)
	Must(t, edge.Read(secret))
	Must(t, Equal(len(written), 1))
	content, err := os.ReadFile(written[0])
	Must(t, err)
	Must(t, Contains(string(content), "enabled: true", "secret: "+string(secret.Data["secret"])))
}
