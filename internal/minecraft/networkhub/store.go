package networkhub

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/kube/status"
)

// completeSpecs adds what all of a namespace's shared backends have in common.
func (s *scope) completeSpecs(ctx context.Context) error {
	id, err := s.forwardingID()
	if err != nil {
		return err
	}
	routers, err := s.hubRouters(ctx)
	if err != nil {
		return err
	}
	for _, shared := range s.shares {
		shared.spec.ForwardingID = id
		shared.spec.HubRouters = routers
		// A router that is unready for a moment is likely to come back at its address.
		if stored := s.stored[shared.name]; stored != nil && len(routers) == 0 {
			shared.spec.HubRouters = stored.Spec.HubRouters
		}
	}
	return nil
}

func (s *scope) hubRouters(ctx context.Context) ([]string, error) {
	pods, err := edgereport.ReadyRouters(ctx, s)
	if err != nil {
		return nil, err
	}
	addresses, err := edgereport.FromOtherClusters(ctx, s, edgereport.AddressesOf(pods))
	if err != nil {
		return nil, err
	}
	var routers []string
	for _, address := range addresses {
		routers = append(routers, address.String())
	}
	return routers, nil
}

func (s *scope) newBackend(shared *share) *minecraftv1.SharedBackend {
	return &minecraftv1.SharedBackend{
		TypeMeta: metav1.TypeMeta{APIVersion: minecraftv1.GroupVersion.String(), Kind: "SharedBackend"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.namespace,
			Name:      shared.name,
			Labels:    map[string]string{minecraftv1.NetworkLabel: s.namespace},
		},
		Spec: *shared.spec.DeepCopy(),
	}
}

// storeBackends writes the hub's own SharedBackends, and deletes those that it has made and no longer wants.
func (s *scope) storeBackends(ctx context.Context) error {
	obstacles := s.obstacles(ctx)
	wanted := sets.New[string]()
	var errs []error
	for _, shared := range s.shares {
		wanted.Insert(shared.name)
		if err := ignoreRace(s.storeBackend(ctx, shared, obstacles)); err != nil {
			errs = append(errs, fmt.Errorf("writing the SharedBackend %s: %w", shared.name, err))
		}
	}
	for name, stored := range s.stored {
		if wanted.Has(name) || stored.Labels[minecraftv1.NetworkLabel] == "" {
			continue
		}
		if err := s.Delete(ctx, stored); client.IgnoreNotFound(err) != nil {
			errs = append(errs, fmt.Errorf("deleting the SharedBackend %s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func (s *scope) storeBackend(ctx context.Context, shared *share, obstacles map[string]string) error {
	backend, err := s.storeSpec(ctx, s.newBackend(shared))
	if err != nil {
		return err
	}
	before := backend.DeepCopy()
	ready, cutOff := shared.judge(obstacles)
	backend.Status.ObservedGeneration = backend.Generation
	backend.Status.CutOff = cutOff
	_, err = status.Update(ctx, s.Client, s.Recorder, before, backend, ready, nil)
	return err
}

// storeSpec returns the object as it is stored.
func (s *scope) storeSpec(ctx context.Context, wanted *minecraftv1.SharedBackend) (*minecraftv1.SharedBackend, error) {
	stored := s.stored[wanted.Name]
	if stored == nil {
		return wanted, s.Create(ctx, wanted)
	}
	updated := stored.DeepCopy()
	updated.Labels = labels.Merge(stored.Labels, wanted.Labels)
	updated.Spec = wanted.Spec
	if equality.Semantic.DeepEqual(stored, updated) {
		return updated, nil
	}
	return updated, s.Update(ctx, updated)
}
