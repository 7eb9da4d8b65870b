package federation

import (
	"cmp"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
)

// ownAnnotations are those of a work that an update replaces. Any other is kept.
var ownAnnotations = []string{
	fleetv1.SourceAnnotation,
	fleetv1.RevisionAnnotation,
	fleetv1.StagedAnnotation,
	fleetv1.StagedOverAnnotation,
	fleetv1.LimitAnnotation,
	fleetv1.ConfinementAnnotation,
	fleetv1.SuccessorsAnnotation,
	fleetv1.FormerNeedsAnnotation,
	fleetv1.StopNowAnnotation,
	fleetv1.HostnamesAnnotation,
	fleetv1.ExactAnnotation,
	fleetv1.SkipAdoptionAnnotation,
	fleetv1.ReportCapacityAnnotation,
}

// counts are the fields of a copy's status that always come back to the hub, by API group.
var counts = map[string][]string{
	"apps":                         {"replicas", "readyReplicas", "availableReplicas", "updatedReplicas"},
	minecraftv1.GroupVersion.Group: {"replicas", "ready", "playerCount", "maxPlayers"},
}

// wholeStatus names the feedback that has all of a copy's status, if that fits.
const wholeStatus = "status"

// buildWork returns the work that carries a manifest to a member.
func (s *scope) buildWork(manifest *renderedManifest, member *fleetv1.FederationMember) (*workv1.ManifestWork, error) {
	target := *s.kind.Target
	w := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
		Namespace:   member.Name,
		Name:        s.key.workName(),
		Labels:      map[string]string{fleetv1.SourceLabel: s.key.label()},
		Annotations: map[string]string{fleetv1.SourceAnnotation: s.key.String(), fleetv1.ExactAnnotation: "true"},
		// Setting the agent's finalizer here saves it a write.
		Finalizers: []string{workv1.ManifestWorkFinalizer},
	}}
	if assigned, scheduled := s.assignments[member.Name]; scheduled {
		scaled, err := manifest.withReplicas(target, assigned.replicas)
		if err != nil {
			return nil, err
		}
		manifest = scaled
		w.Annotations[fleetv1.ReportCapacityAnnotation] = strconv.FormatBool(s.preference.Spec.Rebalance)
	}
	w.Spec.Workload.Manifests = []workv1.Manifest{rawManifest(manifest.raw)}
	w.Spec.ManifestConfigs = manifestConfigs(s.obj, target, manifest)
	if isNamespace(target) && member.Spec.IsHost {
		// A namespace on the hub holds the federated objects themselves.
		w.Spec.DeleteOption = orphan()
	} else if s.kind.skipAdoption {
		w.Annotations[fleetv1.SkipAdoptionAnnotation] = "true"
	}

	stored := cmp.Or(s.works[member.Name], &workv1.ManifestWork{})
	writeRolloutState(w, s.nextRolloutState(stored, manifest.revision, member.Name))
	setAnnotation(w, fleetv1.FormerNeedsAnnotation, s.formerNeedsAfter(stored, manifest, member.Name))
	setAnnotation(w, fleetv1.HostnamesAnnotation, s.dateHostnames(manifest.hostnames, stored.Annotations[fleetv1.HostnamesAnnotation]))
	if err := s.confine(w, member); err != nil {
		return nil, err
	}
	return w, nil
}

// nextRolloutState returns the state of a work that goes from stored, which is empty for a new work, to a revision.
func (s *scope) nextRolloutState(stored *workv1.ManifestWork, revision, cluster string) rolloutState {
	next := rolloutState{revision: revision, limit: s.assignments[cluster].limit}
	previous := readRolloutState(stored)
	if previous.revision == revision {
		next.stagedAt = previous.stagedAt
		next.stagedOver = previous.stagedOver
	} else if isStaged(s.obj) {
		next.stagedAt = s.now
		next.stagedOver = new(stored.Generation)
	}
	return next
}

// setAnnotation removes the annotation if value is empty.
func setAnnotation(w *workv1.ManifestWork, annotation, value string) {
	if value == "" {
		delete(w.Annotations, annotation)
		return
	}
	metav1.SetMetaDataAnnotation(&w.ObjectMeta, annotation, value)
}

func rawManifest(raw []byte) workv1.Manifest {
	return workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}}
}

func orphan() *workv1.DeleteOption {
	return &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}
}

// manifestConfigs spells out the schema's defaults, so that a stored work compares equal to one that was just built.
func manifestConfigs(obj *kubefed.Object, target fleetv1.TargetType, manifest *renderedManifest) []workv1.ManifestConfigOption {
	paths := append(feedbackPaths(target), manifest.moveReports...)
	if len(paths) == 0 && !manifest.retainReplicas {
		return nil
	}
	config := workv1.ManifestConfigOption{
		ResourceIdentifier: workv1.ResourceIdentifier{Group: target.Group, Resource: target.PluralName, Name: copyName(obj)},
		FeedbackScrapeType: workv1.FeedbackWatchType,
	}
	if target.Namespaced {
		config.ResourceIdentifier.Namespace = obj.Namespace
	}
	if len(paths) > 0 {
		config.FeedbackRules = []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: paths}}
	}
	if manifest.retainReplicas {
		config.UpdateStrategy = &workv1.UpdateStrategy{
			Type: workv1.UpdateStrategyTypeServerSideApply,
			ServerSideApply: &workv1.ServerSideApplyConfig{
				Force:        true,
				FieldManager: workv1.DefaultFieldManager,
				IgnoreFields: []workv1.IgnoreField{{
					Condition:    workv1.IgnoreFieldsConditionOnSpokePresent,
					JSONPointers: []string{replicasPointer(target)},
				}},
			},
		}
	}
	return []workv1.ManifestConfigOption{config}
}

func feedbackPaths(target fleetv1.TargetType) []workv1.JsonPath {
	var paths []workv1.JsonPath
	for _, field := range counts[target.Group] {
		paths = append(paths, workv1.JsonPath{Name: field, Path: ".status." + field})
	}
	// The rest of a game's status changes too often to send.
	if target.HasStatus && target.Group != minecraftv1.GroupVersion.Group {
		paths = append(paths, workv1.JsonPath{Name: wholeStatus, Path: ".status"})
	}
	return paths
}
