package federation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
)

// annotation returns one of the object's, and nothing if there is no object.
func (s *scope) annotation(name string) string {
	if s.obj == nil {
		return ""
	}
	return s.obj.Annotations[name]
}

func (s *scope) isForced() bool { return s.annotation(fleetv1.ForceDeleteAnnotation) == "true" }

// isMarkedOrphan is true if the object is marked to leave its copies when it goes.
func (s *scope) isMarkedOrphan() bool { return s.annotation(fleetv1.KubeFedOrphanAnnotation) == "true" }

// orphans is true if the object is marked to leave its copies, and is going: by itself, or because
// its FederatedNamespace is, as when one file with both is deleted.
func (s *scope) orphans() bool {
	if !s.isMarkedOrphan() {
		return false
	}
	_, fault := s.place()
	return s.obj.DeletionTimestamp != nil || fault != nil
}

// finalize deletes the works of an object that is being deleted, and lets it go once they have gone.
func (s *scope) finalize(ctx context.Context) error {
	// A work made a moment ago may not be in the cache yet, and would leak.
	if len(s.works) == 0 || s.isMarkedOrphan() {
		if err := s.readWorksUncached(ctx); err != nil {
			return err
		}
	}
	if err := s.guardWorlds(ctx, nil); err != nil {
		return err
	}
	s.placed = nil // No move keeps a copy of an object that is deleted.
	clusters, err := s.propagate(ctx, nil)
	if err != nil {
		return err
	}
	if holders := s.clustersWithCopy(); len(holders) > 0 && !s.isForced() {
		waiting := newFault(skerrymeta.ReasonDeleting, "waiting for %s to remove its copy; to go on without it, annotate this object with %s=true",
			status.Clip(strings.Join(holders, ", "), maxClusterMessage/2), fleetv1.ForceDeleteAnnotation)
		return s.updateStatus(ctx, outcome{clusters: clusters, fault: waiting})
	}
	if err := s.deleteApproved(ctx); err != nil {
		return err
	}
	return s.removeFinalizer(ctx)
}

// deleteLeftoverWorks is for an object that went without its finalizer having run.
func (s *scope) deleteLeftoverWorks(ctx context.Context) error {
	if len(s.works) == 0 {
		return nil
	}
	_, err := s.resource().Get(ctx, s.key.Name, metav1.GetOptions{})
	if err == nil {
		return nil // The watch is behind.
	}
	if !apierrors.IsNotFound(err) {
		return fmt.Errorf("checking that the federated object has gone: %w", err)
	}
	// This is teardown, so the approved revision goes even if a work does not.
	_, err = s.propagate(ctx, nil)
	return errors.Join(err, s.deleteApproved(ctx))
}

func (s *scope) clustersWithCopy() []string {
	var clusters []string
	for _, cluster := range slices.Sorted(maps.Keys(s.works)) {
		if s.mayHaveCopy(cluster) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// mayHaveCopy is false for an unreachable member that never reported on its work. It holds no copy that we know of.
func (s *scope) mayHaveCopy(cluster string) bool {
	return len(s.works[cluster].Status.Conditions) > 0 || status.ReadyOf(s.members[cluster]).OK
}

// deleteWorkUnlessNeeded keeps a work for as long as other copies on its cluster need its copy.
// It returns a status even beside an error.
func (s *scope) deleteWorkUnlessNeeded(ctx context.Context, w *workv1.ManifestWork) (kubefed.ClusterStatus, error) {
	report := removalStatus(s.members[w.Namespace], w)
	if err := s.forwardStopNow(ctx, w); err != nil {
		return report, err
	}
	dependents, err := s.dependents(ctx, w)
	if err != nil {
		return report, err
	}
	if len(dependents) > 0 {
		log.FromContext(ctx).V(1).Info("Keeping a copy that others need", "cluster", w.Namespace, "dependents", len(dependents))
		return s.neededStatus(w, dependents), nil
	}
	if err := s.forgetErasedWorlds(ctx, w); err != nil {
		return report, err
	}
	return report, s.deleteWork(ctx, w)
}

// forwardStopNow gives a work that is to go the annotation, if its object or its namespace has it.
func (s *scope) forwardStopNow(ctx context.Context, w *workv1.ManifestWork) error {
	ofNamespace, err := s.namespaceAnnotations(ctx, w.Namespace)
	if err != nil {
		return err
	}
	stopsNow := s.annotation(fleetv1.StopNowAnnotation) == "true" || ofNamespace[fleetv1.StopNowAnnotation] == "true"
	if !stopsNow {
		return nil
	}
	return s.annotateWork(ctx, w, fleetv1.StopNowAnnotation, "true")
}

// namespaceAnnotations returns those of the FederatedNamespace. The work of one that was forced to go outlasts it, and then stands in.
func (s *scope) namespaceAnnotations(ctx context.Context, cluster string) (map[string]string, error) {
	if !s.kind.Target.Namespaced {
		return nil, nil
	}
	if namespace := s.federatedNamespace(); namespace != nil {
		return namespace.Annotations, nil
	}
	w, err := s.namespaceWork(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return w.Annotations, nil
}

func (s *scope) deleteWork(ctx context.Context, stored *workv1.ManifestWork) error {
	if s.orphans() && stored.Spec.DeleteOption == nil {
		w := stored.DeepCopy()
		err := patch.Merge(ctx, s.client, w, func() { w.Spec.DeleteOption = orphan() })
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("marking the work of %s to leave its copy: %w", stored.Namespace, err)
		}
		log.FromContext(ctx).Info("Marked a work to leave its copy", "cluster", stored.Namespace)
	}
	if stored.DeletionTimestamp != nil {
		return nil
	}
	err := s.client.Delete(ctx, stored.DeepCopy())
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the work of %s: %w", stored.Namespace, err)
	}
	return nil
}
