package gamepod

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/world"
)

const (
	// DiskLimitVariable tells a backup's pod its limit of ephemeral storage, which a LimitRange may have set.
	DiskLimitVariable = "SKERRY_DISK_LIMIT"

	copyContainer = "skerry-copy"
	scratchVolume = "scratch"
	scratchDir    = "/scratch"
)

// BackupPod runs job on the world of a game's pod, which is either running or only planned.
func BackupPod(game *corev1.Pod, image string, storage minecraftv1.BackupStorage, job world.Backup) (*corev1.Pod, error) {
	address, err := rconAddress(game)
	if err != nil {
		return nil, fmt.Errorf("%w; without it, a world can be backed up only while its server is stopped or asleep", err)
	}
	job.RCON = address
	job.Dir = worldDir
	job.To = locationOf(storage)
	job.Scratch = scratchDir
	pod, err := helperPod(game, image, RoleBackup, storage, job)
	if err != nil {
		return nil, err
	}
	worldMount := &pod.Spec.Containers[0].VolumeMounts[0]
	worldMount.ReadOnly = true
	job.CopyOnly = true
	addCopier(pod, helperArgs(RoleBackup, job))
	addRestic(pod, storage.Restic)
	return pod, nil
}

// rconAddress is empty for a game that is not running.
func rconAddress(game *corev1.Pod) (string, error) {
	running := Running(game)
	if running == nil {
		return "", nil
	}
	console, err := ConsoleOf(game)
	if err != nil {
		return "", err
	}
	return Address(running.Host, console.Port), nil
}

// UseCopyVolume moves the local copy of a pod from BackupPod to a volume that comes and goes with it. Its job has OwnScratch.
func UseCopyVolume(pod *corev1.Pod, volume minecraftv1.CopyVolume) {
	claim := corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		StorageClassName: volume.StorageClassName,
		Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: volume.Size}},
	}
	ephemeral := &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim}}
	for i := range pod.Spec.Volumes {
		if pod.Spec.Volumes[i].Name == scratchVolume {
			pod.Spec.Volumes[i].VolumeSource = corev1.VolumeSource{Ephemeral: ephemeral}
		}
	}
}

// addCopier has an init container read the world, so that the pod's status shows when only the upload is left.
func addCopier(pod *corev1.Pod, args []string) {
	scratch := emptyVolume(scratchVolume)
	pod.Spec.Volumes = append(pod.Spec.Volumes, scratch)
	uploader := &pod.Spec.Containers[0]
	uploader.VolumeMounts = append(uploader.VolumeMounts, corev1.VolumeMount{Name: scratch.Name, MountPath: scratchDir})

	copier := uploader.DeepCopy()
	copier.Name = copyContainer
	copier.Args = args
	limit := &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.ephemeral-storage"}}
	copier.Env = append(copier.Env, corev1.EnvVar{Name: DiskLimitVariable, ValueFrom: limit})
	pod.Spec.InitContainers = []corev1.Container{*copier}
}

// Copied is true once a backup's pod needs neither the game nor its world any more. It returns what the copy reported.
func Copied(pod *corev1.Pod) (outcome world.Outcome, copied bool) {
	for _, container := range pod.Status.InitContainerStatuses {
		ended := container.State.Terminated
		if container.Name == copyContainer && ended != nil && ended.ExitCode == 0 {
			_ = json.Unmarshal([]byte(ended.Message), &outcome) // The exit code has said what matters.
			return outcome, true
		}
	}
	return world.Outcome{}, false
}

// ReadsWorld is true while a backup's pod needs the game to stay as it is, running or not.
func ReadsWorld(pod *corev1.Pod) bool {
	if _, copied := Copied(pod); copied {
		return false
	}
	isRunning := func(container corev1.ContainerStatus) bool { return container.State.Running != nil }
	return pod.Status.Phase == corev1.PodRunning || slices.ContainsFunc(pod.Status.InitContainerStatuses, isRunning)
}
