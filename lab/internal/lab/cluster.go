package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"skerry.dev/skerry/lab/internal/process"
)

// Each cluster has a supervisor, which is the parent of all its processes. These files in the
// cluster's folder are how other processes find it.
const (
	// lockFile is locked for as long as the supervisor lives, so a stale ID is never signalled.
	lockFile  = "supervisor.lock"
	pidFile   = "supervisor.pid"
	readyFile = "supervisor.ready"
	logFile   = "supervisor.log"
)

const (
	pollInterval = 100 * time.Millisecond
	startTimeout = 5 * time.Minute
	stopTimeout  = 20 * time.Second
	reapTimeout  = 3 * time.Second
)

func (c *Cluster) running() (bool, error) {
	lock := flock.New(c.path(lockFile))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, errors.Join(err, lock.Close())
}

// start returns once the cluster can run pods. Unless detached, the cluster ends with this process.
func (c *Cluster) start(ctx context.Context, detach bool) error {
	running, err := c.running()
	if err != nil {
		return err
	}
	var exited <-chan struct{}
	if !running {
		self, err := os.Executable()
		if err := errors.Join(err, os.RemoveAll(c.path(readyFile)), os.RemoveAll(c.path(pidFile))); err != nil {
			return err
		}
		cmd := exec.Command(self, "supervise", c.Name, "--dir", c.lab.dir) //nolint:noctx // It outlives this call.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if !detach {
			cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
		}
		supervisor, err := process.Start(cmd, c.path(logFile))
		if err != nil {
			return err
		}
		exited = supervisor.Exited
	}
	return wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(context.Context) (bool, error) {
		select {
		case <-exited:
			return false, process.Failure("the cluster "+c.Name, c.path(logFile))
		default:
			_, err := os.Stat(c.path(readyFile))
			return err == nil, nil
		}
	})
}

// stop returns once every process of the cluster is gone.
func (c *Cluster) stop(ctx context.Context) error {
	pid, start := 0, time.Now()
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		if running, err := c.running(); err != nil || !running {
			return true, err
		}
		// A supervisor writes its ID just after it takes the lock.
		content, _ := os.ReadFile(c.path(pidFile))
		if pid, _ = strconv.Atoi(string(content)); pid <= 0 {
			return false, nil
		}
		signal := syscall.SIGTERM
		if time.Since(start) > stopTimeout {
			signal = syscall.SIGKILL
		}
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return false, fmt.Errorf("stopping %s: %w", c.Name, err)
		}
		return false, nil
	})
	if err == nil && pid > 0 {
		// A detached supervisor stays in the process list until init collects it, which not every init does.
		_ = wait.PollUntilContextTimeout(ctx, pollInterval, reapTimeout, true, func(context.Context) (bool, error) {
			return syscall.Kill(pid, 0) != nil, nil
		})
	}
	return err
}

func (l *Lab) down(ctx context.Context) error {
	return each(l.Clusters, func(c *Cluster) error { return c.stop(ctx) })
}

// each acts on all clusters at once, and waits for all.
func each(clusters []*Cluster, act func(*Cluster) error) error {
	var group errgroup.Group
	for _, c := range clusters {
		group.Go(func() error { return act(c) })
	}
	return group.Wait()
}
