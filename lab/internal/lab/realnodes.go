package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/lab/internal/realnode"
)

// The lab's own folders have a dot, which no cluster's name has.
func (l *Lab) imageDir() string { return filepath.Join(l.dir, "lab.images") }

func (l *Lab) networkService() service {
	return service{
		name:       "the lab's network",
		dir:        filepath.Join(l.dir, "lab.network"),
		args:       []string{"hold-network", "--dir", l.dir},
		namespaces: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET,
	}
}

func (c *Cluster) site() realnode.Site {
	return realnode.Site{
		Name:            c.Name,
		Index:           slices.Index(c.lab.Clusters, c),
		NodeCount:       c.NodeCount,
		DualStack:       c.lab.DualStack,
		SameCIDRs:       c.lab.SameCIDRs,
		Profile:         c.lab.Profile,
		NetworkPolicies: c.lab.NetworkPolicies,
		KeepPorts:       c.lab.KeepPorts,
		APIPort:         c.APIServer.Port(),
	}
}

func (l *Lab) useNodeTools() error {
	bin, err := findBinaries()
	if err != nil {
		return err
	}
	return l.hub().site().UseTools(filepath.Dir(bin.lab))
}

// startNetwork prepares what all real nodes share. Clusters that outlived their network are stopped.
func (l *Lab) startNetwork(ctx context.Context, options upOptions) error {
	bin, err := findBinaries()
	if err != nil {
		return err
	}
	running, err := l.networkService().running()
	if err != nil {
		return err
	}
	if running {
		return nil
	}
	if err := l.down(ctx); err != nil {
		return err
	}
	if err := realnode.PrepareImages(ctx, l.imageDir(), bin.lab, bin.skerry, options.load); err != nil {
		return err
	}
	_, err = l.networkService().start(ctx, options.detach)
	return err
}

// holdNetwork builds the network, and keeps it until ctx ends.
func (l *Lab) holdNetwork(ctx context.Context) error {
	// Started by hand, it would mount over the machine's own /run.
	if !hasOwnMountNamespace() {
		return errors.New(`the network is started only by "skerry-lab up"`)
	}
	return l.networkService().hold(ctx, func(ready readyFunc) error {
		var sites []realnode.Site
		for _, c := range l.Clusters {
			sites = append(sites, c.site())
		}
		if err := realnode.BuildNetwork(ctx, sites); err != nil {
			return err
		}
		if err := ready(""); err != nil {
			return err
		}
		<-ctx.Done()
		return nil
	})
}

// hasOwnMountNamespace is true only if this process is known to be in another mount namespace than its parent.
func hasOwnMountNamespace() bool {
	own, err := os.Readlink("/proc/self/ns/mnt")
	if err != nil {
		return false
	}
	parent, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", os.Getppid()))
	if err != nil {
		return false
	}
	return own != parent
}

func (l *Lab) network() (realnode.Network, error) {
	holder := l.networkService()
	running, err := holder.running()
	if err != nil || !running {
		advice := fmt.Errorf(`no lab with real nodes is running in %s: run "skerry-lab up --nodes real"`, l.dir)
		return realnode.Network{}, errors.Join(advice, err)
	}
	return realnode.Network{HolderPID: holder.pid()}, nil
}

func (c *Cluster) setLink(ctx context.Context, connected bool) error {
	network, err := c.lab.network()
	if err != nil {
		return err
	}
	return network.SetLink(ctx, c.site(), connected)
}

func (l *Lab) bootNode(ctx context.Context, name string) error {
	_, node, err := l.node(name)
	if err != nil {
		return err
	}
	return node.Boot(ctx, l.imageDir(), l.Kubernetes)
}

func (l *Lab) node(name string) (*Cluster, realnode.Node, error) {
	for _, c := range l.Clusters {
		for _, node := range c.site().Nodes() {
			if node.Name() == name {
				return c, node, nil
			}
		}
	}
	return nil, realnode.Node{}, fmt.Errorf("the lab has no node %q", name)
}

func (s *supervisor) runRealNodes(ctx context.Context) error {
	// This comes first, so that an earlier run's cgroups go even if this run cannot start.
	if err := realnode.RemoveCgroups(ctx, s.path()); err != nil {
		return err
	}
	network, err := s.lab.network()
	if err != nil {
		return err
	}
	if err := s.lab.useNodeTools(); err != nil {
		return err
	}

	// The API server has the same loopback address on its node as on the machine, so one kubeconfig serves in both.
	dialAPIServer := func(ctx context.Context) (net.Conn, error) { return network.Dial(ctx, s.Name, s.APIServer) }
	if _, err := forward(ctx, s.APIServer.String(), dialAPIServer); err != nil {
		return fmt.Errorf("forwarding to the API server: %w", err)
	}
	if err := s.startControlPlane(ctx, network.Command(s.Name)); err != nil {
		return err
	}

	site := s.site()
	since := time.Now()
	c, err := s.client()
	if err != nil {
		return err
	}
	if err := site.CreateAddons(ctx, c); err != nil {
		return err
	}
	apiServer := "https://" + s.localAddress().String()
	for _, node := range site.Nodes() {
		child, err := node.Start(network, s.path(), apiServer, s.bin.lab, "boot-node", node.Name(), "--dir", s.lab.dir)
		if err != nil {
			return fmt.Errorf("starting the node %s: %w", node.Name(), err)
		}
		defer node.Stop(child)
		s.failOnExit(child, "the node "+node.Name(), node.Log(s.path()))
	}
	if err := waitUntil(ctx, func() bool { return site.Ready(ctx, c, since) }); err != nil {
		return err
	}

	dialRouter := func(ctx context.Context) (net.Conn, error) { return s.dialRouterService(ctx, c, network) }
	if err := s.publishRouter(ctx, dialRouter); err != nil {
		return err
	}
	site.Provide(ctx, c, s.path())
	return nil
}

func (s *supervisor) dialRouterService(ctx context.Context, c client.Client, network realnode.Network) (net.Conn, error) {
	router := &corev1.Service{}
	key := client.ObjectKey{Namespace: fleetv1.SystemNamespace, Name: "skerry-router"}
	if err := c.Get(ctx, key, router); err != nil {
		return nil, fmt.Errorf("reading the router's Service: %w", err)
	}
	address, err := netip.ParseAddr(router.Spec.ClusterIP)
	if err != nil {
		return nil, fmt.Errorf("parsing the router's cluster IP: %w", err)
	}
	return network.Dial(ctx, s.Name, netip.AddrPortFrom(address, minecraftv1.DefaultPort))
}
