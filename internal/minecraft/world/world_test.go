package world

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"skerry.dev/skerry/internal/minecraft/rcon"
	"skerry.dev/skerry/internal/netutil/relay"
)

type files = map[string]string

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t rapid.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

// fill writes the files into dir, and returns dir.
func fill(t rapid.TB, dir string, content files) string {
	for name, text := range content {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func contentOf(t rapid.TB, dir string) files {
	content := files{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		content[strings.TrimPrefix(path, dir+"/")] = string(text)
		return err
	})
	must(t, err)
	return content
}

func newBackup(t *testing.T, content files) Backup {
	return Backup{
		Dir:     fill(t, t.TempDir(), content),
		To:      Location{Folder: t.TempDir()},
		Archive: ArchiveName("ns/b", time.Unix(0, 0), "own"),
		Keep:    2,
	}
}

// restoreOf restores a backup's archive into a new folder that has the given files.
func restoreOf(t *testing.T, b Backup, present files) Restore {
	return Restore{Dir: fill(t, t.TempDir(), present), From: b.To, Archive: b.Archive, ID: "1"}
}

// serveConsole returns the address of a console with the password "p".
func serveConsole(t *testing.T, answer func(conn net.Conn, command string) string) string {
	var config net.ListenConfig
	listener, err := config.Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	go relay.Serve(t.Context(), listener, 0, func(_ context.Context, conn net.Conn) {
		_ = rcon.Serve(conn, "p", func(command string) string { return answer(conn, command) })
	})
	return listener.Addr().String()
}

func TestARestoreGivesTheWorldBackOnceAndKeepsTheOneItReplaces(t *testing.T) {
	b := newBackup(t, files{
		"world/r.mca":     "blocks",
		"world/logs":      "kept",
		"logs/latest.log": "",
		".rcon-cli.env":   "password",
		"server.jar":      "",
	})
	must(t, os.Symlink("world/r.mca", filepath.Join(b.Dir, "link")))
	b.Exclude = []string{"*.jar"}
	same(t, b.Run(t.Context()).Error, "")
	r := restoreOf(t, b, files{"world/r.mca": "griefed", "extra": "x", "lost+found/a": ""})
	must(t, r.Run(t.Context()))
	want := files{
		"world/r.mca":             "blocks",
		"world/logs":              "kept",
		"link":                    "blocks",
		"lost+found/a":            "",
		RestoreMarker:             "1",
		Previous + "/world/r.mca": "griefed",
		Previous + "/extra":       "x",
	}
	same(t, contentOf(t, r.Dir), want)

	want["built"] = "since"
	fill(t, r.Dir, files{"built": "since"})
	must(t, r.Run(t.Context()))
	same(t, contentOf(t, r.Dir), want)

	later := r
	later.ID = "2"
	must(t, later.Run(t.Context()))
	fill(t, r.Dir, files{"built": "again"})
	want = contentOf(t, r.Dir)
	must(t, r.Run(t.Context()))
	same(t, contentOf(t, r.Dir), want)
}

func TestAWorldThatCannotBeMovedAsideStaysWhole(t *testing.T) {
	// A file cannot be renamed onto a folder.
	r := Restore{Dir: fill(t, t.TempDir(), files{"a": "old", "b": "old", verifiedDir + "/a": "new"}), ID: "1"}
	must(t, os.MkdirAll(filepath.Join(r.Dir, Previous, "b"), 0o700))
	if err := r.Run(t.Context()); err == nil {
		t.Fatal("the restore succeeds")
	}
	got := contentOf(t, r.Dir)
	same(t, []string{got["a"], got["b"]}, []string{"old", "old"})
}

func TestARestoreThatWasCutOffGoesOn(t *testing.T) {
	for _, state := range []files{
		{"a": "old", Previous + "/b": "old", verifiedDir + "/a": "new", verifiedDir + "/b": "new", verifiedDir + "/" + RestoreMarker: "1"},
		{"a": "new", RestoreMarker: "1", Previous + "/a": "old", Previous + "/b": "old", arrivingDir + "/b": "new"},
	} {
		r := Restore{Dir: fill(t, t.TempDir(), state), Archive: "gone", ID: "1"}
		must(t, r.Run(t.Context()))
		same(t, contentOf(t, r.Dir), files{"a": "new", "b": "new", RestoreMarker: "1", Previous + "/a": "old", Previous + "/b": "old"})
	}
}

func TestADamagedArchiveTouchesNothing(t *testing.T) {
	before := files{"a": "present", Previous + "/a": "older"}
	b := newBackup(t, files{"a": strings.Repeat("blocks ", 500), "b/c": "more"})
	same(t, b.Run(t.Context()).Error, "")
	whole, err := os.ReadFile(filepath.Join(b.To.Folder, b.Archive))
	must(t, err)
	r := Restore{Dir: fill(t, t.TempDir(), before), From: b.To, Archive: "bad", ID: "1"}
	refused := func(t rapid.TB, archive []byte) {
		fill(t, b.To.Folder, files{"bad": string(archive)})
		if err := r.Run(context.Background()); err == nil || !strings.Contains(err.Error(), "the world is as it was") {
			t.Fatalf("got %v", err)
		}
		same(t, contentOf(t, r.Dir), before)
	}
	rapid.Check(t, func(t *rapid.T) {
		cutAt := rapid.IntRange(0, len(whole)-1).Draw(t, "cut at")
		refused(t, whole[:cutAt])

		// The first bytes, and the last before the checksum, have bits that mean nothing.
		body := rapid.IntRange(10, len(whole)-20)
		checksum := rapid.IntRange(len(whole)-8, len(whole)-1)
		flippedAt := rapid.OneOf(body, checksum).Draw(t, "flipped at")
		flipped := slices.Clone(whole)
		flipped[flippedAt] ^= 0xff
		refused(t, flipped)
	})
	outside := t.TempDir()
	for _, headers := range [][]tar.Header{
		{},
		{{Name: "../../escaped"}},
		{{Name: filepath.Join(outside, "escaped")}},
		{{Name: "fifo", Typeflag: tar.TypeFifo}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "link/escaped"}},
	} {
		refused(t, archiveOf(t, headers))
	}
	same(t, contentOf(t, outside), files{})
}

