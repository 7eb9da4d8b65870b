package gamepod

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	mebibyte = 1 << 20
	// minHeadroom is what a small heap's JVM needs besides, in MiB. A larger one gets a quarter more.
	minHeadroom = 512
	minHeap     = 128
	gameUser    = 1000

	// The image's own limit of 60 s to stop has cut off the last save of large worlds.
	stopSeconds        = 120
	imageStopSeconds   = 60
	graceMarginSeconds = 30
)

// expandShortForm fills in what the template leaves out of the image's contract.
func (b *builder) expandShortForm() error {
	software := b.shortFormType()
	setEnv(b.game, "TYPE", software)
	if isProxySoftware(software) {
		b.expandProxy(software)
	} else if err := b.expandGame(); err != nil {
		return err
	}
	if len(b.game.Ports) == 0 {
		b.game.Ports = []corev1.ContainerPort{{Name: portName, ContainerPort: gamePort(b.game)}}
	}
	b.declareGeyserPort()
	b.expandContent()
	b.setCollector()
	b.setSecurityContext()
	return b.setMemory()
}

func (b *builder) expandProxy(software string) {
	if b.game.Image == "" {
		b.game.Image = "itzg/mc-proxy"
		// Kubernetes would pull an image without a tag at each start, so no proxy could start while the registry is out of reach.
		b.game.ImagePullPolicy = cmp.Or(b.game.ImagePullPolicy, corev1.PullIfNotPresent)
	}
	b.spec.ConfigurationMode = cmp.Or(b.spec.ConfigurationMode, proxyModes[software])
	if software != "BUNGEECORD" {
		setEnv(b.game, software+"_VERSION", b.spec.Version)
	} else if !strings.EqualFold(b.spec.Version, "latest") {
		setEnv(b.game, "BUNGEE_JOB_ID", b.spec.Version)
	}
	// For a proxy, the image would download an RCON plugin.
	setEnv(b.game, "ENABLE_RCON", "false")
	b.setProbes(corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(gamePort(b.game))}})
}

func (b *builder) expandGame() error {
	java, err := javaFor(b.spec.Version)
	if err != nil {
		return err
	}
	b.game.Image = cmp.Or(b.game.Image, "itzg/minecraft-server:"+java)
	setEnv(b.game, "EULA", "TRUE")
	setEnv(b.game, "VERSION", b.spec.Version)
	setEnv(b.game, "STOP_DURATION", strconv.Itoa(stopSeconds))
	if b.spec.ProxyProtocol {
		setEnv(b.game, "USES_PROXY_PROTOCOL", "true")
	}
	b.setProbes(corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"mc-health"}}})
	return b.setProperties()
}

// setProbes allows twenty minutes to start, as a modpack can take ten. Then five of silence mean dead.
func (b *builder) setProbes(check corev1.ProbeHandler) {
	if b.game.StartupProbe == nil {
		b.game.StartupProbe = &corev1.Probe{ProbeHandler: check, PeriodSeconds: 3, TimeoutSeconds: 10, FailureThreshold: 400}
	}
	if b.game.LivenessProbe == nil {
		b.game.LivenessProbe = &corev1.Probe{ProbeHandler: check, PeriodSeconds: 20, TimeoutSeconds: 10, FailureThreshold: 15}
	}
}

var propertyKey = regexp.MustCompile(`^[-.\w]+$`)

// managedProperties are those that Skerry has to know, with where they are set.
var managedProperties = map[string]string{
	"server-port":   "the variable SERVER_PORT",
	"rcon.port":     "the variable RCON_PORT",
	"enable-rcon":   "the variable ENABLE_RCON",
	"rcon.password": "the variable RCON_PASSWORD, from a Secret",
	"enable-status": "nothing: players are counted by status pings",
}

func (b *builder) setProperties() error {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(b.spec.Properties)) {
		if !propertyKey.MatchString(key) {
			return fmt.Errorf("%q is no name of a property", key)
		}
		if instead, managed := managedProperties[key]; managed {
			return fmt.Errorf("the property %s cannot be set here: use %s", key, instead)
		}
		lines = append(lines, key+"="+string(b.spec.Properties[key]))
	}
	if len(lines) > 0 {
		setEnv(b.game, "CUSTOM_SERVER_PROPERTIES", strings.Join(lines, "\n"))
	}
	return nil
}

// javaTags has the image's tag for the releases since each version, newest first.
var javaTags = []struct{ since, tag string }{
	{"26.0", "java25"},
	{"1.20.5", "java21"},
	{"1.17", "java17"},
}

func javaFor(gameVersion string) (string, error) {
	release, err := version.ParseGeneric(gameVersion)
	if err != nil {
		return "", fmt.Errorf(
			`the version %q is no release such as "1.21.4": a restart must not be able to upgrade the world`, gameVersion)
	}
	for _, java := range javaTags {
		if release.AtLeast(version.MustParseGeneric(java.since)) {
			return java.tag, nil
		}
	}
	return "java8", nil
}

func (b *builder) setMemory() error {
	memory := ptr.Deref(b.spec.Memory, resource.MustParse("1Gi"))
	heap := memory.Value() / mebibyte
	if heap < minHeap {
		return fmt.Errorf("memory is %s, and Java needs at least %dMi: write 2Gi or 2048Mi", &memory, minHeap)
	}
	setEnv(b.game, "MEMORY", fmt.Sprintf("%dM", heap))

	resources := &b.game.Resources
	if limit := resources.Limits.Memory(); !limit.IsZero() {
		if limit.Value()/mebibyte <= heap {
			return fmt.Errorf(
				"the container's memory limit of %s leaves no room beside a heap of %s: raise it, or leave it out", limit, &memory)
		}
		return nil
	}
	if resources.Limits == nil {
		resources.Limits = corev1.ResourceList{}
	}
	// Kubernetes requests the limit where no request is given.
	headroom := max(heap/4, minHeadroom)
	limit := max((heap+headroom)*mebibyte, resources.Requests.Memory().Value())
	resources.Limits[corev1.ResourceMemory] = *resource.NewQuantity(limit, resource.BinarySI)
	return nil
}

// setSecurityContext meets the restricted Pod Security level, unless the template has settings of its own.
func (b *builder) setSecurityContext() {
	if b.Pod.Spec.SecurityContext != nil || b.game.SecurityContext != nil {
		return
	}
	user := ptr.To[int64](gameUser)
	b.Pod.Spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot:        ptr.To(true),
		RunAsUser:           user,
		RunAsGroup:          user,
		FSGroup:             user,
		FSGroupChangePolicy: ptr.To(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	b.game.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: ptr.To(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

// setGracePeriod keeps Kubernetes from killing the image's wrapper before it has let the game save.
func (b *builder) setGracePeriod() {
	hasWrapper := hasEnv(b.game, "STOP_DURATION") || hasEnv(b.game, "STOP_SERVER_ANNOUNCE_DELAY") || isServerImage(b.game)
	if !hasWrapper {
		return
	}
	announce := envNumber(b.game, "STOP_SERVER_ANNOUNCE_DELAY", 0)
	stop := envNumber(b.game, "STOP_DURATION", imageStopSeconds)
	needed := int64(announce + stop + graceMarginSeconds)
	given := ptr.Deref(b.Pod.Spec.TerminationGracePeriodSeconds, 0)
	b.Pod.Spec.TerminationGracePeriodSeconds = ptr.To(max(needed, given))
}
