package minecraft

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"

	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/minecraft/worldsync"
)

const (
	askTimeout = 10 * time.Second
	askRetry   = 200 * time.Millisecond
)

// moveContact is how to reach a move's pod, and what to tell it. It has no address while there is no pod to ask.
type moveContact struct {
	pod     types.UID
	address string
	hello   stream.Hello
	key     stream.Key
	orders  worldsync.Orders
}

// moveProgress is what a move's pod has last said.
type moveProgress struct {
	worldsync.Progress
	// silentSince is zero while the pod answers.
	silentSince time.Time
}

// differs says whether a move has come to another step. Bytes alone are shown at the server's next poll.
func (p moveProgress) differs(other moveProgress) bool {
	p.Copied = other.Copied
	p.Total = other.Total
	return p != other
}

// moveFollower talks to each move's pod in the background, so that Reconcile never waits for one.
// It is a source for the server controller, and enqueues a server whose move has come to another step.
type moveFollower struct {
	mu       sync.Mutex
	ctx      context.Context //nolint:containedctx // Requests start later than Start, and end with it.
	queue    workqueue.TypedInterface[ctrl.Request]
	followed map[ctrl.Request]*followedMove
}

type followedMove struct {
	contact moveContact
	stop    context.CancelFunc
	last    moveProgress
}

// Start implements source.Source.
func (f *moveFollower) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ctx = ctx
	f.queue = queue
	f.followed = map[ctrl.Request]*followedMove{}
	return nil
}

// follow hands the contact's orders to its pod from now on, and returns what that has said.
func (f *moveFollower) follow(server ctrl.Request, contact moveContact, clock clock.PassiveClock) moveProgress {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := moveProgress{silentSince: clock.Now()}
	if f.queue == nil {
		return last
	}
	if old := f.followed[server]; old != nil {
		samePod := old.contact.pod == contact.pod && old.contact.hello == contact.hello
		if samePod && names.Hash(16, old.contact.orders) == names.Hash(16, contact.orders) {
			return old.last
		}
		old.stop()
		switch {
		case samePod:
			last = old.last
		case old.contact.hello == contact.hello && !old.last.silentSince.IsZero():
			// Pods that keep failing are one silence.
			last.silentSince = old.last.silentSince
		}
	}

	ctx, stop := context.WithCancel(f.ctx)
	followed := &followedMove{contact: contact, stop: stop, last: last}
	f.followed[server] = followed
	if contact.address != "" {
		go f.run(ctx, server, followed, last, clock)
	}
	return last
}

func (f *moveFollower) forget(server ctrl.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if followed := f.followed[server]; followed != nil {
		followed.stop()
		delete(f.followed, server)
	}
}

func (f *moveFollower) run(ctx context.Context, server ctrl.Request, followed *followedMove, last moveProgress, clock clock.PassiveClock) {
	for {
		next := askMovePod(ctx, followed.contact, last, clock.Now())
		if ctx.Err() != nil {
			return
		}
		f.mu.Lock()
		followed.last = next
		f.mu.Unlock()
		if next.differs(last) {
			f.queue.Add(server)
		}
		last = next
		if last.silentSince.IsZero() {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(askRetry):
		}
	}
}

func askMovePod(ctx context.Context, contact moveContact, last moveProgress, now time.Time) moveProgress {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	progress, err := worldsync.Ask(ctx, contact.address, contact.hello, contact.key, contact.orders, last.Progress)
	if err == nil {
		return moveProgress{Progress: progress}
	}
	silent := moveProgress{silentSince: last.silentSince}
	if silent.silentSince.IsZero() {
		silent.silentSince = now
	}
	silent.Copied = last.Copied
	silent.Total = last.Total
	silent.Message = "the move's pod does not answer the agent yet"
	return silent
}
