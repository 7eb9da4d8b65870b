package federation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/fleet/worldmove"
	"skerry.dev/skerry/internal/kube/status"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=fleet.skerry.dev,resources=worldhomes,verbs=list;watch;create;update;delete

// guardWorlds records where the object's worlds are, and holds back each copy that would empty or fork one.
// A home is recorded before its work is written.
func (s *scope) guardWorlds(ctx context.Context, desired desiredCopies) error {
	// Of Kubernetes' core kinds, none that is worth federating has a claim.
	if target := s.kind.Target; !target.Namespaced || target.Group == "" {
		return nil
	}
	worlds := worldsByRevision{}
	request := s.worldRequest(desired, worlds)
	observed := map[string]observedCopy{}
	for cluster, w := range s.works {
		if !s.wasAssignedNothing(w) {
			observed[cluster] = s.observeCopy(w, worlds.of(manifestIn(w)))
		}
	}
	held, err := s.decideWorlds(ctx, request, observed, s.readTravel(ctx, desired, request))
	if err != nil {
		return err
	}
	if s.placed != nil {
		s.holdDestinations(desired)
	}
	for cluster, why := range held {
		log.FromContext(ctx).V(1).Info("Holding a copy that would empty or fork a world", "cluster", cluster)
		desired[cluster] = desiredCopy{err: newCopyError(fleetv1.ReasonWorldElsewhere, "%s", why)}
		s.worldElsewhere.Insert(cluster)
	}
	return nil
}

// worldsByRevision saves reading one copy for each of many clusters.
type worldsByRevision map[string]world

func (known worldsByRevision) of(manifest *renderedManifest) world {
	if _, found := known[manifest.revision]; !found {
		known[manifest.revision] = worldOf(manifest.object())
	}
	return known[manifest.revision]
}

func (s *scope) worldRequest(desired desiredCopies, worlds worldsByRevision) worldRequest {
	request := worldRequest{
		chosen:        sets.New[string](),
		wanted:        map[string]world{},
		newWorld:      s.obj.Annotations[fleetv1.NewWorldAnnotation],
		severalWorlds: s.obj.Annotations[fleetv1.SeveralWorldsAnnotation] == "true",
	}
	for cluster, wanted := range desired {
		if s.isAssignedNothing(cluster) {
			continue
		}
		request.chosen.Insert(cluster)
		if wanted.manifest != nil && s.members[cluster] != nil {
			request.wanted[cluster] = worlds.of(wanted.manifest)
		}
	}
	return request
}

func (s *scope) observeCopy(w *workv1.ManifestWork, itsWorld world) observedCopy {
	applied, _ := status.Find(w.Status.Conditions, workv1.WorkApplied, w.Generation)
	ready, _ := status.Find(w.Status.Conditions, skerrymeta.ConditionReady, w.Generation)
	isGoing := w.DeletionTimestamp != nil || s.obj.DeletionTimestamp != nil
	// A set whose members have all moved away keeps what claims it has left.
	erased := isGoing && itsWorld.deletedWithCopy && !s.leavesCopy(w) && !gameCopyOf(manifestIn(w)).holdsNoWorld()
	return observedCopy{
		world:    itsWorld,
		exists:   hasCopy(w),
		applied:  applied.OK,
		ready:    ready.OK,
		deleting: w.DeletionTimestamp != nil,
		erased:   erased,
	}
}

// leavesCopy is true if deleting the work would leave its copy in place.
func (s *scope) leavesCopy(w *workv1.ManifestWork) bool {
	return w.Spec.DeleteOption != nil || s.orphans()
}

// decideWorlds returns why each copy that has to wait does. t is nil if the worlds cannot move.
// It goes by the cache for as long as that changes nothing, and no world moves.
func (s *scope) decideWorlds(
	ctx context.Context, request worldRequest, observed map[string]observedCopy, t *travel,
) (held map[string]string, err error) {
	decide := func(stored *fleetv1.WorldHome, others []fleetv1.WorldHomeSpec) *fleetv1.WorldHome {
		next := stored.DeepCopy()
		guard := homes{own: &next.Spec, others: others, observed: observed}
		if t == nil {
			held = guard.decide(request)
			return next
		}
		s.placed = &placedWorlds{record: &next.Spec}
		held, s.placed.Plan = guard.decideTravelling(request, t)
		s.placed.spreads = t.Spreads && len(t.Chosen) > 1 && len(next.Spec.Worlds) > 0
		return next
	}
	stored, others, err := s.readWorldHomes(ctx, s.client)
	if err != nil {
		return nil, err
	}
	// An order that followed from an old record could start a source again after the switch.
	if !worldmove.UnderWay(&stored.Spec) && !s.hasMoveOrders() {
		next := decide(stored, others)
		if equality.Semantic.DeepEqual(stored, next) {
			return held, nil
		}
	}

	// Two objects must not each find a host name free.
	s.worldHomes.Lock()
	defer s.worldHomes.Unlock()
	stored, others, err = s.readWorldHomes(ctx, s.apiReader)
	if err != nil {
		return nil, err
	}
	next := decide(stored, others)
	if err := s.writeWorldHome(ctx, stored, next); err != nil {
		s.placed = nil
		return nil, err
	}
	return held, nil
}

