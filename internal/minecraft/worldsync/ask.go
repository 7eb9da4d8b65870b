package worldsync

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"skerry.dev/skerry/internal/minecraft/stream"
)

const (
	// answerWithin is how long a pod with no news lets its agent wait.
	answerWithin = time.Second
	askTimeout   = 10 * time.Second
	maxAskSize   = 64 << 10
)

type question struct {
	Orders Orders   `json:"orders"`
	Last   Progress `json:"last"`
}

// Ask is the agent's call to its own pod, with the pod's own key. It hands over the present orders.
// The pod answers at once if a flag or the message differs from last, and otherwise after about a second.
func Ask(ctx context.Context, address string, hello stream.Hello, key stream.Key, orders Orders, last Progress) (Progress, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	conn, err := stream.Dial(ctx, []string{address}, hello, key, key.Public())
	if err != nil {
		return Progress{}, fmt.Errorf("connecting to the move's pod: %w", err)
	}
	context.AfterFunc(ctx, func() { conn.NetConn().Close() })
	if err := json.NewEncoder(conn).Encode(question{Orders: orders, Last: last}); err != nil {
		return Progress{}, fmt.Errorf("giving the move's pod its orders: %w", err)
	}
	var progress Progress
	if err := json.NewDecoder(io.LimitReader(conn, maxAskSize)).Decode(&progress); err != nil {
		return Progress{}, fmt.Errorf("reading the answer of the move's pod: %w", err)
	}
	return progress, nil
}

// answer is the pod's side of Ask. It reports no errors, as the agent sees them and asks again.
func (p *pod) answer(ctx context.Context, agent net.Conn) {
	_ = agent.SetDeadline(time.Now().Add(askTimeout))
	var asked question
	if err := json.NewDecoder(io.LimitReader(agent, maxAskSize)).Decode(&asked); err != nil {
		return
	}
	p.state.setOrders(asked.Orders)
	progress, news := p.state.progress()
	if !isNews(asked.Last, progress) {
		pause(ctx, answerWithin, news)
		progress, _ = p.state.progress()
	}
	_ = json.NewEncoder(agent).Encode(progress)
}

// isNews is true if more than the numbers has changed.
func isNews(before, after Progress) bool {
	before.Copied = after.Copied
	before.Total = after.Total
	return before != after
}
