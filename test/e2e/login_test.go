//go:build e2e

package e2e

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/minecraft/rcon"
	. "skerry.dev/skerry/test/labtest"
)

const (
	localGame = "127.0.0.1:25565"
	localRCON = "127.0.0.1:25575"

	protocol1214 = 769
	// Packets of the login, to the client and from it.
	loginDisconnect     = 0x00
	loginPluginRequest  = 0x04
	loginPluginResponse = 0x02
)

// Parts of what a login can end with.
const (
	admitted   = "admitted"
	unverified = "Failed to verify username"
	notListed  = "You are not white-listed"
	throttled  = "Connection throttled"
)

// login is one try of an offline client of 1.21.4 to get into a localPod's game.
type login struct {
	name string
	// from is the address in a PROXY header. Without one, none is sent.
	from string
	// velocitySecret signs the answer that Velocity would give. Without one, the client does not understand the question.
	velocitySecret string
	// viaBungee has the handshake that BungeeCord would send.
	viaBungee   bool
	transferred bool
}

func (l login) firstBytes() []byte {
	var header []byte
	if l.from != "" {
		source := &net.TCPAddr{IP: net.ParseIP(l.from), Port: 40000}
		header = mcproto.ProxyHeader(source, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 25565})
	}
	handshake := mcproto.Handshake{Protocol: protocol1214, Address: "localhost", Port: 25565, Intent: mcproto.IntentLogin}
	if l.viaBungee {
		handshake.Address += "\x00198.51.100.1\x000123456789abcdef0123456789abcdef"
	}
	if l.transferred {
		handshake.Intent = mcproto.IntentTransfer
	}
	start := mcproto.Packet{Body: mcproto.Body{}.Text(l.name).Byte(make([]byte, 16)...)}
	return slices.Concat(header, handshake.Packet().Frame(), start.Frame())
}

func (l login) answer(request mcproto.Packet) mcproto.Packet {
	body := mcproto.Body{}.VarInt(request.Fields().VarInt())
	if l.velocitySecret == "" {
		return mcproto.Packet{ID: loginPluginResponse, Body: body.Byte(0)}
	}
	player := mcproto.Body{}.VarInt(1).Text("198.51.100.1").Byte(make([]byte, 16)...).Text(l.name).VarInt(0)
	signature := hmac.New(sha256.New, []byte(l.velocitySecret))
	signature.Write(player)
	return mcproto.Packet{ID: loginPluginResponse, Body: body.Byte(1).Byte(signature.Sum(nil)...).Byte(player...)}
}

// outcome returns admitted, the reason of a refusal, or the error that ended the connection. An admitted player stays.
func (p *localPod) outcome(l login) string {
	conn, err := p.network.Dial("tcp", netip.MustParseAddrPort(localGame))
	Must(p.t, err)
	return l.outcomeOn(p.t, conn)
}

func (l login) outcomeOn(t *testing.T, conn net.Conn) string {
	t.Cleanup(func() { conn.Close() })
	Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err := conn.Write(l.firstBytes())
	Must(t, err)
	in := bufio.NewReader(conn)
	for {
		packet, err := mcproto.Read(in, 1<<16)
		switch {
		case err != nil:
			return "no answer: " + err.Error()
		case packet.ID == loginDisconnect:
			return packet.Fields().Text()
		case packet.ID != loginPluginRequest:
			return admitted
		}
		Must(t, mcproto.Write(conn, l.answer(packet)))
	}
}

func (p *localPod) expect(l login, outcome string) {
	p.t.Helper()
	Must(p.t, Contains(p.outcome(l), outcome))
}

func (p *localPod) rcon(command string) string {
	p.t.Helper()
	var answer string
	Must(p.t, p.network.Do(func() (err error) {
		answer, err = rcon.Once(p.t.Context(), localRCON, podSecret, command)
		return err
	}))
	return answer
}

func (p *localPod) ping() mcproto.Status {
	p.t.Helper()
	var status mcproto.Status
	Must(p.t, p.network.Do(func() (err error) {
		status, _, err = mcproto.Pinger{ProxyProtocol: p.server.Spec.ProxyProtocol}.Ping(p.t.Context(), localGame)
		return err
	}))
	return status
}
