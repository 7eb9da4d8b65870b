package minecraft

import (
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

type autoscalerSpec = minecraftv1.MinecraftServerAutoscalerSpec

// serversWith makes members of "s" with ten slots each. A count of -1 is a server in game.
func serversWith(players ...int32) (servers []minecraftv1.MinecraftServer) {
	for i, count := range players {
		server := minecraftv1.MinecraftServer{Status: minecraftv1.MinecraftServerStatus{PlayerCount: max(count, 0), MaxPlayers: 10}}
		if server.Name = "s-" + strconv.Itoa(i+1); count < 0 {
			server.Annotations = map[string]string{minecraftv1.ClaimAnnotation: "a/b"}
		}
		servers = append(servers, server)
	}
	return servers
}

func TestWhatALoadNeeds(t *testing.T) {
	const server, slot = minecraftv1.AutoscalerTypeServer, minecraftv1.AutoscalerTypeSlot
	n := ptr.To[int32]
	for name, test := range map[string]struct {
		spec    autoscalerSpec
		players []int32
		want    int32
	}{
		"idle":                     {autoscalerSpec{Type: server}, []int32{0, 0, 0}, 1},
		"a buffer of servers":      {autoscalerSpec{Type: server, Constant: n(2)}, []int32{1, 0, 4}, 4},
		"Strela's formula":         {autoscalerSpec{Type: server, Constant: n(2), Factor: 3}, []int32{-1, -1, 0}, 8},
		"slots that just fit":      {autoscalerSpec{Type: slot, Constant: n(5)}, []int32{10, 5}, 2},
		"one slot short":           {autoscalerSpec{Type: slot, Constant: n(5)}, []int32{10, 6}, 3},
		"fewer desired players":    {autoscalerSpec{Type: slot, Constant: n(0), DesiredPlayers: 4}, []int32{9}, 3},
		"players spread thin":      {autoscalerSpec{Type: slot}, []int32{1, 1, 1}, 3},
		"members in game count":    {autoscalerSpec{Type: server, TargetStatefulSet: "s"}, []int32{-1, -1}, 3},
		"the last member occupied": {autoscalerSpec{Type: slot, TargetStatefulSet: "s"}, []int32{0, 0, 0, 1, 0}, 4},
		"the minimum":              {autoscalerSpec{Type: server, ScalingLimits: minecraftv1.ScalingLimits{MinReplicas: n(300)}}, nil, 300},
		"the maximum":              {autoscalerSpec{Type: server, Factor: 1 << 30, ScalingLimits: minecraftv1.ScalingLimits{MaxReplicas: n(7)}}, []int32{1, 1, 1, 1}, 7},
	} {
		limits, _, _, _ := limitsAt(test.spec, epoch)
		if got, why := needed(test.spec, limits, loadOf(serversWith(test.players...), test.spec.TargetStatefulSet)); got != test.want {
			t.Errorf("%s: got %d, for %s", name, got, why)
		}
	}
}

func TestAScheduleFollowsItsTimeZoneThroughSummerTime(t *testing.T) {
	spec := autoscalerSpec{ScalingLimits: minecraftv1.ScalingLimits{MinReplicas: ptr.To[int32](1), MaxReplicas: ptr.To[int32](3)}, Schedules: []minecraftv1.ScalingSchedule{
		{Name: "evening", Start: "0 18 * * *", Duration: "4h", TimeZone: "Europe/Oslo", ScalingLimits: minecraftv1.ScalingLimits{MinReplicas: ptr.To[int32](5)}},
	}}
	for at, want := range map[string]struct {
		replicas int32
		next     time.Duration
	}{
		"2026-01-10 16:59:00": {1, time.Minute}, "2026-01-10 17:00:00": {5, 4 * time.Hour}, "2026-01-10 21:00:00": {1, 20 * time.Hour},
		"2026-07-10 16:30:00": {5, 210 * time.Minute}, "2026-03-28 21:00:00": {1, 19 * time.Hour},
	} {
		now, _ := time.Parse(time.DateTime, at)
		limits, _, next, err := limitsAt(spec, now)
		if got, _ := needed(spec, limits, load{}); err != nil || got != want.replicas || next != want.next {
			t.Errorf("%s UTC: got %d for %s, %v", at, got, next, err)
		}
	}
	for cause, bad := range map[string]minecraftv1.ScalingSchedule{
		"MINUTE HOUR": {Start: "0 0 18 * * *"}, "no time": {Start: "0 0 30 2 *"}, "names no": {Start: "@every 1h"}, "use timeZone": {Start: "TZ=UTC"}, "IANA": {Start: "@daily", TimeZone: "Oslo"},
	} {
		if _, _, _, err := limitsAt(autoscalerSpec{Schedules: []minecraftv1.ScalingSchedule{bad}}, epoch); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%+v gives %v", bad, err)
		}
	}
}

func TestScalingIsFastUpAndStableDown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := autoscalerSpec{ScaleDownDelay: "1m", MinScalePause: rapid.Int32Range(0, 30).Draw(t, "pause")}
		var s minecraftv1.MinecraftServerAutoscalerStatus
		needs := map[time.Time]int32{}
		now, current := epoch, int32(0)
		decide := func(wanted int32) {
			needs[now] = wanted
			next, _, _ := pace(spec, &s, current, wanted, now)
			paused := s.LastScaleTime != nil && now.Sub(s.LastScaleTime.Time) < time.Duration(spec.MinScalePause)*time.Second
			if paused && next != current || !paused && next < wanted {
				t.Fatalf("from %d to %d where %d are needed, and paused is %t", current, next, wanted, paused)
			}
			for at, need := range needs {
				if next < current && next < need && now.Sub(at) < time.Minute {
					t.Fatalf("down to %d, %s after %d were needed", next, now.Sub(at), need)
				}
			}
			if next != current {
				current, s.LastScaleTime = next, ptr.To(metav1.NewTime(now))
			}
		}
		for range 30 {
			now = now.Add(time.Duration(rapid.IntRange(1, 40).Draw(t, "seconds")) * time.Second)
			decide(rapid.Int32Range(0, 6).Draw(t, "needed"))
		}
		for range 5 {
			now = now.Add(time.Minute)
			decide(1)
		}
		if current != 1 {
			t.Fatalf("it stays at %d", current)
		}
	})
}
