package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

const worldElsewhere = "WorldElsewhere"

// persistentSetSpec is a stateful set's, with its world on a claim template of the given name.
func persistentSetSpec(host, volume string) string {
	return fmt.Sprintf(`{hostnames: [%s],
  volumeClaimTemplates: [{metadata: {name: %s},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {spec: {drainSettle: 1s, template: {spec: {
    containers: [{name: game, image: skerry-lobby, volumeMounts: [{name: %[2]s, mountPath: /data}]}]}}}}}`, host, volume)
}

func TestALastingWorldIsNeitherEmptiedNorForked(t *testing.T) {
	f := shared(t)
	place := func(name, placement, spec string) *unstructured.Unstructured {
		return federate(f.hub, "MinecraftStatefulSet", f.ns+"/"+name, `{placement: `+placement+`, template: {spec: `+spec+`}}`)
	}
	spec := persistentSetSpec(f.ns, "data")
	set := Named[minecraftv1.MinecraftStatefulSet](f.ns + "/survival")
	federateNamespace(f.hub, f.ns, onEdges)
	single := federateWorld(f, "single", onEdges, "")
	f.hub.AwaitFederated(single, false, on{"edge-1": worldElsewhere, "edge-2": worldElsewhere}, "skerry.dev/several-worlds=true")
	federateWorld(f, "single", onEdge1, "")
	source := place("survival", onEdge1, spec)
	f.hub.AwaitFederated(single, true, on{"edge-1": ""})
	f.hub.AwaitFederated(source, true, on{"edge-1": ""})
	serving := f.edge1.Pin(set, Named[corev1.Pod](f.ns+"/survival-1"))

	const home = "on edge-1, in the volume claim data-survival-1"
	federateWorld(f, "single", onEdges, "")
	f.hub.AwaitFederated(single, false, on{"edge-1": "", "edge-2": worldElsewhere},
		"on edge-1, in the volume claim data-single", "skerry.dev/several-worlds=true")
	f.hub.Remove(single)
	place("survival", onEdge1, persistentSetSpec(f.ns, "renamed"))
	f.hub.AwaitFederated(source, false, on{"edge-1": worldElsewhere}, home)
	place("survival", onEdge1, `{hostnames: [`+f.ns+`], template: {spec: {`+lobbyPod+`}}}`)
	f.hub.AwaitFederated(source, false, on{"edge-1": worldElsewhere}, home)
	renamed := place("world", onEdge1, spec)
	f.hub.AwaitFederated(renamed, false, on{"edge-1": worldElsewhere}, home)
	serving()
	Must(t, Equal(set.Generation, 1))
	Must(t, f.edge2.Gone(set.DeepCopy()))
	Must(t, f.edge1.Gone(Named[corev1.PersistentVolumeClaim](f.ns+"/data-world-1")))

	t.Log("the world is remembered without its object")
	f.hub.Remove(source)
	f.hub.AwaitGone(source)
	moved := place("world", onEdge2, spec)
	f.hub.AwaitFederated(moved, false, on{"edge-2": worldElsewhere}, home)
	f.hub.Remove(renamed)
	f.hub.AwaitGone(renamed)
	source = place("survival", onEdge2, spec)
	f.hub.AwaitFederated(source, false, on{"edge-2": worldElsewhere}, "is on edge-1", "place it there first", "skerry.dev/new-world=2")

	t.Log("consent to start anew works once")
	f.hub.Merge(source, `{"metadata": {"annotations": {"skerry.dev/new-world": "2"}}}`)
	f.hub.AwaitFederated(source, true, on{"edge-2": ""})
	record := Named[fleetv1.WorldHome]("federatedminecraftstatefulset." + f.ns + ".survival")
	claims := []string{"data-survival-1"}
	names := []string{f.ns}
	Must(t, f.hub.Read(record))
	Must(t, Equal(record.Spec.Homes, []fleetv1.Home{
		{Cluster: "edge-2", Claims: claims, Hostnames: names, Epoch: 2},
		{Cluster: "edge-1", Claims: claims, Hostnames: names, Epoch: 1},
	}))
	place("survival", onEdge2, persistentSetSpec(f.ns, "renamed"))
	f.hub.AwaitFederated(source, false, on{"edge-2": worldElsewhere}, "on edge-2, in", "skerry.dev/new-world=3")
	place("survival", onEdges, spec)
	f.hub.Merge(source, `{"metadata": {"annotations": {"skerry.dev/several-worlds": "true"}}}`)
	f.hub.AwaitFederated(source, true, on{"edge-1": "", "edge-2": ""})
}

func TestARenameOnOneClusterDoesNotEmptyAWorld(t *testing.T) {
	f := shared(t)
	apply := func(name, volume string) *minecraftv1.MinecraftStatefulSet {
		return put[minecraftv1.MinecraftStatefulSet](f.edge2, f.ns, name, "%s", persistentSetSpec(f.ns, volume))
	}
	old := apply("survival", "data")
	f.edge2.AwaitReady(old, true)
	serving := f.edge2.Pin(Named[corev1.Pod](f.ns + "/survival-1"))
	otherVolume := apply("survival", "renamed")
	f.edge2.AwaitReady(otherVolume, false, "volume claim data-survival-1")
	serving()

	f.edge2.Remove(old)
	f.edge2.AwaitGone(old)
	renamed := apply("world", "data")
	f.edge2.AwaitReady(renamed, false, "volume claim data-survival-1", "annotate world with skerry.dev/new-world=data-survival")
	Must(t, f.edge2.Gone(Named[corev1.Pod](f.ns+"/world-1")))
	f.edge2.Merge(renamed, `{"metadata": {"annotations": {"skerry.dev/new-world": "data-survival"}}}`)
	f.edge2.AwaitReady(renamed, true)
}
