package status

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// PodTrouble returns what keeps a pod from running, if Kubernetes names anything.
func PodTrouble(pod *corev1.Pod) (Verdict, bool) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return False("Unschedulable", "the pod has no node: %s", c.Message), true
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := c.State.Waiting; waiting != nil && waiting.Message != "" {
			// Only Skerry's own containers are known to keep secrets out of their last words.
			if last := c.LastTerminationState.Terminated; last != nil && last.Message != "" && c.Name == "skerry-configure" {
				return False("ConfigurationFailed", "%s", strings.TrimSpace(last.Message)), true
			}
			return False("ContainerWaiting", "the container %s waits: %s: %s", c.Name, waiting.Reason, waiting.Message), true
		}
	}
	return Verdict{}, false
}
