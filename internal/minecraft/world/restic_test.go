//go:build e2e

package world

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// newResticBackup makes t a parallel test, which runs the restic that "make e2e-tools" installs.
func newResticBackup(t *testing.T, content files) Backup {
	t.Parallel()
	program, err := filepath.Abs("../../../bin/tools/restic/bin/restic")
	must(t, err)
	secret := fill(t, t.TempDir(), files{PasswordKey: "\ufeffsesame\r\n"})
	b := newBackup(t, content)
	b.To.Restic = &Restic{
		PasswordFile: filepath.Join(secret, PasswordKey),
		Secret:       "restic",
		WorkDir:      t.TempDir(),
		Program:      program,
		LockWait:     time.Millisecond,
	}
	b.Archive = SnapshotName("ns/b", marchDay(1), "own")
	b.World = "ns/survival"
	b.Scratch = t.TempDir()
	return b
}

// plainRestic is restic as a user runs it, with no Skerry.
func plainRestic(t *testing.T, b Backup, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), b.To.Restic.Program, append([]string{"--no-cache", "--repo", b.To.Folder}, args...)...)
	cmd.Dir = b.Dir
	cmd.Env = []string{"RESTIC_PASSWORD=sesame"}
	return cmd
}

func runRestic(t *testing.T, b Backup, args ...string) string {
	t.Helper()
	output, err := plainRestic(t, b, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("restic %s: %v\n%s", args[0], err, output)
	}
	return string(output)
}

