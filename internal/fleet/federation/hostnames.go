package federation

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=minecraft.skerry.dev,resources=hostnamerecords,verbs=list;watch

// maxHostnames is as many as a member takes in spec.hostnames. As many members of a stateful set are listed.
const maxHostnames = 64

// hostnamesOf returns the names that a copy asks for at the hub's router, for its work's annotation.
func hostnamesOf(obj *kubefed.Object, manifest *unstructured.Unstructured) string {
	isWorkload := manifest.GroupVersionKind().Group == minecraftv1.GroupVersion.Group && manifest.GetNamespace() != ""
	isLocalOnly := manifest.GetAnnotations()[minecraftv1.LocalOnlyAnnotation] == "true"
	if !isWorkload || isLocalOnly {
		return ""
	}
	var placed []fleetv1.PlacedHostname
	// With several worlds, a member's name stands for no one of them.
	severalWorlds := obj.Annotations[fleetv1.SeveralWorldsAnnotation] == "true"
	add := func(name minecraftv1.Hostname, isMember bool) {
		if len(name) > validation.DNS1123SubdomainMaxLength+1 {
			return // The member refuses it.
		}
		placed = append(placed, fleetv1.PlacedHostname{
			Name:      name.Canonical(),
			Namespace: obj.Namespace,
			Since:     obj.CreationTimestamp,
			HeldOnly:  isMember && severalWorlds,
			Member:    isMember,
		})
	}
	wanted, _, _ := unstructured.NestedStringSlice(manifest.Object, "spec", "hostnames")
	for _, name := range wanted[:min(len(wanted), maxHostnames)] {
		add(minecraftv1.Hostname(name), false)
	}
	// Each cluster with a copy may serve every member. Its report says which ones it has.
	for _, name := range statefulSetHostnames(manifest) {
		add(name, true)
	}
	return encodeHostnames(placed)
}

// statefulSetHostnames returns the name of each server of a MinecraftStatefulSet, and none for another kind.
func statefulSetHostnames(manifest *unstructured.Unstructured) []minecraftv1.Hostname {
	domain, _, _ := unstructured.NestedString(manifest.Object, "spec", "domain")
	localOnly, _, _ := unstructured.NestedString(manifest.Object,
		"spec", "template", "metadata", "annotations", minecraftv1.LocalOnlyAnnotation)
	if manifest.GetKind() != "MinecraftStatefulSet" || domain == "" || localOnly == "true" {
		return nil
	}
	replicas, found, _ := unstructured.NestedInt64(manifest.Object, "spec", "replicas")
	if !found {
		replicas = 1
	}
	var hostnames []minecraftv1.Hostname
	for i := range int(min(replicas, maxHostnames)) {
		_, hostname := minecraftv1.StatefulSetMember(manifest.GetName(), i+1, domain)
		hostnames = append(hostnames, hostname)
	}
	return hostnames
}

func encodeHostnames(placed []fleetv1.PlacedHostname) string {
	if len(placed) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(placed) // It has only texts and times.
	return string(encoded)
}

func decodeHostnames(annotation string) (placed []fleetv1.PlacedHostname) {
	_ = json.Unmarshal([]byte(annotation), &placed) // Most works have none.
	return placed
}

// dateHostnames gives each name the time that its work has recorded, and a name that an edit has added the present.
// The object's age would let an old one jump the queue, and a restored one is younger than its claim.
func (s *scope) dateHostnames(wanted, recorded string) string {
	if wanted == recorded {
		return wanted
	}
	placed := decodeHostnames(wanted)
	before := decodeHostnames(recorded)
	for i := range placed {
		at := slices.IndexFunc(before, func(earlier fleetv1.PlacedHostname) bool { return earlier.Name == placed[i].Name })
		if at >= 0 {
			placed[i].Since = before[at].Since
		} else if s.obj.Generation > 1 {
			placed[i].Since = metav1.NewTime(s.now)
		}
	}
	return encodeHostnames(placed)
}

// watchHostnames has a namespace's objects looked at again when the names that it is refused may have changed.
func (p *Propagator) watchHostnames(mgr ctrl.Manager, b *builder.TypedBuilder[key]) {
	if !setup.Serves(mgr, &minecraftv1.HostnameRecord{}) {
		return
	}
	p.hostnameRecords = mgr.GetCache()
	b.Watches(&minecraftv1.HostnameRecord{}, onChange(func(obj client.Object) {
		record := obj.(*minecraftv1.HostnameRecord)
		if len(record.Spec.Refused) > 0 {
			p.enqueueNamespace(record.Name)
		}
	}))
}

// reportRefusedHostname makes next unready if the hub's router leads one of its names elsewhere. No member can know that.
func (s *scope) reportRefusedHostname(ctx context.Context, next *kubefed.Object) {
	if s.hostnameRecords == nil || next.DeletionTimestamp != nil {
		return
	}
	refused, found := s.firstRefusedHostname(ctx)
	if !found {
		return
	}
	s.makeUnready(next, status.False(minecraftv1.ReasonHostnameTaken, "at the hub's router, %s", refused.Message))
}

// firstRefusedHostname looks for the names of the object's works in the record of its namespace.
func (s *scope) firstRefusedHostname(ctx context.Context) (minecraftv1.RefusedHostname, bool) {
	record := &minecraftv1.HostnameRecord{}
	// A synced cache fails only if there is none.
	_ = s.hostnameRecords.Get(ctx, client.ObjectKey{Name: s.obj.Namespace}, record, client.UnsafeDisableDeepCopy)
	if len(record.Spec.Refused) == 0 {
		return minecraftv1.RefusedHostname{}, false
	}
	own := sets.New[string]()
	for _, w := range s.works {
		for _, placed := range decodeHostnames(w.Annotations[fleetv1.HostnamesAnnotation]) {
			own.Insert(placed.Name)
		}
	}
	for _, refused := range record.Spec.Refused {
		if refused.Workload.Kind == "" && own.Has(refused.Hostname) {
			return refused, true
		}
	}
	return minecraftv1.RefusedHostname{}, false
}
