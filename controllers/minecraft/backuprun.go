package minecraft

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/rcon"
	"skerry.dev/skerry/internal/minecraft/world"
	"skerry.dev/skerry/internal/version"
)

const (
	defaultKeep          = 7
	defaultBackupTimeout = time.Hour
	// With these, the last retry comes 17 hours after the first failure.
	firstRetry  = time.Minute
	maxRetries  = 10
	commandPoll = time.Second
)

// reconcileRun carries the active run on.
func (s *backupScope) reconcileRun(ctx context.Context) (status.Condition, error) {
	run := s.backup.Status.Active
	hasPod := s.ownsPod() && s.pod.Annotations[minecraftv1.ArchiveAnnotation] == run.Archive
	if hasPod {
		recordBackupPod(run, s.pod)
		if status.PodEnded(s.pod) {
			return s.finishRun(ctx, backupOutcome(s.pod)), nil
		}
	}

	timeout := s.backup.Spec.Timeout.Or(defaultBackupTimeout)
	s.wait = run.StartTime.Add(timeout).Sub(s.now)
	run.Failure = cmp.Or(run.Failure, s.reasonToAbort(timeout))
	aborted := run.Failure != ""
	switch {
	case !hasPod && (run.PodUID != "" || aborted):
		return s.finishRun(ctx, world.Outcome{Error: "the backup's pod was deleted"}), nil
	case !hasPod:
		return s.startRun(ctx)
	case aborted:
		return s.abortRun(ctx)
	}
	if trouble, found := status.PodTrouble(s.pod); found {
		return trouble, nil
	}
	return backupCondition(&s.backup.Status), nil
}

func recordBackupPod(run *minecraftv1.BackupRun, pod *corev1.Pod) {
	run.PodUID = string(pod.UID)
	run.ServerRun = pod.Annotations[minecraftv1.ServerRunAnnotation]
	if outcome, copied := gamepod.Copied(pod); copied {
		run.Copied = true
		recordPause(run, outcome)
	}
}

// recordPause keeps what the run has cost the game.
func recordPause(run *minecraftv1.BackupRun, outcome world.Outcome) {
	if outcome.NoRoom {
		run.NoRoomForCopy = true
	}
	if outcome.SavingOff > 0 {
		run.SavingOff = &metav1.Duration{Duration: outcome.SavingOff.Round(time.Millisecond)}
	}
}

// backupOutcome reads the report of a pod that has ended. One that is no JSON is an error's text.
func backupOutcome(pod *corev1.Pod) world.Outcome {
	report := gamepod.Report(pod)
	var outcome world.Outcome
	if err := json.Unmarshal([]byte(report), &outcome); err != nil {
		return world.Outcome{Error: report}
	}
	return outcome
}

// serverRun identifies the game's process, and is empty if there is none.
func (s *backupScope) serverRun() string {
	if running := gamepod.Running(s.game); running != nil {
		return running.ID()
	}
	return ""
}

// reasonToAbort is empty for a run that may go on.
func (s *backupScope) reasonToAbort(timeout time.Duration) string {
	run := s.backup.Status.Active
	readsWorld := run.PodUID != "" && !run.Copied
	otherProcess := s.serverRun() != run.ServerRun
	newPod := run.ServerRun == "" && s.game != nil
	switch {
	case beingDeleted(s.backup):
		return "the backup is being deleted"
	case !s.now.Before(run.StartTime.Add(timeout)):
		return fmt.Sprintf("the run took longer than its timeout of %s", timeout)
	case readsWorld && (otherProcess || newPod):
		return "the server started, stopped or died during the run"
	}
	return ""
}

func (s *backupScope) abortRun(ctx context.Context) (status.Condition, error) {
	failure := s.backup.Status.Active.Failure
	if beingDeleted(s.pod) {
		return status.False(minecraftv1.ReasonAborting, "%s; waiting for the pod %s to go", failure, s.pod.Name), nil
	}
	err := s.Delete(ctx, s.pod)
	if client.IgnoreNotFound(err) != nil {
		return status.Condition{}, fmt.Errorf("deleting the aborted run's pod: %w", err)
	}
	return status.False(minecraftv1.ReasonAborting, "%s", failure), nil
}

func (s *backupScope) startRun(ctx context.Context) (status.Condition, error) {
	if copyable := s.worldCopyable(); !copyable.OK {
		return copyable, nil
	}
	// The storage may have got or lost its password while the run waited.
	run := s.backup.Status.Active
	run.Archive = archiveNameOf(s.backup, s.server.Spec.Home, run.StartTime.Time)
	pod, err := s.newBackupPod()
	if err != nil {
		return s.refuseRun(ctx, err), nil
	}
	if err := controllerutil.SetControllerReference(s.backup, pod, s.Client.Scheme()); err != nil {
		return status.Condition{}, fmt.Errorf("setting the pod's owner: %w", err)
	}
	err = s.Create(ctx, pod)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return s.refuseRun(ctx, err), nil
	}
	if err != nil {
		return status.Condition{}, err
	}
	run.PodUID = string(pod.UID)
	run.ServerRun = s.serverRun()
	return backupCondition(&s.backup.Status), nil
}

