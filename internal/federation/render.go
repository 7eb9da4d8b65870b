package federation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kubefed"
	"skerry.dev/skerry/internal/names"
	"skerry.dev/skerry/internal/work"
)

// Annotations on a work.
const (
	// sourceAnnotation names its federated object. sourceLabel is a hash of the same, to list by.
	sourceAnnotation = "fleet.skerry.dev/source"
	sourceLabel      = fleetv1.SourceLabel
	// revisionAnnotation is a hash of the copy, apart from replicas that were scheduled.
	revisionAnnotation = "fleet.skerry.dev/revision"
	// stagedAnnotation is when a staged rollout sent that revision, and stagedOverAnnotation the work's generation before.
	stagedAnnotation     = "fleet.skerry.dev/staged"
	stagedOverAnnotation = "fleet.skerry.dev/staged-over"
	// limitAnnotation holds the limit that a cluster's lack of room has set.
	limitAnnotation = "fleet.skerry.dev/limit"
)

var ownAnnotations = []string{
	sourceAnnotation, revisionAnnotation, stagedAnnotation, stagedOverAnnotation, limitAnnotation,
	fleetv1.HostnamesAnnotation, work.ExactAnnotation, work.SkipAdoptionAnnotation, work.CountRoomAnnotation,
}

// counts are the fields of a copy's status that always come back to the hub, by API group.
var counts = map[string][]string{
	"apps":                         {"replicas", "readyReplicas", "availableReplicas", "updatedReplicas"},
	minecraftv1.GroupVersion.Group: {"replicas", "ready", "playerCount", "maxPlayers"},
}

// wholeStatus names the feedback that has all of a copy's status, if that fits.
const wholeStatus = "status"

// key identifies a federated object.
type key struct{ Kind, Namespace, Name string }

func (k key) String() string { return k.Kind + "/" + k.Namespace + "/" + k.Name }
func (k key) label() string  { return names.Hash(32, k.String()) }

// workName is unique, because neither a kind nor a namespace can hold a dot.
func (k key) workName() string {
	parts := []string{strings.ToLower(k.Kind), k.Namespace, k.Name}
	return names.Fit(strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "."), validation.DNS1123SubdomainMaxLength)
}

// parcel is a copy, ready to go into a work. It is never changed, as many clusters share one.
type parcel struct {
	raw       []byte
	revision  string
	hostnames string
	// retain leaves the replicas to the member.
	retain bool
}

// parcelIn returns what a work carries.
func parcelIn(w *workv1.ManifestWork) *parcel {
	p := &parcel{revision: w.Annotations[revisionAnnotation], hostnames: w.Annotations[fleetv1.HostnamesAnnotation]}
	for _, manifest := range w.Spec.Workload.Manifests {
		p.raw = manifest.Raw
	}
	for _, config := range w.Spec.ManifestConfigs {
		p.retain = config.UpdateStrategy != nil
	}
	return p
}

// packer makes the parcels of one revision of a federated object.
type packer struct {
	obj    *kubefed.Object
	target fleetv1.TargetType
	// plain is for the clusters that have no overrides.
	plain *parcel
}

func (p *packer) parcelFor(cluster string) (*parcel, error) {
	changes := changesFor(&p.obj.Spec, cluster)
	if len(changes) == 0 && p.plain != nil {
		return p.plain, nil
	}
	manifest, err := CopyFor(p.obj, p.target, cluster)
	if err != nil {
		return nil, err
	}
	// As in KubeFed, an override wins over what is retained.
	made := &parcel{retain: p.obj.Spec.RetainReplicas && !slices.ContainsFunc(changes, setsReplicas(p.target)), hostnames: hostnamesOf(p.obj, manifest)}
	if made.raw, err = json.Marshal(manifest.Object); err != nil {
		return nil, err
	}
	if len(made.raw) > work.MaxSize {
		return nil, &copyError{statusTooLarge, fmt.Errorf("the copy has %d bytes and the limit is %d", len(made.raw), work.MaxSize)}
	}
	if made.revision = names.Hash(16, made.raw, made.retain); len(changes) == 0 {
		p.plain = made
	}
	return made, nil
}

func replicasField(target fleetv1.TargetType) []string {
	return strings.Split(cmp.Or(target.ReplicasPath, usualReplicasPath), ".")[1:]
}

func replicasPointer(target fleetv1.TargetType) string {
	return "/" + strings.Join(replicasField(target), "/")
}

func setsReplicas(target fleetv1.TargetType) func(kubefed.Patch) bool {
	return func(change kubefed.Patch) bool { return change.Path == replicasPointer(target) && change.Value != nil }
}

func (p *parcel) replicas(target fleetv1.TargetType) (replicas int64, found bool) {
	var manifest map[string]any
	if utiljson.Unmarshal(p.raw, &manifest) == nil {
		replicas, found, _ = unstructured.NestedInt64(manifest, replicasField(target)...)
	}
	return replicas, found
}

func (p *parcel) scaled(target fleetv1.TargetType, replicas int64) (_ *parcel, err error) {
	var manifest map[string]any
	if utiljson.Unmarshal(p.raw, &manifest) != nil || manifest == nil || unstructured.SetNestedField(manifest, replicas, replicasField(target)...) != nil {
		return nil, &copyError{statusInvalidTemplate, fmt.Errorf("spec.template has no place for %s", target.ReplicasPath)}
	}
	scaled := &parcel{revision: p.revision, hostnames: p.hostnames}
	scaled.raw, err = json.Marshal(manifest)
	return scaled, err
}