func archiveOf(t *testing.T, headers []tar.Header) []byte {
	var content bytes.Buffer
	zipped := gzip.NewWriter(&content)
	archive := tar.NewWriter(zipped)
	for _, header := range headers {
		must(t, archive.WriteHeader(&header))
	}
	must(t, archive.Close())
	must(t, zipped.Close())
	return content.Bytes()
}

func TestRetentionKeepsTheNewestOfItsOwnSeries(t *testing.T) {
	b := newBackup(t, files{"a": ""})
	name := func(hour int, series string) string {
		return ArchiveName("ns/b", time.Unix(int64(hour)*3600, 0), series)
	}
	fill(t, b.To.Folder, files{name(0, "other"): "", "ns/b/notes": ""})
	for hour := range 4 {
		b.Archive = name(hour, "own")
		same(t, b.Run(t.Context()).Error, "")
	}
	b.Dir = t.TempDir()
	b.Archive = name(5, "own")
	same(t, b.Run(t.Context()).Error, "the world's folder has no files")
	stored := slices.Sorted(maps.Keys(contentOf(t, b.To.Folder)))
	same(t, stored, []string{name(0, "other"), name(2, "own"), name(3, "own"), "ns/b/notes"})
}

func TestSavingIsTurnedBackOnAlongEveryPath(t *testing.T) {
	const normal = "save-off, save-all flush, save-on"
	for name, test := range map[string]struct {
		// at is the command at which the fault comes.
		at       string
		fault    func(b *Backup, conn net.Conn, interrupt func()) (answer string)
		commands string
		cause    string
	}{
		"all is well": {commands: normal},
		"the save fails": {
			at:       "save-all flush",
			fault:    func(*Backup, net.Conn, func()) string { return "Unable to save the game" },
			commands: normal,
			cause:    "Unable to save",
		},
		"the copy fails": {
			at: "save-off",
			fault: func(b *Backup, _ net.Conn, _ func()) string {
				_ = os.Remove(filepath.Join(b.Dir, "a"))
				return ""
			},
			commands: normal,
			cause:    "no files",
		},
		"it is interrupted while the game stalls": {
			at: "save-all flush",
			fault: func(_ *Backup, conn net.Conn, interrupt func()) string {
				interrupt()
				_, _ = io.Copy(io.Discard, conn)
				return ""
			},
			commands: normal,
			cause:    "canceled",
		},
		"the game dies during the copy": {
			at: "save-on",
			fault: func(_ *Backup, conn net.Conn, _ func()) string {
				conn.Close()
				return ""
			},
			commands: normal + ", save-on",
			cause:    "died or stalled",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBackup(t, files{"a": "blocks"})
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			commands := make(chan string, 10)
			var struck atomic.Bool
			b.Password = "p"
			b.RCON = serveConsole(t, func(conn net.Conn, command string) string {
				commands <- command
				if command != test.at {
					return ""
				}
				struckBefore := struck.Swap(true)
				if struckBefore {
					return ""
				}
				return test.fault(&b, conn, interrupt)
			})

			outcome := b.Run(ctx)
			var got []string
			for len(commands) > 0 {
				got = append(got, <-commands)
			}
			same(t, strings.Join(got, ", "), test.commands)
			if !outcome.Saving || !strings.Contains(outcome.Error, test.cause) {
				t.Fatalf("got %+v", outcome)
			}
			succeeds := test.cause == ""
			same(t, outcome.Error == "", succeeds)
			same(t, len(contentOf(t, b.To.Folder)) == 1, succeeds)
		})
	}
}

func TestAWorldThatChangesDuringAnUnguardedCopyIsRefused(t *testing.T) {
	b := newBackup(t, files{"r.mca": "a", "plugin.db": "a"})
	root, err := os.OpenRoot(b.Dir)
	must(t, err)
	defer root.Close()
	for name, want := range map[string]error{"r.mca": errChanged, "plugin.db": nil} {
		change := func() error { return root.WriteFile(name, []byte("longer"), 0o600) }
		if err := b.onceWritten(t.Context(), root, change); !errors.Is(err, want) {
			t.Errorf("a write to %s gives %v", name, err)
		}
	}
}
