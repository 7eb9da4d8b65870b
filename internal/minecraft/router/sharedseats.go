package router

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// Replicas of the router tell each other of every seat that they take or give back. Two can still take the last seat of a server
// at the same moment. So each join has a stamp from a logical clock, and a router waits until its peers have acknowledged it.
// A link keeps its messages in order, so the router then knows all joins with an earlier stamp, and gives way if those fill the server.

const (
	// ackTimeout is how long a player waits for a peer. One that misses it is not waited for until it has caught up.
	ackTimeout = 200 * time.Millisecond
	// contestTimeout is how long a player may go on losing seats to other replicas. Then they keep the one that they have.
	contestTimeout = time.Second
	// maxUnsent is how far a peer can fall behind before its link is cut. A new link begins with all that is held.
	maxUnsent = 8192
)

// peer is another replica, for as long as one link to it lasts. The lock of seats guards it.
type peer struct {
	address netip.Addr
	// winsTies orders two joins with the same stamp.
	winsTies bool
	unsent   chan peerMessage
	hangUp   func()

	held map[seat]int32
	// sent and acked are the stamps of this router's last joins. The peer is waited for once acked has reached excusedUntil.
	sent, acked, excusedUntil int64
	// awaited are in the order of their stamps.
	awaited []*contest
}

// contest is a seat that this router has taken, and that a peer may have taken first.
type contest struct {
	at    *occupancy
	stamp int64
	// room is how many earlier joins may still turn up.
	room int32
	// missing counts the acknowledgements to come. heard is closed after the last.
	missing int
	heard   chan struct{}
}

func (p *peer) send(message peerMessage) {
	select {
	case p.unsent <- message:
	default:
		p.hangUp()
	}
}

// stopAwaiting covers the contests up to a stamp.
func (p *peer) stopAwaiting(stamp int64) {
	for len(p.awaited) > 0 && p.awaited[0].stamp <= stamp {
		c := p.awaited[0]
		p.awaited = p.awaited[1:]
		c.missing--
		if c.missing == 0 {
			close(c.heard)
		}
	}
}

// join takes a seat at a server that has so many players before it. It returns nil if there is nobody to wait for.
// The caller holds the lock.
func (s *seats) join(b Backend, load int32, now time.Time) *contest {
	o := s.occupancyOf(b)
	o.join(now)
	o.own++
	if len(s.peers) == 0 {
		return nil
	}
	s.clock++
	c := &contest{at: o, stamp: s.clock, room: b.MaxPlayers - load - 1, heard: make(chan struct{})}
	for _, p := range s.peers {
		p.send(peerMessage{Join: &peerSeat{Address: b.Address, Hostname: b.Hostname, Stamp: c.stamp}})
		p.sent = c.stamp
		if b.MaxPlayers > 0 && p.acked >= p.excusedUntil {
			p.awaited = append(p.awaited, c)
			c.missing++
		}
	}
	if c.missing == 0 {
		return nil
	}
	o.contests = append(o.contests, c)
	return c
}

// wins waits for the peers, and is false if their earlier joins have filled the server. c may be nil.
func (s *seats) wins(c *contest) bool {
	if c == nil {
		return true
	}
	select {
	case <-c.heard:
	case <-time.After(s.patience()):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.peers {
		isLate := len(p.awaited) > 0 && p.awaited[0].stamp <= c.stamp
		if isLate {
			p.excusedUntil = p.sent
			p.stopAwaiting(p.sent)
		}
	}
	c.at.contests = slices.DeleteFunc(c.at.contests, func(other *contest) bool { return other == c })
	return c.room >= 0
}

func (s *seats) patience() time.Duration { return cmp.Or(s.ackTimeout, ackTimeout) }
