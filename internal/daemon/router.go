package daemon

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"skerry.dev/skerry/internal/router"
)

// RunRouter routes the connections of listener to a cluster's Minecraft workloads until ctx ends.
// Every replica serves, so there is no leader.
func RunRouter(ctx context.Context, cluster *rest.Config, options Options, listener net.Listener, drain time.Duration) error {
	options.LeaderElect = false
	mgr, err := newManager(cluster, options, "", nil)
	if err != nil {
		return err
	}
	var r router.Router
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
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return mgr.Start(ctx) })
	r.Serve(ctx, listener, drain)
	return group.Wait()
}
