package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/app/relocate"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/fleet/worldmove"
	"skerry.dev/skerry/internal/minecraft/world"
)

func (g *globals) move() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move NAME (--to EDGE | --cancel)",
		Args:  cobra.ExactArgs(1),
		Short: "Move a lasting world to another cluster",
		Long: "Move a lasting world to another cluster. Run it on the hub.\n" +
			"NAME is a federated server, a stateful set, or one of its members.\n" +
			"The bulk is copied while people play. The server then drains, stops, and starts on the other cluster under the same host names.\n" +
			"It edits the placement, so make the same edit in your manifest.",
		Example: `  skerry mc move survival --to shop

  # One member of a stateful set, at 5 MB a second
  skerry mc move islands-2 --to home --rate 5M

  # Keep the world where it is, unless it has switched already
  skerry mc move survival --cancel`,
	}
	to := cmd.Flags().String("to", "", "the cluster to move to")
	rate := cmd.Flags().String("rate", "", "bytes a second, as in 5M, for this and later moves of the object; 0 lifts the limit")
	cancel := cmd.Flags().Bool("cancel", false, "cancel the move or the recovery that is under way")
	cmd.MarkFlagsOneRequired("to", "cancel")
	cmd.MarkFlagsMutuallyExclusive("to", "cancel")
	cmd.MarkFlagsMutuallyExclusive("rate", "cancel")
	g.operateOnWorlds(cmd, func(ctx context.Context, op serverOperation, name string) ([]kubefed.WorldStatus, error) {
		if *cancel {
			workload, err := openWorkload(ctx, op, name, minecraftv1.ActionMove)
			if err != nil {
				return nil, err
			}
			return workload.Cancel(ctx)
		}
		cluster, err := clusterName(*to)
		if err != nil {
			return nil, err
		}
		limit, err := rateLimit(*rate)
		if err != nil {
			return nil, err
		}
		workload, err := openWorkload(ctx, op, name, minecraftv1.ActionMove)
		if err != nil {
			return nil, err
		}
		return workload.Move(ctx, cluster, limit)
	})
	return cmd
}

func (g *globals) recoverWorld() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover NAME --to EDGE",
		Args:  cobra.ExactArgs(1),
		Short: "Bring a world back from its newest backup, when its cluster is gone",
		Long: "Bring a world back from its newest backup, when its cluster is gone. Run it on the hub.\n" +
			"It says how much play is lost, and asks.\n" +
			"NAME is a federated server, one member of a stateful set, or a set, for all its members on unreachable clusters.\n" +
			"If the old cluster returns, its copy stops and is kept.",
		Example: `  # From the storages of the server's FederatedMinecraftBackups
  skerry mc recover survival --to shop

  # From a bucket that no FederatedMinecraftBackup names
  skerry mc recover survival --to shop --s3-endpoint https://s3.example.com --s3-bucket worlds --s3-secret s3`,
	}
	request := relocate.Recovery{ID: newID()}
	readStorage := storageFlags(cmd)
	to := cmd.Flags().String("to", "", "the cluster to bring the world back on")
	cmd.Flags().StringVar(&request.Backup, "from", "", "the FederatedMinecraftBackup whose storage to look in; unset, all of the server's")
	cmd.Flags().StringVar(&request.Archive, "archive", "",
		`a name that "skerry mc archives" lists, or a snapshot's ID; unset, the world's newest`)
	cmd.Flags().BoolVar(&request.Force, "force", false, "recover a world whose cluster is reachable")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.MarkFlagsOneRequired("to")
	cmd.MarkFlagsMutuallyExclusive("from", "volume", "s3-bucket")
	g.operateOnWorlds(cmd, func(ctx context.Context, op serverOperation, name string) (worlds []kubefed.WorldStatus, err error) {
		request.To, err = clusterName(*to)
		if err != nil {
			return nil, err
		}
		request.Storage, err = readStorage()
		if err != nil {
			return nil, err
		}
		request.List = func(ctx context.Context, storage minecraftv1.BackupStorage) ([]world.Entry, error) {
			return listFrom(ctx, op, request.To, storage)
		}
		request.Confirm = func(ctx context.Context) error {
			if *yes {
				return nil
			}
			return confirm(ctx, cmd, fmt.Sprintf("Recover %s on %s?", name, request.To))
		}
		workload, err := openWorkload(ctx, op, name, minecraftv1.ActionRecover)
		if err != nil {
			return nil, err
		}
		return workload.Recover(ctx, request)
	})
	return cmd
}

// worldsFunc is the body of a command that changes where worlds are. It returns them as they end.
type worldsFunc func(ctx context.Context, op serverOperation, name string) ([]kubefed.WorldStatus, error)

// operateOnWorlds has no time limit by default, as a large world and its players take their time.
func (g *globals) operateOnWorlds(cmd *cobra.Command, run worldsFunc) {
	g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		if op.cluster != "" {
			return fmt.Errorf("the hub knows where %s is: leave out --cluster, and give --to", args[0])
		}
		worlds, err := run(ctx, op, args[0])
		if err != nil {
			return err
		}
		return g.print(cmd.OutOrStdout(), worlds, func(w io.Writer) error {
			for _, world := range worlds {
				fmt.Fprintln(w, progress.OneLine(world.Server+" is on "+world.Cluster))
			}
			return nil
		})
	})
	defaultTimeout(cmd, 0)
	cmd.Flags().Lookup("cluster").Hidden = true
}

func openWorkload(ctx context.Context, op serverOperation, name string, action minecraftv1.CommandAction) (*relocate.Workload, error) {
	record := func(ctx context.Context, to string) error {
		return op.record(ctx, minecraftv1.MinecraftCommandSpec{Action: action, Server: name, To: to})
	}
	return relocate.Open(ctx, op, client.ObjectKey{Namespace: op.namespace, Name: name}, op.progress, record)
}

// listFrom has a cluster list a storage.
func listFrom(ctx context.Context, op serverOperation, cluster string, storage minecraftv1.BackupStorage) ([]world.Entry, error) {
	op.cluster = cluster
	listed, err := op.listArchives(ctx, minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionArchives, Storage: &storage})
	if err != nil {
		return nil, err
	}
	var entries []world.Entry
	for _, archive := range listed {
		entries = append(entries, archive.Entry)
	}
	return entries, nil
}

// clusterName reads the flag --to.
func clusterName(typed string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(typed))
	if len(validation.IsDNS1123Label(name)) > 0 {
		return "", fmt.Errorf("--to: %q cannot be a cluster's name", typed)
	}
	return name, nil
}

// rateLimit reads the flag --rate as the hub will. It is nil without the flag, and empty for no limit.
func rateLimit(typed string) (*string, error) {
	if typed == "" {
		return nil, nil
	}
	var request worldmove.Request
	if err := request.ReadAnnotations(map[string]string{fleetv1.MoveRateAnnotation: typed}, ""); err != nil {
		return nil, fmt.Errorf("--rate: %q is no number of bytes a second, such as 5M or 500Ki", typed)
	}
	if request.BytesPerSecond == 0 {
		return new(""), nil
	}
	return &typed, nil
}
