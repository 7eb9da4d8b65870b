package gamepod

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"skerry.dev/skerry/internal/minecraft/content"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

const (
	// ForwardingSecret is the Secret that the proxies and servers of one namespace share.
	ForwardingSecret = "minecraft-forwarding"
	// ForwardingKey is its key.
	ForwardingKey = "secret"
)

// The tasks of "skerry mc helper" in a game's pod.
const (
	// TaskConfigure edits the files before the pod's first start.
	TaskConfigure = "configure"
	// TaskRefresh keeps up to date what the image reads at each later start.
	TaskRefresh = "refresh"
)

// fileHelperLimits apply where the game has a limit. A quota on limits refuses a pod in which any container has none.
var fileHelperLimits = map[corev1.ResourceName]string{
	corev1.ResourceCPU:    "200m",
	corev1.ResourceMemory: "256Mi",
}

// addConfiguration edits the files last, after the user's own init containers have put theirs in place.
// It may add a container, after which b.game is only a copy.
func (b *builder) addConfiguration(image string) {
	setup := b.setup()
	if !b.needsConfiguration(setup) {
		return
	}
	b.mountDir()
	mounts := slices.Clone(b.game.VolumeMounts)
	for i := range mounts {
		mounts[i].MountPropagation = nil // It can need privileges, which the helpers do not have.
	}
	if setup.Needed() {
		mounts = append(mounts, b.stageSeed(&setup)...)
		mounts = append(mounts, b.stagePatches(&setup)...)
	}
	if setup.Mode.IsBackend() {
		// The image writes server.properties anew from its variables.
		setEnv(b.game, "ONLINE_MODE", "false")
	}
	job := Configuration{Setup: setup, Content: b.contentList()}
	job.Program = b.keepProgram(setup)
	job.Modpacks = b.modpacks()
	startMounts := b.mountStartDir(job)
	configurer := b.fileHelper(image, TaskConfigure, job, slices.Concat(mounts, startMounts))
	b.Pod.Spec.InitContainers = append(b.Pod.Spec.InitContainers, configurer)
	b.addBackendsSidecar(image, mounts)

	namesPatches := func(variable corev1.EnvVar) bool { return variable.Name == proxyconfig.PatchVariable }
	stagesUsersPatches := setup.PatchDir != "" && slices.ContainsFunc(b.usersEnv, namesPatches)
	if setup.Staged != "" || stagesUsersPatches {
		b.addSidecar(b.fileHelper(image, TaskRefresh, Configuration{Setup: setup}, mounts))
	}
}

func (b *builder) setup() proxyconfig.Setup {
	properties := propertiesOf(b.game)
	setup := proxyconfig.Setup{
		Mode:          b.spec.ConfigurationMode,
		Proxy:         b.isProxy() && b.spec.ConfigurationMode == "",
		Software:      b.software(),
		Version:       b.gameVersion(),
		Dir:           b.dir,
		Port:          gamePort(b.game),
		MaxPlayers:    b.spec.MaxPlayers,
		ProxyProtocol: b.spec.ProxyProtocol,
		Offline:       strings.EqualFold(properties["online-mode"], "false"),
		Whitelist:     b.asksForWhitelist(properties),
		Lasting:       outlivesPod(&b.Pod.Spec, b.game, b.dir),
		Backends:      len(b.spec.Backends) > 0,
		HasContent:    !content.IsEmpty(b.spec.Content) || b.modpacks() != content.Modpacks{} || b.spec.Bedrock != nil,
		BedrockPort:   b.bedrockPort(),
	}
	if setup.Software != "" && !b.isProxy() {
		setup.Properties = slices.Sorted(maps.Keys(properties))
	}
	inUse := fieldsOf(setup, b.game)
	for _, field := range b.server.Status.Configured {
		if !slices.Contains(inUse, field) {
			setup.Removed = append(setup.Removed, field)
		}
	}
	return setup
}

// needsConfiguration says whether the pod's files need editing. A pod of an unknown image that has never had a mode is left alone.
func (b *builder) needsConfiguration(setup proxyconfig.Setup) bool {
	switch {
	case setup.Mode != "" || setup.HasContent:
		return true
	case setup.Needed():
		dirIsMounted := mountOver(b.game, b.dir) != nil
		return dirIsMounted || (isItzgImage(b.game) && b.seedIsMounted())
	case !setup.Lasting:
		return false
	}
	return isItzgImage(b.game) || len(setup.Removed) > 0
}

// propertyVariables has the image's variable for each property that Skerry sets or depends on.
var propertyVariables = map[string]string{
	"max-players": "MAX_PLAYERS",
	"online-mode": "ONLINE_MODE",
}

// propertiesOf returns what a game's variables have the image write into server.properties, of all that Skerry sets or depends on.
func propertiesOf(game *corev1.Container) map[string]string {
	properties := map[string]string{}
	for key, variable := range propertyVariables {
		if hasEnv(game, variable) {
			properties[key] = envText(game, variable)
		}
	}
	for line := range strings.Lines(envText(game, "CUSTOM_SERVER_PROPERTIES")) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if propertyKey.MatchString(key) {
			properties[key] = value
		}
	}
	return properties
}

func (b *builder) asksForWhitelist(properties map[string]string) bool {
	if value, isSet := properties["white-list"]; isSet {
		return strings.EqualFold(value, "true")
	}
	hasList := envText(b.game, "WHITELIST") != "" || envText(b.game, "WHITELIST_FILE") != ""
	return hasList || proxyconfig.IsTrue(envText(b.game, "ENABLE_WHITELIST"))
}

// fileHelper has the user's variables, which their files can refer to.
func (b *builder) fileHelper(image, task string, job Configuration, mounts []corev1.VolumeMount) corev1.Container {
	container := helperContainer(&b.Pod.Spec, b.game, image, task, job)
	container.VolumeMounts = mounts
	container.Env = slices.Clone(b.usersEnv)
	container.EnvFrom = b.game.EnvFrom
	if proxyconfig.NeedsSecret(job.Mode) && !hasEnv(b.game, proxyconfig.SecretVariable) {
		b.Forwarding = true
		container.Env = append(container.Env, fromSecret(proxyconfig.SecretVariable, ForwardingSecret, ForwardingKey))
	}
	container.Resources.Limits = b.helperLimits()
	return container
}

func (b *builder) helperLimits() corev1.ResourceList {
	limits := corev1.ResourceList{}
	for name, limit := range fileHelperLimits {
		if _, limited := b.game.Resources.Limits[name]; limited {
			limits[name] = resource.MustParse(limit)
		}
	}
	return limits
}

// addSidecar adds a container that runs beside the game for as long as the game can start again.
func (b *builder) addSidecar(sidecar corev1.Container) {
	switch b.Pod.Spec.RestartPolicy {
	case corev1.RestartPolicyNever:
		// The game starts only once.
	case corev1.RestartPolicyOnFailure:
		// An ordinary container would keep the pod from ending with its game.
		sidecar.RestartPolicy = ptr.To(corev1.ContainerRestartPolicyAlways)
		b.Pod.Spec.InitContainers = append(b.Pod.Spec.InitContainers, sidecar)
	default:
		b.Pod.Spec.Containers = append(b.Pod.Spec.Containers, sidecar)
	}
}
