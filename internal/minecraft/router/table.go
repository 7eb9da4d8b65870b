package router

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/hostnames"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

// Table holds the routes by canonical host name, which may begin with "*".
type Table map[string]*Route

// Route is where the players of a workload go.
type Route struct {
	// Name is the workload's, for metrics.
	Name string
	// Backends take players. There may be none.
	Backends []Backend
	// Pack fills one server before the next. Spreading would keep an autoscaler from ever finding one empty.
	Pack bool
	// Players sums up all the workload's servers. If it is nil, the backends are asked.
	Players *mcproto.Players
	// Sleep is set if the workload can sleep. Its players are then held while it starts.
	Sleep *minecraftv1.Sleep
	// Wake is set while there is something to wake.
	Wake wakeFunc
	// Starting is true while a workload that can sleep has a server on its way up.
	Starting bool
	// Moving is true while a server's world is between two clusters. Players are held then too.
	Moving bool
	// LocalOnly keeps the route from the hub's router.
	LocalOnly bool

	// namespace is the one that holds the route's names.
	namespace string
	// instance tells apart the workloads that share a Name, at once or in turn.
	instance string
	// wakeAnother takes the place of Wake if what is starting takes too long.
	wakeAnother wakeFunc
	// whitelist is nil if anyone may wake the workload, and wait for it.
	whitelist *whitelist

	// alsoElsewhere marks this cluster's copy of a backend that others have too.
	alsoElsewhere bool
	// stuck is true once a start has taken so long that other clusters are turned to.
	stuck bool
	// hubRouters is nil unless a proxy's player goes on to the hub when there is no server here.
	hubRouters []hubRouter
	// otherSecret is true if the route has no server because of the proxy's forwarding secret.
	otherSecret bool
}

// wakeFunc wakes a workload for a player. It returns errNotListed if its whitelist lacks them.
type wakeFunc = func(ctx context.Context, player string) error

// Backend is a server that takes players.
type Backend struct {
	Address string
	Players int32
	// MaxPlayers is zero if the limit is not known.
	MaxPlayers int32
	// Fallback marks a server of an older revision, or on a cordoned node. It is used once the others are full.
	Fallback      bool
	ProxyProtocol bool
	// AcceptsTransfers has a transferred player passed on as any other, so that the game needs no setting and no restart.
	AcceptsTransfers bool
	// Hostname is set if the backend is an edge's router, and names the route there.
	Hostname string
	// Server is set if the backend is a MinecraftServer.
	Server types.NamespacedName

	// forwardingID is that of a server behind a proxy.
	forwardingID string
	// cluster is set if the backend is an edge's router.
	cluster string
	// token is the proxy's, if the backend is an edge's router and Hostname is a backendKey.
	token backends.Token
}

func (b Backend) isEdge() bool { return b.Hostname != "" }

// seat tells the backends apart. An edge's router is one for each of its routes.
type seat struct{ address, hostname string }

func (b Backend) seat() seat { return seat{b.Address, b.Hostname} }

// lookup returns the route of the host itself, or else that of the longest wildcard that matches, or nil.
func (t Table) lookup(host string) *Route {
	if route, found := hostnames.Closest(t, host); found {
		return route
	}
	return t["*"]
}

// ParseRoutes builds a table from HOST=ADDRESS pairs. A host may be given several times.
func ParseRoutes(routes []string, proxyProtocol bool) (Table, error) {
	table := Table{}
	for _, route := range routes {
		hostText, addressText, _ := strings.Cut(route, "=")
		host := minecraftv1.Hostname(strings.TrimSpace(hostText)).Canonical()
		address, err := mcproto.WithPort(addressText)
		if err != nil || !isHostPattern(host) {
			return nil, fmt.Errorf(
				"the route %q is not HOST=ADDRESS, as in play.example.com=10.0.0.5:25565, where HOST may be *.example.com or *", route)
		}
		if table[host] == nil {
			table[host] = &Route{Name: host}
		}
		table[host].Backends = append(table[host].Backends, Backend{Address: address, ProxyProtocol: proxyProtocol})
	}
	return table, nil
}

// isHostPattern allows a "*" only as the whole of the first label.
func isHostPattern(host string) bool {
	if host == "*" {
		return true
	}
	return host != "" && !strings.Contains(strings.TrimPrefix(host, "*."), "*")
}
