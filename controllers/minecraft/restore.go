package minecraft

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/world"
	"skerry.dev/skerry/internal/version"
)

const (
	// sourcePoll is for a MinecraftBackup that is missing, or has no archive yet.
	sourcePoll = 5 * time.Second
	// maxArchiveInEvent keeps an event's note under its limit.
	maxArchiveInEvent = 900
)

var restoreInProgress = status.False(minecraftv1.ReasonRestoring, "the world is being restored")

func restoreRecheck(server *minecraftv1.MinecraftServer) time.Duration {
	switch {
	case !gamepod.RestorePending(server):
		return 0
	case justCreated(server):
		return manifestTime
	}
	return sourcePoll
}

// restoreAttempt differs from the restore's ID in that it changes with the consent too, which needs a new pod.
func restoreAttempt(server *minecraftv1.MinecraftServer) string {
	return names.Hash(16, server.Spec.RestoreFrom)
}

// reconcileRestore returns how the restore stands, or nil once the world is free for the game.
// It returns a condition beside an error too, as the game has to stay down.
func (r *MinecraftServerReconciler) reconcileRestore(
	ctx context.Context, server *minecraftv1.MinecraftServer, plan gamepod.Plan, game *corev1.Pod,
) (*status.Condition, error) {
	server.Status.NewerArchive = ""
	pod, err := ownPod(ctx, r.Client, server, gamepod.HelperName(server.Name, gamepod.RoleRestore))
	if pod == nil && !gamepod.RestorePending(server) {
		return nil, nil // A pod of that name that is not the server's is then of no concern.
	}
	if err != nil {
		return ptr.To(restoreInProgress), err
	}

	condition := restoreInProgress
	switch {
	case pod != nil:
		condition, err = r.followRestore(ctx, server, pod)
	case game == nil && plan.Pod != nil:
		condition, err = r.startRestore(ctx, server, plan)
	}
	return &condition, err
}

// followRestore reads the outcome from a restore's pod, and deletes the pod once that is stored or no longer wanted.
func (r *MinecraftServerReconciler) followRestore(
	ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod,
) (status.Condition, error) {
	condition := restoreInProgress
	obsolete := !gamepod.RestorePending(server) || pod.Annotations[minecraftv1.RestoreAnnotation] != restoreAttempt(server) ||
		r.firstArchiveHasCome(ctx, server, pod)
	switch {
	case obsolete && beingDeleted(pod):
		// The world is free once the pod has gone.
	case obsolete:
		err := r.Delete(ctx, pod)
		if client.IgnoreNotFound(err) != nil {
			return condition, fmt.Errorf("deleting the restore's pod: %w", err)
		}
	case pod.Status.Phase == corev1.PodSucceeded:
		r.recordRestore(ctx, server, pod)
	case pod.Status.Phase == corev1.PodFailed:
		condition = restoreFailure(server, pod)
	default:
		if trouble, found := status.PodTrouble(pod); found {
			condition.Message += ", but " + trouble.Message
		}
	}
	return condition, nil
}

// firstArchiveHasCome is true if a restore's pod found its backup's storage empty, and the backup has run since.
func (r *MinecraftServerReconciler) firstArchiveHasCome(ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod) bool {
	if pod.Status.Phase != corev1.PodFailed || !waitsForFirstArchive(server, restoreOutcome(pod)) {
		return false
	}
	backup := &minecraftv1.MinecraftBackup{}
	err := r.Get(ctx, keyBeside(server, server.Spec.RestoreFrom.Backup), backup)
	if err != nil {
		return false
	}
	recoveries, err := r.recoveriesIn(ctx, server.Namespace)
	return err == nil && newestListedArchive(recoveries, *backup) != ""
}

// waitsForFirstArchive is for a manifest. A command fails instead.
func waitsForFirstArchive(server *minecraftv1.MinecraftServer, outcome world.RestoreOutcome) bool {
	source := server.Spec.RestoreFrom
	return outcome.NoArchive && source.Backup != "" && source.ConfirmedFor != string(server.UID)
}

func restoreOutcome(pod *corev1.Pod) world.RestoreOutcome {
	report := gamepod.Report(pod)
	var outcome world.RestoreOutcome
	if err := json.Unmarshal([]byte(report), &outcome); err != nil {
		return world.RestoreOutcome{Error: strings.TrimPrefix(report, "skerry: ")}
	}
	return outcome
}

func restoreFailure(server *minecraftv1.MinecraftServer, pod *corev1.Pod) status.Condition {
	outcome := restoreOutcome(pod)
	if outcome.Newer != "" {
		return holdRestore(server, cmp.Or(outcome.Archive, pod.Annotations[minecraftv1.ArchiveAnnotation]), outcome.Newer)
	}
	if waitsForFirstArchive(server, outcome) {
		return status.False(minecraftv1.ReasonNoBackup,
			"spec.restoreFrom waits for the first archive of the MinecraftBackup %s", server.Spec.RestoreFrom.Backup)
	}
	return status.False(minecraftv1.ReasonRestoreFailed, "%s%s", outcome.Error, gamepod.RestoreHint)
}

