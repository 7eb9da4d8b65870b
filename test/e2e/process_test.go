//go:build e2e

// Package e2e tests the main job from the outside, with Minecraft programs that are not Skerry's own.
package e2e

import (
	"bufio"
	"maps"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	schedulingv1 "skerry.dev/skerry/api/scheduling/v1alpha1"
	. "skerry.dev/skerry/test/internal/labtest"
)

// script runs a command that prints a line for each event. The channel is closed when it ends.
func script(t *testing.T, cmd *exec.Cmd) <-chan string {
	t.Helper()
	cmd.Dir, cmd.SysProcAttr = Root("test", "e2e", "client"), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := cmd.StdoutPipe()
	Must(t, err)
	cmd.Stderr = cmd.Stdout
	Must(t, cmd.Start())
	events := make(chan string, 1000)
	go func() {
		defer close(events)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			events <- lines.Text()
		}
		_ = cmd.Wait() // It ends by being killed.
	}()
	return events
}

func expect(t *testing.T, events <-chan string, want string) {
	t.Helper()
	select {
	case got, running := <-events:
		if got != want {
			t.Fatalf("want %q from the client, got %q (still running: %t)", want, got, running)
		}
	case <-time.After(2 * time.Minute):
		t.Fatalf("no %q from the client", want)
	}
}

func writesButLeases(c *Cluster) map[string]int {
	writes := c.Writes()
	maps.DeleteFunc(writes, func(request string, _ int) bool { return strings.HasSuffix(request, " leases") })
	return writes
}

func TestPlayersStayAMinuteWhileNothingIsWritten(t *testing.T) {
	t.Parallel()
	lab := labFromTheArchive(t)
	hub := lab.Cluster(t, "hub")
	clusters := []*Cluster{hub, lab.Cluster(t, "edge-1"), lab.Cluster(t, "edge-2")}
	var players []<-chan string
	for _, edge := range clusters[1:] {
		events := script(t, exec.CommandContext(t.Context(), "node", "play.js", edge.Router, "alex"))
		expect(t, events, "spawned")
		players = append(players, events)
	}
	counted := func() error {
		o := hub.Overview()
		return Equal([]int32{o.Players, o.Clusters[1].Players, o.Clusters[2].Players}, []int32{2, 1, 1})
	}
	Eventually(t, counted)
	t.Log("\n" + hub.Skerry("status"))

	// The lobby sends a keep-alive every 10 s, and drops a client that does not answer. They are this test's clock.
	keepAlives := func(n int) {
		for range n {
			for _, events := range players {
				expect(t, events, "keep-alive")
			}
		}
	}
	keepAlives(1)
	var before []map[string]int
	for _, c := range clusters {
		before = append(before, writesButLeases(c))
	}
	start := time.Now()
	for time.Since(start) < time.Minute {
		keepAlives(1)
	}
	for i, c := range clusters {
		if err := Equal(writesButLeases(c), before[i]); err != nil || len(before[i]) == 0 {
			t.Errorf("writes on %s at rest: %v", c.Name, err)
		}
	}
	Must(t, counted())

	t.Log("the next example splits five servers over the edges, and drops nobody")
	spread, err := os.ReadFile(Root("examples", "spread.yaml"))
	Must(t, err)
	hub.ApplyYAML("%s", spread)
	hub.AwaitReady(Named[schedulingv1.ReplicaSchedulingPreference]("games/lobby"), true)
	Eventually(t, func() error { return Equal(len(clusters[1].Servers("games"))+len(clusters[2].Servers("games")), 5) })
	keepAlives(1)
}
