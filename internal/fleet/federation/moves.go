package federation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	schedulingv1 "skerry.dev/skerry/api/scheduling/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
)

// anyCluster is the successor while the new placement finds none.
const anyCluster = "*"

// destinations are the clusters that a copy can move to.
type destinations struct {
	// all are those that are to run a copy, whether they can or not.
	all sets.Set[string]
	// added are those that this reconcile is the first to ask for a copy, or for more replicas.
	added sets.Set[string]
}

// holdMoves keeps each copy that is to go, or to lose replicas, until a cluster that takes its place has a working one.
func (s *scope) holdMoves(ctx context.Context, desired desiredCopies) error {
	var losing []string
	for cluster, w := range s.works {
		if s.isLosing(w, desired) && !s.placed.needs(cluster) {
			losing = append(losing, cluster)
		}
	}
	if len(losing) == 0 {
		return nil
	}
	to := s.destinations(desired)
	isWorking := func(cluster string) bool { return s.hasWorkingCopy(cluster, desired[cluster]) }
	for _, cluster := range losing {
		w := s.works[cluster]
		successors, err := s.successors(ctx, w, to, desired)
		if err != nil {
			return err
		}
		if len(successors) == 0 || slices.ContainsFunc(successors, isWorking) {
			continue
		}
		log.FromContext(ctx).V(1).Info("Keeping a copy until it has moved", "cluster", cluster, "successors", successors)
		if err := s.annotateWork(ctx, w, fleetv1.SuccessorsAnnotation, strings.Join(successors, ",")); err != nil {
			return err
		}
		s.moving[cluster] = successors
	}
	return nil
}

// isMoving is true for a work that an earlier reconcile has kept for its successors.
func isMoving(w *workv1.ManifestWork) bool { return w.Annotations[fleetv1.SuccessorsAnnotation] != "" }

// successors returns the clusters that take the place of a work's. There are none if the placement has only shrunk.
func (s *scope) successors(ctx context.Context, w *workv1.ManifestWork, to destinations, desired desiredCopies) ([]string, error) {
	recorded := sets.New(strings.Split(w.Annotations[fleetv1.SuccessorsAnnotation], ",")...)
	successors := recorded.Intersection(to.all).Union(to.added)
	switch {
	case successors.Len() > 0:
		return sets.List(successors), nil
	case len(desired) == 0:
		nowhere, err := s.isSentNowhere(ctx, w)
		if err != nil || !nowhere {
			return nil, err
		}
		return []string{anyCluster}, nil
	case s.isRelabelledAway(w.Namespace, desired):
		return sets.List(to.all), nil
	}
	return nil, nil
}

// isLosing is true if the reconcile would take away a copy, or replicas, that may be in use.
// A copy that is held stays so while its pods restart.
func (s *scope) isLosing(w *workv1.ManifestWork, desired desiredCopies) bool {
	if w.DeletionTimestamp != nil || !hasCopy(w) {
		return false
	}
	if _, chosen := desired[w.Namespace]; !chosen {
		return isMoving(w) || !hasNeverWorked(w) || s.worldElsewhere.Len() > 0
	}
	assigned, scheduled := s.assignments[w.Namespace]
	if !scheduled || assigned.replicas >= s.replicasIn(w) {
		return false
	}
	return isMoving(w) || readyReplicas(w) > assigned.replicas || meta.IsStatusConditionTrue(w.Status.Conditions, skerrymeta.ConditionReady)
}

func (s *scope) destinations(desired desiredCopies) destinations {
	to := destinations{all: sets.New[string](), added: sets.New[string]()}
	for cluster := range desired {
		if s.isAssignedNothing(cluster) {
			continue
		}
		to.all.Insert(cluster)
		if s.isNewlyAsked(cluster, desired) {
			to.added.Insert(cluster)
		}
	}
	unusable := s.unusablePreferences()
	to.all.Insert(unusable...)
	to.added.Insert(unusable...)
	return to
}

// isNewlyAsked is true if this reconcile is the first to ask a cluster for a copy, or for more replicas.
func (s *scope) isNewlyAsked(cluster string, desired desiredCopies) bool {
	if w := s.activeWork(cluster); w != nil {
		return s.isShortOfReplicas(w)
	}
	return !s.wasChosenInVain(cluster, desired)
}

// wasChosenInVain is true for a cluster that was chosen before this reconcile, and could not be given a work.
func (s *scope) wasChosenInVain(cluster string, desired desiredCopies) bool {
	failures := []string{fleetv1.ReasonClusterNotFound, fleetv1.ReasonInvalidTemplate, fleetv1.ReasonApplyOverridesFailed, fleetv1.ReasonTooLarge}
	// A world's last copy does not make way for one that is held, even if the two edits were made apart.
	for other := range desired {
		if s.activeWork(other) != nil {
			failures = append(failures, fleetv1.ReasonWorldElsewhere)
			break
		}
	}
	return slices.ContainsFunc(s.obj.Status.Clusters, func(reported kubefed.ClusterStatus) bool {
		return reported.Name == cluster && slices.Contains(failures, reported.Status)
	})
}

// isSentNowhere is true if an edit has left the object, or its namespace, with a placement that asks for clusters and finds none.
// A placement that is empty, or whose last cluster has been relabelled, has only shrunk.
func (s *scope) isSentNowhere(ctx context.Context, w *workv1.ManifestWork) (bool, error) {
	objectAsks := s.isScheduled() || asksForClusters(s.obj.Spec.Placement)
	if !objectAsks {
		return false, nil
	}
	editedOrHeld := isNewlyEdited(s.obj) || isMoving(w)
	if !s.kind.Target.Namespaced {
		return editedOrHeld, nil
	}
	namespace := s.federatedNamespace()
	if isGone(namespace) || !asksForClusters(namespace.Spec.Placement) {
		return false, nil
	}
	if editedOrHeld {
		return true, nil
	}

	placed, err := choose(namespace.Spec.Placement, s.members, s.kind.skipHost)
	if err != nil {
		return false, err
	}
	findsMembers := placed.Intersection(sets.KeySet(s.members)).Len() > 0
	if findsMembers {
		return false, nil
	}
	ofNamespace, err := s.namespaceWork(ctx, w.Namespace)
	if err != nil {
		return false, err
	}
	return isNewlyEdited(namespace) || isMoving(ofNamespace), nil
}

