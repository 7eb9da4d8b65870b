package minecraft

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/world"
	"skerry.dev/skerry/internal/version"
)

// finishing begins the minecraftv1.RestoreAnnotation of a pod that finishes a swap.
const finishing = "finish-"

func isHolding(command *minecraftv1.MinecraftCommand) bool {
	return command.Status.Holding && !command.Spec.Remote && !beingDeleted(command)
}

// heldServer also gets a command as it was before an update, and so sees a hold end.
func heldServer(_ context.Context, obj client.Object) []ctrl.Request {
	command := obj.(*minecraftv1.MinecraftCommand)
	if !command.Status.Holding && !isStarting(command) {
		return nil
	}
	return requestFor(command, command.Spec.Server)
}

// reconcileHold keeps the game down for a command that replaces its world, and after that until the world is whole.
// It returns nil if nothing holds the server, and a condition beside an error too.
func (r *MinecraftServerReconciler) reconcileHold(ctx context.Context, s *serverScope) (*status.Condition, error) {
	holder, err := r.acknowledgeHolder(ctx, s.server)
	if s.server.Status.Hold == nil {
		return nil, err
	}
	held := heldBy(holder)
	if err != nil {
		return &held, err
	}
	// The cache may lack a pod that has just been made, and this one changes the world.
	pod, err := ownPod(ctx, r.uncached(), s.server, gamepod.HelperName(s.server.Name, gamepod.RoleRestore))
	if err != nil {
		return &held, err
	}
	observeSwap(s.server, pod)

	hold := s.server.Status.Hold
	if _, err := r.finishPod(s); err != nil && !hold.Down {
		hold.Failure = fmt.Sprintf("%v; %s", err, world.Untouched)
	}
	refused := !hold.Down && hold.Failure != ""

	switch {
	case holder == nil:
		return r.endHold(ctx, s, pod)
	case refused && hold.Whole && !hold.Empty:
		// Nobody has to leave for a world that cannot be replaced.
		return nil, nil
	case refused:
		return &held, nil
	case !hold.Down:
		return &held, r.clearTheWay(ctx, s, pod)
	case holder.Spec.Action == minecraftv1.ActionRestore:
		return r.restoreForCommand(ctx, s, holder)
	}
	return &held, nil
}

func heldBy(holder *minecraftv1.MinecraftCommand) status.Condition {
	if holder == nil {
		return status.False(minecraftv1.ReasonHeld, "the server starts once the world is known to be whole, after a restore or an import")
	}
	return status.False(minecraftv1.ReasonHeld,
		`it is held down for the %s of %s: to end that, delete it from "kubectl get minecraftcommands"`,
		holder.Spec.Action, holder.Spec.User)
}

