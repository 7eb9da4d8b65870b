//go:build e2e

package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

// outage is long enough for the hub to miss an edge, with the lease that relink gives it.
const outage = 15 * time.Second

// moveFault is something that goes wrong while worlds move. inject returns what ends it.
type moveFault struct {
	name   string
	inject func(*passage) (heal func())
	// longest is how long it can last. A process that is killed is started again by the lab.
	longest time.Duration
	// dropsPlayers is true if it ends the source's games.
	dropsPlayers bool
}

var moveFaults = []moveFault{
	{name: "hub", inject: func(p *passage) func() { return p.killOnce(p.hub, "hub") }},
	{name: "hub-router", inject: func(p *passage) func() { return p.killOnce(p.hub, "router") }},
	{name: "source-agent", inject: func(p *passage) func() { return p.killOnce(p.source, "agent") }},
	{name: "target-agent", inject: func(p *passage) func() { return p.killOnce(p.target, "agent") }},
	{name: "target-router", inject: func(p *passage) func() { return p.killOnce(p.target, "router") }},
	{name: "source-pod", inject: func(p *passage) func() { return p.killMovePods(p.source) }},
	{name: "target-pod", inject: func(p *passage) func() { return p.killMovePods(p.target) }},
	{name: "source-game", inject: func(p *passage) func() { return p.killGames(p.source) }, dropsPlayers: true},
	{name: "source-link", inject: func(p *passage) func() { return p.cutLink(p.source) }, longest: outage},
	{name: "target-link", inject: func(p *passage) func() { return p.cutLink(p.target) }, longest: outage},
	{name: "hub-cluster", inject: func(p *passage) func() { return p.stop(p.hub) }, longest: outage / 3},
	{name: "source-cluster", inject: func(p *passage) func() { return p.stop(p.source) }, longest: outage / 3, dropsPlayers: true},
	{name: "target-cluster", inject: func(p *passage) func() { return p.stop(p.target) }, longest: outage / 3},
	{name: "cancel", inject: (*passage).cancel},
}

func (p *passage) killOnce(c *Cluster, program string) (heal func()) {
	heal = p.kill(c, program)
	if heal == nil {
		p.Fatalf("%s has no %s to kill", c.Name, program)
	}
	return heal
}

// killMovePods waits for those that are yet to start. The world that is starting may have none any more.
func (p *passage) killMovePods(c *Cluster) (heal func()) {
	for _, w := range p.worlds {
		if w.step != minecraftv1.MoveStarting {
			w.awaitProcess(c, w.movePod())
		}
		p.killPod(c, w.movePod())
	}
	return func() {}
}

func (p *passage) killGames(c *Cluster) (heal func()) {
	for _, w := range p.worlds {
		p.killPod(c, w.name)
	}
	return func() {}
}

func (p *passage) killPod(c *Cluster, pod string) {
	for _, process := range ofPod(p.podProcesses(), pod) {
		if process.cluster == c.Name {
			process.signal(syscall.SIGKILL)
		}
	}
}

// stop also cuts the cluster's streams, which nothing else can do on process nodes.
func (p *passage) stop(c *Cluster) (heal func()) {
	p.lab.Run(p.T, "stop", c.Name)
	return func() { p.lab.Run(p.T, "start", c.Name) }
}

// cancel puts the placements back. For a world that has switched, that is a move back.
func (p *passage) cancel() (heal func()) {
	p.end = p.source
	for _, w := range p.worlds {
		w.place(p.source)
	}
	return func() {}
}

// podProcess is the process of a pod in the test's namespace, on one of the lab's process nodes.
type podProcess struct {
	pid          int
	cluster, pod string
	// root is the folder that stands in for its file system.
	root string
}

// podProcesses knows them by their working directories, which are CLUSTER/pods/NAMESPACE_POD_UID/containers/NAME/root.
func (r *round) podProcesses() []podProcess {
	var found []podProcess
	for _, pid := range r.lab.Processes() {
		cwd, _ := os.Readlink("/proc/" + pid + "/cwd")
		// The folder of a pod that is deleted may go before its process.
		cwd = strings.TrimSuffix(cwd, " (deleted)")
		parts := strings.Split(strings.TrimPrefix(cwd, r.lab.Dir+"/"), "/")
		if len(parts) < 3 || parts[1] != "pods" {
			continue
		}
		names := strings.Split(parts[2], "_")
		if id, err := strconv.Atoi(pid); err == nil && names[0] == r.namespace {
			found = append(found, podProcess{pid: id, cluster: parts[0], pod: names[1], root: cwd})
		}
	}
	return found
}

func ofPod(all []podProcess, pod string) []podProcess {
	return slices.DeleteFunc(slices.Clone(all), func(process podProcess) bool { return process.pod != pod })
}

// isAlive is false for a process that has ended, also before its parent has collected it.
func (p podProcess) isAlive() bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.pid))
	return err == nil
}

func (p podProcess) signal(signal syscall.Signal) {
	if p.isAlive() {
		_ = syscall.Kill(p.pid, signal) // It may just have ended.
	}
}

// address is the pod's, which the node gives to a game in a variable.
func (p podProcess) address() string {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.pid))
	for variable := range strings.SplitSeq(string(environment), "\x00") {
		if address, found := strings.CutPrefix(variable, "SERVER_IP="); found {
			return address
		}
	}
	return ""
}

func (p podProcess) ballastFile() string { return filepath.Join(p.root, "data", "ballast") }

// awaitProcess returns a pod's process on a cluster, once that is the only one there.
func (w *world) awaitProcess(c *Cluster, pod string) podProcess {
	w.Helper()
	var found []podProcess
	Eventually(w.T, func() error {
		found = slices.DeleteFunc(ofPod(w.podProcesses(), pod), func(process podProcess) bool { return process.cluster != c.Name })
		if len(found) != 1 {
			return fmt.Errorf("the pod %s has %d processes on %s", pod, len(found), c.Name)
		}
		return nil
	})
	return found[0]
}
