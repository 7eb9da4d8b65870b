package lab

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"skerry.dev/skerry/internal/progress"
)

// Commands returns the root command of skerry-lab.
func Commands() *cobra.Command {
	root := &cobra.Command{Use: "skerry-lab", Short: "Run a Skerry hub and some edges on this machine"}
	dir := root.PersistentFlags().String("dir", ".lab", "the lab's folder")
	add := func(cmd *cobra.Command, run func(*cobra.Command, *Lab, []string) error) {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			l, err := open(*dir)
			if err != nil {
				return err
			}
			return run(cmd, l, args)
		}
		root.AddCommand(cmd)
	}
	onCluster := func(cmd *cobra.Command, run func(*Cluster, context.Context) error) {
		cmd.Args = cobra.ExactArgs(1)
		add(cmd, func(cmd *cobra.Command, l *Lab, args []string) error {
			c, err := l.cluster(args[0])
			if err != nil {
				return err
			}
			return run(c, cmd.Context())
		})
	}

	var options upOptions
	up := &cobra.Command{Use: "up", Args: cobra.NoArgs, Short: "Start the lab, or resume it with its data"}
	up.Flags().StringSliceVar(&options.edges, "edges", nil, "the edges' names; unset, those of the lab, or edge-1 and edge-2")
	up.Flags().BoolVar(&options.noExample, "no-example", false, "do not place the lobby fleet")
	up.Flags().BoolVar(&options.bare, "bare", false, "only start the clusters, with no Skerry on them")
	up.Flags().BoolVar(&options.detach, "detach", false, "return once all is ready, and leave the lab running")
	up.Flags().StringVar(&options.nodes, "nodes", "process", "the kind of nodes: process")
	add(up, func(cmd *cobra.Command, l *Lab, _ []string) error {
		if options.nodes != "process" {
			return fmt.Errorf("--nodes %s is not known: use process", options.nodes)
		}
		return l.up(cmd.Context(), options, progress.New(cmd.ErrOrStderr()), cmd.OutOrStdout())
	})
	add(&cobra.Command{Use: "down", Args: cobra.NoArgs, Short: "Stop every process of the lab, and keep its data"},
		func(cmd *cobra.Command, l *Lab, _ []string) error {
			if len(l.Clusters) == 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "There is no lab in %s.\n", l.dir)
			}
			return l.down(cmd.Context())
		})
	onCluster(&cobra.Command{Use: "stop CLUSTER", Short: "Stop one cluster, as a power cut would"}, (*Cluster).stop)
	onCluster(&cobra.Command{Use: "start CLUSTER", Short: "Start a stopped cluster"}, func(c *Cluster, ctx context.Context) error { return c.start(ctx, true) })
	onCluster(&cobra.Command{Use: "supervise CLUSTER", Hidden: true}, (*Cluster).supervise)
	return root
}
