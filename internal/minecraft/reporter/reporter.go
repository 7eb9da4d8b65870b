// Package reporter tells the hub where an edge's routers are, and how many players its games have room for.
package reporter

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/hublink"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=sharedbackends,verbs=list;watch

const (
	// batchDelay lets one report answer a burst of joins.
	batchDelay = 500 * time.Millisecond
	// resendInterval covers a lease that was made anew.
	resendInterval = 5 * time.Minute
	maxRetryDelay  = 10 * time.Second
)

// Reporter keeps an edge's report on its lease.
type Reporter struct {
	// Workloads describes the cluster's games.
	Workloads func(hostnames.State) []edgereport.Workload
	// Backends describes those that it shares with other clusters' proxies.
	Backends func([]hostnames.Workload, map[string]backends.Inventory) []edgereport.Workload
	Clock    clock.PassiveClock

	client      client.Reader
	routerPods  client.Reader
	localConfig *rest.Config
	// sentDigest is that of the report which the hub is known to have.
	sentDigest string
	sentAt     time.Time
}

// SetupWithManager registers the reporter. On a hub it does nothing.
func (r *Reporter) SetupWithManager(mgr ctrl.Manager) error {
	routerPods, err := cacheRouterPods(mgr)
	if err != nil {
		return err
	}
	r.routerPods = routerPods
	r.client = mgr.GetClient()
	r.localConfig = rest.CopyConfig(mgr.GetConfig())
	enqueue := setup.OneDelayed(func() time.Duration { return batchDelay })
	b := setup.Controller(mgr).
		Named("offer").
		WithOptions(controller.Options{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](batchDelay, maxRetryDelay),
		}).
		Watches(&fleetv1.ConnectionHub{}, enqueue).
		Watches(&fleetv1.SubmarinerOperator{}, enqueue).
		Watches(&corev1.Secret{}, enqueue).
		WatchesRawSource(source.Kind[client.Object](routerPods, &corev1.Pod{}, enqueue))
	for _, kind := range hostnames.Kinds() {
		b.Watches(kind, enqueue)
	}
	for _, kind := range hostnames.RuleKinds(mgr) {
		b.Watches(kind, enqueue)
	}
	if setup.Serves(mgr, &minecraftv1.SharedBackend{}) {
		b.Watches(&minecraftv1.SharedBackend{}, enqueue)
	}
	return b.Complete(r)
}

// Reconcile sends the report if it has changed.
func (r *Reporter) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	hub := &fleetv1.ConnectionHub{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: fleetv1.ConnectionHubName}, hub); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	isConnectedEdge := hub.Spec.Hub != nil && status.ReadyOf(hub).OK
	if !isConnectedEdge {
		return ctrl.Result{}, nil
	}

	target := hublink.TargetOf(ctx, r.client, hub, r.localConfig)
	annotations, err := r.leaseAnnotations(ctx, hub)
	if err != nil {
		return ctrl.Result{}, err
	}
	if target.Config == nil {
		log.FromContext(ctx).V(1).Info("Holding the edge report back, as there is no credential for the hub")
		return ctrl.Result{}, nil
	}
	if err := r.sendIfDue(ctx, target.Config, target.Namespace, annotations); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: resendInterval}, nil
}

func (r *Reporter) sendIfDue(ctx context.Context, hubConfig *rest.Config, namespace string, annotations map[string]string) error {
	digest := names.Hash(32, annotations, hubConfig.BearerToken)
	if digest == r.sentDigest && r.Clock.Since(r.sentAt) < resendInterval {
		return nil
	}
	// A request that failed may have arrived.
	r.sentDigest = ""
	if err := registration.Annotate(ctx, hubConfig, namespace, annotations); err != nil {
		return fmt.Errorf("sending the edge report: %w", err)
	}
	r.sentDigest = digest
	r.sentAt = r.Clock.Now()
	log.FromContext(ctx).V(1).Info("Sent the edge report")
	return nil
}

func (r *Reporter) leaseAnnotations(ctx context.Context, hub *fleetv1.ConnectionHub) (map[string]string, error) {
	routers, err := r.routerAddresses(ctx, hub)
	if err != nil {
		return nil, err
	}
	report := edgereport.Report{Routers: routers, Streams: true}
	if len(routers) > 0 {
		state, err := hostnames.Read(ctx, r.client, false)
		if err != nil {
			return nil, err
		}
		inventories, err := backends.ReadWith(ctx, r.client, state.Workloads)
		if err != nil {
			return nil, err
		}
		report.Workloads = r.Workloads(state)
		report.Backends = r.Backends(state.Workloads, inventories)
	}

	var ca string
	if hub.Spec.ExposeAPI {
		config := rest.CopyConfig(r.localConfig)
		if err := rest.LoadTLSFiles(config); err != nil {
			return nil, fmt.Errorf("reading the cluster's certificate authority: %w", err)
		}
		ca = string(config.CAData)
	}
	return map[string]string{
		fleetv1.EdgeReportAnnotation: report.Encode(),
		fleetv1.APICAAnnotation:      ca,
	}, nil
}

// routerAddresses is empty while the hub cannot reach the routers.
func (r *Reporter) routerAddresses(ctx context.Context, hub *fleetv1.ConnectionHub) ([]netip.Addr, error) {
	if hub.Spec.Tunnel.Declined {
		return nil, nil
	}
	pods, err := edgereport.ReadyRouters(ctx, r.routerPods)
	if err != nil {
		return nil, err
	}
	return edgereport.FromOtherClusters(ctx, r.client, edgereport.AddressesOf(pods))
}

// cacheRouterPods makes a cache of its own, as the agent's has only the pods of games.
func cacheRouterPods(mgr ctrl.Manager) (cache.Cache, error) {
	routers, err := cluster.New(mgr.GetConfig(), func(o *cluster.Options) {
		o.Scheme = mgr.GetScheme()
		o.HTTPClient = mgr.GetHTTPClient()
		o.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Pod{}: edgereport.OnlyRouterPods()}
	})
	if err != nil {
		return nil, fmt.Errorf("making a cache of the routers' pods: %w", err)
	}
	return routers.GetCache(), mgr.Add(routers)
}
