package lab

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/lab/internal/realnode"
)

const dirFlag = "dir"

// Commands returns the root command of skerry-lab.
func Commands() *cobra.Command {
	root := &cobra.Command{Use: "skerry-lab", Short: "Run a Skerry hub and some edges on this machine"}
	root.PersistentFlags().String(dirFlag, ".lab", "the lab's folder")
	root.AddCommand(
		upCommand(),
		downCommand(),
		stopCommand(),
		startCommand(),
		cutCommand(),
		restoreCommand(),
		execCommand(),
		holdNetworkCommand(),
		bootNodeCommand(),
		superviseCommand(),
	)
	return root
}

// runFunc is the type of a command's RunE.
type runFunc = func(cmd *cobra.Command, args []string) error

// onLab opens the lab that --dir names, and calls run with it.
func onLab(run func(cmd *cobra.Command, l *Lab, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		dir, err := cmd.Flags().GetString(dirFlag)
		if err != nil {
			return err
		}
		l, err := open(dir)
		if err != nil {
			return err
		}
		return run(cmd, l, args)
	}
}

// onCluster calls run with the cluster that the first argument names.
func onCluster(run func(ctx context.Context, c *Cluster) error) runFunc {
	return onLab(func(cmd *cobra.Command, l *Lab, args []string) error {
		c, err := l.cluster(args[0])
		if err != nil {
			return err
		}
		return run(cmd.Context(), c)
	})
}

func upCommand() *cobra.Command {
	var options upOptions
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start the lab, or resume it with its data",
		Args:  cobra.NoArgs,
		RunE: onLab(func(cmd *cobra.Command, l *Lab, _ []string) error {
			options.distinctCIDRs = cmd.Flags().Changed("same-cidrs") && !options.SameCIDRs
			options.noNetworkPolicies = cmd.Flags().Changed("network-policies") && !options.NetworkPolicies
			return l.up(cmd.Context(), options, progress.New(cmd.ErrOrStderr()), cmd.OutOrStdout())
		}),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&options.edges, "edges", nil, "the edges' names; unset, those of the lab, or edge-1 and edge-2")
	flags.BoolVar(&options.noExample, "no-example", false, "do not place the lobby fleet")
	flags.BoolVar(&options.bare, "bare", false, "only start the clusters, with no Skerry on them")
	flags.BoolVar(&options.detach, "detach", false, "return once all is ready, and leave the lab running")
	flags.StringVar(&options.Nodes, "nodes", "",
		"process, or real for kubelets in network namespaces, which needs root; unset, the lab's, or process")
	flags.BoolVar(&options.DualStack, "dual-stack", false, "real nodes: give every network IPv6 too")
	flags.BoolVar(&options.SameCIDRs, "same-cidrs", false, "real nodes: give all clusters the same ranges, as k3s does")
	flags.StringVar((*string)(&options.Profile), "profile", "", "real nodes: the kind of hosts, which is k3s, ipam or cloud")
	flags.BoolVar(&options.NetworkPolicies, "network-policies", false, "real nodes: enforce NetworkPolicies, with the controller that k3s has")
	flags.BoolVar(&options.KeepPorts, "keep-ports", false, "real nodes: home routers keep source ports, and do not pick random ones")
	flags.StringVar(&options.Kubernetes, "kubernetes", "",
		"a `folder` with kube-apiserver and the other programs of the Kubernetes release to run")
	flags.StringArrayVar(&options.apiFlags, "api-server-flag", nil, "a further flag for every API server, as --NAME=VALUE; may be repeated")
	flags.StringToIntVar(&options.nodeCounts, "node-count", nil, "real nodes: the number of nodes of an edge, as EDGE=N")
	flags.StringArrayVar(&options.load, "load", nil, "real nodes: an image archive to load into every node; may be repeated")
	return cmd
}

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop every process of the lab, and keep its data",
		Args:  cobra.NoArgs,
		RunE: onLab(func(cmd *cobra.Command, l *Lab, _ []string) error {
			if len(l.Clusters) == 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "There is no lab in %s.\n", l.dir)
			}
			return l.down(cmd.Context())
		}),
	}
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop CLUSTER",
		Short: "Stop one cluster, as a power cut would",
		Args:  cobra.ExactArgs(1),
		RunE:  onCluster(func(ctx context.Context, c *Cluster) error { return c.stop(ctx) }),
	}
}

func startCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "start CLUSTER",
		Short: "Start a stopped cluster",
		Args:  cobra.ExactArgs(1),
		RunE: onCluster(func(ctx context.Context, c *Cluster) error {
			const detach = true
			if err := c.start(ctx, detach); err != nil {
				return err
			}
			// The router may have got another address.
			if err := c.lab.save(); err != nil {
				return err
			}
			return c.annotateRouter(ctx)
		}),
	}
}

func cutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cut CLUSTER",
		Short: "Real nodes: cut a cluster's link to the public network",
		Args:  cobra.ExactArgs(1),
		RunE:  onCluster(func(ctx context.Context, c *Cluster) error { return c.setLink(ctx, false) }),
	}
}

func restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore CLUSTER",
		Short: "Real nodes: restore a link that was cut",
		Args:  cobra.ExactArgs(1),
		RunE:  onCluster(func(ctx context.Context, c *Cluster) error { return c.setLink(ctx, true) }),
	}
}

func execCommand() *cobra.Command {
	var host string
	var inNode bool
	cmd := &cobra.Command{
		Use:   "exec [--on HOST] COMMAND...",
		Short: "Real nodes: run a command in the lab's network",
		Args:  cobra.MinimumNArgs(1),
		RunE: onLab(func(_ *cobra.Command, l *Lab, args []string) error {
			if inNode {
				return l.execInNode(host, args)
			}
			return l.exec(host, args)
		}),
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&host, "on", realnode.Client, "where: client, which plays the internet, a node, EDGE.lan or EDGE.nat")
	cmd.Flags().BoolVar(&inNode, "in-node", false, "also use the node's files and sockets, as ufw, firewall-cmd and ctr need to")
	return cmd
}

// The commands below are how the lab starts its own background processes.

func holdNetworkCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "hold-network",
		Hidden: true,
		RunE:   onLab(func(cmd *cobra.Command, l *Lab, _ []string) error { return l.holdNetwork(cmd.Context()) }),
	}
}

func bootNodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "boot-node NODE",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   onLab(func(cmd *cobra.Command, l *Lab, args []string) error { return l.bootNode(cmd.Context(), args[0]) }),
	}
}

func superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "supervise CLUSTER",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   onCluster(func(ctx context.Context, c *Cluster) error { return c.supervise(ctx) }),
	}
}
