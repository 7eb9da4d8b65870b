package minecraft

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

const (
	maxVersionLength = 64
	// maxCount keeps the sums over a fleet from overflowing, whatever its servers claim.
	maxCount = 100_000
	// lostMargin is how long after its pod should have ended a silent game is taken to be dead.
	lostMargin = 5 * time.Second
	// firstStatusDelay is how long a fleet's new server can be starting before its status says so.
	firstStatusDelay = 15 * time.Second
)

var starting = status.False(minecraftv1.ReasonStarting, "the server is starting")

// observed is what a reconcile has found of a server.
type observed struct {
	// pod and running may be nil.
	pod     *corev1.Pod
	running *gamepod.Game
	ping    pingResult
	// down is set if no game is to run, and says why.
	down *status.Condition
	// withheld is set while a new game lacks its whitelist, its ops or its backends, and says so.
	withheld *status.Condition
	// outdated is true if the pod needs a restart to match the spec.
	outdated bool
	// staleSecret is true if that is only for a new forwarding secret.
	staleSecret bool
	now         time.Time
}

// lost is true for a game that is silent after its pod should have ended, as when its node has died.
func (o observed) lost() bool { return o.ping.silent() && o.untilLost() < 0 }

func (o observed) untilLost() time.Duration {
	if o.pod == nil || o.pod.DeletionTimestamp == nil {
		return 0
	}
	return o.pod.DeletionTimestamp.Add(lostMargin).Sub(o.now)
}

func (o observed) podAlive() bool { return o.pod != nil && o.pod.DeletionTimestamp == nil }

// updateStatus ends a reconcile whose steps have returned stepErr.
func (r *MinecraftServerReconciler) updateStatus(ctx context.Context, s *serverScope, stepErr error) (ctrl.Result, error) {
	server := s.server
	if beingDeleted(server) {
		deleting := deletionCondition(server.Spec.Drain, server)
		result, err := status.Update(ctx, r.Client, r.Recorder, s.before, server, deleting, stepErr)
		return s.requeue.Result(result, err)
	}
	ready := s.readyCondition()
	if delay := r.statusDelay(ctx, s.before, ready, s.now); delay > 0 && stepErr == nil {
		log.FromContext(ctx).V(1).Info("Putting off the first status", "delay", delay)
		return ctrl.Result{RequeueAfter: delay}, nil
	}
	ready = r.refusals.CheckReady(ctx, server, ready)
	result, err := status.Update(ctx, r.Client, r.Recorder, s.before, server, ready, stepErr)

	s.requeue.After(s.sleepWait)
	s.requeue.After(s.routerWait)
	s.requeue.After(s.untilLost())
	s.requeue.After(restoreRecheck(server))
	if errors.Is(s.specErr, errOtherWorld) {
		s.requeue.After(consentPoll)
	}
	return s.requeue.Result(result, err)
}

func (s *serverScope) readyCondition() status.Condition {
	switch {
	case s.specErr != nil:
		return invalidSpec(s.specErr)
	case s.down != nil && (s.pod == nil || !s.gameReady.OK):
		return *s.down
	}
	return s.gameReady
}

// statusDelay spares a fleet's new server a status that only says that it is starting, which its set says too.
// A status write costs the API server more than the pod does, and most pods have more to report within seconds.
func (r *MinecraftServerReconciler) statusDelay(
	ctx context.Context, server *minecraftv1.MinecraftServer, ready status.Condition, now time.Time,
) time.Duration {
	setName := server.Labels[minecraftv1.ServerSetLabel]
	newInFleet := setName != "" && len(server.Status.Conditions) == 0 && !server.Retiring()
	if !newInFleet || ready != starting {
		return 0
	}
	if left := server.CreationTimestamp.Add(firstStatusDelay).Sub(now); left > 0 {
		return min(left, firstStatusDelay)
	}
	set := &minecraftv1.MinecraftServerSet{}
	if err := r.Get(ctx, keyBeside(server, setName), set); err == nil && growing(set) {
		return firstStatusDelay
	}
	return 0
}

