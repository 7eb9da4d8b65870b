package minecraft

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/apply"
	"skerry.dev/skerry/internal/names"
	"skerry.dev/skerry/internal/status"
)

// Annotations that describe a pod as it was made, which may differ from its server's spec by now.
const (
	specHashAnnotation  = "minecraft.skerry.dev/spec-hash"
	containerAnnotation = "minecraft.skerry.dev/container"
)

// podFor builds a server's pod.
func podFor(server *minecraftv1.MinecraftServer) (*corev1.Pod, error) {
	spec := server.Spec.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: server.Namespace, Name: server.Name}, Spec: spec.Template.Spec}
	game, err := gameContainer(&pod.Spec, spec.Container)
	if err != nil {
		return nil, err
	}
	if spec.MaxPlayers > 0 && envValue(game, "MAX_PLAYERS") == nil {
		game.Env = append(game.Env, corev1.EnvVar{Name: "MAX_PLAYERS", Value: strconv.Itoa(int(spec.MaxPlayers))})
	}
	// The game needs no credentials, and a Service named "server" or "rcon" would overwrite its variables.
	pod.Spec.AutomountServiceAccountToken = cmp.Or(pod.Spec.AutomountServiceAccountToken, ptr.To(false))
	pod.Spec.EnableServiceLinks = cmp.Or(pod.Spec.EnableServiceLinks, ptr.To(false))

	pod.Labels = podLabels(server)
	// The hash covers what the user wrote, so a newer Skerry that builds pods differently restarts nothing.
	hash := names.Hash(16, server.Spec.Template, server.Spec.Container, server.Spec.MaxPlayers)
	pod.Annotations = labels.Merge(spec.Template.Annotations, labels.Set{specHashAnnotation: hash, containerAnnotation: game.Name})
	return pod, nil
}

func podLabels(server *minecraftv1.MinecraftServer) labels.Set {
	all := labels.Merge(labels.Merge(server.Labels, server.Spec.Template.Labels), labels.Set{minecraftv1.ServerLabel: server.Name})
	delete(all, apply.ManagedLabel)
	return all
}

func gameContainer(pod *corev1.PodSpec, name string) (*corev1.Container, error) {
	var all []string
	for i, container := range pod.Containers {
		if container.Name == name || name == "" && len(pod.Containers) == 1 {
			return &pod.Containers[i], nil
		}
		all = append(all, container.Name)
	}
	return nil, fmt.Errorf("spec.container is %q, and must name the game's container, one of %q", name, all)
}

func envValue(container *corev1.Container, name string) *corev1.EnvVar {
	if i := slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name }); i >= 0 {
		return &container.Env[i]
	}
	return nil
}

func gamePort(pod *corev1.Pod) int32 {
	game, err := gameContainer(&pod.Spec, pod.Annotations[containerAnnotation])
	if err != nil {
		return minecraftv1.DefaultPort
	}
	for _, port := range game.Ports {
		if port.Name == "minecraft" {
			return port.ContainerPort
		}
	}
	if variable := envValue(game, "SERVER_PORT"); variable != nil {
		if port, err := strconv.ParseUint(variable.Value, 10, 16); err == nil {
			return int32(port)
		}
	}
	return minecraftv1.DefaultPort
}

// runningGame returns the game's process, or nil if there is none. Without one there are no players.
func runningGame(pod *corev1.Pod) *game {
	if pod == nil || pod.Status.PodIP == "" || podEnded(pod) {
		return nil
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == pod.Annotations[containerAnnotation] && c.State.Running != nil {
			return &game{pod: pod.UID, restarts: c.RestartCount, host: pod.Status.PodIP, port: gamePort(pod)}
		}
	}
	return nil
}

func podEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// podVerdict says whether the pod is ready, or gives the most telling cause that it is not.
func podVerdict(pod *corev1.Pod) status.Verdict {
	switch {
	case pod.DeletionTimestamp != nil:
		return status.False("PodStopping", "the pod is stopping, and will be replaced")
	case podEnded(pod):
		return status.False("PodEnded", "the pod has ended, and will be replaced: %s", cmp.Or(pod.Status.Message, string(pod.Status.Phase)))
	}
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }) {
		return status.True("PodReady", "the pod is ready")
	}
	if trouble, found := status.PodTrouble(pod); found {
		return trouble
	}
	return starting
}

var starting = status.False("Starting", "the server is starting")
