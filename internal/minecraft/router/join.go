package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/relay"
)

// wakeRetry is the pause before a wake that has had no effect is asked for again.
const wakeRetry = time.Second

// joinLog has room for any crowd of players, and keeps a flood of logins from filling the disk.
var joinLog = rate.NewLimiter(100, 10_000)

// join finds the player a server, or tells them why there is none.
func (c *incoming) join(ctx context.Context) (relay.Conn, func(), error) {
	s, err := c.findServer(ctx)
	if err != nil && c.pending.isEvicted() {
		return nil, nil, err // The connection is being closed, and err is not the cause.
	}
	if err != nil {
		_ = c.conn.SetDeadline(time.Now().Add(handshakeTimeout))
		_ = mcproto.RefuseLogin(c.conn, err.Error()) // A client that is already gone cannot be told.
		return nil, nil, err
	}
	return s.server, c.recordJoin(ctx, s), nil
}

// findServer's errors are for the player to read.
func (c *incoming) findServer(ctx context.Context) (*session, error) {
	if err := c.readLogin(); err != nil {
		return nil, err
	}
	if err := c.admitLogin(); err != nil {
		return nil, err
	}
	route := c.currentRoute()
	s, err := c.connect(ctx, route)
	if err != nil && c.mayWake && c.worthWaiting(route) {
		s, err = c.hold(ctx)
	}
	if err != nil && c.result == resultFull {
		s = c.reclaim(ctx)
	}
	if s == nil {
		return nil, err
	}
	return s, nil
}

// readLogin comes before any seat is taken, and shares the handshake's time.
func (c *incoming) readLogin() error {
	packet, err := mcproto.Read(c.in, mcproto.MaxHandshake)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("no login within %s", handshakeTimeout)
	}
	if err != nil {
		return fmt.Errorf("no login after the handshake: %w", err)
	}
	c.login = packet.Frame()
	c.loggedInAt = time.Now()
	c.player = status.Clip(packet.Fields().Text(), maxHost)
	// The hub may have another edge to try, so an edge holds none of its players.
	c.mayWake = packet.ID == 0 && c.hubRoute == ""
	c.pending.loggedIn.Store(true)
	return nil
}

// recordJoin returns what to call when the player has left.
func (c *incoming) recordJoin(ctx context.Context, s *session) (ended func()) {
	_ = c.conn.SetDeadline(time.Time{})
	c.result = resultJoined
	if joinLog.Allow() {
		log.FromContext(ctx).Info("A player joined", "client", c.source.String(), "player", c.player,
			"host", status.Clip(c.host, maxHost), "route", c.route, "server", s.backend.Address)
	}
	origin := originOf(addressOf(c.source), c.hubRoute != "")
	playing := players.WithLabelValues(c.route)
	fromOrigin := playersByOrigin.WithLabelValues(c.route, origin)
	playing.Inc()
	fromOrigin.Inc()
	release := s.release // The session need not outlive the join.
	return func() {
		release()
		fromOrigin.Dec()
		playing.Dec()
	}
}

// worthWaiting is true if the route, which has just had no seat, is asleep, starting or moving.
func (c *incoming) worthWaiting(route *Route) bool {
	isMoving := route != nil && route.Moving
	if isMoving || c.sawMove && c.result != resultFull {
		return true
	}
	if route == nil || route.Sleep == nil {
		return false
	}
	return route.Wake != nil || route.Starting || c.result != resultFull
}

// hold wakes the workload if it sleeps, and keeps the player waiting for it.
func (c *incoming) hold(ctx context.Context) (*session, error) {
	timeout := time.NewTimer(c.Hold)
	defer timeout.Stop()
	for {
		routes := c.current()
		route := routes.lookup(c.host)
		s, err := c.connect(ctx, route)
		if err == nil || !c.worthWaiting(route) {
			return s, err
		}
		if route != nil && route.Wake != nil {
			c.wake(ctx, route)
		}
		select {
		case <-routes.replaced:
			continue
		case <-time.After(wakeRetry):
			continue
		case <-timeout.C:
		case <-c.pending.evicted:
		case <-ctx.Done():
		}
		c.result = resultStarting
		if c.sawMove {
			return nil, errors.New("The server is moving. Join again in a moment.") //nolint:revive,staticcheck // It is for a player.
		}
		return nil, errors.New(cmp.Or(route.Sleep.StartingMessage, "The server is starting. Join again in a moment."))
	}
}

// wake does not wait. All the players who ask within wakeRetry make one request.
func (r *Router) wake(ctx context.Context, route *Route) {
	r.wakes.DoChan(route.Name, func() (any, error) {
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		wakes.WithLabelValues(route.Name).Inc()
		log.FromContext(ctx).Info("Asking a workload to wake", "route", route.Name)
		if err := route.Wake(ctx); err != nil {
			log.FromContext(ctx).Error(err, "Waking a workload", "route", route.Name)
		}
		time.Sleep(wakeRetry)
		return nil, nil
	})
}
