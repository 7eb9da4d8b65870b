//go:build e2e

// Package soak drives all five systems at once through seeded faults, on process nodes.
// Those run no gateway, so the tunnel is there as far as the broker, the add-on and the engine's installation.
package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first round's seed")
	rounds    = flag.Uint64("rounds", 1, "how many seeds to run, one after another")
	length    = flag.Duration("length", 30*time.Second, "how long each round has faults")
)

const image = "skerry:soak"

// round is one seed's run on a lab that all share.
type round struct {
	*testing.T
	lab       *Lab
	hub       *Cluster
	edges     []*Cluster
	links     map[string]*link
	namespace string
	pack      Pack
	// kubeconfigs are those of Skerry's own accounts, by cluster and program.
	kubeconfigs map[string]string
}

func (r *round) clusters() []*Cluster { return append(slices.Clip(r.edges), r.hub) }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func randomDuration(random *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(longest)))
}

// The streams of a round's random numbers.
const (
	checkStream = iota
	userStream
	playerStream
	faultStream
)

// repeat calls step at random intervals until ctx ends. Each stream has a source of its own,
// so a seed fixes what is done and in which order, but not how the streams interleave.
func repeat(ctx context.Context, seed, stream uint64, longest time.Duration, step func(*rand.Rand)) {
	random := rand.New(rand.NewPCG(seed, stream))
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(randomDuration(random, longest)):
		}
		step(random)
	}
}

func TestSoak(t *testing.T) {
	lab := Start(t, "--bare")
	links := installSkerry(t, lab)
	pack := servePack(t, lab)
	injected := map[string]int{}
	defer func() { t.Log("faults injected:", injected) }()
	for seed := *firstSeed; seed < *firstSeed+*rounds; seed++ {
		passed := t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := &round{
				T:         t,
				lab:       lab,
				hub:       lab.Cluster(t, "hub"),
				edges:     []*Cluster{lab.Cluster(t, "edge-1"), lab.Cluster(t, "edge-2")},
				links:     links,
				namespace: fmt.Sprint("seed-", seed),
				pack:      pack,
			}
			r.run(seed, injected)
		})
		if !passed {
			return
		}
	}
}

// installSkerry sets up the hub, and has each edge reach it over a link that can be cut. It returns the links by edge.
func installSkerry(t *testing.T, lab *Lab) map[string]*link {
	hub := lab.Cluster(t, "hub")
	hub.Skerry("install", "--public-address", "127.0.0.1", "--image", image)
	links := map[string]*link{}
	for _, name := range []string{"edge-1", "edge-2"} {
		edge := lab.Cluster(t, name)
		token := hub.Skerry("invite", name)
		edge.Skerry("join", token)
		links[name] = relink(t, hub, edge)
	}
	return links
}

// relink has an edge reach the hub over a link that can be cut, and has the hub miss it soon.
func relink(t *testing.T, hub, edge *Cluster) *link {
	l := newLink(t, hub)
	edge.Merge(Named[fleetv1.ConnectionHub]("connection-hub"), `{"spec": {"hub": {"server": %q}}}`, l.url)
	hub.Merge(Named[fleetv1.PhysicalInstance](edge.Name), `{"spec": {"leaseDurationSeconds": 2}}`)
	return l
}

// run counts the faults that it injects in injected, by name.
func (r *round) run(seed uint64, injected map[string]int) {
	before := map[*Cluster][]string{}
	for _, c := range r.clusters() {
		before[c] = c.SettledListing()
	}
	r.kubeconfigs = map[string]string{"hub/hub": r.hub.KubeconfigOf("skerry-system/skerry-hub")}
	for _, c := range r.clusters() {
		r.kubeconfigs[c.Name+"/agent"] = c.KubeconfigOf("skerry-system/skerry-agent")
	}
	users := r.setUp()
	monitor := &monitor{round: r}

	checkCtx, stopChecks := context.WithCancel(r.Context())
	var checks sync.WaitGroup
	defer checks.Wait()
	defer stopChecks()
	checks.Go(func() {
		repeat(checkCtx, seed, checkStream, time.Second, func(*rand.Rand) { monitor.check() })
	})
	r.disturb(seed, users, monitor, injected)

	r.Log("it converges with its players, and again without them")
	Eventually(r.T, users.converged)
	stopChecks()
	checks.Wait()
	monitor.disconnectGuests()
	Eventually(r.T, users.converged)
	r.awaitRest()
	users.tearDown()
	for c, listing := range before {
		c.AwaitListing(listing)
	}
}

// disturb has users, players and faults at work for the length of a round. It returns once the last fault has healed.
func (r *round) disturb(seed uint64, users *users, monitor *monitor, injected map[string]int) {
	ctx, cancel := context.WithTimeout(r.Context(), *length)
	defer cancel()
	var group sync.WaitGroup
	injectFault := func(random *rand.Rand) {
		f := pick(random, faults)
		c := pick(random, r.clusters())
		duration := randomDuration(random, 15*time.Second)
		heal := f.inject(r, c)
		if heal == nil {
			return
		}
		injected[f.name]++
		r.Logf("%s (drawn for %s)", f.name, c.Name)
		group.Go(func() {
			time.Sleep(duration)
			heal()
		})
	}
	group.Go(func() { repeat(ctx, seed, userStream, time.Second, users.act) })
	group.Go(func() { repeat(ctx, seed, playerStream, 2*time.Second, monitor.play) })
	group.Go(func() { repeat(ctx, seed, faultStream, 7*time.Second, injectFault) })
	group.Wait()
}

// awaitRest waits for some seconds with no write but leases, on all clusters at once.
func (r *round) awaitRest() {
	Eventually(r.T, func() error {
		earlier := r.writes()
		time.Sleep(5 * time.Second)
		return Equal(r.writes(), earlier)
	})
}

// writes counts the writes so far, leases aside, by cluster and request.
func (r *round) writes() map[string]int {
	all := map[string]int{}
	for _, c := range r.clusters() {
		for request, count := range c.Writes() {
			if !strings.HasSuffix(request, " leases") {
				all[c.Name+" "+request] = count
			}
		}
	}
	return all
}
