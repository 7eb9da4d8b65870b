//go:build e2e

package integration

import (
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func TestLongASetIsSpreadAndItsMembersMove(t *testing.T) {
	f := shared(t)
	place := func(placement string, replicas int) {
		federate(f.hub, "MinecraftStatefulSet", f.ns+"/isle", fmt.Sprintf(`{placement: %s, template: {spec: {replicas: %d, domain: %s,
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {spec: {drainSettle: 1s, template: {spec: {
    containers: [{name: game, image: skerry-lobby, volumeMounts: [{name: data, mountPath: /data}]}]}}}}}}}`, placement, replicas, f.ns))
	}
	member := func(n int) *minecraftv1.MinecraftServer {
		return Named[minecraftv1.MinecraftServer](fmt.Sprint(f.ns, "/isle-", n))
	}
	set := Federated("MinecraftStatefulSet", f.ns+"/isle")
	federateNamespace(f.hub, f.ns, onEdges)
	place(onEdges, 2)
	f.hub.AwaitFederated(set, true, on{"edge-1": "", "edge-2": ""})
	f.hub.AwaitHome(set, "isle-1", "edge-1")
	f.hub.AwaitHome(set, "isle-2", "edge-2")
	Must(t, f.edge1.Gone(member(2)))
	Must(t, f.edge2.Gone(member(1)))
	f.build("isle-1", "gold_block")
	f.build("isle-2", "glass")

	t.Log("a new member disturbs none, and a pin moves one")
	secondStays := f.edge2.Pin(Named[corev1.Pod](f.ns + "/isle-2"))
	place(onEdges, 3)
	f.hub.AwaitHome(set, "isle-3", "edge-1")
	f.hub.AwaitFederated(set, true, on{"edge-1": "", "edge-2": ""})
	f.hub.Merge(set, `{"metadata": {"annotations": {"skerry.dev/members": "1 = edge-2"}}}`)
	f.hub.AwaitHome(set, "isle-1", "edge-2")
	Must(t, f.finds("isle-1", "gold_block"))
	Join(t, f.hub.Router, "isle-1."+f.ns, "alex").Leave()
	keepsLeftBehind(f.edge1, f.ns, "isle-1", "1")
	secondStays()

	t.Log("neither a deleted record nor retainReplicas starts a member twice")
	record := Named[fleetv1.WorldHome]("federatedminecraftstatefulset." + f.ns + ".isle")
	f.hub.Remove(record)
	f.hub.Merge(set, `{"spec": {"retainReplicas": true}}`)
	f.hub.Await(record, func() error { return Equal(len(record.Spec.Worlds), 3) })
	f.hub.AwaitHome(set, "isle-1", "edge-2")
	f.hub.AwaitFederated(set, true, on{"edge-1": "", "edge-2": ""})
	Must(t, f.edge1.Gone(member(2)))
	Must(t, f.edge2.Gone(member(3)))
	f.hub.Merge(set, `{"spec": {"retainReplicas": null}}`)

	t.Log("an annotation that cannot be read moves nothing")
	f.hub.Merge(set, `{"metadata": {"annotations": {"skerry.dev/members": "one=edge-1"}}}`)
	f.hub.AwaitFederated(set, false, on{"edge-1": "", "edge-2": ""}, "skerry.dev/members")
	f.hub.Merge(set, `{"metadata": {"annotations": {"skerry.dev/members": null}}}`)

	t.Log("an edge that is taken out gives up its members, and keeps their volumes whatever the retention policy")
	place(onEdge1, 3)
	f.hub.AwaitHome(set, "isle-1", "edge-1")
	f.hub.AwaitHome(set, "isle-2", "edge-1")
	f.hub.AwaitFederated(set, true, on{"edge-1": ""})
	Must(t, f.finds("isle-1", "gold_block"))
	Must(t, f.finds("isle-2", "glass"))
	f.edge2.AwaitGone(Named[minecraftv1.MinecraftStatefulSet](f.ns + "/isle"))
	keepsLeftBehind(f.edge2, f.ns, "isle-1", "2")
	keepsLeftBehind(f.edge2, f.ns, "isle-2", "1")

	t.Log("the world of a member that is scaled away outlasts the move of the others")
	place(onEdge1, 2)
	f.edge1.AwaitGone(member(3))
	kept := f.edge1.Pin(Named[corev1.PersistentVolumeClaim](f.ns + "/data-isle-3"))
	place(onEdge2, 2)
	f.hub.AwaitFederated(set, true, on{"edge-2": ""})
	f.edge1.AwaitGone(Named[minecraftv1.MinecraftStatefulSet](f.ns + "/isle"))
	place(onEdge2, 3)
	awaitMoveRefused(f, set, "isle-3", "not on edge-1, which has its world")
	kept()
}

func TestLongACancelledMoveDropsNoPlayer(t *testing.T) {
	f := shared(t)
	host := "garden." + f.ns
	federateNamespace(f.hub, f.ns, onEdges)
	garden := federateWorld(f, "garden", onEdge1, "")
	backup := federate(f.hub, "MinecraftBackup", f.ns+"/nightly",
		`{placement: `+onEdge1+`, template: {spec: {server: garden, schedule: "0 4 1 1 *", storage: {volume: {claimName: backups}}}}}`)
	f.hub.AwaitFederated(garden, true, on{"edge-1": ""})
	f.hub.AwaitFederated(backup, true, on{"edge-1": ""})
	alex := Join(t, f.hub.Router, host, "alex")
	sameGame := f.edge1.Pin(Named[corev1.Pod](f.ns + "/garden"))
	federateWorld(f, "garden", onEdge2, "")
	f.hub.AwaitMove(garden, "garden", minecraftv1.MoveDraining)
	federateWorld(f, "garden", onEdge1, "")
	f.hub.AwaitFederated(garden, true, on{"edge-1": ""})
	keepsLeftBehind(f.edge2, f.ns, "garden", "0")
	Must(t, Join(t, f.hub.Router, host, "sam").Connected())
	Must(t, alex.Connected())
	sameGame()

	t.Log("stop-now ends the wait for players, and the backup follows its world")
	f.build("garden", "gold_block")
	federateWorld(f, "garden", onEdge2, "")
	f.hub.AwaitMove(garden, "garden", minecraftv1.MoveDraining)
	f.hub.Merge(garden, stopNowPatch)
	f.hub.AwaitHome(garden, "garden", "edge-2")
	Must(t, f.finds("garden", "gold_block"))
	f.hub.AwaitFederated(backup, true, on{"edge-2": ""})
}

func TestLongAHubThatHasForgottenAMoveOverwritesNoWorld(t *testing.T) {
	f := shared(t)
	federateNamespace(f.hub, f.ns, onEdges)
	garden := federateWorld(f, "garden", onEdge1, "")
	f.hub.AwaitHome(garden, "garden", "edge-1")
	record := Named[fleetv1.WorldHome]("federatedminecraftserver." + f.ns + ".garden")
	Must(t, f.hub.Read(record))
	before, err := json.Marshal(record.Spec)
	Must(t, err)
	federateWorld(f, "garden", onEdge2, "")
	f.hub.AwaitFederated(garden, true, on{"edge-2": ""})
	f.build("garden", "gold_block")

	federateWorld(f, "garden", "{clusters: []}", "")
	f.hub.AwaitFederated(garden, false, nil)
	forget := fmt.Sprintf(`[{"op": "replace", "path": "/spec", "value": %s}]`, before)
	Must(t, f.hub.Patch(t.Context(), record, client.RawPatch(types.JSONPatchType, []byte(forget))))
	federateWorld(f, "garden", onEdge1, "")
	f.hub.AwaitFederated(garden, false, on{"edge-1": ""}, "has moved on")
	federateWorld(f, "garden", onEdge2, "")
	awaitMoveRefused(f, garden, "garden", "has a later world, of epoch 2")
	f.hub.Merge(garden, `{"metadata": {"annotations": {"skerry.dev/new-world": "2"}}}`)
	f.hub.AwaitFederated(garden, true, on{"edge-2": ""})
	Must(t, f.finds("garden", "gold_block"))
}
