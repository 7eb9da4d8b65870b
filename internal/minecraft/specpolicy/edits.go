package specpolicy

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/kube/admission"
)

const openHint = "list at least one name, or replace whitelist with openToAll: true to let everyone in"

var editVariables = []variable{
	{"hasWhitelist", given("whitelist") + ` && @spec.whitelist != []`},
	{"isOpen", `@spec.?openToAll.orValue(false) == true`},
	{"modpack", `@spec.?modpack.?modrinth.orValue(@spec.?modpack.?curseForge.orValue(''))`},
}

// editsPolicy refuses the slips that would open a server, or run a world without its mods.
// It holds for the hub's copies too, as an override can make the same slips.
func editsPolicy() []client.Object {
	// When kubectl creates an object, or patches one, a null is left only in its annotation.
	appliedAsNull := fmt.Sprintf(`@object.metadata.?annotations[?%q].orValue('').contains('"whitelist":null')`,
		corev1.LastAppliedConfigAnnotation)
	emptyLists := []rule{{
		fault:   `!@hasWhitelist && !@isOpen && (has(@spec.whitelist) || ` + appliedAsNull + `)`,
		message: `'whitelist is empty: ` + openHint + `'`,
	}, {
		fault: `@object.spec.?overrides.orValue([]).exists(cluster, cluster.?clusterOverrides.orValue([]).exists(override,
			override.path.endsWith('/spec/whitelist') && override.?op.orValue('') != 'remove' &&
			(override.?value.orValue(null) == null || override.value == [])))`,
		message: `'an override has an empty whitelist: ` + openHint + `'`,
	}}
	removals := []admissionv1.Validation{{
		Expression: `oldObject == null || !variables.old_hasWhitelist || variables.new_hasWhitelist || variables.new_isOpen`,
		Message:    "this edit leaves no whitelist: " + openHint,
	}, {
		// A fleet's worlds go with their pods.
		Expression: `oldObject == null || !request.kind.kind.matches('Minecraft(Server|StatefulSet)$') ||
			variables.old_modpack == '' || variables.old_modpack == variables.new_modpack ||
			variables.old_modpack == variables.new_spec.?formerModpack.orValue('')`,
		MessageExpression: `'without the modpack ' + variables.old_modpack + ', the world loses the blocks and items of its mods: ' +
			'back it up, and then set formerModpack: ' + variables.old_modpack`,
	}}
	validations := slices.Concat(newFaults(emptyLists), removals)
	for i := range validations {
		// After "Invalid", a tool may delete the object and make it anew, which would get round these rules.
		validations[i].Reason = new(metav1.StatusReasonForbidden)
	}
	return admission.Check(EditsPolicy, admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: match(),
		MatchConditions:  []admissionv1.MatchCondition{notAChild},
		Variables:        declare(slices.Concat(specVariables, editVariables)),
		Validations:      validations,
	})
}
