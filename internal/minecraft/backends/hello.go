package backends

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/relay"
)

const (
	// RouterPort is where a router takes its own cluster's sidecars and routers. Neither the tunnel nor the players' Service leads to it.
	RouterPort = 9587
	// RouterService leads to RouterPort, in Skerry's namespace.
	RouterService = "skerry-router-internal"
	// HelloID is the ID of a hello's packet.
	HelloID = 0x10

	dialTimeout   = 2 * time.Second
	refuseTimeout = 5 * time.Second
)

// Hello asks a router for a backend. The proxy's own bytes follow it at once. The router answers only in the game's protocol,
// so a refusal reaches the proxy as a disconnect.
type Hello struct {
	Namespace string
	// Proxy names the proxy's MinecraftServer, and Backend an entry of its list.
	Proxy   string
	Backend string
	Token   Token
	// Run is the proxy's status.run, which has its pod's random UID. Backends have the token too, but are never told this.
	Run string
}

// Packet encodes the hello.
func (h Hello) Packet() mcproto.Packet {
	body := mcproto.Body{}.Text(h.Namespace).Text(h.Proxy).Text(h.Backend).Text(string(h.Token)).Text(h.Run)
	return mcproto.Packet{ID: HelloID, Body: body}
}

// ParseHello decodes a packet.
func ParseHello(packet mcproto.Packet) (Hello, error) {
	fields := packet.Fields()
	var hello Hello
	hello.Namespace = fields.Text()
	hello.Proxy = fields.Text()
	hello.Backend = fields.Text()
	hello.Token = Token(fields.Text())
	hello.Run = fields.Text()
	if packet.ID != HelloID || fields.Err() != nil {
		return Hello{}, errors.New("the first packet is no hello of a proxy's sidecar")
	}
	return hello, nil
}

// Routers returns the addresses that a sidecar dials.
func Routers() []string {
	return []string{net.JoinHostPort(RouterService+"."+fleetv1.SystemNamespace+".svc", strconv.Itoa(RouterPort))}
}

// Dial sends a hello to the first router that takes the connection.
func Dial(ctx context.Context, routers []string, hello Hello) (relay.Conn, error) {
	failure := errors.New("the cluster has no ready router")
	dialer := net.Dialer{Timeout: dialTimeout}
	for _, address := range routers {
		conn, err := dialer.DialContext(ctx, "tcp", address)
		if err != nil {
			failure = fmt.Errorf("dialling the router: %w", err)
			continue
		}
		if err := mcproto.Write(conn, hello.Packet()); err != nil {
			conn.Close()
			failure = fmt.Errorf("greeting the router: %w", err)
			continue
		}
		return conn.(relay.Conn), nil
	}
	return nil, failure
}

// Refuse reads what a proxy opens with, and gives a login the reason, which the proxy shows to its player.
// A ping gets no answer, as from a server that is down.
func Refuse(proxy net.Conn, in *bufio.Reader, reason string) error {
	_ = proxy.SetDeadline(time.Now().Add(refuseTimeout)) // On a closed connection, the read fails too.
	handshake, _, err := mcproto.ReadHandshake(in)
	if err != nil || handshake.Intent == mcproto.IntentStatus {
		return err
	}
	// Hanging up on unread bytes would reset the connection, and might lose the reason.
	if _, err := mcproto.Read(in, mcproto.MaxHandshake); err != nil {
		return err
	}
	return mcproto.RefuseLogin(proxy, reason)
}
