package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"skerry.dev/skerry/internal/app/check"
	"skerry.dev/skerry/internal/tunnel/hostnet"
)

func (g *globals) check() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [TOKEN]",
		Args:  cobra.MaximumNArgs(1),
		Short: "Check that a cluster suits Skerry, before or after it is installed",
		Long: "Check that a cluster suits Skerry, and give the cure for each fault. It changes nothing, and fails if it finds any.\n" +
			"A cluster without Skerry is checked as a hub, or with a token as an edge. The token stays unused.",
		Example: `  skerry --context hub check --public-address hub.example.com

  # Before joining
  skerry --context shop check --token-file token

  # On a node, as root: its firewall and its routing rules. This needs no cluster
  skerry check --this-node`,
	}
	flags := cmd.Flags()
	address := flags.String("public-address", "", `the address that "skerry install" is going to get`)
	file := flags.String("token-file", "", "a file that holds the token, in place of TOKEN")
	tunnel := flags.Bool("tunnel", true, "--tunnel=false leaves out what only the tunnel needs. Left out, the cluster's own choice counts")
	thisNode := flags.Bool("this-node", false, "check the machine that this runs on, and no cluster")
	mark := flags.Uint32("packet-mark", uint32(hostnet.DefaultMark), "with --this-node, the cluster's spec.tunnel.packetMark")
	for _, ofCluster := range []string{"public-address", "token-file", "tunnel"} {
		cmd.MarkFlagsMutuallyExclusive("this-node", ofCluster)
	}
	var plan check.Plan
	g.operate(cmd, func(ctx context.Context, op operation, _ []string) error {
		cluster, err := op.Checker(ctx, plan)
		if err != nil {
			return err
		}
		return g.printResults(cmd.OutOrStdout(), cluster.All(ctx))
	})
	defaultTimeout(cmd, time.Minute)
	onCluster := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hasToken := len(args) > 0 || *file != ""
		switch {
		case hasToken && (*thisNode || *address != ""):
			return errors.New("a token is for checking a cluster as an edge: leave --this-node and --public-address out")
		case *mark == 0 || *mark&(*mark-1) != 0:
			return fmt.Errorf("--packet-mark %d is not a single bit", *mark)
		case *thisNode:
			return g.printResults(cmd.OutOrStdout(), check.ThisNode(hostnet.Mark(*mark)))
		case flags.Changed("packet-mark"):
			return errors.New("--packet-mark goes with --this-node; a cluster has its mark in its ConnectionHub")
		}
		var err error
		plan.PublicAddress, err = g.publicAddress(*address)
		if err != nil {
			return err
		}
		if hasToken {
			token, err := readInvitation(cmd, args, *file)
			if err != nil {
				return err
			}
			plan.Token = &token
		}
		if flags.Changed("tunnel") {
			plan.Tunnel = tunnel
		}
		return onCluster(cmd, args)
	}
	return cmd
}

func (g *globals) printResults(w io.Writer, results []check.Result) error {
	err := g.print(w, results, func(w io.Writer) error {
		check.Print(w, results)
		return nil
	})
	if faults := check.CountFaults(results); faults > 0 {
		return errors.Join(fmt.Errorf("faults found: %d", faults), err)
	}
	return err
}
