package fleet

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/registration"
	"skerry.dev/skerry/internal/setup"
	"skerry.dev/skerry/internal/status"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=fleet.skerry.dev,resources=federationmembers/status,verbs=update

// FederationMemberReconciler reports whether deliveries reach a member.
type FederationMemberReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
	// DynamicClient and RESTConfig reach kinds outside the scheme. A member that runs an agent needs neither.
	DynamicClient dynamic.Interface
	RESTConfig    *rest.Config
}

// SetupWithManager registers the reconciler.
func (r *FederationMemberReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&fleetv1.FederationMember{}).
		Watches(&clusterv1.ManagedCluster{}, &handler.EnqueueRequestForObject{}).
		Complete(r)
}

// Reconcile brings one FederationMember up to date.
func (r *FederationMemberReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	member := &fleetv1.FederationMember{}
	if err := r.Get(ctx, req.NamespacedName, member); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before, cluster := member.DeepCopy(), &clusterv1.ManagedCluster{}
	err := r.Get(ctx, req.NamespacedName, cluster)
	ready := registration.Connected(cluster)
	if apierrors.IsNotFound(err) {
		ready, err = status.False("NotRegistered", `no cluster of this name has joined: run "skerry invite %s"`, member.Name), nil
	}
	member.Status.ObservedGeneration, member.Status.KubernetesVersion = member.Generation, cluster.Status.Version.Kubernetes
	return status.Conclude(ctx, r.Client, r.Recorder, before, member, ready, err)
}
