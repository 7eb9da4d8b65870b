package gamepod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// SharesWorld is true if another pod mounts any of what a game can write to in a claim.
func SharesWorld(other, game *corev1.Pod, claim string) bool {
	container, err := gameOf(game)
	if err != nil {
		return false
	}
	world := worldMounts(game, container)
	for _, c := range other.Spec.Containers {
		for _, mount := range c.VolumeMounts {
			source := volumeNamed(&other.Spec, mount.Name).PersistentVolumeClaim
			if source == nil || source.ClaimName != claim {
				continue
			}
			theirs := claimMount{VolumeMount: mount, claim: claim}
			if slices.ContainsFunc(world, theirs.covers) || slices.ContainsFunc(world, func(own claimMount) bool { return own.covers(theirs) }) {
				return true
			}
		}
	}
	return false
}
