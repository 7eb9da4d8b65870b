package federation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/kubefed"
	"skerry.dev/skerry/internal/status"
)

// ForceDeleteAnnotation set to "true" lets a federated object go without waiting for its copies.
// Each member still removes its copy when it can.
const ForceDeleteAnnotation = "skerry.dev/force-delete"

const syncRetry = 100 * time.Millisecond

// pass holds what one reconcile has read.
type pass struct {
	*Propagator
	key     key
	kind    *kind
	obj     *kubefed.Object
	members members
	// works are the object's works by member. Those of a cluster that has left are not included:
	// deleting them could reach an agent that is meant to keep its workloads.
	works map[string]*workv1.ManifestWork
}

// Reconcile brings one federated object up to date.
func (p *Propagator) Reconcile(ctx context.Context, k key) (ctrl.Result, error) {
	s := &pass{Propagator: p, key: k, kind: p.kinds.get(k.Kind)}
	if s.kind == nil {
		return ctrl.Result{}, nil
	}
	if namespaces := p.kinds.get(namespaceKind); !s.kind.informer.HasSynced() || namespaces != nil && !namespaces.informer.HasSynced() {
		return ctrl.Result{RequeueAfter: syncRetry}, nil
	}
	if err := s.read(ctx); err != nil {
		return ctrl.Result{}, err
	}
	switch {
	case s.obj == nil:
		return ctrl.Result{}, s.sweep(ctx)
	case s.obj.DeletionTimestamp != nil:
		return ctrl.Result{}, s.finalize(ctx)
	case !controllerutil.ContainsFinalizer(s.obj, kubefed.Finalizer):
		return ctrl.Result{}, s.patch(ctx, func(obj *kubefed.Object) { controllerutil.AddFinalizer(obj, kubefed.Finalizer) })
	}
	chosen, fault := s.place()
	var clusters []kubefed.ClusterStatus
	var err error
	if chosen != nil {
		clusters, err = s.propagate(ctx, chosen)
	}
	return ctrl.Result{}, errors.Join(err, s.report(ctx, clusters, fault))
}

func (s *pass) read(ctx context.Context) (err error) {
	if s.obj, err = s.kind.object(s.key.Namespace, s.key.Name); err != nil {
		return err
	}
	var list fleetv1.FederationMemberList
	if err := s.client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	s.members = members{}
	for i, member := range list.Items {
		if member.DeletionTimestamp == nil {
			s.members[member.Name] = &list.Items[i]
		}
	}
	return s.readWorks(ctx, s.client, client.MatchingFields{sourceIndex: s.key.String()})
}

func (s *pass) readWorks(ctx context.Context, from client.Reader, filter client.ListOption) error {
	var list workv1.ManifestWorkList
	if err := from.List(ctx, &list, filter); err != nil {
		return err
	}
	s.works = map[string]*workv1.ManifestWork{}
	for i, w := range list.Items {
		if s.members[w.Namespace] != nil && w.Name == s.key.workName() {
			s.works[w.Namespace] = &list.Items[i]
		}
	}
	return nil
}

// place returns the chosen clusters, or nil if the copies are to stay as they are, and any fault in the way.
func (s *pass) place() (sets.Set[string], *status.Verdict) {
	fault := func(reason, format string, args ...any) *status.Verdict {
		verdict := status.False(reason, format, args...)
		return &verdict
	}
	target := *s.kind.Target
	if !s.kind.Enabled {
		return nil, fault("TypeDisabled", "%s: %s", s.kind.Name, s.kind.Message)
	}
	if isNamespace(target) && s.key.Name != s.key.Namespace {
		return nil, fault("NameMismatch", "a FederatedNamespace must have the name of the namespace that it is in: %s", s.key.Namespace)
	}
	if s.members[s.key.Namespace] != nil {
		return nil, fault("MemberNamespace", "the namespace %s holds the works of the member of that name, and is deleted with it: use another", s.key.Namespace)
	}
	var bound *kubefed.Placement
	if target.Namespaced {
		namespaces := s.kinds.get(namespaceKind)
		if namespaces == nil {
			return nil, fault("NamespaceNotFederated", `add "namespaces" to the ConnectionHub's spec.federationSpec.federatedTypes`)
		}
		namespace, err := namespaces.object(s.key.Namespace, s.key.Namespace)
		if err != nil {
			return nil, fault("ComputePlacementFailed", "reading the FederatedNamespace: %v", err)
		}
		if namespace == nil || namespace.DeletionTimestamp != nil {
			return sets.New[string](), fault("NamespaceNotFederated", "create a FederatedNamespace named %[1]s in the namespace %[1]s", s.key.Namespace)
		}
		bound = &namespace.Spec.Placement
	}
	chosen, err := place(s.obj.Spec.Placement, bound, s.members)
	if err != nil {
		return nil, fault("ComputePlacementFailed", "%v", err)
	}
	return chosen, nil
}

// propagate writes the works of the chosen clusters and deletes all others. One cluster's failure does not stop the rest.
func (s *pass) propagate(ctx context.Context, chosen sets.Set[string]) (clusters []kubefed.ClusterStatus, err error) {
	for _, name := range sets.List(chosen.Union(sets.KeySet(s.works))) {
		var report kubefed.ClusterStatus
		var clusterErr error
		switch w := s.works[name]; {
		case s.members[name] == nil:
			report = kubefed.ClusterStatus{Status: statusClusterNotFound, Message: "no cluster of this name has joined"}
		case !chosen.Has(name) || w != nil && w.DeletionTimestamp != nil:
			clusterErr = s.withdraw(ctx, w)
			report = removalStatus(s.members[name], w)
		default:
			report, clusterErr = s.deliver(ctx, s.members[name])
		}
		report.Name = name
		clusters, err = append(clusters, report), errors.Join(err, clusterErr)
	}
	return clusters, err
}

