package world

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func mustContain(t *testing.T, err any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Fatalf("%q lacks %q", fmt.Sprint(err), part)
		}
	}
}

func TestAStorageListsItsArchivesAndGivesAWorldsNewest(t *testing.T) {
	b := newBackup(t, nil)
	r := Restore{Dir: t.TempDir(), From: b.To, ID: "1", World: "ns/survival"}
	same(t, r.RunIfNewest(t.Context()).NoArchive, true)

	var want []Entry
	for i, server := range []string{"", "ns/survival", "ns/creative"} {
		b.Archive = ArchiveName(fmt.Sprint("ns/b", i), marchDay(2+i), "own")
		b.World = server
		fill(t, b.Dir, files{"level.dat": server})
		size := b.Run(t.Context()).Size
		want = slices.Insert(want, 0, Entry{Name: b.Archive, Time: marchDay(2 + i), Size: size, Origin: server, Server: server})
	}
	fill(t, b.To.Folder, files{"world-1.tgz": "damaged", "ns/notes": ""})
	must(t, os.Chtimes(filepath.Join(b.To.Folder, "world-1.tgz"), marchDay(1), marchDay(1)))
	want = append(want, Entry{Name: "world-1.tgz", Time: marchDay(1), Size: 7})
	listed, err := b.To.List(t.Context())
	must(t, err)
	same(t, listed, want)

	same(t, r.RunIfNewest(t.Context()), RestoreOutcome{Archive: want[1].Name, ArchiveTime: marchDay(3)})
	same(t, contentOf(t, r.Dir)["level.dat"], "ns/survival")
	r = Restore{Dir: t.TempDir(), From: b.To, ID: "1", World: "ns/new"}
	mustContain(t, r.RunIfNewest(t.Context()).Error, Untouched, "different worlds")
	r.Folder = "ns/b0"
	same(t, r.RunIfNewest(t.Context()).Archive, want[2].Name)
}

func TestTheNewestIsNeverAnotherServers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var entries []Entry
		for i, server := range rapid.SliceOfN(rapid.SampledFrom([]string{"ns/a", "ns/b", "ns/c"}), 1, 8).Draw(t, "servers") {
			entries = append(entries, Entry{Name: ArchiveName(server+"-nightly", marchDay(-i), "own"), Origin: server, Server: server})
		}
		picked, err := PickNewest(entries, "", "ns/a")
		own := slices.IndexFunc(entries, func(e Entry) bool { return e.Server == "ns/a" })
		several := slices.ContainsFunc(entries, func(e Entry) bool { return e.Server != entries[0].Server })
		same(t, err != nil, own < 0 && several)
		if err == nil {
			same(t, picked, entries[max(own, 0)])
		}
		_, err = PickNewest(entries, "ns/a-nightly", "ns/a")
		same(t, err != nil, own < 0)
	})
}

func TestBackupsThatTakeTurnsInAFolderAreOfTwoWorlds(t *testing.T) {
	for order, refused := range map[string]bool{"aaa": false, "abb": false, "aabc": false, "aba": true, "abab": true} {
		var entries []Entry
		for i, series := range order {
			entries = append(entries, Entry{Name: ArchiveName("ns/b", marchDay(-i), string(series)), Origin: "ns/a", Server: "ns/a"})
		}
		if _, err := PickNewest(entries, "ns/b", "ns/a"); (err != nil) != refused {
			t.Errorf("%s: got %v", order, err)
		}
	}
}

func TestAnotherProgramsTarFilesAreOfOneWorldIfOnlyTheirDatesDiffer(t *testing.T) {
	entries := []Entry{{Name: "world-20260302-030000.tgz"}, {Name: "world-20260301-030000.tgz"}}
	newest, err := PickNewest(entries, "", "ns/a")
	must(t, err)
	same(t, newest, entries[0])
	_, err = PickNewest(append(entries, Entry{Name: "world2-20260228-030000.tgz"}), "", "ns/a")
	mustContain(t, err, "different worlds")
}

func TestTheServersFolderInAnotherProgramsSnapshot(t *testing.T) {
	for _, test := range []struct{ paths, top, want string }{
		{"/data", "/data", "/data"},
		{"/data", "/data /world", "/"},
		{"/data/world", "/data", "/data"},
		{"/data/world", "/world", "/"},
		{"/data/world /data/plugins", "/plugins /world", "/"},
		{"/srv/mc/world /srv/mc/mods", "/srv", "/srv/mc"},
	} {
		same(t, serverFolder(strings.Fields(test.paths), strings.Fields(test.top)), test.want)
	}
}

func TestACheckReadsAllOfAnArchive(t *testing.T) {
	b := newBackup(t, files{"level.dat": "blocks"})
	size := b.Run(t.Context()).Size
	check := Check{From: b.To, Archive: b.Archive}
	must(t, check.Run(t.Context()))
	must(t, os.Truncate(filepath.Join(b.To.Folder, b.Archive), size-4))
	mustContain(t, check.Run(t.Context()), "damaged")
}
