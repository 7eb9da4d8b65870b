package router

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/netutil/relay"
)

// listLag is how long a proxy may have known of a backend before the router does.
const listLag = time.Second

var errHubUnreachable = errors.New("the hub's router cannot be reached")

// ServeProxies is Serve for the sidecars of this cluster's proxies. No rate applies, as all of a proxy's players have its address.
func (r *Router) ServeProxies(ctx context.Context, listener net.Listener) {
	r.serve(ctx, listener, (*incoming).openForProxy)
}

func (c *incoming) openForProxy(ctx context.Context) (server relay.Conn, ended func(), err error) {
	_ = c.conn.SetDeadline(time.Now().Add(handshakeTimeout)) // On a closed connection, the next read fails too.
	packet, err := mcproto.Read(c.in, mcproto.MaxHandshake)
	if err != nil {
		return nil, nil, explainTimeout(err)
	}
	hello, err := backends.ParseHello(packet)
	if err != nil {
		return nil, nil, err
	}
	c.findBackend = func(t *backendTable) (*Route, error) { return t.forProxy(hello) }
	return c.openBackend(ctx, hello.Backend)
}

// openForEdge is at the hub, for a proxy on an edge.
func (c *incoming) openForEdge(ctx context.Context) (server relay.Conn, ended func(), err error) {
	packet, err := mcproto.Read(c.in, mcproto.MaxHandshake)
	if err != nil {
		return nil, nil, explainTimeout(err)
	}
	request, isRequest := parseRelayRequest(packet)
	edge, isEdge := c.current().backends.edges[request.cluster]
	if !isRequest || !isEdge || !isRouterOf(edge, addressOf(c.source)) {
		return nil, nil, errors.New("this port is for the edges' routers, and for streams")
	}
	if err := c.answerRouter(answerTaken); err != nil {
		return nil, nil, err
	}
	c.fromEdge = true
	c.findBackend = func(t *backendTable) (*Route, error) { return t.forEdge(request) }
	_, name, _ := strings.Cut(request.key, "/")
	return c.openBackend(ctx, name)
}

// isRouterOf keeps out an edge's other pods: a backend there has the token too. On process nodes, all pods dial from one address.
func isRouterOf(edge edgereport.Edge, address netip.Addr) bool {
	return edge.Holds(address) && (edgereport.OnLoopback() || slices.Contains(edge.Routers, address))
}

// openBackend treats a proxy's connection as any player's. A ping that finds no server gets no answer, as from one that is down.
func (c *incoming) openBackend(ctx context.Context, name string) (server relay.Conn, ended func(), err error) {
	if err := c.awaitBackend(); err != nil {
		c.result = resultForbidden
		_ = backends.Refuse(c.conn, c.in, err.Error()) // A proxy that is already gone cannot be told.
		return nil, nil, err
	}
	deadline := time.Now().Add(handshakeTimeout)
	_ = c.conn.SetDeadline(deadline) // On a closed connection, the next read fails too.
	if _, err := c.readHandshake(deadline); err != nil {
		return nil, nil, explainTimeout(err)
	}
	// The handshake names the host that the player typed, which is the proxy's.
	c.host = name
	if c.handshake.Intent != mcproto.IntentStatus {
		return c.join(ctx)
	}
	status, err := c.backendStatus(c.currentRoute())
	if err != nil {
		return nil, nil, err
	}
	_ = c.conn.SetDeadline(time.Now().Add(handshakeTimeout))
	_ = mcproto.ServeStatus(c.in, c.conn, status) // A proxy that is already gone cannot be told.
	return nil, nil, nil
}

// awaitBackend returns the reason if the proxy may not have what it asks for.
func (c *incoming) awaitBackend() error {
	timeout := time.After(listLag)
	for {
		routes := c.current()
		_, err := c.findBackend(&routes.backends)
		if err == nil {
			return nil
		}
		select {
		case <-routes.replaced:
		case <-timeout:
			return err
		}
	}
}

func (c *incoming) backendStatus(route *Route) (mcproto.Status, error) {
	status, err := c.status(route)
	if err == nil || !route.leadsToHub() {
		return status, err
	}
	hub, _, err := c.dialHub(route, c.frame, mcproto.StatusRequest())
	if err != nil {
		return mcproto.Status{}, err
	}
	status, err = readStatus(hub, answerTimeout)
	if err == nil {
		c.result = resultPing
	}
	return status, err
}

// relayRequest is an edge's router's to the hub's, for a proxy of that edge. The proxy's own bytes follow it.
type relayRequest struct {
	cluster string
	key     string
	token   backends.Token
}

func (r relayRequest) packet() mcproto.Packet {
	return mcproto.Packet{ID: requestRelay, Body: mcproto.Body{}.Text(r.cluster).Text(r.key).Text(string(r.token))}
}

func parseRelayRequest(packet mcproto.Packet) (request relayRequest, valid bool) {
	fields := packet.Fields()
	request.cluster = fields.Text()
	request.key = fields.Text()
	request.token = backends.Token(fields.Text())
	return request, packet.ID == requestRelay && fields.Err() == nil
}

// hubRouter is a way to a backend's copies on other clusters.
type hubRouter struct {
	address netip.AddrPort
	request relayRequest
}

func (r *Route) leadsToHub() bool { return r != nil && r.hubRouters != nil }

// dialHub returns a connection to the first of the hub's routers that takes it. Only the hub's subnets get to see a token.
func (c *incoming) dialHub(route *Route, packets ...[]byte) (relay.Conn, netip.AddrPort, error) {
	hubSubnets := ptr.Deref(c.hubSubnets.Load(), nil)
	for _, hub := range route.hubRouters[:min(len(route.hubRouters), maxDials)] {
		if !cidr.Holds(hubSubnets, hub.address.Addr()) {
			continue
		}
		conn, err := askRouter(hub.address.String(), hub.request.packet(), slices.Concat(packets...))
		if err == nil {
			return conn, hub.address, nil
		}
	}
	return nil, netip.AddrPort{}, errHubUnreachable
}

// passToHub is for a login that has found no server here, for the reason given. From then on the hub's router holds or refuses it.
func (c *incoming) passToHub(route *Route, reason error) (*session, error) {
	early, _ := c.in.Peek(c.in.Buffered())
	hub, address, err := c.dialHub(route, c.frame, c.login, early)
	if err == nil {
		return &session{backend: Backend{Address: address.String()}, server: hub, release: func() {}, throughHub: true}, nil
	}
	if route.instance == "" {
		return nil, fmt.Errorf("%s runs on another cluster, and %w: try again in a moment", c.host, err)
	}
	return nil, fmt.Errorf("%w (other clusters have it too, but %w)", reason, err)
}
