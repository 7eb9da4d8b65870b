package minecraft

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/requeue"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/schedule"
	"skerry.dev/skerry/internal/minecraft/world"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftbackups,verbs=list;watch;patch
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftbackups/status;minecraftbackups/finalizers,verbs=update

// MinecraftBackupReconciler runs backups in pods beside their servers. If such a pod ends without having
// turned the game's saving back on, the reconciler does.
type MinecraftBackupReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
	Clock    clock.PassiveClock
	// Image is the Skerry image that copies worlds.
	Image string

	apiReader client.Reader
	commands  rconCommands
}

// SetupWithManager registers the reconciler.
func (r *MinecraftBackupReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	r.apiReader = mgr.GetAPIReader()
	return setup.Controller(mgr).
		For(&minecraftv1.MinecraftBackup{}).
		Watches(&minecraftv1.MinecraftServer{}, handler.EnqueueRequestsFromMapFunc(r.backupsOfServer)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.backupsOfHelperPod)).
		Owns(&corev1.Pod{}).
		WithOptions(setup.Workers(workers)).
		Complete(setup.OnlyReadable[minecraftv1.MinecraftBackup](mgr, r))
}

func (r *MinecraftBackupReconciler) backupsOfServer(ctx context.Context, server client.Object) []ctrl.Request {
	return r.backupsOf(ctx, server.GetNamespace(), server.GetName())
}

func (r *MinecraftBackupReconciler) backupsOfHelperPod(ctx context.Context, pod client.Object) []ctrl.Request {
	server, isHelper := gamepod.ServerOfHelper(pod)
	if !isHelper {
		return nil
	}
	return r.backupsOf(ctx, pod.GetNamespace(), server)
}

func (r *MinecraftBackupReconciler) backupsOf(ctx context.Context, namespace, server string) []ctrl.Request {
	var backups minecraftv1.MinecraftBackupList
	_ = r.List(ctx, &backups, client.InNamespace(namespace), client.UnsafeDisableDeepCopy) // A synced cache does not fail.
	var requests []ctrl.Request
	for _, backup := range backups.Items {
		if backup.Spec.Server == server {
			requests = append(requests, requestFor(&backup, backup.Name)...)
		}
	}
	return requests
}

// backupScope is what the steps of one reconcile share.
type backupScope struct {
	*MinecraftBackupReconciler
	req    ctrl.Request
	backup *minecraftv1.MinecraftBackup
	// server, its game's pod, and the backup pod that it has, which may be another backup's. Each may be nil.
	server    *minecraftv1.MinecraftServer
	game, pod *corev1.Pod
	now       time.Time
	// wait is the time until the next reconcile, if no change starts it. A later step's wait replaces an earlier one's.
	wait time.Duration
}

// Reconcile brings one MinecraftBackup up to date.
func (r *MinecraftBackupReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	backup := &minecraftv1.MinecraftBackup{}
	s := &backupScope{MinecraftBackupReconciler: r, req: req, backup: backup, now: setup.Clock(r.Clock).Now()}
	if err := r.Get(ctx, req.NamespacedName, backup); err != nil {
		r.commands.forget(req)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := s.readServerAndPods(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if patched, err := s.reconcileFinalizer(ctx); patched {
		return ctrl.Result{}, status.IgnoreStale(err)
	}

	before := backup.DeepCopy()
	backup.Status.ObservedGeneration = backup.Generation
	step := s.reconcileSchedule
	if backup.Status.Active != nil {
		step = s.reconcileRun
	}
	ready, err := step(ctx)
	checkTime, checkErr := s.reconcileCheck(ctx)
	ready = withCheck(ready, &backup.Status)
	result, err := status.Update(ctx, r.Client, r.Recorder, before, backup, ready, cmp.Or(err, checkErr))
	var next requeue.Earliest
	next.After(s.wait)
	if checkTime.After(s.now) {
		next.After(checkTime.Sub(s.now))
	}
	return next.Result(result, err)
}

func (s *backupScope) readServerAndPods(ctx context.Context) error {
	name := s.backup.Spec.Server
	server := &minecraftv1.MinecraftServer{}
	err := s.Get(ctx, keyBeside(s.backup, name), server)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the server: %w", err)
	}
	if err == nil {
		s.server = server
	}

	// During a run, a pod that the cache lacks would be taken for one that has been deleted.
	var pods client.Reader = s.Client
	if s.backup.Status.Active != nil {
		pods = uncached(s.apiReader, s.Client)
	}
	game := &corev1.Pod{}
	err = pods.Get(ctx, keyBeside(s.backup, name), game)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the game's pod: %w", err)
	}
	if err == nil {
		s.game = game
	}

	pod := &corev1.Pod{}
	err = pods.Get(ctx, keyBeside(s.backup, gamepod.HelperName(name, gamepod.RoleBackup)), pod)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the backup's pod: %w", err)
	}
	if err == nil {
		s.pod = pod
	}
	return nil
}

