package minecraft

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func drawBudget(t *rapid.T) budget {
	return budget{rapid.Int32Range(1, 12).Draw(t, "replicas"), rapid.Int32Range(0, 4).Draw(t, "surge"), rapid.Int32Range(0, 4).Draw(t, "unavailable")}
}

// step applies one plan, and then lets some of the current revision's servers become ready if they can.
func step(t *rapid.T, b budget, all []revision, works bool) (ready, running int32) {
	size, old := planRollout(b, all[0], all[1:])
	for i, size := range append([]int32{size}, old...) {
		all[i].replicas, all[i].ready = size, min(all[i].ready, size)
		ready, running = ready+all[i].ready, running+size
	}
	if current := &all[0]; works && current.ready < current.replicas {
		current.ready, current.proven = rapid.Int32Range(current.ready+1, current.replicas).Draw(t, "ready"), true
	}
	return ready, running
}

func TestARolloutKeepsItsBudgetsAndEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := drawBudget(t)
		all := []revision{{}, {b.replicas, b.replicas, true}}
		for range 2*b.replicas + 2 {
			surge := b.surge
			if all[0].ready == 0 || b.unavailable == 0 {
				surge = max(surge, 1)
			}
			if ready, running := step(t, b, all, true); ready < b.replicas-b.unavailable || running > b.replicas+surge {
				t.Fatalf("%d are ready and %d run: %+v", ready, running, all)
			}
		}
		if all[0].ready != b.replicas || all[1].replicas != 0 {
			t.Fatalf("it stalls at %+v", all)
		}
	})
}

func TestABrokenRevisionTakesNothingDownAndIsDroppedByItsFix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := drawBudget(t)
		all := []revision{{}, {b.replicas, b.replicas, true}}
		for range 5 {
			if ready, _ := step(t, b, all, false); ready != b.replicas {
				t.Fatalf("%d are ready: %+v", ready, all)
			}
		}
		// Nor does a reboot, which leaves every server unready for a while, and growth goes to what works.
		all[1].ready = 0
		b.replicas += rapid.Int32Range(0, 3).Draw(t, "growth")
		if step(t, b, all, false); all[1].replicas != b.replicas {
			t.Fatalf("the healthy revision has %d of %d", all[1].replicas, b.replicas)
		}
		step(t, budget{}, all, false)
		if step(t, b, all, false); all[1].replicas != b.replicas {
			t.Fatalf("after sleep, the healthy revision has %d of %d", all[1].replicas, b.replicas)
		}
		all = append([]revision{{}}, all...)
		if step(t, b, all, false); all[0].replicas == 0 || all[1].replicas != 0 || all[2].replicas != b.replicas {
			t.Fatalf("after the fix: %+v", all)
		}
	})
}

func TestAPausedRolloutMovesOnlyToScale(t *testing.T) {
	midway := []revision{{2, 2, true}, {3, 3, true}}
	for name, test := range map[string]struct {
		replicas int32
		all      []revision
		want     []int32
	}{
		"held":               {4, midway, []int32{2, 3}},
		"grown":              {7, midway, []int32{4, 3}},
		"shrunk":             {1, midway, []int32{0, 2}},
		"asleep":             {0, midway, []int32{0, 0}},
		"grown while broken": {6, []revision{{1, 0, false}, {4, 4, true}}, []int32{1, 5}},
		"woken":              {2, []revision{{}, {proven: true}, {proven: true}}, []int32{0, 2, 0}},
	} {
		if got := planPaused(budget{replicas: test.replicas, surge: 1}, test.all); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
