package apply

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"skerry.dev/skerry/internal/names"
)

// Memory detects drift without asking the API server. Whoever changes or removes a field takes it
// out of our entry in managedFields, so an object is as we left it exactly while that entry is.
// Unlike a comparison of values, this is not misled by defaults or by "1000m" becoming "1".
//
// The zero value is ready for use, and a nil Memory remembers nothing.
type Memory struct {
	fingerprints sync.Map
}

func (m *Memory) remember(key Key, intent, manager string, applied *unstructured.Unstructured) {
	if m != nil {
		m.fingerprints.Store(key, fingerprint(intent, manager, applied))
	}
}

func (m *Memory) forget(key Key) {
	if m != nil {
		m.fingerprints.Delete(key)
	}
}

func (m *Memory) settled(key Key, intent, manager string, live *unstructured.Unstructured) bool {
	if m == nil || live == nil || live.GetDeletionTimestamp() != nil {
		return false
	}
	remembered, found := m.fingerprints.Load(key)
	return found && remembered == fingerprint(intent, manager, live)
}

func fingerprint(intent, manager string, obj *unstructured.Unstructured) string {
	var owned *metav1.FieldsV1
	for _, entry := range obj.GetManagedFields() {
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" {
			owned = entry.FieldsV1
		}
	}
	// The annotations show a write by another owner under the same manager name.
	annotations := obj.GetAnnotations()
	return names.Hash(32, intent, obj.GetUID(), owned, annotations[OwnerAnnotation], annotations[hashAnnotation])
}
