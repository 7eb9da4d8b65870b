package lab

import (
	"context"
	"errors"
	"net/netip"

	"golang.org/x/sync/errgroup"

	"skerry.dev/skerry/lab/internal/controlplane"
	"skerry.dev/skerry/lab/internal/realnode"
)

func (c *Cluster) service() service {
	return service{
		name: "the cluster " + c.Name,
		dir:  c.path(),
		args: []string{"supervise", c.Name, "--dir", c.lab.dir},
	}
}

func (c *Cluster) controlPlane() controlplane.Config {
	if c.lab.Nodes == realNodes {
		site := c.site()
		return controlplane.Config{
			Address:         c.APIServer,
			NodeAddresses:   site.Nodes()[0].Addresses(),
			PublicAddresses: site.Nodes()[0].PublicAddresses(),
			ServiceRanges:   site.ServiceRanges(),
			ExtraArgs:       c.lab.APIServerFlags,
		}
	}
	return controlplane.Config{
		Address:       c.APIServer,
		ServiceRanges: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/16")},
		ExtraArgs:     c.lab.APIServerFlags,
	}
}

// publicAddress is where edges reach the hub's API server.
func (c *Cluster) publicAddress() netip.AddrPort {
	if public := c.controlPlane().PublicAddresses; len(public) > 0 {
		return netip.AddrPortFrom(public[0], c.APIServer.Port())
	}
	return c.APIServer
}

// localAddress is where the cluster's own nodes reach its API server.
func (c *Cluster) localAddress() netip.AddrPort {
	if nodes := c.controlPlane().NodeAddresses; len(nodes) > 0 {
		return netip.AddrPortFrom(nodes[0], c.APIServer.Port())
	}
	return c.APIServer
}

// start returns once the cluster can run pods.
func (c *Cluster) start(ctx context.Context, detach bool) error {
	router, err := c.service().start(ctx, detach)
	if err != nil {
		return err
	}
	c.Router = router
	return nil
}

// stop returns once nothing of the cluster is left but its folder, also after a crash.
func (c *Cluster) stop(ctx context.Context) error {
	if err := c.service().stop(ctx); err != nil {
		return err
	}
	return realnode.RemoveCgroups(ctx, c.path())
}

func (l *Lab) down(ctx context.Context) error {
	// The network is stopped even if a cluster could not be.
	clustersErr := stopClusters(ctx, l.Clusters)
	networkErr := l.networkService().stop(ctx)
	return errors.Join(clustersErr, networkErr)
}

func stopClusters(ctx context.Context, clusters []*Cluster) error {
	return each(clusters, func(c *Cluster) error { return c.stop(ctx) })
}

// each acts on all clusters at once, and waits for all.
func each(clusters []*Cluster, act func(*Cluster) error) error {
	var group errgroup.Group
	for _, c := range clusters {
		group.Go(func() error { return act(c) })
	}
	return group.Wait()
}
