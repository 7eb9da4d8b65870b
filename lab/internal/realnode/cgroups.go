package realnode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"

	"skerry.dev/skerry/internal/kube/names"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// cgroupsFile, in a node's folder, lists its cgroups from before they are made until they are gone.
	cgroupsFile  = "cgroups"
	cgroupPrefix = "skerry-lab-"
	// daemonsCgroup holds a node's own programs in version 2.
	daemonsCgroup = "daemons"
)

func unifiedCgroups() bool {
	var stat unix.Statfs_t
	if err := unix.Statfs(cgroupRoot, &stat); err != nil {
		return false
	}
	return stat.Type == unix.CGROUP2_SUPER_MAGIC
}

// hierarchy is a cgroup v1 hierarchy, and this process's path in it.
type hierarchy struct {
	controllers string
	path        string
}

func (h hierarchy) mountPoint() string {
	return filepath.Join(cgroupRoot, strings.TrimPrefix(h.controllers, "name="))
}

func hierarchies() ([]hierarchy, error) {
	content, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var all []hierarchy
	for line := range strings.Lines(string(content)) {
		// A line is ID:CONTROLLERS:PATH, and that of version 2 has no controllers.
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) == 3 && parts[1] != "" {
			all = append(all, hierarchy{controllers: parts[1], path: parts[2]})
		}
	}
	return all, nil
}

// makeCgroups gives the node in dir a cgroup in each hierarchy, which its kubelet will see as the root.
func makeCgroups(dir string) ([]string, error) {
	groups, err := cgroupPaths(cgroupPrefix + names.Hash(12, dir))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, cgroupsFile), []byte(strings.Join(groups, "\n")), 0o600); err != nil {
		return nil, err
	}
	for _, group := range groups {
		if err := os.Mkdir(group, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if err := inheritCpuset(group); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// cgroupPaths returns where a cgroup of the given name belongs in each hierarchy.
func cgroupPaths(name string) ([]string, error) {
	if unifiedCgroups() {
		// In version 2, a cgroup that has processes cannot hand controllers down, so the root is the only parent that serves.
		return []string{filepath.Join(cgroupRoot, name)}, nil
	}
	all, err := hierarchies()
	if err != nil {
		return nil, err
	}
	var groups []string
	for _, h := range all {
		groups = append(groups, filepath.Join(h.mountPoint(), h.path, name))
	}
	return groups, nil
}

// inheritCpuset copies the parent's cpuset, if it has one. A new cpuset has no CPUs and no memory, and takes no process until it does.
func inheritCpuset(group string) error {
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(group, "..", file))
		if err != nil {
			continue
		}
		if err := os.WriteFile(filepath.Join(group, file), value, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// firstProcess returns the ID of a process that runs on the node in dir itself, and not in one of its pods.
func firstProcess(dir string) (string, error) {
	list, err := os.ReadFile(filepath.Join(dir, cgroupsFile))
	if err != nil {
		return "", err
	}
	group, _, _ := strings.Cut(string(list), "\n")
	if unifiedCgroups() {
		group = filepath.Join(group, daemonsCgroup)
	}
	processes, err := os.ReadFile(filepath.Join(group, "cgroup.procs"))
	if err != nil {
		return "", err
	}
	pid, _, found := strings.Cut(string(processes), "\n")
	if !found {
		return "", errors.New("it has no process")
	}
	return pid, nil
}

// RemoveCgroups removes the cgroups of a cluster's nodes. As that fails while any has a process,
// it also waits until the nodes' last processes are gone.
func RemoveCgroups(ctx context.Context, clusterDir string) error {
	lists, err := filepath.Glob(filepath.Join(nodeDir(clusterDir, "*"), cgroupsFile))
	if err != nil {
		return fmt.Errorf("finding the nodes' cgroups: %w", err)
	}
	// One node's failure does not keep the others' cgroups.
	var errs []error
	for _, list := range lists {
		errs = append(errs, removeListedCgroups(ctx, list))
	}
	return errors.Join(errs...)
}

// removeListedCgroups removes the cgroups that a node's cgroupsFile names, and then that file.
func removeListedCgroups(ctx context.Context, list string) error {
	content, err := os.ReadFile(list)
	if err != nil {
		return err
	}
	for group := range strings.SplitSeq(string(content), "\n") {
		ours := strings.HasPrefix(group, cgroupRoot+"/") && strings.HasPrefix(filepath.Base(group), cgroupPrefix)
		if !ours {
			continue
		}
		if err := removeCgroup(ctx, group); err != nil {
			return err
		}
	}
	return os.Remove(list)
}

// removeCgroup tries until the cgroup's processes are gone.
func removeCgroup(ctx context.Context, group string) error {
	var lastErr error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, time.Minute, true, func(context.Context) (bool, error) {
		lastErr = removeDirs(group)
		return lastErr == nil, nil
	})
	if err != nil {
		return fmt.Errorf("removing the cgroup %s: %w", group, lastErr)
	}
	return nil
}

// removeDirs removes a cgroup and those below it. Only its own error counts, as it cannot go before they have.
func removeDirs(group string) error {
	var dirs []string
	// A cgroup that is gone already is no error.
	_ = filepath.WalkDir(group, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	var err error
	for _, dir := range slices.Backward(dirs) {
		err = syscall.Rmdir(dir)
	}
	return err
}

// mountCgroups shows a node its own cgroups. It is called in the node's namespaces, on a fresh /sys.
func mountCgroups(unified bool) error {
	if unified {
		return mountUnified()
	}
	all, err := hierarchies()
	if err != nil {
		return err
	}
	if err := mount("tmpfs", cgroupRoot, "tmpfs", 0, ""); err != nil {
		return err
	}
	for _, h := range all {
		options := h.controllers
		if strings.HasPrefix(options, "name=") {
			options = "none," + options
		}
		if err := os.Mkdir(h.mountPoint(), 0o755); err != nil {
			return err
		}
		if err := mount("cgroup", h.mountPoint(), "cgroup", 0, options); err != nil {
			return err
		}
	}
	return nil
}

// mountUnified moves the node's first processes out of its root cgroup, so that the kubelet can enable controllers there.
func mountUnified() error {
	if err := mount("cgroup2", cgroupRoot, "cgroup2", 0, ""); err != nil {
		return err
	}
	daemons := filepath.Join(cgroupRoot, daemonsCgroup)
	if err := os.Mkdir(daemons, 0o755); err != nil {
		return err
	}
	processes, err := os.ReadFile(filepath.Join(cgroupRoot, "cgroup.procs"))
	if err != nil {
		return err
	}
	for pid := range strings.FieldsSeq(string(processes)) {
		if err := os.WriteFile(filepath.Join(daemons, "cgroup.procs"), []byte(pid), 0o600); err != nil {
			return err
		}
	}
	return nil
}
