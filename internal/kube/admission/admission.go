// Package admission builds the policies that confine members where RBAC cannot.
package admission

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PlainTimes follows the path of a status in CEL, and holds if its conditions have no time that Go cannot decode.
const PlainTimes = `?conditions.orValue([]).all(c, c.lastTransitionTime.matches('^[0-9-]{10}T[0-9:]{8}Z$'))`

// Policy returns a policy that denies what fails it, and its binding.
func Policy(name string, spec admissionv1.ValidatingAdmissionPolicySpec) []client.Object {
	spec.FailurePolicy = ptr.To(admissionv1.Fail)
	return withBinding(name, spec, admissionv1.Deny)
}

// Check is Policy for users' mistakes, which a later step catches too. It admits an object that it cannot evaluate.
func Check(name string, spec admissionv1.ValidatingAdmissionPolicySpec) []client.Object {
	spec.FailurePolicy = ptr.To(admissionv1.Ignore)
	return withBinding(name, spec, admissionv1.Deny)
}

// Warning returns a policy that only warns of what fails it, and its binding.
func Warning(name string, spec admissionv1.ValidatingAdmissionPolicySpec) []client.Object {
	spec.FailurePolicy = ptr.To(admissionv1.Ignore)
	return withBinding(name, spec, admissionv1.Warn)
}

func withBinding(name string, spec admissionv1.ValidatingAdmissionPolicySpec, action admissionv1.ValidationAction) []client.Object {
	policy := &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       spec,
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        name,
			ValidationActions: []admissionv1.ValidationAction{action},
		},
	}
	return []client.Object{policy, binding}
}

// Match selects some operations on resources of one group, at any version.
func Match(group string, resources []string, operations ...admissionv1.OperationType) *admissionv1.MatchResources {
	rule := admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources}
	return &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
		RuleWithOperations: admissionv1.RuleWithOperations{Operations: operations, Rule: rule},
	}}}
}
