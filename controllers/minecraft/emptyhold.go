package minecraft

import (
	"cmp"
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// maxRestoreFailure leaves room in a condition for the cure.
const maxRestoreFailure = 600

func isStarting(command *minecraftv1.MinecraftCommand) bool {
	return command.Spec.Action == minecraftv1.ActionStart && !command.Spec.Remote && !command.Finished() && !beingDeleted(command)
}

// releaseUnlessEmpty ends a hold whose command is over. A server that was made for a restore and has got no world stays down,
// until the user starts it or the manifest names a restore. Its spec.stopped cannot say that, as the command itself takes that off.
func (r *MinecraftServerReconciler) releaseUnlessEmpty(
	ctx context.Context, server *minecraftv1.MinecraftServer,
) (*status.Condition, error) {
	hold := server.Status.Hold
	if hold.Empty && !gamepod.RestorePending(server) {
		cause := cmp.Or(status.Clip(hold.Failure, maxRestoreFailure), "its command was ended")
		empty := status.False(minecraftv1.ReasonRestoreFailed,
			`the server stays down, as the restore that it was made for has not succeeded: %s. `+
				`Run "skerry mc restore %s --stop" with a source, or "skerry mc start %[2]s" to start without the archive`, cause, server.Name)
		started, err := r.userStarts(ctx, server)
		if err != nil || !started {
			return &empty, err
		}
	}
	server.Status.Hold = nil
	return nil, nil
}

func (r *MinecraftServerReconciler) userStarts(ctx context.Context, server *minecraftv1.MinecraftServer) (bool, error) {
	var commands minecraftv1.MinecraftCommandList
	if err := r.List(ctx, &commands, client.InNamespace(server.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return false, fmt.Errorf("listing the commands: %w", err)
	}
	for _, command := range commands.Items {
		if isStarting(&command) && command.Spec.Server == server.Name {
			return true, nil
		}
	}
	return false, nil
}
