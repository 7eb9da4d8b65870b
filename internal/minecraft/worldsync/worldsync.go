// Package worldsync copies a world from one cluster's volumes to another's, while its game writes to it.
//
// A pod on each side runs it. The receiver lists what it has, with a hash of each block, and the sender sends what differs,
// in passes. The last pass follows the game's stop. Neither side keeps a record of its progress, so either can end at any time.
package worldsync

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"skerry.dev/skerry/internal/minecraft/stream"
)

// Job is a move pod's argument.
type Job struct {
	// Sends is true on the source.
	Sends     bool     `json:"sends,omitempty"`
	Namespace string   `json:"namespace"`
	ID        string   `json:"id"`
	Volumes   []Volume `json:"volumes"`
}

// Volume is one folder of the world.
type Volume struct {
	// Name is the game's mount path. It is the same on both sides.
	Name string `json:"name"`
	// Dir is where this pod has it.
	Dir string `json:"dir"`
	// Capacity is the size of its claim, or zero if that is not known.
	Capacity int64 `json:"capacity,omitempty"`
}

// Orders are what the agent tells its pod. They may change at any time.
type Orders struct {
	// PeerKey is the public key of the other side.
	PeerKey string `json:"peerKey,omitempty"`
	// To is the target's cluster, and Routers lead there.
	To      string   `json:"to,omitempty"`
	Routers []string `json:"routers,omitempty"`
	// BytesPerSecond limits the sender, unless it is zero.
	BytesPerSecond int64 `json:"bytesPerSecond,omitempty"`
	// Finish says that the game has stopped. If it starts again, the move needs a new ID.
	Finish bool `json:"finish,omitempty"`
}

// Progress is what a pod tells its agent.
type Progress struct {
	// Copied is how many of the world's Total bytes the target has.
	Copied int64 `json:"copied,omitempty"`
	Total  int64 `json:"total,omitempty"`
	// BulkDone is true while the sender is connected, and has only the latest changes left to send.
	BulkDone bool `json:"bulkDone,omitempty"`
	// Verified is true once the whole world is on the target's disk, and in place.
	Verified bool `json:"verified,omitempty"`
	// Refused is true if the copy cannot go on until the cause in Message is mended. It is tried again by itself.
	Refused bool `json:"refused,omitempty"`
	// Stalled is true if Finish is ordered, and nothing has moved for a minute.
	Stalled bool `json:"stalled,omitempty"`
	// Message says what is wrong.
	Message string `json:"message,omitempty"`
}

// timing holds the waits, which tests shorten.
type timing struct {
	// Each side says at every heartbeat that it is there, and gives up a link that is silent for deadLink.
	heartbeat, deadLink time.Duration
	// The sender waits for redial after a cut, and for retry after a refusal.
	redial, retry time.Duration
	// follow is the shortest pause between the passes after the bulk.
	follow time.Duration
	// recovery is how long a pass has to work before an earlier refusal is taken back, so that a lasting one stays shown.
	recovery time.Duration
	stall    time.Duration
}

var usualTiming = timing{
	heartbeat: time.Second,
	deadLink:  15 * time.Second,
	redial:    500 * time.Millisecond,
	retry:     10 * time.Second,
	follow:    5 * time.Second,
	recovery:  2 * time.Second,
	stall:     time.Minute,
}

// pod is what the two sides have in common.
type pod struct {
	job    Job
	key    stream.Key
	timing timing
	state  *state
}

// Run does the job, and answers its agent on listener, until ctx ends. It closes the listener.
func Run(ctx context.Context, job Job, key stream.Key, listener net.Listener) error {
	return newPod(job, key, usualTiming).run(ctx, listener)
}

func newPod(job Job, key stream.Key, timing timing) *pod {
	return &pod{job: job, key: key, timing: timing, state: newState(timing.stall)}
}

func (p *pod) run(ctx context.Context, listener net.Listener) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { listener.Close() })

	receiver := newReceiver(p)
	if p.job.Sends {
		running.Go(func() { newSender(p).run(ctx) })
	} else {
		running.Go(receiver.resume)
	}
	for {
		conn, err := listener.Accept()
		if err == nil {
			running.Go(func() { p.serve(ctx, conn, receiver.serve) })
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		default:
			return fmt.Errorf("accepting connections: %w", err)
		}
	}
}

// serve tells the agent from the sender by their keys.
func (p *pod) serve(ctx context.Context, conn net.Conn, serveSender func(context.Context, *tls.Conn)) {
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	secured, _, peer, err := stream.Accept(ctx, conn, p.keysFor)
	switch {
	case err != nil:
		// Whoever has dialled gets the error, and reports it.
	case peer == p.key.Public():
		p.answer(ctx, secured)
	default:
		serveSender(ctx, secured)
	}
}

func (p *pod) keysFor(hello stream.Hello) (own stream.Key, peers []string, found bool) {
	peers = []string{p.key.Public()}
	orders, _ := p.state.orders()
	if !p.job.Sends && orders.PeerKey != "" {
		peers = append(peers, orders.PeerKey)
	}
	return p.key, peers, hello.Namespace == p.job.Namespace && hello.ID == p.job.ID
}

// pause waits for a time, unless ctx ends or wake is closed first.
func pause(ctx context.Context, duration time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(duration):
	case <-wake:
	case <-ctx.Done():
	}
}
