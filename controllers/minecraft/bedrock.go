package minecraft

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/bedrock"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=services,verbs=list;watch;create;update;delete
// +kubebuilder:rbac:roleName=skerry-agent,groups=discovery.k8s.io,resources=endpointslices,verbs=list;watch;create;update;delete

// BedrockReconciler gives each workload that has spec.bedrock a Service, and writes its status.bedrock and its condition BedrockReady.
// A request names a workload of any kind.
type BedrockReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder

	apiReader client.Reader
}

// SetupWithManager registers the reconciler.
func (r *BedrockReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	r.apiReader = mgr.GetAPIReader()
	b := setup.Controller(mgr).Named("minecraftbedrock")
	for _, kind := range append(workloadKinds(), &corev1.Pod{}) {
		b = b.Watches(kind, batched(outermostWorkload))
	}
	return b.Watches(&corev1.Service{}, batched(bedrockOwner)).
		Watches(&discoveryv1.EndpointSlice{}, batched(bedrockOwner)).
		WithOptions(setup.Workers(workers)).
		Complete(r)
}

func outermostWorkload(_ context.Context, obj client.Object) []ctrl.Request {
	// A game's pod has its server's name.
	return requestFor(obj, bedrock.WorkloadOf(obj.GetLabels(), bedrock.Workload{Name: obj.GetName()}).Name)
}

func bedrockOwner(_ context.Context, obj client.Object) []ctrl.Request {
	owner := bedrockController(obj)
	if owner == nil {
		return nil
	}
	return requestFor(obj, owner.Name)
}

// Reconcile brings the workloads of one name up to date. Only one of them can have the Service.
func (r *BedrockReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	workloads, err := bedrockWorkloads(ctx, r, req.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	existing, err := r.existingObjects(ctx, req.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	errs := []error{r.deleteAbandoned(ctx, req.Name, workloads, existing)}
	for _, workload := range workloads {
		errs = append(errs, r.reconcileWorkload(ctx, workload, existing))
	}
	return ctrl.Result{}, errors.Join(errs...)
}

func (r *BedrockReconciler) reconcileWorkload(ctx context.Context, workload bedrockWorkload, existing bedrockObjects) error {
	isKnown := meta.FindStatusCondition(*workload.object.StatusConditions(), minecraftv1.ConditionBedrockReady) != nil
	concerned := workload.wanted != nil || isKnown || len(existing.controlledBy(workload.object)) > 0
	if !concerned || workload.unreadable || orphaning(workload.object) {
		return nil
	}
	games, err := workload.games(ctx, r)
	if err != nil {
		return err
	}
	byPort := games.ByPort()
	service, syncErr := r.syncService(ctx, workload, byPort, existing)
	syncErr = status.Lasting(string(workload.object.GetUID())+bedrock.Role, syncErr)
	if status.IsStale(syncErr) {
		return syncErr
	}

	before := workload.object.DeepCopyObject().(status.Object)
	workload.recordStatus(service, games, syncErr)
	writeErr := status.Write(ctx, r.Client, before, workload.object)
	if writeErr == nil {
		status.Announce(ctx, nil, workload.object, *before.StatusConditions(), *workload.object.StatusConditions())
	}
	return errors.Join(syncErr, status.IgnoreStale(writeErr))
}

// recordStatus takes a service that is nil if there is none.
func (w bedrockWorkload) recordStatus(service *corev1.Service, games bedrock.Games, syncErr error) {
	if w.wanted == nil {
		*w.status = minecraftv1.BedrockStatus{}
		meta.RemoveStatusCondition(w.object.StatusConditions(), minecraftv1.ConditionBedrockReady)
		return
	}
	w.status.BedrockBuilds = games.Builds(w.status.BedrockBuilds)
	w.status.Address = ""
	ready := status.False(minecraftv1.ReasonNoAddress, "its Service is being replaced")
	if service != nil {
		port := w.wanted.PublicPort()
		joinable := games.ByPort()[port].Joinable()
		w.status.Address = bedrock.Address(service, port, joinable)
		ready = w.condition(service, len(joinable) > 0)
	}
	status.Set(w.object, minecraftv1.ConditionBedrockReady, ready.Or(syncErr))
}

func (w bedrockWorkload) condition(service *corev1.Service, hasJoinable bool) status.Condition {
	cause := bedrock.WhyNoTraffic(service, hasJoinable)
	if cause != "" {
		return status.False(minecraftv1.ReasonNoAddress, "the Service %s carries no traffic: %s", service.Name, cause)
	}
	if hasJoinable {
		return status.True(minecraftv1.ReasonPublished, "players join at %s", w.status.Address)
	}
	ready := status.ReadyOf(w.object)
	switch {
	case ready.Reason == minecraftv1.ReasonAsleep:
		cause = `it sleeps, and they cannot wake it: run "skerry mc wake", or remove sleep`
	case ready.OK:
		cause = "each is asleep, draining, in game, or yet to restart with these settings"
	default:
		cause = ready.Message
	}
	return status.False(minecraftv1.ReasonNoOpenServer, "no server takes Bedrock players: %s", cause)
}
