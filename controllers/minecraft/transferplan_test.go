package minecraft

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

func TestDrainingServersNeverCountOnTheSameSlots(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		servers := make([]minecraftv1.MinecraftServer, rapid.IntRange(1, 8).Draw(t, "servers"))
		var free int32
		for i := range servers {
			server := &servers[i]
			server.Name = strconv.Itoa(i)
			server.Status = minecraftv1.MinecraftServerStatus{Ready: true, MaxPlayers: 5}
			server.Status.PlayerCount = rapid.Int32Range(1, 5).Draw(t, "players")
			if rapid.Bool().Draw(t, "draining") {
				server.Annotations = map[string]string{minecraftv1.RetireAnnotation: ""}
			} else {
				free += 5 - server.Status.PlayerCount
			}
		}
		var waiting []int32
		for i, server := range servers {
			switch {
			case !server.Draining():
			case hasRoomFor(&server, slices.Delete(slices.Clone(servers), i, i+1)):
				free -= server.Status.PlayerCount
			default:
				waiting = append(waiting, server.Status.PlayerCount)
			}
		}
		if free < 0 || len(waiting) > 0 && slices.Min(waiting) <= free {
			t.Fatalf("%d slots are left, and %v wait", free, waiting)
		}
	})
}

func TestWhyADrainTransfersNobody(t *testing.T) {
	game := corev1.Container{Env: []corev1.EnvVar{{Name: gamepod.PasswordVariable, Value: "secret"}}}
	o := observed{
		pod:     &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{game}}},
		running: &gamepod.Game{},
		ping:    pingResult{answer: &mcproto.Status{Version: mcproto.Version{Protocol: mcproto.TransferProtocol}}},
	}
	for cause, server := range map[string]*minecraftv1.MinecraftServer{
		"a proxy has":     {Spec: minecraftv1.MinecraftServerSpec{ServerType: minecraftv1.ServerTypeProxy}},
		"their match":     {Status: minecraftv1.MinecraftServerStatus{Claim: &minecraftv1.ClaimReference{Name: "match"}}},
		"no other server": {},
	} {
		if got := transferObstacle(server, o, nil); !strings.Contains(got, cause) {
			t.Errorf("got %q, want %q", got, cause)
		}
	}
	if err := checkTransfer("Unknown or incomplete command"); !errors.Is(err, errNoTransfer) {
		t.Errorf("got %v", err)
	}
	if got := transferCommand("play.test:30000"); got != "transfer play.test 30000 @a" {
		t.Errorf("got %q", got)
	}
}
