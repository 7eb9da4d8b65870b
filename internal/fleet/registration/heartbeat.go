package registration

import (
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/kube/status"
)

// MaxClockSkew is how far two clocks may differ before that is reported.
const MaxClockSkew = time.Minute

const (
	missedHeartbeats = 5
	maxVersionLength = 64
)

// heartbeats remembers when, by the hub's clock, each lease was last seen to change. The time
// that a member writes in its lease never decides whether it is available.
type heartbeats struct {
	mu   sync.Mutex
	seen map[string]heartbeat
}

// heartbeat is the latest renewal of a lease.
type heartbeat struct {
	// renewTime is by the member's clock, and seenAt by the hub's.
	renewTime metav1.MicroTime
	seenAt    time.Time
	// witnessed is false for the first look after a start, when the lease may be of any age.
	witnessed bool
}

func (h *heartbeats) forget(cluster string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.seen, cluster)
}

func (h *heartbeats) observe(cluster string, renewTime metav1.MicroTime, now time.Time) heartbeat {
	h.mu.Lock()
	defer h.mu.Unlock()
	last, known := h.seen[cluster]
	if known && last.renewTime.Equal(&renewTime) {
		return last
	}
	if h.seen == nil {
		h.seen = map[string]heartbeat{}
	}
	h.seen[cluster] = heartbeat{renewTime: renewTime, seenAt: now, witnessed: known}
	return h.seen[cluster]
}

// setStatus sets the cluster's status from its lease, and returns the time until it must be set again.
func (h *heartbeats) setStatus(cluster *clusterv1.ManagedCluster, lease *coordinationv1.Lease, now time.Time) time.Duration {
	set := func(conditionType string, condition status.Condition) {
		// These conditions describe the lease and not the spec, so they name no generation.
		meta.SetStatusCondition(&cluster.Status.Conditions, condition.ToMeta(conditionType, 0))
	}
	wasJoined := meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ManagedClusterConditionJoined)
	last := h.observe(cluster.Name, ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}), now)
	if lease.Spec.RenewTime == nil && !wasJoined {
		return 0
	}
	set(clusterv1.ManagedClusterConditionJoined, status.True(fleetv1.ReasonManagedClusterJoined, "the agent has connected"))
	cluster.Status.Version.Kubernetes = ReportedVersion(lease, fleetv1.KubernetesVersionAnnotation)

	grace := missedHeartbeats * time.Duration(cluster.Spec.LeaseDurationSeconds) * time.Second
	left := grace - now.Sub(last.seenAt)
	if left <= 0 {
		meta.SetStatusCondition(&cluster.Status.Conditions, metav1.Condition{
			Type:    clusterv1.ManagedClusterConditionAvailable,
			Status:  metav1.ConditionUnknown,
			Reason:  fleetv1.ReasonManagedClusterLeaseUpdateStopped,
			Message: "no heartbeat for " + grace.String() + `: its workloads stay in place; "skerry status" on that cluster gives the cause`,
		})
		return 0
	}
	if last.witnessed || !wasJoined {
		set(clusterv1.ManagedClusterConditionAvailable, status.True(fleetv1.ReasonManagedClusterAvailable, "the agent sends heartbeats"))
	}
	if last.witnessed {
		skew := last.renewTime.Sub(last.seenAt)
		set(clusterv1.ManagedClusterConditionClockSynced, clockCondition(skew))
	}
	return left
}

func clockCondition(skew time.Duration) status.Condition {
	if skew.Abs() <= MaxClockSkew {
		return status.True(fleetv1.ReasonManagedClusterClockSynced, "the clock agrees with the hub's")
	}
	side := "ahead of"
	if skew < 0 {
		side = "behind"
	}
	return status.False(fleetv1.ReasonManagedClusterClockOutOfSync,
		"the clock is more than %s %s the hub's: turn on NTP there", MaxClockSkew, side)
}

// ReportedVersion returns a version from a lease's annotations, cut to a sane length.
func ReportedVersion(lease *coordinationv1.Lease, annotation string) string {
	return status.Clip(lease.Annotations[annotation], maxVersionLength)
}

// setTaint gives an unreachable cluster OCM's taint, or takes it off. It returns whether that is a change.
func setTaint(cluster *clusterv1.ManagedCluster, now time.Time) bool {
	isOurs := func(t clusterv1.Taint) bool { return t.Key == clusterv1.ManagedClusterTaintUnreachable }
	tainted := slices.ContainsFunc(cluster.Spec.Taints, isOurs)
	if tainted == isUnreachable(cluster) {
		return false
	}
	if tainted {
		cluster.Spec.Taints = slices.DeleteFunc(cluster.Spec.Taints, isOurs)
		return true
	}
	cluster.Spec.Taints = append(cluster.Spec.Taints, clusterv1.Taint{
		Key:       clusterv1.ManagedClusterTaintUnreachable,
		Effect:    clusterv1.TaintEffectNoSelect,
		TimeAdded: metav1.NewTime(now),
	})
	return true
}

func isUnreachable(cluster *clusterv1.ManagedCluster) bool {
	available := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
	return available != nil && available.Status == metav1.ConditionUnknown
}

// Accepted says whether a cluster has its namespace.
func Accepted(cluster *clusterv1.ManagedCluster) status.Condition {
	accepted := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionHubAccepted)
	switch {
	case cluster.DeletionTimestamp != nil:
		return status.False(fleetv1.ReasonNamespaceTerminating, "waiting for the old namespace %s to go", cluster.Name)
	case accepted == nil:
		return status.False(skerrymeta.ReasonPending, "waiting for the hub to make the namespace %s", cluster.Name)
	}
	return status.Of(accepted)
}

// Connected says whether a cluster's agent is in touch with the hub.
func Connected(cluster *clusterv1.ManagedCluster) status.Condition {
	available := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
	accepted := Accepted(cluster)
	switch {
	case !accepted.OK:
		return accepted
	case available == nil:
		return status.False(fleetv1.ReasonWaitingForAgent,
			"the agent of %s has not connected yet: check the pods in its namespace %s", cluster.Name, fleetv1.SystemNamespace)
	case available.Status != metav1.ConditionTrue:
		return status.False(fleetv1.ReasonUnreachable, "%s", available.Message)
	}
	return status.True(fleetv1.ReasonConnected, "%s", available.Message)
}
