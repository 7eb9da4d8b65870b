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
	. "skerry.dev/skerry/test/internal/labtest"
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
	lab   *Lab
	hub   *Cluster
	edges []*Cluster
	links map[string]*link
	ns    string
	pack  Pack
	// kubeconfigs are those of Skerry's own accounts, by cluster and program.
	kubeconfigs map[string]string
}

func (r *round) all() []*Cluster { return append(slices.Clip(r.edges), r.hub) }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// repeat calls step at random intervals until ctx ends. Each stream has a source of its own, so a seed fixes what is done and in which order, but not how the streams interleave.
func repeat(ctx context.Context, seed, stream uint64, longest time.Duration, step func(*rand.Rand)) {
	for random := rand.New(rand.NewPCG(seed, stream)); ; step(random) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Duration(random.Int64N(int64(longest)))):
		}
	}
}

func TestSoak(t *testing.T) {
	lab := Start(t, "--bare")
	hub, links := lab.Cluster(t, "hub"), map[string]*link{}
	hub.Skerry("install", "--public-address", "127.0.0.1", "--image", image)
	for _, name := range []string{"edge-1", "edge-2"} {
		edge := lab.Cluster(t, name)
		edge.Skerry("join", hub.Skerry("invite", name))
		links[name] = newLink(t, hub)
		edge.Merge(Named[fleetv1.ConnectionHub]("connection-hub"), `{"spec": {"hub": {"server": %q}}}`, links[name].url)
		hub.Merge(Named[fleetv1.PhysicalInstance](name), `{"spec": {"leaseDurationSeconds": 2}}`)
	}
	pack, injected := servePack(t, lab), map[string]int{}
	defer func() { t.Log("faults injected:", injected) }()
	for seed := *firstSeed; seed < *firstSeed+*rounds; seed++ {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := &round{T: t, lab: lab, hub: lab.Cluster(t, "hub"), edges: []*Cluster{lab.Cluster(t, "edge-1"), lab.Cluster(t, "edge-2")}, links: links, ns: fmt.Sprint("seed-", seed), pack: pack}
			r.run(seed, injected)
		}) {
			return
		}
	}
}

func (r *round) run(seed uint64, injected map[string]int) {
	before := map[*Cluster][]string{}
	for _, c := range r.all() {
		before[c] = c.SettledListing()
	}
	r.kubeconfigs = map[string]string{"hub/hub": r.hub.KubeconfigOf("skerry-system/skerry-hub")}
	for _, c := range r.all() {
		r.kubeconfigs[c.Name+"/agent"] = c.KubeconfigOf("skerry-system/skerry-agent")
	}
	users, watch := r.setUp(), r.newWatch()
	stormy, calm := context.WithTimeout(r.Context(), *length)
	defer calm()
	watching, stopWatching := context.WithCancel(r.Context())
	var storm, checks sync.WaitGroup
	defer checks.Wait()
	defer stopWatching()
	checks.Go(func() { repeat(watching, seed, 0, time.Second, watch.check) })
	storm.Go(func() { repeat(stormy, seed, 1, time.Second, users.act) })
	storm.Go(func() { repeat(stormy, seed, 2, 2*time.Second, watch.play) })
	storm.Go(func() {
		repeat(stormy, seed, 3, 7*time.Second, func(random *rand.Rand) {
			f, c, lasts := pick(random, faults), pick(random, r.all()), time.Duration(random.Int64N(int64(15*time.Second)))
			if heal := f.inject(r, c); heal != nil {
				injected[f.name]++
				r.Logf("%s (drawn for %s)", f.name, c.Name)
				storm.Go(func() {
					time.Sleep(lasts)
					heal()
				})
			}
		})
	})
	storm.Wait()

	r.Log("it converges with its players, and again without them")
	Eventually(r.T, users.converged)
	stopWatching()
	checks.Wait()
	watch.dismiss()
	Eventually(r.T, users.converged)
	r.awaitRest()
	users.tearDown()
	for c, listing := range before {
		c.AwaitListing(listing)
	}
}

// awaitRest waits for some seconds with no write but leases, on all clusters at once.
func (r *round) awaitRest() {
	writes := func() map[string]int {
		all := map[string]int{}
		for _, c := range r.all() {
			for request, count := range c.Writes() {
				if !strings.HasSuffix(request, " leases") {
					all[c.Name+" "+request] = count
				}
			}
		}
		return all
	}
	Eventually(r.T, func() error {
		earlier := writes()
		time.Sleep(5 * time.Second)
		return Equal(writes(), earlier)
	})
}
