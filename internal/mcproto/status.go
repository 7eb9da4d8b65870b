package mcproto

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"
)

const (
	statusPacket = 0x00
	pingPacket   = 0x01
	// maxStatus is above the protocol's 32,767 characters, which modded servers exceed.
	maxStatus = 256 << 10
	// maxPing holds a packet ID and a long.
	maxPing = 16
	// anyProtocol is what a pinger sends that speaks no version in particular.
	anyProtocol = -1
)

// Status is a server's answer to a list ping.
type Status struct {
	Version Version `json:"version"`
	// Players is nil if the server hides its counts.
	Players     *Players `json:"players,omitempty"`
	Description Chat     `json:"description"`
}

// Version is the game version that a server runs.
type Version struct {
	Name     string `json:"name"`
	Protocol int32  `json:"protocol"`
}

// Players counts a server's players.
type Players struct {
	Max    int32 `json:"max"`
	Online int32 `json:"online"`
}

// Ping asks the server at address for its status, as a client that typed host, and times the answer.
// An empty host means the one in address.
func Ping(ctx context.Context, address, host string) (Status, time.Duration, error) {
	addressHost, portText, err := net.SplitHostPort(address)
	if err != nil {
		return Status{}, 0, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return Status{}, 0, fmt.Errorf("%q is no port number", portText)
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return Status{}, 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	start := time.Now()
	handshake := Handshake{Protocol: anyProtocol, Address: cmp.Or(host, addressHost), Port: uint16(port), Intent: IntentStatus}
	if err := Write(conn, handshake.Packet(), Packet{ID: statusPacket}); err != nil {
		return Status{}, 0, err
	}
	status, err := ReadStatus(bufio.NewReader(conn))
	return status, time.Since(start), err
}

// ReadStatus reads the answer to a status request.
func ReadStatus(r *bufio.Reader) (Status, error) {
	packet, err := Read(r, maxStatus)
	if err != nil {
		return Status{}, err
	}
	var status Status
	if packet.ID != statusPacket || json.Unmarshal([]byte(packet.Fields().Text()), &status) != nil {
		return Status{}, fmt.Errorf("%w: the answer is no status", ErrMalformed)
	}
	return status, nil
}

// ServeStatus answers a list ping whose handshake has been read from r. The game shows the
// entry only after its ping is echoed too.
func ServeStatus(r *bufio.Reader, w io.Writer, status Status) error {
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	packet, err := Read(r, maxPing)
	if err == nil && packet.ID == statusPacket {
		if err := Write(w, Packet{ID: statusPacket, Body: Body{}.Text(string(encoded))}); err != nil {
			return err
		}
		packet, err = Read(r, maxPing)
	}
	if err != nil || packet.ID != pingPacket {
		return err
	}
	return Write(w, packet)
}
