package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/world"
	. "skerry.dev/skerry/test/labtest"
)

const unboundClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, namespace: %s},
  spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

// archiveNode stands in for the kubelet of backup and restore pods, so that a test chooses their archives and their pace.
// Those pods get no node, as one of their claims is missing or cannot be bound.
type archiveNode struct {
	*Cluster
	t           *testing.T
	ns, storage string
}

func (n archiveNode) setStatus(pod *corev1.Pod, status string, args ...any) {
	n.t.Helper()
	patch := fmt.Appendf(nil, `{"status": {`+status+`}}`, args...)
	Must(n.t, n.Status().Patch(n.t.Context(), pod, client.RawPatch(types.MergePatchType, patch)))
}

func endedWith(container string, report any) string {
	encoded, _ := json.Marshal(report) // It has only plain values.
	return fmt.Sprintf(`[{"name": %q, "state": {"terminated": {"exitCode": 0, "message": %q}}}]`, container, encoded)
}

// store makes an archive of the server survival, on a day in March.
func (n archiveNode) store(day int) string {
	archive := world.ArchiveName(n.ns+"/nightly", time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC), fmt.Sprint(day))
	dir := Files{"level.dat": archive}.Write(n.t)
	backup := world.Backup{
		Dir:     dir,
		To:      world.Location{Folder: n.storage},
		Archive: archive,
		Keep:    1,
		World:   n.ns + "/survival",
	}
	Must(n.t, Equal(backup.Run(n.t.Context()).Error, ""))
	return archive
}

// runRestore waits for the server's next restore pod, and carries out its job on volume.
func (n archiveNode) runRestore(server, volume string) {
	n.t.Helper()
	pod := Named[corev1.Pod](n.ns + "/" + server + "-restore")
	n.Await(pod, func() error { return Equal(pod.Status.Phase, corev1.PodPending) })
	var job world.Restore
	Must(n.t, json.Unmarshal([]byte(pod.Spec.Containers[0].Args[3]), &job))
	job.Dir = volume
	job.From.Folder = n.storage
	outcome := job.RunIfNewest(n.t.Context())
	phase := corev1.PodSucceeded
	if outcome.Error != "" {
		phase = corev1.PodFailed
	}
	n.setStatus(pod, `"phase": %q, "containerStatuses": %s`, phase, endedWith("skerry-restore", outcome))
}

func (n archiveNode) awaitRestored(server *minecraftv1.MinecraftServer, archive, volume string) {
	n.t.Helper()
	n.Await(Named[corev1.Pod](n.ns + "/" + server.Name))
	level, err := os.ReadFile(filepath.Join(volume, "level.dat"))
	Must(n.t, err)
	Must(n.t, n.Read(server))
	Must(n.t, Equal(string(level), archive))
	Must(n.t, Equal(server.Status.LastRestore.Archive, archive))
	Must(n.t, Equal(server.Status.LastRestore.ArchiveTime.Time, world.ArchiveTime(archive)))
}

// remake applies a server's manifest again, after the server was lost.
func (n archiveNode) remake(server *minecraftv1.MinecraftServer) {
	n.t.Helper()
	Must(n.t, n.Read(server))
	spec, err := json.Marshal(server.Spec)
	Must(n.t, err)
	n.Remove(server)
	n.AwaitGone(server, Named[corev1.Pod](n.ns+"/"+server.Name), Named[corev1.Pod](n.ns+"/"+server.Name+"-restore"))
	putServer(n.Cluster, n.ns, server.Name, string(spec))
}

