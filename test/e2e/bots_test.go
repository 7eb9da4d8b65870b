//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	. "skerry.dev/skerry/test/labtest"
)

// bots is a group of mineflayer bots in an edge's local network, which play through its router.
type bots struct {
	t        *testing.T
	commands io.Writer
	answers  <-chan string
}

func startBots(t *testing.T, lab *Lab, edge *Cluster) *bots {
	t.Helper()
	return startBotsOn(t, lab, edge.Name+".lan", routerAddress(edge))
}

func startBotsOn(t *testing.T, lab *Lab, host, router string) *bots {
	t.Helper()
	cmd := lab.Exec(host, "node", "bots.js", router, "25565")
	commands, err := cmd.StdinPipe()
	Must(t, err)
	t.Cleanup(func() { commands.Close() })
	return &bots{t: t, commands: commands, answers: startScript(t, cmd)}
}

// in returns the same bots, for use by a subtest.
func (b *bots) in(t *testing.T) *bots {
	return &bots{t: t, commands: b.commands, answers: b.answers}
}

// try runs one of the commands in bots.js.
func (b *bots) try(words ...string) (string, error) {
	command := strings.Join(words, " ")
	if _, err := fmt.Fprintln(b.commands, command); err != nil {
		return "", err
	}
	deadline := time.After(2 * time.Minute)
	for {
		select {
		case answer, running := <-b.answers:
			if result, ok := strings.CutPrefix(answer, "ok "); ok {
				return result, nil
			}
			if !running || strings.HasPrefix(answer, "error ") {
				return "", fmt.Errorf("%s: %s (still running: %t)", command, answer, running)
			}
			b.t.Log("bots:", answer)
		case <-deadline:
			return "", errors.New(command + ": no answer")
		}
	}
}

func (b *bots) do(words ...string) string {
	b.t.Helper()
	result, err := b.try(words...)
	Must(b.t, err)
	return result
}

// refused ends the test unless a bot's join is turned away with the reason.
func (b *bots) refused(host, name, reason string) {
	b.t.Helper()
	_, err := b.try("join", host, name)
	Must(b.t, Contains(fmt.Sprint(err), reason))
}

// checkPlaying ends the test unless just so many bots have joined, and all can still chat.
func (b *bots) checkPlaying(count int) {
	b.t.Helper()
	Must(b.t, Equal(b.do("echo"), fmt.Sprint(count)))
}