func hostnamesOf(obj *kubefed.Object, manifest *unstructured.Unstructured) string {
	wanted, _, _ := unstructured.NestedStringSlice(manifest.Object, "spec", "hostnames")
	if len(wanted) == 0 || manifest.GroupVersionKind().Group != minecraftv1.GroupVersion.Group || manifest.GetAnnotations()[minecraftv1.LocalOnlyAnnotation] == "true" {
		return ""
	}
	// The member refuses more, and longer ones.
	const most = 64
	var placed []fleetv1.PlacedHostname
	for _, name := range wanted[:min(len(wanted), most)] {
		if len(name) <= validation.DNS1123SubdomainMaxLength+1 {
			placed = append(placed, fleetv1.PlacedHostname{Name: minecraftv1.Hostname(name).Canonical(), Namespace: obj.Namespace, Since: obj.CreationTimestamp})
		}
	}
	encoded, _ := json.Marshal(placed) // It has only texts and times.
	return string(encoded)
}

// asOldAs keeps the age that a work has recorded. A restored object is younger than its claim to its names.
func asOldAs(hostnames, recorded string) string {
	var placed, before []fleetv1.PlacedHostname
	if hostnames == recorded || json.Unmarshal([]byte(hostnames), &placed) != nil || json.Unmarshal([]byte(recorded), &before) != nil || len(before) == 0 {
		return hostnames
	}
	for i := range placed {
		placed[i].Since = before[0].Since
	}
	encoded, _ := json.Marshal(placed) // It has only texts and times.
	return string(encoded)
}

// render builds the work that carries a parcel to a member.
func (s *pass) render(p *parcel, member *fleetv1.FederationMember) (_ *workv1.ManifestWork, err error) {
	target := *s.kind.Target
	notes := map[string]string{sourceAnnotation: s.key.String(), revisionAnnotation: p.revision}
	if allotted, scheduled := s.allotments[member.Name]; scheduled {
		if p, err = p.scaled(target, allotted.replicas); err != nil {
			return nil, err
		}
		notes[work.CountRoomAnnotation], notes[limitAnnotation] = strconv.FormatBool(s.preference.Spec.Rebalance), allotted.limit.String()
	}
	w := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
		Namespace: member.Name, Name: s.key.workName(), Labels: map[string]string{sourceLabel: s.key.label()}, Annotations: notes,
		// Setting the agent's finalizer here saves it a write.
		Finalizers: []string{workv1.ManifestWorkFinalizer},
	}}
	w.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: p.raw}}}
	w.Spec.ManifestConfigs = configsFor(s.key, target, p.retain)
	// A namespace on the hub holds the federated objects themselves.
	if isNamespace(target) && member.Spec.IsHost {
		w.Spec.DeleteOption = orphan()
	} else if s.kind.skipAdoption {
		notes[work.SkipAdoptionAnnotation] = "true"
	}
	old := cmp.Or(s.works[member.Name], &workv1.ManifestWork{})
	if old.Annotations[revisionAnnotation] == p.revision {
		notes[stagedAnnotation], notes[stagedOverAnnotation] = old.Annotations[stagedAnnotation], old.Annotations[stagedOverAnnotation]
	} else if isStaged(s.obj) {
		notes[stagedAnnotation], notes[stagedOverAnnotation] = s.now.UTC().Format(time.RFC3339), strconv.FormatInt(old.Generation, 10)
	}
	notes[fleetv1.HostnamesAnnotation] = asOldAs(p.hostnames, old.Annotations[fleetv1.HostnamesAnnotation])
	// A copy from before additions were removed keeps its own until it next changes, so that an update of Skerry restarts nothing.
	if old.Name == "" || old.Annotations[work.ExactAnnotation] != "" || !sameJSON(parcelIn(old).raw, p.raw) {
		notes[work.ExactAnnotation] = "true"
	}
	maps.DeleteFunc(notes, func(_, value string) bool { return value == "" })
	return w, nil
}

func orphan() *workv1.DeleteOption {
	return &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}
}

// configsFor spells out the schema's defaults, so that a stored work compares equal to a rendered one.
func configsFor(k key, target fleetv1.TargetType, retain bool) []workv1.ManifestConfigOption {
	config := workv1.ManifestConfigOption{
		ResourceIdentifier: workv1.ResourceIdentifier{Group: target.Group, Resource: target.PluralName, Name: k.Name},
		FeedbackScrapeType: workv1.FeedbackWatchType,
	}
	if target.Namespaced {
		config.ResourceIdentifier.Namespace = k.Namespace
	}
	var paths []workv1.JsonPath
	for _, field := range counts[target.Group] {
		paths = append(paths, workv1.JsonPath{Name: field, Path: ".status." + field})
	}
	// The rest of a game's status changes too often to send.
	if target.HasStatus && target.Group != minecraftv1.GroupVersion.Group {
		paths = append(paths, workv1.JsonPath{Name: wholeStatus, Path: ".status"})
	}
	if paths != nil {
		config.FeedbackRules = []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: paths}}
	}
	if retain {
		config.UpdateStrategy = &workv1.UpdateStrategy{
			Type: workv1.UpdateStrategyTypeServerSideApply,
			ServerSideApply: &workv1.ServerSideApplyConfig{
				Force: true, FieldManager: workv1.DefaultFieldManager,
				IgnoreFields: []workv1.IgnoreField{{Condition: workv1.IgnoreFieldsConditionOnSpokePresent, JSONPointers: []string{replicasPointer(target)}}},
			},
		}
	}
	if paths == nil && !retain {
		return nil
	}
	return []workv1.ManifestConfigOption{config}
}
