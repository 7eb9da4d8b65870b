package command

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"skerry.dev/skerry/internal/kube/status"
)

// A frame is its kind, the length of its body in four bytes, and the body.
const (
	frameBytes   byte = 'b'
	frameMessage byte = 'm'
	// frameEnd is the last. Its body is the sender's error, if it has one.
	frameEnd byte = 'e'

	headerLength = 5
	// maxFrame holds the longest RCON answer, even if JSON has to escape each of its bytes.
	maxFrame = 8 << 20
	maxChunk = 256 << 10
	maxError = 4096
)

// ErrCut means that a stream has ended before its other side said so.
var ErrCut = errors.New("the connection was cut")

// Stream carries messages and bytes between a command's user and the agent.
// One goroutine at a time may read, and any may write.
type Stream struct {
	conn io.ReadWriter

	// unread is the rest of the last frame of bytes.
	unread []byte
	buffer []byte
	// readErr is returned by every read once it is set.
	readErr error

	writeLock sync.Mutex
	frame     []byte
	ended     bool
}

// NewStream returns one end of a stream. The caller closes conn.
func NewStream(conn io.ReadWriter) *Stream { return &Stream{conn: conn} }

// Send writes one message.
func (s *Stream) Send(message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return fmt.Errorf("encoding a message: %w", err)
	}
	if len(body) > maxFrame {
		return fmt.Errorf("a message has at most %d bytes, and this one has %d", maxFrame, len(body))
	}
	return s.writeFrame(frameMessage, body)
}

// Receive reads one message. At the stream's end it returns io.EOF, or the other side's error.
func (s *Stream) Receive(message any) error {
	if len(s.unread) > 0 {
		return errors.New("the other side has sent bytes where a message was expected")
	}
	body, err := s.readFrame(frameMessage)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, message); err != nil {
		return fmt.Errorf("decoding a message: %w", err)
	}
	return nil
}

// Write sends bytes.
func (s *Stream) Write(data []byte) (int, error) {
	written := 0
	for written < len(data) {
		end := min(written+maxChunk, len(data))
		if err := s.writeFrame(frameBytes, data[written:end]); err != nil {
			return written, err
		}
		written = end
	}
	return written, nil
}

// Read receives bytes. It ends as Receive does.
func (s *Stream) Read(into []byte) (int, error) {
	for len(s.unread) == 0 && len(into) > 0 {
		body, err := s.readFrame(frameBytes)
		if err != nil {
			return 0, err
		}
		s.unread = body
	}
	count := copy(into, s.unread)
	s.unread = s.unread[count:]
	return count, nil
}

// CloseWrite makes the other side read io.EOF.
func (s *Stream) CloseWrite() error { return s.End(nil) }

// End makes the other side read the text of outcome, or io.EOF if that is nil.
func (s *Stream) End(outcome error) error {
	text := ""
	if outcome != nil {
		text = status.Clip(outcome.Error(), maxError)
	}
	return s.writeFrame(frameEnd, []byte(text))
}

func (s *Stream) writeFrame(kind byte, body []byte) error {
	s.writeLock.Lock()
	defer s.writeLock.Unlock()
	if s.ended {
		return io.ErrClosedPipe
	}
	s.ended = kind == frameEnd
	s.frame = append(s.frame[:0], kind)
	s.frame = binary.BigEndian.AppendUint32(s.frame, uint32(len(body)))
	s.frame = append(s.frame, body...)
	if _, err := s.conn.Write(s.frame); err != nil {
		return cut(err)
	}
	return nil
}

// readFrame returns the body of the next frame, which is valid until the next call.
func (s *Stream) readFrame(wanted byte) ([]byte, error) {
	if s.readErr != nil {
		return nil, s.readErr
	}
	kind, body, err := s.nextFrame()
	switch {
	case err != nil:
		s.readErr = err
	case kind == frameEnd && len(body) == 0:
		s.readErr = io.EOF
	case kind == frameEnd:
		s.readErr = errors.New(string(body))
	case kind != wanted:
		s.readErr = fmt.Errorf("the other side has sent a frame of the kind %q, and not %q: is it another version of Skerry?", kind, wanted)
	default:
		return body, nil
	}
	return nil, s.readErr
}

func (s *Stream) nextFrame() (kind byte, body []byte, err error) {
	var header [headerLength]byte
	if _, err := io.ReadFull(s.conn, header[:]); err != nil {
		return 0, nil, cut(err)
	}
	length := binary.BigEndian.Uint32(header[1:])
	if length > maxFrame {
		return 0, nil, fmt.Errorf("the other side has sent a frame of %d bytes, and the limit is %d", length, maxFrame)
	}
	if int(length) > cap(s.buffer) {
		s.buffer = make([]byte, length)
	}
	body = s.buffer[:length]
	if _, err := io.ReadFull(s.conn, body); err != nil {
		return 0, nil, cut(err)
	}
	return header[0], body, nil
}

// cut never wraps io.EOF, which would pass for the stream's proper end.
func cut(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return ErrCut
	}
	return fmt.Errorf("%w: %w", ErrCut, cause)
}
