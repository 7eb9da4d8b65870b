package gamepolicy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

const lastPort = 65535

// skerryRules admit the agent's pings and commands, and the backups' commands. Probes and port-forwards need no rule.
func skerryRules(ports gamepod.Ports) []networkingv1.NetworkPolicyIngressRule {
	agent := skerryPods("agent")
	rules := []networkingv1.NetworkPolicyIngressRule{admit(ports.Game, agent)}
	if ports.RCON != 0 {
		backups := podsLabelled(minecraftv1.RoleLabel, gamepod.RoleBackup)
		rules = append(rules, admit(ports.RCON, agent, backups))
	}
	return rules
}

func skerryPods(component string) networkingv1.NetworkPolicyPeer {
	return networkingv1.NetworkPolicyPeer{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: fleetv1.SystemNamespace}},
		PodSelector:       &metav1.LabelSelector{MatchLabels: manifests.Labels(component)},
	}
}

// defaultRules admit proxies to a backend's game port, and anyone to every port that is not closed.
func defaultRules(ports gamepod.Ports, proxies []networkingv1.NetworkPolicyPeer) []networkingv1.NetworkPolicyIngressRule {
	var rules []networkingv1.NetworkPolicyIngressRule
	var open []networkingv1.NetworkPolicyPort
	var closed []int32
	// Some network plugins do not know ranges, so the ports in use are also named singly.
	for _, declared := range ports.Declared {
		open = append(open, tcpPort(declared))
	}
	if ports.Backend {
		closed = append(closed, ports.Game)
		rules = append(rules, admit(ports.Game, proxies...))
	} else {
		open = append(open, tcpPort(ports.Game))
	}
	if ports.RCON != 0 {
		closed = append(closed, ports.RCON)
	}
	open = append(open, tcpRangesAround(closed)...)
	open = append(open,
		networkingv1.NetworkPolicyPort{Protocol: ptr.To(corev1.ProtocolUDP)},
		networkingv1.NetworkPolicyPort{Protocol: ptr.To(corev1.ProtocolSCTP)},
	)
	return append(rules, networkingv1.NetworkPolicyIngressRule{Ports: open})
}

func admit(port int32, peers ...networkingv1.NetworkPolicyPeer) networkingv1.NetworkPolicyIngressRule {
	return networkingv1.NetworkPolicyIngressRule{From: peers, Ports: []networkingv1.NetworkPolicyPort{tcpPort(port)}}
}

func tcpPort(number int32) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Protocol: ptr.To(corev1.ProtocolTCP), Port: ptr.To(intstr.FromInt32(number))}
}

// tcpRangesAround returns the ranges of all ports but the closed ones.
func tcpRangesAround(closed []int32) []networkingv1.NetworkPolicyPort {
	limits := slices.Sorted(slices.Values(closed))
	limits = append(limits, lastPort+1)
	var ranges []networkingv1.NetworkPolicyPort
	first := int32(1)
	for _, limit := range limits {
		if first < limit {
			between := tcpPort(first)
			between.EndPort = ptr.To(limit - 1)
			ranges = append(ranges, between)
		}
		first = limit + 1
	}
	return ranges
}
