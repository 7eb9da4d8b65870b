package router

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/netutil/relay"
)

const (
	// passOnTimeout is shorter than a caller waits, so that it learns the cause.
	passOnTimeout = 15 * time.Second
	// defaultStreamDrain is how long a stream goes on once the router is told to stop. A move then resumes by itself.
	defaultStreamDrain = 20 * time.Second
)

// findStreamFunc returns the addresses to pass a hello on to, or an error for the caller to read.
// public is true for one that came to the players' port.
type findStreamFunc func(ctx context.Context, hello stream.Hello, public bool) ([]string, error)

// openStream passes a hello on, or tells the caller why it leads nowhere.
func (c *incoming) openStream(ctx context.Context, public bool) (relay.Conn, func(), error) {
	hello, err := stream.ReadHello(c.in)
	if err != nil {
		return nil, nil, explainTimeout(err)
	}
	c.pending.loggedIn.Store(true)
	c.result = resultUnavailable
	next, err := c.passOn(ctx, hello, public)

	// A caller that is already gone cannot be told, and the relay finds that out.
	_ = c.conn.SetDeadline(time.Now().Add(handshakeTimeout))
	if err != nil {
		_ = stream.Refuse(c.conn, err)
		return nil, nil, err
	}
	_ = stream.Take(c.conn)
	_ = c.conn.SetDeadline(time.Time{})
	c.result = resultStream
	return next, nil, nil
}

func (c *incoming) passOn(ctx context.Context, hello stream.Hello, public bool) (*net.TCPConn, error) {
	if c.findStream == nil {
		return nil, errors.New("this router has fixed routes, and takes no streams")
	}
	if c.shared {
		if err := c.charge(allowance{purpose: forStreams}); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, passOnTimeout)
	defer cancel()
	addresses, err := c.findStream(ctx, hello, public)
	if err != nil {
		return nil, err
	}
	return openFirst(ctx, addresses, hello)
}

// openFirst stops at a refusal, which the other routers of that cluster would repeat.
func openFirst(ctx context.Context, addresses []string, hello stream.Hello) (*net.TCPConn, error) {
	failure := errors.New("the stream's cluster has no ready router within reach")
	for _, address := range addresses[:min(len(addresses), maxDials)] {
		next, err := stream.Open(ctx, address, hello)
		_, refused := errors.AsType[stream.Refusal](err)
		if err == nil || refused {
			return next, err
		}
		failure = fmt.Errorf("the router cannot pass the stream on to %s: %w", address, err)
	}
	return nil, failure
}

// limitOnStop keeps a stream from holding a router for as long as a player may. It returns what to call when the stream has ended.
func limitOnStop(running context.Context, grace time.Duration, ends ...relay.Conn) (ended func()) {
	forget := context.AfterFunc(running, func() {
		deadline := time.Now().Add(grace)
		for _, conn := range ends {
			// These fail only if the stream has just ended.
			_ = conn.SetReadDeadline(deadline)
			_ = conn.SetWriteDeadline(deadline)
		}
	})
	return func() { forget() }
}
