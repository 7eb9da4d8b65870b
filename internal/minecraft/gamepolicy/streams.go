package gamepolicy

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/stream"
)

// streamRoles are those of the pods that accept streams. An export's pod has the role of a backup.
var streamRoles = []string{gamepod.RoleBackup, gamepod.RoleImport, gamepod.RoleMove}

// ForStreams returns the policy that lets the agent and the router reach the pods which move, import or export a world.
// There is none unless a user's policy would keep them out. The port that it opens asks each caller for a key.
func ForStreams(namespace string, existing []networkingv1.NetworkPolicy) []networkingv1.NetworkPolicy {
	users := usersSelectors(existing)
	isLimited := func(role string) bool {
		_, picked := avoiding(users, map[string]string{minecraftv1.RoleLabel: role})
		return picked
	}
	if !slices.ContainsFunc(streamRoles, isLimited) {
		return nil
	}
	helpers := labelIn(minecraftv1.RoleLabel, streamRoles...)
	return []networkingv1.NetworkPolicy{{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace,
			Name:      "skerry-streams",
			Labels:    map[string]string{minecraftv1.RoleLabel: Role},
		},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{helpers}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress:     []networkingv1.NetworkPolicyIngressRule{admit(stream.PodPort, skerryPods("agent"), skerryPods("router"))},
		},
	}}
}
