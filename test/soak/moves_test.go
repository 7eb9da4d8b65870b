//go:build e2e

package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

var onlyFaults = flag.String("faults", "", "the faults of TestMoves to run, with commas; unset, all")

// moveSteps has a world each. All move at once, each is held at its step, and so one fault hits every step.
var moveSteps = []minecraftv1.MovePhase{
	minecraftv1.MovePreparing,
	minecraftv1.MoveCopying,
	minecraftv1.MoveDraining,
	minecraftv1.MoveFinishing,
	minecraftv1.MoveStarting,
}

// passage is one way of all the worlds from an edge to the other, with one fault.
type passage struct {
	*round
	worlds         []*world
	source, target *Cluster
	// end is where the worlds have to be afterwards.
	end *Cluster
}

func TestMoves(t *testing.T) {
	chosen := chosenFaults(t)
	lab := Start(t, "--no-example")
	r := &round{
		T:         t,
		lab:       lab,
		hub:       lab.Cluster(t, "hub"),
		edges:     []*Cluster{lab.Cluster(t, "edge-1"), lab.Cluster(t, "edge-2")},
		links:     map[string]*link{},
		namespace: "moves",
	}
	for _, edge := range r.edges {
		r.links[edge.Name] = relink(t, r.hub, edge)
	}
	p := &passage{round: r, source: r.edges[0], target: r.edges[1]}
	p.placeWorlds()

	ctx, stop := context.WithCancel(t.Context())
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { every(ctx, 100*time.Millisecond, p.checkOneGameEach) })
	for _, w := range p.worlds {
		background.Go(func() { every(ctx, 300*time.Millisecond, func() { w.write(ctx) }) })
		background.Go(func() { every(ctx, 200*time.Millisecond, func() { w.openGates(ctx) }) })
	}
	for _, w := range p.worlds {
		r.hub.AwaitHome(w.federated(), w.name, p.source.Name)
	}

	for seed := *firstSeed; seed < *firstSeed+*rounds; seed++ {
		random := rand.New(rand.NewPCG(seed, faultStream))
		for _, i := range random.Perm(len(chosen)) {
			start := time.Now()
			t.Logf("seed %d, from %s to %s: %s", seed, p.source.Name, p.target.Name, chosen[i].name)
			p.run(chosen[i], random)
			if t.Failed() {
				return
			}
			t.Logf("  all is whole on %s after %s, with %d saved blocks", p.source.Name, time.Since(start).Round(time.Second), p.savedBlocks())
		}
	}
}

func chosenFaults(t *testing.T) []moveFault {
	if *onlyFaults == "" {
		return moveFaults
	}
	var chosen []moveFault
	for name := range strings.SplitSeq(*onlyFaults, ",") {
		i := slices.IndexFunc(moveFaults, func(f moveFault) bool { return f.name == name })
		if i < 0 {
			t.Fatalf("there is no fault %q: see moveFaults", name)
		}
		chosen = append(chosen, moveFaults[i])
	}
	return chosen
}

// every calls step at an interval until ctx ends.
func every(ctx context.Context, interval time.Duration, step func()) {
	ticks := time.Tick(interval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			step()
		}
	}
}

func (p *passage) placeWorlds() {
	p.hub.ApplyYAML(`
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: types.kubefed.io/v1beta1, kind: FederatedNamespace, metadata: {name: %[1]s, namespace: %[1]s}, spec: {placement: %[2]s}}`,
		p.namespace, onEdges)
	for _, step := range moveSteps {
		p.worlds = append(p.worlds, newWorld(p.round, step, p.source))
	}
}

// run leaves the worlds on what is then the source.
func (p *passage) run(f moveFault, random *rand.Rand) {
	// All is drawn first, so that the state of the lab does not change the later draws.
	ballastSeed := random.Uint64()
	lead := randomDuration(random, 400*time.Millisecond)
	heldFor := randomDuration(random, 2*time.Second)
	lastsFor := randomDuration(random, f.longest+1)
	releasesFirst := random.IntN(2) == 0

	p.end = p.target
	p.reachSteps(ballastSeed)
	time.Sleep(lead)
	heal := f.inject(p)
	if releasesFirst {
		time.Sleep(heldFor)
		p.release(f)
	}
	time.Sleep(lastsFor)
	heal()
	if !releasesFirst {
		time.Sleep(heldFor)
		p.release(f)
	}

	for _, w := range p.worlds {
		w.liftRate()
	}
	for _, w := range p.worlds {
		w.checkWhole(p.end)
	}
	if p.end == p.target {
		p.source, p.target = p.target, p.source
	}
}

// reachSteps returns once every world is at its step. Nothing holds a move in its first one, so that move begins last.
func (p *passage) reachSteps(ballastSeed uint64) {
	first := p.worlds[0]
	held := p.worlds[1:]
	for _, w := range p.worlds {
		w.renewBallast(ballastSeed)
	}
	for _, w := range held {
		w.prepareHold(p.source, p.target)
	}
	for _, w := range held {
		w.begin(p.source, p.target)
	}
	for _, w := range held {
		w.tightenHold(p.target)
	}
	for _, w := range held {
		p.hub.AwaitMove(w.federated(), w.name, w.step)
	}
	first.begin(p.source, p.target)
	first.awaitBegun()
}

// release lets every world go on but the one whose rate is limited, which takes an edit on the hub.
func (p *passage) release(f moveFault) {
	for _, w := range p.worlds {
		if w.step == minecraftv1.MoveDraining && !f.dropsPlayers && w.player.Connected() != nil {
			p.Errorf("the player on %s was disconnected", w.name)
		}
		w.release()
	}
}

// checkOneGameEach goes by the machine's processes, and not by what Skerry says.
func (p *passage) checkOneGameEach() {
	all := p.podProcesses()
	for _, w := range p.worlds {
		games := ofPod(all, w.name)
		// One may have ended, and the other begun, while the processes were listed.
		games = slices.DeleteFunc(games, func(game podProcess) bool { return !game.isAlive() })
		if len(games) > 1 {
			p.Errorf("the world %s has %d running games: %+v", w.name, len(games), games)
		}
	}
}

func (p *passage) savedBlocks() (count int) {
	for _, w := range p.worlds {
		w.mu.Lock()
		count += len(w.saved)
		w.mu.Unlock()
	}
	return count
}
