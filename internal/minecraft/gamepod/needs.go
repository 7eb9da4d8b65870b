package gamepod

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

const needsDir = "/skerry-needs"

// addGamesNeeds keeps a helper's pod from starting where the game's could not. A move then stops nothing for such a target.
func addGamesNeeds(pod *corev1.PodSpec, game *corev1.Pod, container *corev1.Container) {
	pod.PriorityClassName = game.Spec.PriorityClassName
	pod.RuntimeClassName = game.Spec.RuntimeClassName
	pod.Resources = game.Spec.Resources
	worker := &pod.Containers[0]
	raiseResources(&worker.Resources, container.Resources)
	for _, other := range slices.Concat(game.Spec.InitContainers, game.Spec.Containers) {
		addNeededVariables(worker, other)
	}
	for i, volume := range game.Spec.Volumes {
		source, isNeeded := neededSource(volume.VolumeSource)
		if !isNeeded {
			continue
		}
		// A kubelet passes over a volume that no container mounts.
		name := fmt.Sprint("needs-", i)
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		worker.VolumeMounts = append(worker.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: needsDir + "/" + name, ReadOnly: true})
	}
}

// raiseResources takes the game's requests, and its limits where they are higher than the helper's own.
func raiseResources(own *corev1.ResourceRequirements, game corev1.ResourceRequirements) {
	// A limit with no request is the request too.
	maps.Copy(own.Requests, game.Limits)
	maps.Copy(own.Requests, game.Requests)
	for name, limit := range game.Limits {
		if limit.Cmp(own.Limits[name]) >= 0 {
			own.Limits[name] = limit
		}
	}
}

// addNeededVariables gives them other names, so that none has an effect on the helper.
func addNeededVariables(worker *corev1.Container, of corev1.Container) {
	const prefix = "GAME_NEEDS_"
	for _, variable := range of.Env {
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		readsUsersSecret := from.SecretKeyRef != nil && !isMadeBySkerry(*from.SecretKeyRef)
		if readsUsersSecret || from.ConfigMapKeyRef != nil {
			worker.Env = append(worker.Env, corev1.EnvVar{Name: fmt.Sprint(prefix, len(worker.Env)), ValueFrom: variable.ValueFrom})
		}
	}
	for _, source := range of.EnvFrom {
		source.Prefix = prefix + "FROM_"
		worker.EnvFrom = append(worker.EnvFrom, source)
	}
}

// isMadeBySkerry is true for a Secret that the agent makes when a game is about to start.
func isMadeBySkerry(secret corev1.SecretKeySelector) bool {
	isRCON := strings.HasSuffix(secret.Name, rconSecretSuffix) && secret.Key == PasswordKey
	return isRCON || secret.Name == ForwardingSecret
}

// neededSource returns the part of a volume that comes from ConfigMaps and Secrets. A token is not passed on.
func neededSource(source corev1.VolumeSource) (needed corev1.VolumeSource, found bool) {
	if source.Projected != nil {
		isOther := func(part corev1.VolumeProjection) bool { return part.ConfigMap == nil && part.Secret == nil }
		source.Projected.Sources = slices.DeleteFunc(source.Projected.Sources, isOther)
		return source, len(source.Projected.Sources) > 0
	}
	return source, source.ConfigMap != nil || source.Secret != nil
}
