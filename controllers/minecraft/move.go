package minecraft

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/utils/ptr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/worldsync"
)

const (
	// movePoll is for what a move waits for and no watch shows, such as a volume claim of the user's.
	movePoll = 3 * time.Second
	// maxMoveMessage keeps a report within what a work can carry back.
	maxMoveMessage = 320
	// senderPatience is how long a stopped source waits for its own pod, before the hub is asked to let it run again.
	senderPatience = time.Minute
)

// reconcileAbsentWorld is for a copy whose world is on another cluster. Its game is down.
func (r *MinecraftServerReconciler) reconcileAbsentWorld(ctx context.Context, s *serverScope) error {
	s.server.Status.SleepStatus = minecraftv1.SleepStatus{}
	s.server.Status.NewerArchive = ""
	down := status.False(minecraftv1.ReasonMoving, "the world is on its way to this cluster")
	step := r.receiveWorld
	if s.server.Role() == minecraftv1.RoleLeftBehind {
		down = status.False(minecraftv1.ReasonLeftBehind, "the world goes on in another cluster, so this copy stays down")
		step = r.leaveWorldBehind
	}
	s.down = &down
	if s.server.MoveOrder() == nil {
		return nil
	}
	report, err := step(ctx, s)
	s.setMoveReport(report, err)
	return err
}

// reconcilePresentWorld is for a copy that has its world. It sets s.down if the move, or an earlier one, keeps the game from running.
func (r *MinecraftServerReconciler) reconcilePresentWorld(ctx context.Context, s *serverScope) error {
	server := s.server
	order := server.MoveOrder()
	unusable, claimsErr := r.takeUpClaims(ctx, s)
	s.down = cmp.Or(unusable, s.down)
	isSource := order != nil && server.Role() == minecraftv1.RoleSource
	if isSource && unusable != nil {
		s.setMoveReport(minecraftv1.MoveReport{Phase: minecraftv1.MoveRefused, Message: unusable.Message}, claimsErr)
		return claimsErr
	}
	if isSource {
		// A move that cannot go on is no reason for the game not to, so its error is only reported.
		s.setMoveReport(r.sendWorld(ctx, s))
		if order.Final && !s.worldInUse {
			s.down = ptr.To(status.False(minecraftv1.ReasonMoving, "the world is moving to %s", order.To))
		}
		return nil
	}

	_, stopErr := r.stopMovePod(ctx, s)
	server.Status.Move = nil
	if order != nil {
		s.setMoveReport(s.arrivalReport(), claimsErr)
	}
	return errors.Join(stopErr, claimsErr)
}

func (s *serverScope) arrivalReport() minecraftv1.MoveReport {
	ready := s.readyCondition()
	if ready.OK || ready.Reason == minecraftv1.ReasonStopped {
		return minecraftv1.MoveReport{Phase: minecraftv1.MoveDone}
	}
	return minecraftv1.MoveReport{Phase: minecraftv1.MoveStarting, Message: ready.Message}
}

// setMoveReport takes a report that may be incomplete if there is an error.
func (s *serverScope) setMoveReport(report minecraftv1.MoveReport, err error) {
	order := s.server.MoveOrder()
	report.ID = order.ID
	if status.IgnoreStale(err) != nil {
		report.Message = err.Error()
	}
	if report.Phase == "" {
		report.Phase = minecraftv1.MovePreparing
	}
	report.Message = status.Clip(report.Message, maxMoveMessage)
	s.server.Status.Move = &report
	if report.Phase != minecraftv1.MoveDone {
		s.requeue.After(movePoll)
	}
}

// sendWorld keeps the source's pod copying, and lets it finish once nothing can change the world any more.
func (r *MinecraftServerReconciler) sendWorld(ctx context.Context, s *serverScope) (minecraftv1.MoveReport, error) {
	order := s.server.MoveOrder()
	if s.worldInUse {
		_, err := r.stopMovePod(ctx, s)
		return minecraftv1.MoveReport{Message: "waiting for a restore or an import to end"}, err
	}
	orders := worldsync.Orders{PeerKey: order.PeerKey, To: order.To, Routers: order.Routers, BytesPerSecond: order.BytesPerSecond}
	if order.Final && s.pod == nil {
		// The cache may lack a pod that has only just been made.
		game, err := ownPod(ctx, r.uncached(), s.server, s.server.Name)
		if err != nil {
			return minecraftv1.MoveReport{Phase: minecraftv1.MoveDraining}, err
		}
		orders.Finish = game == nil
	}

	report, seen, err := r.runMovePod(ctx, s, orders)
	isSilent := !seen.silentSince.IsZero() && s.now.Sub(seen.silentSince) > senderPatience
	switch {
	case orders.Finish && (seen.Stalled || isSilent):
		report.Phase = minecraftv1.MoveStalled
	case report.Phase == minecraftv1.MoveRefused:
	case orders.Finish:
		report.Phase = minecraftv1.MoveFinishing
	case order.Final:
		report.Phase = minecraftv1.MoveDraining
		report.Message = drainProgress(s.server)
	case seen.BulkDone:
		report.Phase = minecraftv1.MoveCopied
	}
	return report, err
}

