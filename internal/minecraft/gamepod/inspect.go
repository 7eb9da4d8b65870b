package gamepod

import (
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
)

const portName = "minecraft"

// Game is one run of a server's process.
type Game struct {
	Pod           types.UID
	Restarts      int32
	Host          string
	Port          int32
	ProxyProtocol bool
}

// ID differs for each run.
func (g Game) ID() string { return fmt.Sprintf("%s/%d", g.Pod, g.Restarts) }

// Address joins a pod's address and one of its ports.
func Address(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// Running returns the game's process, or nil if there is none. Without one there are no players.
func Running(pod *corev1.Pod) *Game {
	if pod == nil || pod.Status.PodIP == "" || status.PodEnded(pod) {
		return nil
	}
	game, err := gameOf(pod)
	if err != nil {
		return nil
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == game.Name && container.State.Running != nil {
			return &Game{
				Pod:           pod.UID,
				Restarts:      container.RestartCount,
				Host:          pod.Status.PodIP,
				Port:          gamePort(game),
				ProxyProtocol: pod.Annotations[minecraftv1.ProxyProtocolAnnotation] == "true",
			}
		}
	}
	return nil
}

// Outdated is true if the server's spec has changed since pod was made, in a way that needs a restart.
func Outdated(pod *corev1.Pod, plan Plan) bool {
	return plan.Pod != nil && pod.Annotations[minecraftv1.SpecHashAnnotation] != plan.Pod.Annotations[minecraftv1.SpecHashAnnotation]
}

// KeepsFiles is true if the folder of a pod's game outlives the pod.
func KeepsFiles(pod *corev1.Pod) bool {
	game, err := gameOf(pod)
	return err == nil && outlivesPod(&pod.Spec, game, pod.Annotations[minecraftv1.DirAnnotation])
}

func gameOf(pod *corev1.Pod) (*corev1.Container, error) {
	return gameContainer(&pod.Spec, pod.Annotations[minecraftv1.ContainerAnnotation])
}

// gameContainer finds a container by its name, which a pod with only one can do without.
func gameContainer(pod *corev1.PodSpec, name string) (*corev1.Container, error) {
	if name == "" && len(pod.Containers) == 1 {
		return &pod.Containers[0], nil
	}
	var all []string
	for i, container := range pod.Containers {
		if container.Name == name {
			return &pod.Containers[i], nil
		}
		all = append(all, container.Name)
	}
	return nil, fmt.Errorf("spec.container is %q, and must name the game's container, one of %q", name, all)
}

func gamePort(game *corev1.Container) int32 {
	for _, port := range game.Ports {
		if port.Name == portName {
			return port.ContainerPort
		}
	}
	return envNumber(game, "SERVER_PORT", minecraftv1.DefaultPort)
}
