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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/world"
)

func (g *globals) archives() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "archives [SERVER]",
		Args:  cobra.MaximumNArgs(1),
		Short: "List the archives in a storage, whoever wrote them",
		Long: "List the archives in a storage, whoever wrote them, with the newest first. A short-lived pod reads the storage.\n" +
			"Without --volume or --s3-bucket, it lists the storages of the namespace's MinecraftBackups, or of those of SERVER.",
		Example: `  # What the server's backups have stored, here or in an earlier cluster
  skerry mc archives survival

  # All that is in a restic repository on the volume claim "backups"
  skerry mc archives --volume backups --restic-secret restic`,
	}
	readStorage := storageFlags(cmd)
	from := cmd.Flags().String("from", "", "the MinecraftBackup whose storage to list")
	image := cmd.Flags().String("image", "", "Skerry's image, for the pod; unset, the one that the cluster runs")
	cmd.MarkFlagsMutuallyExclusive("from", "volume", "s3-bucket")
	return g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		storage, err := readStorage()
		if err != nil {
			return err
		}
		spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionArchives, Backup: *from, Storage: storage, Image: *image}
		if len(args) > 0 {
			spec.Server = args[0]
		}
		archives, err := op.listArchives(ctx, spec)
		if err != nil {
			return err
		}
		return g.print(cmd.OutOrStdout(), archives, func(w io.Writer) error { return printArchives(w, archives) })
	})
}

// listArchives returns each archive once, with the newest first.
func (op serverOperation) listArchives(ctx context.Context, spec minecraftv1.MinecraftCommandSpec) ([]command.ListedArchive, error) {
	places, err := op.placesOfArchives(ctx, spec)
	if err != nil {
		return nil, err
	}
	archives := []command.ListedArchive{}
	seen := map[world.Entry]bool{}
	for _, place := range places {
		op.progress.Step("Reading the storage")
		var found []command.ListedArchive
		err := place.stream(ctx, spec, func(agent *command.Stream) (err error) {
			found, err = receiveAll[command.ListedArchive](agent)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, archive := range found {
			if !seen[archive.Entry] {
				archives = append(archives, archive)
			}
			seen[archive.Entry] = true
		}
	}
	slices.SortStableFunc(archives, func(a, b command.ListedArchive) int { return b.Time.Compare(a.Time) })
	return archives, nil
}

// placesOfArchives is the server's cluster, if there is a server. Otherwise it is wherever a backup that matches is.
func (op serverOperation) placesOfArchives(ctx context.Context, spec minecraftv1.MinecraftCommandSpec) ([]serverOperation, error) {
	here := []serverOperation{op}
	if op.cluster != "" || spec.Storage != nil {
		return here, nil
	}
	if spec.Server != "" {
		if _, err := command.Find(ctx, op, op.namespace, spec.Server); !errors.Is(err, command.ErrNotFound) {
			return here, err
		}
	}
	matches := func(name, server string) bool {
		return cmp.Or(spec.Backup, name) == name && cmp.Or(spec.Server, server) == server
	}
	federated, err := op.federatedBackups(ctx)
	if err != nil {
		return nil, err
	}
	clusters := sets.New[string]()
	for _, backup := range federated {
		if matches(backup.name, backup.server) {
			clusters.Insert(backup.clusters...)
		}
	}
	if len(clusters) == 0 {
		return here, nil
	}
	var local minecraftv1.MinecraftBackupList
	if err := op.List(ctx, &local, client.InNamespace(op.namespace)); err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("listing the MinecraftBackups: %w", err)
	}
	places := op.on(sets.List(clusters))
	if slices.ContainsFunc(local.Items, func(backup minecraftv1.MinecraftBackup) bool { return matches(backup.Name, backup.Spec.Server) }) {
		places = append(places, op)
	}
	return places, nil
}

func printArchives(w io.Writer, archives []command.ListedArchive) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "ARCHIVE\tTIME\tSIZE\tORIGIN\tSNAPSHOT\tFROM")
	for _, a := range archives {
		made := a.Time.Local().Format(time.DateTime)
		cells := []string{a.Name, made, formatSize(a.Size), a.Origin, a.Snapshot, a.Backup}
		for i, cell := range cells {
			cells[i] = progress.OneLine(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func formatSize(bytes int64) string {
	switch {
	case bytes == 0:
		return "-"
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	case bytes < 1<<30:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}
