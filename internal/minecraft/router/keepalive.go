package router

import (
	"bufio"
	"cmp"
	"errors"
	"net"
	"time"

	"skerry.dev/skerry/internal/minecraft/mcproto"
)

const (
	keepAliveChannel = "skerry:wait"
	// firstMessageID is far from those that proxies and mod loaders count up from zero. No request is open once the server
	// speaks, so the client cannot mix them up in any case.
	firstMessageID = 1 << 30
)

// keepAliveTimes together stay under the 30 s of silence after which the game gives up.
type keepAliveTimes struct{ pause, answer time.Duration }

var defaultKeepAliveTimes = keepAliveTimes{pause: 15 * time.Second, answer: 10 * time.Second}

// keepAlive keeps a held client from giving up, with one login plugin request at a time. It has the connection to itself
// until stop returns.
type keepAlive struct {
	conn     net.Conn
	times    keepAliveTimes
	stopping chan struct{}
	// ended is closed once it has stopped, or has failed with err.
	ended chan struct{}
	err   error
}

// canKeepAlive is false for a client that has gone on talking, as its answers would come after bytes that are the server's.
func (c *incoming) canKeepAlive() bool {
	return c.LongHold > c.Hold && c.handshake.Protocol >= mcproto.LoginPluginProtocol && c.in.Buffered() == 0
}

func (c *incoming) startKeepAlive() *keepAlive {
	k := &keepAlive{
		conn:     c.conn,
		times:    cmp.Or(c.keepAliveTimes, defaultKeepAliveTimes),
		stopping: make(chan struct{}),
		ended:    make(chan struct{}),
	}
	firstPause := k.times.pause - time.Since(c.loggedInAt)
	if c.fromEdge || c.takenFromHub {
		// The other router may have held the player for a while already.
		firstPause = 0
	}
	go func() {
		defer close(k.ended)
		k.err = k.run(firstPause)
	}()
	return k
}

func (k *keepAlive) run(pause time.Duration) error {
	const answerSize = 64
	in := bufio.NewReaderSize(k.conn, answerSize)
	for messageID := int32(firstMessageID); ; messageID++ {
		select {
		case <-k.stopping:
			return nil
		case <-time.After(pause):
		}
		if err := k.ask(in, messageID); err != nil {
			return err
		}
		pause = k.times.pause
	}
}

func (k *keepAlive) ask(in *bufio.Reader, messageID int32) error {
	_ = k.conn.SetDeadline(time.Now().Add(k.times.answer)) // On a closed connection, the write fails too.
	if err := mcproto.Write(k.conn, mcproto.LoginPluginRequest(messageID, keepAliveChannel)); err != nil {
		return err
	}
	if err := mcproto.ReadLoginPluginResponse(in, messageID); err != nil {
		return err
	}
	if in.Buffered() > 0 {
		return errors.New("the client has sent more than its answer")
	}
	return nil
}

// stop waits for an answer that is on its way, as a game drops a client for one that it has not asked for.
// After an error, the client must not be passed on.
func (k *keepAlive) stop() error {
	close(k.stopping)
	<-k.ended
	return k.err
}
