package minecraft

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/requeue"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/history"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftdeployments,verbs=list;watch
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftdeployments/status;minecraftdeployments/finalizers,verbs=update
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftserversets,verbs=create;update;delete

const defaultHistoryLimit = 5

// MinecraftDeploymentReconciler keeps one MinecraftServerSet for each revision of a deployment,
// and moves the replicas to the newest.
type MinecraftDeploymentReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
	Clock    clock.PassiveClock

	apiReader client.Reader
	refusals  hostnames.Refusals
}

// SetupWithManager registers the reconciler.
func (r *MinecraftDeploymentReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	r.apiReader = mgr.GetAPIReader()
	b := setup.Controller(mgr).
		For(&minecraftv1.MinecraftDeployment{}).
		Watches(&minecraftv1.MinecraftServerSet{}, handler.EnqueueRequestsFromMapFunc(namedByLabel(minecraftv1.DeploymentLabel)))
	if err := r.refusals.Watch(mgr, b, &minecraftv1.MinecraftDeployment{}); err != nil {
		return err
	}
	return b.WithOptions(setup.Workers(workers)).Complete(setup.OnlyReadable[minecraftv1.MinecraftDeployment](mgr, r))
}

// deploymentScope is what the steps of one reconcile share.
type deploymentScope struct {
	deployment *minecraftv1.MinecraftDeployment
	// sets are newest first. From planSets on, the first is the current one, which may have yet to be stored.
	sets []*minecraftv1.MinecraftServerSet
	// replicas is what the sets are to have in all, which is none while the deployment sleeps.
	replicas int32
	// sizes has the replicas that each of the sets gets now.
	sizes   []int32
	requeue requeue.Earliest
}

// Reconcile brings one MinecraftDeployment up to date.
func (r *MinecraftDeploymentReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	deployment := &minecraftv1.MinecraftDeployment{}
	if err := r.Get(ctx, req.NamespacedName, deployment); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if beingDeleted(deployment) {
		return r.finalize(ctx, deployment)
	}
	if err := addFinalizer(ctx, r.Client, deployment); err != nil {
		return reportError(ctx, r.Client, r.Recorder, deployment, err)
	}
	sets, err := r.setsOf(ctx, deployment)
	if err != nil {
		return reportError(ctx, r.Client, r.Recorder, deployment, err)
	}

	before := deployment.DeepCopy()
	s := &deploymentScope{deployment: deployment, sets: sets}
	s.recordCounts()
	refusal := refuseRoutedBackends(deployment.Spec.Hostnames, deployment.Spec.Template.Spec.ConfigurationMode)
	if refusal != nil && len(sets) == 0 {
		return status.Update(ctx, r.Client, r.Recorder, before, deployment, status.Condition{}, refusal)
	}
	s.planReplicas(setup.Clock(r.Clock).Now())
	s.planSets(deployment.Spec.Paused || refusal != nil)
	err = r.reconcileSets(ctx, s)
	s.recordRevision()

	ready := r.refusals.CheckReady(ctx, deployment, rolloutCondition(deployment, s.sets[0]))
	result, err := status.Update(ctx, r.Client, r.Recorder, before, deployment, ready, cmp.Or(err, refusal))
	return s.requeue.Result(result, err)
}

