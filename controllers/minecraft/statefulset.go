package minecraft

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/requeue"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftstatefulsets,verbs=list;watch
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftstatefulsets/status;minecraftstatefulsets/finalizers,verbs=update

// MinecraftStatefulSetReconciler keeps a stateful set's members and their volume claims, and updates them in order.
type MinecraftStatefulSetReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
	Clock    clock.PassiveClock

	apiReader client.Reader
	refusals  hostnames.Refusals
}

// SetupWithManager registers the reconciler.
func (r *MinecraftStatefulSetReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	r.apiReader = mgr.GetAPIReader()
	itsSet := batched(namedByLabel(minecraftv1.StatefulSetLabel))
	b := setup.Controller(mgr).
		For(&minecraftv1.MinecraftStatefulSet{}).
		Watches(&minecraftv1.MinecraftServer{}, itsSet).
		Watches(&corev1.PersistentVolumeClaim{}, itsSet)
	if err := r.refusals.Watch(mgr, b, &minecraftv1.MinecraftStatefulSet{}); err != nil {
		return err
	}
	return b.WithOptions(setup.Workers(workers)).Complete(setup.OnlyReadable[minecraftv1.MinecraftStatefulSet](mgr, r))
}

// Reconcile brings one MinecraftStatefulSet up to date.
func (r *MinecraftStatefulSetReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	set := &minecraftv1.MinecraftStatefulSet{}
	if err := r.Get(ctx, req.NamespacedName, set); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := addFinalizer(ctx, r.Client, set); err != nil {
		return reportError(ctx, r.Client, r.Recorder, set, err)
	}
	own := labels.Set{minecraftv1.StatefulSetLabel: set.Name}
	servers, err := serversOf(ctx, r.Client, r.apiReader, set, own)
	if err != nil {
		return reportError(ctx, r.Client, r.Recorder, set, err)
	}
	if beingDeleted(set) {
		return r.finalize(ctx, set, servers)
	}

	before := set.DeepCopy()
	members := membersOf(set, servers, setup.Clock(r.Clock).Now())
	// A set whose members cannot be written still has to shrink, and those that exist still need their volumes.
	membersErr := r.reconcileMembers(ctx, set, members)
	surplusErr := r.retireSurplusMembers(ctx, set, members, servers)
	volumesErr := r.reconcileVolumeClaims(ctx, set, servers)

	set.Status.ObservedGeneration = set.Generation
	set.Status.Selector = own.String()
	set.Status.ServerCounts = countServers(servers)
	set.Status.Moves = moveReports(set, servers)
	if membersErr == nil {
		set.Status.StoppedMembers = set.Spec.StoppedMembers
	}
	ready := summarizeMembers(set, members, servers)
	ready = r.refusals.CheckReady(ctx, set, ready)
	result, err := status.Update(ctx, r.Client, r.Recorder, before, set, ready, errors.Join(membersErr, surplusErr, volumesErr))
	var next requeue.Earliest
	for _, m := range members {
		next.After(m.settling)
	}
	return next.Result(result, err)
}

// reconcileMembers creates the missing members, and updates the others as far as it is their turn.
func (r *MinecraftStatefulSetReconciler) reconcileMembers(
	ctx context.Context, set *minecraftv1.MinecraftStatefulSet, members []member,
) error {
	if err := refuseRoutedMembers(set); err != nil {
		return err
	}
	next := nextUpdate(members)
	if next != noMember {
		log.FromContext(ctx).V(1).Info("Chose the member to update", "server", members[next].name)
	}
	var writes []func() error
	for i, m := range members {
		if m.server == nil {
			writes = append(writes, func() error { return r.createMember(ctx, set, m) })
			continue
		}
		wanted := wantedServer(m, i == next)
		if !equality.Semantic.DeepEqual(wanted, m.server) {
			writes = append(writes, func() error { return r.patchMember(ctx, m.server, wanted) })
		}
	}
	return inParallel(writes)
}

// wantedServer returns a copy of a member's server, with the changes that it is to get now.
func wantedServer(m member, itsTurn bool) *minecraftv1.MinecraftServer {
	server := m.server.DeepCopy()
	if server.Annotations[minecraftv1.RetireAnnotation] == scaledDown {
		delete(server.Annotations, minecraftv1.RetireAnnotation)
	}
	changesWithoutRestart := m.current && !m.template.isAppliedTo(server)
	if m.stops || m.starts {
		server.Spec.Stopped = m.stops
	}
	if itsTurn || changesWithoutRestart || m.away {
		m.template.applyTo(server)
		return server
	}
	// These need no restart, so they do not wait their turn.
	server.Spec.Drain = m.template.Spec.Drain
	server.Spec.Access = m.template.Spec.Access
	server.Spec.Hostnames = m.template.Spec.Hostnames
	server.Spec.Sleep = m.template.Spec.Sleep
	server.Spec.Home = m.template.Spec.Home
	server.Spec.FollowBackends(&m.template.Spec)
	return server
}

func (r *MinecraftStatefulSetReconciler) patchMember(ctx context.Context, cached, wanted *minecraftv1.MinecraftServer) error {
	err := r.Patch(ctx, wanted, patch.LockedFrom(cached))
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating %s: %w", cached.Name, err)
	}
	return nil
}

func (r *MinecraftStatefulSetReconciler) createMember(ctx context.Context, set *minecraftv1.MinecraftStatefulSet, m member) error {
	createErr := m.template.createServer(ctx, r.Client, set, m.name)
	if !apierrors.IsAlreadyExists(createErr) {
		return createErr
	}
	other := &minecraftv1.MinecraftServer{}
	if err := r.Get(ctx, keyBeside(set, m.name), other); err == nil && !metav1.IsControlledBy(other, set) {
		return status.False(skerrymeta.ReasonNameTaken,
			"a MinecraftServer named %s exists and is not this set's: wait for it to go, or rename one", m.name).Err()
	}
	return createErr
}

// retireSurplusMembers goes on after a failure, as each member drains by itself.
func (r *MinecraftStatefulSetReconciler) retireSurplusMembers(
	ctx context.Context, set *minecraftv1.MinecraftStatefulSet, members []member, servers []*minecraftv1.MinecraftServer,
) error {
	wanted := sets.New[string]()
	for _, m := range members {
		wanted.Insert(m.name)
	}
	var errs []error
	for _, server := range servers {
		isSurplus := ordinal(set.Name, server.Name) > 0 && !wanted.Has(server.Name)
		if isSurplus && !server.Retiring() {
			errs = append(errs, retireSurplus(ctx, r.Client, server))
		}
	}
	return errors.Join(errs...)
}
