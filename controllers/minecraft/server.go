package minecraft

import (
	"cmp"
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/setup"
	"skerry.dev/skerry/internal/status"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftservers,verbs=list;watch;delete
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftservers/status;minecraftservers/finalizers,verbs=update
// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=pods,verbs=get;list;watch;create;patch;delete

const maxVersionLength = 64

// MinecraftServerReconciler runs a server's pod, and reports what its status pings show.
// It must be able to reach pod addresses.
type MinecraftServerReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
	Clock    clock.PassiveClock

	live   client.Reader
	pinger pinger
}

// SetupWithManager registers the reconciler. Servers are pinged as long as the manager leads.
func (r *MinecraftServerReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	r.live = mgr.GetAPIReader()
	return ctrl.NewControllerManagedBy(mgr).For(&minecraftv1.MinecraftServer{}).Owns(&corev1.Pod{}).WatchesRawSource(&r.pinger).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).Complete(r)
}

// Reconcile brings one MinecraftServer up to date.
func (r *MinecraftServerReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	server, clock := &minecraftv1.MinecraftServer{}, setup.Clock(r.Clock)
	if err := r.Get(ctx, req.NamespacedName, server); err != nil || server.DeletionTimestamp != nil {
		r.pinger.watch(req, nil, clock)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := server.DeepCopy()
	server.Status.ObservedGeneration = server.Generation
	wanted, specErr := podFor(server)
	pod, err := r.ensurePod(ctx, server, wanted)

	running := runningGame(pod)
	seen := r.pinger.watch(req, running, clock)
	ready := observe(server, pod, running, seen, clock.Now())
	if specErr != nil {
		ready = status.False("InvalidSpec", "%v", specErr)
	}
	next := planStop(server, pod, wanted, running, seen, clock.Now())
	if err == nil {
		err = r.stop(ctx, server, pod, next)
	}
	result, err := status.Conclude(ctx, r.Client, r.Recorder, before, server, ready, err)
	if err == nil && result.IsZero() {
		result.RequeueAfter = next.recheck
	}
	return result, err
}

// ensurePod returns the server's pod, creating it from wanted if need be. Either may be nil.
func (r *MinecraftServerReconciler) ensurePod(ctx context.Context, server *minecraftv1.MinecraftServer, wanted *corev1.Pod) (*corev1.Pod, error) {
	pod, key := &corev1.Pod{}, client.ObjectKeyFromObject(server)
	err := r.Get(ctx, key, pod)
	if apierrors.IsNotFound(err) {
		if wanted == nil || server.Retiring() {
			return nil, nil
		}
		pod = wanted.DeepCopy()
		if err := controllerutil.SetControllerReference(server, pod, r.Client.Scheme()); err != nil {
			return nil, err
		}
		// The cache holds only servers' pods, so it does not show a stranger of the same name.
		if err = r.Create(ctx, pod); apierrors.IsAlreadyExists(err) && r.live != nil {
			pod = &corev1.Pod{}
			err = r.live.Get(ctx, key, pod)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case !metav1.IsControlledBy(pod, server):
		return nil, status.False("PodNameTaken", "a pod named %s exists and is not this server's: wait for it to go, or rename the server", pod.Name).Err()
	}
	return pod, r.relabel(ctx, server, pod)
}

// relabel passes the server's new labels on, which needs no restart.
func (r *MinecraftServerReconciler) relabel(ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod) error {
	before := pod.DeepCopy()
	if pod.Labels = labels.Merge(pod.Labels, podLabels(server)); maps.Equal(pod.Labels, before.Labels) {
		return nil
	}
	return client.IgnoreNotFound(r.Patch(ctx, pod, client.MergeFrom(before)))
}

func (r *MinecraftServerReconciler) stop(ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod, plan stopPlan) error {
	// The decision holds only for the state that it was made on.
	unchanged := func(obj client.Object) client.Preconditions {
		return client.Preconditions{UID: ptr.To(obj.GetUID()), ResourceVersion: ptr.To(obj.GetResourceVersion())}
	}
	if plan.deletePod {
		if err := client.IgnoreNotFound(r.Delete(ctx, pod, unchanged(pod))); err != nil {
			return err
		}
	}
	if plan.deleteServer {
		return client.IgnoreNotFound(r.Delete(ctx, server, unchanged(server)))
	}
	return nil
}

// observe fills in the server's status from its pod and its pings, and says whether it is ready.
func observe(server *minecraftv1.MinecraftServer, pod *corev1.Pod, running *game, seen sighting, now time.Time) status.Verdict {
	s := &server.Status
	if running == nil || running.id() != s.Run {
		// A new process has none of the old one's players.
		s.Ready, s.ReadyTime, s.PlayerCount, s.PodIP, s.Port, s.Run = false, nil, 0, "", 0, ""
	}
	if pod == nil {
		return starting
	}
	ready := podVerdict(pod)
	if running == nil && ready.OK {
		return starting
	} else if running == nil {
		return ready
	}
	s.PodIP, s.Port, s.Run = running.host, running.port, running.id()
	if answer := seen.answer; answer != nil {
		s.Version, s.MaxPlayers = status.Clip(answer.Version.Name, maxVersionLength), server.Spec.MaxPlayers
		if answer.Players != nil {
			s.PlayerCount = max(answer.Players.Online, 0)
			s.MaxPlayers = cmp.Or(server.Spec.MaxPlayers, max(answer.Players.Max, 0))
		}
	}
	switch {
	case !ready.OK:
	// Just after the agent has started there is no ping yet, and the last word stands.
	case !seen.silent() && (seen.answer != nil || s.Ready):
		ready = status.True("Answering", "the server answers status pings")
	case s.ReadyTime != nil:
		ready = status.False("NotAnswering", "the server has stopped answering status pings on port %d; its players are taken to be still there", running.port)
	default:
		ready = status.False("Starting", "the server does not answer status pings on port %d yet", running.port)
	}
	if s.Ready = ready.OK; s.Ready && s.ReadyTime == nil {
		s.ReadyTime = &metav1.Time{Time: now}
	}
	return ready
}