// readWorldHomes returns the object's record, which may not be stored yet, and the others of its namespace.
func (s *scope) readWorldHomes(
	ctx context.Context, from client.Reader,
) (own *fleetv1.WorldHome, others []fleetv1.WorldHomeSpec, err error) {
	records, err := s.listWorldHomes(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	own = &fleetv1.WorldHome{
		ObjectMeta: metav1.ObjectMeta{
			Name:   s.key.workName(),
			Labels: map[string]string{fleetv1.WorkloadNamespaceLabel: s.key.Namespace},
		},
		Spec: fleetv1.WorldHomeSpec{Workload: fleetv1.FederatedReference(s.key)},
	}
	for i, record := range records {
		if record.Name == own.Name {
			own = &records[i]
		} else {
			others = append(others, record.Spec)
		}
	}
	return own, others, nil
}

// listWorldHomes returns the records of the object's namespace, by name. They may be the cache's own.
func (s *scope) listWorldHomes(ctx context.Context, from client.Reader) ([]fleetv1.WorldHome, error) {
	var list fleetv1.WorldHomeList
	ofNamespace := client.MatchingLabels{fleetv1.WorkloadNamespaceLabel: s.key.Namespace}
	if err := from.List(ctx, &list, ofNamespace, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the WorldHomes: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b fleetv1.WorldHome) int { return strings.Compare(a.Name, b.Name) })
	return list.Items, nil
}

// writeWorldHome stores no record that lists nothing.
func (s *scope) writeWorldHome(ctx context.Context, stored, next *fleetv1.WorldHome) error {
	isStored := stored.ResourceVersion != ""
	isEmpty := len(next.Spec.Homes) == 0 && len(next.Spec.LeftBehind) == 0
	var err error
	switch {
	case equality.Semantic.DeepEqual(stored, next), isEmpty && !isStored:
		return nil
	case isEmpty:
		err = client.IgnoreNotFound(s.client.Delete(ctx, next))
	case isStored:
		err = s.client.Update(ctx, next)
	default:
		err = s.client.Create(ctx, next)
	}
	if err != nil {
		return fmt.Errorf("writing the WorldHome %s: %w", stored.Name, err)
	}
	log.FromContext(ctx).Info("Recorded where the worlds are", "worldHome", stored.Name, "homes", len(next.Spec.Homes))
	return nil
}

// forgetErasedWorlds drops the homes on a cluster whose copy of the namespace is about to be deleted with its data.
func (s *scope) forgetErasedWorlds(ctx context.Context, w *workv1.ManifestWork) error {
	if !isNamespace(*s.kind.Target) || w.DeletionTimestamp != nil || s.leavesCopy(w) {
		return nil
	}
	deletesData := manifestIn(w).object().GetAnnotations()[skerrymeta.DeleteDataAnnotation] == "true"
	if !deletesData {
		return nil
	}
	s.worldHomes.Lock()
	defer s.worldHomes.Unlock()
	records, err := s.listWorldHomes(ctx, s.apiReader)
	if err != nil {
		return err
	}
	// One record's failure does not stop the rest.
	var errs []error
	for _, stored := range records {
		next := stored.DeepCopy()
		next.Spec.Homes = slices.DeleteFunc(next.Spec.Homes, func(home fleetv1.Home) bool { return home.Cluster == w.Namespace })
		next.Spec.LeftBehind = slices.DeleteFunc(next.Spec.LeftBehind, func(left fleetv1.LeftBehind) bool { return left.Cluster == w.Namespace })
		errs = append(errs, s.writeWorldHome(ctx, &stored, next))
	}
	return errors.Join(errs...)
}

// enqueueNeighbours looks again at the objects that a record may hold, or has stopped holding.
func (p *Propagator) enqueueNeighbours(record client.Object) {
	if namespace := record.GetLabels()[fleetv1.WorkloadNamespaceLabel]; namespace != "" {
		p.enqueueNamespace(namespace)
	}
}
