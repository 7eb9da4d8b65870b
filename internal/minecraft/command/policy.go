package command

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/admission"
)

// TenantRoleName names the ClusterRole that is bound to a Minecraft tenant in their namespace.
const TenantRoleName = "skerry-minecraft-tenant"

// Policy makes spec.user the caller's name. The schema keeps it from being edited.
// One who may impersonate that user may name them too, which is how the applier makes a command's copy.
func Policy() []client.Object {
	const (
		isCaller       = "object.spec.user == request.userInfo.username"
		mayImpersonate = "authorizer.group('').resource('users').name(object.spec.user).check('impersonate').allowed()"
	)
	return admission.Policy("skerry-command-user", admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: admission.Match(minecraftv1.GroupVersion.Group, []string{"minecraftcommands"}, admissionv1.Create),
		Validations: []admissionv1.Validation{{
			Expression: isCaller + " || " + mayImpersonate,
			Message:    `spec.user must be your own name, which "kubectl auth whoami" shows`,
			Reason:     new(metav1.StatusReasonForbidden),
		}},
	})
}

// TenantRole lets its holder run Minecraft workloads and operate them. It has no right to pods or Secrets.
func TenantRole() *rbacv1.ClusterRole {
	kinds := []string{
		"minecraftservers", "minecraftserversets", "minecraftdeployments", "minecraftstatefulsets",
		"minecraftserverautoscalers", "minecraftserverclaims", "minecraftbackups",
	}
	var federated []string
	for _, kind := range kinds {
		federated = append(federated, "federated"+kind)
	}
	group := []string{minecraftv1.GroupVersion.Group}
	scales := []string{"minecraftserversets/scale", "minecraftdeployments/scale", "minecraftstatefulsets/scale"}
	edit := []string{"get", "list", "watch", "create", "update", "patch", "delete"}
	return &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: TenantRoleName},
		Rules: []rbacv1.PolicyRule{
			{APIGroups: group, Resources: kinds, Verbs: edit},
			{APIGroups: group, Resources: scales, Verbs: []string{"get", "update", "patch"}},
			{APIGroups: []string{kubefed.GroupVersion.Group}, Resources: federated, Verbs: edit},
			{APIGroups: group, Resources: []string{"minecraftcommands"}, Verbs: []string{"get", "list", "watch", "create", "delete"}},
			{APIGroups: group, Resources: []string{"sharedbackends"}, Verbs: []string{"get", "list", "watch"}},
			{APIGroups: []string{"", "events.k8s.io"}, Resources: []string{"events"}, Verbs: []string{"get", "list", "watch"}},
		},
	}
}
