package gamepod

import (
	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// TaskFinish ends a swap of the world that a restore or an import may have left half done.
const TaskFinish = "finish"

// FinishPod runs TaskFinish on the world of a planned pod. It has the name of a restore's pod.
func FinishPod(game *corev1.Pod, image string) (*corev1.Pod, error) {
	noStorage := minecraftv1.BackupStorage{Volume: &minecraftv1.VolumeStorage{}}
	pod, err := helperPod(game, image, RoleRestore, noStorage, nil)
	if err != nil {
		return nil, err
	}
	// It needs only the world, which comes first.
	pod.Spec.Volumes = pod.Spec.Volumes[:1]
	worker := &pod.Spec.Containers[0]
	worker.VolumeMounts = worker.VolumeMounts[:1]
	worker.Env = nil
	worker.Args = helperArgs(TaskFinish, worldDir)
	return pod, nil
}
