package minecraft

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/mcproto"
)

func TestARolloutKeepsReadyServersAndNeverGrowsAnOldRevision(t *testing.T) {
	revisions := rapid.Custom(func(t *rapid.T) revision {
		replicas := rapid.Int32Range(0, 8).Draw(t, "replicas")
		return revision{replicas: replicas, ready: rapid.Int32Range(0, replicas).Draw(t, "ready")}
	})
	rapid.Check(t, func(t *rapid.T) {
		current, old := revisions.Draw(t, "current"), rapid.SliceOfN(revisions, 0, 4).Draw(t, "old")
		readyBefore, readyAfter, kept := current.ready, current.ready, int32(0)
		for i, size := range planRollout(current, old) {
			if size < 0 || size > old[i].replicas {
				t.Fatalf("revision %d gets %d", i, size)
			}
			readyBefore, readyAfter, kept = readyBefore+old[i].ready, readyAfter+min(size, old[i].ready), kept+size
		}
		if readyAfter < min(readyBefore, current.replicas) || kept > current.replicas-current.ready {
			t.Fatalf("%d were ready, %d are, and %d old ones stay", readyBefore, readyAfter, kept)
		}
	})
}

func TestScaleDownTakesUnreadyThenEmptyServers(t *testing.T) {
	server := func(name string, status minecraftv1.MinecraftServerStatus) *minecraftv1.MinecraftServer {
		return &minecraftv1.MinecraftServer{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: status}
	}
	servers := []*minecraftv1.MinecraftServer{
		server("a-booting", minecraftv1.MinecraftServerStatus{}),
		server("b-empty", minecraftv1.MinecraftServerStatus{Ready: true}),
		server("c-busy", minecraftv1.MinecraftServerStatus{Ready: true, PlayerCount: 3}),
	}
	slices.SortFunc(servers, byValue)
	if servers[0].Name != "c-busy" || servers[2].Name != "a-booting" {
		t.Fatalf("the order is %s, %s, %s", servers[0].Name, servers[1].Name, servers[2].Name)
	}
}

func TestAStaleCacheCannotMakeASetOvershoot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := &minecraftv1.MinecraftServerSet{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "uid"}}
		wanted := rapid.IntRange(1, 30).Draw(t, "wanted")
		created := freeNames(set, nil, wanted)
		var cached []*minecraftv1.MinecraftServer
		for _, name := range created {
			if rapid.Bool().Draw(t, "cached") {
				cached = append(cached, &minecraftv1.MinecraftServer{ObjectMeta: metav1.ObjectMeta{Name: name}})
			}
		}
		for _, name := range freeNames(set, cached, wanted-len(cached)) {
			if !slices.Contains(created, name) {
				t.Fatalf("%s is one too many", name)
			}
		}
	})
}

func TestARetiringServerGoesOnlyWhenKnownToBeEmpty(t *testing.T) {
	start := time.Unix(1000, 0)
	later := start.Add(time.Minute)
	answer := func(online int32) *mcproto.Status {
		return &mcproto.Status{Players: &mcproto.Players{Max: 5, Online: online}}
	}
	for name, test := range map[string]struct {
		running *game
		seen    sighting
		goes    bool
	}{
		"empty":                      {&game{}, sighting{answer: answer(0), asked: later}, true},
		"dead":                       {nil, sighting{}, true},
		"occupied":                   {&game{}, sighting{answer: answer(1), asked: later}, false},
		"empty as the drain began":   {&game{}, sighting{answer: answer(0), asked: start.Add(time.Second)}, false},
		"empty and then silent":      {&game{}, sighting{answer: answer(0), asked: later, misses: 1}, false},
		"hiding its count":           {&game{}, sighting{answer: &mcproto.Status{}, asked: later}, false},
		"not pinged since a restart": {&game{}, sighting{}, false},
	} {
		server := &minecraftv1.MinecraftServer{Status: minecraftv1.MinecraftServerStatus{ReadyTime: &metav1.Time{Time: start}}}
		server.Annotations = map[string]string{minecraftv1.RetireAnnotation: ""}
		planStop(server, &corev1.Pod{}, nil, test.running, sighting{}, start)
		if plan := planStop(server, &corev1.Pod{}, nil, test.running, test.seen, later); plan.deleteServer != test.goes || plan.deletePod != test.goes {
			t.Errorf("%s: %+v", name, plan)
		}
	}
}
