package federation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
)

// syncRetry is the wait for a kind whose watch has only just started.
const syncRetry = 100 * time.Millisecond

// Reconcile brings one federated object up to date.
func (p *Propagator) Reconcile(ctx context.Context, k key) (ctrl.Result, error) {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("federated", k.String()))
	s := p.newScope(k)
	if err := s.readPreference(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if s.kind == nil {
		return ctrl.Result{}, s.reportNoTarget(ctx)
	}
	if !s.hasSynced() {
		return ctrl.Result{RequeueAfter: syncRetry}, nil
	}
	if err := s.read(ctx); err != nil {
		return ctrl.Result{}, err
	}
	kept, err := s.keepCopiesOfDeletedKinds(ctx)
	if err != nil || kept {
		return ctrl.Result{}, err
	}
	switch {
	case s.obj == nil:
		// The preference gets its status even if a work cannot be deleted.
		return ctrl.Result{}, errors.Join(s.deleteLeftoverWorks(ctx), s.reportNoTarget(ctx))
	case s.obj.DeletionTimestamp != nil:
		return ctrl.Result{}, s.finalize(ctx)
	case !controllerutil.ContainsFinalizer(s.obj, fleetv1.KubeFedFinalizer):
		return ctrl.Result{}, s.addFinalizer(ctx)
	case s.wasDeliveredWithoutNulls():
		return ctrl.Result{}, s.recordDroppedNulls(ctx)
	}

	result, err := s.reconcileCopies(ctx)
	// A work that was written starts another reconcile, which has more to report and is not in the delivery's way.
	// A failure is reported at once.
	if err != nil || !s.wroteWork.Load() {
		err = errors.Join(err, s.updateStatus(ctx, result))
	}
	return s.next.Result(ctrl.Result{}, err)
}

// outcome is what a reconcile has to report.
type outcome struct {
	clusters []kubefed.ClusterStatus
	// fault is one in the object itself.
	fault *status.Condition
	// rollout is nil unless the object's changes are staged.
	rollout *status.Condition
}

// reconcileCopies decides what each cluster is to have, and writes the works. It returns an outcome even beside an error.
func (s *scope) reconcileCopies(ctx context.Context) (outcome, error) {
	chosen, fault := s.place()
	if chosen == nil {
		log.FromContext(ctx).V(1).Info("Leaving the copies as they are", "reason", fault.Reason)
		return outcome{fault: fault}, nil
	}
	if fault == nil && s.lostPreference() {
		return outcome{fault: newFault(fleetv1.ReasonPreferenceGone,
			"the copies stay as they were split: to use this object's own placement and replicas, take off its annotation %s",
			fleetv1.KubeFedOrphanAnnotation)}, nil
	}
	s.renderer = &renderer{obj: s.obj, target: *s.kind.Target}
	if fault == nil && s.isScheduled() {
		if err := s.schedule(ctx, chosen); err != nil {
			return outcome{fault: newFault(fleetv1.ReasonInvalidPreference, "on the ReplicaSchedulingPreference, %v", err)}, nil
		}
	}
	chosen, err := s.followWorld(ctx, chosen)
	if err != nil {
		return failedOutcome(err), err
	}
	if logger := log.FromContext(ctx).V(1); logger.Enabled() {
		logger.Info("Chose the clusters", "clusters", sets.List(chosen))
	}
	desired, rollout, err := s.planCopies(ctx, chosen)
	if err != nil {
		return failedOutcome(err), err
	}
	if err := s.placeWorlds(ctx, desired); err != nil {
		return failedOutcome(err), err
	}
	clusters, err := s.propagate(ctx, desired)
	return outcome{clusters: s.showMoves(clusters, desired), fault: cmp.Or(fault, s.travelFault), rollout: rollout}, err
}

func failedOutcome(err error) outcome {
	failed := status.Condition{}.Or(err)
	return outcome{fault: &failed}
}

// newFault returns a condition for outcome.fault.
func newFault(reason, format string, args ...any) *status.Condition {
	return new(status.False(reason, format, args...))
}

func (s *scope) addFinalizer(ctx context.Context) error {
	next := s.obj.DeepCopy()
	controllerutil.AddFinalizer(next, fleetv1.KubeFedFinalizer)
	return status.IgnoreStale(s.patchObject(ctx, next))
}

func (s *scope) removeFinalizer(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(s.obj, fleetv1.KubeFedFinalizer) {
		return nil
	}
	next := s.obj.DeepCopy()
	controllerutil.RemoveFinalizer(next, fleetv1.KubeFedFinalizer)
	return status.IgnoreStale(s.patchObject(ctx, next))
}
