package router

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/requeue"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// addEdges makes the hub's own table lead to the edges too. An edge's word alone gives it no name, or it could
// take anyone's players.
func (t Table) addEdges(edges []edgereport.Edge, decision hostnames.Decision, port uint16) {
	joint := map[string]*jointRoute{}
	for _, edge := range edges {
		allowed := allowedNamesOf(edge)
		for _, w := range edge.Workloads {
			for _, name := range w.Hostnames {
				entry := allowed.entryFor(name, w.Namespace, decision)
				if entry == "" {
					continue
				}
				if joint[name] == nil {
					joint[name] = newJointRoute(EdgeRoute(entry), t[name], w.Namespace)
					joint[name].instance = cmp.Or(joint[name].instance, name)
				}
				joint[name].add(edge, w, name, port)
			}
		}
	}
	for name, route := range joint {
		t[name] = route.finish()
	}
}

// allowedNames are the names that the hub has given one edge.
type allowedNames struct {
	placed   []fleetv1.PlacedHostname
	patterns Table
}

func allowedNamesOf(edge edgereport.Edge) allowedNames {
	allowed := allowedNames{placed: edge.Status.Hostnames, patterns: Table{}}
	for _, pattern := range edge.Spec.Hostnames {
		allowed.patterns[pattern.Canonical()] = &Route{Name: pattern.Canonical()}
	}
	return allowed
}

// entryFor returns the entry that allows a name, or nothing. A pattern never gives one that is routed without it,
// as the namespace is only the edge's word.
func (a allowedNames) entryFor(name, namespace string, decision hostnames.Decision) string {
	holder := decision.Holders[name]
	isPlaced := func(placed fleetv1.PlacedHostname) bool {
		return placed.Name == name && placed.Namespace == namespace && !placed.HeldOnly
	}
	if holder.Namespace == namespace && slices.ContainsFunc(a.placed, isPlaced) {
		return name
	}
	pattern := a.patterns.lookup(name)
	if pattern != nil && !holder.Routed && decision.Allows(name, namespace) {
		return pattern.Name
	}
	return ""
}

// jointRoute gathers all the clusters that serve one host name, or one backend.
type jointRoute struct {
	Route
	// wakeOwn is set if the hub has something to wake itself.
	wakeOwn  wakeFunc
	sleepers []Backend
	edges    sets.Set[string]
	// token is set if the route is for a proxy.
	token backends.Token
}

// newJointRoute starts from a copy of the hub's own route, if it has one for that namespace.
func newJointRoute(name string, own *Route, namespace string) *jointRoute {
	j := &jointRoute{Route: *emptyRoute(name, namespace), edges: sets.New[string]()}
	if own != nil && own.namespace == namespace {
		j.Route = *own
		j.Players = new(*own.Players)
		j.Backends = slices.Clone(own.Backends)
	}
	// With no workload of the hub's own, the edges alone say who may wait.
	if j.instance == "" {
		j.whitelist = &whitelist{}
	}
	return j
}

func (j *jointRoute) add(edge edgereport.Edge, w edgereport.Workload, name string, port uint16) {
	if j.edges.Has(edge.Name) {
		return
	}
	j.edges.Insert(edge.Name)

	// One router there takes all of a name's players, so that its count of seats is whole.
	router := edge.Routers[crc32.ChecksumIEEE([]byte(name))%uint32(len(edge.Routers))]
	// Without its agent, an edge's figures are old.
	upToDate := status.ReadyOf(edge.PhysicalInstance).OK
	backend := Backend{
		Address:       netip.AddrPortFrom(router, port).String(),
		Players:       clampCount(w.Players),
		MaxPlayers:    clampCount(w.Players) + clampCount(w.Free),
		Fallback:      !upToDate,
		ProxyProtocol: true,
		Hostname:      name,
		cluster:       edge.Name,
		token:         j.token,
	}
	j.whitelist = j.whitelist.withEdge(backend, w.Whitelist)
	j.Players.Online += backend.Players
	j.Players.Max += clampCount(w.MaxPlayers)
	if backend.MaxPlayers > 0 {
		j.Backends = append(j.Backends, backend)
	}

	if !upToDate {
		return
	}
	j.Moving = j.Moving || w.Moving
	if w.Sleep == nil {
		return
	}
	j.Sleep = cmp.Or(j.Sleep, w.Sleep)
	j.Starting = j.Starting || w.Starting
	if w.Wakeable {
		j.sleepers = append(j.sleepers, backend)
	}
}

func clampCount(reported int32) int32 { return min(max(reported, 0), manySlots) }

// finish has one cluster woken at a time, as each is needed.
func (j *jointRoute) finish() *Route {
	if len(j.sleepers) > 0 {
		j.wakeOwn = j.Wake
		j.Wake = j.wakeOne
	}
	if j.Starting {
		j.wakeAnother = j.Wake
		j.Wake = nil
	}
	return &j.Route
}

// wakeOne stops at the first cluster that takes the request, the hub before its edges. If none does, it returns the last error.
func (j *jointRoute) wakeOne(ctx context.Context, player string) error {
	var err error
	if j.wakeOwn != nil {
		err = j.wakeOwn(ctx, player)
		if !errors.Is(err, errNotListed) {
			return err
		}
	}
	failures := 0
	for _, edge := range j.sleepers[:min(len(j.sleepers), maxTries)] {
		err = askEdgeAbout(edge, requestWake, player)
		if !errors.Is(err, errNotListed) {
			failures++
		}
		if err == nil || failures == maxDials {
			break
		}
	}
	return err
}

// startTimeout is how long one cluster that is starting keeps the others asleep.
const startTimeout = 2 * time.Minute

// startTimes has since when each name has been waiting for a cluster to start.
type startTimes map[string]time.Time

// allowWakeIfStuck lets another cluster be woken where one seems stuck, and returns the time until that may be so, or zero.
func (s startTimes) allowWakeIfStuck(t Table, now time.Time) time.Duration {
	maps.DeleteFunc(s, func(name string, _ time.Time) bool { return t[name] == nil || !t[name].keepsOthersWaiting() })
	var recheck requeue.Earliest
	for name, route := range t {
		if !route.keepsOthersWaiting() {
			continue
		}
		s[name] = cmp.Or(s[name], now)
		stuck := recheck.Passed(now, s[name].Add(startTimeout))
		if stuck {
			route.markStuck()
		}
	}
	return recheck.Wait()
}

func (r *Route) keepsOthersWaiting() bool {
	return r.wakeAnother != nil || r.alsoElsewhere && r.Starting
}

func (r *Route) markStuck() {
	r.stuck = true
	if r.wakeAnother != nil {
		r.Wake = r.wakeAnother
	}
}
