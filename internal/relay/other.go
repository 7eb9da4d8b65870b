//go:build !linux

package relay

import (
	"context"
	"io"
	"net"
	"time"
)

// Listen listens for TCP connections.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	return (&net.ListenConfig{}).Listen(ctx, "tcp", address)
}

// Send connects and sends opening.
func Send(address string, opening []byte, timeout time.Duration) (Conn, error) {
	return dialAndSend(address, opening, timeout)
}

func copyStream(to, from Conn) { _, _ = io.Copy(to, from) }

func closeWrite(conn Conn) { _ = conn.(*net.TCPConn).CloseWrite() }
