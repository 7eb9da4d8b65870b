package gamepod

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/minecraft/worldtransfer"
)

const (
	// RoleImport is the role of the pod that receives an upload, and of the Secret with an import's or an export's key.
	RoleImport = "import"
	// TransferKey is the entry of that Secret.
	TransferKey = "key"
)

// The helper's tasks for an import and an export.
const (
	TaskImport     = "import"
	TaskImportSwap = "import-swap"
	TaskExportCopy = "export-copy"
	TaskExport     = "export"
)

// ImportPod stages an upload on the volume of a game's pod, which is either running or only planned. Its key is in secret.
func ImportPod(game *corev1.Pod, image, secret string, job worldtransfer.Job) (*corev1.Pod, error) {
	container, err := gameOf(game)
	if err != nil {
		return nil, err
	}
	job.Level = levelOf(container)
	job.OneFolder = hasOneWorldFolder(container)
	pod, err := transferPod(game, image, RoleImport, TaskImport, job)
	if err != nil {
		return nil, err
	}
	acceptStreams(&pod.Spec.Containers[0], secret)
	return pod, nil
}

// ImportSwapPod puts in place what a pod from ImportPod has staged. It is the server's restore pod.
func ImportSwapPod(game, importPod *corev1.Pod, image string) (*corev1.Pod, error) {
	pod, err := transferPod(game, image, RoleRestore, TaskImportSwap, worldtransfer.Job{})
	if err != nil {
		return nil, err
	}
	pod.Spec.Affinity = nodeAffinity(importPod)
	return pod, nil
}

// ExportPod makes a local copy of a game's world, and then sends that. Its key is in secret.
// It is the server's backup pod, so the two take turns, and the game waits for its copy as for a backup's.
func ExportPod(game *corev1.Pod, image, secret string, job worldtransfer.Job) (*corev1.Pod, error) {
	container, err := gameOf(game)
	if err != nil {
		return nil, err
	}
	job.RCON, err = rconAddress(game)
	if err != nil {
		return nil, fmt.Errorf("%w; without it, a world can be exported only while its server is stopped or asleep", err)
	}
	job.Dir = worldDir
	job.Level = levelOf(container)
	job.Scratch = scratchDir
	pod, err := transferPod(game, image, RoleBackup, TaskExport, job)
	if err != nil {
		return nil, err
	}
	sender := &pod.Spec.Containers[0]
	sender.VolumeMounts[0].ReadOnly = true
	sender.Env = secretsOf(game)
	addCopier(pod, helperArgs(TaskExportCopy, job))
	// This replaces the variables, so only the copy has the game's secrets.
	acceptStreams(sender, secret)
	return pod, nil
}

// FolderClaim names the volume claim with the game's folder.
func FolderClaim(game *corev1.Pod) (string, error) {
	container, err := gameOf(game)
	if err != nil {
		return "", err
	}
	volume, _, err := worldVolumeOf(game, container)
	if err != nil {
		return "", err
	}
	return volume.PersistentVolumeClaim.ClaimName, nil
}

// transferPod runs a task on the game's folder, which has to be the top of its volume: a level-name says nothing of any other.
func transferPod(game *corev1.Pod, image, role, task string, job worldtransfer.Job) (*corev1.Pod, error) {
	game = game.DeepCopy()
	container, err := gameOf(game)
	if err != nil {
		return nil, err
	}
	volume, subPath, err := worldVolumeOf(game, container)
	if err != nil {
		return nil, err
	}
	dir := game.Annotations[minecraftv1.DirAnnotation]
	if mount := mountOver(container, dir); mount == nil || path.Clean(mount.MountPath) != dir || mount.Name != volume.Name {
		return nil, fmt.Errorf("the server %s has no volume claim mounted on %s itself: mount it on the folder with server.properties, "+
			"and name that in spec.configDir", game.Name, dir)
	}
	job.Dir = worldDir
	worker := helperContainer(&game.Spec, container, image, task, job)
	worker.VolumeMounts = []corev1.VolumeMount{{Name: "world", MountPath: worldDir, SubPath: subPath}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: game.Namespace,
			Name:      HelperName(game.Name, role),
			Labels:    map[string]string{minecraftv1.RoleLabel: role},
		},
		Spec: besideGame(game, worker, corev1.Volume{Name: "world", VolumeSource: volume.VolumeSource}),
	}, nil
}

func acceptStreams(container *corev1.Container, secret string) {
	container.Env = streamEnv(secret, TransferKey)
	container.Ports = []corev1.ContainerPort{{Name: "stream", ContainerPort: stream.PodPort}}
}

// levelOf returns the level-name that the game's variables have the image write into server.properties, or nothing.
func levelOf(game *corev1.Container) string {
	variable, _ := envShown(game, "LEVEL")
	return cmp.Or(propertiesOf(game)["level-name"], variable)
}

// hasOneWorldFolder is true for software that is known not to have Bukkit's folders for the Nether and the End.
func hasOneWorldFolder(game *corev1.Container) bool {
	b := &builder{spec: &minecraftv1.MinecraftServerSpec{}, game: game}
	software := b.software()
	return slices.Contains(otherTypes, software) && software != "SPIGOT" && software != "BUKKIT"
}
