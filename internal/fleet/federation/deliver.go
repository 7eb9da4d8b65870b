package federation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
)

// parallelWrites bounds the works of one object that are written at once.
const parallelWrites = 8

// desiredCopy is what one chosen cluster is to get. With neither field set, its work stays as it is.
type desiredCopy struct {
	manifest *renderedManifest
	// err is why it cannot get a copy.
	err error
}

// desiredCopies has an entry for each chosen cluster.
type desiredCopies map[string]desiredCopy

// planCopies renders each chosen cluster's copy, and lets worlds, moves and a staged rollout hold some back.
// The condition is RolledOut, or nil for an object that is not staged.
func (s *scope) planCopies(ctx context.Context, chosen sets.Set[string]) (desiredCopies, *status.Condition, error) {
	desired := desiredCopies{}
	for cluster := range chosen {
		manifest, err := s.renderer.render(cluster)
		desired[cluster] = desiredCopy{manifest: manifest, err: err}
	}
	if err := s.guardWorlds(ctx, desired); err != nil {
		return nil, nil, err
	}
	if err := s.holdMoves(ctx, desired); err != nil {
		return nil, nil, err
	}
	if !isStaged(s.obj) {
		return desired, nil, s.deleteApproved(ctx)
	}

	// A rollout must not wait for a cluster that gets nothing for now.
	manifests := map[string]*renderedManifest{}
	for cluster, wanted := range desired {
		if wanted.err == nil && s.members[cluster] != nil && s.moving[cluster] == nil {
			manifests[cluster] = wanted.manifest
		}
	}
	rollout, err := s.stage(ctx, manifests)
	if err != nil {
		return nil, nil, err
	}
	for cluster := range s.awaitingRollout {
		desired[cluster] = desiredCopy{manifest: manifests[cluster]}
	}
	return desired, &rollout, nil
}

// propagate delivers the desired copies, and deletes the works of all other clusters.
// One cluster's failure does not stop the rest, and each has a status even beside an error.
func (s *scope) propagate(ctx context.Context, desired desiredCopies) ([]kubefed.ClusterStatus, error) {
	clusters := sets.List(sets.KeySet(desired).Union(sets.KeySet(s.works)))
	statuses := make([]kubefed.ClusterStatus, len(clusters))
	errs := make([]error, len(clusters))
	workqueue.ParallelizeUntil(ctx, parallelWrites, len(clusters), func(i int) {
		statuses[i], errs[i] = s.propagateTo(ctx, clusters[i], desired)
		statuses[i].Name = clusters[i]
		if w := s.works[clusters[i]]; w != nil {
			readRolloutState(w).showIn(&statuses[i])
		}
	})
	errs = append(errs, ctx.Err())
	return statuses, errors.Join(errs...)
}

func (s *scope) propagateTo(ctx context.Context, cluster string, desired desiredCopies) (kubefed.ClusterStatus, error) {
	member := s.members[cluster]
	if member == nil {
		return kubefed.ClusterStatus{Status: fleetv1.ReasonClusterNotFound, Message: noSuchCluster}, nil
	}
	w := s.works[cluster]
	if successors := s.moving[cluster]; successors != nil {
		return movingStatus(w, successors), nil
	}
	wanted, chosen := desired[cluster]
	isDeleted := w != nil && w.DeletionTimestamp != nil
	if !chosen && !isDeleted && s.placed.needs(cluster) {
		return clusterStatus(w, fleetv1.ReasonWaitingForRemoval, "the copy stays until its world has moved, and it has stopped"), nil
	}
	if !chosen || isDeleted {
		return s.deleteWorkUnlessNeeded(ctx, w)
	}
	return s.deliver(ctx, member, wanted)
}

// deliver writes a member's work, and reports on it.
func (s *scope) deliver(ctx context.Context, member *fleetv1.FederationMember, desired desiredCopy) (kubefed.ClusterStatus, error) {
	stored := s.works[member.Name]
	w, err := s.ensureWork(ctx, member, desired)
	if fault, isFault := errors.AsType[*copyError](err); isFault {
		return clusterStatus(stored, fault.status, fault.message), nil
	}
	if status.IsStale(err) {
		// The watch is about to bring the work as it is.
		return pendingStatus(w), nil
	}
	if err != nil {
		failure := fleetv1.ReasonUpdateFailed
		if stored == nil {
			failure = fleetv1.ReasonCreationFailed
		}
		return kubefed.ClusterStatus{Status: failure, Message: "the hub refused the work: " + err.Error()}, err
	}
	if s.awaitingRollout.Has(member.Name) && status.ReadyOf(member).OK {
		return clusterStatus(w, fleetv1.ReasonWaitingForRollout, "the change has not reached this cluster"), nil
	}
	return deliveryStatus(member, w), nil
}

