package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/wait"

	"skerry.dev/skerry/lab/internal/process"
)

// The files in a service's folder by which other processes find it.
const (
	// lockFile is locked for as long as the process lives, so a stale ID is never signalled.
	lockFile  = "supervisor.lock"
	pidFile   = "supervisor.pid"
	readyFile = "supervisor.ready"
	logFile   = "supervisor.log"
)

const (
	pollInterval = 100 * time.Millisecond
	startTimeout = 8 * time.Minute
	stopTimeout  = 20 * time.Second
	reapTimeout  = 3 * time.Second
)

// service is a background process of the lab, and the parent of all that it runs: a cluster's
// supervisor, or the holder of the real nodes' network.
type service struct {
	name, dir string
	// args make skerry-lab call hold.
	args []string
	// namespaces are the CLONE_NEW flags that it starts with.
	namespaces uintptr
}

func (s service) path(file string) string { return filepath.Join(s.dir, file) }

func (s service) running() (bool, error) {
	lock := flock.New(s.path(lockFile))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, errors.Join(err, lock.Close())
}

// pid is zero in the moment between a service taking its lock and writing its ID.
func (s service) pid() int {
	content, _ := os.ReadFile(s.path(pidFile))
	pid, _ := strconv.Atoi(string(content))
	return pid
}

// start returns what the service says once it is ready. Unless detached, the service ends with this process.
func (s service) start(ctx context.Context, detach bool) (said string, err error) {
	running, err := s.running()
	if err != nil {
		return "", err
	}
	var exited <-chan struct{}
	if !running {
		self, err := os.Executable()
		if err := errors.Join(err, os.RemoveAll(s.path(readyFile)), os.RemoveAll(s.path(pidFile))); err != nil {
			return "", err
		}
		cmd := exec.Command(self, s.args...) //nolint:noctx // It outlives this call.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Unshareflags: s.namespaces}
		if !detach {
			cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
		}
		child, err := process.Start(cmd, s.path(logFile))
		if err != nil {
			return "", err
		}
		exited = child.Exited
	}
	err = wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(context.Context) (bool, error) {
		select {
		case <-exited:
			return false, process.Failure(s.name, s.path(logFile))
		default:
			content, err := os.ReadFile(s.path(readyFile))
			said = string(content)
			return err == nil, nil
		}
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("%s did not become ready: see the logs in %s", s.name, s.dir)
	}
	return said, err
}

// hold runs the service in this process. run calls ready once it is.
func (s service) hold(ctx context.Context, run func(ready func(say string) error) error) error {
	lock := flock.New(s.path(lockFile))
	// Others take the lock for a moment, to see whether it is free.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, pollInterval/3); err != nil {
		return fmt.Errorf("%s is running already", s.name)
	}
	// The lock is left for the kernel to release, so that it lasts exactly as long as the process.
	defer runtime.KeepAlive(lock)
	if err := writeFile(s.path(pidFile), []byte(strconv.Itoa(os.Getpid()))); err != nil {
		return err
	}
	err := run(func(say string) error { return writeFile(s.path(readyFile), []byte(say)) })
	return errors.Join(err, os.RemoveAll(s.path(readyFile)))
}

// stop returns once the service is gone.
func (s service) stop(ctx context.Context) error {
	pid, start, sent := 0, time.Now(), syscall.Signal(0)
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		if running, err := s.running(); err != nil || !running {
			return true, err
		}
		if pid = s.pid(); pid <= 0 {
			return false, nil
		}
		signal := syscall.SIGTERM
		if time.Since(start) > stopTimeout {
			signal = syscall.SIGKILL
		}
		// A second SIGTERM would end the service at once, before its children.
		if signal == sent {
			return false, nil
		}
		sent = signal
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return false, fmt.Errorf("stopping %s: %w", s.name, err)
		}
		return false, nil
	})
	if err == nil && pid > 0 {
		// A detached service stays in the process list until init collects it, which not every init does.
		_ = wait.PollUntilContextTimeout(ctx, pollInterval, reapTimeout, true, func(context.Context) (bool, error) {
			return syscall.Kill(pid, 0) != nil, nil
		})
	}
	return err
}
