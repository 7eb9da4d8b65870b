package gateway

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"skerry.dev/skerry/internal/tunnel/ranges"
)

func TestOnlyARunningPodOutsideThePodCIDRsIsAStray(t *testing.T) {
	pod := func(node, address string, phase corev1.PodPhase, hostNetwork bool) corev1.Pod {
		stored := &corev1.Pod{
			Spec:   corev1.PodSpec{NodeName: node, HostNetwork: hostNetwork},
			Status: corev1.PodStatus{Phase: phase, PodIPs: []corev1.PodIP{{IP: address}}},
		}
		if _, err := onlyAddresses(stored); err != nil {
			t.Fatal(err)
		}
		return *stored
	}
	pods := []corev1.Pod{
		pod("a", "10.42.0.5", corev1.PodRunning, false),
		pod("a", "10.42.77.1", corev1.PodRunning, false),
		pod("a", "10.0.0.2", corev1.PodSucceeded, false),
		pod("a", "192.168.1.10", corev1.PodRunning, true),
		pod("deleted", "10.42.1.5", corev1.PodRunning, false),
	}
	nodes := []corev1.Node{node("a", "10.42.0.0/24", nil)}
	strays := ranges.Strays(pods, nodes, ranges.OfNodes(nodes))
	if got := fmt.Sprint(strays); got != "[10.42.77.1]" {
		t.Errorf("got %s", got)
	}
}