func listedNames(t *testing.T, storage Location) []string {
	entries, err := storage.List(t.Context())
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

func TestResticAloneRestoresTheSameFilesAndASecondSnapshotAddsLittle(t *testing.T) {
	content := files{"level.dat": "level", "plugins/Caf\xe9/a": "latin"}
	random := rand.NewChaCha8([32]byte{})
	region := make([]byte, 64<<10)
	for i := range 100 {
		_, _ = random.Read(region)
		content[fmt.Sprintf("region/r.%d.mca", i)] = string(region)
	}
	b := newResticBackup(t, content)
	first := b.Run(t.Context())
	same(t, first.Error, "")

	_, _ = random.Read(region)
	content["region/r.0.mca"] = string(region)
	fill(t, b.Dir, files{"region/r.0.mca": string(region), "logs/latest.log": ""})
	b.Archive = SnapshotName("ns/b", marchDay(2), "own")
	second := b.Run(t.Context())
	same(t, second.Error, "")
	if second.Uploaded < int64(len(region)) || second.Uploaded > first.Uploaded*3/100 {
		t.Errorf("the first snapshot added %d bytes, and the second %d", first.Uploaded, second.Uploaded)
	}
	target := t.TempDir()
	runRestic(t, b, "restore", "latest", "--host", b.World, "--target", target)
	same(t, contentOf(t, target), content)
	same(t, contentOf(t, b.Scratch), files{})
}

func TestResticSnapshotsHoldNoSecretsAndRestoreWholeOrNotAtAll(t *testing.T) {
	const password = "the-password-that-skerry-made"
	b := newResticBackup(t, files{"level.dat": "old", "server.properties": "rcon.password=" + password + "\n", ".rcon-cli.env": password})
	b.Password = password
	older := b.Run(t.Context())
	same(t, older.Error, "")
	if strings.Contains(runRestic(t, b, "dump", "latest", "/"), password) {
		t.Error("the snapshot has the password")
	}
	b.Archive = SnapshotName("ns/b", marchDay(2), "own")
	fill(t, b.Dir, files{"level.dat": "new"})
	newer := b.Run(t.Context())
	same(t, newer.Error, "")

	r := restoreOf(t, b, nil)
	r.Secrets.RCON = "own"
	r.Archive = older.Snapshot
	same(t, r.RunIfNewest(t.Context()).Newer, b.Archive)
	r.InsteadOf = b.Archive
	same(t, r.RunIfNewest(t.Context()).Error, "")
	want := files{"level.dat": "old", "server.properties": "rcon.password=own\n", RestoreMarker: "1"}
	same(t, contentOf(t, r.Dir), want)
	check := Check{From: b.To, Archive: b.Archive}
	must(t, check.Run(t.Context()))

	t.Log("a damaged file fails a check and a restore")
	blob := fmt.Sprintf("%x", sha256.Sum256([]byte("new")))
	_, pack, _ := strings.Cut(runRestic(t, b, "find", "--blob", "--show-pack-id", "--snapshot", newer.Snapshot, blob), "belongs to pack ")
	must(t, os.Remove(filepath.Join(b.To.Folder, "data", pack[:2], pack[:64])))
	mustContain(t, check.Run(t.Context()), "restic dump")
	r.ID = "2"
	r.Archive = b.Archive
	mustContain(t, r.RunIfNewest(t.Context()).Error, Untouched, "damaged")
	same(t, contentOf(t, r.Dir), want)

	must(t, os.WriteFile(b.To.Restic.PasswordFile, []byte("wrong"), 0o600))
	mustContain(t, b.Run(t.Context()).Error, "Secret restic is not the restic repository's password")
	must(t, os.Remove(b.To.Restic.PasswordFile))
	mustContain(t, r.RunIfNewest(t.Context()).Error, Untouched, "has no RESTIC_PASSWORD")
}

func TestResticRepositoriesOfMCBackupRestore(t *testing.T) {
	b := newResticBackup(t, files{"world/level.dat": "absolute", "server.jar": "", RestoreMarker: "7", Previous + "/a": ""})
	runRestic(t, b, "init")
	// These are the arguments of mc-backup's backup-loop.sh, which runs in the server's folder.
	mcBackup := func(host, when, include string) {
		runRestic(t, b, "backup", "--host", host, "--tag", "mc_backups", "--tag", "world", "--exclude", "*.jar", "--time", when, include)
	}
	mcBackup("mc", "2026-03-01 12:00:00", b.Dir)
	r := Restore{Dir: t.TempDir(), From: b.To, ID: "1", World: "ns/survival"}
	first := r.RunIfNewest(t.Context())
	same(t, first.Error, "")
	same(t, contentOf(t, r.Dir), files{"world/level.dat": "absolute", RestoreMarker: "1"})

	fill(t, b.Dir, files{"world/level.dat": "relative"})
	mcBackup("another-container", "2026-03-02 12:00:00", ".")
	r.Dir = t.TempDir()
	mustContain(t, r.RunIfNewest(t.Context()).Error, "different worlds")
	r.Archive = first.Archive
	r.Archive = r.RunIfNewest(t.Context()).Newer
	mustContain(t, r.Archive, "restic/mc_backups+world/20260302T")
	same(t, r.RunIfNewest(t.Context()).Error, "")
	same(t, contentOf(t, r.Dir), files{"world/level.dat": "relative", RestoreMarker: "1"})
}

func TestResticRepositoriesCanBeShared(t *testing.T) {
	b := newResticBackup(t, files{"level.dat": "blocks"})
	b.Keep = 1
	tarFile := ArchiveName("ns/b", marchDay(0), "own")
	fill(t, b.To.Folder, files{tarFile: ""})
	other := b
	other.Archive = SnapshotName("ns/b", marchDay(-1), "other")
	other.Scratch = t.TempDir()

	t.Log("two clusters create it at once, and a tar file from before the password ages out")
	var runs sync.WaitGroup
	outcomes := make([]Outcome, 2)
	for i, run := range []Backup{b, other} {
		runs.Go(func() { outcomes[i] = run.Run(t.Context()) })
	}
	runs.Wait()
	same(t, outcomes[0].Error+outcomes[1].Error, "")
	keys, err := os.ReadDir(filepath.Join(b.To.Folder, "keys"))
	must(t, err)
	same(t, len(keys), 1)
	same(t, listedNames(t, b.To), []string{b.Archive, other.Archive})

	t.Log("another's lock postpones retention, and once that is stale it is removed")
	locker := plainRestic(t, b, "backup", "--stdin")
	_, err = locker.StdinPipe()
	must(t, err)
	must(t, locker.Start())
	for strings.TrimSpace(runRestic(t, b, "list", "locks", "--no-lock", "--quiet")) == "" {
		must(t, t.Context().Err())
	}
	first := b.Archive
	b.Archive = SnapshotName("ns/b", marchDay(2), "own")
	locked := b.Run(t.Context())
	same(t, locked.Error, "")
	same(t, locked.RetentionPostponed, true)
	same(t, slices.Contains(listedNames(t, b.To), first), true)
	must(t, locker.Process.Kill())
	_ = locker.Wait() // It was killed.
	b.Archive = SnapshotName("ns/b", marchDay(3), "own")
	same(t, b.Run(t.Context()).Error, "")
	same(t, listedNames(t, b.To), []string{b.Archive, other.Archive})
	runRestic(t, b, "check", "--read-data")
}
