package federation

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
)

// maxDetail bounds the messages and remote statuses of all clusters together.
const maxDetail = 256 << 10

// updateStatus writes the status of the object and of its preference. A failure of one does not stop the other.
func (s *scope) updateStatus(ctx context.Context, result outcome) error {
	next := s.obj.DeepCopy()
	summarize(next, result, s.members)
	if s.placed != nil {
		next.Status.Worlds = s.placed.shownWorlds()
	}
	s.reportRefusedHostname(ctx, next)
	s.reportUnreachableBackends(ctx, next)
	reportIgnored(next, s.ignoredSettings())
	preferenceErr := s.updatePreferenceStatus(ctx, status.ReadyOf(next))
	return errors.Join(preferenceErr, s.writeStatus(ctx, next))
}

// makeUnready reports a fault that only the hub can see. It comes before those of the clusters, and after any other.
func (s *scope) makeUnready(next *kubefed.Object, fault status.Condition) {
	if ready := status.ReadyOf(next); !ready.OK {
		if ready.Reason != fleetv1.ReasonCheckClusters {
			return
		}
		fault.Message += "; " + ready.Message
	}
	status.Set(next, skerrymeta.ConditionReady, fault)
	// Being ready for a moment of this reconcile is no transition.
	stored := meta.FindStatusCondition(s.obj.Status.Conditions, skerrymeta.ConditionReady)
	if stored != nil && stored.Status == metav1.ConditionFalse {
		meta.FindStatusCondition(next.Status.Conditions, skerrymeta.ConditionReady).LastTransitionTime = stored.LastTransitionTime
	}
}

// writeStatus stands in for status.Update, which needs a kind that is in the scheme.
func (s *scope) writeStatus(ctx context.Context, next *kubefed.Object) error {
	if equality.Semantic.DeepEqual(s.storable(next.Status), s.storable(s.obj.Status)) {
		return nil
	}
	if err := s.patchObject(ctx, next, "status"); err != nil {
		return status.IgnoreStale(err)
	}
	status.Announce(ctx, s.recorder, next, s.obj.Status.Conditions, next.Status.Conditions)
	s.announceIgnored(next)
	return nil
}

// storable leaves out what the kind's CRD would drop.
func (s *scope) storable(full kubefed.Status) kubefed.Status {
	if !s.kind.ForeignCRD {
		return full
	}
	kept := *full.DeepCopy()
	kept.Worlds = nil
	for i := range kept.Conditions {
		kept.Conditions[i].Message = ""
	}
	for i, cluster := range kept.Clusters {
		kept.Clusters[i] = kubefed.ClusterStatus{Name: cluster.Name, Status: cluster.Status, RemoteStatus: cluster.RemoteStatus}
	}
	return kept
}

// summarize derives obj's status from the reports of its clusters, unless there is a fault in the object itself.
func summarize(obj *kubefed.Object, result outcome, all members) {
	for i := range result.clusters {
		result.clusters[i].Message = status.Clip(result.clusters[i].Message, maxClusterMessage)
	}
	status.Set(obj, fleetv1.ConditionPropagation, propagationCondition(obj, result, all))
	status.Set(obj, skerrymeta.ConditionReady, readyCondition(result))
	setRolledOut(obj, result)
	// This comes last, as the conditions quote messages that it may drop.
	limitDetail(result.clusters)
	obj.Status.Clusters = result.clusters
	obj.Status.ObservedGeneration = obj.Generation
}

func propagationCondition(obj *kubefed.Object, result outcome, all members) status.Condition {
	if result.fault != nil {
		return *result.fault
	}
	propagation := status.True(fleetv1.ReasonPropagated, "every chosen cluster has the current copy")
	if undelivered := messagesOf(result.clusters, isUndelivered); len(undelivered) > 0 {
		propagation = status.False(fleetv1.ReasonCheckClusters, "%s", strings.Join(undelivered, "; "))
	}
	for _, ignored := range overridesOfNoMember(obj, all) {
		propagation.Message += "; " + ignored
	}
	return propagation
}

func readyCondition(result outcome) status.Condition {
	switch {
	case result.fault != nil:
		return withDetails(*result.fault, messagesOf(result.clusters, isLeaving))
	case len(result.clusters) == 0:
		return status.False(fleetv1.ReasonNotPlaced, "no cluster is chosen: check spec.placement, here and in the FederatedNamespace")
	case result.rollout != nil && result.rollout.Reason == fleetv1.ReasonRolloutHalted:
		return withDetails(*result.rollout, messagesOf(result.clusters, isLeaving))
	}
	if unready := messagesOf(result.clusters, isUnready); len(unready) > 0 {
		return status.False(fleetv1.ReasonCheckClusters, "%s", strings.Join(unready, "; "))
	}
	return status.True(skerrymeta.ReasonHealthy, "ready on %d of %[1]d clusters", len(result.clusters))
}

func setRolledOut(obj *kubefed.Object, result outcome) {
	rollout := cmp.Or(result.rollout, result.fault)
	if rollout != nil && mayHaveApprovedRevision(obj) {
		status.Set(obj, fleetv1.ConditionRolledOut, *rollout)
		return
	}
	meta.RemoveStatusCondition(&obj.Status.Conditions, fleetv1.ConditionRolledOut)
}

// limitDetail drops the messages and remote statuses that go beyond maxDetail.
func limitDetail(clusters []kubefed.ClusterStatus) {
	size := 0
	for i := range clusters {
		cluster := &clusters[i]
		size += len(cluster.Message)
		if cluster.RemoteStatus != nil {
			size += len(cluster.RemoteStatus.Raw)
		}
		if size > maxDetail {
			cluster.Message = ""
			cluster.RemoteStatus = nil
		}
	}
}

// messagesOf returns the message of each matching cluster, after its name.
func messagesOf(clusters []kubefed.ClusterStatus, matches func(kubefed.ClusterStatus) bool) []string {
	var messages []string
	for _, cluster := range clusters {
		if matches(cluster) {
			messages = append(messages, cluster.Name+": "+cluster.Message)
		}
	}
	return messages
}

func isUndelivered(cluster kubefed.ClusterStatus) bool { return cluster.Status != "" }

func isUnready(cluster kubefed.ClusterStatus) bool { return !cluster.Ready }

func isLeaving(cluster kubefed.ClusterStatus) bool {
	return cluster.Status == fleetv1.ReasonWaitingForRemoval || cluster.Status == fleetv1.ReasonDeletionFailed
}

func withDetails(condition status.Condition, details []string) status.Condition {
	parts := append([]string{condition.Message}, details...)
	condition.Message = strings.Join(parts, "; ")
	return condition
}
