package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/minecraft/command"
)

// playersResult is a line of "skerry mc players". Its JSON form is a stable interface.
type playersResult struct {
	command.ServerPlayers
	// Cluster is set if --cluster is, or the workload is on several.
	Cluster string `json:"cluster,omitempty"`
}

func (g *globals) players() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "players NAME",
		Args:  cobra.ExactArgs(1),
		Short: "List who is on a server, or on each server of a workload",
		Example: `  skerry mc players survival

  # A fleet's servers on one edge
  skerry mc players lobby --cluster shop`,
	}
	return g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		places, err := op.onEachCluster(ctx, args[0])
		if err != nil {
			return err
		}
		// A cluster that fails does not hide the others' players.
		var results []playersResult
		var errs []error
		for _, place := range places {
			found, err := place.listPlayers(ctx, args[0])
			results = append(results, found...)
			errs = append(errs, err)
		}
		if len(results) > 0 {
			errs = append(errs, g.print(cmd.OutOrStdout(), results, func(w io.Writer) error { return printPlayers(w, results) }))
		}
		return errors.Join(errs...)
	})
}

func (op serverOperation) listPlayers(ctx context.Context, name string) ([]playersResult, error) {
	var results []playersResult
	spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionPlayers, Server: name}
	err := op.stream(ctx, spec, func(agent *command.Stream) error {
		servers, err := receiveAll[command.ServerPlayers](agent)
		for _, server := range servers {
			results = append(results, playersResult{ServerPlayers: server, Cluster: op.cluster})
		}
		return err
	})
	slices.SortFunc(results, func(a, b playersResult) int { return strings.Compare(a.Server, b.Server) })
	return results, err
}

func printPlayers(w io.Writer, results []playersResult) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "SERVER\tPLAYERS\tNAMES")
	for _, result := range results {
		server := result.Server
		if result.Cluster != "" {
			server += " on " + result.Cluster
		}
		names := cmp.Or(strings.Join(result.Names, ", "), "-")
		if result.Note != "" {
			names += " (" + result.Note + ")"
		}
		fmt.Fprintf(table, "%s\t%d\t%s\n", progress.OneLine(server), result.Count, progress.OneLine(names))
	}
	return table.Flush()
}