func TestAForgottenRestoreBringsNoOldArchiveBack(t *testing.T) {
	f := shared(t)
	node := archiveNode{Cluster: f.edge2, t: t, ns: f.ns, storage: t.TempDir()}
	old := node.store(1)
	newer := node.store(2)
	volume := t.TempDir()
	server := putServer(f.edge2, f.ns, "survival",
		`{storage: {}, restoreFrom: {storage: {volume: {claimName: b}}, archive: `+old+`}, `+lobbyPod+`}`)
	node.runRestore("survival", volume)
	f.edge2.AwaitReady(server, false, "NewerArchive", newer, "insteadOf")
	Must(t, f.edge2.Gone(Named[corev1.Pod](f.ns+"/survival")))

	t.Log("with consent it is restored, and the status and an event say to when")
	f.edge2.Merge(server, `{"spec": {"restoreFrom": {"insteadOf": %q}}}`, newer)
	node.runRestore("survival", volume)
	node.awaitRestored(server, old, volume)
	Eventually(t, func() error {
		var events corev1.EventList
		err := f.edge2.List(t.Context(), &events, client.InNamespace(f.ns), client.MatchingFields{"reason": "Restored"})
		return errors.Join(err, Contains(fmt.Sprint(events.Items), old, "2026-03-01T00:00:00Z"))
	})

	t.Log("the consent can go while the server runs, but the archive cannot change")
	restored := server.Status.Restored
	f.edge2.Merge(server, `{"spec": {"restoreFrom": {"insteadOf": null}}}`)
	f.edge2.Await(server, func() error { return Equal(server.Status.ObservedGeneration, server.Generation) })
	Must(t, Equal(server.Status.Restored, restored))
	Must(t, f.edge2.Gone(Named[corev1.Pod](f.ns+"/survival-restore")))
	for _, edit := range []string{`"archive": "other"`, `"id": "again"`, `"storage": {"volume": {"claimName": "other"}}`} {
		err := f.edge2.Patch(t.Context(), server, mergePatch(`{"spec": {"restoreFrom": {`+edit+`}}}`))
		Must(t, errorContains(err, "set stopped: true first"))
	}
	f.edge2.Merge(server, `{"spec": {"restoreFrom": {"insteadOf": %q}}}`, newer)

	t.Log("later, the manifest starts the volume that remembers it, and waits on a new one")
	newest := node.store(3)
	node.remake(server)
	node.runRestore("survival", volume)
	node.awaitRestored(server, old, volume)
	node.remake(server)
	volume = t.TempDir()
	node.runRestore("survival", volume)
	f.edge2.AwaitReady(server, false, "NewerArchive", newest)
	f.edge2.Merge(server, `{"spec": {"restoreFrom": {"archive": %q}}}`, newest)
	node.runRestore("survival", volume)
	node.awaitRestored(server, newest, volume)

	t.Log("a command's restore does not make the manifest's run again")
	restored = server.Status.Restored
	f.edge2.ApplyYAML(unboundClaim, "b", f.ns)
	ended := make(chan error, 1)
	restoreOld := func(into string, flags ...string) {
		_, stderr, err := f.edge2.TrySkerry(append([]string{"mc", "restore", into, "-n", f.ns, "--archive", old}, flags...)...)
		ended <- errors.Join(err, Contains(stderr, "Restored "+old))
	}
	go restoreOld("survival", "--volume", "b", "--stop")
	node.runRestore("survival", volume)
	Must(t, <-ended)
	node.awaitRestored(server, old, volume)
	Must(t, Equal(server.Status.Restored, restored))

	t.Log("the command is consent, and leaves nothing in the spec")
	put[minecraftv1.MinecraftBackup](f.edge2, f.ns, "nightly",
		`{server: survival, suspend: true, storage: {volume: {claimName: b}}}`)
	go restoreOld("copy", "--from", "nightly")
	clone := Named[minecraftv1.MinecraftServer](f.ns + "/copy")
	cloneVolume := t.TempDir()
	node.runRestore("copy", cloneVolume)
	Must(t, <-ended)
	node.awaitRestored(clone, old, cloneVolume)
	Must(t, Equal(clone.Spec.RestoreFrom, nil))

	t.Log("the consent that an earlier release's command left in a spec does not count for a copy of it")
	f.edge2.Merge(clone, `{"spec": {"stopped": true, "restoreFrom": {"backup": "nightly", "archive": %q, "confirmedFor": %q}}}`,
		old, clone.UID)
	node.runRestore("copy", cloneVolume)
	f.edge2.Merge(clone, `{"spec": {"stopped": false}}`)
	node.awaitRestored(clone, old, cloneVolume)
	node.remake(clone)
	node.runRestore("copy", t.TempDir())
	f.edge2.AwaitReady(clone, false, "NewerArchive", newest)
}

