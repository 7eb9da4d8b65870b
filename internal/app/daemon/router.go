package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/apirelay"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/router"
	"skerry.dev/skerry/internal/netutil/relay"
)

// RouterOptions are those of a router in a cluster.
type RouterOptions struct {
	Options
	// Edges is for a hub's router, which leads to the edges too.
	Edges bool
	// ListenHost is the address of the ports beside the players'. Empty means all.
	ListenHost string
	// PodIP is invalid for a router that is in no pod, and so has no peers.
	PodIP netip.Addr
}

// RunRouter routes the connections of listener to a cluster's Minecraft workloads until ctx ends.
// Every replica serves, so there is no leader.
func RunRouter(ctx context.Context, cluster *rest.Config, options RouterOptions, r *router.Router, listener net.Listener) error {
	options.LeaderElect = false
	mgr, err := newManager(cluster, options.Options, "", map[client.Object]cache.ByObject{
		&coordinationv1.Lease{}: {Field: fields.OneTermEqualSelector(metav1.ObjectNameField, registration.LeaseName)},
		&corev1.Pod{}:           edgereport.OnlyRouterPods(),
	})
	if err != nil {
		return err
	}
	if err := followRoutes(mgr, r, options.Edges); err != nil {
		return err
	}
	if options.PodIP.IsValid() {
		if err := r.FollowPeers(ctx, mgr, netip.AddrPortFrom(options.PodIP, router.PeerPort)); err != nil {
			return err
		}
	}
	fromProxies, err := relay.Listen(ctx, net.JoinHostPort(options.ListenHost, strconv.Itoa(backends.RouterPort)))
	if err != nil {
		return fmt.Errorf("listening for proxies: %w", err)
	}
	ports := []serveFunc{
		func(ctx context.Context) { r.Serve(ctx, listener) },
		func(ctx context.Context) { r.ServeProxies(ctx, fromProxies) },
	}
	switch {
	case options.Edges:
		err = apirelay.OnHub(mgr, options.ListenHost)
	case setup.Serves(mgr, &fleetv1.CloudInstance{}):
		err = trustHub(mgr, r, options.ListenHost)
	default:
		return serveBeside(ctx, mgr.Start, ports...)
	}
	if err != nil {
		return err
	}
	fromTunnel, err := relay.Listen(ctx, net.JoinHostPort(options.ListenHost, strconv.Itoa(edgereport.PlayerPort)))
	if err != nil {
		return fmt.Errorf("listening for the other clusters: %w", err)
	}
	ports = append(ports, func(ctx context.Context) { r.ServeTunnel(ctx, fromTunnel) })
	return serveBeside(ctx, mgr.Start, ports...)
}

// followRoutes keeps the router's table current, and makes the process Ready once it has the first.
func followRoutes(mgr ctrl.Manager, r *router.Router, toEdges bool) error {
	var loaded atomic.Bool
	if err := r.Follow(mgr, toEdges, func() { loaded.Store(true) }); err != nil {
		return fmt.Errorf("watching the routes: %w", err)
	}
	return mgr.AddReadyzCheck("routes", func(*http.Request) error {
		if !loaded.Load() {
			return errors.New("the routes are not loaded yet")
		}
		return nil
	})
}

// trustHub has an edge take the players and the API connections that its hub passes on.
func trustHub(mgr ctrl.Manager, r *router.Router, host string) error {
	if err := r.FollowHub(mgr); err != nil {
		return fmt.Errorf("watching the hub's subnets: %w", err)
	}
	if err := apirelay.OnEdge(mgr, host); err != nil {
		return fmt.Errorf("setting up the API relay: %w", err)
	}
	return nil
}

// RunFixedRouter routes the connections of listener by the table that r has, with no cluster.
func RunFixedRouter(ctx context.Context, metricsAddress string, r *router.Router, listener net.Listener) error {
	server, err := metricsserver.NewServer(metricsserver.Options{BindAddress: metricsAddress}, nil, nil)
	if server == nil {
		// Players are served with or without metrics.
		r.Serve(ctx, listener)
		return err
	}
	return serveBeside(ctx, server.Start, func(ctx context.Context) { r.Serve(ctx, listener) })
}

// serveFunc serves one port until ctx ends and its players have left.
type serveFunc func(ctx context.Context)

// serveBeside keeps support running until the last player has left, which can be long after ctx has ended.
func serveBeside(ctx context.Context, support func(context.Context) error, ports ...serveFunc) error {
	supporting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return support(supporting) })
	var serving sync.WaitGroup
	for _, serve := range ports {
		serving.Go(func() { serve(ctx) })
	}
	serving.Wait()
	stop()
	return group.Wait()
}
