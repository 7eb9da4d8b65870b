package worldsync

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func randomBytes(count int) []byte {
	content := make([]byte, count)
	_, _ = rand.Read(content)
	return content
}

// There are few names, so that edits meet each other.
var anyName = rapid.Custom(func(t *rapid.T) string {
	part := rapid.SampledFrom([]string{"a", "b", "a.b", "caf\xe9\n", ".skerry-x"})
	return path.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "parts")...)
})

var anySize = rapid.OneOf(
	rapid.IntRange(0, 3*chunkSize),
	rapid.SampledFrom([]int{0, 1, blockSize - 1, blockSize, blockSize + 1, chunkSize, chunkSize + 1, 2 * chunkSize}),
)

// edit is something that a game does to its files. One that does not apply to what is there fails, and changes nothing.
type edit func(root *os.Root) error

func drawEdit(t *rapid.T) edit {
	name := anyName.Draw(t, "name")
	other := anyName.Draw(t, "other")
	size := anySize.Draw(t, "size")
	inFile := func(change func(*os.File) error) edit {
		return func(root *os.Root) error {
			file, err := root.OpenFile(name, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(change(file), file.Close())
		}
	}
	anew := func(create edit) edit {
		return func(root *os.Root) error {
			return errors.Join(root.RemoveAll(name), root.MkdirAll(path.Dir(name), 0o755), create(root))
		}
	}
	write := anew(func(root *os.Root) error { return root.WriteFile(name, randomBytes(size), 0o644) })
	patch := inFile(func(file *os.File) error {
		info, _ := file.Stat()
		_, err := file.WriteAt(randomBytes(100), int64(size)%(info.Size()+1))
		// Only the time of change shows this one.
		return errors.Join(err, os.Chtimes(file.Name(), info.ModTime(), info.ModTime()))
	})
	edits := []edit{
		write, write, write, patch, patch,
		inFile(func(file *os.File) error { return file.Truncate(int64(size)) }),
		inFile(func(file *os.File) error { return file.Chmod(fs.FileMode(size)&fs.ModePerm | 0o400) }),
		anew(func(root *os.Root) error { return root.Mkdir(name, 0o750) }),
		anew(func(root *os.Root) error { return root.Symlink(other, name) }),
		anew(func(root *os.Root) error { return root.Symlink("/nowhere/"+other, name) }),
		func(root *os.Root) error { return root.RemoveAll(name) },
		func(root *os.Root) error { return root.Rename(name, other) },
		func(root *os.Root) error { return root.Lchown(name, size, size+1) },
		func(root *os.Root) error { return root.Chtimes(name, time.Time{}, time.Unix(int64(size), 5)) },
	}
	return edits[rapid.IntRange(0, len(edits)-1).Draw(t, "edit")]
}

// drawPlay returns a function that makes some edits to a side's volumes.
func drawPlay(t *rapid.T, s *side, most int) func() {
	edits := rapid.SliceOfN(rapid.Custom(drawEdit), most/2, most).Draw(t, "edits")
	return func() {
		for i, edit := range edits {
			root, _ := os.OpenRoot(s.job.Volumes[i%len(s.job.Volumes)].Dir)
			_ = edit(root)
			root.Close()
		}
	}
}

func drawFault(t *rapid.T, m *move, faults ...string) {
	switch rapid.SampledFrom(faults).Draw(t, "fault") {
	case "cut":
		m.cutAt.Store(m.sent.Load() + rapid.Int64Range(1, 2*chunkSize).Draw(t, "bytes"))
	case "source":
		m.source.start()
	case "target":
		m.target.start()
	case "attempt":
		m.source.job.ID += "1"
		m.target.job.ID += "1"
		m.start()
	case "power":
		// What was not synced may be anything afterwards.
		m.target.stop()
		staging := &side{}
		for _, volume := range m.target.job.Volumes {
			staging.job.Volumes = append(staging.job.Volumes, Volume{Dir: path.Join(volume.Dir, ".skerry-incoming")})
			must(t, os.MkdirAll(path.Join(volume.Dir, ".skerry-incoming"), 0o700))
		}
		drawPlay(t, staging, 6)()
		m.target.start()
	case "none":
		m.awaitBulk()
	}
}

func TestTheTargetEndsEqualToTheSourceWhateverHappensMeanwhile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMove(t, []string{"/data", "/maps"}[:rapid.IntRange(1, 2).Draw(t, "volumes")]...)
		drawPlay(t, m.source, 24)()
		drawPlay(t, m.target, 4)()
		replaced := describe(t, m.target.path(""))
		m.start()

		var game sync.WaitGroup
		defer game.Wait()
		for range rapid.IntRange(0, 4).Draw(t, "rounds") {
			game.Go(drawPlay(t, m.source, 16))
			// This only varies the point at which the fault strikes.
			time.Sleep(time.Duration(rapid.IntRange(0, 4000).Draw(t, "microseconds")) * time.Microsecond)
			drawFault(t, m, "cut", "source", "target", "attempt", "power", "none")
			game.Wait()
		}
		same(t, describe(t, m.target.path("")), replaced)

		m.source.orders.Finish = true
		m.source.tell()
		time.Sleep(time.Duration(rapid.IntRange(0, 4000).Draw(t, "microseconds")) * time.Microsecond)
		drawFault(t, m, "cut", "source", "target")
		m.finish()
		for name := range replaced {
			same(t, m.target.has(".skerry-previous/"+name), true)
		}
	})
}

func TestAGameThatNeverRestsIsNoCauseForARefusal(t *testing.T) {
	m := newMove(t, "/data")
	// A refusal would now last.
	m.source.timing.retry = time.Hour
	m.start()
	stop := make(chan struct{})
	var game sync.WaitGroup
	game.Go(func() {
		for round := 0; ; round++ {
			select {
			case <-stop:
				return
			default:
			}
			name := m.source.path(fmt.Sprint(round % 5))
			_ = os.RemoveAll(name)
			switch round % 4 {
			case 0:
				_ = os.WriteFile(name, make([]byte, 2*chunkSize), 0o644)
				_ = os.Truncate(name, int64(round%chunkSize))
			case 1:
				_ = os.MkdirAll(path.Join(name, "a", "b"), 0o755)
			case 2:
				_ = os.Symlink("/nowhere", name)
			case 3:
				_ = syscall.Mkfifo(name, 0o644)
			}
		}
	})
	stopGame := sync.OnceFunc(func() {
		close(stop)
		game.Wait()
	})
	defer stopGame()
	for range 20 {
		m.awaitSent(m.sent.Load() + 500)
		same(t, m.source.tell().Message, "")
	}
	stopGame()
	m.finish()
}

func TestTheBulkEndsWhenPassesStopShrinkingAndInAnyCase(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b bulk
		previous := int64(1 << 50)
		for pass := 1; !b.done; pass++ {
			sent := rapid.Int64Range(smallPass+1, 1<<40).Draw(t, "sent")
			b.add(sent, time.Hour)
			if sent >= previous || pass == maxBulkPasses {
				same(t, b.done, true)
			} else if sent < previous/2 {
				same(t, b.done, false)
			}
			previous = sent
		}
	})
}
