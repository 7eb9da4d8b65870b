package router

import (
	"net/netip"
	"time"
)

// peerMessage has one of its fields set. It is JSON, so that the routers of two releases can share.
type peerMessage struct {
	Opening *peerOpening `json:"opening,omitempty"`
	Join    *peerSeat    `json:"join,omitempty"`
	Leave   *peerSeat    `json:"leave,omitempty"`
	// Ack is the stamp of a join that has been counted.
	Ack int64 `json:"ack,omitempty"`
}

// peerOpening is the first message on a link.
type peerOpening struct {
	Clock int64      `json:"clock"`
	Held  []peerSeat `json:"held,omitempty"`
}

type peerSeat struct {
	Address  string `json:"address"`
	Hostname string `json:"hostname,omitempty"`
	// Stamp is a join's, and Count how many seats an opening holds.
	Stamp int64 `json:"stamp,omitempty"`
	Count int32 `json:"count,omitempty"`
}

func (p peerSeat) backend() Backend { return Backend{Address: p.Address, Hostname: p.Hostname} }

// attach begins a link, in place of any that the address has.
func (s *seats) attach(address netip.Addr, winsTies bool, hangUp func()) *peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(s.peers[address])
	p := &peer{address: address, winsTies: winsTies, unsent: make(chan peerMessage, maxUnsent), hangUp: hangUp, held: map[seat]int32{}}
	opening := &peerOpening{Clock: s.clock}
	for taken, o := range s.servers {
		if o.own > 0 {
			opening.Held = append(opening.Held, peerSeat{Address: taken.address, Hostname: taken.hostname, Count: o.own})
		}
	}
	p.send(peerMessage{Opening: opening})
	if s.peers == nil {
		s.peers = map[netip.Addr]*peer{}
	}
	s.peers[address] = p
	return p
}

func (s *seats) detach(p *peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(p)
}

func (s *seats) detachAddress(address netip.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(s.peers[address])
}

// forget leaves a peer's players to the servers' counts, as only the link may have broken. p may be nil, or forgotten already.
func (s *seats) forget(p *peer) {
	if p == nil || s.peers[p.address] != p {
		return
	}
	delete(s.peers, p.address)
	p.hangUp()
	p.stopAwaiting(p.sent)
	for taken, count := range p.held {
		s.servers[taken].adopt(-count)
	}
}

// adopt counts connections as known ones that were among the others so far, or with a negative count the reverse.
func (o *occupancy) adopt(count int32) {
	for i := range o.recent {
		o.recent[i].open += count
	}
	o.others -= count
}

// receive takes in a peer's message.
func (s *seats) receive(p *peer, message peerMessage, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.peers[p.address] != p {
		return
	}
	switch {
	case message.Opening != nil:
		s.receiveOpening(p, *message.Opening)
	case message.Join != nil:
		s.receiveJoin(p, *message.Join, now)
	case message.Leave != nil:
		s.receiveLeave(p, message.Leave.backend().seat(), now)
	case message.Ack != 0:
		p.acked = message.Ack
		p.stopAwaiting(message.Ack)
	}
}

func (s *seats) receiveOpening(p *peer, opening peerOpening) {
	s.clock = max(s.clock, opening.Clock)
	for _, held := range opening.Held {
		if held.Count > 0 {
			s.occupancyOf(held.backend()).adopt(held.Count)
			p.held[held.backend().seat()] += held.Count
		}
	}
}

func (s *seats) receiveJoin(p *peer, join peerSeat, now time.Time) {
	s.clock = max(s.clock, join.Stamp)
	o := s.occupancyOf(join.backend())
	o.join(now)
	p.held[join.backend().seat()]++
	for _, c := range o.contests {
		cameFirst := join.Stamp < c.stamp || join.Stamp == c.stamp && p.winsTies
		if cameFirst {
			c.room--
		}
	}
	p.send(peerMessage{Ack: join.Stamp})
}

func (s *seats) receiveLeave(p *peer, left seat, now time.Time) {
	if p.held[left] == 0 {
		return
	}
	s.servers[left].record(-1, now)
	p.held[left]--
	if p.held[left] == 0 {
		delete(p.held, left)
	}
}
