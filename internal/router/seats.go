package router

import "sync"

// seats counts the players that this router has sent to each server. Ping counts lag by seconds,
// so without it a burst of joins would all go to the server that looked emptiest.
type seats struct {
	mu    sync.Mutex
	taken map[string]int32
}

// take picks the least busy server, from the newest revision if it can. A player needs room
// and holds a seat until release; a list ping needs neither.
func (s *seats) take(backends []Backend, player bool) (best Backend, release func(), found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	load := func(b Backend) int32 { return max(b.Players, s.taken[b.Address]) }
	for _, b := range backends {
		if player && b.MaxPlayers > 0 && load(b) >= b.MaxPlayers {
			continue
		}
		if !found || best.Outdated && !b.Outdated || best.Outdated == b.Outdated && load(b) < load(best) {
			best, found = b, true
		}
	}
	if !found || !player {
		return best, func() {}, found
	}
	s.add(best.Address, 1)
	return best, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.add(best.Address, -1)
	}, true
}

func (s *seats) add(address string, n int32) {
	if s.taken == nil {
		s.taken = map[string]int32{}
	}
	if s.taken[address] += n; s.taken[address] == 0 {
		delete(s.taken, address)
	}
}
