package router

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"
)

// loginTime is how long a connection keeps its seat from others without the server counting it as a player.
const loginTime = 3 * time.Second

// reclaim is for a player who has found every seat taken. Connections that the server does not count may hold some: it
// gives those their time, and then asks the server. It returns nil if the route is full indeed.
func (c *incoming) reclaim(ctx context.Context) *session {
	route := c.currentRoute()
	if route == nil {
		return nil
	}
	candidates, wait := c.seats.maybeFree(route.Backends, c.now())
	select {
	case <-time.After(wait):
	case <-c.pending.evicted:
		return nil
	case <-ctx.Done():
		return nil
	}
	for _, backend := range candidates[:min(len(candidates), maxDials)] {
		if !c.stillLeadsTo(backend) {
			continue
		}
		taken := c.takeUncountedSeat(backend)
		if !taken {
			continue
		}
		if s, err := c.sendLogin(backend); err == nil {
			return s
		}
	}
	return nil
}

func (c *incoming) stillLeadsTo(backend Backend) bool {
	route := c.currentRoute()
	return route != nil && slices.ContainsFunc(route.Backends, func(b Backend) bool { return b.seat() == backend.seat() })
}

func (c *incoming) takeUncountedSeat(backend Backend) bool {
	joins := c.seats.joinsAt(backend.seat())
	// An edge's router asks its servers itself.
	if backend.isEdge() {
		return c.seats.takeIfRoom(backend, 0, joins, c.now())
	}
	answer, err := c.ping(backend)
	// A server that has stalled is not known to be full.
	for errors.Is(err, os.ErrDeadlineExceeded) && c.mayWaitLonger() {
		answer, err = c.ping(backend)
	}
	if err != nil || answer.Players == nil {
		return false
	}
	return c.seats.takeIfRoom(backend, answer.Players.Online, joins, c.now())
}

// maybeFree returns the servers that are full only with the connections that they do not count, and how long those
// still have to log in.
func (s *seats) maybeFree(backends []Backend, now time.Time) (candidates []Backend, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range backends {
		o := s.servers[b.seat()]
		counted := s.count(b)
		if counted >= b.MaxPlayers || o.load(counted, now) < b.MaxPlayers {
			continue
		}
		candidates = append(candidates, b)
		if !b.isEdge() {
			wait = max(wait, o.lastJoin.Add(loginTime).Sub(now))
		}
	}
	return candidates, wait
}

func (s *seats) joinsAt(server seat) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.servers[server]; o != nil {
		return o.joins
	}
	return 0
}

// takeIfRoom goes by a fresh count, which was asked for when the server had had so many joins.
func (s *seats) takeIfRoom(b Backend, counted int32, joins int64, now time.Time) bool {
	taken, contest := s.joinIfRoom(b, counted, joins, now)
	if s.wins(contest) {
		return taken
	}
	s.release(b.seat(), now)
	return false
}

func (s *seats) joinIfRoom(b Backend, counted int32, joins int64, now time.Time) (taken bool, c *contest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	load := int64(counted) + s.occupancyOf(b).joins - joins
	if load >= int64(b.MaxPlayers) {
		return false, nil
	}
	return true, s.join(b, int32(load), now)
}
