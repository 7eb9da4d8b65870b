package worldsync

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

type kind int

// The messages, in the order in which they first appear. Only kindVolumes, kindBegin and kindEnd are answered.
const (
	// kindVolumes has the sender's Volumes. The answer is a kindEntry for all that the receiver has, and kindOK.
	kindVolumes kind = iota + 1
	kindOK
	// kindBegin opens a pass with the volumes' Sizes. The answer is kindOK.
	kindBegin
	// kindRemove removes a file, a link or an empty folder.
	kindRemove
	// kindData has a part of a file. A kindEntry follows the file's last.
	kindData
	// kindEntry describes a file, folder or link. It has hashes only when the receiver sends it.
	kindEntry
	// kindEnd closes a pass with the volumes' Digests. The answer is kindOK, or after the Last one kindVerified.
	kindEnd
	// kindVerified is also the answer to kindVolumes of a receiver that has finished.
	kindVerified
	// Either side may send these at any time.
	kindHeartbeat
	kindRefusal
)

// message has the fields of all kinds. Those that are not set take no room.
type message struct {
	Kind    kind
	Volumes []string
	Sizes   []size
	Digests []uint64
	Last    bool
	// Volume is an index of Volumes.
	Volume int
	Entry  entry
	Offset int64
	// Length is that of data, which follows the message as it is. Encoding it would copy it twice.
	Length int
	data   []byte
	Busy   bool
	Copied int64
	Reason string
}

const (
	// chunkSize is the most that is read from a file, or sent, at once.
	chunkSize = 16 * blockSize
	// These limit a message. The receiver's is enough for the hashes of a file of 100 GiB.
	maxFromSender   = 4 * chunkSize
	maxFromReceiver = 64 << 20
)

// linkError is a failure of the connection. Any other error is a refusal.
type linkError struct{ error }

func (e linkError) Unwrap() error { return e.error }

func isLinkError(err error) bool { return errors.As(err, &linkError{}) }

// peerRefusal is a refusal that the other side has sent.
type peerRefusal string

func (r peerRefusal) Error() string { return string(r) }

// isOwnRefusal is true for an error that the other side has yet to be told of.
func isOwnRefusal(err error) bool { return !isLinkError(err) && !errors.As(err, new(peerRefusal)) }

func unexpected(m message) error {
	return fmt.Errorf("the other cluster sent a message of kind %d out of turn: run the same version of Skerry on both", m.Kind)
}

// link is the connection between the two pods. One goroutine may receive, and any may send.
type link struct {
	pod *pod

	limit   *io.LimitedReader
	reader  *bufio.Reader
	decoder *gob.Decoder
	data    []byte

	sending sync.Mutex
	writer  *bufio.Writer
	encoder *gob.Encoder
}

// newLink sends heartbeats until ctx ends, and then closes conn.
func newLink(ctx context.Context, p *pod, conn *tls.Conn) *link {
	l := &link{pod: p, data: make([]byte, chunkSize)}
	l.limit = &io.LimitedReader{R: impatientReader{conn: conn, timeout: p.timing.deadLink}}
	l.reader = bufio.NewReader(l.limit)
	l.decoder = gob.NewDecoder(l.reader)
	l.writer = bufio.NewWriterSize(conn, 4*blockSize)
	l.encoder = gob.NewEncoder(l.writer)
	// Closing the TLS connection would first wait to write to it.
	context.AfterFunc(ctx, func() { conn.NetConn().Close() })
	go l.sendHeartbeats(ctx)
	return l
}

// impatientReader fails once nothing has arrived for a while.
type impatientReader struct {
	conn    net.Conn
	timeout time.Duration
}

func (r impatientReader) Read(buffer []byte) (int, error) {
	if err := r.conn.SetReadDeadline(time.Now().Add(r.timeout)); err != nil {
		return 0, err
	}
	return r.conn.Read(buffer)
}

func (l *link) sendHeartbeats(ctx context.Context) {
	interval := l.pod.timing.heartbeat
	for ctx.Err() == nil {
		pause(ctx, interval, nil)
		if err := l.sendNow(l.pod.state.heartbeat(2 * interval)); err != nil {
			return
		}
	}
}

func (l *link) broken(err error) error {
	peer := "source"
	if l.pod.job.Sends {
		peer = "target"
	}
	return linkError{fmt.Errorf("the connection to the %s was lost, and is tried again: %w", peer, err)}
}

// send may keep the message until there are more.
func (l *link) send(m message) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	m.Length = len(m.data)
	if err := l.encoder.Encode(m); err != nil {
		return l.broken(err)
	}
	if _, err := l.writer.Write(m.data); err != nil {
		return l.broken(err)
	}
	return nil
}

func (l *link) sendNow(m message) error {
	if err := l.send(m); err != nil {
		return err
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	if err := l.writer.Flush(); err != nil {
		return l.broken(err)
	}
	return nil
}

// refuse tells the other side why this one gives up. If that is lost, the next connection says it again.
func (l *link) refuse(cause error) {
	_ = l.sendNow(message{Kind: kindRefusal, Reason: printable(cause.Error())})
}

// receive returns the next message that is no heartbeat, or a refusal as an error. The data is valid until the next call.
func (l *link) receive() (message, error) {
	for {
		m, err := l.read()
		switch {
		case err != nil:
			return message{}, l.broken(err)
		case m.Kind == kindRefusal:
			return message{}, peerRefusal(m.Reason)
		case m.Kind != kindHeartbeat:
			return m, nil
		}
		if m.Busy {
			l.pod.state.peerWorked()
		}
		if l.pod.job.Sends {
			l.pod.state.setCopied(m.Copied)
		}
	}
}

func (l *link) read() (message, error) {
	l.limit.N = maxFromSender
	if l.pod.job.Sends {
		l.limit.N = maxFromReceiver
	}
	var m message
	if err := l.decoder.Decode(&m); err != nil {
		return m, err
	}
	if m.Length < 0 || m.Length > len(l.data) {
		return m, fmt.Errorf("a message claims to have %d bytes of data", m.Length)
	}
	m.data = l.data[:m.Length]
	_, err := io.ReadFull(l.reader, m.data)
	return m, err
}
