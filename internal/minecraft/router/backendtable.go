package router

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// backendTable has the routes that proxies ask for by name. No host name leads into it.
type backendTable struct {
	proxies map[types.NamespacedName]proxy
	// lists are those of the workloads with backends, by the name of their route. They are there while a proxy sleeps too.
	lists map[string]func() backends.List
	// entries are by backendKey.
	entries map[string]*backendEntry
	// cluster is this one's name, if it has a shared backend.
	cluster string
	// port is that of the other clusters' routers.
	port uint16

	isHub bool
	edges map[string]edgereport.Edge
}

// proxy is a MinecraftServer with backends.
type proxy struct {
	forwardingID string
	run          string
	reachable    func() map[string]backends.Entry
}

// backendEntry is all that a router knows of one name. Its routes are for no proxy in particular: see forToken.
type backendEntry struct {
	key       string
	namespace string
	// local is nil if this cluster has no copy, and shared if no other cluster is involved.
	local  *Route
	shared *minecraftv1.SharedBackend
	// offered is true if the hub may send players to local.
	offered bool

	// On a hub, reports are those of the edges that it has placed the backend on, and joint sums them up.
	reports []edgeReport
	joint   *Route
}

type edgeReport struct {
	edge     edgereport.Edge
	workload edgereport.Workload
}

func backendKey(namespace, name string) string { return namespace + "/" + name }

// backendTableFor leaves out the namespaces that have neither a proxy with backends nor a shared backend.
func backendTableFor(c client.Client, workloads []hostnames.Workload, inventories map[string]backends.Inventory) backendTable {
	t := backendTable{proxies: map[types.NamespacedName]proxy{}, entries: map[string]*backendEntry{}, port: edgereport.PlayerPort}
	t.lists = map[string]func() backends.List{}
	hasProxy := map[string]bool{}
	for _, w := range workloads {
		if spec := serverSpecOf(w); spec != nil && len(spec.Backends) > 0 {
			hasProxy[w.GetNamespace()] = true
			t.lists[routeName(w)] = sync.OnceValue(func() backends.List { return inventories[w.GetNamespace()].ListFor(spec) })
		}
		server, isServer := w.(*minecraftv1.MinecraftServer)
		if !isServer || len(server.Spec.Backends)+len(server.Status.Backends) == 0 {
			continue
		}
		hasProxy[server.Namespace] = true
		t.proxies[client.ObjectKeyFromObject(server)] = proxy{
			forwardingID: server.Status.ForwardingID,
			run:          server.Status.Run,
			reachable:    sync.OnceValue(func() map[string]backends.Entry { return inventories[server.Namespace].Reachable(server) }),
		}
	}

	servers := sync.OnceValue(func() serverIndex { return indexServers(withoutDeleted(workloads)) })
	for namespace, inventory := range inventories {
		if !hasProxy[namespace] && len(inventory.Shared) == 0 {
			continue
		}
		for name, local := range inventory.Holders() {
			t.entry(namespace, name).local = servers().routeTo(c, local)
		}
		for _, shared := range inventory.Shared {
			t.cluster = inventory.Cluster
			t.entry(namespace, shared.Name).share(shared, inventory.Cluster)
		}
	}
	return t
}

func (t *backendTable) entry(namespace, name string) *backendEntry {
	key := backendKey(namespace, name)
	if t.entries[key] == nil {
		t.entries[key] = &backendEntry{key: key, namespace: namespace}
	}
	return t.entries[key]
}

func (e *backendEntry) share(shared *minecraftv1.SharedBackend, cluster string) {
	e.shared = shared
	if e.local == nil {
		return
	}
	e.offered = slices.Contains(shared.Spec.Clusters, cluster) && !e.local.LocalOnly
	e.local.alsoElsewhere = e.isElsewhere(cluster)
}

func (e *backendEntry) isElsewhere(own string) bool {
	return slices.ContainsFunc(e.shared.Spec.Clusters, func(cluster string) bool { return cluster != own })
}

// addEdges makes it a hub's. An edge's word alone gives it no backend, or it could take any proxy's players and token.
func (t *backendTable) addEdges(edges []edgereport.Edge) {
	t.isHub = true
	t.edges = map[string]edgereport.Edge{}
	for _, edge := range edges {
		t.edges[edge.Name] = edge
		for _, w := range edge.Backends {
			entry := t.entries[backendKey(w.Namespace, w.Backend)]
			isPlaced := entry != nil && entry.shared != nil && slices.Contains(entry.shared.Spec.Clusters, edge.Name)
			if isPlaced {
				entry.reports = append(entry.reports, edgeReport{edge, w})
			}
		}
	}
	for _, entry := range t.entries {
		if entry.shared != nil {
			entry.joint = entry.gather("", t.port)
		}
	}
}

// gather returns the route to all clusters that have the backend. It shows the token to the edges.
func (e *backendEntry) gather(token backends.Token, port uint16) *Route {
	var own *Route
	if e.offered {
		own = e.local
	}
	joint := newJointRoute(EdgeRoute(e.key), own, e.namespace)
	joint.token = token
	for _, report := range e.reports {
		joint.add(report.edge, report.workload, e.key, port)
	}
	route := joint.finish()
	if e.joint != nil && e.joint.stuck {
		route.markStuck()
	}
	return route
}

// routes returns every route under a key that no host name is.
func (t *backendTable) routes() Table {
	routes := Table{}
	for key, entry := range t.entries {
		if entry.local != nil {
			routes["local "+key] = entry.local
		}
		if entry.joint != nil {
			routes["joint "+key] = entry.joint
		}
	}
	return routes
}

// serverIndex finds the servers of a backend.
type serverIndex struct {
	groups serverGroups
	byName map[types.NamespacedName]*minecraftv1.MinecraftServer
}

func indexServers(workloads []hostnames.Workload) serverIndex {
	index := serverIndex{groups: groupServers(workloads), byName: map[types.NamespacedName]*minecraftv1.MinecraftServer{}}
	for _, w := range workloads {
		if server, isServer := w.(*minecraftv1.MinecraftServer); isServer {
			index.byName[client.ObjectKeyFromObject(server)] = server
		}
	}
	return index
}

// routeTo leads nowhere for a workload that is being deleted, and for a member that is yet to be made.
func (i serverIndex) routeTo(c client.Client, local backends.Local) *Route {
	workload := local.Workload
	nowhere := emptyRoute(routeName(workload), workload.GetNamespace())
	if workload.GetDeletionTimestamp() != nil {
		return nowhere
	}
	if _, isMember := workload.(*minecraftv1.MinecraftStatefulSet); isMember {
		member := i.byName[types.NamespacedName{Namespace: workload.GetNamespace(), Name: local.Name}]
		if member == nil || !local.Has(member) {
			return nowhere
		}
		workload = member
	}
	target := targetOf(workload, i.groups)
	target.forProxies = true
	route := target.route(c, workload)
	route.LocalOnly = isLocalOnly(local.Workload)
	// A host name of the same workload must not repeat its last answer to a proxy.
	route.instance = "backend/" + route.instance
	return route
}
