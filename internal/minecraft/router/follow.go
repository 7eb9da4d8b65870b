package router

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/requeue"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// The router faces the internet, so it can write no spec. It wakes a workload, and marks a server as occupied, through its status.
//
// +kubebuilder:rbac:roleName=skerry-router,groups=minecraft.skerry.dev,resources=minecraftservers;minecraftdeployments;minecraftstatefulsets;minecraftserverclaims;hostnamerecords;hostnamereservations;sharedbackends,verbs=list;watch
// +kubebuilder:rbac:roleName=skerry-router,groups=minecraft.skerry.dev,resources=minecraftservers/status;minecraftdeployments/status,verbs=patch
// +kubebuilder:rbac:roleName=skerry-router,groups=fleet.skerry.dev,resources=physicalinstances;cloudinstances;connectionhubs,verbs=list;watch
// +kubebuilder:rbac:roleName=skerry-router,groups=coordination.k8s.io,resources=leases,resourceNames=managed-cluster-lease,verbs=list;watch

// A large table is built less often, so that a fleet's start cannot take the router's time from its players.
const (
	// rebuildDelayFactor times the length of the last build is the delay before the next.
	rebuildDelayFactor = 50
	maxRebuildDelay    = 250 * time.Millisecond
)

// Follow keeps the routes in step with a cluster's Minecraft workloads, and on a hub with its edges' too.
// It calls loaded after each update. Call it before Serve.
func (r *Router) Follow(mgr ctrl.Manager, isHub bool, loaded func()) error {
	if err := r.setupLinkReporter(mgr); err != nil {
		return err
	}
	ends := streamEnds{client: mgr.GetClient(), isHub: isHub, hasCommands: setup.Serves(mgr, &minecraftv1.MinecraftCommand{})}
	r.findStream = ends.find
	reconciler := &tableReconciler{
		router:     r,
		client:     mgr.GetClient(),
		isHub:      isHub,
		loaded:     loaded,
		startTimes: startTimes{},

		backendStartTimes: startTimes{},
	}
	return reconciler.setupWithManager(mgr)
}

// tableReconciler builds the whole table anew on each change.
type tableReconciler struct {
	router     *Router
	client     client.Client
	isHub      bool
	loaded     func()
	startTimes startTimes
	// backendStartTimes are apart, as no host name is a backend's.
	backendStartTimes startTimes
	// lastBuild is how long that took, in nanoseconds.
	lastBuild atomic.Int64
}

func (r *tableReconciler) setupWithManager(mgr ctrl.Manager) error {
	// A cluster with no workloads sends no event, and its empty table counts as loaded too.
	atStart := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		queue.Add(ctrl.Request{})
		return nil
	})
	rebuild := setup.OneDelayed(r.rebuildDelay)
	b := setup.Controller(mgr).Named("routes").WatchesRawSource(atStart)
	for _, kind := range hostnames.Kinds() {
		b.Watches(kind, rebuild)
	}
	for _, kind := range hostnames.RuleKinds(mgr) {
		b.Watches(kind, rebuild)
	}
	if setup.Serves(mgr, &minecraftv1.SharedBackend{}) {
		b.Watches(&minecraftv1.SharedBackend{}, rebuild)
	}
	if setup.Serves(mgr, &fleetv1.ConnectionHub{}) {
		b.Watches(&fleetv1.ConnectionHub{}, rebuild)
	}
	if r.isHub {
		b.Watches(&fleetv1.PhysicalInstance{}, rebuild)
		b.Watches(&coordinationv1.Lease{}, rebuild, builder.WithPredicates(edgereport.Changed()))
	}
	return b.Complete(r)
}

func (r *tableReconciler) rebuildDelay() time.Duration {
	return min(rebuildDelayFactor*time.Duration(r.lastBuild.Load()), maxRebuildDelay)
}

// Reconcile replaces the router's table.
func (r *tableReconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	start := time.Now()
	table, forProxies, err := r.buildTables(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}
	var recheck requeue.Earliest
	recheck.After(r.startTimes.allowWakeIfStuck(table, r.router.now()))
	recheck.After(r.backendStartTimes.allowWakeIfStuck(forProxies.routes(), r.router.now()))
	r.router.setTables(table, forProxies)
	r.lastBuild.Store(int64(time.Since(start)))
	log.FromContext(ctx).V(1).Info("Replaced the routes", "hostnames", len(table), "backends", len(forProxies.entries))
	r.loaded()
	return ctrl.Result{RequeueAfter: recheck.Wait()}, nil
}

func (r *tableReconciler) buildTables(ctx context.Context) (Table, backendTable, error) {
	state, err := hostnames.Read(ctx, r.client, r.isHub)
	if err != nil {
		return nil, backendTable{}, err
	}
	inventories, err := backends.ReadWith(ctx, r.client, state.Workloads)
	if err != nil {
		return nil, backendTable{}, err
	}
	forProxies := backendTableFor(r.client, state.Workloads, inventories)
	var edges []edgereport.Edge
	if r.isHub {
		edges, err = edgereport.Edges(ctx, r.client)
		if err != nil {
			return nil, backendTable{}, fmt.Errorf("reading the edges' reports: %w", err)
		}
		forProxies.addEdges(edges)
	}
	decision := state.Decide()
	table := tableFor(r.client, state.Workloads, decision)
	table.addEdges(edges, decision, edgereport.PlayerPort)
	table.closeReserved(decision)
	return table, forProxies, nil
}

// FollowHub keeps an edge's router informed of where its hub is.
func (r *Router) FollowHub(mgr ctrl.Manager) error {
	setHub := func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
		// They are set after an error too, so that subnets which may be the hub's no longer are not trusted.
		subnets, err := edgereport.HubSubnets(ctx, mgr.GetClient())
		r.SetHub(subnets)
		if err != nil {
			return ctrl.Result{}, fmt.Errorf("reading the hub's subnets: %w", err)
		}
		log.FromContext(ctx).V(1).Info("Set the hub's subnets", "subnets", subnets)
		return ctrl.Result{}, nil
	}
	return setup.Controller(mgr).
		Named("hub-subnets").
		For(&fleetv1.CloudInstance{}).
		Complete(reconcile.Func(setHub))
}
