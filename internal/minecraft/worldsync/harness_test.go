package worldsync

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/go-cmp/cmp"

	"skerry.dev/skerry/internal/minecraft/stream"
)

// testingT is what rapid's T and the standard one share.
type testingT interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// patience is not waited out by a test that passes.
const patience = time.Minute

var quickTiming = timing{
	heartbeat: 20 * time.Millisecond,
	deadLink:  15 * time.Second,
	redial:    2 * time.Millisecond,
	retry:     20 * time.Millisecond,
	follow:    5 * time.Millisecond,
	recovery:  15 * time.Second,
	stall:     time.Minute,
}

func must(t testingT, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func same[T any](t testingT, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s", diff)
	}
}

// newDir is in memory where that is possible. A sync of a shared disk would wait for all that other tests have written.
func newDir(t testingT) string {
	dir, err := os.MkdirTemp("/dev/shm", "worldsync")
	if err != nil {
		dir, err = os.MkdirTemp("", "worldsync")
	}
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func listen(t testingT) net.Listener {
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

// side is a pod and its agent.
type side struct {
	t       testingT
	job     Job
	key     stream.Key
	timing  timing
	orders  Orders
	address atomic.Value
	pod     *pod
	stop    func()
}

// start also stands for a pod that is killed and made again: only the volumes are kept.
func (s *side) start() {
	s.stop()
	listener := listen(s.t)
	s.address.Store(listener.Addr().String())
	s.pod = newPod(s.job, s.key, s.timing)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- s.pod.run(ctx, listener) }()
	s.stop = sync.OnceFunc(func() {
		// Its port may go to another program.
		s.address.Store("")
		cancel()
		must(s.t, <-ended)
	})
	s.tell()
}

func (s *side) ask(last Progress) Progress {
	hello := stream.Hello{Namespace: s.job.Namespace, ID: s.job.ID}
	progress, err := Ask(s.t.Context(), s.address.Load().(string), hello, s.key, s.orders, last)
	must(s.t, err)
	return progress
}

// tell hands the orders over, and is answered at once.
func (s *side) tell() Progress { return s.ask(Progress{Message: "no pod says this"}) }

func (s *side) await(what string, isReached func(Progress) bool) Progress {
	s.t.Helper()
	deadline := time.Now().Add(patience)
	progress := s.tell()
	for !isReached(progress) {
		if time.Now().After(deadline) {
			s.t.Fatalf("not %s: %+v", what, progress)
		}
		progress = s.ask(progress)
	}
	return progress
}

// move is two pods, and a router between them that can fail.
type move struct {
	t              testingT
	source, target *side
	// sent counts the bytes towards the target. The connection that takes it past cutAt is cut.
	sent, cutAt atomic.Int64
	// silent makes the router drop all that it gets.
	silent atomic.Bool
}

func newMove(t testingT, volumes ...string) *move {
	m := &move{t: t}
	m.source = newSide(t, true, volumes)
	m.target = newSide(t, false, volumes)
	router := listen(t)
	t.Cleanup(func() { router.Close() })
	go func() {
		for {
			conn, err := router.Accept()
			if err != nil {
				return
			}
			go m.route(conn)
		}
	}()
	m.source.orders = Orders{PeerKey: m.target.key.Public(), To: "edge-2", Routers: []string{router.Addr().String()}}
	m.target.orders = Orders{PeerKey: m.source.key.Public()}
	return m
}

func newSide(t testingT, sends bool, volumes []string) *side {
	s := &side{t: t, job: Job{Sends: sends, Namespace: "games", ID: "1"}, key: stream.NewKey(), timing: quickTiming, stop: func() {}}
	for _, name := range volumes {
		s.job.Volumes = append(s.job.Volumes, Volume{Name: name, Dir: newDir(t)})
	}
	t.Cleanup(func() { s.stop() })
	return s
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (m *move) route(from net.Conn) {
	defer from.Close()
	to, err := (&net.Dialer{}).DialContext(context.Background(), "tcp", m.target.address.Load().(string))
	if err != nil {
		return
	}
	defer to.Close()
	unlessSilent := func(conn net.Conn) writerFunc {
		return func(data []byte) (int, error) {
			if m.silent.Load() {
				return len(data), nil
			}
			return conn.Write(data)
		}
	}
	go func() {
		_, _ = io.Copy(unlessSilent(from), to)
		if !m.silent.Load() {
			from.Close()
		}
	}()
	_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
		sent := m.sent.Add(int64(len(data)))
		if cutAt := m.cutAt.Load(); cutAt > 0 && sent > cutAt {
			m.cutAt.Store(0)
			return 0, net.ErrClosed
		}
		return unlessSilent(to)(data)
	}), from)
}

func (m *move) start() {
	m.target.start()
	m.source.start()
}

func (m *move) awaitBulk() Progress {
	m.t.Helper()
	return m.source.await("past the bulk", func(p Progress) bool { return p.BulkDone })
}

// awaitSent polls, as a pod does not tell its agent of each byte.
func (m *move) awaitSent(bytes int64) {
	m.t.Helper()
	deadline := time.Now().Add(patience)
	for m.sent.Load() < bytes {
		if time.Now().After(deadline) {
			m.t.Fatalf("%d of %d bytes were sent: %+v", m.sent.Load(), bytes, m.source.tell())
		}
		time.Sleep(time.Millisecond)
	}
}

func (m *move) awaitRefusal(cause string) {
	m.t.Helper()
	for _, side := range []*side{m.source, m.target} {
		side.await("refused with "+cause, func(p Progress) bool { return p.Refused && !p.BulkDone && strings.Contains(p.Message, cause) })
	}
}

// finish orders the last pass, and checks the result.
func (m *move) finish() {
	m.t.Helper()
	m.source.orders.Finish = true
	for _, side := range []*side{m.source, m.target} {
		progress := side.await("verified", func(p Progress) bool { return p.Verified })
		same(m.t, progress, Progress{Copied: progress.Total, Total: progress.Total, BulkDone: progress.BulkDone, Verified: true})
	}
	for i, volume := range m.source.job.Volumes {
		same(m.t, describe(m.t, m.target.job.Volumes[i].Dir), describe(m.t, volume.Dir))
	}
}

// path is that of a name in the first volume.
func (s *side) path(name string) string { return filepath.Join(s.job.Volumes[0].Dir, name) }

func (s *side) write(name string, content []byte) {
	must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	must(s.t, os.WriteFile(s.path(name), content, 0o644))
}

func (s *side) has(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}

// describe returns all that has to arrive of a volume. It shares no code with the copy.
func describe(t testingT, dir string) map[string]string {
	described := map[string]string{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		name := strings.TrimPrefix(path, dir+"/")
		staysBehind := strings.HasPrefix(name, ".skerry-") || strings.HasPrefix(name, "lost+found") || info.Mode()&fs.ModeNamedPipe != 0
		if staysBehind && name != ".skerry-restored" {
			if info.IsDir() {
				return filepath.SkipDir
			}
			return nil
		}
		var content []byte
		modTime := info.ModTime().UnixNano()
		switch {
		case info.Mode().IsRegular():
			content, err = os.ReadFile(path)
		case !info.IsDir():
			var target string
			target, err = os.Readlink(path)
			content = []byte(target)
			modTime = 0
		}
		described[name] = fmt.Sprintf("%v %s %d %d %x", info.Mode(), ownerOf(info), modTime, len(content), sha256.Sum256(content))
		return err
	}))
	return described
}

func ownerOf(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Uid, ":", stat.Gid)
}
