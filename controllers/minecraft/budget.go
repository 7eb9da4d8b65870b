package minecraft

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=policy,resources=poddisruptionbudgets,verbs=list;watch;create;delete
// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=nodes,verbs=list;watch

// protect makes a node drain wait for a server's players, and lets the router help it along. pod may be nil.
func (r *MinecraftServerReconciler) protect(ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod) error {
	node := &corev1.Node{}
	server.Status.Cordoned = pod != nil && pod.Spec.NodeName != "" && r.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node) == nil && node.Spec.Unschedulable

	budget := &policyv1.PodDisruptionBudget{ObjectMeta: madeFor("budget", server.Namespace, server.Name+"-players")}
	err := r.Get(ctx, client.ObjectKeyFromObject(budget), budget)
	switch exists := err == nil; {
	case client.IgnoreNotFound(err) != nil:
		return err
	case exists && !server.Occupied():
		return client.IgnoreNotFound(r.Delete(ctx, budget))
	case exists || !server.Occupied():
		return nil
	}
	budget.Spec = policyv1.PodDisruptionBudgetSpec{
		MinAvailable: ptr.To(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{minecraftv1.ServerLabel: server.Name}},
	}
	if err := controllerutil.SetControllerReference(server, budget, r.Client.Scheme()); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(r.Create(ctx, budget))
}

func cordonChanged(e event.UpdateEvent) bool {
	return e.ObjectOld.(*corev1.Node).Spec.Unschedulable != e.ObjectNew.(*corev1.Node).Spec.Unschedulable
}

func (r *MinecraftServerReconciler) serversOn(ctx context.Context, node client.Object) (requests []ctrl.Request) {
	var pods corev1.PodList
	_ = r.List(ctx, &pods, client.HasLabels{minecraftv1.ServerLabel}, client.UnsafeDisableDeepCopy) // A synced cache does not fail.
	for _, pod := range pods.Items {
		if pod.Spec.NodeName == node.GetName() {
			requests = append(requests, serverOfPod(ctx, &pod)...)
		}
	}
	return requests
}
