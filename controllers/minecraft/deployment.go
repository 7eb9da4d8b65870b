package minecraft

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/names"
	"skerry.dev/skerry/internal/setup"
	"skerry.dev/skerry/internal/status"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftdeployments,verbs=list;watch
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftdeployments/status;minecraftdeployments/finalizers,verbs=update
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftserversets,verbs=create;update;delete

// MinecraftDeploymentReconciler keeps one MinecraftServerSet for each revision of a deployment,
// and moves the replicas to the newest.
type MinecraftDeploymentReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
}

// SetupWithManager registers the reconciler.
func (r *MinecraftDeploymentReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&minecraftv1.MinecraftDeployment{}).Owns(&minecraftv1.MinecraftServerSet{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).Complete(r)
}

// Reconcile brings one MinecraftDeployment up to date.
func (r *MinecraftDeploymentReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	deployment := &minecraftv1.MinecraftDeployment{}
	if err := r.Get(ctx, req.NamespacedName, deployment); err != nil || deployment.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	selector := labels.Set{minecraftv1.DeploymentLabel: deployment.Name}
	var list minecraftv1.MinecraftServerSetList
	if err := r.List(ctx, &list, client.InNamespace(deployment.Namespace), client.MatchingLabels(selector)); err != nil {
		return ctrl.Result{}, err
	}
	before, sets, hash := deployment.DeepCopy(), controlledBy(deployment, list.Items), names.Hash(8, deployment.Spec.Template)
	current, err := r.ensureCurrent(ctx, deployment, hash)
	if err == nil {
		err = r.shrinkOld(ctx, current, sets)
	}
	deployment.Status.ObservedGeneration, deployment.Status.Selector = deployment.Generation, selector.String()
	deployment.Status.TemplateHash, deployment.Status.ServerCounts = hash, total(sets)
	return status.Conclude(ctx, r.Client, r.Recorder, before, deployment, status.ReadyOf(current), err)
}

func (r *MinecraftDeploymentReconciler) ensureCurrent(ctx context.Context, deployment *minecraftv1.MinecraftDeployment, hash string) (*minecraftv1.MinecraftServerSet, error) {
	set := &minecraftv1.MinecraftServerSet{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: deployment.Name + "-" + hash}}
	own := labels.Set{minecraftv1.DeploymentLabel: deployment.Name, minecraftv1.TemplateHashLabel: hash}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, set, func() error {
		// The set of a deleted deployment of this name is taken over with its players, if it is still there.
		if owner := metav1.GetControllerOf(set); owner != nil && owner.Name != deployment.Name {
			return status.False("NameTaken", "the MinecraftServerSet %s belongs to %s", set.Name, owner.Name).Err()
		}
		set.Labels = labels.Merge(set.Labels, own)
		set.Spec = minecraftv1.MinecraftServerSetSpec{Replicas: ptr.To(ptr.Deref(deployment.Spec.Replicas, 1)), Template: *deployment.Spec.Template.DeepCopy()}
		set.Spec.Template.Metadata.Labels = labels.Merge(set.Spec.Template.Metadata.Labels, own)
		return controllerutil.SetControllerReference(deployment, set, r.Client.Scheme())
	})
	return set, err
}

func (r *MinecraftDeploymentReconciler) shrinkOld(ctx context.Context, current *minecraftv1.MinecraftServerSet, sets []*minecraftv1.MinecraftServerSet) error {
	old := slices.DeleteFunc(slices.Clone(sets), func(s *minecraftv1.MinecraftServerSet) bool { return s.Name == current.Name })
	slices.SortFunc(old, func(a, b *minecraftv1.MinecraftServerSet) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	revisions := make([]revision, len(old))
	for i, set := range old {
		revisions[i] = revisionOf(set)
	}
	for i, replicas := range planRollout(revisionOf(current), revisions) {
		var err error
		switch set := old[i]; {
		case replicas != revisions[i].replicas:
			set.Spec.Replicas = &replicas
			err = r.Update(ctx, set)
		case replicas == 0 && set.Status.Replicas == 0 && set.Status.ObservedGeneration == set.Generation:
			err = r.Delete(ctx, set, client.Preconditions{ResourceVersion: &set.ResourceVersion})
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func revisionOf(set *minecraftv1.MinecraftServerSet) revision {
	return revision{replicas: ptr.Deref(set.Spec.Replicas, 1), ready: set.Status.Ready}
}

func total(sets []*minecraftv1.MinecraftServerSet) (counts minecraftv1.ServerCounts) {
	for _, set := range sets {
		counts.Replicas += set.Status.Replicas
		counts.Ready += set.Status.Ready
		counts.PlayerCount += set.Status.PlayerCount
		counts.MaxPlayers += set.Status.MaxPlayers
	}
	return counts
}
