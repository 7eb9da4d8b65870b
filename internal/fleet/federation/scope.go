package federation

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	schedulingv1 "skerry.dev/skerry/api/scheduling/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/requeue"
	"skerry.dev/skerry/internal/kube/status"
)

// scope holds what one reconcile has read and decided.
type scope struct {
	*Propagator
	now  time.Time
	key  key
	kind *kind
	// obj is nil if the object does not exist.
	obj *kubefed.Object
	// preference is nil if the object has none.
	preference *schedulingv1.ReplicaSchedulingPreference
	members    members
	// confinement is that of the object's namespace.
	confinement confinement
	// works are the object's works by member, and may be the cache's own. Those of a cluster that has left
	// are not included: deleting them could reach an agent that is meant to keep its workloads.
	works map[string]*workv1.ManifestWork

	renderer *renderer
	// assignments is nil unless a preference has split the replicas.
	assignments map[string]replicaAssignment
	// approved are the manifests of the approved revision, while a staged rollout is under way.
	approved map[string]*renderedManifest
	// moving has the clusters whose copy stays as it is until one of the listed clusters has a working one.
	moving map[string][]string
	// worldElsewhere are the clusters whose copy would empty or fork a world.
	worldElsewhere sets.Set[string]
	// placed is nil unless the object is of a kind whose worlds can move. travelFault is one in the annotations about that.
	placed      *placedWorlds
	travelFault *status.Condition
	// awaitingRollout are the clusters that a staged rollout has not reached.
	awaitingRollout sets.Set[string]
	// next is the soonest deadline that no event marks.
	next      requeue.Earliest
	wroteWork atomic.Bool
}

func (p *Propagator) newScope(k key) *scope {
	return &scope{
		Propagator:      p,
		now:             p.clock.Now(),
		key:             k,
		kind:            p.kinds.get(k.Kind),
		moving:          map[string][]string{},
		worldElsewhere:  sets.New[string](),
		awaitingRollout: sets.New[string](),
	}
}

// hasSynced is true once the watches of the object's kind, and of the FederatedNamespaces, have all objects.
func (s *scope) hasSynced() bool {
	namespaces := s.kinds.get(namespaceKind)
	if namespaces != nil && !namespaces.informer.HasSynced() {
		return false
	}
	return s.kind.informer.HasSynced()
}

// read fills the scope from the caches.
func (s *scope) read(ctx context.Context) error {
	obj, err := s.kind.object(s.key.Namespace, s.key.Name)
	if err != nil {
		return fmt.Errorf("reading the federated object: %w", err)
	}
	s.obj = obj
	if err := s.readConfinement(ctx); err != nil {
		return fmt.Errorf("reading what confines the namespace %s: %w", s.key.Namespace, err)
	}
	if err := s.readMembers(ctx); err != nil {
		return err
	}
	return s.readWorks(ctx, s.client, client.MatchingFields{sourceIndex: s.key.String()})
}

func (s *scope) readMembers(ctx context.Context) error {
	var list fleetv1.FederationMemberList
	if err := s.client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the members: %w", err)
	}
	s.memberCount.Store(int64(len(list.Items)))
	s.members = members{}
	for i := range list.Items {
		member := &list.Items[i]
		if member.DeletionTimestamp == nil {
			s.members[member.Name] = member
		}
	}
	return nil
}

// readWorksUncached reads the works again, from the API server.
func (s *scope) readWorksUncached(ctx context.Context) error {
	return s.readWorks(ctx, s.apiReader, client.MatchingLabels{fleetv1.SourceLabel: s.key.label()})
}

func (s *scope) readWorks(ctx context.Context, from client.Reader, filter client.ListOption) error {
	var list workv1.ManifestWorkList
	if err := from.List(ctx, &list, filter, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the object's works: %w", err)
	}
	s.works = map[string]*workv1.ManifestWork{}
	name := s.key.workName()
	for i := range list.Items {
		w := &list.Items[i]
		if s.members[w.Namespace] != nil && w.Name == name {
			s.works[w.Namespace] = w
		}
	}
	return nil
}

// activeWork returns nil if a cluster has no work, or one that is being deleted.
func (s *scope) activeWork(cluster string) *workv1.ManifestWork {
	if w := s.works[cluster]; w != nil && w.DeletionTimestamp == nil {
		return w
	}
	return nil
}

// federatedNamespace returns the one that bounds the object, or nil.
func (s *scope) federatedNamespace() *kubefed.Object {
	namespaces := s.kinds.get(namespaceKind)
	if namespaces == nil || !s.kind.Target.Namespaced {
		return nil
	}
	namespace, _ := namespaces.object(s.key.Namespace, s.key.Namespace) // place reports one that cannot be read.
	return namespace
}

// namespaceWork returns the work of the object's FederatedNamespace on a cluster, or an empty one. It is the cache's own.
func (s *scope) namespaceWork(ctx context.Context, cluster string) (*workv1.ManifestWork, error) {
	source := key{Kind: namespaceKind, Namespace: s.key.Namespace, Name: s.key.Namespace}
	w := &workv1.ManifestWork{}
	err := s.client.Get(ctx, client.ObjectKey{Namespace: cluster, Name: source.workName()}, w, client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the FederatedNamespace's work on %s: %w", cluster, err)
	}
	return w, nil
}

// resource is the client of the object's kind and namespace.
func (s *scope) resource() dynamic.ResourceInterface {
	return s.dynamic.Resource(Resource(*s.kind.Target)).Namespace(s.key.Namespace)
}

// patchObject writes only how next differs from the object, so fields that this version does not know are kept.
// It fails with a conflict if the object has changed since it was read.
func (s *scope) patchObject(ctx context.Context, next *kubefed.Object, subresource ...string) error {
	data, err := patch.LockedFrom(s.obj).Data(next)
	if err != nil {
		return fmt.Errorf("encoding the patch: %w", err)
	}
	options := metav1.PatchOptions{FieldValidation: metav1.FieldValidationIgnore}
	if _, err := s.resource().Patch(ctx, s.key.Name, types.MergePatchType, data, options, subresource...); err != nil {
		return fmt.Errorf("patching the federated object: %w", err)
	}
	log.FromContext(ctx).V(1).Info("Patched the federated object", "subresource", subresource)
	return nil
}
