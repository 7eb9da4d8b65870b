// Package bedrock decides the Service by which Bedrock players reach a workload, and pings as their game does.
//
// The Service has no selector. Kubernetes would drop the UDP flows of a pod that a selector no longer matches, and so its players.
// Skerry writes the endpoints itself, and a draining server's is serving but not ready: it keeps its flows, and gets no new ones.
package bedrock

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// Role is the value of minecraftv1.RoleLabel on the Services and their EndpointSlices.
const Role = "bedrock"

const maxServiceName = 63

// Workload names the outermost object that a server belongs to, by the label that its servers have.
type Workload struct{ Label, Name string }

// WorkloadOf goes by the labels of a set, a server or a pod. itself is the answer for one that belongs to no group.
func WorkloadOf(labels map[string]string, itself Workload) Workload {
	for _, label := range []string{minecraftv1.DeploymentLabel, minecraftv1.StatefulSetLabel, minecraftv1.ServerSetLabel} {
		if name := labels[label]; name != "" {
			return Workload{Label: label, Name: name}
		}
	}
	return itself
}

// WorkloadOfPod is for a game's pod.
func WorkloadOfPod(pod *corev1.Pod) Workload {
	return WorkloadOf(pod.Labels, Workload{Label: minecraftv1.ServerLabel, Name: pod.Labels[minecraftv1.ServerLabel]})
}

// ServiceName has a prefix, and no dots, as a workload's name need not be one that a Service can have.
func ServiceName(workload string) string {
	return names.Fit("bedrock-"+strings.ReplaceAll(workload, ".", "-"), maxServiceName)
}

// LeadsTo is true if service is the one by which Bedrock players reach a pod.
func LeadsTo(service *corev1.Service, pod *corev1.Pod) bool {
	isOurs := service.Labels[minecraftv1.RoleLabel] == Role && service.Namespace == pod.Namespace
	return isOurs && service.Name == ServiceName(WorkloadOfPod(pod).Name) && gamepod.BedrockPort(pod) != 0
}
