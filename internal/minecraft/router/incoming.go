package router

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/netutil/relay"
)

// incoming is a client's connection until it has a server.
type incoming struct {
	*Router
	endpoints
	conn    net.Conn
	in      *bufio.Reader
	pending *pendingConn
	// shared is true if the source may stand for many clients.
	shared bool
	// hubRoute names the route that the hub has chosen, if the connection comes from there.
	hubRoute string
	// takenFromHub is true if the hub has been answered before the player had a server.
	takenFromHub bool
	// findBackend is set if the client is a proxy, and fromEdge at the hub if an edge's router has passed it on.
	findBackend findBackendFunc
	fromEdge    bool

	handshake mcproto.Handshake
	// frame is the handshake as it came, and host the canonical name in it.
	frame []byte
	host  string
	// login is the packet after the handshake, and player the name in it.
	login        []byte
	player       string
	loggedInAt   time.Time
	isLoginStart bool
	mayWake      bool
	// sawMove stays true once the route has been found moving. Clusters report a move's steps at different times.
	sawMove bool
	// route and result are for the metrics.
	route  string
	result string
}

// open answers a list ping, finds a player a server, or passes a stream on.
func (c *incoming) open(ctx context.Context) (server relay.Conn, ended func(), err error) {
	deadline := time.Now().Add(handshakeTimeout)
	_ = c.conn.SetDeadline(deadline) // On a closed connection, the next read fails too.
	if err := c.admit(); err != nil {
		return nil, nil, explainTimeout(err)
	}
	if _, err := c.in.Peek(1); err != nil {
		return nil, nil, explainTimeout(err)
	}
	if stream.Begins(c.in) {
		const public = true
		return c.openStream(ctx, public)
	}
	legacy, err := c.readHandshake(deadline)
	if err != nil {
		return nil, nil, explainTimeout(err)
	}
	if c.handshake.Intent != mcproto.IntentStatus {
		return c.join(ctx)
	}

	// With an error, the status tells the client of it. One that is already gone cannot be told, so those errors are dropped.
	status, err := c.listEntry(c.currentRoute())
	_ = c.conn.SetDeadline(time.Now().Add(handshakeTimeout))
	if legacy != nil {
		_ = legacy.Answer(c.conn, status)
	} else {
		_ = mcproto.ServeStatus(c.in, c.conn, status)
	}
	return nil, nil, err
}

func explainTimeout(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("no Minecraft handshake within %s", handshakeTimeout)
	}
	return err
}

// currentRoute returns the client's route in the newest table, or nil.
func (c *incoming) currentRoute() *Route { return c.routeIn(c.current()) }

func (c *incoming) routeIn(routes *routes) *Route {
	if c.findBackend != nil {
		route, _ := c.findBackend(&routes.backends) // A proxy was told the reason if there was none to begin with.
		return route
	}
	if c.hubRoute == "" {
		return routes.lookup(c.host)
	}
	// Looking the player's host name up again could lead to a route that was never reported to the hub.
	route := routes.Table[c.hubRoute]
	if route == nil || route.LocalOnly {
		return nil
	}
	return route
}

// readHandshake makes one up for a legacy ping.
func (c *incoming) readHandshake(deadline time.Time) (legacy *mcproto.LegacyPing, err error) {
	if mcproto.MayBeLegacy(c.in) {
		_ = c.conn.SetReadDeadline(time.Now().Add(legacyPause))
		legacy, err = mcproto.ReadLegacyPing(c.in)
		if err != nil {
			return nil, err
		}
		_ = c.conn.SetReadDeadline(deadline)
	}

	var packet mcproto.Packet
	if legacy != nil {
		c.handshake = mcproto.Handshake{
			Protocol: mcproto.AnyProtocol,
			Address:  legacy.Host,
			Port:     minecraftv1.DefaultPort,
			Intent:   mcproto.IntentStatus,
		}
		packet = c.handshake.Packet()
	} else {
		c.handshake, packet, err = mcproto.ReadHandshake(c.in)
		if err != nil {
			return nil, err
		}
	}
	c.frame = packet.Frame()
	c.host = minecraftv1.Hostname(c.handshake.Host()).Canonical()
	return legacy, nil
}

// dial sends a server a handshake, and what follows it.
func (c *incoming) dial(backend Backend, packets ...[]byte) (relay.Conn, error) {
	var header []byte
	if backend.ProxyProtocol {
		header = mcproto.ProxyHeader(c.source, c.destination)
	}
	parts := append([][]byte{header}, packets...)
	opening := slices.Concat(parts...)
	if backend.isEdge() {
		return passToEdge(backend, opening)
	}
	return relay.Send(backend.Address, opening, dialTimeout)
}
