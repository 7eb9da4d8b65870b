// Package relay accepts TCP connections and joins pairs of them.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	acceptPause = 100 * time.Millisecond
	// linger is how long one direction may go on after the other has ended.
	linger = 10 * time.Second
)

// Serve handles each connection in a goroutine of its own until ctx ends. Then it gives the
// open connections the time in drain to finish, closes the rest, and returns.
func Serve(ctx context.Context, listener net.Listener, drain time.Duration, handle func(context.Context, net.Conn)) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	open, closeAll := context.WithCancel(context.WithoutCancel(ctx))
	defer closeAll()
	var handlers sync.WaitGroup
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		} else if err != nil {
			// Running out of descriptors must not end the connections that are open.
			log.FromContext(ctx).Error(err, "Accepting a connection")
			time.Sleep(acceptPause)
			continue
		}
		handlers.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(open, func() { conn.Close() })()
			handle(open, conn)
		})
	}
	defer time.AfterFunc(drain, closeAll).Stop()
	handlers.Wait()
}

// Join copies bytes both ways until both directions have ended.
func Join(a, b net.Conn) {
	var other sync.WaitGroup
	other.Go(func() { pour(a, b) })
	pour(b, a)
	other.Wait()
}

// pour passes the end of the stream on, so that a last message still arrives. An error just ends the stream.
func pour(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	if tcp, ok := to.(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
	}
	_ = to.SetReadDeadline(time.Now().Add(linger))
	_ = from.SetWriteDeadline(time.Now().Add(linger))
}
