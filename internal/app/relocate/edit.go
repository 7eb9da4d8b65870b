package relocate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/patch"
)

// undoTime bounds an undo, which also follows an interrupt.
const undoTime = 15 * time.Second

// change is an edit that has been made.
type change struct {
	obj           *federated
	before, after settings
}

type editFunc func(*kubefed.Object) (settings, error)

// edit gives an object the settings that decide returns for its present state, and remembers how to undo that.
func (w *Workload) edit(ctx context.Context, obj *federated, decide editFunc) error {
	made, err := w.write(ctx, obj, decide)
	if err != nil {
		return err
	}
	if !equality.Semantic.DeepEqual(made.before, made.after) {
		w.changes = append(w.changes, made)
	}
	return nil
}

func (w *Workload) write(ctx context.Context, obj *federated, decide editFunc) (change, error) {
	made := change{obj: obj}
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := obj.read(ctx, w.client); err != nil {
			return err
		}
		next, err := decide(obj.Object)
		if err != nil {
			return err
		}
		placement, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&next.Placement)
		if err != nil {
			return fmt.Errorf("encoding the placement: %w", err)
		}
		made.before = settingsOf(obj.Object)
		made.after = next
		err = patch.Locked(ctx, w.client, obj.stored, func() {
			_ = unstructured.SetNestedMap(obj.stored.Object, placement, "spec", "placement") // The schema makes spec an object.
			annotate(obj.stored, fleetv1.MembersAnnotation, next.Members)
			annotate(obj.stored, fleetv1.MoveRateAnnotation, next.Rate)
			annotate(obj.stored, fleetv1.RecoverAnnotation, next.Recover)
		})
		if err != nil {
			return fmt.Errorf("editing the %s: %w", obj, err)
		}
		return obj.decode()
	})
	return made, err
}

// annotate removes the annotation for an empty value.
func annotate(obj *unstructured.Unstructured, key, value string) {
	if value == "" {
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", key)
		return
	}
	_ = unstructured.SetNestedField(obj.Object, value, "metadata", "annotations", key) // The API server makes annotations an object.
}

// place makes the one edit that sends worlds on a route, and says what that was.
func (w *Workload) place(ctx context.Context, decide editFunc) error {
	before := settingsOf(w.source.Object)
	if err := w.edit(ctx, w.source, decide); err != nil {
		return err
	}
	after := settingsOf(w.source.Object)
	clusters := strings.Join(sets.List(chosenClusters(w.source.Object)), ", ")
	switch {
	case before.Placement.Clusters == nil && after.Placement.Clusters != nil:
		w.progress.Step("The %s had a cluster selector, and now has a list in its place: %s", w.source, clusters)
	case !equality.Semantic.DeepEqual(before.Placement, after.Placement):
		w.progress.Step("The %s is now placed on %s", w.source, clusters)
	}
	if before.Members != after.Members {
		w.progress.Step("Its annotation %s is now %q", fleetv1.MembersAnnotation, after.Members)
	}
	return nil
}

// undo takes back the edits, the last one first.
// It stops at an object that someone else has edited since, which may need the earlier ones.
func (w *Workload) undo(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTime)
	defer cancel()
	for _, made := range slices.Backward(w.changes) {
		_, err := w.write(ctx, made.obj, func(obj *kubefed.Object) (settings, error) {
			if !equality.Semantic.DeepEqual(settingsOf(obj), made.after) {
				return settings{}, fmt.Errorf("the %s has been edited meanwhile, and is left as it is", made.obj)
			}
			return made.before, nil
		})
		if err != nil {
			return err
		}
		w.progress.Step("Undid the edit of the %s", made.obj)
	}
	w.changes = nil
	return nil
}

// fail undoes the edits, and returns the cause together with any failure of that.
func (w *Workload) fail(ctx context.Context, cause error) error {
	return errors.Join(cause, w.undo(ctx))
}
