package router

import (
	"bufio"
	"cmp"
	"sync"
	"time"

	utilcache "k8s.io/apimachinery/pkg/util/cache"

	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/relay"
)

// The router's own answers have these in place of a game version.
const (
	// VersionName marks one that gives the reason for having no server.
	VersionName = "Skerry router"
	// AsleepName marks that of a workload that sleeps or is waking.
	AsleepName = "Asleep"
	// MovingName marks that of a server whose world is between two clusters.
	MovingName = "Moving"
)

// maxAsked bounds the servers of a fixed route that one list ping is passed to.
const maxAsked = 16

// recentStatuses keeps a few routes' answers for a moment.
type recentStatuses struct {
	once    sync.Once
	byRoute *utilcache.LRUExpireCache
}

const (
	maxRecent  = 64
	recentTime = time.Second
)

func (r *recentStatuses) cache() *utilcache.LRUExpireCache {
	r.once.Do(func() { r.byRoute = utilcache.NewLRUExpireCache(maxRecent) })
	return r.byRoute
}

// listEntry answers a list ping. An address that may stand for many clients is not refused once it is over its rate:
// it gets a recent answer, which costs the servers nothing.
func (c *incoming) listEntry(route *Route) (mcproto.Status, error) {
	if !c.shared || route == nil {
		return c.status(route)
	}
	if err := c.charge(allowance{purpose: forPings}); err == nil {
		return c.status(route)
	}
	if recent, found := c.recent.cache().Get(route); found {
		c.route = route.Name
		c.result = resultRateLimited
		return recent.(mcproto.Status), nil
	}
	answer, err := c.status(route)
	c.recent.cache().Add(route, answer, recentTime)
	return answer, err
}

// status returns one server's answer with the counts of all. If there is none, the answer says why. It never wakes anything.
func (c *incoming) status(route *Route) (answer mcproto.Status, err error) {
	var asked Backend
	err = c.tryBackends(route, false, func(backend Backend) (err error) {
		asked = backend
		answer, err = c.ping(backend)
		return err
	})
	switch {
	case err == nil:
		fromEdgeRouter := asked.isEdge() && (answer.Version.Name == AsleepName || answer.Version.Name == MovingName)
		if !fromEdgeRouter {
			c.lastStatuses.remember(route, answer)
		}
		if answer.Players != nil {
			answer.Players = c.totalPlayers(route, asked, *answer.Players)
		}
	case route != nil && route.Sleep != nil && route.Wake != nil:
		answer = c.absentStatus(route, AsleepName, cmp.Or(route.Sleep.MOTD, "Asleep. Join to wake it."))
	case c.sawMove:
		answer = c.absentStatus(route, MovingName, "The server is moving.")
	case route != nil && route.Starting:
		answer = c.absentStatus(route, AsleepName, cmp.Or(route.Sleep.StartingMessage, "The server is starting."))
	default:
		return c.ownStatus(VersionName, err.Error()), err
	}
	c.result = resultPing
	return answer, nil
}

// absentStatus stands in for a workload that will be back.
func (c *incoming) absentStatus(route *Route, versionName, motd string) mcproto.Status {
	last, found := c.lastStatuses.recall(route)
	if !found {
		last = c.ownStatus(versionName, motd)
	}
	last.Players = &mcproto.Players{}
	return last.Relabelled(versionName, motd)
}

func (c *incoming) ownStatus(versionName, description string) mcproto.Status {
	return mcproto.Status{
		Version:     mcproto.Version{Name: versionName, Protocol: c.handshake.Protocol},
		Players:     &mcproto.Players{},
		Description: mcproto.Chat(description),
	}
}

// ping asks a server for its status, with the client's own handshake.
func (c *incoming) ping(backend Backend) (mcproto.Status, error) {
	frame := c.frame
	if c.handshake.Intent != mcproto.IntentStatus {
		handshake := c.handshake
		handshake.Intent = mcproto.IntentStatus
		frame = handshake.Packet().Frame()
	}
	server, err := c.dial(backend, frame, mcproto.StatusRequest())
	if err != nil {
		return mcproto.Status{}, err
	}
	return readStatus(server, dialTimeout)
}

// readStatus closes the connection.
func readStatus(server relay.Conn, timeout time.Duration) (mcproto.Status, error) {
	defer server.Close()
	_ = server.SetReadDeadline(time.Now().Add(timeout)) // On a closed connection, the read fails too.
	return mcproto.ReadStatus(bufio.NewReader(server))
}

// totalPlayers adds the other servers' counts to the fresh ones of the server that was asked.
func (c *incoming) totalPlayers(route *Route, asked Backend, fresh mcproto.Players) *mcproto.Players {
	if route.Players != nil {
		return &mcproto.Players{
			Online: route.Players.Online - asked.Players + fresh.Online,
			Max:    cmp.Or(route.Players.Max, fresh.Max),
		}
	}
	var mu sync.Mutex
	var pings sync.WaitGroup
	for _, backend := range route.Backends[:min(len(route.Backends), maxAsked)] {
		if backend.Address == asked.Address {
			continue
		}
		pings.Go(func() {
			answer, err := c.ping(backend)
			if err != nil || answer.Players == nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			fresh.Online += answer.Players.Online
			fresh.Max += answer.Players.Max
		})
	}
	pings.Wait()
	return &fresh
}
