package router

import (
	"cmp"
	"maps"
	"net/netip"
	"sync"
	"time"
)

// pingLag is the longest that a join or a leave takes to show in a server's count.
const pingLag = 10 * time.Second

// failureMemory is how long a server that has failed a login is tried last. With no players, it would otherwise
// always be the least busy.
const failureMemory = 30 * time.Second

// seats knows the players that this router and its peers have sent to each server. Counts lag by seconds,
// so without it a burst of joins would all go to the server that looked emptiest.
type seats struct {
	mu      sync.Mutex
	servers map[seat]*occupancy
	// counts are those of the newest table. A join that has waited on a dead server holds an older one.
	counts map[seat]int32
	// failures has when each server last failed a login.
	failures map[seat]time.Time

	peers map[netip.Addr]*peer
	// clock is above the stamp of every join that this router knows of.
	clock int64
	// ackTimeout is zero but in tests.
	ackTimeout time.Duration
}

func (s *seats) count(b Backend) int32 {
	if newest, listed := s.counts[b.seat()]; listed {
		return newest
	}
	return b.Players
}

// occupancy is what this router knows of one server's players.
type occupancy struct {
	// recent has the numbers of the routers' connections that the server's count may stand for, up to the present one.
	recent []level
	// others is the rest of the count: the players who came another way.
	others int32
	// joins counts the seats that were ever taken, the last at lastJoin.
	joins    int64
	lastJoin time.Time
	// own is this router's part of the open connections.
	own int32
	// contests are this router's joins that wait for its peers.
	contests []*contest
}

// level is a number of open connections, and when it was reached.
type level struct {
	open  int32
	since time.Time
}

func (o *occupancy) present() level { return o.recent[len(o.recent)-1] }

// record takes a join as +1, or a leave as -1. The two do not cancel out, as a count that was taken between them
// may still arrive.
func (o *occupancy) record(change int32, now time.Time) {
	o.recent = append(o.recent, level{open: o.present().open + change, since: now})
}

func (o *occupancy) join(now time.Time) {
	o.joins++
	o.lastJoin = now
	o.record(+1, now)
}

// load is the server's count, corrected by what it does not show yet. It forgets the levels that the count has passed.
// o may be nil.
func (o *occupancy) load(counted int32, now time.Time) int32 {
	if o == nil {
		return counted
	}
	for len(o.recent) > 1 && now.Sub(o.recent[1].since) > pingLag {
		o.recent = o.recent[1:]
	}
	shown := nearest(o.recent, counted-o.others)
	o.recent = o.recent[shown:]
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

// take picks the least busy server, or with pack the busiest, among those of the best rank.
// A player needs room and holds a seat until release; a list ping needs neither.
func (s *seats) take(backends []Backend, needsSeat, pack bool, now time.Time) (Backend, bool) {
	var firstLoss time.Time
	for {
		best, found, contest := s.pick(backends, needsSeat, pack, now)
		if s.wins(contest) {
			return best, found
		}
		firstLoss = cmp.Or(firstLoss, time.Now())
		if time.Since(firstLoss) > contestTimeout {
			return best, found
		}
		s.release(best.seat(), now)
	}
}

func (s *seats) pick(backends []Backend, needsSeat, pack bool, now time.Time) (best Backend, found bool, c *contest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var bestRank int
	var bestLoad int32
	for _, b := range backends {
		load := b.Players
		if needsSeat {
			load = s.servers[b.seat()].load(s.count(b), now)
			if b.MaxPlayers > 0 && load >= b.MaxPlayers {
				continue
			}
		}
		rank := s.rank(b, now)
		suitsBetter := load < bestLoad
		if pack {
			suitsBetter = load > bestLoad
		}
		better := rank < bestRank || (rank == bestRank && suitsBetter)
		if !found || better {
			best = b
			bestRank = rank
			bestLoad = load
			found = true
		}
	}
	if found && needsSeat {
		c = s.join(best, bestLoad, now)
	}
	return best, found, c
}

// rank is lowest for the servers to try first.
func (s *seats) rank(b Backend, now time.Time) int {
	failed, hasFailed := s.failures[b.seat()]
	switch {
	case hasFailed && now.Sub(failed) < failureMemory:
		return 2
	case b.Fallback:
		return 1
	}
	return 0
}

func (s *seats) occupancyOf(b Backend) *occupancy {
	if s.servers == nil {
		s.servers = map[seat]*occupancy{}
	}
	if s.servers[b.seat()] == nil {
		s.servers[b.seat()] = &occupancy{recent: []level{{}}, others: s.count(b)}
	}
	return s.servers[b.seat()]
}

func (s *seats) noteFailure(server seat, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failures == nil {
		s.failures = map[seat]time.Time{}
	}
	s.failures[server] = now
}

func (s *seats) release(taken seat, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers[taken].record(-1, now)
	s.servers[taken].own--
	for _, p := range s.peers {
		p.send(peerMessage{Leave: &peerSeat{Address: taken.address, Hostname: taken.hostname}})
	}
}

// update takes in a new table's counts, and forgets the servers that no router has a player on.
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
	maps.DeleteFunc(s.failures, func(_ seat, failed time.Time) bool { return now.Sub(failed) >= failureMemory })
	maps.DeleteFunc(s.servers, func(_ seat, o *occupancy) bool {
		return o.present().open == 0 && now.Sub(o.present().since) > pingLag
	})
}