func (s *backupScope) ownsPod() bool { return s.pod != nil && metav1.IsControlledBy(s.pod, s.backup) }

// reconcileFinalizer holds the finalizer just while a run is active, and so before its pod is made.
// It says whether it sent a patch, and returns that patch's error.
func (s *backupScope) reconcileFinalizer(ctx context.Context) (patched bool, err error) {
	active := s.backup.Status.Active != nil
	held := controllerutil.ContainsFinalizer(s.backup, minecraftv1.BackupFinalizer)
	switch {
	case active && !held && !beingDeleted(s.backup):
		return true, patch.AddFinalizer(ctx, s.Client, s.backup, minecraftv1.BackupFinalizer)
	case !active && held:
		return true, patch.RemoveFinalizer(ctx, s.Client, s.backup, minecraftv1.BackupFinalizer)
	}
	return false, nil
}

// reconcileSchedule clears away the last run's pod, and begins the next run when it is due.
func (s *backupScope) reconcileSchedule(ctx context.Context) (status.Condition, error) {
	backup := s.backup
	if s.ownsPod() && !beingDeleted(s.pod) {
		err := s.Delete(ctx, s.pod, ifUnchanged(s.pod))
		if client.IgnoreNotFound(err) != nil {
			return status.Condition{}, fmt.Errorf("deleting the last run's pod: %w", err)
		}
	}
	due, next, err := planBackup(backup, s.now)
	if err != nil {
		return invalidSpec(err), nil
	}
	if err := world.CheckPatterns(backup.Spec.Exclude); err != nil {
		return invalidSpec(err), nil
	}
	if err := periodsOf(backup).Check(); err != nil {
		return invalidSpec(err), nil
	}
	s.setNextRunTime(next)
	retryDue, _ := planRetry(backup, s.now)
	isRetry := retryDue && !due
	due = due || retryDue

	copyable := s.worldCopyable()
	if s.server == nil || (due && !copyable.OK) {
		return copyable, nil
	}
	if due && !beingDeleted(backup) {
		backup.Status.Active = newRun(backup, s.server, s.now, isRetry)
		log.FromContext(ctx).Info("Backup run is due", "archive", backup.Status.Active.Archive)
	}
	return backupCondition(&backup.Status), nil
}

// setNextRunTime takes the schedule's next time, which may be zero, or that of a retry if it is sooner.
func (s *backupScope) setNextRunTime(next time.Time) {
	_, retry := planRetry(s.backup, s.now)
	if !retry.IsZero() && (next.IsZero() || retry.Before(next)) {
		next = retry
	}
	s.backup.Status.NextRunTime = nil
	if !next.IsZero() {
		s.backup.Status.NextRunTime = &metav1.Time{Time: next}
		s.wait = next.Sub(s.now)
	}
}

func newRun(backup *minecraftv1.MinecraftBackup, server *minecraftv1.MinecraftServer, now time.Time, isRetry bool) *minecraftv1.BackupRun {
	// Times are stored in whole seconds, and two archives must not get one name.
	start := now.Truncate(time.Second)
	if last := backup.Status.LastRun; last != nil && !start.After(last.StartTime.Time) {
		start = last.StartTime.Add(time.Second)
	}
	run := &minecraftv1.BackupRun{
		StartTime: metav1.NewTime(start),
		Request:   backup.Annotations[minecraftv1.RunAnnotation],
		Archive:   archiveNameOf(backup, server.Spec.Home, start),
	}
	if isRetry {
		run.Retry = backup.Status.LastRun.Retry + 1
	}
	return run
}

