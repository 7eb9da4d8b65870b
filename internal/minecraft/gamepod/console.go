package gamepod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

const (
	// PasswordKey is the key in a generated RCON Secret.
	PasswordKey = "password"
	// PasswordVariable is where the game, and a backup's pod, find the password.
	PasswordVariable = "RCON_PASSWORD"

	passwordFileVariable = "RCON_PASSWORD_FILE"
	rconSecretSuffix     = "-rcon"
	defaultRCONPort      = 25575
)

// ErrNoRCON means that a pod was started without a console that Skerry knows the password of.
var ErrNoRCON = errors.New(
	"the server has no RCON: it is a proxy, ENABLE_RCON is false, or its password is neither in a variable nor in a mounted Secret")

// Workload returns the kind and the name of the outermost workload that a server is part of.
func Workload(server *minecraftv1.MinecraftServer) (client.Object, string) {
	if name := server.Labels[minecraftv1.DeploymentLabel]; name != "" {
		return &minecraftv1.MinecraftDeployment{}, name
	}
	if name := server.Labels[minecraftv1.StatefulSetLabel]; name != "" {
		return &minecraftv1.MinecraftStatefulSet{}, name
	}
	if name := server.Labels[minecraftv1.ServerSetLabel]; name != "" {
		return &minecraftv1.MinecraftServerSet{}, name
	}
	return &minecraftv1.MinecraftServer{}, server.Name
}

func rconOff(game *corev1.Container) bool {
	return strings.EqualFold(envText(game, "ENABLE_RCON"), "false")
}

func rconPort(game *corev1.Container) int32 { return envNumber(game, "RCON_PORT", defaultRCONPort) }

// addRCON gives the servers of one workload one password, unless the template has its own.
func (b *builder) addRCON() {
	hasPassword := hasEnv(b.game, PasswordVariable) || hasEnv(b.game, passwordFileVariable)
	if b.isProxy() || rconOff(b.game) || hasPassword {
		return
	}
	_, workload := Workload(b.server)
	b.RCONSecret = workload + rconSecretSuffix
	b.game.Env = append(b.game.Env, fromSecret(PasswordVariable, b.RCONSecret, PasswordKey))
}

// Console is a running game's RCON.
type Console struct {
	Port int32
	// Password is a variable that holds the password, or refers to it.
	Password corev1.EnvVar

	namespace string
}

// ConsoleOf reads the RCON settings of a game's pod.
func ConsoleOf(pod *corev1.Pod) (Console, error) {
	game, err := gameOf(pod)
	if err != nil {
		return Console{}, err
	}
	password := env(game, PasswordVariable)
	if file := envText(game, passwordFileVariable); file != "" {
		password = mountedPassword(pod, withUsersMounts(pod, game), path.Clean(file))
	}
	if password == nil || rconOff(game) {
		return Console{}, ErrNoRCON
	}
	if from := password.ValueFrom; from != nil && from.SecretKeyRef == nil {
		return Console{}, ErrNoRCON
	}
	return Console{Port: rconPort(game), Password: *password, namespace: pod.Namespace}, nil
}

// mountedPassword returns a variable that refers to the Secret's key behind a file, or nil if the file is in no Secret.
func mountedPassword(pod *corev1.Pod, game *corev1.Container, file string) *corev1.EnvVar {
	mount := mountOver(game, file)
	if mount == nil {
		return nil
	}
	volume := volumeNamed(&pod.Spec, mount.Name)
	if volume == nil || volume.Secret == nil {
		return nil
	}
	inVolume := cmp.Or(mount.SubPath, strings.TrimPrefix(file, path.Clean(mount.MountPath)+"/"))
	key := inVolume
	for _, item := range volume.Secret.Items {
		if item.Path == inVolume {
			key = item.Key
			break
		}
	}
	return ptr.To(fromSecret(PasswordVariable, volume.Secret.SecretName, key))
}

// ReadPassword returns the password.
func (c Console) ReadPassword(ctx context.Context, from client.Reader) (string, error) {
	if c.Password.ValueFrom == nil {
		return strings.ReplaceAll(c.Password.Value, "$$", "$"), nil
	}
	ref := c.Password.ValueFrom.SecretKeyRef
	secret := &corev1.Secret{}
	if err := from.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: ref.Name}, secret); err != nil {
		return "", fmt.Errorf("reading the RCON password: %w", err)
	}
	return strings.TrimSpace(string(secret.Data[ref.Key])), nil
}
