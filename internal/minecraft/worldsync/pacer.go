package worldsync

import (
	"context"
	"time"
)

const (
	// burstTime is how much of the rate is sent at once. More would delay the packets of the players on the same line.
	burstTime = 50 * time.Millisecond
	minPiece  = 1 << 10
)

// pacer keeps the sender to its ordered rate. Unlike a wait of x/time/rate, one that has begun follows a new rate.
type pacer struct {
	state *state
	// paidUntil is when all that has been sent was due.
	paidUntil time.Time
}

// pieceSize is the most to send in one message.
func (p *pacer) pieceSize() int {
	orders, _ := p.state.orders()
	if orders.BytesPerSecond <= 0 {
		return chunkSize
	}
	burst := float64(orders.BytesPerSecond) * burstTime.Seconds()
	return int(max(minPiece, min(burst, chunkSize)))
}

// wait returns when so many bytes are due, and says whether it had to wait for that.
func (p *pacer) wait(ctx context.Context, bytes int64) (waited bool) {
	// A pause earns no more than one burst.
	if earliest := time.Now().Add(-burstTime); p.paidUntil.Before(earliest) {
		p.paidUntil = earliest
	}
	for ctx.Err() == nil {
		orders, newOrders := p.state.orders()
		if orders.BytesPerSecond <= 0 {
			break
		}
		due := p.paidUntil.Add(time.Duration(bytes * int64(time.Second) / orders.BytesPerSecond))
		if time.Until(due) <= 0 {
			p.paidUntil = due
			break
		}
		pause(ctx, time.Until(due), newOrders)
		waited = true
	}
	return waited
}
