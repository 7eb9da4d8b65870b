package minecraft

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// revision is the state of one revision's set. Servers that are in game or draining are in neither count.
type revision struct {
	replicas, ready int32
	// proven is true if one of its servers has ever been ready.
	proven bool
}

// budget is a rollout's bounds, in servers.
type budget struct{ replicas, surge, unavailable int32 }

func budgetOf(strategy minecraftv1.RolloutStrategy, replicas int32) budget {
	scale := func(value *intstr.IntOrString, unset intstr.IntOrString, roundUp bool) int32 {
		servers, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, unset), int(replicas), roundUp) // The schema has checked it.
		return int32(servers)
	}
	return budget{replicas, scale(strategy.MaxSurge, intstr.FromString("25%"), true), scale(strategy.MaxUnavailable, intstr.FromInt32(0), false)}
}

// planRollout returns the size for the current revision, and for each old one, newest first.
// Old servers go only against ready new ones, so a revision that never starts takes nothing down,
// and is itself dropped as soon as it is an old one.
func planRollout(b budget, current revision, old []revision) (size int32, sizes []int32) {
	ready := min(current.ready, current.replicas, b.replicas)
	if ready == 0 {
		b.unavailable = 0
	}
	if b.unavailable == 0 {
		b.surge = max(b.surge, 1)
	}
	places, kept := max(b.replicas-b.unavailable-ready, 0), int32(0)
	sizes = make([]int32, len(old))
	give := func(wants func(revision) int32) {
		for i, r := range old {
			more := min(wants(r)-sizes[i], places-kept)
			sizes[i], kept = sizes[i]+max(more, 0), kept+max(more, 0)
		}
	}
	give(func(r revision) int32 { return min(r.ready, r.replicas) })
	// A proven revision's unready servers may only be restarting. Until the current one is proven too, it also takes any growth, and any wake.
	give(func(r revision) int32 {
		switch {
		case !r.proven:
			return 0
		case !current.proven:
			return places
		}
		return r.replicas
	})
	return min(b.replicas, max(current.replicas, b.replicas+b.surge-kept)), sizes
}

// planPaused holds a rollout where it is, and returns the size for each revision, newest first. Only a change
// of replicas beyond the surge moves anything: the newest proven revision grows, and the newest ones shrink.
func planPaused(b budget, all []revision) []int32 {
	sizes, total, active, grows := make([]int32, len(all)), int32(0), 0, 0
	for i := len(all) - 1; i >= 0; i-- {
		if sizes[i], total = all[i].replicas, total+all[i].replicas; sizes[i] > 0 {
			active++
		}
		if all[i].proven && (sizes[i] > 0 || total == 0) {
			grows = i
		}
	}
	limit := b.replicas
	if active > 1 && limit > 0 {
		limit += max(b.surge, 1)
	}
	sizes[grows] += max(b.replicas-total, 0)
	for i := range sizes {
		less := min(sizes[i], max(total-limit, 0))
		sizes[i], total = sizes[i]-less, total-less
	}
	return sizes
}
