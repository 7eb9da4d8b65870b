package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/progress"
	"skerry.dev/skerry/lab/internal/controlplane"
)

const upTimeout = 10 * time.Minute

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

type upOptions struct {
	edges                   []string
	nodes                   string
	noExample, bare, detach bool
}

func (l *Lab) up(ctx context.Context, options upOptions, reporter *progress.Reporter, out io.Writer) error {
	if err := l.prepare(ctx, options.edges); err != nil {
		return err
	}
	var started []*Cluster
	for _, c := range l.Clusters {
		if running, err := c.running(); err != nil {
			return err
		} else if !running {
			started = append(started, c)
		}
	}
	err := l.bringUp(ctx, options, reporter)
	if err == nil {
		l.printNextSteps(out, options)
		if options.detach {
			return nil
		}
		l.waitUntilDown(ctx)
		started = l.Clusters
	} else if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	reporter.Step("Stopping the lab; its data stays in %s", l.dir)
	return errors.Join(err, each(started, func(c *Cluster) error { return c.stop(context.WithoutCancel(ctx)) }))
}

// prepare adds the clusters that the lab does not have yet to its folder.
func (l *Lab) prepare(ctx context.Context, edges []string) error {
	if _, _, err := programs(); err != nil {
		return err
	}
	if edges == nil && len(l.Clusters) == 0 {
		edges = []string{"edge-1", "edge-2"}
	}
	for _, name := range edges {
		if name == hubName || len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q cannot be an edge's name: use a DNS label (lower-case letters, digits and hyphens) other than %s", name, hubName)
		}
	}
	for _, name := range append([]string{hubName}, edges...) {
		if _, err := l.cluster(name); err != nil {
			c := &Cluster{Name: name, APIServer: l.freeAddress(ctx), Router: netip.AddrPortFrom(loopback, uint16(minecraftv1.DefaultPort+len(l.Clusters))).String()}
			l.adopt(c)
			l.Clusters = append(l.Clusters, c)
		}
	}
	if err := errors.Join(os.MkdirAll(l.dir, 0o700), l.save()); err != nil {
		return err
	}
	return each(l.Clusters, func(c *Cluster) error {
		if err := c.controlPlane().EnsurePKI(c.path(), c.Name); err != nil {
			return err
		}
		admin, err := os.ReadFile(c.path(controlplane.AdminKubeconfig))
		if err != nil {
			return err
		}
		return writeFile(c.Kubeconfig, admin)
	})
}

// freeAddress picks a port below those that the kernel hands out, so that it is still free after a stop.
func (l *Lab) freeAddress(ctx context.Context) netip.AddrPort {
	const first, count, tries = 10000, 15000, 100
	var address netip.AddrPort
	for range tries {
		address = netip.AddrPortFrom(loopback, uint16(first+rand.IntN(count)))
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address.String())
		if err == nil && listener.Close() == nil && !slices.ContainsFunc(l.Clusters, func(c *Cluster) bool { return c.APIServer == address }) {
			break
		}
	}
	return address
}

func (l *Lab) bringUp(ctx context.Context, options upOptions, reporter *progress.Reporter) error {
	ctx, cancel := context.WithTimeout(ctx, upTimeout)
	defer cancel()
	since := time.Now()
	reporter.Step("Starting %d Kubernetes clusters in %s", len(l.Clusters), l.dir)
	if err := each(l.Clusters, func(c *Cluster) error {
		if err := c.start(ctx, options.detach); err != nil {
			return err
		}
		router, err := os.ReadFile(c.path(readyFile))
		c.Router = string(router)
		reporter.Step("%s is up at https://%s", c.Name, c.APIServer)
		return err
	}); err != nil {
		return err
	}
	if err := l.save(); err != nil || options.bare {
		return err
	}
	if err := l.setUpSkerry(ctx, reporter, since); err != nil {
		return err
	}
	if !options.noExample {
		if err := l.placeExample(ctx, reporter); err != nil {
			return err
		}
	}
	reporter.Step("Ready")
	return nil
}

// waitUntilDown returns on Ctrl-C, or once "down" has stopped every cluster.
func (l *Lab) waitUntilDown(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, 5*pollInterval, false, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(l.Clusters, func(c *Cluster) bool {
			running, _ := c.running()
			return running
		}), nil
	})
}

func (l *Lab) printNextSteps(out io.Writer, options upOptions) {
	self, skerry, _ := programs()
	hub, edges := l.Clusters[0], l.Clusters[1:]
	withLobby := !options.bare && !options.noExample && len(edges) > 0
	fmt.Fprintln(out, "\nThe lab is ready.")
	if withLobby {
		fmt.Fprintln(out, "\nJoin with Minecraft Java Edition 1.12.2 (Multiplayer, Direct Connect):")
		for _, edge := range edges {
			fmt.Fprintf(out, "  %s   (%s)\n", edge.Router, edge.Name)
		}
	}
	fmt.Fprintf(out, "\nTry, in another terminal:\n  export KUBECONFIG=%s\n", hub.Kubeconfig)
	if options.bare {
		fmt.Fprintf(out, "  %s install --public-address %s\n", short(skerry), hub.APIServer)
	} else {
		fmt.Fprintf(out, "  %s status\n", short(skerry))
	}
	if withLobby {
		fmt.Fprintf(out, "  %s mc ping %s\n  kubectl -n games edit federatedminecraftdeployment lobby\n", short(skerry), edges[0].Router)
	}
	if options.detach {
		fmt.Fprintf(out, "\nTo stop it: %s down --dir %s\n", short(self), short(l.dir))
	} else {
		fmt.Fprintln(out, "\nPress Ctrl-C to stop it.")
	}
}

// short gives a path in a folder below the working one as a person would type it.
func short(path string) string {
	wd, _ := os.Getwd()
	if relative, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(relative) {
		return "./" + relative
	}
	return path
}
