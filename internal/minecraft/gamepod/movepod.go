package gamepod

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/minecraft/worldsync"
)

const (
	// RoleMove is the role of the pod that sends or receives a world, and of the Secret with its key. Both have its HelperName.
	RoleMove = "move"
	// MoveKey is the entry of that Secret.
	MoveKey = "key"
	// KeyVariable has the private key of a pod that accepts streams.
	KeyVariable = "SKERRY_STREAM_KEY"

	moveVolumesDir = "/skerry-volumes"
	// moveGraceSeconds is time to finish a swap. Nothing else delays the pod's end.
	moveGraceSeconds = 10
)

// moveLimits apply where the game has a limit, as a quota on limits refuses a pod without one.
var moveLimits = corev1.ResourceList{
	corev1.ResourceCPU:    resource.MustParse("1"),
	corev1.ResourceMemory: resource.MustParse("512Mi"),
}

// MovePod runs one side of a move on the world of a game's pod, which is either running or only planned.
// It fills in the job's volumes. capacity has the sizes of the claims, by name.
func MovePod(game *corev1.Pod, image string, job worldsync.Job, capacity map[string]int64) (*corev1.Pod, error) {
	game = game.DeepCopy()
	container, err := gameOf(game)
	if err != nil {
		return nil, err
	}
	world := worldMounts(game, container)
	if len(world) == 0 {
		return nil, fmt.Errorf("the server %s writes to no volume claim, so it has no world to move", game.Name)
	}
	claims := claimsOf(world)
	var mounts []corev1.VolumeMount
	job.Volumes = nil
	for i, mount := range world {
		if mount.SubPathExpr != "" {
			return nil, fmt.Errorf(
				"the server %s mounts %s with subPathExpr, which only its own pod can resolve: use subPath", game.Name, mount.MountPath)
		}
		dir := fmt.Sprint(moveVolumesDir, "/", i)
		name := worldVolumeName(slices.Index(claims, mount.claim))
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: dir, SubPath: mount.SubPath, ReadOnly: job.Sends})
		job.Volumes = append(job.Volumes, worldsync.Volume{Name: mount.MountPath, Dir: dir, Capacity: capacity[mount.claim]})
	}

	worker := helperContainer(&game.Spec, container, image, RoleMove, job)
	worker.Env = streamEnv(HelperName(game.Name, RoleMove), MoveKey)
	worker.Ports = []corev1.ContainerPort{{Name: "stream", ContainerPort: stream.PodPort}}
	worker.VolumeMounts = mounts
	worker.Resources.Limits = corev1.ResourceList{}
	for name, limit := range moveLimits {
		if _, limited := container.Resources.Limits[name]; limited {
			worker.Resources.Limits[name] = limit
		}
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: game.Namespace,
			Name:      HelperName(game.Name, RoleMove),
			Labels:    map[string]string{minecraftv1.RoleLabel: RoleMove},
		},
		Spec: besideGame(game, worker),
	}
	pod.Spec.TerminationGracePeriodSeconds = ptr.To[int64](moveGraceSeconds)
	for i, claim := range claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, claimVolume(worldVolumeName(i), claim))
	}
	if !job.Sends {
		addGamesNeeds(&pod.Spec, game, container)
	}
	return pod, nil
}

func worldVolumeName(claimIndex int) string { return fmt.Sprint("world-", claimIndex) }

// streamEnv returns the variables of a pod that accepts streams: its key, from an entry of a Secret, and its address.
func streamEnv(secret, key string) []corev1.EnvVar {
	address := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}
	return []corev1.EnvVar{fromSecret(KeyVariable, secret, key), {Name: "POD_IP", ValueFrom: address}}
}

// WorldClaims returns the names of the volume claims that the game's container can write to. They are what a move copies.
func WorldClaims(game *corev1.Pod) []string {
	container, err := gameOf(game)
	if err != nil {
		return nil
	}
	return claimsOf(worldMounts(game, container))
}

// claimMount is a mount of a volume claim.
type claimMount struct {
	corev1.VolumeMount
	claim string
}

// covers is true if all that other shows is in m too.
func (m claimMount) covers(other claimMount) bool {
	return m.claim == other.claim && m.SubPathExpr == "" && contains("/"+m.SubPath, "/"+other.SubPath)
}

// worldMounts returns the game's writable mounts of claims in the order of their paths, with each file in only one.
func worldMounts(pod *corev1.Pod, game *corev1.Container) []claimMount {
	var all []claimMount
	for _, mount := range game.VolumeMounts {
		if !isWritable(&pod.Spec, mount) {
			continue
		}
		if claim := volumeNamed(&pod.Spec, mount.Name).PersistentVolumeClaim; claim != nil && !claim.ReadOnly {
			mount.MountPath = path.Clean(mount.MountPath)
			all = append(all, claimMount{VolumeMount: mount, claim: claim.ClaimName})
		}
	}
	slices.SortFunc(all, func(a, b claimMount) int { return cmp.Compare(a.MountPath, b.MountPath) })
	var outermost []claimMount
	for _, mount := range all {
		isCovered := slices.ContainsFunc(outermost, func(other claimMount) bool { return other.covers(mount) })
		if !isCovered {
			outermost = slices.DeleteFunc(outermost, mount.covers)
			outermost = append(outermost, mount)
		}
	}
	return outermost
}

func claimsOf(mounts []claimMount) []string {
	claims := sets.New[string]()
	for _, mount := range mounts {
		claims.Insert(mount.claim)
	}
	return sets.List(claims)
}
