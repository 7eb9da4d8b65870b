package networkhub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/status"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=work.open-cluster-management.io,resources=manifestworks,verbs=list;watch;create;update;delete

func (s *scope) secretWorkName() string { return "minecraftforwarding." + s.namespace }

func (s *scope) backendsWorkName() string { return "sharedbackends." + s.namespace }

// deliver gives each edge of the network its works, and deletes those of the others. The hub's own objects serve it as a member.
func (s *scope) deliver(ctx context.Context) error {
	s.refusals = map[string]string{}
	wanted := sets.New[client.ObjectKey]()
	var errs []error
	for _, cluster := range sets.List(s.clusters()) {
		if s.members[cluster].Spec.IsHost {
			continue
		}
		works, err := s.worksFor(cluster)
		if err != nil {
			return err
		}
		for _, work := range works {
			wanted.Insert(client.ObjectKeyFromObject(work))
			if err := ignoreRace(s.ensureWork(ctx, work)); err != nil {
				s.refusals[cluster] = fmt.Sprintf("the hub has refused the ManifestWork %s/%s: its log says why", cluster, work.Name)
				errs = append(errs, fmt.Errorf("writing the work %s/%s: %w", cluster, work.Name, err))
			}
		}
	}
	for key, work := range s.ownWorks {
		if wanted.Has(key) || work.DeletionTimestamp != nil {
			continue
		}
		if err := s.Delete(ctx, work.DeepCopy()); client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("deleting the work %s: %w", key, err))
		}
	}
	return errors.Join(errs...)
}

// ignoreRace drops the error of a write that rested on an old read, or went into a namespace that is being deleted.
func ignoreRace(err error) error {
	if isTerminating(err) {
		return nil
	}
	return status.IgnoreStale(client.IgnoreAlreadyExists(err))
}

// worksFor has the secret first, so that a new backend starts with it.
func (s *scope) worksFor(cluster string) ([]*workv1.ManifestWork, error) {
	var works []*workv1.ManifestWork
	if s.deliversSecret() {
		work, err := s.newWork(cluster, s.secretWorkName(), s.newSecret())
		if err != nil {
			return nil, err
		}
		// The cluster's servers have started with it, and need it after the network too.
		work.Spec.DeleteOption = &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}
		works = append(works, work)
	}
	var objects []client.Object
	for _, shared := range s.shares {
		if shared.hasEndOn(cluster) {
			objects = append(objects, s.newBackend(shared))
		}
	}
	if len(objects) == 0 {
		return works, nil
	}
	work, err := s.newWork(cluster, s.backendsWorkName(), objects...)
	return append(works, work), err
}

func (s *scope) deliversSecret() bool { return s.secret.federated == nil && len(s.secret.value) > 0 }

func (s *scope) newWork(cluster, name string, objects ...client.Object) (*workv1.ManifestWork, error) {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
		Namespace: cluster,
		Name:      name,
		Labels:    map[string]string{minecraftv1.NetworkLabel: s.namespace},
		// Setting the agent's finalizer here saves it a write.
		Finalizers: []string{workv1.ManifestWorkFinalizer},
	}}
	for _, obj := range objects {
		raw, err := json.Marshal(obj)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", obj.GetName(), err)
		}
		work.Spec.Workload.Manifests = append(work.Spec.Workload.Manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}})
	}
	return work, nil
}

func (s *scope) ensureWork(ctx context.Context, wanted *workv1.ManifestWork) error {
	stored := s.ownWorks[client.ObjectKeyFromObject(wanted)]
	if stored == nil {
		mayJoin, err := s.mayJoin(ctx, wanted.Namespace)
		if err != nil || !mayJoin {
			return err
		}
		return s.Create(ctx, wanted)
	}
	sameManifests := slices.EqualFunc(stored.Spec.Workload.Manifests, wanted.Spec.Workload.Manifests, func(a, b workv1.Manifest) bool {
		return jsonpatch.Equal(a.Raw, b.Raw)
	})
	isCurrent := sameManifests && equality.Semantic.DeepEqual(stored.Spec.DeleteOption, wanted.Spec.DeleteOption)
	if isCurrent || stored.DeletionTimestamp != nil {
		return nil
	}
	updated := stored.DeepCopy()
	updated.Spec = wanted.Spec
	return s.Update(ctx, updated)
}

// mayJoin is false for a cluster whose copies are all on their way out, and for one whose agent knows no networks.
// That one would not restart its servers for a new secret, and so would be left with two.
func (s *scope) mayJoin(ctx context.Context, cluster string) (bool, error) {
	if !slices.ContainsFunc(s.copies, func(c *gameCopy) bool { return c.cluster == cluster && !c.deleting }) {
		return false, nil
	}
	lease := &coordinationv1.Lease{}
	err := s.Get(ctx, client.ObjectKey{Namespace: cluster, Name: registration.LeaseName}, lease)
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the lease: %w", err)
	}
	return edgereport.KnowsStreams(lease), nil
}
