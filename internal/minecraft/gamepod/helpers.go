package gamepod

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

const (
	worldDir   = "/world"
	storageDir = "/backups"
)

// HelperName is the name of a server's backup, restore or move pod. As there can be only one of each, it is also a lock.
func HelperName(server, role string) string { return server + "-" + role }

// ServerOfHelper returns the name of the server that a backup, restore or move pod works on.
func ServerOfHelper(pod metav1.Object) (server string, isHelper bool) {
	role := pod.GetLabels()[minecraftv1.RoleLabel]
	server, hasSuffix := strings.CutSuffix(pod.GetName(), "-"+role)
	return server, hasSuffix && (role == RoleBackup || role == RoleRestore || role == RoleMove)
}

// helperContainer runs "skerry mc helper TASK JOB" on the game's files, and so as the game's user.
func helperContainer(pod *corev1.PodSpec, game *corev1.Container, image, task string, job any) corev1.Container {
	return corev1.Container{
		Name:                     "skerry-" + task,
		Image:                    image,
		ImagePullPolicy:          corev1.PullIfNotPresent,
		Args:                     helperArgs(task, job),
		SecurityContext:          helperSecurity(pod, game),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("10m"),
				corev1.ResourceMemory: resource.MustParse("64Mi"),
			},
		},
	}
}

func helperArgs(task string, job any) []string {
	return []string{"mc", "helper", task, literal(encodeJob(job))}
}

func encodeJob(job any) string {
	encoded, err := json.Marshal(job)
	utilruntime.Must(err) // A job is a plain struct.
	return string(encoded)
}

func helperSecurity(pod *corev1.PodSpec, game *corev1.Container) *corev1.SecurityContext {
	ofPod := ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{})
	ofGame := ptr.Deref(game.SecurityContext, corev1.SecurityContext{})
	security := &corev1.SecurityContext{
		RunAsUser:                cmp.Or(ofGame.RunAsUser, ofPod.RunAsUser),
		RunAsGroup:               ofGame.RunAsGroup,
		RunAsNonRoot:             cmp.Or(ofGame.RunAsNonRoot, ofPod.RunAsNonRoot),
		SeccompProfile:           ofGame.SeccompProfile,
		SELinuxOptions:           ofGame.SELinuxOptions,
		AllowPrivilegeEscalation: ptr.To(false),
		ReadOnlyRootFilesystem:   ptr.To(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	// With the user left to the game's image, only root is sure to reach its files.
	if ptr.Deref(security.RunAsUser, 0) == 0 && !ptr.Deref(security.RunAsNonRoot, false) {
		security.RunAsUser = ptr.To[int64](0)
		security.Capabilities.Add = []corev1.Capability{"CHOWN", "DAC_OVERRIDE", "FOWNER"}
	}
	return security
}

// helperPod is what a backup's and a restore's pod have in common. The world is its container's first mount.
func helperPod(game *corev1.Pod, image, role string, storage minecraftv1.BackupStorage, job any) (*corev1.Pod, error) {
	game = game.DeepCopy()
	container, err := gameOf(game)
	if err != nil {
		return nil, err
	}
	worldVolume, subPath, err := worldVolumeOf(game, container)
	if err != nil {
		return nil, err
	}
	if storage.S3 == nil && storage.Volume.ClaimName == worldVolume.PersistentVolumeClaim.ClaimName {
		return nil, errors.New("the archives need a volume claim other than the world's own")
	}

	pod := storagePod(game, container, image, role, storage, job)
	pod.Name = HelperName(game.Name, role)
	pod.Spec.Volumes = slices.Insert(pod.Spec.Volumes, 0, corev1.Volume{Name: "world", VolumeSource: worldVolume.VolumeSource})
	worker := &pod.Spec.Containers[0]
	worker.Env = append(secretsOf(game), worker.Env...)
	worker.VolumeMounts = slices.Insert(worker.VolumeMounts, 0, corev1.VolumeMount{Name: "world", MountPath: worldDir, SubPath: subPath})
	return pod, nil
}

// storagePod runs a job on a storage, where and as whom the game runs. It has no name yet.
func storagePod(game *corev1.Pod, container *corev1.Container, image, role string, storage minecraftv1.BackupStorage, job any) *corev1.Pod {
	storageVolume, storageMount := storageVolumeOf(storage)
	worker := helperContainer(&game.Spec, container, image, role, job)
	worker.Env = storageKeysOf(storage)
	worker.VolumeMounts = []corev1.VolumeMount{storageMount}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: game.Namespace,
			Labels:    map[string]string{minecraftv1.RoleLabel: role},
		},
		Spec: besideGame(game, worker, storageVolume),
	}
}

