package federation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kubefed"
	"skerry.dev/skerry/internal/names"
	"skerry.dev/skerry/internal/work"
)

const (
	// sourceAnnotation on a work names its federated object. sourceLabel is a hash of the same, to list by.
	sourceAnnotation = "fleet.skerry.dev/source"
	sourceLabel      = fleetv1.SourceLabel
)

// remoteFields are the fields of a copy's status that come back to the hub, by API group.
var remoteFields = map[string][]string{
	"apps":                         {"replicas", "readyReplicas", "availableReplicas", "updatedReplicas"},
	minecraftv1.GroupVersion.Group: {"replicas", "ready", "playerCount", "maxPlayers"},
}

// key identifies a federated object.
type key struct{ Kind, Namespace, Name string }

func (k key) String() string { return k.Kind + "/" + k.Namespace + "/" + k.Name }
func (k key) label() string  { return names.Hash(32, k.String()) }

// workName is unique, because neither a kind nor a namespace can hold a dot.
func (k key) workName() string {
	parts := []string{strings.ToLower(k.Kind), k.Namespace, k.Name}
	return names.Fit(strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "."), validation.DNS1123SubdomainMaxLength)
}

// copyError is a fault in a federated object that keeps one cluster from getting its copy.
type copyError struct {
	status string
	error
}

// render builds the work that carries obj's copy to a member.
func render(obj *kubefed.Object, target fleetv1.TargetType, member *fleetv1.FederationMember) (*workv1.ManifestWork, error) {
	manifest, err := copyFor(obj, target, member.Name)
	if err != nil {
		return nil, err
	}
	raw, err := json.Marshal(manifest.Object)
	if err != nil {
		return nil, err
	}
	if len(raw) > work.MaxSize {
		return nil, &copyError{statusTooLarge, fmt.Errorf("the copy has %d bytes and the limit is %d", len(raw), work.MaxSize)}
	}
	k := key{Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name}
	w := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
		Namespace: member.Name, Name: k.workName(),
		Labels:      map[string]string{sourceLabel: k.label()},
		Annotations: map[string]string{sourceAnnotation: k.String()},
		// Setting the agent's finalizer here saves it a write.
		Finalizers: []string{workv1.ManifestWorkFinalizer},
	}}
	w.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: raw}}}
	w.Spec.ManifestConfigs = configsFor(obj, target, manifest)
	// A namespace on the hub holds the federated objects themselves.
	if isNamespace(target) && member.Spec.IsHost {
		w.Spec.DeleteOption = orphan()
	}
	return w, nil
}

func orphan() *workv1.DeleteOption {
	return &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}
}

// copyFor applies a cluster's overrides to the template. The copy's identity is set last, so
// that a namespaced object can never write outside its namespace or as another kind.
func copyFor(obj *kubefed.Object, target fleetv1.TargetType, cluster string) (*unstructured.Unstructured, error) {
	raw, err := override(obj, cluster)
	if err != nil {
		return nil, &copyError{statusOverridesFailed, err}
	}
	var template struct {
		Metadata struct {
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	manifest := &unstructured.Unstructured{}
	if utiljson.Unmarshal(raw, &template) != nil || utiljson.Unmarshal(raw, &manifest.Object) != nil || manifest.Object == nil {
		return nil, &copyError{statusInvalidTemplate, errors.New("the labels and annotations in spec.template.metadata must be strings: put numbers and booleans in quotes")}
	}
	delete(manifest.Object, "metadata")
	manifest.SetGroupVersionKind(schema.GroupVersionKind{Group: target.Group, Version: target.Version, Kind: target.Kind})
	manifest.SetName(obj.Name)
	if target.Namespaced {
		manifest.SetNamespace(obj.Namespace)
	}
	manifest.SetLabels(labels.Merge(template.Metadata.Labels, labels.Set{kubefed.ManagedLabel: "true"}))
	if len(template.Metadata.Annotations) > 0 {
		manifest.SetAnnotations(template.Metadata.Annotations)
	}
	return manifest, nil
}

var fixedPaths = []string{"", "/apiVersion", "/kind", "/metadata/name", "/metadata/generateName", "/metadata/namespace"}

func override(obj *kubefed.Object, cluster string) ([]byte, error) {
	// An override may add to metadata, although the template need not have any.
	raw := []byte(`{"metadata":{}}`)
	var err error
	if len(obj.Spec.Template.Raw) > 0 {
		if raw, err = jsonpatch.MergePatch(raw, obj.Spec.Template.Raw); err != nil {
			return nil, errors.New("spec.template is not an object")
		}
	}
	for _, o := range obj.Spec.Overrides {
		if o.ClusterName != cluster {
			continue
		}
		for _, change := range o.ClusterOverrides {
			change.Op = cmp.Or(change.Op, "replace")
			if slices.Contains(fixedPaths, change.Path) {
				return nil, fmt.Errorf("an override cannot change %q", change.Path)
			}
			// The library's errors can quote the value, which may be a Secret's.
			if raw, err = applyPatch(raw, change); err != nil {
				return nil, fmt.Errorf("cannot %s %q: the path must exist in the template (for add, its parent), and only remove goes without a value", change.Op, change.Path)
			}
		}
	}
	return raw, nil
}

func applyPatch(doc []byte, change kubefed.Patch) ([]byte, error) {
	encoded, err := json.Marshal([]kubefed.Patch{change})
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	return patch.Apply(doc)
}

// configsFor spells out the schema's defaults, so that a stored work compares equal to a rendered one.
func configsFor(obj *kubefed.Object, target fleetv1.TargetType, manifest *unstructured.Unstructured) []workv1.ManifestConfigOption {
	config := workv1.ManifestConfigOption{
		ResourceIdentifier: workv1.ResourceIdentifier{Group: target.Group, Resource: target.PluralName, Namespace: manifest.GetNamespace(), Name: manifest.GetName()},
		FeedbackScrapeType: workv1.FeedbackWatchType,
	}
	var paths []workv1.JsonPath
	for _, field := range remoteFields[target.Group] {
		paths = append(paths, workv1.JsonPath{Name: field, Path: ".status." + field})
	}
	if paths != nil {
		config.FeedbackRules = []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: paths}}
	}
	if obj.Spec.RetainReplicas {
		config.UpdateStrategy = &workv1.UpdateStrategy{
			Type: workv1.UpdateStrategyTypeServerSideApply,
			ServerSideApply: &workv1.ServerSideApplyConfig{
				Force: true, FieldManager: workv1.DefaultFieldManager,
				IgnoreFields: []workv1.IgnoreField{{Condition: workv1.IgnoreFieldsConditionOnSpokePresent, JSONPointers: []string{"/spec/replicas"}}},
			},
		}
	}
	if paths == nil && config.UpdateStrategy == nil {
		return nil
	}
	return []workv1.ManifestConfigOption{config}
}
