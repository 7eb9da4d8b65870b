//go:build e2e

package integration

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func TestLongANetworkFollowsItsClustersAndOutlivesItsHub(t *testing.T) {
	t.Parallel()
	const (
		ns    = "games"
		onHub = `{clusters: [{name: hub}]}`
	)
	lab := Start(t, "--bare", "--edges", "edge-1,edge-2,spare")
	hub := lab.Cluster(t, "hub")
	edge1 := lab.Cluster(t, "edge-1")
	edge2 := lab.Cluster(t, "edge-2")
	hub.Skerry("install", "--public-address", "127.0.0.1", "--image", "skerry")
	edge1.Skerry("join", hub.Skerry("invite", "edge-1"))
	edge2.Skerry("join", "--tunnel=false", hub.Skerry("invite", "edge-2"))
	federateNamespace(hub, ns, everywhere)
	hub.ApplyYAML(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: minecraft-forwarding}, stringData: {secret: chosen}}`, ns)

	t.Log("the hub is a member at either end")
	proxy := federateProxy(hub, ns, `{clusters: [{name: hub}, {name: edge-1}]}`)
	federateBackend(hub, ns, "central", "main", onHub, "")
	federateBackend(hub, ns, "garden", "main", onEdge1, "storage: {size: 1Gi},")
	awaitSharedSecret(t, ns, "chosen", hub, edge1)
	joinBackend(t, edge1, ns, "central").Leave()
	joinBackend(t, hub, ns, "garden").Leave()
	Must(t, edge2.Gone(Named[corev1.Secret](ns+"/minecraft-forwarding")))

	t.Log("the proxy and the status name a backend that has no tunnel")
	federateBackend(hub, ns, "arena", "main", onEdge2, "")
	hub.AwaitFederated(proxy, false, on{"hub": "", "edge-1": ""}, "BackendUnreachable", "cannot reach arena on edge-2", "skerry join --tunnel")
	overview, _, _ := hub.TrySkerry("status")
	Must(t, Contains(overview, "cannot reach arena on edge-2"))
	edge2.Merge(Named[fleetv1.ConnectionHub]("connection-hub"), `{"spec": {"tunnel": {"declined": false}}}`)
	joinBackend(t, edge1, ns, "arena").Leave()
	hub.AwaitFederated(proxy, false, on{"hub": "", "edge-1": ""}, "CheckClusters")

	t.Log("a world that moves keeps its name")
	garden := Named[minecraftv1.SharedBackend](ns + "/garden")
	keptItsName := edge1.Pin(garden)
	alex := joinBackend(t, edge1, ns, "garden")
	federateBackend(hub, ns, "garden", "main", onEdge2, "storage: {size: 1Gi},")
	edge1.Await(garden, func() error { return Equal(garden.Spec.Clusters, []string{"edge-1", "edge-2"}) })
	alex.Leave()
	edge1.Await(garden, func() error { return Equal(garden.Spec.Clusters, []string{"edge-2"}) })
	joinBackend(t, edge1, ns, "garden").Leave()
	keptItsName()

	t.Log("a FederatedSecret takes over, and has to be placed on every end")
	const secretSpec = `, template: {stringData: {secret: federated}}}`
	federate(hub, "Secret", ns+"/minecraft-forwarding", `{placement: `+onEdge1+secretSpec)
	hub.AwaitReady(garden, false, "is not placed on edge-2")
	users := federate(hub, "Secret", ns+"/minecraft-forwarding", `{placement: `+everywhere+secretSpec)
	awaitSharedSecret(t, ns, "federated", hub, edge1, edge2)
	joinBackend(t, edge1, ns, "arena").Leave()

	t.Log("once that has let go of its copies, the hub's Secret counts again, and a restored hub has it")
	hub.Merge(users, `{"metadata": {"annotations": {%q: "true"}}}`, fleetv1.KubeFedOrphanAnnotation)
	hub.Remove(users)
	hub.AwaitGone(users)
	hub.AwaitReady(garden, true)
	joinBackend(t, edge1, ns, "garden").Leave()
	running := edge2.Pin(Named[corev1.Pod](ns+"/arena"), Named[corev1.Pod](ns+"/garden"))
	file := filepath.Join(t.TempDir(), "hub.json")
	hub.Skerry("hub-backup", file, "--plaintext")
	lab.Run(t, "stop", "hub")
	spare := lab.Cluster(t, "spare")
	for line := range strings.Lines(spare.Skerry("hub-restore", file, "--public-address", "127.0.0.1")) {
		name, invitation, _ := strings.Cut(strings.TrimSpace(line), " ")
		lab.Cluster(t, name).Skerry("join", invitation)
	}
	joinBackend(t, edge1, ns, "arena").Leave()
	awaitSharedSecret(t, ns, "federated", spare, edge1, edge2)
	running()

	t.Log("nothing is left after leaving, or after uninstalling, but the Secret that is still needed or the user's own")
	definition := Named[apiextensionsv1.CustomResourceDefinition]("sharedbackends.minecraft.skerry.dev")
	secret := Named[corev1.Secret](ns + "/minecraft-forwarding")
	edge2.Skerry("leave", "--keep-workloads")
	Must(t, errors.Join(edge2.Gone(garden), edge2.Read(secret)))
	edge1.Skerry("leave", "--remove-workloads")
	Must(t, errors.Join(edge1.Gone(definition), edge1.Gone(secret)))
	spare.Skerry("uninstall", "--remove-workloads")
	Must(t, errors.Join(spare.Gone(definition), spare.Read(secret)))
}
