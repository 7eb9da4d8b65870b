package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/operate"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
)

func (g *globals) wake() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wake NAME",
		Args:  cobra.ExactArgs(1),
		Short: "Wake a server, a deployment or a stateful set, and wait until it is ready",
		Example: `  skerry mc wake survival

  # One member of the stateful set "worlds"
  skerry mc wake worlds-2`,
	}
	return g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		places, err := op.onEachCluster(ctx, args[0])
		if err != nil {
			return err
		}
		spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionWake, Server: args[0]}
		created, err := createOnEach(ctx, places, spec)
		if err != nil {
			return err
		}
		return op.awaitAll(ctx, "Waking "+args[0], created)
	})
}

func (g *globals) stop() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop NAME",
		Args:  cobra.ExactArgs(1),
		Short: "Stop a server once its players have left, and keep it down",
		Long: "Stop a server, a member of a stateful set or all of them, once their players have left. The world stays.\n" +
			"It sets spec.stopped, or a set's spec.stoppedMembers, in your own object.",
		Example: "  skerry mc stop survival",
	}
	return g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		return op.stopOrStart(ctx, minecraftv1.ActionStop, "Stopping", args[0])
	})
}

func (g *globals) start() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "start NAME",
		Args:    cobra.ExactArgs(1),
		Short:   "Start a stopped server, and wait until it is ready",
		Example: "  skerry mc start survival",
	}
	return g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		return op.stopOrStart(ctx, minecraftv1.ActionStart, "Starting", args[0])
	})
}

// stopOrStart makes its commands first, so that a user who may not run one edits nothing.
func (op serverOperation) stopOrStart(ctx context.Context, action minecraftv1.CommandAction, verb, name string) error {
	places, err := op.placesToEdit(ctx, name)
	if err != nil {
		return err
	}
	created, err := createOnEach(ctx, places, minecraftv1.MinecraftCommandSpec{Action: action, Server: name})
	if err != nil {
		return err
	}
	if err := op.setStopped(ctx, name, action == minecraftv1.ActionStop); err != nil {
		op.discardAll(ctx, created)
		return err
	}
	if err := op.awaitAll(ctx, verb+" "+name, created); err != nil {
		return fmt.Errorf("the edit of %s is stored, but it has not been seen to take effect: %w", name, err)
	}
	return nil
}

func (op serverOperation) placesToEdit(ctx context.Context, name string) ([]serverOperation, error) {
	target, err := command.Find(ctx, op, op.namespace, name)
	if err != nil {
		return nil, err
	}
	if err := operate.CheckStoppable(target); err != nil {
		return nil, err
	}
	clusters := target.Clusters()
	if op.cluster != "" && !slices.Contains(clusters, op.cluster) {
		return nil, fmt.Errorf("%s is not federated to %s: leave --cluster out", name, op.cluster)
	}
	if target.IsServer() && len(clusters) > 1 {
		if _, err := op.oneCluster(name, clusters); err != nil {
			return nil, err
		}
	}
	return op.onEachCluster(ctx, name)
}

// setStopped tries again after a conflict, as Skerry writes the object's status.
func (op serverOperation) setStopped(ctx context.Context, name string, stopped bool) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		target, err := command.Find(ctx, op, op.namespace, name)
		if err != nil {
			return err
		}
		// An override would stay behind when the world moves.
		only := ""
		if len(target.Clusters()) > 1 {
			only = op.cluster
		}
		return operate.SetStopped(ctx, op, target, stopped, only)
	})
}

func createOnEach(
	ctx context.Context, places []serverOperation, spec minecraftv1.MinecraftCommandSpec,
) ([]*minecraftv1.MinecraftCommand, error) {
	var all []*minecraftv1.MinecraftCommand
	for _, place := range places {
		created, err := place.create(ctx, spec)
		if err != nil {
			place.discardAll(ctx, all)
			return nil, err
		}
		all = append(all, created)
	}
	return all, nil
}

func (op serverOperation) discardAll(ctx context.Context, commands []*minecraftv1.MinecraftCommand) {
	for _, created := range commands {
		op.discard(ctx, created)
	}
}

// awaitAll waits for each command, also after one has failed.
func (op serverOperation) awaitAll(ctx context.Context, step string, commands []*minecraftv1.MinecraftCommand) error {
	var errs []error
	for _, created := range commands {
		where := ""
		if created.Spec.Cluster != "" {
			where = " on " + created.Spec.Cluster
		}
		ended, err := op.await(ctx, step+where, created)
		if err == nil {
			op.progress.Step("%s%s", status.ReadyOf(ended).Message, where)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
