package router

import (
	"maps"
	"sync"
	"time"
)

// pingLag is the longest that a join or a leave takes to show in a server's count.
const pingLag = 10 * time.Second

// seats knows the players that this router has sent to each server. Counts lag by seconds,
// so without it a burst of joins would all go to the server that looked emptiest.
type seats struct {
	mu      sync.Mutex
	servers map[seat]*occupancy
	// counts are those of the newest table. A join that has waited on a dead server holds an older one.
	counts map[seat]int32
}

func (s *seats) count(b Backend) int32 {
	if newest, listed := s.counts[b.seat()]; listed {
		return newest
	}
	return b.Players
}

type occupancy struct {
	// recent has the numbers of this router's connections that the server's count may stand for, up to the present one.
	recent []level
	// others is the rest of the count: the players who came another way.
	others int32
}

type level struct {
	open  int32
	since time.Time
}

func (o *occupancy) present() level { return o.recent[len(o.recent)-1] }

// note records a join as +1, or a leave as -1. The two do not cancel out, as a count that was taken between them may still arrive.
func (o *occupancy) note(change int32, now time.Time) {
	o.recent = append(o.recent, level{o.present().open + change, now})
}

// load is the server's count, corrected by what it does not show yet.
func (o *occupancy) load(counted int32, now time.Time) int32 {
	if o == nil {
		return counted
	}
	for len(o.recent) > 1 && now.Sub(o.recent[1].since) > pingLag {
		o.recent = o.recent[1:]
	}
	o.recent = o.recent[nearest(o.recent, counted-o.others):]
	o.others = counted - o.recent[0].open
	return o.present().open + max(o.others, 0)
}

// nearest finds the earliest of the levels that come closest to open.
func nearest(levels []level, open int32) (best int) {
	distance := func(i int) int32 { return max(levels[i].open-open, open-levels[i].open) }
	for i := 1; i < len(levels) && distance(best) > 0; i++ {
		if distance(i) < distance(best) {
			best = i
		}
	}
	return best
}

// take picks the least busy server, or with pack the busiest, that is no fallback if it can.
// A player needs room and holds a seat until release; a list ping needs neither.
func (s *seats) take(backends []Backend, player, pack bool, now time.Time) (best Backend, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var least int32
	for _, b := range backends {
		load := b.Players
		if player {
			if load = s.servers[b.seat()].load(s.count(b), now); b.MaxPlayers > 0 && load >= b.MaxPlayers {
				continue
			}
		}
		if pack {
			load = -load
		}
		if !found || best.Fallback && !b.Fallback || best.Fallback == b.Fallback && load < least {
			best, least, found = b, load, true
		}
	}
	if found && player {
		if s.servers == nil {
			s.servers = map[seat]*occupancy{}
		}
		if s.servers[best.seat()] == nil {
			s.servers[best.seat()] = &occupancy{recent: []level{{}}, others: s.count(best)}
		}
		s.servers[best.seat()].note(+1, now)
	}
	return best, found
}

func (s *seats) release(taken seat, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers[taken].note(-1, now)
}

// update takes in a new table's counts, and forgets the servers that this router has no player on.
func (s *seats) update(table Table, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts = make(map[seat]int32, len(s.counts))
	for _, route := range table {
		for _, b := range route.Backends {
			// A fixed route can lead to the same server, and has no count.
			s.counts[b.seat()] = max(s.counts[b.seat()], b.Players)
		}
	}
	for listed, count := range s.counts {
		s.servers[listed].load(count, now)
	}
	maps.DeleteFunc(s.servers, func(_ seat, o *occupancy) bool {
		return o.present().open == 0 && now.Sub(o.present().since) > pingLag
	})
}