func TestAGameWaitsForABackupsCopyAndNotForItsUpload(t *testing.T) {
	f := shared(t)
	node := archiveNode{Cluster: f.edge2, t: t, ns: f.ns}
	server := putServer(f.edge2, f.ns, "survival", `{storage: {storageClassName: none}, stopped: true, `+lobbyPod+`}`)
	backup := put[minecraftv1.MinecraftBackup](f.edge2, f.ns, "nightly",
		`{server: survival,
  storage: {s3: {endpoint: "https://127.0.0.1", bucket: worlds, credentialsSecretRef: {name: s3}}}}`)
	pod := Named[corev1.Pod](f.ns + "/survival-backup")
	game := Named[corev1.Pod](f.ns + "/survival")
	f.edge2.Await(pod)
	hasAuthority := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Secret != nil && v.Secret.SecretName == "s3" && *v.Secret.Optional
	})
	Must(t, errors.Join(Equal(hasAuthority, true), Equal(len(pod.Spec.InitContainers), 1)))
	node.setStatus(pod, `"initContainerStatuses": [{"name": "skerry-copy", "state": {"running": {}}}]`)
	f.edge2.AwaitReady(backup, false, "Unschedulable")
	f.edge2.Merge(server, `{"spec": {"stopped": false}}`)
	f.edge2.AwaitReady(server, false, "Starting")
	Must(t, f.edge2.Gone(game))

	node.setStatus(pod, `"phase": "Running", "initContainerStatuses": %s`, endedWith("skerry-copy", world.Outcome{Saving: true}))
	f.edge2.Await(game)
	f.edge2.Await(backup, func() error { return Equal(backup.Status.Active != nil && backup.Status.Active.Copied, true) })
	outcome := world.Outcome{Size: 1, Saving: true, NoRoom: true, SavingOff: 33 * time.Minute}
	node.setStatus(pod, `"phase": "Succeeded", "containerStatuses": %s`, endedWith("skerry-backup", outcome))
	f.edge2.AwaitReady(backup, true, "BackedUp", "no room for a local copy", "saving was off for 33m0s")

	t.Log("an archive older than one that the cluster lists is held before any volume is made for it")
	newest := backup.Status.Archives[0].Name
	old := f.ns + "/nightly/20010101T000000Z_" + newest[strings.LastIndex(newest, "_")+1:]
	outdated := putServer(f.edge2, f.ns, "copy", `{storage: {}, restoreFrom: {backup: nightly, archive: `+old+`}, `+lobbyPod+`}`)
	f.edge2.AwaitReady(outdated, false, "NewerArchive", newest)
	Must(t, f.edge2.Gone(Named[corev1.PersistentVolumeClaim](f.ns+"/data-copy")))
}

func TestARestoreSearchesTheBucketOfABackupThatWasMadeAgain(t *testing.T) {
	f := shared(t)
	put[minecraftv1.MinecraftBackup](f.edge2, f.ns, "nightly",
		`{server: survival, suspend: true,
  storage: {s3: {endpoint: "https://127.0.0.1", bucket: worlds, credentialsSecretRef: {name: s3}}}}`)
	putServer(f.edge2, f.ns, "survival",
		`{storage: {}, restoreFrom: {storage: {volume: {claimName: b}}, archive: import.tar.gz}, `+lobbyPod+`}`)
	pod := Named[corev1.Pod](f.ns + "/survival-restore")
	f.edge2.Await(pod)
	var job world.Restore
	Must(t, json.Unmarshal([]byte(pod.Spec.Containers[0].Args[3]), &job))
	Must(t, Equal(len(job.Backups), 1))
	mounted := slices.ContainsFunc(pod.Spec.Containers[0].VolumeMounts, func(m corev1.VolumeMount) bool {
		return m.MountPath == job.Backups[0].In.KeysDir
	})
	Must(t, Equal(job.Backups[0].Dir, f.ns+"/nightly"))
	Must(t, Equal(job.Backups[0].In.S3.Bucket, "worlds"))
	Must(t, Equal(mounted, true))
}
