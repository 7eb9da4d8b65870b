package router

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/relay"
)

const (
	// maxTries bounds the servers that are tried for one client. Only maxDials of them may use up their time.
	maxTries = 8
)

const (
	allFull    = "every server for %s is full"
	noneReady  = "no server for %s is ready: try again in a moment"
	noneAnswer = "the servers for %s do not answer: try again in a moment"
	// A server takes a new secret when it restarts.
	otherSecret = "the servers for %s run with another forwarding secret than this proxy: try again once both have restarted"
)

// session is a player's connection to a server, and the seat that it holds.
type session struct {
	backend Backend
	server  relay.Conn
	// release gives the seat back.
	release func()
	// throughHub is true if server is the hub's router, and there is no seat.
	throughHub bool
}

func (s *session) abandon() {
	s.server.Close()
	s.release()
}

// connect finds a server with room that answers the login. One that only takes the connection may be
// a forwarder before a dead game.
func (c *incoming) connect(ctx context.Context, route *Route) (*session, error) {
	var answered *session
	var silent []*session
	err := c.tryBackends(route, true, func(backend Backend) error {
		s, err := c.sendLogin(backend)
		if err != nil {
			logFailedLogin(ctx, route, backend, err)
			return err
		}
		err = relay.AwaitAnswer(s.server, dialTimeout)
		switch {
		case err == nil:
			answered = s
			return nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			silent = append(silent, s)
		default:
			s.abandon()
		}
		logFailedLogin(ctx, route, backend, err)
		return err
	})
	if answered == nil {
		answered = c.chooseAmongSilent(silent)
	}
	for _, s := range silent {
		if s != answered {
			s.abandon()
		}
	}
	switch {
	case answered != nil:
		return answered, nil
	case route.leadsToHub():
		return c.passToHub(route, err)
	}
	return nil, err
}

// logFailedLogin shows why a server is tried last.
func logFailedLogin(ctx context.Context, route *Route, backend Backend, cause error) {
	hasAnswered := errors.Is(cause, errEdgeFull) || errors.Is(cause, errEdgeMoving) || errors.Is(cause, errOtherSecret)
	if hasAnswered || !joinLog.Allow() {
		return
	}
	log.FromContext(ctx).Info("A server did not answer a login", "route", route.Name, "server", backend.Address, "cause", cause.Error())
}

// sendLogin sends all that the client has said to a server where it has a seat. If that fails, it gives the seat back.
func (c *incoming) sendLogin(backend Backend) (*session, error) {
	// release lasts as long as the player stays, so it must not hold on to the incoming connection or the table.
	router := c.Router
	taken := backend.seat()
	link := router.links.open(backend.Server, c.conn, addressOf(c.source), router.now())
	release := func() {
		now := router.now()
		router.seats.release(taken, now)
		router.links.close(link, now)
	}
	early, _ := c.in.Peek(c.in.Buffered())
	server, err := c.dial(backend, c.loginHandshake(backend), c.login, early)
	if err != nil {
		release()
		return nil, err
	}
	return &session{backend: backend, server: server, release: release}, nil
}

// loginHandshake is the client's own, unless the server is not to learn of a transfer.
func (c *incoming) loginHandshake(backend Backend) []byte {
	if c.handshake.Intent != mcproto.IntentTransfer || !backend.AcceptsTransfers {
		return c.frame
	}
	handshake := c.handshake
	handshake.Intent = mcproto.IntentLogin
	return handshake.Packet().Frame()
}

// tryBackends tries the best few servers in turn until use succeeds. Its errors are for the player to read.
func (c *incoming) tryBackends(route *Route, needsSeat bool, use func(Backend) error) error {
	if route == nil {
		return c.noRoute()
	}
	c.route = route.Name
	c.sawMove = c.sawMove || route.Moving
	c.result = resultUnavailable
	problem := noneReady
	if route.otherSecret {
		c.result = resultForbidden
		problem = otherSecret
	}

	untried := route.Backends
	slowTries := 0
	for range min(maxTries, len(route.Backends)) {
		if slowTries == maxDials || c.pending.isEvicted() {
			break
		}
		backend, found := c.seats.take(untried, needsSeat, route.Pack, c.now())
		if !found {
			c.result = resultFull
			problem = allFull
			break
		}
		began := time.Now()
		err := use(backend)
		if err == nil {
			return nil
		}
		if time.Since(began) >= dialTimeout {
			slowTries++
		}
		untried = slices.DeleteFunc(slices.Clone(untried), func(b Backend) bool { return b.seat() == backend.seat() })
		if errors.Is(err, errEdgeFull) {
			c.result = resultFull
			problem = allFull
			continue
		}
		c.result = resultUnavailable
		if errors.Is(err, errEdgeMoving) {
			c.sawMove = true
			continue
		}
		if errors.Is(err, errOtherSecret) {
			c.result = resultForbidden
			problem = otherSecret
			continue
		}
		problem = noneAnswer
		if needsSeat {
			c.seats.noteFailure(backend.seat(), c.now())
		}
	}
	return fmt.Errorf(problem, status.Clip(c.host, maxHost))
}

func (c *incoming) noRoute() error {
	c.route = ""
	c.result = resultUnknownHost
	if c.findBackend != nil {
		return fmt.Errorf("%s is no longer among this proxy's backends", status.Clip(c.host, maxHost))
	}
	return fmt.Errorf("unknown host name %q: check the server address", status.Clip(c.host, maxHost))
}
