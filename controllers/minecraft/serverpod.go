package minecraft

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// reconcilePod starts or stops the game, unless a backup is reading its world.
func (r *MinecraftServerReconciler) reconcilePod(ctx context.Context, s *serverScope) error {
	server := s.server
	starts := s.pod == nil && s.down == nil && s.plan.Pod != nil && !server.Retiring()
	starts = starts && !r.awaitsSharedSecret(ctx, s)
	stops := s.stop.deletePod || s.stop.deleteServer
	forced := s.stop.deleteServer && stopsNow(server)
	if (starts || stops) && !forced {
		reading, err := r.backupReadsWorld(ctx, server)
		if err != nil {
			return err
		}
		if reading {
			log.FromContext(ctx).V(1).Info("Waiting for a backup to read the world")
			return nil
		}
	}
	if server.Status.PlayerCount > 0 {
		r.commands.keepPassword(ctx, r.uncached(), s.req, s.pod)
		if server.Spec.DrainTransferTo != "" {
			r.transfers.keepPassword(ctx, r.uncached(), s.req, s.pod)
		}
	}
	switch {
	case starts:
		return r.startGame(ctx, server, s.plan)
	case stops:
		return r.stopGame(ctx, server, s.pod, s.stop)
	case s.stop.notice != "":
		r.notifyPlayers(ctx, s)
		if err := r.transferPlayers(ctx, s); err != nil {
			return err
		}
	}
	return r.relabelPod(ctx, server, s.pod)
}

func (r *MinecraftServerReconciler) backupReadsWorld(ctx context.Context, server *minecraftv1.MinecraftServer) (bool, error) {
	pod := &corev1.Pod{}
	err := r.Get(ctx, keyBeside(server, gamepod.HelperName(server.Name, gamepod.RoleBackup)), pod)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading the backup's pod: %w", err)
	}
	_, isHelper := gamepod.ServerOfHelper(pod)
	return isHelper && gamepod.ReadsWorld(pod), nil
}

// notifyPlayers sends the drain's notice. A failure shows in the Draining condition, and holds nothing up.
func (r *MinecraftServerReconciler) notifyPlayers(ctx context.Context, s *serverScope) {
	_, err := r.commands.send(ctx, r.uncached(), s.req, s.stop.noticeID, s.pod, s.stop.notice)
	if err != nil {
		s.explainDrain(`its players could not be told, as RCON fails: try "skerry mc rcon"`)
	}
}

// explainDrain adds to the message of the Draining condition.
func (s *serverScope) explainDrain(more string) {
	draining, _ := status.Find(s.server.Status.Conditions, minecraftv1.ConditionDraining, s.server.Generation)
	draining.Message += "; " + more
	setDraining(s.server, draining, s.now)
}

func (r *MinecraftServerReconciler) startGame(ctx context.Context, server *minecraftv1.MinecraftServer, plan gamepod.Plan) error {
	log.FromContext(ctx).V(1).Info("Starting the game")
	if err := r.ensurePrerequisites(ctx, server, plan); err != nil {
		return err
	}
	plan.Pod.Labels = gamepod.Labels(server) // The plan was made while the last pod's drain still showed.
	if preferred := gamepod.WithCPURequest(server, plan.Pod); preferred != nil {
		err := r.createPod(ctx, server, preferred)
		// Only the API server knows whether the namespace's LimitRanges and quotas leave room for the request.
		if !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return r.createPod(ctx, server, plan.Pod)
}

func (r *MinecraftServerReconciler) createPod(ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod) error {
	if err := controllerutil.SetControllerReference(server, pod, r.Client.Scheme()); err != nil {
		return fmt.Errorf("setting the pod's owner: %w", err)
	}
	err := r.Create(ctx, pod)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	// The cache holds only pods with Skerry's labels, so it shows neither a stranger nor one that has lost them.
	existing, err := ownPod(ctx, r.uncached(), server, pod.Name)
	if err != nil || existing == nil {
		return err
	}
	return addLabels(ctx, r.Client, existing, pod.Labels)
}

// ownPod returns nil if there is no pod of this name, and an error if it is not the server's.
func ownPod(ctx context.Context, from client.Reader, server *minecraftv1.MinecraftServer, name string) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	err := from.Get(ctx, keyBeside(server, name), pod)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the pod %s: %w", name, err)
	}
	if !metav1.IsControlledBy(pod, server) {
		return nil, podNameTaken(name)
	}
	return pod, nil
}

