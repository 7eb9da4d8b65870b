package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/operate"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/world"
)

func (g *globals) restore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore SERVER",
		Args:  cobra.ExactArgs(1),
		Short: "Restore a backup into a new or a stopped server",
		Long: "Restore a backup into a new or a stopped server. The world that it replaces is kept in " + world.Previous + " until the next restore.\n" +
			"A SERVER that does not exist is made like the one that was backed up, with a volume claim of its own and no host names.",
		Example: `  # Restore a MinecraftBackup's newest archive into a new server
  skerry mc restore survival-copy --from survival-nightly

  # Replace a server's world, once its players have left
  skerry mc restore survival --from survival-nightly --stop`,
	}
	spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionRestore}
	readStorage := storageFlags(cmd)
	cmd.Flags().StringVar(&spec.Backup, "from", "", "the MinecraftBackup to restore")
	cmd.Flags().StringVar(&spec.Archive, "archive", "",
		`a name that "skerry mc archives" lists, or a snapshot's ID; unset, the world's newest`)
	cmd.Flags().BoolVar(&spec.Stop, "stop", false, "stop a running server once it is empty, and start it again afterwards")
	cmd.MarkFlagsOneRequired("from", "volume", "s3-bucket")
	cmd.MarkFlagsMutuallyExclusive("from", "volume", "s3-bucket")
	return g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		storage, err := readStorage()
		if err != nil {
			return err
		}
		spec.Storage = storage
		spec.Server = args[0]
		isNew, err := op.isNewServer(ctx, spec)
		switch {
		case err != nil:
			return err
		case !isNew:
			return op.restoreInto(ctx, spec)
		case spec.Backup == "":
			return fmt.Errorf("the namespace %s has no server %s: create it with stopped: true first", op.namespace, spec.Server)
		}
		return op.restoreNew(ctx, spec)
	})
}

// isNewServer is true if the server has to be made. A fleet's servers have no lasting world, so a name like theirs is a new one.
// With --cluster, the name may be that of a server which a pack has made there, and then its backup names it too.
func (op serverOperation) isNewServer(ctx context.Context, spec minecraftv1.MinecraftCommandSpec) (bool, error) {
	target, err := command.Find(ctx, op, op.namespace, spec.Server)
	isLikeAFleets := err == nil && target.Federated != nil && target.Member == 0 && target.Name != target.Federated.Name
	if !isLikeAFleets && !errors.Is(err, command.ErrNotFound) {
		return false, err
	}
	if op.cluster == "" || spec.Backup == "" {
		return op.cluster == "", nil
	}
	backup, err := op.findBackup(ctx, spec.Backup)
	if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return backup.server != spec.Server, nil
}

func (op serverOperation) restoreInto(
	ctx context.Context, spec minecraftv1.MinecraftCommandSpec, observers ...func(*minecraftv1.MinecraftCommand) error,
) error {
	created, err := op.create(ctx, spec)
	if err != nil {
		return err
	}
	step := fmt.Sprintf("Restoring %s into %s", cmp.Or(spec.Archive, "the newest archive"), spec.Server)
	ended, err := op.await(ctx, step, created, observers...)
	if err != nil {
		return err
	}
	if restored := ended.Status.Archive; restored != nil {
		op.progress.Step("Restored %s", restored.Name)
	}
	return nil
}

// restoreNew makes the server stopped, so that it does not first run with an empty world.
func (op serverOperation) restoreNew(ctx context.Context, spec minecraftv1.MinecraftCommandSpec) error {
	backup, err := op.findBackup(ctx, spec.Backup)
	if err != nil {
		return err
	}
	if backup.federated {
		op.cluster, err = op.oneCluster(backup.name, backup.clusters)
		if err != nil {
			return err
		}
	}
	clone, err := op.cloneOf(ctx, backup)
	if err != nil {
		return fmt.Errorf("%s cannot be made like %s; create it with stopped: true first: %w", spec.Server, backup.server, err)
	}
	clone.Stopped = true
	if backup.federated {
		err = federateOne(ctx, op, command.KindServer, spec.Server, clone)
	} else {
		metadata := metav1.ObjectMeta{Namespace: op.namespace, Name: spec.Server}
		err = op.Create(ctx, &minecraftv1.MinecraftServer{ObjectMeta: metadata, Spec: clone})
	}
	if err != nil {
		return err
	}
	return op.restoreAndStart(ctx, spec)
}

// restoreAndStart leaves it to the restore's hold to keep a stopped server down, so that it starts also if the user does not wait.
// After a failure, the hold stays.
func (op serverOperation) restoreAndStart(ctx context.Context, spec minecraftv1.MinecraftCommandSpec) error {
	spec.Stop = true
	spec.NewServer = true
	var released, failed bool
	err := op.restoreInto(ctx, spec, func(current *minecraftv1.MinecraftCommand) error {
		failed = current.Status.Phase == minecraftv1.CommandFailed
		isRestoring := current.Status.Holding || current.Status.Phase == minecraftv1.CommandSucceeded
		if released || !isRestoring {
			return nil
		}
		err := op.setStopped(ctx, spec.Server, false)
		released = err == nil
		return err
	})
	if err == nil || (released && !failed) {
		return err
	}
	if released {
		if stopErr := op.setStopped(ctx, spec.Server, true); stopErr != nil {
			return fmt.Errorf("%w; the new server stays down, though spec.stopped could not be set again: %w", err, stopErr)
		}
	}
	return fmt.Errorf(`%w; the new server stays stopped until you run "skerry mc start %s"`, err, spec.Server)
}

// cloneOf returns the spec of a second server like the one that a backup is of.
func (op serverOperation) cloneOf(ctx context.Context, backup backupOfServer) (minecraftv1.MinecraftServerSpec, error) {
	if !backup.federated {
		model := &minecraftv1.MinecraftServer{}
		if err := op.find(ctx, client.ObjectKey{Namespace: op.namespace, Name: backup.server}, model); err != nil {
			return minecraftv1.MinecraftServerSpec{}, err
		}
		return gamepod.CloneSpec(ctx, op, model)
	}
	target, err := command.FindFederated(ctx, op, op.namespace, backup.server)
	if err != nil {
		return minecraftv1.MinecraftServerSpec{}, err
	}
	if target.Member > 0 {
		set := &minecraftv1.MinecraftStatefulSet{}
		if err := operate.DecodeCopy(target.Federated, op.cluster, set); err != nil {
			return minecraftv1.MinecraftServerSpec{}, err
		}
		return gamepod.CloneMemberSpec(ctx, op, set, backup.server)
	}
	model := &minecraftv1.MinecraftServer{}
	if err := operate.DecodeCopy(target.Federated, op.cluster, model); err != nil {
		return minecraftv1.MinecraftServerSpec{}, err
	}
	return gamepod.CloneSpec(ctx, op, model)
}
