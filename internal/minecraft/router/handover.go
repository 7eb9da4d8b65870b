package router

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/pires/go-proxyproto"
	"k8s.io/utils/ptr"

	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/netutil/relay"
)

// A hub's router opens a connection to an edge's with a packet that has one of these IDs and names a route.
// After requestPass come a PROXY header and the client's own bytes. The next two also name a player.
// For a proxy, the route is a backendKey, and the packet ends with the proxy's token.
const (
	requestPass int32 = iota + 1
	requestWake
	// requestListed asks whether the player may wait. It goes only to an edge that has reported a whitelist.
	requestListed
	// requestRelay goes the other way: see relayRequest.
	requestRelay
)

// The edge's answer is one byte, before any of a server's. It hangs up if it has nothing else to say.
const (
	answerTaken byte = iota + 1
	answerFull
	// answerMoving has the hub hold the player, though the edge's report may not say so yet.
	answerMoving
	answerNotListed
	answerOtherSecret
)

// answerTimeout lets an edge try all that it would for a player of its own.
const answerTimeout = maxDials*dialTimeout + time.Second

var (
	errEdgeFull    = errors.New("the edge has no room")
	errEdgeMoving  = errors.New("the server is moving to or from the edge")
	errOtherSecret = errors.New("the edge's servers have another forwarding secret")
)

// askEdge returns the connection once the edge has taken the request.
func askEdge(edge Backend, request mcproto.Packet, rest []byte) (relay.Conn, error) {
	if edge.token != "" {
		request.Body = request.Body.Text(string(edge.token))
	}
	return askRouter(edge.Address, request, rest)
}