// relabelPod passes the server's new labels on, which needs no restart. pod may be nil.
func (r *MinecraftServerReconciler) relabelPod(ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod) error {
	if pod == nil {
		return nil
	}
	wanted := labels.Merge(pod.Labels, gamepod.Labels(server))
	if maps.Equal(wanted, pod.Labels) {
		return nil
	}
	err := patch.Merge(ctx, r.Client, pod, func() { pod.Labels = wanted })
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("labelling the pod: %w", err)
	}
	return nil
}

func (r *MinecraftServerReconciler) stopGame(
	ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod, plan stopPlan,
) error {
	log.FromContext(ctx).V(1).Info("Stopping the game",
		"deletePod", plan.deletePod, "deleteServer", plan.deleteServer, "failed", plan.failed)
	// The server goes first: its version is what shows that nobody has claimed it meanwhile.
	if plan.deleteServer && !beingDeleted(server) {
		err := r.Delete(ctx, server, ifUnchanged(server))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the server: %w", err)
		}
	}
	if !plan.deletePod {
		return nil
	}
	err := r.Delete(ctx, pod, ifUnchanged(pod))
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("deleting the pod: %w", err)
	}
	if plan.failed {
		server.Status.Failures = failuresBefore(server, pod) + 1
	}
	return nil
}

// gamePod returns the server's pod, or nil. It adopts one that has the server's labels and no owner.
func (r *MinecraftServerReconciler) gamePod(ctx context.Context, server *minecraftv1.MinecraftServer) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	key := client.ObjectKeyFromObject(server)
	err := r.Get(ctx, key, pod)
	if apierrors.IsNotFound(err) && server.Status.Run != "" {
		// A pod that has lost its labels drops out of the cache, with its players still on it.
		err = r.uncached().Get(ctx, key, pod)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the pod: %w", err)
	case metav1.IsControlledBy(pod, server):
		return pod, nil
	case beingDeleted(server):
		return nil, nil
	}

	gameLabels := labels.Set{minecraftv1.ServerLabel: server.Name, minecraftv1.RoleLabel: gamepod.RoleGame}
	orphan := metav1.GetControllerOfNoCopy(pod) == nil && hasLabels(pod, gameLabels)
	if !orphan || beingDeleted(pod) {
		// The pod may be that of an earlier server of this name, and then has to make way.
		deleteErr := r.deleteAbandonedPod(ctx, pod)
		return nil, errors.Join(podNameTaken(pod.Name), deleteErr)
	}
	if err := adopt(ctx, r.Client, r.apiReader, server, pod); err != nil {
		return nil, err
	}
	return pod, nil
}

func podNameTaken(name string) error {
	return status.False(minecraftv1.ReasonPodNameTaken,
		"a pod named %s exists and is not this server's: wait for it to go, or rename the server", name).Err()
}

// cleanUp removes what a server has left that went without its drain, as when its finalizer was removed by hand.
func (r *MinecraftServerReconciler) cleanUp(ctx context.Context, server types.NamespacedName) error {
	pod := &corev1.Pod{}
	podErr := r.Get(ctx, server, pod)
	if podErr == nil {
		podErr = r.deleteAbandonedPod(ctx, pod)
	}
	// The budget goes even if the pod does not, as it would hold a node's drain.
	budgetErr := r.deleteBudget(ctx, r.Client, server)
	return errors.Join(client.IgnoreNotFound(podErr), budgetErr)
}

// deleteAbandonedPod deletes a game's pod if its server is gone. An admission policy keeps the garbage collector from that.
func (r *MinecraftServerReconciler) deleteAbandonedPod(ctx context.Context, pod *corev1.Pod) error {
	if controllerName(pod, "MinecraftServer") != pod.Name || beingDeleted(pod) {
		return nil
	}
	owner := &minecraftv1.MinecraftServer{}
	err := r.uncached().Get(ctx, client.ObjectKeyFromObject(pod), owner)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the pod's server: %w", err)
	}
	if err == nil && metav1.IsControlledBy(pod, owner) {
		return nil
	}
	err = r.Delete(ctx, pod, ifUnchanged(pod))
	if status.IgnoreStale(err) != nil {
		return fmt.Errorf("deleting the abandoned pod: %w", err)
	}
	return nil
}
