package minecraft

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

const (
	// defaultSettle lets a player who came past the router just before the drain began finish logging in, and show up in a ping.
	defaultSettle  = 15 * time.Second
	noticeInterval = 5 * time.Minute
	forever        = time.Duration(math.MaxInt64)
)

// stopPlan is what to stop now, and when to look again.
type stopPlan struct {
	deletePod, deleteServer bool
	// failed is true if the pod ended by itself.
	failed bool
	// notice is an RCON command that tells the players. It is sent once for each noticeID.
	notice, noticeID string
	recheck          time.Duration
}

// planStop decides whether a server or its pod can go, and keeps the Draining condition.
// Nothing goes while a player may be on it, until the drain timeout.
func planStop(server *minecraftv1.MinecraftServer, o observed) stopPlan {
	draining, found := drainingCondition(server, o)
	if !found {
		meta.RemoveStatusCondition(&server.Status.Conditions, minecraftv1.ConditionDraining)
		if o.podAlive() && status.PodEnded(o.pod) {
			return planReplacement(server, o.pod, o.now)
		}
		return stopPlan{}
	}
	since := setDraining(server, draining, o.now)
	if !draining.OK {
		return stopPlan{}
	}
	if drained(server, o, since) {
		return stopPlan{deletePod: o.podAlive(), deleteServer: server.Retiring()}
	}
	plan := stopPlan{recheck: pingInterval}
	if server.Status.PlayerCount > 0 && o.podAlive() {
		plan.notice, plan.noticeID = drainNotice(server.Spec.Drain, since, o.now)
	}
	return plan
}

// drainingCondition returns the Draining condition, if the server is to have one.
func drainingCondition(server *minecraftv1.MinecraftServer, o observed) (draining status.Condition, found bool) {
	hasPlayers := o.podAlive() && o.running != nil && server.Occupied()
	hasTimeout := server.Spec.DrainTimeout.Or(forever) != forever
	changed := "the spec"
	if o.staleSecret {
		changed = "the forwarding secret"
	}
	switch {
	case server.Retiring():
		return status.True(minecraftv1.ReasonRetiring, "the server takes no new players, and goes once it is empty"), true
	case o.pod != nil && o.down != nil:
		return status.True(minecraftv1.ReasonStopping, "the server takes no new players, and stops once it is empty"), true
	case o.outdated && hasPlayers && !hasTimeout:
		// It has no replacement, so closing it without a deadline would only keep players out.
		return status.False(minecraftv1.ReasonRestartWhenEmpty, "%s has changed: the server restarts once it is empty", changed), true
	case o.pod != nil && o.outdated:
		return status.True(minecraftv1.ReasonRestarting,
			"%s has changed: the server takes no new players, and restarts once it is empty", changed), true
	}
	return status.Condition{}, false
}

// drained says whether a drain that began at since is over.
func drained(server *minecraftv1.MinecraftServer, o observed, since time.Time) bool {
	dead := o.running == nil || o.lost()
	// The router has never sent anyone to a game that was never ready.
	neverPlayed := server.Status.ReadyTime == nil && !server.Occupied()
	// A claim keeps an empty server from a rollout, but not from its own deletion.
	reserved := server.Claimed() && !beingDeleted(server)
	settled := since.Add(server.Spec.DrainSettle.Or(defaultSettle))
	empty := o.ping.emptySince(settled) && !server.Connected() && !reserved
	forced := server.Retiring() && stopsNow(server)
	timedOut := o.now.Sub(since) >= server.Spec.DrainTimeout.Or(forever)
	return dead || neverPlayed || empty || forced || timedOut
}

// drainNotice returns the command that tells the players. Its ID changes now and then, and once more in the last minute.
func drainNotice(drain minecraftv1.Drain, since, now time.Time) (command, id string) {
	text := cmp.Or(drain.DrainMessage, "This server is closing, and takes no new players.")
	timeout := drain.DrainTimeout.Or(forever)
	elapsed := now.Sub(since)
	left := timeout - elapsed
	if timeout != forever {
		text += fmt.Sprintf(" It stops in %s.", left.Round(time.Second))
	}
	// Unlike "say", this does not expand selectors such as @a in the user's text.
	command = "tellraw @a " + mcproto.Chat(text).JSON()
	id = fmt.Sprint(since.Unix(), elapsed/noticeInterval, left <= time.Minute)
	return command, id
}

// setDraining returns since when the condition has had its status.
func setDraining(server *minecraftv1.MinecraftServer, draining status.Condition, now time.Time) time.Time {
	condition := draining.ToMeta(minecraftv1.ConditionDraining, server.Generation)
	condition.LastTransitionTime = metav1.NewTime(now)
	meta.SetStatusCondition(&server.Status.Conditions, condition)
	stored := meta.FindStatusCondition(server.Status.Conditions, minecraftv1.ConditionDraining)
	return stored.LastTransitionTime.Time
}
