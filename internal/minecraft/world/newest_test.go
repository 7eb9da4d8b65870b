package world

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAnArchiveThatIsNotItsWorldsNewestWaitsForConsent(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }
	wanted := ArchiveName("ns/nightly", day(2), "a")
	for name, test := range map[string]struct {
		// The storage has one more archive, in dir.
		dir, world string
		day        int
		held       bool
	}{
		"an older one":                        {"ns/nightly", "ns/survival", 1, false},
		"a newer one, in any series":          {"ns/nightly", "ns/survival", 3, true},
		"of another backup of the original":   {"ns/once", "ns/survival", 3, true},
		"of the restored server itself":       {"new/hourly", "new/copy", 3, true},
		"of another world":                    {"ns/survival-2-nightly", "ns/survival-2", 3, false},
		"of no known world, named after it":   {"ns/survival-20260303", "", 3, true},
		"of no known world, named otherwise":  {"ns/creative-nightly", "", 3, false},
		"of a namesake, in another namespace": {"other/nightly", "other/survival", 3, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBackup(t, files{"level.dat": "wanted"})
			b.Archive = wanted
			b.World = "ns/survival"
			same(t, b.Run(t.Context()).Error, "")
			b.Archive = ArchiveName(test.dir, day(test.day), "b")
			b.World = test.world
			same(t, b.Run(t.Context()).Error, "")
			fill(t, b.To.Folder, files{"ns/README": "", "ns/nightly/notes_a.txt": ""})

			r := Restore{Dir: t.TempDir(), From: b.To, Archive: wanted, ID: "1", World: "new/copy"}
			if test.held {
				same(t, r.RunIfNewest(t.Context()).Newer, b.Archive)
				same(t, contentOf(t, r.Dir), files{})
				r.InsteadOf = b.Archive
			}
			same(t, r.RunIfNewest(t.Context()), RestoreOutcome{ArchiveTime: day(2)})
			same(t, contentOf(t, r.Dir), files{"level.dat": "wanted", RestoreMarker: "1"})

			t.Log("the consent does not cover a later archive, but the volume remembers its restore")
			r.NewestKnown = ArchiveName("ns/elsewhere", day(4), "c")
			same(t, r.RunIfNewest(t.Context()), RestoreOutcome{ArchiveTime: day(2), DoneBefore: true})
			r.Dir = t.TempDir()
			same(t, r.RunIfNewest(t.Context()).Newer, r.NewestKnown)
			r.Confirmed = true
			same(t, r.RunIfNewest(t.Context()), RestoreOutcome{ArchiveTime: day(2)})
		})
	}
}

func TestAnArchiveWithANameOfItsOwnIsAsOldAsItsFile(t *testing.T) {
	made := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	b := newBackup(t, files{"level.dat": "imported"})
	b.Archive = "import.tgz"
	same(t, b.Run(t.Context()).Error, "")
	must(t, os.Chtimes(filepath.Join(b.To.Folder, b.Archive), made, made))
	r := Restore{Dir: t.TempDir(), From: b.To, Archive: b.Archive, ID: "1", World: "ns/survival"}
	same(t, r.RunIfNewest(t.Context()), RestoreOutcome{ArchiveTime: made})

	b.Archive = ArchiveName("ns/nightly", made.Add(time.Hour), "a")
	b.World = r.World
	same(t, b.Run(t.Context()).Error, "")
	r.Dir = t.TempDir()
	same(t, r.RunIfNewest(t.Context()).Newer, b.Archive)
}

func TestANewerArchiveInAnotherStorageCounts(t *testing.T) {
	b := newBackup(t, files{"level.dat": "old"})
	same(t, b.Run(t.Context()).Error, "")
	newer := ArchiveName("ns/hourly", time.Unix(3600, 0), "a")
	remote := newPlayedWorld(t)
	remote.To.S3.Prefix = "site"
	remote.listings = map[string]string{"site/ns/hourly/": "<Contents><Key>site/" + newer + "</Key></Contents>"}
	r := restoreOf(t, b, nil)
	r.Backups = []BackupFolder{{In: remote.To, Dir: "ns/hourly"}}
	same(t, r.RunIfNewest(t.Context()).Newer, newer)
}
