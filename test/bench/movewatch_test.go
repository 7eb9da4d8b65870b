//go:build bench

package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/minecraft/world"
	. "skerry.dev/skerry/test/labtest"
)

// watchedMove follows a move on the hub, and plays the game's part on the source's volume.
type watchedMove struct {
	hub     *Cluster
	server  *unstructured.Unstructured
	regions *regions
	// targets is a pattern for the target's volume.
	targets            string
	bulkStart, bulkEnd time.Time
	pods               map[string]*watchedPod
}

type watchedPod struct {
	pid     string
	peakMiB float64
}

// watch returns once the world is at rest on the target.
func (m *watchedMove) watch(b *testing.B) {
	start := time.Now()
	var shown minecraftv1.MovePhase
	for ; time.Since(start) < 10*time.Minute; time.Sleep(lookEvery) {
		phase, message := m.phase(b)
		if phase != shown {
			b.Logf("%5.1f s: %s %s", time.Since(start).Seconds(), phase, message)
			shown = phase
		}
		m.notePeaks()
		switch phase {
		case minecraftv1.MovePreparing, minecraftv1.MoveRefused, minecraftv1.MoveCopying:
			m.duringBulk(b)
		case minecraftv1.MoveDraining:
			m.duringDrain(b)
		case minecraftv1.MoveDone:
			if m.bulkStart.IsZero() || m.bulkEnd.IsZero() {
				b.Fatal("the start or the end of the bulk was not seen")
			}
			return
		}
	}
	b.Fatalf("the move is still in the phase %s", shown)
}

func (m *watchedMove) phase(b *testing.B) (phase minecraftv1.MovePhase, message string) {
	Must(b, m.hub.Read(m.server))
	decoded, err := federation.Decode(m.server)
	Must(b, err)
	for _, world := range decoded.Status.Worlds {
		if world.Move != nil {
			return minecraftv1.MovePhase(world.Move.Phase), world.Move.Message
		}
		if world.Cluster == "edge-2" {
			return minecraftv1.MoveDone, ""
		}
	}
	return minecraftv1.MovePreparing, ""
}

// duringBulk makes up to half of the changes, a few at a time. The bulk begins when the sender's stream reaches the target.
func (m *watchedMove) duringBulk(b *testing.B) {
	if !m.bulkStart.IsZero() {
		m.regions.changeUpTo(b, min(m.regions.changed+5, changedPieces/2))
		return
	}
	if staging, _ := filepath.Glob(filepath.Join(m.targets, world.Incoming)); len(staging) > 0 {
		m.bulkStart = time.Now()
		m.findPods()
	}
}

// duringDrain makes the other changes at once, as a game's last save does.
func (m *watchedMove) duringDrain(b *testing.B) {
	if m.bulkEnd.IsZero() {
		m.bulkEnd = time.Now()
	}
	m.regions.changeUpTo(b, changedPieces)
}

func (m *watchedMove) findPods() {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		command := commandLine(process.Name())
		if !strings.Contains(command, "\x00helper\x00move\x00") || !strings.Contains(command, `"namespace":"moved"`) {
			continue
		}
		side := "receiver"
		if strings.Contains(command, `"sends":true`) {
			side = "sender"
		}
		m.pods[side] = &watchedPod{pid: process.Name()}
	}
}

func (m *watchedMove) notePeaks() {
	for _, pod := range m.pods {
		pod.peakMiB = max(pod.peakMiB, peakMiB(pod.pid))
	}
}
