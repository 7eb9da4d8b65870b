package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"skerry.dev/skerry/internal/app/progress"
)

const upTimeout = 10 * time.Minute

type upOptions struct {
	Layout
	edges      []string
	load       []string
	apiFlags   []string
	nodeCounts map[string]int
	noExample  bool
	bare       bool
	detach     bool
	// These are set by a flag that is given as false.
	distinctCIDRs     bool
	noNetworkPolicies bool
}

func (l *Lab) up(ctx context.Context, options upOptions, reporter *progress.Reporter, out io.Writer) error {
	if err := l.prepare(ctx, options); err != nil {
		return err
	}
	toStart, err := l.stoppedClusters()
	if err != nil {
		return err
	}
	if err := l.bringUp(ctx, options, reporter); err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		// A failure to add to a running lab leaves what ran before.
		stopErr := l.shutDown(ctx, reporter, toStart)
		return errors.Join(err, stopErr)
	}
	l.printNextSteps(out, options)
	if options.detach {
		return nil
	}
	l.waitUntilDown(ctx)
	return l.shutDown(ctx, reporter, l.Clusters)
}

func (l *Lab) stoppedClusters() ([]*Cluster, error) {
	var stopped []*Cluster
	for _, c := range l.Clusters {
		running, err := c.service().running()
		if err != nil {
			return nil, err
		}
		if !running {
			stopped = append(stopped, c)
		}
	}
	return stopped, nil
}

// shutDown stops the given clusters, even after Ctrl-C. If those are all of the lab's, it stops the network too.
func (l *Lab) shutDown(ctx context.Context, reporter *progress.Reporter, clusters []*Cluster) error {
	reporter.Step("Stopping the lab; its data stays in %s", l.dir)
	ctx = context.WithoutCancel(ctx)
	if len(clusters) == len(l.Clusters) {
		return l.down(ctx)
	}
	return stopClusters(ctx, clusters)
}

func (l *Lab) bringUp(ctx context.Context, options upOptions, reporter *progress.Reporter) error {
	ctx, cancel := context.WithTimeout(ctx, upTimeout)
	defer cancel()
	since := time.Now()
	if l.Nodes == realNodes {
		reporter.Step("Building the images and the network")
		if err := l.startNetwork(ctx, options); err != nil {
			return err
		}
	}
	if err := l.startClusters(ctx, options, reporter); err != nil {
		return err
	}
	if options.bare {
		return nil
	}
	if err := l.setUpSkerry(ctx, reporter, since); err != nil {
		return err
	}
	if !options.noExample {
		if err := l.applyExamples(ctx, reporter); err != nil {
			return err
		}
	}
	reporter.Step("Ready")
	return nil
}

// startClusters starts those that do not run, and saves the routers' addresses.
func (l *Lab) startClusters(ctx context.Context, options upOptions, reporter *progress.Reporter) error {
	reporter.Step("Starting %d Kubernetes clusters in %s", len(l.Clusters), l.dir)
	err := each(l.Clusters, func(c *Cluster) error {
		if err := c.start(ctx, options.detach); err != nil {
			return err
		}
		reporter.Step("%s is up at https://%s", c.Name, c.APIServer)
		return nil
	})
	if err != nil {
		return err
	}
	return l.save()
}

// waitUntilDown returns on Ctrl-C, or once "down" has stopped every cluster.
func (l *Lab) waitUntilDown(ctx context.Context) {
	isRunning := func(c *Cluster) bool {
		running, _ := c.service().running()
		return running
	}
	_ = wait.PollUntilContextCancel(ctx, 5*pollInterval, false, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(l.Clusters, isRunning), nil
	})
}

func (l *Lab) printNextSteps(out io.Writer, options upOptions) {
	bin, _ := findBinaries() // prepare has found them.
	skerry := shortPath(bin.skerry)
	skerryLab := shortPath(bin.lab)
	dir := shortPath(l.dir)
	edges := l.edges()
	withLobby := !options.bare && !options.noExample && len(edges) > 0

	fmt.Fprintln(out, "\nThe lab is ready.")
	if withLobby {
		fmt.Fprintln(out, "\nJoin with Minecraft Java Edition 1.12.2 (Multiplayer, Direct Connect):")
		for _, edge := range edges {
			fmt.Fprintf(out, "  %s   (%s)\n", edge.Router, edge.Name)
		}
	}

	fmt.Fprintln(out, "\nTry, in another terminal:")
	fmt.Fprintf(out, "  export KUBECONFIG=%s\n", l.hub().Kubeconfig)
	if options.bare {
		fmt.Fprintf(out, "  %s %s\n", skerry, strings.Join(l.installArgs(), " "))
	} else {
		fmt.Fprintf(out, "  %s status\n", skerry)
	}
	if withLobby {
		fmt.Fprintf(out, "  %s mc ping %s\n", skerry, edges[0].Router)
		fmt.Fprintln(out, "  kubectl -n games edit federatedminecraftdeployment lobby")
	}
	if withLobby && edges[0].publicRouterIP != "" {
		fmt.Fprintf(out, "  %s --dir %s exec %s mc ping %s --hostname lobby.example.com   (from the internet, to %s behind NAT)\n",
			skerryLab, dir, skerry, edges[0].publicRouterIP, edges[0].Name)
	}
	if l.Nodes == realNodes && len(edges) > 0 {
		fmt.Fprintf(out, "  %s --dir %s cut %s\n", skerryLab, dir, edges[0].Name)
		fmt.Fprintln(out, `The hub's public address exists only inside the lab. Run skerry join and skerry leave through "skerry-lab exec --on EDGE".`)
	}

	if options.detach {
		fmt.Fprintf(out, "\nTo stop it: %s down --dir %s\n", skerryLab, dir)
	} else {
		fmt.Fprintln(out, "\nPress Ctrl-C to stop it.")
	}
}

// shortPath gives a path in a folder below the working one as a person would type it.
func shortPath(path string) string {
	wd, _ := os.Getwd()
	relative, err := filepath.Rel(wd, path)
	if err != nil || !filepath.IsLocal(relative) {
		return path
	}
	return "./" + relative
}
