package minecraft

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// recoveryRetry is the time from the start of a recovery's restore that has failed to the next.
const recoveryRetry = time.Minute

// recoverFromBackup restores the world of a target whose source is gone.
func (r *MinecraftServerReconciler) recoverFromBackup(ctx context.Context, s *serverScope) (minecraftv1.MoveReport, error) {
	if gone, err := r.stopMovePod(ctx, s); !gone {
		return minecraftv1.MoveReport{Message: "waiting for the pod of an earlier move to end"}, err
	}
	order := s.server.MoveOrder()
	source := order.RestoreFrom.DeepCopy()
	source.ID = order.ID
	source.ConfirmedFor = string(s.server.UID)
	restoring, restored, err := r.restoreForMove(ctx, s, source)
	switch {
	case err != nil:
		return refusedReport("", err), err
	case restored:
		return minecraftv1.MoveReport{Phase: minecraftv1.MoveVerified}, nil
	case restoring.Reason == minecraftv1.ReasonRestoring:
		return minecraftv1.MoveReport{Phase: minecraftv1.MoveRestoring, Message: restoring.Message}, nil
	}
	cause, _, _ := strings.Cut(restoring.Message, gamepod.RestoreHint)
	return minecraftv1.MoveReport{Phase: minecraftv1.MoveRefused, Message: cause}, r.retryRecovery(ctx, s)
}

// restoreForMove restores source, and not what the server's own spec asks for. With nil, it clears away an earlier restore's pod.
func (r *MinecraftServerReconciler) restoreForMove(
	ctx context.Context, s *serverScope, source *minecraftv1.RestoreSource,
) (restoring *status.Condition, restored bool, err error) {
	server := s.server.DeepCopy()
	server.Spec.RestoreFrom = source
	server.Status.Restored = ""
	restoring, err = r.reconcileRestore(ctx, server, s.plan, s.pod)
	s.server.Status.LastRestore = server.Status.LastRestore
	return restoring, server.Status.Restored != "", err
}

// retryRecovery deletes a restore's pod that has failed, as a tenant on the hub cannot.
func (r *MinecraftServerReconciler) retryRecovery(ctx context.Context, s *serverScope) error {
	pod, err := ownPod(ctx, r.Client, s.server, gamepod.HelperName(s.server.Name, gamepod.RoleRestore))
	if pod == nil || !status.PodEnded(pod) || s.now.Sub(pod.CreationTimestamp.Time) < recoveryRetry {
		return err
	}
	return r.deleteMovePod(ctx, pod)
}

// recordPlay notes when a lasting world last had a player, so that a recovery can tell whether it was played on.
// It goes by changes of the count, as the status is written then anyway. A count that ends with its process says nothing of when.
func (s *serverScope) recordPlay() {
	was := &s.before.Status
	is := &s.server.Status
	inFleet := s.server.Labels[minecraftv1.ServerSetLabel] != ""
	hasLeft := is.PlayerCount < was.PlayerCount && is.Run == was.Run
	hasJoined := is.PlayerCount > was.PlayerCount || is.PlayerCount > 0 && is.Run != was.Run
	if !inFleet && (hasLeft || hasJoined) {
		is.LastPlayedTime = new(secondsOf(s.now))
	}
}

// secondsOf returns a time as it is stored.
func secondsOf(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