func askRouter(address string, request mcproto.Packet, rest []byte) (relay.Conn, error) {
	conn, err := relay.Send(address, append(request.Frame(), rest...), dialTimeout)
	if err != nil {
		return nil, err
	}
	if err := readAnswer(conn); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// passToEdge hands a client's opening over.
func passToEdge(edge Backend, opening []byte) (relay.Conn, error) {
	return askEdge(edge, mcproto.Packet{ID: requestPass, Body: mcproto.Body{}.Text(edge.Hostname)}, opening)
}

// askEdgeAbout makes a request for a player who stays at the hub.
func askEdgeAbout(edge Backend, request int32, player string) error {
	conn, err := askEdge(edge, mcproto.Packet{ID: request, Body: mcproto.Body{}.Text(edge.Hostname).Text(player)}, nil)
	if err != nil {
		return err
	}
	return conn.Close()
}

func readAnswer(conn relay.Conn) error {
	var answer [1]byte
	_ = conn.SetReadDeadline(time.Now().Add(answerTimeout)) // On a closed connection, the read fails too.
	if _, err := io.ReadFull(conn, answer[:]); err != nil {
		return err
	}
	switch answer[0] {
	case answerTaken:
		return conn.SetReadDeadline(time.Time{})
	case answerMoving:
		return errEdgeMoving
	case answerNotListed:
		return errNotListed
	case answerOtherSecret:
		return errOtherSecret
	}
	return errEdgeFull
}

// SetHub says where the hub's router may come from. Only that is believed about a player's address.
func (r *Router) SetHub(subnets []netip.Prefix) { r.hubSubnets.Store(&subnets) }

// ServeTunnel is Serve for the other clusters: for their streams, and for the players that their routers pass on.
func (r *Router) ServeTunnel(ctx context.Context, listener net.Listener) {
	r.serve(ctx, listener, (*incoming).openFromTunnel)
}

func (c *incoming) openFromTunnel(ctx context.Context) (server relay.Conn, ended func(), err error) {
	deadline := time.Now().Add(handshakeTimeout)
	_ = c.conn.SetDeadline(deadline) // On a closed connection, the next read fails too.
	if stream.Begins(c.in) {
		const public = false
		return c.openStream(ctx, public)
	}
	if c.current().backends.isHub {
		return c.openForEdge(ctx)
	}
	return c.openForHub(ctx, deadline)
}

// openForHub holds no player for the route itself, as the hub may have another edge to try.
func (c *incoming) openForHub(ctx context.Context, deadline time.Time) (server relay.Conn, ended func(), err error) {
	hubSubnets := ptr.Deref(c.hubSubnets.Load(), nil)
	if !cidr.Holds(hubSubnets, addressOf(c.source)) {
		return nil, nil, errors.New("this port is for the hub's router, and for streams")
	}
	request, err := mcproto.Read(c.in, mcproto.MaxHandshake)
	if err != nil {
		return nil, nil, err
	}
	isAboutPlayer := request.ID == requestWake || request.ID == requestListed
	c.readHubRequest(request.Fields(), isAboutPlayer)
	route := c.currentRoute()
	if route == nil || c.hubRoute == "" {
		c.result = resultUnknownHost
		return nil, nil, errors.New("the hub asks for a host name or a backend that is not offered")
	}
	if route.otherSecret {
		c.route = route.Name
		c.result = resultForbidden
		_ = c.answerRouter(answerOtherSecret)
		return nil, nil, errOtherSecret
	}

	if isAboutPlayer {
		return nil, nil, c.answerAboutPlayer(ctx, route, request.ID)
	}
	if err := c.readPassedOn(deadline); err != nil {
		return nil, nil, err
	}
	if c.handshake.Intent == mcproto.IntentStatus {
		return nil, nil, c.statusForHub(route)
	}

	s, err := c.findServer(ctx)
	if err != nil {
		switch {
		case c.takenFromHub:
			_ = c.refuse(err)
		case c.sawMove:
			_ = c.answerRouter(answerMoving)
		case c.result == resultFull:
			_ = c.answerRouter(answerFull)
		}
		return nil, nil, err
	}
	if !c.takenFromHub {
		_ = c.answerRouter(answerTaken) // If the hub has gone, the relay finds that out.
	}
	return s.server, c.recordJoin(ctx, s), nil
}

func (c *incoming) readHubRequest(fields *mcproto.Fields, isAboutPlayer bool) {
	c.hubRoute = fields.Text()
	if isAboutPlayer {
		c.player = fields.Text()
	}
	token := backends.Token(fields.Text())
	if token != "" {
		c.findBackend = func(t *backendTable) (*Route, error) { return t.forHub(c.hubRoute, token) }
	}
}

func (c *incoming) answerAboutPlayer(ctx context.Context, route *Route, request int32) error {
	c.route = route.Name
	if !route.whitelist.has(c.player) {
		c.result = resultNotListed
		return c.answerRouter(answerNotListed)
	}
	c.result = resultStarting
	if request == requestWake && route.Wake != nil {
		c.wake(ctx, route, c.player)
	}
	return c.answerRouter(answerTaken)
}

// statusForHub says nothing if there is no status, so that the hub tries another edge.
func (c *incoming) statusForHub(route *Route) error {
	status, err := c.status(route)
	if err != nil {
		return err
	}
	if err := c.answerRouter(answerTaken); err == nil {
		_ = c.conn.SetDeadline(time.Now().Add(handshakeTimeout))
		_ = mcproto.ServeStatus(c.in, c.conn, status) // The hub hangs up once it has the status.
	}
	return nil
}

// readPassedOn reads the PROXY header and the client's handshake.
func (c *incoming) readPassedOn(deadline time.Time) error {
	header, err := proxyproto.Read(c.in)
	if err != nil {
		return err
	}
	source, destination, isTCP := header.TCPAddrs()
	if isTCP {
		c.identify(endpoints{source, destination})
	}
	_, err = c.readHandshake(deadline)
	return err
}

func (c *incoming) answerRouter(answer byte) error {
	_ = c.conn.SetWriteDeadline(time.Time{}) // One byte always fits.
	_, err := c.conn.Write([]byte{answer})
	return err
}