func (r *MinecraftServerReconciler) recordRestore(ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod) {
	source := server.Spec.RestoreFrom
	outcome := restoreOutcome(pod)
	server.Status.Restored = gamepod.RestoreID(source)
	archive := source.Archive
	// A volume that remembers the restore got it from what was the backup's newest archive then.
	if !outcome.DoneBefore {
		archive = cmp.Or(outcome.Archive, archive, pod.Annotations[minecraftv1.ArchiveAnnotation])
	}
	log.FromContext(ctx).Info("Restore finished", "archive", archive, "doneBefore", outcome.DoneBefore)
	if archive == "" {
		server.Status.LastRestore = nil
		return
	}

	made := cmp.Or(outcome.ArchiveTime, world.ArchiveTime(archive))
	made = made.UTC().Truncate(time.Second)
	server.Status.LastRestore = &minecraftv1.RestoredArchive{Archive: archive, ArchiveTime: metav1.NewTime(made)}
	if !outcome.DoneBefore && r.Recorder != nil {
		r.Recorder.Eventf(server, nil, corev1.EventTypeNormal, minecraftv1.ReasonRestored, "Restore",
			"the world is now as of %s, from the archive %s", made.Format(time.RFC3339), status.Clip(archive, maxArchiveInEvent))
	}
}

// startRestore finds the archive, and creates the restore's pod unless the world is known to have a newer one.
func (r *MinecraftServerReconciler) startRestore(
	ctx context.Context, server *minecraftv1.MinecraftServer, plan gamepod.Plan,
) (status.Condition, error) {
	source := server.Spec.RestoreFrom
	recoveries, err := r.recoveriesIn(ctx, server.Namespace)
	if err != nil {
		return restoreInProgress, err
	}
	job := world.Restore{
		Archive:    source.Archive,
		ID:         gamepod.RestoreID(source),
		World:      path.Join(server.Namespace, server.Name),
		InsteadOf:  source.InsteadOf,
		Confirmed:  source.ConfirmedFor == string(server.UID),
		Recoveries: recoveries,
	}
	if source.Storage != nil {
		return r.startRestoreFrom(ctx, server, plan, *source.Storage, job)
	}

	backup := &minecraftv1.MinecraftBackup{}
	err = r.Get(ctx, keyBeside(server, source.Backup), backup)
	if apierrors.IsNotFound(err) {
		return status.False(minecraftv1.ReasonNoBackup,
			"spec.restoreFrom waits for the MinecraftBackup %s, which does not exist", source.Backup), nil
	}
	if err != nil {
		return restoreInProgress, fmt.Errorf("reading the backup %s: %w", source.Backup, err)
	}
	job.Archive = cmp.Or(job.Archive, newestListedArchive(recoveries, *backup))
	// A backup that was made again lists nothing, so the pod looks in its storage.
	if job.Archive == "" {
		job.Folder = path.Join(backup.Namespace, backup.Name)
		job.Source = path.Join(backup.Namespace, backup.Spec.Server)
	}
	return r.startRestoreFrom(ctx, server, plan, backup.Spec.Storage, job)
}

func (r *MinecraftServerReconciler) startRestoreFrom(
	ctx context.Context, server *minecraftv1.MinecraftServer, plan gamepod.Plan, storage minecraftv1.BackupStorage, job world.Restore,
) (status.Condition, error) {
	var backups []minecraftv1.MinecraftBackup
	if !job.Confirmed {
		var err error
		backups, err = r.backupsOfWorld(ctx, server, cmp.Or(job.Folder, path.Dir(job.Archive)))
		if err != nil {
			return restoreInProgress, err
		}
		if justCreated(server) {
			return restoreInProgress, nil
		}
	}
	job.NewestKnown = newestListedArchive(job.Recoveries, backups...)
	outdated, err := r.plainlyOutdated(ctx, server, plan, job)
	if err != nil {
		return restoreInProgress, err
	}
	if outdated {
		return holdRestore(server, job.Archive, job.NewestKnown), nil
	}

	pod, err := gamepod.RestorePod(plan.Pod, version.Image(r.Image), storage, job, withoutListedArchives(backups)...)
	if err != nil {
		return status.False(minecraftv1.ReasonRestoreFailed, "%v; %s", err, world.Untouched), nil
	}
	annotate(pod, minecraftv1.RestoreAnnotation, restoreAttempt(server))
	annotate(pod, minecraftv1.ArchiveAnnotation, job.Archive)

	reading, err := r.backupReadsWorld(ctx, server)
	if err != nil {
		return restoreInProgress, err
	}
	if reading {
		log.FromContext(ctx).V(1).Info("Waiting for a backup to read the world")
		return restoreInProgress, nil
	}
	if err := r.ensurePrerequisites(ctx, server, plan); err != nil {
		return restoreInProgress, err
	}
	log.FromContext(ctx).V(1).Info("Starting a restore", "archive", job.Archive)
	return restoreInProgress, r.createPod(ctx, server, pod)
}
