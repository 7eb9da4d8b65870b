package minecraft

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/gamepod"
	"skerry.dev/skerry/internal/status"
	"skerry.dev/skerry/internal/version"
	"skerry.dev/skerry/internal/world"
)

const (
	restoreAnnotation = "minecraft.skerry.dev/restore"
	// sourcePoll is for a MinecraftBackup that is missing, or has no archive yet.
	sourcePoll = 5 * time.Second
)

func restorePending(server *minecraftv1.MinecraftServer) bool {
	return server.Spec.RestoreFrom != nil && server.Status.Restored != gamepod.RestoreID(server.Spec.RestoreFrom)
}

func restoreRecheck(server *minecraftv1.MinecraftServer) time.Duration {
	if restorePending(server) {
		return sourcePoll
	}
	return 0
}

// restore returns how the restore stands, or nil once the world is free for the game.
func (r *MinecraftServerReconciler) restore(ctx context.Context, server *minecraftv1.MinecraftServer, plan gamepod.Plan, game *corev1.Pod) (*status.Verdict, error) {
	id, busy := gamepod.RestoreID(server.Spec.RestoreFrom), ptr.To(status.False("Restoring", "the world is being restored"))
	pod, err := r.ownPod(ctx, r.Client, server, gamepod.HelperName(server.Name, gamepod.RoleRestore))
	switch {
	case !restorePending(server) && pod == nil:
		return nil, nil // A pod of that name that is not the server's is then of no concern.
	case err != nil:
		return busy, err
	case pod == nil && (game != nil || plan.Pod == nil):
		return busy, nil
	case pod == nil:
		return r.startRestore(ctx, server, plan, busy)
	case !restorePending(server) || pod.Annotations[restoreAnnotation] != id:
		if pod.DeletionTimestamp == nil {
			err = client.IgnoreNotFound(r.Delete(ctx, pod))
		}
		return busy, err
	case pod.Status.Phase == corev1.PodSucceeded:
		server.Status.Restored = id
	case pod.Status.Phase == corev1.PodFailed:
		*busy = status.False(gamepod.ReasonRestoreFailed, "%s%s", strings.TrimPrefix(gamepod.Report(pod), "skerry: "), gamepod.RestoreCure)
	default:
		if trouble, found := status.PodTrouble(pod); found {
			busy.Message += ", but " + trouble.Message
		}
	}
	return busy, nil
}

func (r *MinecraftServerReconciler) startRestore(ctx context.Context, server *minecraftv1.MinecraftServer, plan gamepod.Plan, busy *status.Verdict) (*status.Verdict, error) {
	source := server.Spec.RestoreFrom
	storage, job := source.Storage, world.Restore{Archive: source.Archive, ID: gamepod.RestoreID(source)}
	if storage == nil {
		backup := &minecraftv1.MinecraftBackup{}
		if err := r.Get(ctx, client.ObjectKey{Namespace: server.Namespace, Name: source.Backup}, backup); apierrors.IsNotFound(err) {
			return ptr.To(status.False("NoBackup", "spec.restoreFrom waits for the MinecraftBackup %s, which does not exist", source.Backup)), nil
		} else if err != nil {
			return busy, err
		}
		if storage = &backup.Spec.Storage; len(backup.Status.Archives) > 0 {
			job.Archive = cmp.Or(job.Archive, backup.Status.Archives[0].Name)
		} else if job.Archive == "" {
			return ptr.To(status.False("NoBackup", "spec.restoreFrom waits for the first archive of the MinecraftBackup %s", source.Backup)), nil
		}
	}
	pod, err := gamepod.RestorePod(plan.Pod, version.Image(r.Image), *storage, job)
	if err != nil {
		return ptr.To(status.False(gamepod.ReasonRestoreFailed, "%v; %s", err, world.Untouched)), nil
	}
	if reading, err := r.backupReading(ctx, server); reading || err != nil {
		return busy, err
	}
	if err := r.ensureClaim(ctx, server, plan); err != nil {
		return busy, err
	}
	annotate(pod, restoreAnnotation, job.ID)
	return busy, r.createPod(ctx, server, pod)
}
