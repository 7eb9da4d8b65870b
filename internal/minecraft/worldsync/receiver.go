package worldsync

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// receiver is the target's side. It serves one connection at a time, and prefers the newest.
type receiver struct {
	*pod
	// endLatest ends the newest connection.
	endLatest atomic.Pointer[context.CancelFunc]
	// turn is held by whoever uses the volumes, or staged.
	turn sync.Mutex
	// staged is what each volume's staging folder holds. It outlasts a connection, which saves reading all of that again.
	staged []index
}

func newReceiver(p *pod) *receiver { return &receiver{pod: p, staged: newIndexes(len(p.job.Volumes))} }

// resume finishes a move whose world an earlier pod has verified.
func (r *receiver) resume() {
	r.turn.Lock()
	defer r.turn.Unlock()
	verified, err := finishIfSealed(r.job)
	if err != nil {
		r.state.fail(err)
	}
	if verified {
		r.state.setVerified()
	}
}

func (r *receiver) serve(ctx context.Context, conn *tls.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A sender dials only after it has given up its last connection, which this side may not have noticed yet.
	if endEarlier := r.endLatest.Swap(&cancel); endEarlier != nil {
		(*endEarlier)()
	}
	link := newLink(ctx, r.pod, conn)
	err := r.takeTurn(ctx, link)
	switch {
	case ctx.Err() != nil:
		return
	case err == nil:
		_ = link.sendNow(message{Kind: kindVerified}) // If this is lost, the sender asks again.
	case isOwnRefusal(err):
		link.refuse(err)
	default:
		return
	}
	// Closing with data unread could destroy the last message on its way.
	patience := time.AfterFunc(r.timing.deadLink, cancel)
	defer patience.Stop()
	for {
		if _, err := link.receive(); err != nil {
			return
		}
	}
}

// takeTurn receives the world, and reports how that has ended.
func (r *receiver) takeTurn(ctx context.Context, link *link) error {
	r.turn.Lock()
	defer r.turn.Unlock()
	r.state.connected()
	err := r.receiveWorld(ctx, link)
	if err == nil {
		r.state.setVerified()
	} else if ctx.Err() == nil {
		r.state.fail(err)
	}
	return err
}

// receiveWorld returns nil once the world is in place.
func (r *receiver) receiveWorld(ctx context.Context, link *link) error {
	offer, err := link.receive()
	if err != nil {
		return err
	}
	if offer.Kind != kindVolumes {
		return unexpected(offer)
	}
	if own := namesOf(r.job.Volumes); !slices.Equal(offer.Volumes, own) {
		return fmt.Errorf("the server has volume claims on %q at the source, and on %q at the target: give it the same on both clusters",
			offer.Volumes, own)
	}
	verified, err := finishIfSealed(r.job)
	if err != nil || verified {
		return err
	}
	if err := r.stage(ctx, link); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return sealAndFinish(r.job)
}

// stage returns nil once the staging folders have the whole world, and are on the disk.
func (r *receiver) stage(ctx context.Context, link *link) error {
	var volumes []*staging
	for number, volume := range r.job.Volumes {
		staging, err := openStaging(volume, r.staged[number], r.state)
		if err != nil {
			return cannotStore(volume, err)
		}
		defer staging.close()
		volumes = append(volumes, staging)
		if err := staging.load(ctx); err != nil {
			return cannotStore(volume, err)
		}
		for _, held := range staging.index {
			if err := link.send(message{Kind: kindEntry, Volume: number, Entry: held}); err != nil {
				return err
			}
		}
	}
	for {
		if err := link.sendNow(message{Kind: kindOK}); err != nil {
			return err
		}
		last, err := r.receivePass(ctx, link, volumes)
		if err != nil || last {
			return err
		}
		r.state.recovered()
	}
}

func (r *receiver) receivePass(ctx context.Context, link *link, volumes []*staging) (last bool, err error) {
	if err := r.beginPass(link, volumes); err != nil {
		return false, err
	}
	recovery := time.AfterFunc(r.timing.recovery, r.state.recovered)
	defer recovery.Stop()
	for {
		r.state.setCopied(stagedBytes(volumes))
		m, err := link.receive()
		if err != nil {
			return false, err
		}
		if m.Kind == kindEnd && len(m.Digests) == len(volumes) {
			return m.Last, endPass(ctx, m, volumes)
		}
		if m.Volume < 0 || m.Volume >= len(volumes) {
			return false, unexpected(m)
		}
		if err := volumes[m.Volume].apply(ctx, m); err != nil {
			return false, cannotStore(volumes[m.Volume].Volume, err)
		}
		r.state.worked()
	}
}

func (r *receiver) beginPass(link *link, volumes []*staging) error {
	begin, err := link.receive()
	if err != nil {
		return err
	}
	if begin.Kind != kindBegin || len(begin.Sizes) != len(volumes) {
		return unexpected(begin)
	}
	r.state.setTotal(totalBytes(begin.Sizes))
	if err := checkRoom(volumes, begin.Sizes); err != nil {
		return err
	}
	return link.sendNow(message{Kind: kindOK})
}

// endPass verifies every pass, so that a disk which cannot hold the world as it is shows that before the game stops.
func endPass(ctx context.Context, end message, volumes []*staging) error {
	for number, staging := range volumes {
		if !staging.changed && !end.Last {
			continue
		}
		if err := staging.verify(ctx, end.Digests[number]); err != nil {
			return cannotStore(staging.Volume, err)
		}
	}
	return nil
}

func stagedBytes(volumes []*staging) (total int64) {
	for _, staging := range volumes {
		total += staging.bytes
	}
	return total
}
