package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// PruneOptions says what pruning leaves in the cluster.
type PruneOptions struct {
	// Orphan, if set, picks objects that are let go instead of deleted.
	Orphan func(Key) bool
	// DeleteData acts as if every object had DeleteDataAnnotation.
	DeleteData bool
}

// Prune removes the objects of the inventory that are not among wanted, in the reverse of the
// order of applying. It does not wait: it returns the objects that are not gone yet, and a later
// call goes on. Each stays in the inventory until it is gone.
func (a *Applier) Prune(ctx context.Context, wanted []Result, options PruneOptions) (pending []Ref, err error) {
	keep := sets.New[Key]()
	for _, result := range wanted {
		keep.Insert(result.Ref.Key)
	}
	stale := slices.DeleteFunc(slices.Clone(a.Inventory.Refs()), func(ref Ref) bool { return keep.Has(ref.Key) })
	slices.SortStableFunc(stale, func(x, y Ref) int { return y.stage() - x.stage() })

	gone := sets.New[Key]()
	for _, ref := range stale {
		// A controller has to outlive the objects whose finalizers it holds.
		if len(pending) > 0 && ref.stage() != pending[0].stage() {
			break
		}
		done, pruneErr := a.pruneOne(ctx, ref, options)
		if pruneErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", ref, pruneErr))
		}
		if done && pruneErr == nil {
			gone.Insert(ref.Key)
		} else {
			pending = append(pending, ref)
		}
	}
	left := slices.DeleteFunc(slices.Clone(a.Inventory.Refs()), func(ref Ref) bool { return gone.Has(ref.Key) })
	return pending, errors.Join(err, a.store(ctx, left))
}

func (a *Applier) pruneOne(ctx context.Context, ref Ref, options PruneOptions) (done bool, err error) {
	live, err := a.read(ctx, ref)
	if err != nil {
		return false, err
	}
	if live == nil {
		a.Memory.forget(ref.Key)
		return true, nil
	}
	if live.GetAnnotations()[OwnerAnnotation] != a.Owner {
		return true, nil
	}
	others, err := a.otherOwners(ctx, ref)
	if err != nil {
		return false, err
	}
	a.Memory.forget(ref.Key)
	if len(others) > 0 || options.spares(ref.Key, live) {
		return true, a.release(ctx, ref, live)
	}
	if live.GetDeletionTimestamp() != nil {
		return false, nil
	}
	err = a.resource(ref).Delete(ctx, ref.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: ptr.To(live.GetUID())},
		PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
	if ignoreNotFound(err) != nil {
		return false, err
	}
	live, err = a.read(ctx, ref)
	return live == nil, err
}

func (o PruneOptions) spares(key Key, live *unstructured.Unstructured) bool {
	if o.Orphan != nil && o.Orphan(key) {
		return true
	}
	optedIn := o.DeleteData || live.GetAnnotations()[DeleteDataAnnotation] == "true"
	switch key.GroupResource().String() {
	case "namespaces", "customresourcedefinitions.apiextensions.k8s.io":
		// These take other people's objects with them, so only our own are ever deleted.
		return !optedIn || !created(live)
	case "persistentvolumeclaims", "persistentvolumes":
		return !optedIn
	default:
		return false
	}
}

// release takes our marks off an object, except the one which says that we created it.
func (a *Applier) release(ctx context.Context, ref Ref, live *unstructured.Unstructured) error {
	type metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels"`
		Annotations     map[string]*string `json:"annotations"`
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {
		ResourceVersion: live.GetResourceVersion(),
		Labels:          map[string]*string{ManagedLabel: nil},
		Annotations:     map[string]*string{OwnerAnnotation: nil, hashAnnotation: nil},
	}})
	if err != nil {
		return err
	}
	_, err = a.resource(ref).Patch(ctx, ref.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return ignoreNotFound(err)
}
