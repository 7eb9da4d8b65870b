package federation

import (
	"fmt"
	"time"
)

// retryRoom is how long a cluster that had no room is taken at its word.
const retryRoom = 10 * time.Minute

// limit is the number of replicas that a cluster was found to have room for. The zero value is no limit.
type limit struct {
	replicas int64
	since    time.Time
}

func (l limit) String() string {
	if l.since.IsZero() {
		return ""
	}
	return fmt.Sprintf("%d %d", l.replicas, l.since.Unix())
}

func parseLimit(text string) (l limit) {
	var seconds int64
	if _, err := fmt.Sscan(text, &l.replicas, &seconds); err != nil {
		return limit{}
	}
	return limit{l.replicas, time.Unix(seconds, 0)}
}

// candidate is a cluster that may get replicas.
type candidate struct {
	name string
	share
	// awaySince is set while the cluster is unreachable.
	awaySince time.Time
	limit     limit
	// capacity is set while the cluster reports pods that find no node. healthy is its word on its current replicas too.
	capacity *int64
	healthy  bool
}

// allotment is what a cluster is to run.
type allotment struct {
	replicas int64
	// counted is how many of those count towards the total.
	counted int64
	limit   limit
	note    string
}

// terms are a ReplicaSchedulingPreference, apart from its clusters.
type terms struct {
	total     int64
	rebalance bool
	// failover is nil unless replicas may leave an unreachable cluster.
	failover *time.Duration
}

// allot decides each cluster's replicas, and returns the time until that changes by itself, or zero.
func allot(t terms, candidates []candidate, now time.Time) (map[string]allotment, time.Duration) {
	var next deadline
	allotments := make([]allotment, len(candidates))
	bounded, hopeful := make([]share, len(candidates)), make([]share, len(candidates))
	for i, c := range candidates {
		a := &allotments[i]
		bounded[i], hopeful[i] = c.share, c.share
		switch {
		case !c.awaySince.IsZero():
			kept := min(c.current, c.max)
			if a.note = "unreachable, so it keeps what it has"; t.failover != nil && next.passed(now, c.awaySince.Add(*t.failover)) {
				// Its work stays as it is, so that a cluster which was only cut off restarts nothing.
				a.replicas, a.note, kept = kept, "unreachable, so the others have taken over", 0
			}
			bounded[i] = share{min: kept, max: kept, current: kept, fixed: true}
			hopeful[i] = bounded[i]
		case t.rebalance:
			if a.limit = c.currentLimit(now); a.limit.since.IsZero() {
				break
			}
			bounded[i].max, a.note = min(c.max, a.limit.replicas), fmt.Sprintf("has room for %d", a.limit.replicas)
			if !next.passed(now, a.limit.since.Add(retryRoom)) {
				hopeful[i] = bounded[i]
			}
		}
	}
	counted, tried := split(t.total, bounded, t.rebalance), split(t.total, hopeful, t.rebalance)
	byName := map[string]allotment{}
	for i, a := range allotments {
		a.counted, a.replicas = counted[i], max(a.replicas, counted[i])
		// A cluster is tried again with extra replicas. The others give theirs up only once these run.
		if hopeful[i] != bounded[i] {
			if a.replicas = max(a.replicas, tried[i]); a.replicas <= a.limit.replicas {
				a.limit, a.note = limit{}, ""
			}
		}
		byName[candidates[i].name] = a
	}
	return byName, next.in
}

func (c candidate) currentLimit(now time.Time) limit {
	switch {
	case c.capacity != nil && *c.capacity < c.current:
		return limit{*c.capacity, now}
	case c.healthy && c.current > c.limit.replicas:
		return limit{}
	}
	return c.limit
}

// deadline keeps the time until the soonest of the moments that it has been asked about. No event marks those.
type deadline struct{ in time.Duration }

func (d *deadline) passed(now, moment time.Time) bool {
	left := moment.Sub(now)
	d.within(left)
	return left <= 0
}

func (d *deadline) within(left time.Duration) {
	if left > 0 && (d.in == 0 || left < d.in) {
		d.in = left
	}
}
