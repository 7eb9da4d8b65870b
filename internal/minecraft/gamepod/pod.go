// Package gamepod builds the pods of a Minecraft server, and reads them.
package gamepod

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
)

// The values of minecraftv1.RoleLabel on pods.
const (
	RoleGame    = "game"
	RoleBackup  = "backup"
	RoleRestore = "restore"
	RoleCheck   = "check"
	RoleList    = "list"
)

// DataVolume is the name of the volume that is mounted on the game's folder if nothing else is.
const DataVolume = "data"

// Plan is a server's pod, and what has to exist before it can start.
type Plan struct {
	Pod *corev1.Pod
	// RCONSecret and Claim name objects to create if they are missing, or are empty.
	RCONSecret, Claim string
	// Forwarding is true if the pod reads ForwardingSecret.
	Forwarding bool
}

// builder fills in a Plan step by step.
type builder struct {
	Plan
	server *minecraftv1.MinecraftServer
	// spec is a copy of the server's, which the steps may change.
	spec *minecraftv1.MinecraftServerSpec
	// game is the game's container in the pod, and dir the folder that it keeps its files in.
	game *corev1.Container
	dir  string
	// usersEnv is what the template sets on the game.
	usersEnv []corev1.EnvVar
}

// For builds a server's pod. skerryImage is the image that its configuration is edited with.
// The errors are for the user to read.
func For(server *minecraftv1.MinecraftServer, skerryImage string) (Plan, error) {
	b, err := newBuilder(server)
	if err != nil {
		return Plan{}, err
	}
	if err := b.refusal(); err != nil {
		return Plan{}, err
	}
	return b.finish(skerryImage), nil
}

// Draft is For for work on a world, which stays possible while its game must not start.
func Draft(server *minecraftv1.MinecraftServer, skerryImage string) (Plan, error) {
	b, err := newBuilder(server)
	if err != nil {
		return Plan{}, err
	}
	return b.finish(skerryImage), nil
}

// newBuilder goes as far as the game's container.
func newBuilder(server *minecraftv1.MinecraftServer) (*builder, error) {
	if server.Unreadable != "" {
		return nil, errors.New(server.Unreadable)
	}
	b := &builder{server: server, spec: server.Spec.DeepCopy()}
	b.Pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: server.Namespace, Name: server.Name, Labels: Labels(server)},
		Spec:       b.spec.Template.Spec,
	}
	if b.isShortForm() && len(b.Pod.Spec.Containers) == 0 {
		b.Pod.Spec.Containers = []corev1.Container{{Name: "minecraft"}}
	}
	game, err := gameContainer(&b.Pod.Spec, b.spec.Container)
	if err != nil {
		return nil, err
	}
	b.game = game
	b.dir = b.gameDir()
	b.usersEnv = slices.Clone(game.Env)
	if b.spec.MaxPlayers > 0 {
		setEnv(game, "MAX_PLAYERS", strconv.Itoa(int(b.spec.MaxPlayers)))
	}
	if b.isShortForm() {
		if err := b.expandShortForm(); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *builder) finish(skerryImage string) Plan {
	if b.isShortForm() || b.spec.Storage != nil || b.spec.ConfigurationMode != "" {
		b.mountDir()
	}
	b.addRCON()
	b.setGracePeriod()
	b.addConfiguration(skerryImage)

	// The game needs no credentials, and a Service named "server" or "rcon" would overwrite its variables.
	pod := &b.Pod.Spec
	pod.AutomountServiceAccountToken = cmp.Or(pod.AutomountServiceAccountToken, ptr.To(false))
	pod.EnableServiceLinks = cmp.Or(pod.EnableServiceLinks, ptr.To(false))
	b.Pod.Annotations = labels.Merge(b.spec.Template.Annotations, labels.Set{
		minecraftv1.SpecHashAnnotation:      Hash(b.server.Spec),
		minecraftv1.ContainerAnnotation:     b.game.Name,
		minecraftv1.DirAnnotation:           b.dir,
		minecraftv1.ProxyProtocolAnnotation: strconv.FormatBool(b.spec.ProxyProtocol),
	})
	return b.Plan
}

// Hash changes with the edits that need a restart. It covers what the user wrote, so a newer
// Skerry that builds pods differently restarts nothing.
func Hash(spec minecraftv1.MinecraftServerSpec) string {
	spec.Drain = minecraftv1.Drain{}
	spec.Access = minecraftv1.Access{}
	spec.Hostnames = nil
	spec.Sleep = nil
	spec.Stopped = false
	spec.RestoreFrom = nil
	spec.Home = nil
	spec.ForwardingMod = false
	spec.BlankBackends()
	return names.Hash(16, spec)
}

// Labels returns the labels of a server's pod.
func Labels(server *minecraftv1.MinecraftServer) labels.Set {
	hasLists := len(server.Spec.Whitelist) > 0 || len(server.Spec.Backends) > 0
	awaitsLists := hasLists && server.Status.ReadyTime == nil
	open := !server.Claimed() && !server.Draining() && !awaitsLists
	all := labels.Merge(server.Labels, server.Spec.Template.Labels)
	all[minecraftv1.ServerLabel] = server.Name
	all[minecraftv1.RoleLabel] = RoleGame
	all[minecraftv1.OpenLabel] = strconv.FormatBool(open)
	delete(all, skerrymeta.ManagedLabel)
	return all
}

// isShortForm is true for a spec that names a version, and leaves the container to Skerry.
func (b *builder) isShortForm() bool { return b.spec.Version != "" }

func (b *builder) isProxy() bool { return IsProxy(*b.spec) }

// IsProxy is true for the spec of a proxy, whichever field says so.
func IsProxy(spec minecraftv1.MinecraftServerSpec) bool {
	mode := spec.ConfigurationMode
	hasProxyMode := mode == minecraftv1.ModeVelocity || mode == minecraftv1.ModeBungeeCord
	return hasProxyMode || spec.ServerType == minecraftv1.ServerTypeProxy || isProxySoftware(strings.ToUpper(spec.Type))
}

func (b *builder) gameDir() string {
	switch {
	case b.spec.ConfigDir != "":
		return path.Clean(b.spec.ConfigDir)
	case b.isProxy():
		return "/server"
	}
	return "/data"
}

// mountDir gives the game's folder a volume, unless it has one.
func (b *builder) mountDir() {
	if mountOver(b.game, b.dir) != nil {
		return
	}
	b.game.VolumeMounts = append(b.game.VolumeMounts, corev1.VolumeMount{Name: DataVolume, MountPath: b.dir})
	if volumeNamed(&b.Pod.Spec, DataVolume) != nil {
		return
	}
	inFleet := b.server.Labels[minecraftv1.ServerSetLabel] != ""
	keepsWorld := b.isShortForm() && !b.isProxy() && !inFleet
	volume := emptyVolume(DataVolume)
	if keepsWorld || b.spec.Storage != nil {
		b.Claim = DataVolume + "-" + b.server.Name
		volume = claimVolume(DataVolume, b.Claim)
	}
	b.Pod.Spec.Volumes = append(b.Pod.Spec.Volumes, volume)
}
