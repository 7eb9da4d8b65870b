package router

import (
	"context"
	"slices"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// serverSpecOf is nil for a claim.
func serverSpecOf(workload hostnames.Workload) *minecraftv1.MinecraftServerSpec {
	switch w := workload.(type) {
	case *minecraftv1.MinecraftDeployment:
		return &w.Spec.Template.Spec
	case *minecraftv1.MinecraftStatefulSet:
		return &w.Spec.Template.Spec
	case *minecraftv1.MinecraftServer:
		return &w.Spec
	}
	return nil
}

// firstToWaitFor returns the key of the backend that a proxy would keep a joining player waiting for. It is empty if
// there is none, and if that is up to another cluster.
func (t *backendTable) firstToWaitFor(proxy *Route, host, player string) string {
	lookUp := t.lists[proxy.Name]
	if lookUp == nil {
		return ""
	}
	list := lookUp()
	for _, name := range list.TriedFirst(host) {
		listed := list.Entries[name]
		if listed.Local == nil {
			return ""
		}
		entry := t.entries[backendKey(proxy.namespace, name)]
		isElsewhere := listed.Shared != nil && entry.isElsewhere(t.cluster)
		switch {
		case len(entry.local.Backends) > 0, isElsewhere && !entry.local.comesUpHere():
			return ""
		case entry.local.onItsWay() && entry.local.whitelist.has(player):
			return entry.key
		}
	}
	return ""
}

// holdForFirstBackend keeps a player from a proxy until the server that it will send them to is up.
// A proxy says nothing to a player while it waits for their first server, so the game would give up.
func (c *incoming) holdForFirstBackend(ctx context.Context) error {
	routes := c.current()
	isPlayer := c.findBackend == nil && c.isLoginStart
	if !isPlayer || len(routes.backends.lists) == 0 || !c.canKeepAlive() {
		return nil
	}
	proxy := c.routeIn(routes)
	if !c.getsProxyHere(proxy) {
		return nil
	}
	key := routes.backends.firstToWaitFor(proxy, c.host, c.player)
	if key == "" {
		return nil
	}
	c.route = proxy.Name
	if c.hubRoute != "" {
		// The hub cannot know that there is something to wait for. From here on it only copies bytes.
		c.takenFromHub = true
		_ = c.answerRouter(answerTaken) // If the hub has gone, the keep-alive finds that out.
	}
	if len(proxy.Backends) == 0 && proxy.Wake != nil {
		c.wake(ctx, proxy, c.player)
	}
	keepAlive := c.startKeepAlive()
	waitIsOver := c.awaitStart(ctx, key, keepAlive.ended)
	lost := keepAlive.stop()
	if waitIsOver && lost == nil {
		return nil
	}
	c.result = resultStarting
	return c.comeBackLater(c.current().backends.localRoute(key))
}

// getsProxyHere is false if the player may go on to another cluster's proxy, or find none.
func (c *incoming) getsProxyHere(proxy *Route) bool {
	if proxy == nil || slices.ContainsFunc(proxy.Backends, Backend.isEdge) {
		return false
	}
	return proxy.describe().Free > 0 || c.mayWake && proxy.onItsWay()
}

// awaitStart wakes a backend, and returns true once it is up, or no longer on its way. The proxy then decides where the player goes.
func (c *incoming) awaitStart(ctx context.Context, key string, lost <-chan struct{}) bool {
	timeout := time.NewTimer(c.LongHold)
	defer timeout.Stop()
	for {
		routes := c.current()
		backend := routes.backends.localRoute(key)
		if !backend.onItsWay() || len(backend.Backends) > 0 {
			return true
		}
		if backend.Wake != nil {
			c.wake(ctx, backend, c.player)
		}
		select {
		case <-routes.replaced:
			continue
		case <-time.After(wakeRetry):
			continue
		case <-timeout.C:
		case <-lost:
		case <-c.pending.evicted:
		case <-ctx.Done():
		}
		return false
	}
}

// localRoute is nil if this cluster has no copy of the backend.
func (t *backendTable) localRoute(key string) *Route {
	if entry := t.entries[key]; entry != nil {
		return entry.local
	}
	return nil
}
