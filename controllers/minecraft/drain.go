package minecraft

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/status"
)

const (
	// settleTime lets a player who was routed just before the drain began show up in a ping.
	settleTime = 5 * time.Second
	// minPodLife keeps a pod that fails at once from being replaced in a tight loop.
	minPodLife = 10 * time.Second
)

// stopPlan is what to stop now, and when to look again.
type stopPlan struct {
	deletePod, deleteServer bool
	recheck                 time.Duration
}

// planStop decides whether a server or its pod can go, and keeps the Draining condition.
// Nothing goes while a player may be on it. pod, wanted and running may be nil.
func planStop(server *minecraftv1.MinecraftServer, pod, wanted *corev1.Pod, running *game, seen sighting, now time.Time) stopPlan {
	podAlive := pod != nil && pod.DeletionTimestamp == nil
	outdated := podAlive && wanted != nil && pod.Annotations[specHashAnnotation] != wanted.Annotations[specHashAnnotation]
	stop := stopPlan{deletePod: podAlive, deleteServer: server.Retiring()}

	var draining status.Verdict
	switch {
	case server.Retiring():
		draining = status.True("Retiring", "the server takes no new players, and goes once it is empty")
	case outdated && server.Status.PlayerCount > 0:
		// It has no replacement yet, so closing it would only keep players out.
		setDraining(server, status.False("RestartWhenEmpty", "the spec has changed: the server restarts once it is empty"), now)
		return stopPlan{}
	case outdated:
		draining = status.True("Restarting", "the spec has changed and the server is empty, so it restarts")
	default:
		meta.RemoveStatusCondition(&server.Status.Conditions, minecraftv1.ConditionDraining)
		if !podAlive || !podEnded(pod) {
			return stopPlan{}
		}
		if young := pod.CreationTimestamp.Add(minPodLife).Sub(now); young > 0 {
			return stopPlan{recheck: young}
		}
		return stop
	}
	since := setDraining(server, draining, now)
	// The router has never sent anyone to a game that was never ready.
	neverPlayed := running == nil || server.Status.ReadyTime == nil && server.Status.PlayerCount == 0
	if neverPlayed || seen.emptySince(since.Add(settleTime)) {
		return stop
	}
	return stopPlan{recheck: pingInterval}
}

// setDraining returns since when the verdict has held.
func setDraining(server *minecraftv1.MinecraftServer, verdict status.Verdict, now time.Time) time.Time {
	condition := verdict.Condition(minecraftv1.ConditionDraining, server.Generation)
	condition.LastTransitionTime = metav1.NewTime(now)
	meta.SetStatusCondition(&server.Status.Conditions, condition)
	return meta.FindStatusCondition(server.Status.Conditions, minecraftv1.ConditionDraining).LastTransitionTime.Time
}
