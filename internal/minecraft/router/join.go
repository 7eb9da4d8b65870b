package router

import (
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

// joinLog has room for any crowd of players, and keeps a flood of logins from filling the disk.
var joinLog = rate.NewLimiter(100, 10_000)

// join finds the player a server, or tells them why there is none.
func (c *incoming) join(ctx context.Context) (relay.Conn, func(), error) {
	s, err := c.findServer(ctx)
	if err != nil && c.pending.isEvicted() {
		return nil, nil, err // The connection is being closed, and err is not the cause.
	}
	if err != nil {
		_ = c.refuse(err) // A client that is already gone cannot be told.
		return nil, nil, err
	}
	return s.server, c.recordJoin(ctx, s), nil
}

func (c *incoming) refuse(reason error) error {
	_ = c.conn.SetDeadline(time.Now().Add(handshakeTimeout)) // On a closed connection, the write fails too.
	if text, isNotice := errors.AsType[notice](reason); isNotice {
		return mcproto.RefuseLoginFormatted(c.conn, string(text))
	}
	return mcproto.RefuseLogin(c.conn, reason.Error())
}

// findServer's errors are for the player to read.
func (c *incoming) findServer(ctx context.Context) (*session, error) {
	if err := c.readLogin(); err != nil {
		return nil, err
	}
	if err := c.admitLogin(); err != nil {
		return nil, err
	}
	if err := c.holdForFirstBackend(ctx); err != nil {
		return nil, err
	}
	route := c.currentRoute()
	s, err := c.connect(ctx, route)
	if err != nil && c.mayWake && c.worthWaiting(route) {
		s, err = c.hold(ctx, route)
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
	c.isLoginStart = packet.ID == 0
	// The hub may have another edge to try, so an edge holds none of its players.
	c.mayWake = c.isLoginStart && c.hubRoute == ""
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
	origin := originOf(addressOf(c.source), c.hubRoute != "" || c.fromEdge || s.throughHub)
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
