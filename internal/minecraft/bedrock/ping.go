package bedrock

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// RakNet's unconnected ping is its ID, a time that the pong repeats, the magic and the client's ID.
// The pong is its ID, that time, the server's ID, the magic, and a text with a 16-bit length.
const (
	pingID = 0x01
	pongID = 0x1c
	magic  = "\x00\xff\xff\x00\xfe\xfe\xfe\xfe\xfd\xfd\xfd\xfd\x12\x34\x56\x78"

	stampSize = 8
	peerSize  = 8
	magicAt   = 1 + stampSize + peerSize
	lengthAt  = magicAt + len(magic)
	textAt    = lengthAt + 2

	// resendInterval is how long a datagram may take before it counts as lost.
	resendInterval = time.Second
	maxDatagram    = 1 << 16
)

var (
	errNoAnswer = errors.New("no answer: the server is asleep or down, has no Geyser on this port, or UDP is blocked on the way")
	errRefused  = errors.New("nothing listens on this UDP port")
	errNoPong   = errors.New("the answer is no Bedrock server's")
)

// Pong is a server's entry in the list. Its texts are the server's own, and may hold anything.
type Pong struct {
	MOTD, Version         string
	Protocol, Online, Max int32
	// Port is the one that the server tells clients to use, or zero.
	Port int32
}

// Ping asks as the game's server list does, again each second until ctx ends.
func Ping(ctx context.Context, address string) (Pong, time.Duration, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "udp", address)
	if err != nil {
		return Pong{}, 0, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()

	sent := map[string]time.Time{}
	for {
		pong, latency, err := pingOnce(conn, sent)
		switch {
		case err == nil:
			return pong, latency, nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return Pong{}, 0, errNoAnswer
		case ctx.Err() != nil:
			return Pong{}, 0, ctx.Err()
		case errors.Is(err, syscall.ECONNREFUSED):
			return Pong{}, 0, errRefused
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return Pong{}, 0, err
		}
	}
}

// pingOnce takes the answer to any ping that has been sent, as a slow one may arrive after the next ping has left.
func pingOnce(conn net.Conn, sent map[string]time.Time) (Pong, time.Duration, error) {
	stamp := rand.Text()[:stampSize]
	client := rand.Text()[:peerSize]
	sent[stamp] = time.Now()
	if err := conn.SetDeadline(time.Now().Add(resendInterval)); err != nil {
		return Pong{}, 0, err
	}
	if _, err := conn.Write(append([]byte{pingID}, stamp+magic+client...)); err != nil {
		return Pong{}, 0, err
	}
	datagram := make([]byte, maxDatagram)
	size, err := conn.Read(datagram)
	if err != nil {
		return Pong{}, 0, err
	}
	echoed, pong, err := parsePong(datagram[:size])
	if err != nil {
		return Pong{}, 0, err
	}
	start, wasSent := sent[echoed]
	if !wasSent {
		return Pong{}, 0, fmt.Errorf("%w: it is for another ping", errNoPong)
	}
	return pong, time.Since(start), nil
}

func parsePong(datagram []byte) (stamp string, pong Pong, err error) {
	if len(datagram) < textAt || datagram[0] != pongID || !bytes.HasPrefix(datagram[magicAt:], []byte(magic)) {
		return "", Pong{}, errNoPong
	}
	length := int(binary.BigEndian.Uint16(datagram[lengthAt:]))
	if length > len(datagram)-textAt {
		return "", Pong{}, fmt.Errorf("%w: it is cut short", errNoPong)
	}
	pong, err = parseEntry(string(datagram[textAt : textAt+length]))
	return string(datagram[1 : 1+stampSize]), pong, err
}

// The places in "MCPE;motd;protocol;version;online;max;id;motd2;mode;modeID;port;port6;". All after max may be missing.
const (
	motdField     = 1
	protocolField = 2
	versionField  = 3
	onlineField   = 4
	maxField      = 5
	portField     = 10
)

func parseEntry(text string) (Pong, error) {
	fields := strings.Split(strings.ToValidUTF8(text, "\uFFFD"), ";")
	if len(fields) <= maxField {
		return Pong{}, fmt.Errorf("%w: it lacks the version or the players", errNoPong)
	}
	protocol, protocolErr := strconv.ParseInt(fields[protocolField], 10, 32)
	online, onlineErr := strconv.ParseInt(fields[onlineField], 10, 32)
	limit, limitErr := strconv.ParseInt(fields[maxField], 10, 32)
	if errors.Join(protocolErr, onlineErr, limitErr) != nil {
		return Pong{}, fmt.Errorf("%w: its protocol or its players are no numbers", errNoPong)
	}
	pong := Pong{MOTD: fields[motdField], Version: fields[versionField], Protocol: int32(protocol), Online: int32(online), Max: int32(limit)}
	if len(fields) > portField {
		if port, err := strconv.ParseUint(fields[portField], 10, 16); err == nil {
			pong.Port = int32(port)
		}
	}
	return pong, nil
}
