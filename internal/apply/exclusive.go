package apply

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Exclusive describes an owner that shares nothing. Its field manager has to be its own too.
type Exclusive struct {
	// UID is the owner's, in the owner references of its objects.
	UID types.UID
	// Adopt takes over objects that have no owner.
	Adopt bool
}

// TakenError means that an object exists and is not the owner's.
type TakenError struct {
	// Owner is empty if the object has none.
	Owner string
}

func (e *TakenError) Error() string {
	if e.Owner == "" {
		return "the object already exists"
	}
	return fmt.Sprintf("the object belongs to %s", e.Owner)
}

func (a *Applier) checkExclusive(ref Ref, live *unstructured.Unstructured) error {
	if a.Exclusive == nil || live == nil {
		return nil
	}
	if owner := live.GetAnnotations()[OwnerAnnotation]; owner == a.Owner {
		return nil
	} else if owner != "" {
		return &TakenError{Owner: owner}
	}
	controller := metav1.GetControllerOf(live)
	if controller != nil && controller.UID != a.Exclusive.UID {
		return &TakenError{Owner: controller.Kind + " " + controller.Name}
	}
	// "kubectl replace" wipes the marks off an object, which is drift like any other.
	last, _ := a.Memory.recall(ref.Key)
	if controller != nil || a.Exclusive.Adopt || last.owner == a.Owner && last.uid == live.GetUID() {
		return nil
	}
	return &TakenError{}
}
