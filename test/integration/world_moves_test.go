package integration

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	. "skerry.dev/skerry/test/labtest"
)

// federateWorld places a server with a lasting world under the host name NAME.NAMESPACE. more is further fields of the object's spec.
func federateWorld(f fixture, name, placement, more string) *unstructured.Unstructured {
	return federate(f.hub, "MinecraftServer", f.ns+"/"+name, fmt.Sprintf(`{placement: %s, %s template: {spec: {
  hostnames: [%s.%s], storage: {size: 1Gi}, drainSettle: 1s,
  template: {spec: {containers: [{name: game, image: skerry-lobby, env: [{name: VERSION, value: "1.12.2"}]}]}}}}}`, placement, more, name, f.ns))
}

func (f fixture) build(server, block string) {
	f.hub.Skerry("-n", f.ns, "mc", "rcon", server, "setblock", "8", "65", "12", block)
}

func (f fixture) finds(server, block string) error {
	return Contains(f.hub.Skerry("-n", f.ns, "mc", "rcon", server, "testforblock", "8", "65", "12", block), "Successfully")
}

// keepsLeftBehind waits until a cluster has only the marked volume claim of a server.
func keepsLeftBehind(c *Cluster, namespace, server, epoch string) {
	c.AwaitGone(Named[minecraftv1.MinecraftServer](namespace + "/" + server))
	claim := Named[corev1.PersistentVolumeClaim](namespace + "/data-" + server)
	c.Await(claim, func() error {
		return errors.Join(
			Equal(claim.Labels[minecraftv1.LeftBehindLabel], server),
			Equal(claim.Annotations[minecraftv1.EpochAnnotation], epoch),
			Equal(len(claim.OwnerReferences), 0),
			Equal(claim.DeletionTimestamp.IsZero(), true),
		)
	})
}

func TestOneEditMovesAWorld(t *testing.T) {
	f := shared(t)
	host := "garden." + f.ns
	federateNamespace(f.hub, f.ns, onEdges)
	garden := federateWorld(f, "garden", onEdge1, "")
	f.hub.AwaitFederated(garden, true, on{"edge-1": ""})
	f.hub.AwaitHome(garden, "garden", "edge-1")
	f.build("garden", "gold_block")
	alex := Join(t, f.hub.Router, host, "alex")

	t.Log("the bulk is copied while alex plays, and the rest waits for alex")
	federateWorld(f, "garden", onEdge2, "")
	f.hub.AwaitMove(garden, "garden", minecraftv1.MoveDraining)
	f.edge1.AwaitReady(Named[minecraftv1.MinecraftServer](f.ns+"/garden"), true)
	Must(t, Contains(alex.Hear(), "closing"))
	f.build("garden", "diamond_block")
	Must(t, alex.Connected())
	Must(t, f.edge2.Gone(Named[corev1.Pod](f.ns+"/garden")))

	t.Log("who joins meanwhile is held, and gets in on the other edge")
	Eventually(t, func() error {
		answer, _, _ := f.hub.TrySkerry("mc", "ping", f.hub.Router, "--hostname", host)
		return Contains(answer, "moving")
	})
	alex.Leave()
	sam, err := Login(t, f.hub.Router, host, "sam")
	Must(t, err)
	f.hub.AwaitHome(garden, "garden", "edge-2")
	arrived := Named[minecraftv1.MinecraftServer](f.ns + "/garden")
	f.edge2.Await(arrived, func() error { return Equal(arrived.Status.PlayerCount, 1) })
	Must(t, sam.Connected())
	Must(t, f.finds("garden", "diamond_block"))
	f.hub.AwaitFederated(garden, true, on{"edge-2": ""})
	keepsLeftBehind(f.edge1, f.ns, "garden", "1")

	t.Log("the volume that is left behind does not start, even for a server that is made on the edge")
	local := put[minecraftv1.MinecraftServer](f.edge1, f.ns, "garden", `{storage: {size: 1Gi}, %s}`, lobbyPod)
	f.edge1.AwaitReady(local, false, "data-garden", "has moved on")
	Must(t, f.edge1.Gone(Named[corev1.Pod](f.ns+"/garden")))
}

// awaitMoveRefused waits until a move is refused for a cause.
func awaitMoveRefused(f fixture, obj *unstructured.Unstructured, server string, parts ...string) {
	f.hub.AwaitWorld(obj, server, func(world kubefed.WorldStatus) error {
		if world.Move == nil {
			return errors.New("there is no move")
		}
		return errors.Join(Equal(world.Move.Phase, "Refused"), Contains(world.Move.Message, parts...))
	})
}

func TestAMoveThatCannotWorkStopsNothing(t *testing.T) {
	f := shared(t)
	federateNamespace(f.hub, f.ns, onEdges)
	cases := []struct{ server, path, value, cause string }{
		{"older", "/spec/template/spec/containers/0/env/0/value", `"1.8.9"`, "older than the world's 1.12.2"},
		{"classless", "/spec/storage", `{storageClassName: fast}`, "no storage class fast"},
		{"small", "/spec/storage/size", `"10"`, "too little room"},
	}
	var objects []*unstructured.Unstructured
	for _, c := range cases {
		objects = append(objects, federateWorld(f, c.server, onEdge1, ""))
	}
	var stillRunning []func()
	for i, c := range cases {
		f.hub.AwaitFederated(objects[i], true, on{"edge-1": ""})
		f.build(c.server, "gold_block")
		f.hub.Skerry("-n", f.ns, "mc", "rcon", c.server, "save-all")
		stillRunning = append(stillRunning, f.edge1.Pin(Named[corev1.Pod](f.ns+"/"+c.server)))
		override := fmt.Sprintf(`overrides: [{clusterName: edge-2, clusterOverrides: [{path: %s, value: %s}]}],`, c.path, c.value)
		federateWorld(f, c.server, onEdge2, override)
	}
	for i, c := range cases {
		awaitMoveRefused(f, objects[i], c.server, c.cause)
		Must(t, Join(t, f.hub.Router, c.server+"."+f.ns, "alex").Connected())
		federateWorld(f, c.server, onEdge1, "")
	}
	for i := range cases {
		f.hub.AwaitFederated(objects[i], true, on{"edge-1": ""})
		stillRunning[i]()
	}
}
