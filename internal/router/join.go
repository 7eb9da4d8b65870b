package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"skerry.dev/skerry/internal/mcproto"
	"skerry.dev/skerry/internal/relay"
	"skerry.dev/skerry/internal/status"
)

// wakeRetry is the pause before a wake that has had no effect is asked for again.
const wakeRetry = time.Second

const allFull = "every server for %s is full"

// join finds the player a server. Its errors are for the player to read.
func (v *visit) join(ctx context.Context) (relay.Conn, func(), error) {
	route := v.current().lookup(v.host)
	server, ended, err := v.connect(route, nil)
	if err == nil {
		return server, ended, nil
	}
	// Only a login wakes. And closing with it unread would reset the connection, and could discard the message.
	login, loginErr := mcproto.Read(v.in, mcproto.MaxHandshake)
	if loginErr == nil && login.ID == 0 && v.worthWaiting(route) {
		if server, ended, err = v.hold(ctx, login.Frame()); err == nil {
			return server, ended, nil
		}
	}
	_ = v.conn.SetDeadline(time.Now().Add(handshakeTimeout))
	_ = mcproto.RefuseLogin(v.conn, err.Error()) // A client that is already gone cannot be told.
	return nil, nil, err
}

// worthWaiting is true if the route, which has just had no seat, is asleep or starting.
func (v *visit) worthWaiting(route *Route) bool {
	return route != nil && route.Sleep != nil && (route.Wake != nil || route.Starting || v.result != resultFull)
}

// hold wakes the workload, and keeps the player waiting for it.
func (v *visit) hold(ctx context.Context, login []byte) (relay.Conn, func(), error) {
	timeout := time.NewTimer(v.Hold)
	defer timeout.Stop()
	for {
		routes := v.current()
		route := routes.lookup(v.host)
		server, ended, err := v.connect(route, login)
		if err == nil || !v.worthWaiting(route) {
			return server, ended, err
		}
		if route.Wake != nil {
			v.wake(ctx, route)
		}
		select {
		case <-routes.replaced:
			continue
		case <-time.After(wakeRetry):
			continue
		case <-timeout.C:
		case <-ctx.Done():
		}
		v.result = resultStarting
		return nil, nil, errors.New(cmp.Or(route.Sleep.StartingMessage, "The server is starting. Join again in a moment."))
	}
}

// wake does not wait. All the players who ask within wakeRetry make one request.
func (r *Router) wake(ctx context.Context, route *Route) {
	r.wakes.DoChan(route.Name, func() (any, error) {
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		wakes.WithLabelValues(route.Name).Inc()
		if err := route.Wake(ctx); err != nil {
			log.FromContext(ctx).Error(err, "Waking a workload", "route", route.Name)
		}
		time.Sleep(wakeRetry)
		return nil, nil
	})
}

// connect takes a seat, and sends its server all that the client has said: the handshake, consumed, and what is buffered.
func (v *visit) connect(route *Route, consumed []byte) (server relay.Conn, ended func(), err error) {
	err = v.eachBackend(route, true, func(backend Backend) error {
		early, _ := v.in.Peek(v.in.Buffered())
		server, err = v.dial(backend, consumed, early)
		router := v.Router
		if err != nil {
			router.seats.release(backend.seat(), router.now())
			return err
		}
		// This lasts as long as the player stays, so it must not hold on to the visit or the table.
		playing, taken := players.WithLabelValues(route.Name), backend.seat()
		playing.Inc()
		ended = func() {
			router.seats.release(taken, router.now())
			playing.Dec()
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	_ = v.conn.SetDeadline(time.Time{})
	v.result = resultJoined
	return server, ended, nil
}

// eachBackend tries the best few servers in turn until use succeeds. Its errors are for the player to read.
func (v *visit) eachBackend(route *Route, player bool, use func(Backend) error) error {
	if route == nil {
		v.route, v.result = "", resultUnknownHost
		return fmt.Errorf("unknown host name %q: check the server address", status.Clip(v.host, maxHost))
	}
	v.route, v.result = route.Name, resultUnavailable
	backends, problem := route.Backends, "no server for %s is ready: try again in a moment"
	for range min(maxDials, len(backends)) {
		backend, found := v.seats.take(backends, player, route.Pack, v.now())
		if !found {
			v.result, problem = resultFull, allFull
			break
		}
		err := use(backend)
		if err == nil {
			return nil
		}
		backends = slices.DeleteFunc(slices.Clone(backends), func(b Backend) bool { return b.seat() == backend.seat() })
		if v.result, problem = resultUnavailable, "the servers for %s do not answer: try again in a moment"; errors.Is(err, errEdgeFull) {
			v.result, problem = resultFull, allFull
		}
	}
	return fmt.Errorf(problem, status.Clip(v.host, maxHost))
}
