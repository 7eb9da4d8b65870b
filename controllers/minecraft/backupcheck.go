package minecraft

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/version"
)

const (
	defaultCheckInterval = 7 * 24 * time.Hour
	// recheckInterval is for an archive that has failed, perhaps only because its storage was down.
	recheckInterval = 6 * time.Hour
)

// nextCheck returns when the newest archive is to be checked, or zero for never.
func nextCheck(backup *minecraftv1.MinecraftBackup) time.Time {
	var unset time.Duration
	if backup.Spec.Schedule != "" {
		unset = defaultCheckInterval
	}
	interval := backup.Spec.CheckInterval.Or(unset)
	if interval == 0 || backup.Spec.Suspend || len(backup.Status.Archives) == 0 {
		return time.Time{}
	}
	newest := backup.Status.Archives[0]
	last := backup.Status.LastCheck
	switch {
	case last == nil:
		return newest.Time.Time
	case last.Failure == "":
		return last.StartTime.Add(interval)
	case last.Archive != newest.Name:
		return newest.Time.Time
	}
	return last.StartTime.Add(min(interval, recheckInterval))
}

// reconcileCheck carries the active check on, or begins one that is due. It returns when to look again, or zero.
// A check has a pod of its own, so it holds up neither the game nor a run.
func (s *backupScope) reconcileCheck(ctx context.Context) (time.Time, error) {
	pod, err := s.keepOnlyActiveCheckPod(ctx)
	if err != nil {
		return time.Time{}, err
	}
	backupStatus := &s.backup.Status
	if backupStatus.ActiveCheck != nil {
		return s.followCheck(ctx, pod)
	}
	next := nextCheck(s.backup)
	// A run is about to bring a newer archive.
	mayBegin := backupStatus.Active == nil && s.server != nil && !beingDeleted(s.backup)
	if next.IsZero() || !mayBegin {
		return time.Time{}, nil
	}
	if next.After(s.now) {
		return next, nil
	}
	start := metav1.NewTime(s.now.Truncate(time.Second))
	backupStatus.ActiveCheck = &minecraftv1.ArchiveCheck{StartTime: start, Archive: backupStatus.Archives[0].Name}
	return time.Time{}, nil
}

// checkPodName is empty if no check is active.
func checkPodName(backup *minecraftv1.MinecraftBackup) string {
	check := backup.Status.ActiveCheck
	if check == nil {
		return ""
	}
	return names.Fit(backup.Name, 48) + "-check-" + names.Hash(8, backup.UID, check.Archive, check.StartTime.Unix())
}

// keepOnlyActiveCheckPod returns the active check's pod or nil, and deletes those of earlier checks.
func (s *backupScope) keepOnlyActiveCheckPod(ctx context.Context) (*corev1.Pod, error) {
	var pods corev1.PodList
	err := s.List(ctx, &pods, client.InNamespace(s.backup.Namespace), client.MatchingLabels{minecraftv1.RoleLabel: gamepod.RoleCheck})
	if err != nil {
		return nil, fmt.Errorf("listing the checks' pods: %w", err)
	}
	var active *corev1.Pod
	for _, pod := range pods.Items {
		if !metav1.IsControlledBy(&pod, s.backup) || beingDeleted(&pod) {
			continue
		}
		if pod.Name == checkPodName(s.backup) {
			active = &pod
			continue
		}
		err := s.Delete(ctx, &pod)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("deleting the last check's pod: %w", err)
		}
	}
	return active, nil
}

func (s *backupScope) followCheck(ctx context.Context, pod *corev1.Pod) (time.Time, error) {
	check := s.backup.Status.ActiveCheck
	timeout := s.backup.Spec.Timeout.Or(defaultBackupTimeout)
	deadline := check.StartTime.Add(timeout)
	stillKept := slices.ContainsFunc(s.backup.Status.Archives, func(archive minecraftv1.Archive) bool { return archive.Name == check.Archive })
	switch {
	case !stillKept || s.server == nil || beingDeleted(s.backup):
		s.backup.Status.ActiveCheck = nil
	case pod != nil && pod.Status.Phase == corev1.PodSucceeded:
		s.finishCheck(ctx, "")
	case pod != nil && pod.Status.Phase == corev1.PodFailed:
		s.finishCheck(ctx, gamepod.Failure(pod))
	case !s.now.Before(deadline):
		s.finishCheck(ctx, checkTimedOut(pod, timeout))
	case pod == nil:
		return deadline, s.startCheck(ctx)
	}
	return deadline, nil
}

func checkTimedOut(pod *corev1.Pod, timeout time.Duration) string {
	failure := fmt.Sprintf("the check took longer than its timeout of %s", timeout)
	if pod == nil {
		return failure
	}
	if trouble, found := status.PodTrouble(pod); found {
		return failure + ": " + trouble.Message
	}
	return failure
}

func (s *backupScope) startCheck(ctx context.Context) error {
	pod, err := s.newCheckPod()
	if err != nil {
		s.finishCheck(ctx, err.Error())
		return nil
	}
	err = s.Create(ctx, pod)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		s.finishCheck(ctx, err.Error())
		return nil
	}
	if client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating the check's pod: %w", err)
	}
	return nil
}

// newCheckPod builds the active check's pod. Its errors are shown to the user as they are.
func (s *backupScope) newCheckPod() (*corev1.Pod, error) {
	game, err := gamepod.GameOrDraft(s.server, s.game, version.Image(s.Image))
	if err != nil {
		return nil, err
	}
	pod, err := gamepod.CheckPod(game, version.Image(s.Image), s.backup.Spec.Storage, s.backup.Status.ActiveCheck.Archive)
	if err != nil {
		return nil, err
	}
	pod.Name = checkPodName(s.backup)
	return pod, controllerutil.SetControllerReference(s.backup, pod, s.Client.Scheme())
}

func (s *backupScope) finishCheck(ctx context.Context, failure string) {
	check := s.backup.Status.ActiveCheck
	check.Failure = failure
	s.backup.Status.LastCheck = check
	s.backup.Status.ActiveCheck = nil
	log.FromContext(ctx).Info("Check ended", "archive", check.Archive, "failed", failure != "")
}

// withCheck makes a Ready that is true false, if the newest archive has failed its check.
func withCheck(ready status.Condition, s *minecraftv1.MinecraftBackupStatus) status.Condition {
	check := s.LastCheck
	newestFailed := check != nil && check.Failure != "" && len(s.Archives) > 0 && check.Archive == s.Archives[0].Name
	if !ready.OK || !newestFailed {
		return ready
	}
	return status.False(minecraftv1.ReasonCheckFailed,
		"the newest archive, %s, could not be read back: %s; mend the storage, and run the backup again", check.Archive, check.Failure)
}
