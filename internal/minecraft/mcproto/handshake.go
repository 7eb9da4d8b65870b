package mcproto

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// Intent is what a client connects for.
type Intent int32

// The intents.
const (
	IntentStatus   Intent = 1
	IntentLogin    Intent = 2
	IntentTransfer Intent = 3
)

// TransferProtocol is that of 1.20.5, the first version that can send its players to another server.
const TransferProtocol = 766

// MaxHandshake is the longest handshake, in bytes. It leaves room for the player's profile,
// which BungeeCord appends to the host name.
const MaxHandshake = 8 << 10

// Handshake is the first packet of every connection.
type Handshake struct {
	Protocol int32
	// Address is the host name as the client sent it, with any suffix.
	Address string
	Port    uint16
	Intent  Intent
}

// ReadHandshake reads a connection's first packet, and returns it both parsed and as it came.
func ReadHandshake(r *bufio.Reader) (Handshake, Packet, error) {
	packet, err := Read(r, MaxHandshake)
	if err != nil {
		return Handshake{}, packet, err
	}
	fields := packet.Fields()
	var h Handshake
	h.Protocol = fields.VarInt()
	h.Address = fields.Text()
	h.Port = fields.Uint16()
	h.Intent = Intent(fields.VarInt())
	knownIntent := IntentStatus <= h.Intent && h.Intent <= IntentTransfer
	if fields.Err() != nil || packet.ID != 0 || !knownIntent {
		return Handshake{}, packet, fmt.Errorf("%w: the first packet is no handshake", ErrMalformed)
	}
	return h, packet, nil
}

// Packet encodes the handshake.
func (h Handshake) Packet() Packet {
	return Packet{Body: Body{}.VarInt(h.Protocol).Text(h.Address).Uint16(h.Port).VarInt(int32(h.Intent))}
}

// Host returns the name that the player typed, without what Forge, BungeeCord and TCPShield append.
func (h Handshake) Host() string {
	host, _, _ := strings.Cut(h.Address, "\x00")
	host, _, _ = strings.Cut(host, "///")
	return host
}

// RefuseLogin tells a client that is logging in why it cannot.
func RefuseLogin(w io.Writer, reason string) error {
	return Write(w, Packet{Body: Body{}.Text(Chat(reason).JSON())})
}

// RefuseLoginFormatted is RefuseLogin for the words of a server's owner, which keep their formatting codes.
func RefuseLoginFormatted(w io.Writer, reason string) error {
	return Write(w, Packet{Body: Body{}.Text(component(reason))})
}