func asksForClusters(placement kubefed.Placement) bool {
	if placement.Clusters != nil {
		return len(placement.Clusters) > 0
	}
	return placement.ClusterSelector != nil
}

func isNewlyEdited(obj *kubefed.Object) bool { return obj.Status.ObservedGeneration != obj.Generation }

// unusablePreferences lists the clusters that the preference means replicas for which no cluster has got.
func (s *scope) unusablePreferences() []string {
	if s.assignments == nil || s.unplacedReplicas() <= 0 {
		return nil
	}
	var unusable []string
	for cluster := range sets.KeySet(s.preference.Spec.Clusters).Union(sets.KeySet(s.assignments)) {
		preferences := s.preference.Spec.Clusters[cluster]
		if member := s.members[cluster]; member != nil {
			preferences, _ = s.preferencesFor(member)
		}
		if cluster != otherClusters && wantsReplicas(preferences) && s.assignments[cluster].replicas == 0 {
			unusable = append(unusable, cluster)
		}
	}
	return unusable
}

func wantsReplicas(preferences schedulingv1.ClusterPreferences) bool {
	asks := preferences.Weight > 0 || preferences.MinReplicas > 0
	return asks && ptr.Deref(preferences.MaxReplicas, unbounded) > 0
}

// isRelabelledAway is true for a cluster that a selector no longer matches, and that has the only working copy.
// Two clusters cannot be relabelled in one edit, so such a move looks like a widening and then a shrinking.
func (s *scope) isRelabelledAway(cluster string, desired desiredCopies) bool {
	_, chosen := desired[cluster]
	if chosen || s.isScheduled() || isNewlyEdited(s.obj) {
		return false
	}
	for other := range desired {
		if w := s.activeWork(other); w != nil && meta.IsStatusConditionTrue(w.Status.Conditions, skerrymeta.ConditionReady) {
			return false
		}
	}
	isUnmatched := func(placement kubefed.Placement) bool {
		return placement.Clusters == nil && s.leavesOut(placement, cluster)
	}
	if isUnmatched(s.obj.Spec.Placement) {
		return true
	}
	namespace := s.federatedNamespace()
	return namespace != nil && isUnmatched(namespace.Spec.Placement)
}

func (s *scope) hasWorkingCopy(cluster string, desired desiredCopy) bool {
	w := s.activeWork(cluster)
	if w == nil || desired.manifest == nil || s.isShortOfReplicas(w) {
		return false
	}
	return deliveryStatus(s.members[cluster], w).Ready
}

// isShortOfReplicas is true for a work that has yet to get the replicas that a preference, or the end of one, gives it.
func (s *scope) isShortOfReplicas(w *workv1.ManifestWork) bool {
	if assigned, scheduled := s.assignments[w.Namespace]; scheduled {
		return s.replicasIn(w) < assigned.replicas
	}
	return s.wasAssignedNothing(w)
}

// wasAssignedNothing is true for a work that a preference has given no replicas.
func (s *scope) wasAssignedNothing(w *workv1.ManifestWork) bool {
	return wasScheduled(w) && s.replicasIn(w) == 0
}

func (s *scope) replicasIn(w *workv1.ManifestWork) int64 {
	if replicas, found := manifestIn(w).replicas(*s.kind.Target); found {
		return replicas
	}
	return readyReplicas(w)
}

// hasCopy says whether the member had a copy, of any revision, when it last reported.
func hasCopy(w *workv1.ManifestWork) bool {
	applied := meta.FindStatusCondition(w.Status.Conditions, workv1.WorkApplied)
	if applied == nil || isDeclined(status.Of(applied)) {
		return false
	}
	return meta.IsStatusConditionTrue(w.Status.Conditions, workv1.WorkAvailable)
}

// hasNeverWorked is true for a copy that has been unready ever since it was made.
func hasNeverWorked(w *workv1.ManifestWork) bool {
	available := meta.FindStatusCondition(w.Status.Conditions, workv1.WorkAvailable)
	ready := meta.FindStatusCondition(w.Status.Conditions, skerrymeta.ConditionReady)
	if available == nil || ready == nil || status.Of(ready).OK || readyReplicas(w) > 0 {
		return false
	}
	// The two times are in whole seconds, and are not taken at the same instant.
	sinceMade := ready.LastTransitionTime.Sub(available.LastTransitionTime.Time) <= time.Second
	return sinceMade && meta.IsStatusConditionTrue(w.Status.Conditions, workv1.WorkApplied)
}

func movingStatus(w *workv1.ManifestWork, successors []string) kubefed.ClusterStatus {
	if successors[0] == anyCluster {
		return clusterStatus(w, fleetv1.ReasonWaitingForMove, "keeps its last copy, as no cluster is chosen in its place: "+
			"check spec.placement, here and in the FederatedNamespace, or set it to clusters: [] to remove the copy")
	}
	message := fmt.Sprintf("keeps its last copy until there is a working one on %s: correct what is wrong there, or undo the move",
		status.Clip(strings.Join(successors, " or "), maxClusterMessage/2))
	return clusterStatus(w, fleetv1.ReasonWaitingForMove, message)
}
