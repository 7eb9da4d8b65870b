package router

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

// wakeRetry is the pause before a wake that has had no effect is asked for again.
const wakeRetry = time.Second

// notice tells a player why the wait is over. It may be the owner's text, with formatting codes.
type notice string

func (n notice) Error() string { return string(n) }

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

// onItsWay is true while there is a start or a move to wait for, and not only a server that has failed.
func (r *Route) onItsWay() bool { return r != nil && (r.Wake != nil || r.Starting || r.Moving) }

// hold wakes the workload if it sleeps, and keeps the player waiting for it.
func (c *incoming) hold(ctx context.Context, route *Route) (*session, error) {
	if route != nil && !route.whitelist.admits(c.player) {
		c.result = resultNotListed
		return nil, errNotListed
	}
	if !c.canKeepAlive() {
		return c.awaitServer(ctx, c.Hold, nil)
	}
	keepAlive := c.startKeepAlive()
	s, err := c.awaitServer(ctx, c.LongHold, keepAlive.ended)
	lost := keepAlive.stop()
	if lost == nil {
		return s, err
	}
	log.FromContext(ctx).V(1).Info("A held player has left, or does not answer", "client", c.source.String(), "cause", lost.Error())
	if s != nil {
		s.abandon()
	}
	c.result = resultStarting
	return nil, c.comeBackLater(c.currentRoute())
}

// awaitServer waits for Hold, and up to limit for as long as the workload is on its way. It ends early if lost is closed.
func (c *incoming) awaitServer(ctx context.Context, limit time.Duration, lost <-chan struct{}) (*session, error) {
	end := time.Now().Add(limit)
	timeout := time.NewTimer(c.Hold)
	defer timeout.Stop()
	for {
		routes := c.current()
		route := c.routeIn(routes)
		s, err := c.connect(ctx, route)
		if err == nil || !c.worthWaiting(route) {
			return s, err
		}
		if route != nil && route.Wake != nil {
			c.wake(ctx, route, c.player)
		}
		if route.onItsWay() {
			// Even a short Hold has to last until the next look.
			grace := max(c.Hold, 2*wakeRetry)
			timeout.Reset(min(grace, time.Until(end)))
		}
		select {
		case <-routes.replaced:
			if time.Now().Before(end) {
				continue
			}
		case <-time.After(wakeRetry):
			continue
		case <-timeout.C:
		case <-lost:
		case <-c.pending.evicted:
		case <-ctx.Done():
		}
		c.result = resultStarting
		return nil, c.comeBackLater(route)
	}
}

func (c *incoming) comeBackLater(route *Route) notice {
	const starting = "The server is starting. Join again in a moment."
	switch {
	case c.sawMove:
		return "The server is moving. Join again in a moment."
	case route == nil || route.Sleep == nil:
		return starting
	}
	return notice(cmp.Or(route.Sleep.StartingMessage, starting))
}

// wake does not wait. All the players who ask within wakeRetry make one request.
func (r *Router) wake(ctx context.Context, route *Route, player string) {
	r.wakes.DoChan(route.Name, func() (any, error) {
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		wakes.WithLabelValues(route.Name).Inc()
		log.FromContext(ctx).Info("Asking a workload to wake", "route", route.Name)
		if err := route.Wake(ctx, player); err != nil {
			log.FromContext(ctx).Error(err, "Waking a workload", "route", route.Name)
		}
		time.Sleep(wakeRetry)
		return nil, nil
	})
}
