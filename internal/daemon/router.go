package daemon

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"skerry.dev/skerry/internal/router"
)

// RunRouter routes the connections of listener to a cluster's Minecraft workloads until ctx ends.
// Every replica serves, so there is no leader.
func RunRouter(ctx context.Context, cluster *rest.Config, options Options, r *router.Router, listener net.Listener) error {
	options.LeaderElect = false
	mgr, err := newManager(cluster, options, "", nil)
	if err != nil {
		return err
	}
	var loaded atomic.Bool
	if err := r.Follow(mgr, func() { loaded.Store(true) }); err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("routes", func(*http.Request) error {
		if !loaded.Load() {
			return errors.New("the routes are not loaded yet")
		}
		return nil
	}); err != nil {
		return err
	}
	return serveBeside(ctx, r, listener, mgr.Start)
}

// RunFixedRouter routes the connections of listener by the table that r has, with no cluster.
func RunFixedRouter(ctx context.Context, metricsAddress string, r *router.Router, listener net.Listener) error {
	metrics, err := metricsserver.NewServer(metricsserver.Options{BindAddress: metricsAddress}, nil, nil)
	if metrics == nil {
		r.Serve(ctx, listener)
		return err
	}
	return serveBeside(ctx, r, listener, metrics.Start)
}

// serveBeside keeps support running until the last player has left, which can be long after ctx has ended.
func serveBeside(ctx context.Context, r *router.Router, listener net.Listener, support func(context.Context) error) error {
	supporting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return support(supporting) })
	r.Serve(ctx, listener)
	stop()
	return group.Wait()
}
