package stream

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"
	"unicode"

	"skerry.dev/skerry/internal/minecraft/mcproto"
)

// magic comes before a hello and before its answer, each of which is framed as a Minecraft packet.
// No frame of the game's has the length 0, and no legacy ping or PROXY header begins with that byte.
const magic = "\x00skerry"

// The IDs of the packets.
const (
	packetHello int32 = iota + 1
	packetTaken
	packetRefused
)

const (
	maxPacket = 2 << 10
	// maxReason bounds a refusal's text, in characters.
	maxReason      = 400
	connectTimeout = 3 * time.Second
	// answerTimeout leaves the hub's router time to try several of an edge's.
	answerTimeout = 20 * time.Second
)

var errNotAStream = errors.New("it does not speak Skerry's stream protocol")

// Hello says where a stream is to go. It is not secret, and proves nothing.
type Hello struct {
	// Cluster is empty for the cluster of the router that is dialled.
	Cluster   string
	Namespace string
	ID        string
}

// Refusal is a router's or the far end's reason for not taking a hello.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Begins is true if the next byte can only begin a hello.
func Begins(in *bufio.Reader) bool {
	first, err := in.Peek(1)
	return err == nil && first[0] == magic[0]
}

// ReadHello reads a stream's opening. The caller sends nothing more until it is answered, so nothing is left in the buffer.
func ReadHello(in *bufio.Reader) (Hello, error) {
	packet, err := readPacket(in)
	if err != nil {
		return Hello{}, err
	}
	fields := packet.Fields()
	var hello Hello
	hello.Cluster = fields.Text()
	hello.Namespace = fields.Text()
	hello.ID = fields.Text()
	if packet.ID != packetHello || fields.Err() != nil {
		return Hello{}, errNotAStream
	}
	return hello, nil
}

// Take answers a hello. TLS follows.
func Take(w io.Writer) error { return writePacket(w, packetTaken, nil) }

// Refuse answers a hello with the reason why it leads nowhere.
func Refuse(w io.Writer, reason error) error {
	return writePacket(w, packetRefused, mcproto.Body{}.Text(printable(reason.Error())))
}

// Open sends a hello to an address, and returns the connection once the far end has taken it. A router passes a stream on with it.
func Open(ctx context.Context, address string, hello Hello) (*net.TCPConn, error) {
	dialer := net.Dialer{Timeout: connectTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, withoutAddress(err)
	}
	err = within(ctx, conn, answerTimeout, func() error { return greet(conn, hello) })
	if err != nil {
		return nil, withoutAddress(err)
	}
	return conn.(*net.TCPConn), nil
}

func greet(conn net.Conn, hello Hello) error {
	body := mcproto.Body{}.Text(hello.Cluster).Text(hello.Namespace).Text(hello.ID)
	if err := writePacket(conn, packetHello, body); err != nil {
		return err
	}
	// The far end sends nothing more until TLS begins, so the buffer loses nothing.
	answer, err := readPacket(bufio.NewReader(conn))
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it hung up without an answer, as a router does that is not running, or is too old for streams")
	case err != nil:
		return err
	case answer.ID == packetTaken:
		return nil
	case answer.ID == packetRefused:
		return Refusal(printable(answer.Fields().Text()))
	}
	return errNotAStream
}

func writePacket(w io.Writer, id int32, body mcproto.Body) error {
	packet := mcproto.Packet{ID: id, Body: body}
	_, err := w.Write(append([]byte(magic), packet.Frame()...))
	return err
}

func readPacket(in *bufio.Reader) (mcproto.Packet, error) {
	for i := range len(magic) {
		next, err := in.ReadByte()
		if err != nil {
			return mcproto.Packet{}, err
		}
		if next != magic[i] {
			return mcproto.Packet{}, errNotAStream
		}
	}
	packet, err := mcproto.Read(in, maxPacket)
	if errors.Is(err, mcproto.ErrMalformed) {
		return mcproto.Packet{}, errNotAStream
	}
	return packet, err
}

// printable makes a refusal fit for a terminal. Anyone on the path may have written it.
func printable(text string) string {
	keep := func(r rune) rune {
		if !unicode.IsPrint(r) {
			return -1
		}
		return r
	}
	runes := []rune(strings.Map(keep, text))
	return string(runes[:min(len(runes), maxReason)])
}

// withoutAddress shortens a network error, whose caller names the address.
func withoutAddress(err error) error {
	if failed, isNetwork := errors.AsType[*net.OpError](err); isNetwork {
		return failed.Err
	}
	return err
}
