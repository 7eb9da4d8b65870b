package install

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/minecraft/action"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/version"
)

// component is one of Skerry's processes, named as its subcommand.
type component string

const (
	hubComponent    component = "hub"
	agentComponent  component = "agent"
	routerComponent component = "router"
)

const (
	// RouterDrain is how long a router that is told to stop waits for its players.
	RouterDrain = 12 * time.Hour
	// endpointLag is how long nodes may go on sending new players to a router that is about to stop.
	endpointLag = 5 * time.Second
)

const priorityClassName = "skerry"

// priorityClass has the components scheduled first and evicted last. Unlike system-cluster-critical it needs no quota,
// and preempts nothing, so an update on a full node ends no game.
func priorityClass() *schedulingv1.PriorityClass {
	const highestAllowed = 1_000_000_000
	return &schedulingv1.PriorityClass{
		ObjectMeta:       metav1.ObjectMeta{Name: priorityClassName},
		Description:      "Skerry's hub, agent and router",
		Value:            highestAllowed,
		PreemptionPolicy: ptr.To(corev1.PreemptNever),
	}
}

func (c component) name() string { return "skerry-" + string(c) }

func (c component) labels() map[string]string { return manifests.Labels(string(c)) }

func (c component) deployment(image string, isHub bool) *appsv1.Deployment {
	pod := corev1.PodSpec{
		ServiceAccountName: c.name(),
		PriorityClassName:  priorityClassName,
		Containers:         []corev1.Container{c.container(image, isHub)},
		EnableServiceLinks: ptr.To(false),
		SecurityContext:    manifests.Unprivileged(),
	}
	if c == routerComponent {
		gracePeriod := RouterDrain + time.Minute
		pod.TerminationGracePeriodSeconds = ptr.To(int64(gracePeriod.Seconds()))
		placeRouter(&pod)
	}
	deployment := &appsv1.Deployment{ObjectMeta: inSystem(c.name())}
	deployment.Labels = c.labels()
	deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: c.labels()}
	deployment.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: c.labels()}, Spec: pod}
	return deployment
}

func (c component) container(image string, isHub bool) corev1.Container {
	container := manifests.Container(string(c), image, manifests.HealthPort, manifests.MetricsPort)
	podIP := corev1.EnvVar{
		Name:      action.PodIPVariable,
		ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "status.podIP"}},
	}
	if c != routerComponent {
		container.Env = []corev1.EnvVar{{Name: version.ImageVariable, Value: image}}
		if c == agentComponent {
			container.Env = append(container.Env, podIP)
		}
		return container
	}
	container.Ports = append(container.Ports,
		corev1.ContainerPort{Name: "minecraft", ContainerPort: minecraftv1.DefaultPort},
		corev1.ContainerPort{Name: "proxies", ContainerPort: backends.RouterPort},
	)
	container.Lifecycle = &corev1.Lifecycle{
		PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: int64(endpointLag.Seconds())}},
	}
	if isHub {
		container.Env = []corev1.EnvVar{{Name: "SKERRY_EDGES", Value: "true"}}
	}
	container.Env = append(container.Env, podIP)
	return container
}