// recordObserved fills in the server's status from its pod and its pings, and says whether it is ready.
func recordObserved(server *minecraftv1.MinecraftServer, o observed) status.Condition {
	s := &server.Status
	s.ObservedGeneration = server.Generation
	recordIngame(server, o.now)
	if o.running == nil || o.running.ID() != s.Run {
		clearRun(s)
	}
	if o.pod == nil {
		return starting
	}
	if o.lost() {
		s.Ready = false
		s.PlayerCount = 0
		s.PlayersUnknown = false
		return status.False(minecraftv1.ReasonPodLost,
			"the pod does not answer, and its node has not confirmed its end: if the node is gone for good, delete the node")
	}
	ready := podCondition(o.pod)
	if o.running == nil {
		if ready.OK {
			return starting
		}
		return ready
	}

	s.PodIP = o.running.Host
	s.Port = o.running.Port
	s.Run = o.running.ID()
	s.ProxyProtocol = o.running.ProxyProtocol
	recordPlayers(server, o.ping)
	if ready.OK {
		ready = pingCondition(s, o.ping)
	}
	if ready.OK && o.withheld != nil {
		ready = *o.withheld
	}
	s.Ready = ready.OK
	if s.Ready && s.ReadyTime == nil {
		s.ReadyTime = &metav1.Time{Time: o.now}
	}
	return ready
}

func recordIngame(server *minecraftv1.MinecraftServer, now time.Time) {
	s := &server.Status
	s.Ingame = server.Claimed()
	switch {
	case !s.Ingame:
		s.IngameTime = nil
	case s.IngameTime == nil:
		s.IngameTime = &metav1.Time{Time: now}
	}
}

// clearRun forgets the last process, as a new one has none of its players.
func clearRun(s *minecraftv1.MinecraftServerStatus) {
	s.Ready = false
	s.ReadyTime = nil
	s.PlayerCount = 0
	s.PlayersUnknown = false
	s.PodIP = ""
	s.Port = 0
	s.Run = ""
}

func recordPlayers(server *minecraftv1.MinecraftServer, ping pingResult) {
	s := &server.Status
	if answer := ping.answer; answer != nil {
		s.Version = status.Clip(answer.Version.Name, maxVersionLength)
		s.MaxPlayers = server.Spec.MaxPlayers
		s.PlayersUnknown = answer.Players == nil
		if answer.Players != nil {
			s.PlayerCount = clampCount(answer.Players.Online)
			s.MaxPlayers = cmp.Or(server.Spec.MaxPlayers, clampCount(answer.Players.Max))
		}
	}
	if ping.silent() && s.ReadyTime != nil {
		s.PlayersUnknown = true
	}
}

func clampCount(count int32) int32 { return min(max(count, 0), maxCount) }

// pingCondition says whether the game of a ready pod answers.
func pingCondition(s *minecraftv1.MinecraftServerStatus, ping pingResult) status.Condition {
	// Just after the agent has started there is no ping yet, and the stored status stands.
	hasAnswered := ping.answer != nil || s.Ready
	switch {
	case hasAnswered && !ping.silent():
		return status.True(minecraftv1.ReasonAnswering, "the server answers status pings")
	case s.ReadyTime != nil:
		return status.False(minecraftv1.ReasonNotAnswering,
			"the server has stopped answering status pings on port %d; its players are taken to be still there", s.Port)
	}
	return status.False(minecraftv1.ReasonStarting, "the server does not answer status pings on port %d yet", s.Port)
}

// podCondition says whether the pod is ready, or gives the most telling cause that it is not.
func podCondition(pod *corev1.Pod) status.Condition {
	switch {
	case pod.DeletionTimestamp != nil:
		return status.False(minecraftv1.ReasonPodStopping, "the pod is stopping")
	case status.PodEnded(pod):
		cause := cmp.Or(pod.Status.Message, string(pod.Status.Phase))
		return status.False(minecraftv1.ReasonPodEnded, "the pod has ended, and will be replaced after a pause: %s", cause)
	case status.PodReady(pod):
		return status.True(minecraftv1.ReasonPodReady, "the pod is ready")
	}
	if trouble, found := status.PodTrouble(pod); found {
		return trouble
	}
	return starting
}