// setsOf returns the deployment's sets, newest first. It adopts those that have no owner, with their players.
func (r *MinecraftDeploymentReconciler) setsOf(
	ctx context.Context, deployment *minecraftv1.MinecraftDeployment,
) ([]*minecraftv1.MinecraftServerSet, error) {
	sets, err := history.Of(ctx, r, deployment)
	if err != nil {
		return nil, err
	}
	for _, set := range sets {
		if metav1.GetControllerOfNoCopy(set) != nil {
			continue
		}
		if err := adopt(ctx, r.Client, r.apiReader, deployment, set); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func (s *deploymentScope) recordCounts() {
	var counts minecraftv1.ServerCounts
	for _, set := range s.sets {
		counts.Replicas += set.Status.Replicas
		counts.Ready += set.Status.Ready
		counts.Ingame += set.Status.Ingame
		counts.Occupied += set.Status.Occupied
		counts.PlayerCount += set.Status.PlayerCount
		counts.MaxPlayers += set.Status.MaxPlayers
	}
	deployment := s.deployment
	deployment.Status.ObservedGeneration = deployment.Generation
	deployment.Status.ServerCounts = counts
	deployment.Status.Selector = labels.Set{minecraftv1.DeploymentLabel: deployment.Name}.String()
}

func (s *deploymentScope) planReplicas(now time.Time) {
	deployment := s.deployment
	couldWake := gamepod.Refusal(deployment.Spec.Template.Spec) == nil
	maySleep := deployment.Status.Ready > 0 && couldWake
	occupied := deployment.Status.Occupied > 0
	sleeps, sleepWait := planSleep(deployment.Spec.Sleep, &deployment.Status.SleepStatus, maySleep, occupied, now)
	s.requeue.After(sleepWait)
	s.replicas = ptr.Deref(deployment.Spec.Replicas, 1)
	if sleeps {
		s.replicas = 0
	}
}

// planSets plans one step of a rollout. A paused deployment gets no new set, unless it has none.
func (s *deploymentScope) planSets(paused bool) {
	bounds := boundsOf(s.deployment.Spec.Strategy, s.replicas)
	if paused && len(s.sets) > 0 {
		s.sizes = planPaused(bounds, revisionsOf(s.sets))
		return
	}
	s.sets = withCurrentSet(s.deployment, s.sets)
	revisions := revisionsOf(s.sets)
	currentSize, oldSizes := planRollout(bounds, revisions[0], revisions[1:])
	s.sizes = append([]int32{currentSize}, oldSizes...)
}

func revisionsOf(sets []*minecraftv1.MinecraftServerSet) []revision {
	revisions := make([]revision, len(sets))
	for i, set := range sets {
		revisions[i] = revision{
			replicas: ptr.Deref(set.Spec.Replicas, 1),
			ready:    set.Status.Ready,
			proven:   set.Status.Proven,
		}
	}
	return revisions
}

// withCurrentSet puts the set of the deployment's template first. If there is none, it adds one that has yet to be stored.
func withCurrentSet(
	deployment *minecraftv1.MinecraftDeployment, sets []*minecraftv1.MinecraftServerSet,
) []*minecraftv1.MinecraftServerSet {
	current := newSet(deployment)
	var old []*minecraftv1.MinecraftServerSet
	for _, set := range sets {
		if set.Name == current.Name {
			current = set
		} else {
			old = append(old, set)
		}
	}
	return append([]*minecraftv1.MinecraftServerSet{current}, old...)
}

// newSet returns an empty set for the deployment's template.
func newSet(deployment *minecraftv1.MinecraftDeployment) *minecraftv1.MinecraftServerSet {
	hash := history.Hash(deployment.Spec.Template)
	own := labels.Set{minecraftv1.DeploymentLabel: deployment.Name, minecraftv1.TemplateHashLabel: hash}
	template := deployment.Spec.Template.DeepCopy()
	template.Metadata.Labels = labels.Merge(template.Metadata.Labels, own)
	return &minecraftv1.MinecraftServerSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:  deployment.Namespace,
			Name:       deployment.Name + "-" + hash,
			Labels:     own,
			Finalizers: []string{minecraftv1.DrainFinalizer},
		},
		Spec: minecraftv1.MinecraftServerSetSpec{Replicas: ptr.To[int32](0), Template: *template},
	}
}

