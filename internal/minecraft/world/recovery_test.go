package world

import "testing"

func TestALaterArchiveOfACopyThatWasCutOffIsNotTheNewest(t *testing.T) {
	b := newBackup(t, files{})
	store := func(dir, server string, day int, series string) string {
		b.Archive = ArchiveName(dir, marchDay(day), series)
		b.World = server
		b.Keep = 9
		fill(t, b.Dir, files{"level.dat": b.Archive})
		same(t, b.Run(t.Context()).Error, "")
		return b.Archive
	}
	recoveries := Recoveries{"ns/survival": {Epoch: 2, ArchiveTime: marchDay(1)}}
	restore := func(server, archive string, known Recoveries) RestoreOutcome {
		return Restore{Dir: t.TempDir(), From: b.To, Archive: archive, ID: "1", World: server, Recoveries: known}.RunIfNewest(t.Context())
	}
	restored := store("ns/nightly", "ns/survival", 1, "old")
	store("ns/nightly", "ns/survival", 2, "old")
	store("ns/once", "ns/survival", 3, "other")

	t.Log("before the new home's first backup")
	same(t, restore("ns/survival", "", recoveries), RestoreOutcome{Archive: restored, ArchiveTime: marchDay(1)})
	same(t, restore("ns/copy", restored, recoveries), RestoreOutcome{ArchiveTime: marchDay(1)})

	t.Log("after it, while the old home goes on")
	current := store("ns/nightly", "ns/survival", 4, WithEpoch("new", 2))
	cutOff := store("ns/nightly", "ns/survival", 5, "old")
	same(t, restore("ns/survival", "", recoveries), RestoreOutcome{Archive: current, ArchiveTime: marchDay(4)})
	same(t, restore("ns/survival", restored, recoveries).Newer, current)
	same(t, restore("ns/survival", cutOff, recoveries), RestoreOutcome{ArchiveTime: marchDay(5)})

	t.Log("without the hub's record, a restore does not guess")
	mustContain(t, restore("ns/survival", "", nil).Error, cutOff, current, "cut off")
	latest := store("ns/nightly", "ns/survival", 6, WithEpoch("new", 2))
	same(t, restore("ns/survival", "", nil).Archive, latest)

	t.Log("another world is not affected")
	older := store("ns/creative", "ns/creative", 2, "a")
	newer := store("ns/creative", "ns/creative", 3, "a")
	same(t, restore("ns/creative", older, recoveries).Newer, newer)
}

func TestAnEpochLeavesANameItsTimeAndItsSeries(t *testing.T) {
	for _, name := range []string{
		ArchiveName("ns/b", marchDay(1), WithEpoch("e1", 12)),
		SnapshotName("ns/b", marchDay(1), WithEpoch("e1", 12)),
	} {
		same(t, ArchiveTime(name), marchDay(1))
		same(t, seriesOf(name), "e1")
		same(t, epochOf(name), int64(12))
	}
	same(t, epochOf(ArchiveName("ns/b", marchDay(1), "e1234567")), int64(0))
	same(t, epochOf("world_e3.tar.gz"), int64(0))
}