// besideGame runs a container once, where and as whom the game runs.
func besideGame(game *corev1.Pod, worker corev1.Container, volumes ...corev1.Volume) corev1.PodSpec {
	return corev1.PodSpec{
		RestartPolicy:                corev1.RestartPolicyNever,
		Containers:                   []corev1.Container{worker},
		Volumes:                      volumes,
		AutomountServiceAccountToken: ptr.To(false),
		EnableServiceLinks:           ptr.To(false),
		SecurityContext:              game.Spec.SecurityContext,
		ServiceAccountName:           game.Spec.ServiceAccountName,
		ImagePullSecrets:             game.Spec.ImagePullSecrets,
		NodeSelector:                 game.Spec.NodeSelector,
		Affinity:                     nodeAffinity(game),
		Tolerations:                  game.Spec.Tolerations,
	}
}

// secretsOf returns the variables with a game's secrets, which a backup leaves out and a restore puts back.
func secretsOf(game *corev1.Pod) []corev1.EnvVar {
	forwarding := fromSecret(proxyconfig.SecretVariable, ForwardingSecret, ForwardingKey)
	for _, container := range slices.Concat(game.Spec.InitContainers, game.Spec.Containers) {
		if own := env(&container, proxyconfig.SecretVariable); own != nil {
			forwarding = *own.DeepCopy()
		}
	}
	variables := []corev1.EnvVar{forwarding}
	if console, err := ConsoleOf(game); err == nil {
		variables = append(variables, *console.Password.DeepCopy())
	}
	// A server that has never run, or is behind no proxy, lacks these Secrets.
	for _, variable := range variables {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			from.SecretKeyRef.Optional = ptr.To(true)
		}
	}
	return variables
}

// nodeAffinity asks for the game's node, where its volume is attached. Going through the scheduler lets a new claim bind.
func nodeAffinity(game *corev1.Pod) *corev1.Affinity {
	if game.Spec.NodeName == "" {
		planned := ptr.Deref(game.Spec.Affinity, corev1.Affinity{})
		return &corev1.Affinity{NodeAffinity: planned.NodeAffinity}
	}
	byName := corev1.NodeSelectorRequirement{
		Key:      metav1.ObjectNameField,
		Operator: corev1.NodeSelectorOpIn,
		Values:   []string{game.Spec.NodeName},
	}
	node := &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{byName}}},
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: node}}
}

// worldVolumeOf finds the volume claim on the game's folder, or else the only one that the game mounts.
func worldVolumeOf(pod *corev1.Pod, game *corev1.Container) (volume *corev1.Volume, subPath string, err error) {
	var claimMounts []corev1.VolumeMount
	for _, mount := range game.VolumeMounts {
		if mounted := volumeNamed(&pod.Spec, mount.Name); mounted != nil && mounted.PersistentVolumeClaim != nil {
			claimMounts = append(claimMounts, mount)
		}
	}
	dir := pod.Annotations[minecraftv1.DirAnnotation]
	mount := mountOver(&corev1.Container{VolumeMounts: claimMounts}, dir)
	if mount == nil && len(claimMounts) == 1 {
		mount = &claimMounts[0]
	}
	if mount == nil {
		return nil, "", fmt.Errorf(
			"the server %s has no volume claim on %s: give it spec.storage, or set spec.configDir to its world's folder", pod.Name, dir)
	}
	for _, other := range claimMounts {
		if strings.HasPrefix(path.Clean(other.MountPath), path.Clean(mount.MountPath)+"/") {
			return nil, "", fmt.Errorf("the server %s has a second volume claim on %s, which a backup would miss: keep all of %s on one",
				pod.Name, other.MountPath, mount.MountPath)
		}
	}
	if mount.SubPathExpr != "" {
		return nil, "", fmt.Errorf(
			"the server %s mounts its world with subPathExpr, which only its own pod can resolve: use subPath", pod.Name)
	}
	return volumeNamed(&pod.Spec, mount.Name), mount.SubPath, nil
}

// Report returns what an ended helper pod said last.
func Report(pod *corev1.Pod) string {
	for _, container := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		ended := container.State.Terminated
		if ended == nil {
			continue
		}
		// These have no word on how the pod ended.
		neverRan := ended.Reason == "ContainerStatusUnknown"
		isInit := container.Name == copyContainer || container.Name == installContainer
		madeWayForNext := isInit && ended.ExitCode == 0
		if neverRan || madeWayForNext {
			continue
		}
		if message := strings.TrimSpace(ended.Message); message != "" {
			return message
		}
		return fmt.Sprintf("the pod %s ended with code %d (%s)", pod.Name, ended.ExitCode, ended.Reason)
	}
	return cmp.Or(pod.Status.Message, "the pod "+pod.Name+" ended")
}
