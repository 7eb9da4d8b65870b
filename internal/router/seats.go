package router

import (
	"maps"
	"slices"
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
}

type occupancy struct {
	// open counts this router's connections, and counted is the server's count as last seen.
	open, counted int32
	// unseen holds the times of the joins, or else of the leaves, that the count does not show yet. sign says which.
	unseen []time.Time
	sign   int32
}

// note records a join as +1, or a leave as -1. One of each cancel out.
func (o *occupancy) note(change int32, now time.Time) {
	if o.open += change; len(o.unseen) > 0 && o.sign != change {
		o.unseen = o.unseen[:len(o.unseen)-1]
	} else {
		o.unseen, o.sign = append(o.unseen, now), change
	}
}

// load is the server's count, corrected by what it does not show yet.
func (o *occupancy) load(counted int32, now time.Time) int32 {
	if o == nil {
		return counted
	}
	shown := int(min(max((counted-o.counted)*o.sign, 0), int32(len(o.unseen))))
	for shown < len(o.unseen) && now.Sub(o.unseen[shown]) > pingLag {
		shown++
	}
	o.unseen, o.counted = o.unseen[shown:], counted
	return max(o.open, counted+o.sign*int32(len(o.unseen)))
}

// take picks the least busy server, or with pack the busiest, that is no fallback if it can.
// A player needs room and holds
// a seat until release; a list ping needs neither.
func (s *seats) take(backends []Backend, player, pack bool, now time.Time) (best Backend, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var least int32
	for _, b := range backends {
		load := s.servers[b.seat()].load(b.Players, now)
		if player && b.MaxPlayers > 0 && load >= b.MaxPlayers {
			continue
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
			s.servers[best.seat()] = &occupancy{counted: best.Players}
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
	for _, route := range table {
		for _, b := range route.Backends {
			s.servers[b.seat()].load(b.Players, now)
		}
	}
	maps.DeleteFunc(s.servers, func(_ seat, o *occupancy) bool {
		return o.open == 0 && !slices.ContainsFunc(o.unseen, func(at time.Time) bool { return now.Sub(at) <= pingLag })
	})
}
