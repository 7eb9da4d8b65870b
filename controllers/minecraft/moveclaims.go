package minecraft

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=storage.k8s.io,resources=storageclasses,verbs=get

// worldClaims returns those of the game's writable volume claims that exist.
func (r *MinecraftServerReconciler) worldClaims(ctx context.Context, s *serverScope) ([]*corev1.PersistentVolumeClaim, error) {
	game := s.gameOrPlan()
	if game == nil {
		return nil, nil
	}
	var claims []*corev1.PersistentVolumeClaim
	for _, name := range gamepod.WorldClaims(game) {
		// The cache has only the claims that Skerry has made, and may be behind on a mark.
		claim := &corev1.PersistentVolumeClaim{}
		err := r.uncached().Get(ctx, keyBeside(s.server, name), claim)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the volume claim %s: %w", name, err)
		}
		if err == nil {
			claims = append(claims, claim)
		}
	}
	return claims, nil
}

// whyTaken says why a target must not put a world on the claims that it has, or is empty.
func (r *MinecraftServerReconciler) whyTaken(ctx context.Context, s *serverScope) (string, error) {
	claims, err := r.worldClaims(ctx, s)
	claims = slices.DeleteFunc(claims, isLeftBehind)
	if len(claims) == 0 {
		return "", err
	}
	var pods corev1.PodList
	if err := r.uncached().List(ctx, &pods, client.InNamespace(s.server.Namespace)); err != nil {
		return "", fmt.Errorf("listing the pods: %w", err)
	}
	for _, claim := range claims {
		// A hub that was restored from a backup may have forgotten the move that brought the world here.
		if epoch := epochOf(claim); epoch >= s.server.Spec.Home.Epoch {
			return fmt.Sprintf("the volume claim %s has a later world, of epoch %d: to go on with that one, consent as for a new world",
				claim.Name, epoch), nil
		}
		for _, pod := range pods.Items {
			if !metav1.IsControlledBy(&pod, s.server) && !status.PodEnded(&pod) && gamepod.SharesWorld(&pod, s.gameOrPlan(), claim.Name) {
				return fmt.Sprintf("the pod %s uses the volume claim %s, whose files the move would replace: "+
					"mount it read-only, or with a subPath of this server's own", pod.Name, claim.Name), nil
			}
		}
	}
	return "", nil
}

// epochOf is 0 for a claim that has taken part in no move.
func epochOf(claim *corev1.PersistentVolumeClaim) int64 {
	epoch, _ := strconv.ParseInt(claim.Annotations[minecraftv1.EpochAnnotation], 10, 64)
	return epoch
}

// prepareTargetClaims makes the claims that a world is to arrive on, and says why they cannot take it.
// They are marked as left behind until the switch, so that no game starts on half a world, and a refused move's can be released.
func (r *MinecraftServerReconciler) prepareTargetClaims(ctx context.Context, s *serverScope) (refusal string, err error) {
	if err := r.ensurePrerequisites(ctx, s.server, s.plan); err != nil {
		return "", err
	}
	if err := r.markLeftBehind(ctx, s, 0); err != nil {
		return "", err
	}
	claims, err := r.worldClaims(ctx, s)
	if err != nil {
		return "", err
	}
	for _, claim := range claims {
		refusal, err := r.whyUnbound(ctx, claim)
		if refusal != "" || err != nil {
			return refusal, err
		}
	}
	return "", nil
}

// whyUnbound is empty unless a claim waits for a storage class that the cluster lacks.
func (r *MinecraftServerReconciler) whyUnbound(ctx context.Context, claim *corev1.PersistentVolumeClaim) (string, error) {
	if claim.Spec.VolumeName != "" {
		return "", nil
	}
	class := ptr.Deref(claim.Spec.StorageClassName, "")
	if class == "" {
		return fmt.Sprintf("the volume claim %s has no storage class, and no volume: give the cluster a default storage class", claim.Name), nil
	}
	err := r.uncached().Get(ctx, client.ObjectKey{Name: class}, &storagev1.StorageClass{})
	if apierrors.IsNotFound(err) {
		return fmt.Sprintf("there is no storage class %s for the volume claim %s: create it, "+
			"or cancel the move, release the claim and override the class for this cluster", class, claim.Name), nil
	}
	if err != nil {
		return "", fmt.Errorf("reading the storage class %s: %w", class, err)
	}
	return "", nil
}

// markLeftBehind keeps games off the server's claims, and keeps the claims. One that is marked already keeps its epoch.
func (r *MinecraftServerReconciler) markLeftBehind(ctx context.Context, s *serverScope, epoch int64) error {
	claims, err := r.worldClaims(ctx, s)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if isLeftBehind(claim) {
			continue
		}
		err := patch.Locked(ctx, r.Client, claim, func() {
			metav1.SetMetaDataLabel(&claim.ObjectMeta, minecraftv1.LeftBehindLabel, s.server.Name)
			annotate(claim, minecraftv1.EpochAnnotation, strconv.FormatInt(max(epoch, epochOf(claim)), 10))
			claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, isStatefulSet)
		})
		if err != nil {
			return fmt.Errorf("marking the volume claim %s as left behind: %w", claim.Name, err)
		}
	}
	return nil
}

func isStatefulSet(owner metav1.OwnerReference) bool { return owner.Kind == "MinecraftStatefulSet" }

func isLeftBehind(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Labels[minecraftv1.LeftBehindLabel] != ""
}

// takeUpClaims records the world's epoch on its claims. It returns a condition if the game must not start on them, also beside an error.
func (r *MinecraftServerReconciler) takeUpClaims(ctx context.Context, s *serverScope) (*status.Condition, error) {
	server := s.server
	inFleet := server.Labels[minecraftv1.ServerSetLabel] != ""
	mayUseClaims := s.down == nil || server.Spec.Home != nil
	if s.pod != nil || inFleet || !mayUseClaims {
		return nil, nil
	}
	claims, err := r.worldClaims(ctx, s)
	if err != nil {
		return ptr.To(starting), err
	}
	epoch := ptr.Deref(server.Spec.Home, minecraftv1.WorldPlace{}).Epoch
	for _, claim := range claims {
		if claim.Labels[minecraftv1.LeftBehindLabel] != server.Name {
			continue
		}
		if epoch <= epochOf(claim) {
			s.requeue.After(consentPoll)
			return ptr.To(status.False(minecraftv1.ReasonLeftBehind,
				`the volume claim %s has a copy of a world that has moved on: release it with "skerry mc volumes" to start anew, `+
					"or remove its label %s to play on that copy", claim.Name, minecraftv1.LeftBehindLabel)), nil
		}
		err := patch.Locked(ctx, r.Client, claim, func() {
			delete(claim.Labels, minecraftv1.LeftBehindLabel)
			annotate(claim, minecraftv1.EpochAnnotation, strconv.FormatInt(epoch, 10))
		})
		if err != nil {
			return ptr.To(starting), fmt.Errorf("recording the epoch on the volume claim %s: %w", claim.Name, err)
		}
	}
	return nil, nil
}