func drainProgress(server *minecraftv1.MinecraftServer) string {
	if server.Occupied() {
		return "waiting for the players to leave, or for drainTimeout"
	}
	return "waiting for the game to stop"
}

// receiveWorld brings the world onto the target's volumes, from the source or from a backup.
func (r *MinecraftServerReconciler) receiveWorld(ctx context.Context, s *serverScope) (minecraftv1.MoveReport, error) {
	server := s.server
	order := server.MoveOrder()
	verified := minecraftv1.MoveReport{Phase: minecraftv1.MoveVerified}
	if last := s.before.Status.Move; last != nil && last.ID == order.ID && last.Phase == minecraftv1.MoveVerified {
		// The pod holds the room that the game is about to need.
		_, err := r.stopMovePod(ctx, s)
		return verified, err
	}
	if s.specErr != nil {
		return refusedReport(s.specErr.Error(), nil), nil //nolint:nilerr // Only an edit mends it, so there is nothing to retry.
	}
	if refusal, err := r.whyTaken(ctx, s); refusal != "" || err != nil {
		if s.pod != nil {
			s.down = nil // A game that runs on those claims goes on.
		}
		return refusedReport(refusal, err), err
	}
	if s.pod != nil {
		return minecraftv1.MoveReport{Message: "waiting for the earlier copy on the target to stop"}, nil
	}
	if refusal, err := r.prepareTargetClaims(ctx, s); refusal != "" || err != nil {
		return refusedReport(refusal, err), err
	}

	step := r.receiveFromSource
	if order.RestoreFrom != nil {
		step = r.recoverFromBackup
	}
	report, err := step(ctx, s)
	if report.Phase != minecraftv1.MoveVerified {
		return report, err
	}
	// The world that has come is past the restore that its manifest asks for.
	if server.Spec.RestoreFrom != nil {
		server.Status.Restored = gamepod.RestoreID(server.Spec.RestoreFrom)
	}
	return verified, err
}

// refusedReport is no refusal if its only cause is a cache that is behind.
func refusedReport(refusal string, err error) minecraftv1.MoveReport {
	if refusal == "" && status.IsStale(err) {
		return minecraftv1.MoveReport{}
	}
	return minecraftv1.MoveReport{Phase: minecraftv1.MoveRefused, Message: refusal}
}

func (r *MinecraftServerReconciler) receiveFromSource(ctx context.Context, s *serverScope) (minecraftv1.MoveReport, error) {
	if restoring, _, err := r.restoreForMove(ctx, s, nil); restoring != nil || err != nil {
		return minecraftv1.MoveReport{Message: "waiting for an earlier restore to end"}, err
	}
	report, seen, err := r.runMovePod(ctx, s, worldsync.Orders{PeerKey: s.server.MoveOrder().PeerKey})
	if seen.Verified {
		report.Phase = minecraftv1.MoveVerified
	}
	return report, err
}

// leaveWorldBehind marks the volumes, and reports once the game has stopped.
func (r *MinecraftServerReconciler) leaveWorldBehind(ctx context.Context, s *serverScope) (minecraftv1.MoveReport, error) {
	server := s.server
	// Players may have been on ever since the cluster was lost, with no change in their number.
	if server.Status.PlayerCount > 0 && s.ping.answer != nil && !s.before.Draining() {
		server.Status.LastPlayedTime = new(secondsOf(s.now))
	}
	report := minecraftv1.MoveReport{Phase: minecraftv1.MoveDraining, LastPlayedTime: server.Status.LastPlayedTime}
	_, stopErr := r.stopMovePod(ctx, s)
	_, _, restoreErr := r.restoreForMove(ctx, s, nil)
	// A target marks each claim before it writes to it, so any other is not the move's.
	var markErr error
	if !server.MoveOrder().Cancelled {
		markErr = r.markLeftBehind(ctx, s, server.Spec.Home.Epoch)
	}
	if s.pod == nil && markErr == nil {
		report.Phase = minecraftv1.MoveDone
	}
	return report, errors.Join(stopErr, restoreErr, markErr)
}
