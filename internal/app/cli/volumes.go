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
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
)

func (g *globals) volumes() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "volumes [SERVER]",
		Args:  cobra.MaximumNArgs(1),
		Short: "List the volumes that moves and recoveries have left behind, or release one",
		Long: "List the volumes that moves and recoveries have left behind. Each has an earlier copy of a world, on which no game starts.\n" +
			"With --release, it deletes the volume claims of one server on one cluster.",
		Example: `  skerry mc volumes

  # Delete the copy that a server has left on the cluster "home"
  skerry mc volumes survival --cluster home --release`,
	}
	release := cmd.Flags().Bool("release", false, "delete the volume claims that SERVER has left, with the copy of the world on them")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		server := ""
		if len(args) > 0 {
			server = args[0]
		}
		if *release && server == "" {
			return errors.New("--release needs a SERVER")
		}
		volumes, err := listVolumes(ctx, op, server)
		if err != nil {
			return err
		}
		if !*release {
			return g.print(cmd.OutOrStdout(), volumes, func(w io.Writer) error { return printVolumes(w, volumes) })
		}
		volume, err := onlyVolume(volumes, server)
		if err != nil {
			return err
		}
		if !*yes {
			question := fmt.Sprintf("Delete %s for good? It is %s.", describeVolume(volume), volumeState(volume))
			if err := confirm(ctx, cmd, progress.OneLine(question)); err != nil {
				return err
			}
		}
		if err := releaseVolume(ctx, op, volume); err != nil {
			return err
		}
		return g.print(cmd.OutOrStdout(), volume, printLine(progress.OneLine("Released "+describeVolume(volume))))
	})
	cmd.Flags().Lookup("cluster").Usage = "on a hub, only what is left on this member"
	return cmd
}

// listVolumes asks a hub for its records, and any other cluster for its own claims. The server need not exist any more.
func listVolumes(ctx context.Context, op serverOperation, server string) ([]minecraftv1.LeftVolume, error) {
	_, err := op.IsObjectNamespaced(&fleetv1.WorldHome{})
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionVolumes, Server: server, Remote: err == nil}
	op.progress = progress.New(io.Discard)
	answered, err := op.run(ctx, "Listing the volumes", spec)
	if err != nil {
		return nil, err
	}
	// In JSON, none is an empty list.
	return append([]minecraftv1.LeftVolume{}, answered.Status.Volumes...), nil
}

func onlyVolume(volumes []minecraftv1.LeftVolume, server string) (minecraftv1.LeftVolume, error) {
	var none minecraftv1.LeftVolume
	if len(volumes) == 0 {
		return none, fmt.Errorf(`%s has left no such volume behind: "skerry mc volumes" lists all of the namespace`, server)
	}
	if slices.ContainsFunc(volumes, func(volume minecraftv1.LeftVolume) bool { return volume.Server != volumes[0].Server }) {
		return none, fmt.Errorf("several members of %s have left volumes behind: name one, such as %s",
			server, progress.OneLine(volumes[0].Server))
	}
	if len(volumes) > 1 {
		return none, fmt.Errorf("%s has left volumes on %d clusters: choose one with --cluster", server, len(volumes))
	}
	return volumes[0], nil
}

func releaseVolume(ctx context.Context, op serverOperation, volume minecraftv1.LeftVolume) error {
	op.cluster = volume.Cluster
	spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionRelease, Server: volume.Server, Claims: volume.Claims}
	_, err := op.run(ctx, "Releasing "+describeVolume(volume), spec)
	return err
}

func describeVolume(volume minecraftv1.LeftVolume) string {
	return fmt.Sprintf("the copy of %s in %s on %s",
		volume.Server, strings.Join(volume.Claims, " and "), cmp.Or(volume.Cluster, "this cluster"))
}

func volumeState(volume minecraftv1.LeftVolume) string {
	state := "stopped"
	if !volume.Stopped {
		state = "not known to have stopped"
	}
	if volume.Incomplete {
		state += "; incomplete"
	}
	if volume.PlayedUntil != nil {
		state += "; played on until " + volume.PlayedUntil.Local().Format(time.DateTime)
	}
	return state
}

func printVolumes(w io.Writer, volumes []minecraftv1.LeftVolume) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "SERVER\tCLUSTER\tCLAIMS\tEPOCH\tSINCE\tSTATE")
	for _, volume := range volumes {
		since := "-"
		if volume.Since != nil {
			since = volume.Since.Local().Format(time.DateTime)
		}
		claims := progress.OneLine(strings.Join(volume.Claims, ","))
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\n",
			progress.OneLine(volume.Server), cmp.Or(volume.Cluster, "-"), claims, volume.Epoch, since, volumeState(volume))
	}
	return table.Flush()
}
