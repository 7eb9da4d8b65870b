package worldsync

import (
	"context"
	"fmt"
	"time"

	"skerry.dev/skerry/internal/minecraft/stream"
)

const (
	// A pass that sends no more than smallPass, or takes no longer than shortPass, ends the bulk.
	smallPass     = 1 << 20
	shortPass     = 3 * time.Second
	maxBulkPasses = 6
	// After the bulk, the sender rests this many times as long as a pass has taken, up to maxRest.
	restFactor = 10
	maxRest    = time.Minute
)

// sender is the source's side.
type sender struct {
	*pod
	// held is what the receiver has of each volume. It outlasts a connection, as its stamps save reading the world again.
	held []index
}

func newSender(p *pod) *sender { return &sender{pod: p, held: newIndexes(len(p.job.Volumes))} }

func newIndexes(count int) []index {
	indexes := make([]index, count)
	for i := range indexes {
		indexes[i] = index{}
	}
	return indexes
}

// run connects again and again, until the world is verified.
func (s *sender) run(ctx context.Context) {
	for ctx.Err() == nil {
		orders, newOrders := s.state.orders()
		if orders.PeerKey == "" || len(orders.Routers) == 0 {
			pause(ctx, time.Hour, newOrders)
			continue
		}
		err := s.connect(ctx, orders)
		if err == nil {
			s.state.setVerified()
			return
		}
		if ctx.Err() != nil {
			return
		}
		s.state.fail(err)
		wait := s.timing.retry
		if isLinkError(err) {
			wait = s.timing.redial
		}
		pause(ctx, wait, newOrders)
	}
}

// connection is one of the sender's.
type connection struct {
	*sender
	link    *link
	answers chan message
	pacer   pacer
	buffer  []byte
}

// connect returns nil once the world is verified.
func (s *sender) connect(ctx context.Context, orders Orders) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	hello := stream.Hello{Cluster: orders.To, Namespace: s.job.Namespace, ID: s.job.ID}
	conn, err := stream.Dial(ctx, orders.Routers, hello, s.key, orders.PeerKey)
	if err != nil {
		return linkError{fmt.Errorf("the target cannot be reached yet: %w", err)}
	}
	s.state.connected()
	c := &connection{
		sender:  s,
		link:    newLink(ctx, s.pod, conn),
		answers: make(chan message),
		pacer:   pacer{state: s.state},
		buffer:  make([]byte, chunkSize),
	}
	go func() { cancel(c.listen(ctx)) }()

	err = c.copyWorld(ctx)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isOwnRefusal(err):
		c.link.refuse(err)
		// Closing first could destroy the refusal on its way.
		pause(ctx, s.timing.deadLink, nil)
	}
	return err
}

// listen reads all the time, so that a refusal or a dead link also ends a write.
func (c *connection) listen(ctx context.Context) error {
	for {
		answer, err := c.link.receive()
		if err != nil {
			return err
		}
		select {
		case c.answers <- answer:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *connection) nextAnswer(ctx context.Context) (message, error) {
	select {
	case answer := <-c.answers:
		return answer, nil
	case <-ctx.Done():
		return message{}, context.Cause(ctx)
	}
}

// request sends a message, and waits for the answer of one kind.
func (c *connection) request(ctx context.Context, m message, want kind) error {
	if err := c.link.sendNow(m); err != nil {
		return err
	}
	answer, err := c.nextAnswer(ctx)
	if err != nil {
		return err
	}
	if answer.Kind != want {
		return unexpected(answer)
	}
	return nil
}

func (c *connection) copyWorld(ctx context.Context) error {
	verified, err := c.learnWhatIsHeld(ctx)
	if err != nil || verified {
		return err
	}
	var bulk bulk
	for {
		orders, newOrders := c.state.orders()
		start := time.Now()
		pass := &pass{connection: c, last: orders.Finish}
		if err := pass.run(ctx); err != nil {
			return err
		}
		if pass.last {
			return nil
		}
		took := time.Since(start)
		bulk.add(pass.sent, took)
		c.state.report(func(p *Progress) {
			p.Copied = p.Total
			p.BulkDone = bulk.done
		})
		if bulk.done {
			pause(ctx, max(c.timing.follow, min(restFactor*took, maxRest)), newOrders)
		}
	}
}

// learnWhatIsHeld reads the receiver's listing, unless the receiver has finished.
func (c *connection) learnWhatIsHeld(ctx context.Context) (verified bool, err error) {
	if err := c.link.sendNow(message{Kind: kindVolumes, Volumes: namesOf(c.job.Volumes)}); err != nil {
		return false, err
	}
	held := newIndexes(len(c.held))
	for {
		answer, err := c.nextAnswer(ctx)
		switch {
		case err != nil:
			return false, err
		case answer.Kind == kindVerified:
			return true, nil
		case answer.Kind == kindOK:
			c.held = held
			return false, nil
		case answer.Kind != kindEntry || answer.Volume < 0 || answer.Volume >= len(held):
			return false, unexpected(answer)
		}
		listed := answer.Entry
		if known := c.held[answer.Volume][listed.Name]; known.sameContent(listed) {
			listed.stamp = known.stamp
			listed.settled = known.settled
		}
		held[answer.Volume][listed.Name] = listed
	}
}

func namesOf(volumes []Volume) []string {
	var names []string
	for _, volume := range volumes {
		names = append(names, volume.Name)
	}
	return names
}

// bulk decides when further passes would not make the last one much shorter.
type bulk struct {
	passes   int
	lastSent int64
	done     bool
}

func (b *bulk) add(sent int64, took time.Duration) {
	b.passes++
	isSmall := sent <= smallPass || took <= shortPass
	stoppedShrinking := b.passes > 1 && sent > b.lastSent/4*3
	b.lastSent = sent
	b.done = b.done || isSmall || stoppedShrinking || b.passes >= maxBulkPasses
}