// acknowledgeHolder returns the command in status.hold, or nil if that has ended. The oldest that waits then takes its place.
func (r *MinecraftServerReconciler) acknowledgeHolder(
	ctx context.Context, server *minecraftv1.MinecraftServer,
) (*minecraftv1.MinecraftCommand, error) {
	var commands minecraftv1.MinecraftCommandList
	if err := r.List(ctx, &commands, client.InNamespace(server.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the commands: %w", err)
	}
	earlier := ptr.Deref(server.Status.Hold, minecraftv1.Hold{Whole: true})
	var waiting []*minecraftv1.MinecraftCommand
	for _, command := range commands.Items {
		if !isHolding(&command) || command.Spec.Server != server.Name {
			continue
		}
		if string(command.UID) == earlier.UID {
			return &command, nil
		}
		waiting = append(waiting, &command)
	}
	if len(waiting) == 0 || server.MoveOrder() != nil || !server.HasWorld() {
		return nil, nil
	}
	oldest := slices.MinFunc(waiting, func(a, b *minecraftv1.MinecraftCommand) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	isEmpty := earlier.Empty || oldest.Spec.NewServer
	server.Status.Hold = &minecraftv1.Hold{Command: oldest.Name, UID: string(oldest.UID), Whole: earlier.Whole, Empty: isEmpty}
	return oldest, nil
}

// observeSwap records what a restore's or an import's pod, which may be nil, shows of the world.
// Each begins by finishing an earlier swap, so one that ends well vouches for those before it.
func observeSwap(server *minecraftv1.MinecraftServer, pod *corev1.Pod) {
	if pod == nil {
		return
	}
	hold := server.Status.Hold
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		hold.Whole = true
	case pod.Status.Phase == corev1.PodFailed:
		hold.Whole = strings.Contains(restoreOutcome(pod).Error, world.Untouched)
	case pod.Spec.NodeName != "":
		hold.Whole = false
	}
	replacedWorld := hold.Down && pod.Status.Phase == corev1.PodSucceeded && !isFinishPod(pod)
	hold.Empty = hold.Empty && !replacedWorld
	if replacedWorld && server.Spec.RestoreFrom != nil {
		// A restore in the manifest that is still waiting would replace the user's later choice.
		server.Status.Restored = gamepod.RestoreID(server.Spec.RestoreFrom)
		server.Status.NewerArchive = ""
	}
}

func isFinishPod(pod *corev1.Pod) bool {
	return strings.HasPrefix(pod.Annotations[minecraftv1.RestoreAnnotation], finishing)
}

// clearTheWay sets Down once nothing else uses the world, and its volume claim exists.
func (r *MinecraftServerReconciler) clearTheWay(ctx context.Context, s *serverScope, pod *corev1.Pod) error {
	if pod != nil {
		return r.deleteSwapPod(ctx, s, pod)
	}
	game, err := ownPod(ctx, r.uncached(), s.server, s.server.Name)
	if game != nil || err != nil {
		return err
	}
	reading, err := r.backupReadsWorld(ctx, s.server)
	if reading || err != nil {
		return err
	}
	if err := r.ensurePrerequisites(ctx, s.server, s.plan); err != nil {
		return err
	}
	s.server.Status.Hold.Down = true
	return nil
}

// deleteSwapPod waits until what the pod shows has been stored. That write starts the next reconcile.
func (r *MinecraftServerReconciler) deleteSwapPod(ctx context.Context, s *serverScope, pod *corev1.Pod) error {
	stored := s.before.Status
	hold := s.server.Status.Hold
	isStored := stored.Hold != nil && stored.Hold.Whole == hold.Whole && stored.Hold.Empty == hold.Empty &&
		stored.Restored == s.server.Status.Restored
	if !isStored || beingDeleted(pod) {
		return nil
	}
	if err := r.Delete(ctx, pod, ifUnchanged(pod)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the pod %s: %w", pod.Name, err)
	}
	return nil
}

// restoreForCommand restores as for a manifest, on a copy of the server. So spec.restoreFrom and status.restored stay as they are.
func (r *MinecraftServerReconciler) restoreForCommand(
	ctx context.Context, s *serverScope, holder *minecraftv1.MinecraftCommand,
) (*status.Condition, error) {
	hold := s.server.Status.Hold
	held := heldBy(holder)
	downIsStored := s.before.Status.Hold != nil && s.before.Status.Hold.Down
	if !downIsStored || hold.Restored != nil || hold.Failure != "" {
		return &held, nil
	}
	asked := s.server.DeepCopy()
	asked.Spec.RestoreFrom = &minecraftv1.RestoreSource{
		Backup:       holder.Spec.Backup,
		Storage:      holder.Spec.Storage,
		Archive:      holder.Spec.Archive,
		ID:           hold.UID,
		ConfirmedFor: string(s.server.UID),
	}
	progress, err := r.reconcileRestore(ctx, asked, s.plan, s.pod)
	switch {
	case !gamepod.RestorePending(asked):
		s.server.Status.LastRestore = asked.Status.LastRestore
		hold.Restored = cmp.Or(asked.Status.LastRestore.DeepCopy(), &minecraftv1.RestoredArchive{Archive: "the newest archive"})
	case progress.Reason == minecraftv1.ReasonNoBackup:
		hold.Failure = fmt.Sprintf("the MinecraftBackup %s does not exist where the world is; %s", holder.Spec.Backup, world.Untouched)
	case progress.Reason == minecraftv1.ReasonRestoreFailed:
		hold.Failure, _, _ = strings.Cut(progress.Message, gamepod.RestoreHint)
	default:
		held.Message = progress.Message + "; " + held.Message
	}
	return &held, err
}

// endHold lets the game start again, once the command's pod is gone and the world is whole.
func (r *MinecraftServerReconciler) endHold(ctx context.Context, s *serverScope, pod *corev1.Pod) (*status.Condition, error) {
	held := heldBy(nil)
	whole := s.server.Status.Hold.Whole
	if whole && pod == nil {
		return r.releaseUnlessEmpty(ctx, s.server)
	}
	if whole {
		return &held, r.deleteSwapPod(ctx, s, pod)
	}

	wanted, err := r.finishPod(s)
	switch {
	case err != nil:
		return &held, err
	case pod == nil:
		return &held, r.createPod(ctx, s.server, wanted)
	case pod.Annotations[minecraftv1.RestoreAnnotation] != wanted.Annotations[minecraftv1.RestoreAnnotation]:
		return &held, r.deleteSwapPod(ctx, s, pod)
	case pod.Status.Phase == corev1.PodFailed:
		return ptr.To(status.False(minecraftv1.ReasonRestoreFailed,
			`the world is half replaced, so the server stays down: run "skerry mc restore" again; finishing it has failed: %s`,
			restoreOutcome(pod).Error)), nil
	}
	if trouble, found := status.PodTrouble(pod); found {
		held.Message += ", but " + trouble.Message
	}
	return &held, nil
}

// finishPod returns the pod that finishes a swap. Its annotation changes with the server's spec, which may mend what keeps it from running.
func (r *MinecraftServerReconciler) finishPod(s *serverScope) (*corev1.Pod, error) {
	if s.specErr != nil {
		return nil, s.specErr
	}
	pod, err := gamepod.FinishPod(s.plan.Pod, version.Image(r.Image))
	if err != nil {
		return nil, err
	}
	annotate(pod, minecraftv1.RestoreAnnotation, finishing+s.plan.Pod.Annotations[minecraftv1.SpecHashAnnotation])
	return pod, nil
}
