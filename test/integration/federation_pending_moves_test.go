//go:build e2e

package integration

import (
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

func TestSlowHeldMovesAndWorldsOutlastTheHub(t *testing.T) {
	t.Parallel()
	lab := Start(t, "--bare", "--edges", "edge,spare")
	hub := lab.Cluster(t, "hub")
	edge := lab.Cluster(t, "edge")
	spare := lab.Cluster(t, "spare")
	hub.Skerry("install", "--public-address", "127.0.0.1", "--tunnel=false")
	invitation := hub.Skerry("invite", "edge")
	edge.Skerry("join", invitation)
	hub.Merge(Named[fleetv1.PhysicalInstance]("edge"), `{"spec": {"leaseDurationSeconds": 2}}`)
	const (
		onHub  = `{clusters: [{name: hub}]}`
		onEdge = `{clusters: [{name: edge}]}`
	)
	placeWorld := func(c *Cluster, placement string) {
		spec := persistentSetSpec("survival.test", "data")
		federate(c, "MinecraftStatefulSet", "games/survival", `{placement: `+placement+`, template: {spec: `+spec+`}}`)
	}
	world := Federated("MinecraftStatefulSet", "games/survival")
	moved := Federated("ConfigMap", "games/moved")
	narrowed := Federated("ConfigMap", "games/narrowed")
	federateNamespace(hub, "games", everywhere)
	placeWorld(hub, onEdge)
	federateConfigMap(hub, "games", "moved", onHub, "x")
	federateConfigMap(hub, "games", "narrowed", everywhere, "x")
	hub.AwaitFederated(world, true, on{"edge": ""})
	hub.AwaitFederated(moved, true, on{"hub": ""})
	hub.AwaitFederated(narrowed, true, on{"hub": "", "edge": ""})
	hub.Remove(world)
	hub.AwaitGone(world)

	t.Log("a move to an unreachable cluster waits, also after a restart, and shrinking does not")
	lab.Run(t, "stop", "edge")
	kept := hub.Pin(Named[corev1.ConfigMap]("games/moved"))
	waiting := on{"hub": waitingForMove, "edge": "ClusterNotReady"}
	federateConfigMap(hub, "games", "moved", onEdge, "y")
	hub.AwaitFederated(moved, false, waiting)
	process := hub.SkerryPod("hub")
	hub.Remove(process)
	hub.AwaitGone(process)
	federateConfigMap(hub, "games", "moved", onEdge, "z")
	federateConfigMap(hub, "games", "narrowed", onEdge, "x")
	hub.AwaitFederated(moved, false, waiting)
	hub.AwaitGone(Named[corev1.ConfigMap]("games/narrowed"))
	kept()
	awaitValue(hub, "games/moved", "x")

	t.Log("a restored hub knows of both")
	file := filepath.Join(t.TempDir(), "hub.json")
	hub.Skerry("hub-backup", "--plaintext", file)
	lab.Run(t, "stop", "hub")
	spare.Skerry("hub-restore", file, "--public-address", "127.0.0.1")
	spare.AwaitFederated(moved, false, waiting)
	placeWorld(spare, onHub)
	spare.AwaitFederated(world, false, on{"hub": worldElsewhere}, "survival-1 is on edge, and cannot move to hub", "skerry.dev/new-world=2")
}
