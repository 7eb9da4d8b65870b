package action

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestATransferEndsOnlyWhenItStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const world = "abc"
		from, pod := io.Pipe()
		stalled := errors.New("stalled")
		go func() {
			for i := range world {
				time.Sleep(stallTime - time.Second)
				_, _ = io.WriteString(pod, world[i:i+1])
			}
		}()
		var user strings.Builder
		err := copyWatched(&user, from, func() { pod.CloseWithError(stalled) })
		if user.String() != world || !errors.Is(err, stalled) {
			t.Fatalf("the user got %q, and the copy ended with %v", user.String(), err)
		}
	})
}

func TestAGamesStateChangesWithItsPodAndItsProcess(t *testing.T) {
	game := func(uid types.UID, restarts int32, state corev1.ContainerState) *corev1.Pod {
		process := corev1.ContainerStatus{Name: "game", RestartCount: restarts, State: state}
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: uid},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "game"}}},
			Status:     corev1.PodStatus{PodIP: "127.0.0.1", ContainerStatuses: []corev1.ContainerStatus{process}},
		}
	}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	seen := map[string]bool{}
	for _, pod := range []*corev1.Pod{
		nil, game("a", 0, corev1.ContainerState{}), game("a", 0, running), game("a", 1, running), game("b", 0, running),
	} {
		if seen[stateOf(pod)] {
			t.Fatalf("two games have the state %q", stateOf(pod))
		}
		seen[stateOf(pod)] = true
	}
}
