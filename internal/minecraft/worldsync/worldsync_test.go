package worldsync

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"skerry.dev/skerry/internal/minecraft/stream"
)

func (s *side) patch(name string, offset int64) {
	file, err := os.OpenFile(s.path(name), os.O_WRONLY, 0)
	must(s.t, err)
	defer file.Close()
	_, err = file.WriteAt(randomBytes(100), offset)
	must(s.t, err)
}

func (m *move) sentAtMost(bytes int64) {
	m.t.Helper()
	if sent := m.sent.Load(); sent > bytes {
		m.t.Fatalf("%d bytes were sent, and %d are enough", sent, bytes)
	}
}

func TestOnlyWhatHasChangedIsSentAgain(t *testing.T) {
	// A cut loses what is in the sockets' buffers, which the world has to be much larger than.
	const worldSize = 64 << 20
	m := newMove(t, "/data")
	m.source.write("region", randomBytes(worldSize))
	m.cutAt.Store(worldSize * 3 / 4)
	m.start()
	same(t, m.awaitBulk(), Progress{Copied: worldSize, Total: worldSize, BulkDone: true})
	m.sentAtMost(worldSize * 5 / 4)

	t.Log("a new attempt, with new pods, keeps what has arrived, and follows the game")
	m.source.job.ID = "2"
	m.target.job.ID = "2"
	m.start()
	m.sent.Store(0)
	m.awaitBulk()
	m.source.patch("region", 5<<20)
	m.awaitSent(blockSize)
	m.source.patch("region", 9<<20)
	m.finish()
	m.sentAtMost(worldSize / 200)
}

