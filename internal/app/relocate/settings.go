package relocate

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/minecraft/command"
)

// spreadOnly is the value of fleetv1.MembersAnnotation that pins no member.
const spreadOnly = "spread"

// settings are all that these commands change in a federated object. An empty annotation is absent.
type settings struct {
	Placement kubefed.Placement
	Members   string
	Rate      string
	Recover   string
}

func settingsOf(obj *kubefed.Object) settings {
	return settings{
		Placement: obj.Spec.Placement,
		Members:   obj.Annotations[fleetv1.MembersAnnotation],
		Rate:      obj.Annotations[fleetv1.MoveRateAnnotation],
		Recover:   obj.Annotations[fleetv1.RecoverAnnotation],
	}
}

// destinations has the cluster that each of some servers is to be on.
type destinations map[string]string

func (d destinations) clusters() sets.Set[string] { return sets.New(slices.Collect(maps.Values(d))...) }

// route says where some of an object's worlds are to be. The others stay on their course.
type route struct {
	destinations destinations
	// vacate has clusters to take out of the placement, unless a world is to be there.
	vacate sets.Set[string]
	// recoveries let worlds go without their source.
	recoveries []fleetv1.Recovery
}

// settingsFor returns the settings with which the hub follows the route.
func (r route) settingsFor(obj *kubefed.Object) (settings, error) {
	next := settingsOf(obj)
	chosen := chosenClusters(obj)
	clusters := r.clusters(obj, chosen)
	if !clusters.Equal(chosen) {
		next.Placement = kubefed.Placement{Clusters: referencesTo(sets.List(clusters))}
	}
	if obj.Kind == "Federated"+command.KindStatefulSet {
		next.Members = r.pins(obj, clusters)
	}
	recoveries, err := r.recoveriesFor(obj)
	next.Recover = recoveries
	return next, err
}

func (r route) clusters(obj *kubefed.Object, chosen sets.Set[string]) sets.Set[string] {
	clusters := r.destinations.clusters()
	if obj.Kind == "Federated"+command.KindServer {
		return clusters
	}
	clusters = clusters.Union(chosen.Difference(r.vacate))
	for _, world := range obj.Status.Worlds {
		staysOnCourse := r.destinations[world.Server] == ""
		if staysOnCourse && chosen.Has(courseOf(world)) {
			clusters.Insert(courseOf(world))
		}
	}
	return clusters
}

// courseOf returns the cluster that a world is on, or is on its way to.
func courseOf(world kubefed.WorldStatus) string {
	if world.Move != nil {
		return world.Move.To
	}
	return world.Cluster
}

// chosenClusters takes what a selector matches from the status, as a tenant cannot read the clusters' labels.
func chosenClusters(obj *kubefed.Object) sets.Set[string] {
	chosen := sets.New[string]()
	if listed := obj.Spec.Placement.Clusters; listed != nil {
		for _, cluster := range listed {
			chosen.Insert(cluster.Name)
		}
		return chosen
	}
	leaving := []string{fleetv1.ReasonWaitingForMove, fleetv1.ReasonWaitingForRemoval, fleetv1.ReasonDeletionFailed}
	for _, cluster := range obj.Status.Clusters {
		if !slices.Contains(leaving, cluster.Status) {
			chosen.Insert(cluster.Name)
		}
	}
	return chosen
}

func referencesTo(clusters []string) []kubefed.ClusterReference {
	var references []kubefed.ClusterReference
	for _, name := range clusters {
		references = append(references, kubefed.ClusterReference{Name: name})
	}
	return references
}

// pins returns a set's members annotation. On one cluster no pin is needed.
func (r route) pins(set *kubefed.Object, clusters sets.Set[string]) string {
	stored := set.Annotations[fleetv1.MembersAnnotation]
	if clusters.Len() == 1 && stored == "" {
		return ""
	}
	if clusters.Len() == 1 {
		return spreadOnly
	}
	pinned := map[string]string{}
	for pin := range strings.SplitSeq(stored, ",") {
		number, cluster, _ := strings.Cut(pin, "=")
		cluster = strings.TrimSpace(cluster)
		if clusters.Has(cluster) {
			pinned[strings.TrimSpace(number)] = cluster
		}
	}
	for server, cluster := range r.destinations {
		pinned[strings.TrimPrefix(server, set.Name+"-")] = cluster
	}
	var pins []string
	for _, number := range slices.Sorted(maps.Keys(pinned)) {
		pins = append(pins, number+"="+pinned[number])
	}
	return strings.Join(pins, ",")
}

// recoveriesFor drops the entries that are spent, and those of the route's worlds.
// One that was left over would turn a move into a restore.
func (r route) recoveriesFor(obj *kubefed.Object) (string, error) {
	var stored []fleetv1.Recovery
	_ = json.Unmarshal([]byte(obj.Annotations[fleetv1.RecoverAnnotation]), &stored) // What cannot be read is of no use to the hub either.
	kept := slices.DeleteFunc(stored, func(entry fleetv1.Recovery) bool {
		isCurrent := func(world kubefed.WorldStatus) bool {
			return world.Server == entry.Server && world.Epoch == entry.Epoch
		}
		return r.destinations[entry.Server] != "" || !slices.ContainsFunc(obj.Status.Worlds, isCurrent)
	})
	kept = append(kept, r.recoveries...)
	if len(kept) == 0 {
		return "", nil
	}
	encoded, err := json.Marshal(kept)
	if err != nil {
		return "", fmt.Errorf("encoding the annotation %s: %w", fleetv1.RecoverAnnotation, err)
	}
	return string(encoded), nil
}