// newBackupPod builds the active run's pod. Its errors are shown to the user as they are.
func (s *backupScope) newBackupPod() (*corev1.Pod, error) {
	game, err := gamepod.GameOrDraft(s.server, s.game, version.Image(s.Image))
	if err != nil {
		return nil, err
	}
	copyVolume := s.backup.Spec.CopyVolume
	job := world.Backup{
		Archive:    s.backup.Status.Active.Archive,
		World:      path.Join(s.server.Namespace, s.server.Name),
		Keep:       s.archivesToKeep(),
		Periods:    periodsOf(s.backup),
		OwnScratch: copyVolume != nil,
		Exclude:    s.backup.Spec.Exclude,
		SkipFlush:  s.backup.Spec.SkipFlush,
	}
	pod, err := gamepod.BackupPod(game, version.Image(s.Image), s.backup.Spec.Storage, job)
	if err != nil {
		return nil, err
	}
	if copyVolume != nil {
		gamepod.UseCopyVolume(pod, *copyVolume)
	}
	pod.Annotations = map[string]string{
		minecraftv1.ArchiveAnnotation:   job.Archive,
		minecraftv1.ServerRunAnnotation: s.serverRun(),
	}
	return pod, nil
}

func (s *backupScope) archivesToKeep() int { return int(cmp.Or(s.backup.Spec.Keep, defaultKeep)) }

func periodsOf(backup *minecraftv1.MinecraftBackup) world.Periods {
	spec := backup.Spec
	return world.Periods{Days: int(spec.KeepDaily), Weeks: int(spec.KeepWeekly), Months: int(spec.KeepMonthly), TimeZone: spec.TimeZone}
}

// retained drops from archives, which have the newest first, those that the run's pod has deleted.
func (s *backupScope) retained(archives []minecraftv1.Archive) []minecraftv1.Archive {
	var all []string
	for _, archive := range archives {
		all = append(all, archive.Name)
	}
	surplus := world.Surplus(all, s.archivesToKeep(), periodsOf(s.backup))
	return slices.DeleteFunc(archives, func(archive minecraftv1.Archive) bool { return slices.Contains(surplus, archive.Name) })
}

// retryTimeOf doubles the pause with each failure in a row. It is nil once the retries are used up.
func retryTimeOf(failed *minecraftv1.BackupRun, now time.Time) *metav1.Time {
	if failed.Retry >= maxRetries {
		return nil
	}
	pause := firstRetry << max(failed.Retry, 0)
	return &metav1.Time{Time: now.Add(pause).Truncate(time.Second)}
}

// refuseRun ends a run that never had a pod.
func (s *backupScope) refuseRun(ctx context.Context, cause error) status.Condition {
	return s.finishRun(ctx, world.Outcome{Error: cause.Error(), Saving: true})
}

// finishRun ends the run, once the game is sure to save again.
func (s *backupScope) finishRun(ctx context.Context, outcome world.Outcome) status.Condition {
	if s.savingMayBeOff(outcome) && !s.resumeSaving(ctx) {
		s.wait = commandPoll
		return status.False(minecraftv1.ReasonResumingSaves,
			`waiting for %s to take "save-on" by RCON; to go on without that, restart the server`, s.game.Name)
	}

	backupStatus := &s.backup.Status
	run := backupStatus.Active
	recordPause(run, outcome)
	if outcome.Size > 0 {
		run.Failure = outcome.Error
		archive := minecraftv1.Archive{Name: run.Archive, Time: run.StartTime, Size: outcome.Size, Snapshot: outcome.Snapshot}
		backupStatus.Archives = s.retained(append([]minecraftv1.Archive{archive}, backupStatus.Archives...))
		run.Uploaded = outcome.Uploaded
		run.RetentionPostponed = outcome.RetentionPostponed
	} else {
		run.Failure = cmp.Or(run.Failure, outcome.Error)
		run.RetryTime = retryTimeOf(run, s.now)
	}
	backupStatus.LastRun = run
	backupStatus.Active = nil
	_, next, _ := planBackup(s.backup, s.now) // The next reconcile reports a schedule that is invalid.
	s.setNextRunTime(next)
	log.FromContext(ctx).Info("Backup run ended", "archive", run.Archive, "size", outcome.Size, "failed", run.Failure != "")
	return backupCondition(backupStatus)
}

func (s *backupScope) savingMayBeOff(outcome world.Outcome) bool {
	run := s.backup.Status.Active
	turnedOn := outcome.Saving || run.Copied
	// A game that has restarted saves anyway.
	sameProcess := run.ServerRun != "" && run.ServerRun == s.serverRun()
	// Another backup's pod turns saving on itself when it is done.
	otherBackupRuns := s.pod != nil && !s.ownsPod() && !status.PodEnded(s.pod)
	return !turnedOn && sameProcess && !otherBackupRuns
}

// resumeSaving sends "save-on" in the background, and says whether the game is known to save.
func (s *backupScope) resumeSaving(ctx context.Context) bool {
	secrets := uncached(s.apiReader, s.Client)
	done, err := s.commands.send(ctx, secrets, s.req, s.backup.Status.Active.Archive, s.game, "save-on")
	// A console that takes no session took no "save-off" either.
	refused := errors.Is(err, rcon.ErrRefused) || errors.Is(err, syscall.ECONNREFUSED)
	return done || refused
}