// reconcileSets gives the sets their sizes, and deletes the empty ones beyond the history limit.
func (r *MinecraftDeploymentReconciler) reconcileSets(ctx context.Context, s *deploymentScope) error {
	current := s.sets[0]
	log.FromContext(ctx).V(1).Info("Planned the sets' sizes, newest first", "currentSet", current.Name, "sizes", s.sizes)
	number := history.Number(current)
	if len(s.sets) > 1 {
		number = max(number, history.Number(s.sets[1])+1)
	}
	// The current set is written first: if its copy in the cache was stale, so is the plan.
	if err := r.writeSet(ctx, s.deployment, current, s.sizes[0], number); err != nil {
		return err
	}

	historyLimit := ptr.Deref(s.deployment.Spec.RevisionHistoryLimit, defaultHistoryLimit)
	var emptySets int32
	for i := 1; i < len(s.sets); i++ {
		set := s.sets[i]
		if s.sizes[i] != 0 || !isEmptySet(set) {
			if err := r.writeSet(ctx, s.deployment, set, s.sizes[i], history.Number(set)); err != nil {
				return err
			}
			continue
		}
		emptySets++
		if emptySets <= historyLimit {
			continue
		}
		err := r.Delete(ctx, set, ifUnchanged(set))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the old set %s: %w", set.Name, err)
		}
	}
	return nil
}

// isEmptySet is true for a set that neither has a server nor is about to.
func isEmptySet(set *minecraftv1.MinecraftServerSet) bool {
	specObserved := set.Status.ObservedGeneration == set.Generation
	return ptr.Deref(set.Spec.Replicas, 1) == 0 && set.Status.Replicas == 0 && specObserved
}

func (r *MinecraftDeploymentReconciler) writeSet(
	ctx context.Context, deployment *minecraftv1.MinecraftDeployment, set *minecraftv1.MinecraftServerSet, replicas int32, number int64,
) error {
	before := set.DeepCopy()
	set.Spec.Replicas = &replicas
	set.Spec.Template.Spec.Drain = deployment.Spec.Template.Spec.Drain
	set.Spec.Template.Spec.Access = deployment.Spec.Template.Spec.Access
	set.Spec.Template.Spec.FollowBackends(&deployment.Spec.Template.Spec)
	annotate(set, minecraftv1.RevisionAnnotation, strconv.FormatInt(max(number, 1), 10))
	// The set of a deleted deployment of this name is taken over with its players, if it is still there.
	if err := controllerutil.SetControllerReference(deployment, set, r.Client.Scheme()); err != nil {
		return status.False(skerrymeta.ReasonNameTaken, "%v", err).Err()
	}
	if set.UID == "" {
		return r.Create(ctx, set)
	}
	if equality.Semantic.DeepEqual(before, set) {
		return nil
	}
	if err := r.Update(ctx, set); err != nil {
		return fmt.Errorf("updating the set %s: %w", set.Name, err)
	}
	if was := ptr.Deref(before.Spec.Replicas, 1); was != replicas {
		log.FromContext(ctx).Info("Scaled a set", "set", set.Name, "from", was, "to", replicas)
	}
	return nil
}

func (s *deploymentScope) recordRevision() {
	current := s.sets[0]
	s.deployment.Status.TemplateHash = current.Labels[minecraftv1.TemplateHashLabel]
	s.deployment.Status.Revision = history.Number(current)
	s.deployment.Status.Updated = current.Status.Ready
}

func rolloutCondition(deployment *minecraftv1.MinecraftDeployment, current *minecraftv1.MinecraftServerSet) status.Condition {
	s := &deployment.Status
	wanted := ptr.Deref(deployment.Spec.Replicas, 1)
	setReady := status.ReadyOf(current)
	setHasAll := ptr.Deref(current.Spec.Replicas, 1) == wanted
	switch {
	case s.Asleep:
		return asleep
	case deployment.Spec.Paused && s.Ready >= wanted:
		return status.True(minecraftv1.ReasonPaused, "%d of %d servers are ready; spec.paused holds any rollout", s.Ready, wanted)
	case setHasAll || !setReady.OK:
		return setReady
	}
	return status.False(minecraftv1.ReasonRollingOut, "%d of %d servers are updated and ready", s.Updated, wanted)
}