// archiveNameOf has the epoch only for a recovered world. The hub tells any other its epoch only for a while.
func archiveNameOf(backup *minecraftv1.MinecraftBackup, home *minecraftv1.WorldPlace, start time.Time) string {
	folder := path.Join(backup.Namespace, backup.Name)
	series := names.Hash(8, backup.UID)
	if home != nil && home.Recovered != nil {
		series = world.WithEpoch(series, home.Epoch)
	}
	if backup.Spec.Storage.Restic != nil {
		return world.SnapshotName(folder, start, series)
	}
	return world.ArchiveName(folder, start, series)
}

// planRetry says whether a failed run is to be repeated now, and else when. The time is zero if it is not to be.
func planRetry(backup *minecraftv1.MinecraftBackup, now time.Time) (due bool, at time.Time) {
	last := backup.Status.LastRun
	if last == nil || last.RetryTime == nil || backup.Spec.Suspend {
		return false, time.Time{}
	}
	return !last.RetryTime.After(now), last.RetryTime.Time
}

// planBackup says whether a run is due, and when the schedule has the next. Runs that were missed make one.
func planBackup(backup *minecraftv1.MinecraftBackup, now time.Time) (due bool, next time.Time, err error) {
	last := cmp.Or(backup.Status.LastRun, &minecraftv1.BackupRun{StartTime: backup.CreationTimestamp})
	request := backup.Annotations[minecraftv1.RunAnnotation]
	requested := request != "" && request != last.Request
	if backup.Spec.Schedule == "" {
		firstRun := backup.Status.LastRun == nil && !backup.Spec.Suspend
		return requested || firstRun, time.Time{}, nil
	}
	times, err := schedule.Parse(backup.Spec.Schedule, backup.Spec.TimeZone)
	if err != nil {
		return false, time.Time{}, err
	}
	if backup.Spec.Suspend {
		return requested, time.Time{}, nil
	}
	next = times.Next(last.StartTime.Time)
	return requested || !next.After(now), next, nil
}

// worldCopyable is false, with the cause, while the server's world cannot be copied.
func (s *backupScope) worldCopyable() status.Condition {
	name := s.backup.Spec.Server
	switch {
	case s.server == nil:
		return status.False(minecraftv1.ReasonTargetMissing,
			"the MinecraftServer %s does not exist in this namespace: create it, or correct the name", name)
	case !s.server.HasWorld():
		return status.False(minecraftv1.ReasonWaiting, "the world of %s is on another cluster", name)
	case s.pod != nil:
		return status.False(minecraftv1.ReasonWaiting, "waiting for the pod %s to end: a server has one backup at a time", s.pod.Name)
	case gamepod.BeingReplaced(s.server):
		return status.False(minecraftv1.ReasonWaiting, "waiting for the restore of %s", name)
	}
	if gamepod.Settled(s.server, s.game) {
		return status.Condition{OK: true}
	}
	return status.False(minecraftv1.ReasonWaiting, "waiting for %s to be ready, stopped or asleep: %s", name, status.ReadyOf(s.server).Message)
}

// backupCondition goes by the last run that has ended.
func backupCondition(s *minecraftv1.MinecraftBackupStatus) status.Condition {
	switch {
	case s.LastRun == nil && s.Active != nil:
		return status.False(minecraftv1.ReasonRunning, "the first run has begun")
	case s.LastRun == nil:
		return status.True(minecraftv1.ReasonScheduled, "no run has been due yet")
	case s.LastRun.Failure != "":
		return status.False(minecraftv1.ReasonBackupFailed, "%s%s", s.LastRun.Failure, pauseNote(s.LastRun))
	}
	return status.True(minecraftv1.ReasonBackedUp, "the newest archive is %s%s%s", s.LastRun.Archive, pauseNote(s.LastRun), retentionNote(s.LastRun))
}

func retentionNote(run *minecraftv1.BackupRun) string {
	if !run.RetentionPostponed {
		return ""
	}
	return "; the restic repository was locked, so older snapshots stay until a later run"
}

// pauseNote is empty for a run that had room for its local copy.
func pauseNote(run *minecraftv1.BackupRun) string {
	if !run.NoRoomForCopy {
		return ""
	}
	cost := "the server could not start during the upload"
	if run.SavingOff != nil {
		cost = fmt.Sprintf("saving was off for %s, during the upload", run.SavingOff.Duration)
	}
	return "; there was no room for a local copy, so " + cost +
		": free some of the node's disk, raise the namespace's limit on ephemeral storage, or set spec.copyVolume"
}
