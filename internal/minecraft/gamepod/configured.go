package gamepod

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

// maxConfigured bounds status.configured, which never shrinks.
const maxConfigured = 512

// RecordConfigured notes in a server's status how its pod was configured, and how the next will be. pod may be nil.
func RecordConfigured(server *minecraftv1.MinecraftServer, pod *corev1.Pod, plan Plan) {
	server.Status.Backend = pod != nil && setupOf(pod).Mode.IsBackend()
	fields := slices.Clone(server.Status.Configured)
	for _, one := range []*corev1.Pod{pod, plan.Pod} {
		if one != nil && len(fields) < maxConfigured {
			fields = append(fields, lastingFieldsOf(server, one)...)
		}
	}
	slices.Sort(fields)
	server.Status.Configured = slices.Compact(fields)
}

// lastingFieldsOf names the fields of the spec that a pod leaves in files which the next one finds.
func lastingFieldsOf(server *minecraftv1.MinecraftServer, pod *corev1.Pod) []string {
	game, err := gameOf(pod)
	if err != nil || !outlivesPod(&pod.Spec, game, pod.Annotations[minecraftv1.DirAnnotation]) {
		return nil
	}
	writesFiles := configurerOf(pod) != nil || isItzgImage(game) || server.Spec.Version != ""
	if !writesFiles {
		return nil
	}
	return fieldsOf(setupOf(pod), game)
}

// fieldsOf names the fields of the spec that reach a game's files.
func fieldsOf(setup proxyconfig.Setup, game *corev1.Container) []string {
	var fields []string
	if setup.Mode != "" {
		fields = append(fields, proxyconfig.FieldMode)
	}
	if setup.ProxyProtocol {
		fields = append(fields, proxyconfig.FieldProxyProtocol)
	}
	if setup.HasContent {
		fields = append(fields, proxyconfig.FieldContent)
	}
	for key := range propertiesOf(game) {
		switch key {
		case "max-players":
			fields = append(fields, proxyconfig.FieldMaxPlayers)
		case "online-mode":
			// It is turned on again whether or not it is listed.
		default:
			fields = append(fields, proxyconfig.FieldProperty+key)
		}
	}
	return fields
}

// configurerOf returns the init container that edits a pod's files, or nil.
func configurerOf(pod *corev1.Pod) *corev1.Container {
	for i, container := range pod.Spec.InitContainers {
		if container.Name == "skerry-"+TaskConfigure && len(container.Args) > 0 {
			return &pod.Spec.InitContainers[i]
		}
	}
	return nil
}

// setupOf returns what a pod's files were edited for, which is nothing if it has no container for that.
func setupOf(pod *corev1.Pod) proxyconfig.Setup {
	var setup proxyconfig.Setup
	if configurer := configurerOf(pod); configurer != nil {
		job := configurer.Args[len(configurer.Args)-1]
		_ = json.Unmarshal([]byte(job), &setup) // Skerry wrote it.
	}
	return setup
}

// withUsersMounts returns a container that mounts all that the template gave the game, which may itself see only a copy.
func withUsersMounts(pod *corev1.Pod, game *corev1.Container) *corev1.Container {
	if setupOf(pod).Staged != "" {
		return configurerOf(pod)
	}
	return game
}