func TestAFileIsReadAgainUnlessItsStampCanBeTrusted(t *testing.T) {
	young := stamp{changeTime: time.Now().UnixNano()}
	old := stamp{changeTime: time.Now().Add(-time.Hour).UnixNano()}
	for _, c := range []struct {
		name            string
		held            entry
		listed          stamp
		last, unchanged bool
	}{
		{name: "read long after its change", held: entry{stamp: old, settled: true}, listed: old, last: true, unchanged: true},
		{name: "changed", held: entry{stamp: old, settled: true}, listed: young},
		{name: "read just after its change, and a later pass will follow", held: entry{stamp: young}, listed: young, unchanged: true},
		{name: "read just after its change, and this is the last pass", held: entry{stamp: young}, listed: young, last: true},
		{name: "read just after its change, which is long ago now", held: entry{stamp: old}, listed: old},
	} {
		if got := (&pass{last: c.last}).isUnchanged(c.held, entry{stamp: c.listed}); got != c.unchanged {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestManySmallFiles(t *testing.T) {
	m := newMove(t, "/data")
	for i := range 5000 {
		m.source.write(fmt.Sprintf("maps/%d/%d.dat", i%50, i), randomBytes(i%100))
	}
	m.start()
	m.awaitBulk()
	must(t, os.RemoveAll(m.source.path("maps/7")))
	m.finish()
}

func TestOfSkerrysOwnFilesOnlyTheRecordOfRestoresTravels(t *testing.T) {
	m := newMove(t, "/data", "/maps")
	for _, name := range []string{".skerry-restored", ".skerry-previous/old", "lost+found/1", "logs/latest.log", "a/.skerry-own"} {
		m.source.write(name, []byte(name))
	}
	m.target.write("level.dat", []byte("an earlier world"))
	must(t, os.WriteFile(m.target.job.Volumes[1].Dir+"/.skerry-restored", []byte("of the earlier world"), 0o644))
	m.start()
	m.finish()
	for name, want := range map[string]bool{
		".skerry-restored": true, ".skerry-previous/level.dat": true,
		".skerry-previous/old": false, "lost+found": false, ".skerry-incoming": false,
	} {
		same(t, fmt.Sprint(name, m.target.has(name)), fmt.Sprint(name, want))
	}
}

func TestAReceiverThatIsKilledInItsSwapFinishesWithNoSender(t *testing.T) {
	// Each is what the first volume holds at some point. The second has not begun.
	for _, left := range [][]string{
		{"old", ".skerry-incoming/a", ".skerry-incoming/b", ".skerry-incoming/.skerry-moved"},
		{"old", ".skerry-verified/a", ".skerry-verified/b", ".skerry-verified/.skerry-moved"},
		{".skerry-previous/old", "a", ".skerry-moved", ".skerry-arriving/b"},
		{".skerry-previous/old", "a", "b", ".skerry-moved"},
	} {
		target := newSide(t, false, []string{"/data", "/maps"})
		second := &side{t: t, job: Job{Volumes: target.job.Volumes[1:]}}
		for _, name := range left {
			target.write(name, []byte(target.job.ID))
		}
		second.write(".skerry-incoming/c", nil)
		second.write(".skerry-incoming/.skerry-moved", []byte(target.job.ID))
		target.start()
		target.await("verified", func(p Progress) bool { return p.Verified })
		same(t, []bool{target.has("a"), target.has("b"), target.has(".skerry-previous/old"), second.has("c")}, []bool{true, true, true, true})
	}
}

func TestTheSealOfAnotherAttemptOrOfOnlyOneVolumeVerifiesNothing(t *testing.T) {
	target := newSide(t, false, []string{"/data", "/maps"})
	target.write(".skerry-incoming/a", nil)
	target.write(".skerry-incoming/.skerry-moved", []byte(target.job.ID))
	must(t, os.WriteFile(target.job.Volumes[1].Dir+"/.skerry-moved", []byte("earlier"), 0o644))
	finished, err := finishIfSealed(target.job)
	must(t, err)
	same(t, finished, false)
	same(t, target.has("a"), false)
}

func TestARefusalShowsOnBothSidesBeforeAnyDataAndEndsWithItsCause(t *testing.T) {
	for cause, spoil := range map[string]func(m *move) (mend func()){
		"the world has 3 MiB and the volume claim 2 MiB": func(m *move) func() {
			m.target.job.Volumes[0].Capacity = 2 << 20
			return func() {
				m.target.job.Volumes[0].Capacity = 3 << 20
				m.target.start()
			}
		},
		"MiB are free": func(m *move) func() {
			m.source.write("sparse", nil)
			must(m.t, os.Truncate(m.source.path("sparse"), 8<<40))
			return func() { must(m.t, os.Remove(m.source.path("sparse"))) }
		},
		`on ["/data"] at the source, and on ["/server"] at the target`: func(m *move) func() {
			m.target.job.Volumes[0].Name = "/server"
			return func() {
				m.target.stop()
				m.target.job.Volumes[0].Name = "/data"
				m.target.start()
			}
		},
		"a restore or an import has not finished": func(m *move) func() {
			m.source.write(".skerry-arriving/level.dat", nil)
			return func() { must(m.t, os.RemoveAll(m.source.path(".skerry-arriving"))) }
		},
	} {
		t.Run(cause, func(t *testing.T) {
			m := newMove(t, "/data")
			m.source.write("region", randomBytes(3<<20))
			mend := spoil(m)
			m.start()
			m.awaitRefusal(cause)
			same(t, m.target.has(".skerry-incoming/region"), false)
			mend()
			m.source.await("mended", func(p Progress) bool { return p.BulkDone && !p.Refused && p.Message == "" })
			m.target.await("mended", func(p Progress) bool { return !p.Refused && p.Message == "" })
			m.finish()
		})
	}
}

func TestAWorldThatOutgrowsItsTargetIsNoLongerCopied(t *testing.T) {
	m := newMove(t, "/data")
	m.target.job.Volumes[0].Capacity = 1 << 20
	m.start()
	m.awaitBulk()
	m.source.write("region", randomBytes(2<<20))
	m.awaitRefusal("too little room")
}

func TestTheRateIsKeptAndCanChangeAtAnyTime(t *testing.T) {
	const rate = 4 << 20
	m := newMove(t, "/data")
	m.source.write("region", randomBytes(16<<20))
	m.source.orders.BytesPerSecond = rate
	start := time.Now()
	m.start()
	m.awaitSent(rate / 4)
	// A slow machine only sends less.
	sent := m.sent.Load()
	allowed := rate * (time.Since(start) + 2*burstTime).Seconds()
	if float64(sent) > allowed {
		t.Fatalf("%d bytes were sent, and %.0f allowed", sent, allowed)
	}

	t.Log("a wait that would take minutes ends when the limit is lifted")
	m.source.orders.BytesPerSecond = 1
	m.source.tell()
	m.target.await("under way", func(p Progress) bool { return p.Copied > 0 && p.Copied < p.Total })
	m.source.orders.BytesPerSecond = 0
	m.finish()
}

func TestASilentLinkIsGivenUpAndStallsTheFinish(t *testing.T) {
	m := newMove(t, "/data")
	m.source.timing.deadLink = 300 * time.Millisecond
	m.source.timing.stall = 100 * time.Millisecond
	m.source.write("region", randomBytes(1<<20))
	m.start()
	m.awaitBulk()

	m.silent.Store(true)
	lost := m.source.await("cut", func(p Progress) bool { return strings.Contains(p.Message, "the connection to the target was lost") })
	same(t, []bool{lost.BulkDone, lost.Refused, lost.Stalled}, []bool{false, false, false})
	m.source.orders.Finish = true
	m.source.await("stalled", func(p Progress) bool { return p.Stalled })

	m.silent.Store(false)
	m.source.start()
	m.finish()
}

func TestOnlyThePodsOwnKeyGivesOrdersAndOnlyThePeersSends(t *testing.T) {
	m := newMove(t, "/data")
	m.target.orders.PeerKey = stream.NewKey().Public()
	m.start()
	m.source.await("turned away", func(p Progress) bool { return strings.Contains(p.Message, "did not accept") })

	hello := stream.Hello{Namespace: "games", ID: "1"}
	address := m.source.address.Load().(string)
	if _, err := stream.Dial(t.Context(), []string{address}, hello, m.target.key, m.source.key.Public()); err == nil {
		t.Error("the sender has accepted its peer")
	}
	hello.ID = "2"
	if _, err := Ask(t.Context(), address, hello, m.source.key, Orders{}, Progress{}); err == nil {
		t.Error("the pod has taken the orders of another move")
	}
}

func TestTheReceiverTrustsNoNameAndNoSize(t *testing.T) {
	put := func(e entry) message { return message{Kind: kindEntry, Entry: e} }
	data := func(name string, offset int64, bytes int) message {
		return message{Kind: kindData, Entry: entry{Name: name}, Offset: offset, data: make([]byte, bytes)}
	}
	link := put(entry{Name: "link", Mode: fs.ModeSymlink, Target: ".."})
	for name, messages := range map[string][]message{
		"a name outside":           {data("../level.dat", 0, 1)},
		"an absolute name":         {data("/level.dat", 0, 1)},
		"a removal outside":        {{Kind: kindRemove, Entry: entry{Name: "../level.dat"}}},
		"no name":                  {put(entry{Name: ".", Mode: fs.ModeDir})},
		"a seal":                   {data(".skerry-moved", 0, 1)},
		"a seal by another name":   {data("./.skerry-moved", 0, 1)},
		"a folder as the marker":   {put(entry{Name: ".skerry-restored", Mode: fs.ModeDir})},
		"a name beneath a link":    {link, data("link/level.dat", 0, 1)},
		"data for a link":          {link, data("link", 0, 1)},
		"a link's mode":            {link, put(entry{Name: "link", Mode: fs.ModeDir})},
		"a device":                 {put(entry{Name: "a", Mode: fs.ModeDevice})},
		"a hole":                   {data("a", 1<<40, 1)},
		"a negative offset":        {data("a", -1, 1)},
		"a size with no data":      {put(entry{Name: "a", Size: 1 << 40})},
		"more than the claim":      {data("a", 0, 600), data("a", 600, 600)},
		"a file that is not ended": {data("a", 0, 1), data("b", 0, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			target := newSide(t, false, []string{"/data"})
			target.job.Volumes[0].Capacity = 1000
			target.write("level.dat", []byte("the present world"))
			before := describe(t, target.path(""))
			s, err := openStaging(target.job.Volumes[0], index{}, newState(time.Minute))
			must(t, err)
			defer s.close()
			for i, m := range messages {
				err := s.apply(t.Context(), m)
				same(t, err != nil, i == len(messages)-1)
			}
			same(t, describe(t, target.path("")), before)
		})
	}
}

func TestWhatChangesOnTheTargetsDiskIsFoundAndSentAgain(t *testing.T) {
	m := newMove(t, "/data")
	m.source.write("region", randomBytes(1<<20))
	m.source.write("level.dat", randomBytes(100))
	m.start()
	m.awaitBulk()
	m.target.write(".skerry-incoming/region", randomBytes(1<<19))
	m.target.write(".skerry-incoming/stray", nil)
	must(t, os.Remove(m.target.path(".skerry-incoming/level.dat")))
	m.finish()
}