// ensureWork returns the member's work as it was last seen or sent, even beside an error. That is nil if it is to have none yet.
func (s *scope) ensureWork(ctx context.Context, member *fleetv1.FederationMember, desired desiredCopy) (*workv1.ManifestWork, error) {
	stored := s.works[member.Name]
	if desired.manifest == nil {
		return stored, desired.err
	}
	wanted, err := s.buildWork(desired.manifest, member)
	if err != nil {
		return stored, err
	}
	if stored == nil || !sameSpec(stored.Spec, wanted.Spec) {
		if err := s.requireConfinement(ctx, member.Name); err != nil {
			return stored, err
		}
	}
	if stored == nil {
		return s.createWork(ctx, wanted)
	}
	return s.updateWork(ctx, stored, wanted)
}

func (s *scope) createWork(ctx context.Context, wanted *workv1.ManifestWork) (*workv1.ManifestWork, error) {
	// The answer is decoded over the manifest, whose bytes other works share.
	created := wanted.DeepCopy()
	err := s.client.Create(ctx, created)
	if apierrors.IsAlreadyExists(err) {
		return s.adoptWork(ctx, wanted, err)
	}
	if err != nil {
		return created, err
	}
	s.wroteWork.Store(true)
	return created, nil
}

// adoptWork answers the error of a creation whose name is taken. A work that has lost its annotations is not found by
// its object, and is taken back here. One that the cache lacks, or has as the object's, only shows that the cache was behind.
func (s *scope) adoptWork(ctx context.Context, wanted *workv1.ManifestWork, alreadyExists error) (*workv1.ManifestWork, error) {
	present := &workv1.ManifestWork{}
	err := s.client.Get(ctx, client.ObjectKeyFromObject(wanted), present)
	if apierrors.IsNotFound(err) {
		return wanted, alreadyExists
	}
	if err != nil {
		return wanted, err
	}
	owner := present.Annotations[fleetv1.SourceAnnotation]
	if owner == s.key.String() {
		return wanted, alreadyExists
	}
	if owner != "" {
		return wanted, fmt.Errorf("the ManifestWork %s exists, and is marked as that of %s: remove its annotation %s",
			client.ObjectKeyFromObject(present), owner, fleetv1.SourceAnnotation)
	}
	log.FromContext(ctx).V(1).Info("Adopting a work that has lost its annotations", "cluster", wanted.Namespace)
	return s.updateWork(ctx, present, wanted)
}

// updateWork makes the stored work into the wanted one, and writes nothing if it is that already.
func (s *scope) updateWork(ctx context.Context, stored, wanted *workv1.ManifestWork) (*workv1.ManifestWork, error) {
	if stored.Spec.DeleteOption != nil {
		// The member's namespace is on its way out, and the copy is to outlive it.
		wanted.Spec.DeleteOption = stored.Spec.DeleteOption
	}
	if sameSpec(stored.Spec, wanted.Spec) && sameOwnAnnotations(stored, wanted) {
		return stored, nil
	}
	updated := stored.DeepCopy()
	for _, annotation := range ownAnnotations {
		delete(updated.Annotations, annotation)
	}
	updated.Annotations = labels.Merge(updated.Annotations, wanted.Annotations)
	// The answer is decoded over the manifest here too.
	updated.Spec = *wanted.Spec.DeepCopy()
	if err := s.client.Update(ctx, updated); err != nil {
		return updated, err
	}
	s.wroteWork.Store(true)
	log.FromContext(ctx).Info("Updated a work", "cluster", updated.Namespace, "generation", updated.Generation)
	return updated, nil
}

// annotateWork writes nothing if the work has the value already, or has gone.
func (s *scope) annotateWork(ctx context.Context, stored *workv1.ManifestWork, annotation, value string) error {
	if stored.Annotations[annotation] == value {
		return nil
	}
	w := stored.DeepCopy()
	err := patch.Merge(ctx, s.client, w, func() { metav1.SetMetaDataAnnotation(&w.ObjectMeta, annotation, value) })
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("annotating the work of %s: %w", stored.Namespace, err)
	}
	s.wroteWork.Store(true)
	log.FromContext(ctx).Info("Annotated a work", "cluster", stored.Namespace, "annotation", annotation, "value", value)
	return nil
}

func sameOwnAnnotations(a, b *workv1.ManifestWork) bool {
	for _, annotation := range ownAnnotations {
		if a.Annotations[annotation] != b.Annotations[annotation] {
			return false
		}
	}
	return true
}

func sameSpec(a, b workv1.ManifestWorkSpec) bool {
	if !slices.EqualFunc(a.Workload.Manifests, b.Workload.Manifests, sameManifest) {
		return false
	}
	a.Workload = workv1.ManifestsTemplate{}
	b.Workload = workv1.ManifestsTemplate{}
	return equality.Semantic.DeepEqual(a, b)
}

func sameManifest(a, b workv1.Manifest) bool {
	return bytes.Equal(a.Raw, b.Raw) || jsonpatch.Equal(a.Raw, b.Raw)
}