func (s *pass) deliver(ctx context.Context, member *fleetv1.FederationMember) (kubefed.ClusterStatus, error) {
	w := s.works[member.Name]
	wanted, err := render(s.obj, *s.kind.Target, member)
	if fault := (*copyError)(nil); errors.As(err, &fault) {
		return kubefed.ClusterStatus{Status: fault.status, Message: fault.Error(), RemoteStatus: remoteStatus(w)}, nil
	}
	if err == nil && w != nil && w.Spec.DeleteOption != nil {
		// The member's namespace is on its way out, and the copy is to outlive it.
		wanted.Spec.DeleteOption = w.Spec.DeleteOption
	}
	failure := statusUpdateFailed
	switch {
	case err != nil:
	case w == nil:
		// If it exists after all, the watch is about to say so.
		w, failure, err = wanted, statusCreationFailed, client.IgnoreAlreadyExists(s.client.Create(ctx, wanted))
	case !sameSpec(w.Spec, wanted.Spec):
		w.Spec = wanted.Spec
		if err = s.client.Update(ctx, w); apierrors.IsConflict(err) {
			return pendingStatus(w), nil
		}
	}
	if err != nil {
		return kubefed.ClusterStatus{Status: failure, Message: "the hub refused the work: " + err.Error()}, err
	}
	return deliveryStatus(member, w), nil
}

func sameSpec(a, b workv1.ManifestWorkSpec) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && (bytes.Equal(x, y) || jsonpatch.Equal(x, y))
}

func (s *pass) withdraw(ctx context.Context, w *workv1.ManifestWork) error {
	if s.orphans() && w.Spec.DeleteOption == nil {
		before := w.DeepCopy()
		w.Spec.DeleteOption = orphan()
		if err := s.client.Patch(ctx, w, client.MergeFrom(before)); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	if w.DeletionTimestamp != nil {
		return nil
	}
	return client.IgnoreNotFound(s.client.Delete(ctx, w))
}

// orphans is true if the object is marked to leave its copies, and is going: by itself, or because
// its FederatedNamespace is, as when one file with both is deleted.
func (s *pass) orphans() bool {
	if s.obj == nil || s.obj.Annotations[kubefed.OrphanAnnotation] != "true" {
		return false
	}
	_, fault := s.place()
	return s.obj.DeletionTimestamp != nil || fault != nil
}

func (s *pass) finalize(ctx context.Context) error {
	// A work made a moment ago may not be in the cache yet, and would leak.
	if len(s.works) == 0 || s.obj.Annotations[kubefed.OrphanAnnotation] == "true" {
		if err := s.readWorks(ctx, s.live, client.MatchingLabels{sourceLabel: s.key.label()}); err != nil {
			return err
		}
	}
	clusters, err := s.propagate(ctx, sets.New[string]())
	if err != nil {
		return err
	}
	for name, w := range s.works {
		// An unreachable member that never reported on its work holds no copy that we know of.
		holdsCopy := len(w.Status.Conditions) > 0 || status.ReadyOf(s.members[name]).OK
		if holdsCopy && s.obj.Annotations[ForceDeleteAnnotation] != "true" {
			waiting := status.False("Deleting", `waiting for %s to remove its copy; to go on without it, annotate this object with %s=true`,
				strings.Join(sets.List(sets.KeySet(s.works)), ", "), ForceDeleteAnnotation)
			return s.report(ctx, clusters, &waiting)
		}
	}
	return s.patch(ctx, func(obj *kubefed.Object) { controllerutil.RemoveFinalizer(obj, kubefed.Finalizer) })
}

// sweep deletes the works of an object that went without its finalizer having run.
func (s *pass) sweep(ctx context.Context) error {
	if len(s.works) == 0 {
		return nil
	}
	if _, err := s.resource().Get(ctx, s.key.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	_, err := s.propagate(ctx, sets.New[string]())
	return err
}

func (s *pass) report(ctx context.Context, clusters []kubefed.ClusterStatus, fault *status.Verdict) error {
	next := s.obj.DeepCopy()
	summarize(next, clusters, fault)
	if equality.Semantic.DeepEqual(next.Status, s.obj.Status) {
		return nil
	}
	if err := s.send(ctx, next, "status"); err != nil {
		return status.IgnoreStale(err)
	}
	status.Announce(s.recorder, next, s.obj.Status.Conditions, next.Status.Conditions)
	return nil
}

func (s *pass) patch(ctx context.Context, change func(*kubefed.Object)) error {
	next := s.obj.DeepCopy()
	if change(next); equality.Semantic.DeepEqual(next, s.obj) {
		return nil
	}
	return status.IgnoreStale(s.send(ctx, next))
}

// send writes only the difference, so fields that this version does not know are kept.
func (s *pass) send(ctx context.Context, next *kubefed.Object, subresource ...string) error {
	patch, err := client.MergeFromWithOptions(s.obj, client.MergeFromWithOptimisticLock{}).Data(next)
	if err == nil {
		_, err = s.resource().Patch(ctx, s.key.Name, types.MergePatchType, patch, metav1.PatchOptions{}, subresource...)
	}
	return err
}

func (s *pass) resource() dynamic.ResourceInterface {
	return s.dynamic.Resource(Resource(*s.kind.Target)).Namespace(s.key.Namespace)
}
