package federation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/fleet/work"
	"skerry.dev/skerry/internal/kube/jsonsize"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/scheme"
	"skerry.dev/skerry/internal/lenient"
)

// renderedManifest is a copy, ready to go into a work. It is never changed, as many clusters share one.
type renderedManifest struct {
	raw      []byte
	revision string
	// hostnames is the value of the work's annotation of that name.
	hostnames string
	// retainReplicas leaves the replicas to the member.
	retainReplicas bool
	// moveReports is the feedback that the moves of its worlds need.
	moveReports []workv1.JsonPath
}

// manifestIn returns what a work carries.
func manifestIn(w *workv1.ManifestWork) *renderedManifest {
	manifest := &renderedManifest{
		revision:  readRolloutState(w).revision,
		hostnames: w.Annotations[fleetv1.HostnamesAnnotation],
	}
	if manifests := w.Spec.Workload.Manifests; len(manifests) > 0 {
		manifest.raw = manifests[0].Raw
	}
	for _, config := range w.Spec.ManifestConfigs {
		manifest.retainReplicas = config.UpdateStrategy != nil
	}
	return manifest
}

// renderer makes the manifests of one revision of a federated object.
type renderer struct {
	obj    *kubefed.Object
	target fleetv1.TargetType
	// shared is for the clusters that have no overrides.
	shared *renderedManifest
}

func (r *renderer) render(cluster string) (*renderedManifest, error) {
	overrides := overridesFor(&r.obj.Spec, cluster)
	if len(overrides) == 0 && r.shared != nil {
		return r.shared, nil
	}
	object, err := CopyFor(r.obj, r.target, cluster)
	if err != nil {
		return nil, err
	}
	raw, err := json.Marshal(object.Object)
	if err != nil {
		return nil, fmt.Errorf("encoding the copy: %w", err)
	}
	if err := CheckSize(raw, GroupKind(r.target)); err != nil {
		return nil, err
	}
	if err := checkQuantities(raw, object.GroupVersionKind()); err != nil {
		return nil, newCopyError(fleetv1.ReasonInvalidTemplate, "%v", err)
	}
	// As in KubeFed, an override wins over what is retained.
	overridesReplicas := slices.ContainsFunc(overrides, func(change kubefed.Patch) bool { return setsReplicas(change, r.target) })
	retainReplicas := r.obj.Spec.RetainReplicas && !overridesReplicas
	manifest := &renderedManifest{
		raw:            raw,
		revision:       names.Hash(16, raw, retainReplicas),
		hostnames:      hostnamesOf(r.obj, object),
		retainReplicas: retainReplicas,
	}
	if len(overrides) == 0 {
		r.shared = manifest
	}
	return manifest, nil
}

// CheckSize fails for a copy that is too large for a work.
func CheckSize(manifest []byte, kind schema.GroupKind) error {
	limit := work.MaxSizeOf(kind)
	if len(manifest) <= limit {
		return nil
	}
	if size := jsonsize.OfJSON(manifest); size > limit {
		return newCopyError(fleetv1.ReasonTooLarge, "the copy has %d bytes and the limit is %d", size, limit)
	}
	return nil
}

// checkQuantities keeps a copy from the members if decoding it would tie up their API servers and agents.
func checkQuantities(manifest []byte, kind schema.GroupVersionKind) error {
	typed, err := scheme.Scheme.New(kind)
	if runtime.IsNotRegisteredError(err) {
		return nil
	}
	return lenient.CheckQuantities(manifest, typed)
}

// object is empty for a nil manifest, or one that holds no object.
func (m *renderedManifest) object() *unstructured.Unstructured {
	if m == nil {
		return &unstructured.Unstructured{}
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(m.raw); err != nil {
		return &unstructured.Unstructured{}
	}
	return object
}

func (m *renderedManifest) replicas(target fleetv1.TargetType) (replicas int64, found bool) {
	var object map[string]any
	if err := utiljson.Unmarshal(m.raw, &object); err != nil {
		return 0, false
	}
	replicas, found, _ = unstructured.NestedInt64(object, replicasField(target)...)
	return replicas, found
}

// withReplicas returns the same revision with scheduled replicas, which are never left to the member.
func (m *renderedManifest) withReplicas(target fleetv1.TargetType, replicas int64) (*renderedManifest, error) {
	var object map[string]any
	if err := utiljson.Unmarshal(m.raw, &object); err != nil || object == nil {
		return nil, noPlaceForReplicas(target)
	}
	if err := unstructured.SetNestedField(object, replicas, replicasField(target)...); err != nil {
		return nil, noPlaceForReplicas(target)
	}
	raw, err := json.Marshal(object)
	if err != nil {
		return nil, fmt.Errorf("encoding the copy: %w", err)
	}
	return &renderedManifest{raw: raw, revision: m.revision, hostnames: m.hostnames}, nil
}

func noPlaceForReplicas(target fleetv1.TargetType) error {
	return newCopyError(fleetv1.ReasonInvalidTemplate, "spec.template has no place for %s", target.ReplicasPath)
}

// replicasField splits a path such as ".spec.replicas".
func replicasField(target fleetv1.TargetType) []string {
	dotted := cmp.Or(target.ReplicasPath, usualReplicasPath)
	return strings.Split(dotted, ".")[1:]
}

func replicasPointer(target fleetv1.TargetType) string {
	return "/" + strings.Join(replicasField(target), "/")
}

func setsReplicas(change kubefed.Patch, target fleetv1.TargetType) bool {
	return change.Path == replicasPointer(target) && change.Value != nil
}
