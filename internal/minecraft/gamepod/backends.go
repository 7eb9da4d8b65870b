package gamepod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

const (
	// TaskBackends leads a proxy's connections to its backends, and keeps them in its file.
	TaskBackends = "backends"
	// BackendsContainer runs that task.
	BackendsContainer = "skerry-" + TaskBackends

	backendsStateDir = "/run/skerry/backends"
)

// BackendsJob is the job of TaskBackends.
type BackendsJob struct {
	Mode minecraftv1.ConfigurationMode `json:"mode"`
	// Dir is the proxy's folder.
	Dir string `json:"dir"`
	// StateDir outlasts the container, and no other mounts it.
	StateDir string `json:"stateDir"`
}

// addBackendsSidecar adds an init container that keeps running, as only such a one is stopped after the game.
// Players' connections pass through it.
func (b *builder) addBackendsSidecar(image string, gameMounts []corev1.VolumeMount) {
	if len(b.spec.Backends) == 0 {
		return
	}
	// The agent types the command that reloads the proxy's file.
	b.game.Stdin = true
	b.game.StdinOnce = false

	job := BackendsJob{Mode: b.spec.ConfigurationMode, Dir: b.dir, StateDir: backendsStateDir}
	sidecar := helperContainer(&b.Pod.Spec, b.game, image, TaskBackends, job)
	sidecar.RestartPolicy = ptr.To(corev1.ContainerRestartPolicyAlways)
	sidecar.Stdin = true
	sidecar.VolumeMounts = []corev1.VolumeMount{{Name: BackendsContainer, MountPath: backendsStateDir}}
	for _, mount := range gameMounts {
		if overlaps(b.dir, mount.MountPath) {
			sidecar.VolumeMounts = append(sidecar.VolumeMounts, mount)
		}
	}
	hasPathVariable := func(mount corev1.VolumeMount) bool { return mount.SubPathExpr != "" }
	if slices.ContainsFunc(sidecar.VolumeMounts, hasPathVariable) {
		sidecar.Env = slices.Clone(b.usersEnv)
		sidecar.EnvFrom = b.game.EnvFrom
	}
	sidecar.Resources.Limits = b.helperLimits()
	// A file helper's limit would make players lag.
	if cpu, limited := b.game.Resources.Limits[corev1.ResourceCPU]; limited {
		sidecar.Resources.Limits[corev1.ResourceCPU] = cpu
	}
	b.Pod.Spec.Volumes = append(b.Pod.Spec.Volumes, emptyVolume(BackendsContainer))
	b.Pod.Spec.InitContainers = append(b.Pod.Spec.InitContainers, sidecar)
}

// ModeOf returns the configuration mode that a pod was made for.
func ModeOf(pod *corev1.Pod) minecraftv1.ConfigurationMode { return setupOf(pod).Mode }

// TakesBackends is true for a proxy's pod that was made for spec.backends.
func TakesBackends(pod *corev1.Pod) bool {
	isSidecar := func(container corev1.Container) bool { return container.Name == BackendsContainer }
	return pod != nil && slices.ContainsFunc(pod.Spec.InitContainers, isSidecar)
}

// ReadsForwardingSecret is true for a pod that keeps what ForwardingSecret held when it started.
func ReadsForwardingSecret(pod *corev1.Pod) bool {
	configurer := configurerOf(pod)
	if configurer == nil {
		return false
	}
	variable := env(configurer, proxyconfig.SecretVariable)
	if variable == nil || variable.ValueFrom == nil || variable.ValueFrom.SecretKeyRef == nil {
		return false
	}
	source := variable.ValueFrom.SecretKeyRef
	return source.Name == ForwardingSecret && source.Key == ForwardingKey
}
