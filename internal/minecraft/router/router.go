// Package router sends Minecraft connections to servers by the host name in their handshake.
package router

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/netutil/relay"
)

const (
	handshakeTimeout = 5 * time.Second
	// legacyPause is the silence that tells an old client's ping from the start of a handshake.
	legacyPause = 500 * time.Millisecond
	dialTimeout = 2 * time.Second
	maxDials    = 3
	// maxHost bounds how much of a client's text is matched, comes back in a message or goes to the log.
	maxHost = 255
)

// Options are a router's settings. The zero value trusts no proxy, limits no rate and holds no player.
type Options struct {
	TrustedProxies []netip.Prefix
	// Rate is the connections a second that one address may open, after a Burst.
	Rate  float64
	Burst int
	// SharedAddresses allows for a node or a load balancer that hides its clients: unless a PROXY header gives the
	// address, Rate is applied to its list pings and to each player's logins apart.
	SharedAddresses bool
	// Hold is how long a player waits for a workload to wake, or for a server that has stalled. The game gives up after 30 s.
	Hold time.Duration
	// LongHold takes the place of Hold while a workload starts or moves, for a client of 1.13 or later. Such a one can be kept
	// from giving up.
	LongHold time.Duration
	// Drain is how long players have to leave once the router is told to stop.
	Drain time.Duration
	Clock clock.PassiveClock
}

// Router routes connections. It has no routes until SetTable.
type Router struct {
	Options

	routes       atomic.Pointer[routes]
	seats        seats
	rates        rates
	pendingConns pendingConns
	links        links
	recent       recentStatuses
	lastStatuses lastStatuses
	wakes        singleflight.Group
	hubSubnets   atomic.Pointer[[]netip.Prefix]
	// findStream is nil in a router with no cluster.
	findStream  findStreamFunc
	streamDrain time.Duration
	// keepAliveTimes is zero but in tests.
	keepAliveTimes keepAliveTimes
}

type routes struct {
	Table
	backends backendTable
	// replaced is closed when there is a newer table.
	replaced chan struct{}
}

var (
	// refusalLog keeps a port scan from flooding the log.
	refusalLog = rate.NewLimiter(1, 20)
	errEvicted = errors.New("the router is overloaded, and has given the connection's place to a newer one")
	readers    = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 512) }}
)

func (r *Router) now() time.Time { return setup.Clock(r.Clock).Now() }

// SetTable replaces the routes. Players who are connected stay so.
func (r *Router) SetTable(table Table) { r.setTables(table, backendTable{}) }

func (r *Router) setTables(table Table, backends backendTable) {
	all := table
	if len(backends.entries) > 0 {
		all = backends.routes()
		maps.Copy(all, table)
	}
	r.seats.update(all, r.now())
	old := r.routes.Swap(&routes{Table: table, backends: backends, replaced: make(chan struct{})})
	if old != nil {
		close(old.replaced)
	}
}

func (r *Router) current() *routes {
	if current := r.routes.Load(); current != nil {
		return current
	}
	return &routes{}
}

// Serve routes the connections of listener until ctx ends, and then waits for the players to leave.
func (r *Router) Serve(ctx context.Context, listener net.Listener) {
	r.serve(ctx, listener, (*incoming).open)
}

// openFunc reads what a client opens with. It returns no server for a connection that it has dealt with.
type openFunc func(*incoming, context.Context) (server relay.Conn, ended func(), err error)

func (r *Router) serve(running context.Context, listener net.Listener, open openFunc) {
	relay.Forward(running, listener, r.Drain, func(ctx context.Context, conn net.Conn) (relay.Conn, func()) {
		c := &incoming{
			Router:    r,
			conn:      conn,
			endpoints: endpoints{source: conn.RemoteAddr(), destination: conn.LocalAddr()},
			result:    resultInvalid,
		}
		c.pending = r.pendingConns.enter(conn, r.now())
		defer r.pendingConns.leave(c.pending)
		// One reader serves the whole opening, or bytes that came with the handshake would be lost.
		c.in = readers.Get().(*bufio.Reader)
		c.in.Reset(conn)
		defer readers.Put(c.in)
		defer c.in.Reset(nil)

		server, ended, err := open(c, ctx)
		c.recordOutcome(ctx, err)
		if c.result == resultStream {
			ended = limitOnStop(running, cmp.Or(r.streamDrain, defaultStreamDrain), conn.(relay.Conn), server)
		}
		return server, ended
	})
}

// recordOutcome counts the connection, and logs a refusal.
func (c *incoming) recordOutcome(ctx context.Context, err error) {
	switch {
	case err != nil && c.pending.isEvicted():
		c.result = resultOverloaded
		err = errEvicted
	case errors.Is(err, errRateLimited):
		c.result = resultRateLimited
	case errors.Is(err, io.EOF) && c.result == resultInvalid:
		return // A load balancer's health check.
	}
	connections.WithLabelValues(c.route, c.result).Inc()
	if err != nil && refusalLog.Allow() {
		log.FromContext(ctx).Info("Refused a connection", "client", c.source.String(), "cause", err.Error())
	}
}
