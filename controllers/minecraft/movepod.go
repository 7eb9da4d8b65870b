package minecraft

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/minecraft/worldsync"
	"skerry.dev/skerry/internal/version"
)

const (
	// podPatience is how long a move's pod can have trouble before that counts as a refusal. A new volume takes a while to bind.
	podPatience = 20 * time.Second
	// movePodPause keeps a pod that fails at once from being made again and again.
	movePodPause = 3 * time.Second
)

// runMovePod keeps the server's pod for its present move, and hands it the orders. The report is filled in beside an error too.
func (r *MinecraftServerReconciler) runMovePod(
	ctx context.Context, s *serverScope, orders worldsync.Orders,
) (minecraftv1.MoveReport, moveProgress, error) {
	contact := moveContact{orders: orders, hello: stream.Hello{Namespace: s.server.Namespace, ID: s.server.MoveOrder().ID}}
	report, err := r.contactMovePod(ctx, s, &contact)
	seen := r.moves.follow(s.req, contact, setup.Clock(r.Clock))
	if contact.address == "" {
		return report, seen, err
	}

	report.Copied = seen.Copied
	report.Total = seen.Total
	report.Message = seen.Message
	switch {
	case seen.Refused:
		report.Phase = minecraftv1.MoveRefused
	case seen.silentSince.IsZero():
		report.Phase = minecraftv1.MoveCopying
	}
	return report, seen, nil
}

// contactMovePod fills in how to reach the pod. While that cannot be done, the report says why.
func (r *MinecraftServerReconciler) contactMovePod(ctx context.Context, s *serverScope, contact *moveContact) (minecraftv1.MoveReport, error) {
	key, err := r.ensureMoveKey(ctx, s.server)
	if err != nil {
		return refusedReport("", err), err
	}
	pod, report, err := r.ensureMovePod(ctx, s)
	if err != nil {
		report = refusedReport("", err)
	}
	report.Key = key.Public()
	if pod == nil {
		return report, err
	}
	report.Address = gamepod.Address(pod.Status.PodIP, stream.PodPort)
	contact.address = report.Address
	contact.pod = pod.UID
	contact.key = key
	return report, nil
}

// ensureMoveKey returns the key that the server's side of a move is known by. It goes when the server does.
func (r *MinecraftServerReconciler) ensureMoveKey(ctx context.Context, server *minecraftv1.MinecraftServer) (stream.Key, error) {
	var none stream.Key
	secret := &corev1.Secret{ObjectMeta: metaWithRole(gamepod.RoleMove, server.Namespace, gamepod.HelperName(server.Name, gamepod.RoleMove))}
	err := r.uncached().Get(ctx, client.ObjectKeyFromObject(secret), secret)
	if apierrors.IsNotFound(err) {
		secret.Data = map[string][]byte{gamepod.MoveKey: []byte(stream.NewKey().Private())}
		if err := controllerutil.SetControllerReference(server, secret, r.Client.Scheme()); err != nil {
			return none, fmt.Errorf("setting the owner of the Secret %s: %w", secret.Name, err)
		}
		err = r.Create(ctx, secret)
	}
	if err != nil {
		return none, fmt.Errorf("keeping the move's key in the Secret %s: %w", secret.Name, err)
	}
	if !metav1.IsControlledBy(secret, server) {
		return none, fmt.Errorf("a Secret named %s exists and is not this server's: wait for it to go, or rename it", secret.Name)
	}
	return stream.ParseKey(string(secret.Data[gamepod.MoveKey]))
}

// ensureMovePod returns the pod once it runs. Until then, the report says what is waited for.
func (r *MinecraftServerReconciler) ensureMovePod(ctx context.Context, s *serverScope) (*corev1.Pod, minecraftv1.MoveReport, error) {
	waiting := minecraftv1.MoveReport{Message: "waiting for the move's pod to start"}
	wanted, err := r.planMovePod(ctx, s)
	if wanted == nil {
		return nil, waiting, err
	}
	pod, err := ownPod(ctx, r.Client, s.server, wanted.Name)
	if err != nil {
		return nil, waiting, err
	}
	if pod == nil {
		return nil, waiting, r.createPod(ctx, s.server, wanted)
	}

	age := s.now.Sub(pod.CreationTimestamp.Time)
	trouble, hasTrouble := status.PodTrouble(pod)
	switch {
	case beingDeleted(pod):
	case pod.Annotations[minecraftv1.MoveAnnotation] != wanted.Annotations[minecraftv1.MoveAnnotation]:
		err = r.deleteMovePod(ctx, pod)
	case status.PodEnded(pod):
		waiting.Message = "the move's pod has ended, and is replaced: " + gamepod.Failure(pod)
		if age >= movePodPause {
			err = r.deleteMovePod(ctx, pod)
		}
	case pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "":
		return pod, minecraftv1.MoveReport{}, nil
	case hasTrouble:
		waiting.Message = trouble.Message
		if age >= podPatience {
			waiting.Phase = minecraftv1.MoveRefused
		}
	}
	return nil, waiting, err
}

// planMovePod returns nil while the game's pod has no node, as the volume has to be attached where that will be.
func (r *MinecraftServerReconciler) planMovePod(ctx context.Context, s *serverScope) (*corev1.Pod, error) {
	server := s.server
	game := s.gameOrPlan()
	if game == nil {
		return nil, s.specErr
	}
	if s.pod != nil && s.pod.Spec.NodeName == "" {
		return nil, nil
	}
	job := worldsync.Job{Sends: server.Role() == minecraftv1.RoleSource, Namespace: server.Namespace, ID: server.MoveOrder().ID}
	claims, err := r.worldClaims(ctx, s)
	if err != nil {
		return nil, err
	}
	capacity := map[string]int64{}
	for _, claim := range claims {
		capacity[claim.Name] = max(claim.Spec.Resources.Requests.Storage().Value(), claim.Status.Capacity.Storage().Value())
	}
	pod, err := gamepod.MovePod(game, version.Image(r.Image), job, capacity)
	if err != nil {
		return nil, err
	}

	// A target's pod is also made again for an edit that may mend what was refused.
	madeFor := names.Hash(16, job, gamepod.WorldClaims(game))
	if !job.Sends {
		madeFor = names.Hash(16, job, capacity, gamepod.Hash(server.Spec))
	}
	annotate(pod, minecraftv1.MoveAnnotation, madeFor)
	return pod, nil
}

// gameOrPlan returns the game's pod, or else the planned one, or nil.
func (s *serverScope) gameOrPlan() *corev1.Pod {
	if s.pod != nil {
		return s.pod
	}
	return s.plan.Pod
}

// stopMovePod says whether the server's pod for a move has gone.
func (r *MinecraftServerReconciler) stopMovePod(ctx context.Context, s *serverScope) (gone bool, err error) {
	r.moves.forget(s.req)
	pod := &corev1.Pod{}
	err = r.Get(ctx, keyBeside(s.server, gamepod.HelperName(s.server.Name, gamepod.RoleMove)), pod)
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading the move's pod: %w", err)
	}
	if !metav1.IsControlledBy(pod, s.server) {
		return true, nil
	}
	return false, r.deleteMovePod(ctx, pod)
}

func (r *MinecraftServerReconciler) deleteMovePod(ctx context.Context, pod *corev1.Pod) error {
	if beingDeleted(pod) {
		return nil
	}
	err := r.Delete(ctx, pod, client.Preconditions{UID: &pod.UID})
	if status.IgnoreStale(err) != nil {
		return fmt.Errorf("deleting the move's pod: %w", err)
	}
	return nil
}
