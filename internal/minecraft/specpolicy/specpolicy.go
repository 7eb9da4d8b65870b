// Package specpolicy refuses a server's spec when it is applied, in each kind that holds one, and in their federated kinds.
//
// A schema could not do that. It is blind to a federated template, and it cannot tell a user's new object from a controller's copy
// of one that is stored already.
//
// The CEL here writes @name for a variable. Each is declared twice: for the object, and for the one that it replaces.
package specpolicy

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/admission"
)

// The names of the policies, and of their bindings.
const (
	SpecsPolicy = "skerry-minecraft-specs"
	EditsPolicy = "skerry-minecraft-edits"
)

// variable is a name and its CEL.
type variable struct{ name, expression string }

// rule refuses an object for which fault holds. message is CEL too.
type rule struct{ fault, message string }

var specVariables = []variable{
	{"workload", `request.kind.kind.startsWith('Federated') ? @object.spec.?template.?spec.orValue({}) : @object.spec`},
	{"spec", `request.kind.kind.endsWith('MinecraftServer') ? @workload : @workload.?template.?spec.orValue({})`},
}

// notAChild leaves a fleet's or a stateful set's children to their controller.
var notAChild = admissionv1.MatchCondition{
	Name: "not-a-child",
	Expression: fmt.Sprintf(`!object.metadata.?ownerReferences.orValue([]).exists(owner,
		owner.?controller.orValue(false) && owner.apiVersion.startsWith('%s/'))`, minecraftv1.GroupVersion.Group),
}

// Policies returns the policies and their bindings.
func Policies() []client.Object { return slices.Concat(specsPolicy(), editsPolicy()) }

// specsPolicy refuses what gamepod would not run.
func specsPolicy() []client.Object {
	// An override may supply what its template lacks.
	const overridden = `object.spec.?overrides.orValue([]).exists(cluster, cluster.?clusterOverrides.orValue([]).exists(override,
		override.path.matches('/(version|type|modpack|container|containers|configurationMode|forwardingMod|serverType)(/|$)') ||
		override.path.matches('/(spec|template)$')))`
	return admission.Check(SpecsPolicy, admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: match(),
		MatchConditions: []admissionv1.MatchCondition{
			{Name: "spec-is-new", Expression: `oldObject == null || object.?spec != oldObject.?spec`},
			notAChild,
			{Name: "not-a-copy", Expression: fmt.Sprintf(`request.kind.kind.startsWith('Federated') ||
				!(%q in object.metadata.?labels.orValue({}))`, skerrymeta.ManagedLabel)},
			{Name: "not-overridden", Expression: "!" + overridden},
		},
		Variables:   declare(slices.Concat(specVariables, gameVariables, envVariables(), softwareVariables)),
		Validations: newFaults(slices.Concat(combinationRules(), modpackRules())),
	})
}

func match() *admissionv1.MatchResources {
	kinds := []string{"minecraftservers", "minecraftserversets", "minecraftdeployments", "minecraftstatefulsets"}
	var federatedKinds []string
	for _, kind := range kinds {
		federatedKinds = append(federatedKinds, "federated"+kind)
	}
	all := admission.Match(minecraftv1.GroupVersion.Group, kinds, admissionv1.Create, admissionv1.Update)
	federated := admission.Match(kubefed.GroupVersion.Group, federatedKinds, admissionv1.Create, admissionv1.Update)
	all.ResourceRules = append(all.ResourceRules, federated.ResourceRules...)
	return all
}

var (
	ofNew = strings.NewReplacer("@object", "object", "@", "variables.new_").Replace
	ofOld = strings.NewReplacer("@object", "oldObject", "@", "variables.old_").Replace
)

// declare costs nothing for a variable that no rule reaches, as CEL evaluates each when it is first used.
func declare(variables []variable) []admissionv1.Variable {
	var declared []admissionv1.Variable
	for _, v := range variables {
		declared = append(declared,
			admissionv1.Variable{Name: "new_" + v.name, Expression: ofNew(v.expression)},
			admissionv1.Variable{Name: "old_" + v.name, Expression: ofOld(v.expression)})
	}
	return declared
}

// newFaults lets an object keep a fault that it has, so that one from an earlier release can be stopped, scaled and deleted.
func newFaults(rules []rule) []admissionv1.Validation {
	var validations []admissionv1.Validation
	for _, r := range rules {
		validations = append(validations, admissionv1.Validation{
			Expression:        fmt.Sprintf("!(%s) || oldObject != null && (%s)", ofNew(r.fault), ofOld(r.fault)),
			MessageExpression: ofNew(r.message),
		})
	}
	return validations
}

// given holds for a field of the server's spec that is neither missing nor null, which a federated template can have.
func given(field string) string { return fmt.Sprintf("@spec.?%s.orValue(null) != null", field) }
