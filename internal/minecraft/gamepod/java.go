package gamepod

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// defaultCPURequest gives a game a share of a busy node, and still lets a small one hold several.
const defaultCPURequest = "250m"

// javaOptionVariables are those that reach Java's command line.
var javaOptionVariables = []string{"JVM_XX_OPTS", "JVM_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"}

// mayPickCollector matches a collector's option, and a file of further options.
var mayPickCollector = regexp.MustCompile(`Use\w+GC\b|(^|\s)@|OptionsFile|-XX:Flags`)

// setCollector asks for G1, as Java picks the serial collector in a container of less than 1792Mi or two CPUs.
// Java does not start with two collectors, so it does nothing unless the spec shows that the user has picked none.
func (b *builder) setCollector() {
	for _, name := range javaOptionVariables {
		options, shown := envShown(b.game, name)
		if !shown || mayPickCollector.MatchString(options) {
			return
		}
	}
	for _, variable := range b.game.Env {
		if strings.HasPrefix(variable.Name, "LOAD_ENV_FROM_") {
			return
		}
	}
	appendToEnv(b.game, "JVM_XX_OPTS", " ", "-XX:+UseG1GC")
}

// WithCPURequest returns a copy of a short-form server's pod whose game requests some CPU. It is nil if the template has a say on that.
// The request is no part of a Plan, because a LimitRange or a quota may refuse it, and the pod then has to do without.
func WithCPURequest(server *minecraftv1.MinecraftServer, pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	game, err := gameOf(pod)
	if err != nil || server.Spec.Version == "" || pod.Spec.Resources != nil {
		return nil
	}
	_, requested := game.Resources.Requests[corev1.ResourceCPU]
	_, limited := game.Resources.Limits[corev1.ResourceCPU]
	if requested || limited {
		return nil
	}
	if game.Resources.Requests == nil {
		game.Resources.Requests = corev1.ResourceList{}
	}
	game.Resources.Requests[corev1.ResourceCPU] = resource.MustParse(defaultCPURequest)
	return pod
}
