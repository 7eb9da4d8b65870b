package realnode

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"skerry.dev/skerry/lab/internal/controlplane"
	"skerry.dev/skerry/lab/internal/process"
)

const (
	pollInterval = 100 * time.Millisecond
	stopGrace    = 10 * time.Second
)

func nodeDir(clusterDir, node string) string { return filepath.Join(clusterDir, "nodes", node) }

// Log is where the node's first process writes.
func (n Node) Log(clusterDir string) string {
	return filepath.Join(nodeDir(clusterDir, n.Name()), "node.log")
}

// Start starts a node, in which boot is run to call Boot. Killing the process ends all that the node runs.
func (n Node) Start(network Network, clusterDir, apiServer string, boot ...string) (*process.Process, error) {
	dir := nodeDir(clusterDir, n.Name())
	if err := n.prepareDir(clusterDir, dir, apiServer); err != nil {
		return nil, fmt.Errorf("preparing its folder: %w", err)
	}
	cgroups, err := makeCgroups(dir)
	if err != nil {
		return nil, fmt.Errorf("making its cgroups: %w", err)
	}
	command := network.Command(n.Name(), isolatedCommand(cgroups, boot)...)
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // The caller ends it.
	cmd.Dir = dir
	return process.Start(cmd, n.Log(clusterDir))
}

// prepareDir gives the node's programs their folders, credentials and configuration.
func (n Node) prepareDir(clusterDir, dir, apiServer string) error {
	for _, folder := range []string{"lib", "log"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o755); err != nil {
			return err
		}
	}
	kubelet := filepath.Join(dir, kubeletKubeconfig)
	if err := controlplane.IssueKubeconfig(clusterDir, kubelet, apiServer, "system:node:"+n.Name(), "system:nodes"); err != nil {
		return err
	}
	proxy := filepath.Join(dir, proxyKubeconfig)
	if err := controlplane.IssueKubeconfig(clusterDir, proxy, apiServer, "system:kube-proxy"); err != nil {
		return err
	}
	if n.Site.usesNodenet() {
		if err := controlplane.IssueKubeconfig(clusterDir, filepath.Join(dir, nodenetKubeconfig), apiServer, nodenet); err != nil {
			return err
		}
	}
	return n.writeConfig(clusterDir, dir)
}

// isolatedCommand returns the command line that runs command in the given cgroups, and in namespaces of its own.
func isolatedCommand(cgroups, command []string) []string {
	unshare := []string{
		"unshare", "--mount", "--propagation", "private", "--pid", "--fork", "--kill-child", "--mount-proc", "--uts", "--ipc",
	}
	// The outer shell is process 1 of the node, and collects its orphans.
	outerShell := []string{"sh", "-c", `"$@"; exit`, "init"}
	// The inner one has to be in the cgroups before it makes them the root of a cgroup namespace.
	const enter = `while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs" || exit; shift; done; shift; exec unshare --cgroup "$@"`
	innerShell := []string{"sh", "-c", enter, "enter"}
	return slices.Concat(unshare, outerShell, innerShell, cgroups, []string{"--"}, command)
}

// Command returns the command line that runs command inside a running node, where its files and its sockets are.
func (n Node) Command(clusterDir string, command ...string) ([]string, error) {
	pid, err := firstProcess(nodeDir(clusterDir, n.Name()))
	if err != nil {
		return nil, fmt.Errorf("the node %s is not running: %w", n.Name(), err)
	}
	return append([]string{"nsenter", "--target", pid, "--net", "--mount", "--pid", "--uts", "--"}, command...), nil
}

// Stop ends a started node at once, as a power cut would.
func (n Node) Stop(started *process.Process) {
	// Killing the node's process 1, and not its parent, has the parent collect it and all else in the node.
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", started.PID()))
	select {
	case <-started.Exited:
		return
	default:
	}
	if initPID, err := strconv.Atoi(strings.TrimSpace(string(children))); err == nil {
		_ = syscall.Kill(initPID, syscall.SIGKILL) // If it fails, the parent is killed below.
	}
	started.Stop(process.After(stopGrace))
}
