package mcproto

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/pires/go-proxyproto"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

const (
	statusPacket = 0x00
	pingPacket   = 0x01
	// maxStatus is above the protocol's 32,767 characters, which modded servers exceed.
	maxStatus = 256 << 10
	// maxPing holds a packet ID and a long.
	maxPing = 16
	// AnyProtocol is what a pinger sends that speaks no version in particular.
	AnyProtocol = -1
)

// Status is a server's answer to a list ping.
type Status struct {
	Version Version `json:"version"`
	// Players is nil if the server hides its counts, or they are no numbers.
	Players     *Players `json:"players,omitempty"`
	Description Chat     `json:"description"`

	// raw is the answer as it came, with its icon, colours and mods, and trailer what the packet has after it.
	raw     string
	trailer []byte
}

// parseStatus needs only an object. A field that it cannot read stays empty.
func parseStatus(root object, trailer []byte) Status {
	status := Status{raw: root.text, trailer: trailer, Description: root.plainText("description")}
	version := root.child("version")
	status.Version.Name = decodeOrZero[string](version.value("name"))
	status.Version.Protocol, _ = version.number("protocol")

	players := root.child("players")
	online, hasOnline := players.number("online")
	limit, hasLimit := players.number("max")
	if players.valid() && hasOnline && hasLimit {
		status.Players = &Players{Max: limit, Online: online}
	}
	return status
}

// JSON encodes the status. One that was read from a server keeps every byte but its counts, which are those in Players.
func (s Status) JSON() ([]byte, error) {
	if s.raw == "" {
		return json.Marshal(s)
	}
	root := parseObject(s.raw)
	players := root.child("players")
	if s.Players == nil || !players.valid() {
		return []byte(s.raw), nil
	}
	counted := withCount(players, "online", s.Players.Online)
	counted = withCount(counted, "max", s.Players.Max)
	at := root.values["players"]
	return []byte(s.raw[:at.start] + counted.text + s.raw[at.end:]), nil
}

func withCount(players object, key string, count int32) object {
	if present, _ := players.number(key); present == count {
		return players
	}
	return players.with(key, strconv.Itoa(int(count)))
}

// Relabelled returns the status with another version name and MOTD, and all else as it is. The MOTD keeps its formatting codes.
func (s Status) Relabelled(versionName, motd string) Status {
	encoded, err := s.JSON()
	utilruntime.Must(err) // No field can fail.
	root := parseObject(string(encoded))
	version := root.child("version").with("name", quote(versionName))
	root = root.with("version", version.text)
	root = root.with("description", component(motd))
	return parseStatus(root, s.trailer)
}

// Sample returns the names that the server lists with its counts.
func (s Status) Sample() []string {
	sample := parseObject(s.raw).child("players").value("sample")
	var names []string
	for _, entry := range decodeOrZero[[]json.RawMessage](sample) {
		if name := parseObject(string(entry)).plainText("name"); name != "" {
			names = append(names, string(name))
		}
	}
	return names
}

// Size is about how many bytes a status that was read from a server takes.
func (s Status) Size() int {
	return len(s.raw) + len(s.trailer) + len(s.Description) + len(s.Version.Name)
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

// Pinger asks for a status as the game's server list does.
type Pinger struct {
	// Host is the name that the player typed. Empty means the one in the address.
	Host string
	// ProxyProtocol is for a server that takes nothing without a PROXY header.
	ProxyProtocol bool
}

// Ping returns the status of the server at address, and the time that it took to answer.
func (p Pinger) Ping(ctx context.Context, address string) (Status, time.Duration, error) {
	addressHost, portText, err := net.SplitHostPort(address)
	if err != nil {
		return Status{}, 0, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return Status{}, 0, fmt.Errorf("%q is no port number", portText)
	}
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return Status{}, 0, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	defer stop()

	start := time.Now()
	var header []byte
	if p.ProxyProtocol {
		header = ProxyHeader(conn.LocalAddr(), conn.RemoteAddr())
	}
	handshake := Handshake{
		Protocol: AnyProtocol,
		Address:  cmp.Or(p.Host, addressHost),
		Port:     uint16(port),
		Intent:   IntentStatus,
	}
	request := slices.Concat(header, handshake.Packet().Frame(), StatusRequest())
	if _, err := conn.Write(request); err != nil {
		return Status{}, 0, err
	}
	status, err := ReadStatus(bufio.NewReader(conn))
	return status, time.Since(start), err
}

// StatusRequest is what follows the handshake of a list ping.
func StatusRequest() []byte { return Packet{ID: statusPacket}.Frame() }

// ProxyHeader returns a PROXY header of version 2, in the family of the addresses.
func ProxyHeader(source, destination net.Addr) []byte {
	header, err := proxyproto.HeaderProxyFromAddrs(2, source, destination).Format()
	if err != nil {
		local := proxyproto.Header{Version: 2, Command: proxyproto.LOCAL}
		header, _ = local.Format() // It has no field that can be wrong.
	}
	return header
}

// ReadStatus reads the answer to a status request.
func ReadStatus(r *bufio.Reader) (Status, error) {
	packet, err := Read(r, maxStatus)
	if err != nil {
		return Status{}, err
	}
	// The game reads a byte that is not UTF-8 as a stand-in character, so this is not Fields.Text.
	fields := packet.Fields()
	length := fields.VarInt()
	root := parseObject(string(fields.take(int(length))))
	if !root.valid() || packet.ID != statusPacket {
		return Status{}, fmt.Errorf("%w: the answer is no status", ErrMalformed)
	}
	return parseStatus(root, bytes.Clone(fields.rest)), nil
}

// ServeStatus answers a list ping whose handshake has been read from r. The game shows the
// entry only after its ping is echoed too.
func ServeStatus(r *bufio.Reader, w io.Writer, status Status) error {
	encoded, err := status.JSON()
	if err != nil {
		return err
	}
	packet, err := Read(r, maxPing)
	if err != nil {
		return err
	}
	if packet.ID == statusPacket {
		body := Body{}.Text(string(encoded)).Byte(status.trailer...)
		if err := Write(w, Packet{ID: statusPacket, Body: body}); err != nil {
			return err
		}
		packet, err = Read(r, maxPing)
		if err != nil {
			return err
		}
	}
	if packet.ID != pingPacket {
		return nil
	}
	return Write(w, packet)
}
