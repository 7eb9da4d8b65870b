package gamepod

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// CloneSpec returns the spec for a second server like model, which shares neither its world nor its public addresses.
func CloneSpec(ctx context.Context, c client.Reader, model *minecraftv1.MinecraftServer) (minecraftv1.MinecraftServerSpec, error) {
	spec := *model.Spec.DeepCopy()
	spec.Hostnames = nil
	spec.Bedrock = nil
	spec.Stopped = false
	spec.RestoreFrom = nil
	spec.Home = nil

	plan, err := Draft(model, "")
	if err != nil {
		return spec, err
	}
	game, _ := gameOf(plan.Pod) // Draft has found it.
	worldVolume, _, err := worldVolumeOf(plan.Pod, game)
	if err != nil {
		return spec, err
	}

	claim := &corev1.PersistentVolumeClaim{}
	err = c.Get(ctx, client.ObjectKey{Namespace: model.Namespace, Name: worldVolume.PersistentVolumeClaim.ClaimName}, claim)
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		// A claim that has been lost, or that the user may not read, leaves the size to the spec.
		spec.Storage = cmp.Or(spec.Storage, &minecraftv1.Storage{})
	case err != nil:
		return spec, fmt.Errorf("reading the world's volume claim: %w", err)
	default:
		spec.Storage = &minecraftv1.Storage{
			Size:             claim.Spec.Resources.Requests.Storage(),
			StorageClassName: claim.Spec.StorageClassName,
		}
	}

	isWorld := func(mount corev1.VolumeMount) bool { return mount.Name == worldVolume.Name }
	pod := &spec.Template.Spec
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == worldVolume.Name })
	if own, err := gameContainer(pod, spec.Container); err == nil {
		own.VolumeMounts = slices.DeleteFunc(own.VolumeMounts, isWorld)
	}

	// The world has to be all that the new claim holds, and the new claim all that the clone writes to.
	worldMount := game.VolumeMounts[slices.IndexFunc(game.VolumeMounts, isWorld)]
	worldIsDir := path.Clean(worldMount.MountPath) == plan.Pod.Annotations[minecraftv1.DirAnnotation]
	dataNameTaken := volumeNamed(pod, DataVolume) != nil
	leavesMountDangling := worldVolume.Name != DataVolume && anyContainerMounts(pod, worldVolume.Name)
	if !worldIsDir || dataNameTaken || hasVolumeClaim(pod) || leavesMountDangling {
		return spec, fmt.Errorf("%s has volumes that cannot be copied for it: create the new server with stopped: true first", model.Name)
	}
	return spec, nil
}

// CloneMemberSpec is CloneSpec for a member of a stateful set that is on another cluster.
func CloneMemberSpec(
	ctx context.Context, c client.Reader, set *minecraftv1.MinecraftStatefulSet, member string,
) (minecraftv1.MinecraftServerSpec, error) {
	model := &minecraftv1.MinecraftServer{Spec: *set.Spec.Template.Spec.DeepCopy()}
	model.Namespace = set.Namespace
	model.Name = member
	model.Labels = map[string]string{minecraftv1.StatefulSetLabel: set.Name}
	pod := &model.Spec.Template.Spec
	for _, claim := range set.Spec.VolumeClaimTemplates {
		volume := corev1.Volume{Name: claim.Metadata.Name}
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: volume.Name + "-" + member}
		pod.Volumes = slices.DeleteFunc(pod.Volumes, func(other corev1.Volume) bool { return other.Name == volume.Name })
		pod.Volumes = append(pod.Volumes, volume)
	}
	spec, err := CloneSpec(ctx, c, model)
	// CloneSpec refuses a member with more than one.
	for _, claim := range set.Spec.VolumeClaimTemplates {
		spec.Storage = &minecraftv1.Storage{Size: claim.Spec.Resources.Requests.Storage(), StorageClassName: claim.Spec.StorageClassName}
	}
	return spec, err
}

func hasVolumeClaim(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.PersistentVolumeClaim != nil })
}

func anyContainerMounts(pod *corev1.PodSpec, volume string) bool {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, mount := range container.VolumeMounts {
			if mount.Name == volume {
				return true
			}
		}
	}
	return false
}
