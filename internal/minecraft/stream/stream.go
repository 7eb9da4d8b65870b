// Package stream connects two programs through Skerry's routers. A stream is one TCP connection: a hello that says where it is
// to go, and then TLS 1.3 from end to end, in which each side pins the other's key. Routers read the hello, and then only copy bytes.
package stream

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

// PodPort is where the agent and the helper pods listen, at their pod's address.
const PodPort = 9586

// handshakeTimeout bounds what a stranger can keep open.
const handshakeTimeout = 10 * time.Second

// confirmation is the first byte inside TLS. In TLS 1.3 a client's handshake ends before the server has looked at its key.
const confirmation = 1

// Dial tries the addresses in turn, and returns the first stream whose far end has the key peer and has accepted own.
// Each address is a router's, or the far end's own. It stops at a Refusal. ctx bounds only the opening.
func Dial(ctx context.Context, addresses []string, hello Hello, own Key, peer string) (*tls.Conn, error) {
	config, err := own.tlsConfig(peer)
	if err != nil {
		return nil, err
	}
	if len(addresses) == 0 {
		return nil, errors.New("there is no address to open the stream at")
	}
	var failures error
	for _, address := range addresses {
		conn, err := dial(ctx, address, hello, config)
		if err == nil {
			return conn, nil
		}
		failures = appendFailure(failures, fmt.Errorf("%s: %w", address, err))
		// The other addresses lead to the same cluster, which would refuse again.
		_, refused := errors.AsType[Refusal](err)
		if refused || ctx.Err() != nil {
			break
		}
	}
	return nil, fmt.Errorf("opening a stream at %w", failures)
}

// appendFailure keeps the message on one line, as it goes into a status.
func appendFailure(earlier, latest error) error {
	if earlier == nil {
		return latest
	}
	return fmt.Errorf("%w; at %w", earlier, latest)
}

func dial(ctx context.Context, address string, hello Hello, config *tls.Config) (*tls.Conn, error) {
	conn, err := Open(ctx, address, hello)
	if err != nil {
		return nil, err
	}
	secured := tls.Client(conn, config)
	err = within(ctx, conn, handshakeTimeout, func() error {
		if err := secured.HandshakeContext(ctx); err != nil {
			return err
		}
		var confirmed [1]byte
		if _, err := io.ReadFull(secured, confirmed[:]); err != nil {
			return fmt.Errorf("the other end did not accept this one's key: %w", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return secured, nil
}

// Accept reads the hello, asks keysFor, and does the handshake, with a deadline. It returns which of the peers the caller is.
// If it fails, it closes conn. ctx bounds only the opening.
func Accept(
	ctx context.Context, conn net.Conn, keysFor func(Hello) (own Key, peers []string, found bool),
) (secured *tls.Conn, hello Hello, peer string, err error) {
	err = within(ctx, conn, handshakeTimeout, func() error {
		hello, err = ReadHello(bufio.NewReader(conn))
		if err != nil {
			return err
		}
		own, peers, found := keysFor(hello)
		if !found {
			unknown := Refusal(fmt.Sprintf("nothing waits for the stream %q in the namespace %q", hello.ID, hello.Namespace))
			_ = Refuse(conn, unknown) // A caller that is already gone cannot be told.
			return unknown
		}
		secured, err = answer(ctx, conn, own, peers)
		return err
	})
	if err != nil {
		return nil, Hello{}, "", fmt.Errorf("accepting a stream from %s: %w", conn.RemoteAddr(), err)
	}
	return secured, hello, peerOf(secured.ConnectionState()), nil
}

// answer takes a hello, and does the server's side of the handshake.
func answer(ctx context.Context, conn net.Conn, own Key, peers []string) (*tls.Conn, error) {
	config, err := own.tlsConfig(peers...)
	if err != nil {
		return nil, err
	}
	if err := Take(conn); err != nil {
		return nil, err
	}
	secured := tls.Server(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	if _, err := secured.Write([]byte{confirmation}); err != nil {
		return nil, err
	}
	return secured, nil
}

// within runs an exchange on conn, which the timeout or the end of ctx cuts short. It closes conn if that fails.
func within(ctx context.Context, conn net.Conn, timeout time.Duration, exchange func() error) error {
	_ = conn.SetDeadline(time.Now().Add(timeout)) // On a closed connection, the exchange fails too.
	stopWatching := context.AfterFunc(ctx, func() { conn.Close() })
	err := exchange()
	inTime := stopWatching()
	if err == nil && inTime {
		_ = conn.SetDeadline(time.Time{})
		return nil
	}
	conn.Close()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the other end did not answer within %s", timeout)
	}
	return err
}
