package gamepod

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// TaskFinish ends a swap of the world that a restore or an import may have left half done.
const TaskFinish = "finish"

// FinishPod runs TaskFinish on the world of a planned pod. It has the name of a restore's pod.
func FinishPod(game *corev1.Pod, image string) (*corev1.Pod, error) {
	game = game.DeepCopy()
	container, err := gameOf(game)
	if err != nil {
		return nil, err
	}
	volume, subPath, err := worldVolumeOf(game, container)
	if err != nil {
		return nil, err
	}
	worker := helperContainer(&game.Spec, container, image, TaskFinish, worldDir)
	worker.VolumeMounts = []corev1.VolumeMount{{Name: volume.Name, MountPath: worldDir, SubPath: subPath}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: game.Namespace,
			Name:      HelperName(game.Name, RoleRestore),
			Labels:    map[string]string{minecraftv1.RoleLabel: RoleRestore},
		},
		Spec: besideGame(game, worker, *volume),
	}, nil
}
