package install

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/admission"
	"skerry.dev/skerry/internal/minecraft/bedrock"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/gamepolicy"
)

var (
	// The deletion of a whole collection names no object.
	withNamespaceVariable = admissionv1.Variable{
		Name:       "withNamespace",
		Expression: `request.?name.orValue('') == '' && has(namespaceObject.metadata.deletionTimestamp)`,
	}
	byGarbageCollectorVariable = admissionv1.Variable{
		Name:       "byGarbageCollector",
		Expression: `has(request.options) && has(request.options.preconditions) && has(request.options.propagationPolicy)`,
	}
	forcedVariable = admissionv1.Variable{
		Name:       "forced",
		Expression: fmt.Sprintf(`namespaceObject.metadata.?annotations[?%q].orValue('') == 'true'`, fleetv1.StopNowAnnotation),
	}
)

// gamePodPolicy keeps a draining game's pod, and the NetworkPolicies that protect it, from Kubernetes' own controllers.
func gamePodPolicy() []client.Object {
	return slices.Concat(runningGamePolicy(), gameIngressPolicy(), bedrockServicePolicy())
}

// bedrockServicePolicy keeps the way to Bedrock players while their games drain. The agent deletes it after them.
func bedrockServicePolicy() []client.Object {
	match := admission.Match(corev1.GroupName, []string{"services"}, admissionv1.Delete)
	ofSlices := admission.Match(discoveryv1.GroupName, []string{"endpointslices"}, admissionv1.Delete)
	match.ResourceRules = append(match.ResourceRules, ofSlices.ResourceRules...)
	match.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{minecraftv1.RoleLabel: bedrock.Role}}
	ofWorkload := fmt.Sprintf(`oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.apiVersion == %q)`,
		minecraftv1.GroupVersion)
	return admission.Policy("skerry-bedrock-services", admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: match,
		MatchConditions:  []admissionv1.MatchCondition{{Name: "of-a-workload", Expression: ofWorkload}},
		Variables:        []admissionv1.Variable{byGarbageCollectorVariable, withNamespaceVariable, forcedVariable},
		Validations: []admissionv1.Validation{{
			Expression: `!variables.byGarbageCollector && !variables.withNamespace || variables.forced`,
			Message: "Skerry's agent deletes this after its workload's last game, as Bedrock players depend on it; " +
				"to go on at once, delete it by its name, or annotate the namespace with " + fleetv1.StopNowAnnotation + "=true",
		}},
	})
}

// gameIngressPolicy keeps RCON and backends closed while the games of a deleted namespace drain.
// The agent deletes their NetworkPolicies after them.
func gameIngressPolicy() []client.Object {
	match := admission.Match(networkingv1.GroupName, []string{"networkpolicies"}, admissionv1.Delete)
	match.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{minecraftv1.RoleLabel: gamepolicy.Role}}
	return admission.Policy("skerry-game-ingress", admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: match,
		Variables:        []admissionv1.Variable{withNamespaceVariable, forcedVariable},
		Validations: []admissionv1.Validation{{
			Expression: `!variables.withNamespace || variables.forced`,
			Message: "Skerry's agent deletes this policy after the namespace's last game; " +
				"to go on without it, annotate the namespace with " + fleetv1.StopNowAnnotation + "=true",
		}},
	})
}

// runningGamePolicy leaves it to the agent to stop the game of a deleted server. No finalizer can: a pod's processes
// are stopped as soon as it is deleted, which a foreground deletion and the deletion of a namespace both do first.
//
// Those two controllers are known by the form of their requests, as their user names differ from cluster to cluster.
// "kubectl delete pod" has neither form, and always works.
func runningGamePolicy() []client.Object {
	match := admission.Match(corev1.GroupName, []string{"pods"}, admissionv1.Delete)
	match.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{minecraftv1.RoleLabel: gamepod.RoleGame}}
	return admission.Policy("skerry-game-pods", admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: match,
		MatchConditions: []admissionv1.MatchCondition{
			{Name: "running", Expression: `!has(oldObject.metadata.deletionTimestamp) && oldObject.?status.?phase.orValue('') == 'Running'`},
			{Name: "of-a-server", Expression: `oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'MinecraftServer')`},
		},
		Variables: []admissionv1.Variable{
			byGarbageCollectorVariable,
			withNamespaceVariable,
			forcedVariable,
		},
		Validations: []admissionv1.Validation{{
			Expression: `!variables.byGarbageCollector && !variables.withNamespace || variables.forced`,
			Message: "Skerry stops this game once its players have left, and its MinecraftServer says how many remain; " +
				"to stop at once, delete the pod by its name, or annotate the namespace with " + fleetv1.StopNowAnnotation + "=true",
		}},
	})
}
