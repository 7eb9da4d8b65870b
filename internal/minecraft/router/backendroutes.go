package router

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"skerry.dev/skerry/internal/minecraft/backends"
)

// findBackendFunc returns the route that a proxy has asked for, or an error for its player to read.
type findBackendFunc func(*backendTable) (*Route, error)

// errNoProxy is the same for a wrong name, a wrong token and a wrong run, so that it tells a stranger nothing.
var errNoProxy = errors.New("the router knows no running proxy with this name and forwarding secret")

// forProxy is for a sidecar of this cluster.
func (t *backendTable) forProxy(hello backends.Hello) (*Route, error) {
	id := hello.Token.ID()
	proxy := t.proxies[types.NamespacedName{Namespace: hello.Namespace, Name: hello.Proxy}]
	isThatProxy := proxy.run != "" && subtle.ConstantTimeCompare([]byte(hello.Run), []byte(proxy.run)) == 1
	if id == "" || id != proxy.forwardingID || !isThatProxy {
		return nil, errNoProxy
	}
	listed, isListed := proxy.reachable()[hello.Backend]
	if !isListed {
		return nil, fmt.Errorf("%.64q is not among the backends of the proxy %s", hello.Backend, hello.Proxy)
	}

	entry := t.entries[backendKey(hello.Namespace, hello.Backend)]
	local := emptyRoute(hubRouteName(entry.key), hello.Namespace)
	if listed.Local != nil {
		local = entry.local
	}
	route := local.forToken(id, id)
	isElsewhere := listed.Shared != nil && entry.isElsewhere(t.cluster)
	switch {
	case !isElsewhere || route.comesUpHere():
		return route, nil
	case t.isHub:
		return t.toAllCopies(entry, hello.Token, Backend.isEdge), nil
	}
	route.hubRouters = t.hubRoutersFor(entry, hello.Token)
	return route, nil
}

// hubRouteName is that of a backend which only other clusters have.
func hubRouteName(key string) string { return "Hub/" + key }

// comesUpHere is true if a player is to wait for this cluster's copy, whatever the others have.
func (r *Route) comesUpHere() bool { return !r.Moving && (r.Wake != nil || r.Starting && !r.stuck) }

// toAllCopies is a hub's route for one proxy.
func (t *backendTable) toAllCopies(entry *backendEntry, token backends.Token, comesLast func(Backend) bool) *Route {
	route := entry.gather(token, t.port).forToken(token.ID(), entry.shared.Spec.ForwardingID)
	for i, backend := range route.Backends {
		route.Backends[i].Fallback = backend.Fallback || comesLast(backend)
	}
	return route
}

func (t *backendTable) hubRoutersFor(entry *backendEntry, token backends.Token) []hubRouter {
	request := relayRequest{cluster: t.cluster, key: entry.key, token: token}
	routers := []hubRouter{}
	for _, text := range entry.shared.Spec.HubRouters {
		if address, err := netip.ParseAddr(text); err == nil {
			routers = append(routers, hubRouter{address: netip.AddrPortFrom(address, t.port), request: request})
		}
	}
	return routers
}

// forEdge is for the router of a proxy's edge, at the hub.
func (t *backendTable) forEdge(request relayRequest) (*Route, error) {
	entry := t.entries[request.key]
	if entry == nil || entry.shared == nil || !slices.Contains(entry.shared.Spec.ProxyClusters, request.cluster) {
		return nil, fmt.Errorf("the hub shares no backend %.128q with %s", request.key, request.cluster)
	}
	if request.token == "" {
		return nil, errNoProxy
	}
	// The edge has just found no room in its own copy, though its report may show some. A world may be moving there.
	isCaller := func(b Backend) bool { return b.cluster == request.cluster }
	return t.toAllCopies(entry, request.token, isCaller), nil
}

// forHub is for the hub's router, at an edge that has the backend.
func (t *backendTable) forHub(key string, token backends.Token) (*Route, error) {
	entry := t.entries[key]
	if entry == nil || !entry.offered {
		return nil, errors.New("the hub asks for a backend that is not offered")
	}
	return entry.local.forToken(token.ID(), entry.shared.Spec.ForwardingID), nil
}

// forToken returns a copy with only the servers that were started with the token's secret. Edges check that themselves.
// Only a token that is known to be valid wakes anything, or is held: any other may still be that of an old proxy and old servers.
func (r *Route) forToken(id, validID string) *Route {
	route := *r
	hasOtherSecret := func(b Backend) bool { return !b.isEdge() && b.forwardingID != id }
	route.Backends = slices.DeleteFunc(slices.Clone(r.Backends), hasOtherSecret)
	if id != validID {
		route.forbidWaiting()
	}
	someAreBarred := id != validID || len(r.Backends) > 0
	if someAreBarred && len(route.Backends) == 0 && !route.onItsWay() {
		route.forbidWaiting()
		route.otherSecret = true
	}
	return &route
}

func (r *Route) forbidWaiting() {
	r.Sleep = nil
	r.Wake = nil
	r.Starting = false
	r.Moving = false
}
