package minecraft

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftserversets,verbs=list;watch
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftserversets/status;minecraftserversets/finalizers,verbs=update
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftservers,verbs=create;patch

// maxCreations keeps a reconcile short, so that a mistyped number of replicas can be taken back.
const maxCreations = 500

// MinecraftServerSetReconciler keeps the number of a set's servers that are not in game. It marks
// those that it has too many as retiring, and each goes when it is empty.
type MinecraftServerSetReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder

	apiReader client.Reader
}

// SetupWithManager registers the reconciler.
func (r *MinecraftServerSetReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	r.apiReader = mgr.GetAPIReader()
	itself := func(_ context.Context, set client.Object) []ctrl.Request { return requestFor(set, set.GetName()) }
	return setup.Controller(mgr).
		For(&minecraftv1.MinecraftServerSet{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&minecraftv1.MinecraftServerSet{}, batched(itself)).
		Watches(&minecraftv1.MinecraftServer{}, batched(namedByLabel(minecraftv1.ServerSetLabel))).
		WithOptions(setup.Workers(workers)).
		Complete(setup.OnlyReadable[minecraftv1.MinecraftServerSet](mgr, r))
}

// Reconcile brings one MinecraftServerSet up to date.
func (r *MinecraftServerSetReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	set := &minecraftv1.MinecraftServerSet{}
	if err := r.Get(ctx, req.NamespacedName, set); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := addLabels(ctx, r.Client, set, revisionLabels(set)); err != nil {
		return reportError(ctx, r.Client, r.Recorder, set, err)
	}
	if err := addFinalizer(ctx, r.Client, set); err != nil {
		return reportError(ctx, r.Client, r.Recorder, set, err)
	}
	own := labels.Set{minecraftv1.ServerSetLabel: set.Name}
	servers, err := serversOf(ctx, r.Client, r.apiReader, set, own)
	if err != nil {
		return reportError(ctx, r.Client, r.Recorder, set, err)
	}
	if beingDeleted(set) {
		return r.finalize(ctx, set, servers)
	}

	before := set.DeepCopy()
	created, err := r.reconcileServers(ctx, set, newServerTemplate(set.Spec.Template, own), servers)
	set.Status.Selector = own.String()
	ready := summarizeServers(set, servers, created)
	return status.Update(ctx, r.Client, r.Recorder, before, set, ready, err)
}

// reconcileServers retires, updates and creates servers. It returns how many it created, or 0 if a write failed.
func (r *MinecraftServerSetReconciler) reconcileServers(
	ctx context.Context, set *minecraftv1.MinecraftServerSet, template serverTemplate, servers []*minecraftv1.MinecraftServer,
) (created int32, err error) {
	surplus, missing := planScale(servers, int(ptr.Deref(set.Spec.Replicas, 1)))
	log.FromContext(ctx).V(1).Info("Planned the set's servers", "surplus", len(surplus), "missing", missing)

	var writes []func() error
	for _, server := range surplus {
		writes = append(writes, func() error { return retireSurplus(ctx, r.Client, server) })
	}
	if len(surplus) == 0 {
		for _, server := range servers {
			// Retiring servers get the template too, for its drain timeout.
			takesTemplate := !server.Claimed() || server.Retiring()
			switch {
			case takesTemplate && !template.isAppliedTo(server):
				writes = append(writes, func() error { return r.updateServer(ctx, server, template.applyTo) })
			case template.hasOtherLists(server):
				writes = append(writes, func() error { return r.updateServer(ctx, server, template.applyListsTo) })
			}
		}
	}
	taken := func(name string) bool { return r.nameTaken(ctx, set, name) }
	newNames := freeNames(set, servers, min(missing, maxCreations), taken)
	for _, name := range newNames {
		writes = append(writes, func() error { return template.createServer(ctx, r.Client, set, name) })
	}
	if err := inParallel(writes); err != nil {
		return 0, err
	}
	return int32(len(newNames)), nil
}

// planScale returns the servers to retire and the number to create, for wanted that are neither in game nor retiring.
func planScale(servers []*minecraftv1.MinecraftServer, wanted int) (surplus []*minecraftv1.MinecraftServer, missing int) {
	var pool []*minecraftv1.MinecraftServer
	for _, server := range servers {
		if server.Retiring() || server.Claimed() {
			continue
		}
		if status.ReadyOf(server).Reason == minecraftv1.ReasonPodLost {
			surplus = append(surplus, server)
		} else {
			pool = append(pool, server)
		}
	}
	if len(pool) <= wanted {
		return surplus, wanted - len(pool)
	}
	slices.SortFunc(pool, mostValuableFirst)
	return append(surplus, pool[wanted:]...), 0
}

func (r *MinecraftServerSetReconciler) updateServer(
	ctx context.Context, cached *minecraftv1.MinecraftServer, edit func(*minecraftv1.MinecraftServer),
) error {
	server := cached.DeepCopy()
	err := patch.Locked(ctx, r.Client, server, func() { edit(server) })
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating %s: %w", server.Name, err)
	}
	return nil
}

// nameTaken is true for the name of a server that is not the set's, and for that of a pod which has yet to go.
func (r *MinecraftServerSetReconciler) nameTaken(ctx context.Context, set *minecraftv1.MinecraftServerSet, name string) bool {
	// A synced cache fails only if there is no such object.
	key := keyBeside(set, name)
	server := &minecraftv1.MinecraftServer{}
	if err := r.Get(ctx, key, server); err == nil {
		return !metav1.IsControlledBy(server, set)
	}
	pod := &corev1.Pod{}
	if err := r.Get(ctx, key, pod); err == nil {
		return beingDeleted(pod) || metav1.GetControllerOfNoCopy(pod) == nil
	}
	return false
}

// freeNames returns the first n unused names of a fixed series. A reconcile that works from a stale
// cache picks the same names again, and so cannot overshoot.
func freeNames(set *minecraftv1.MinecraftServerSet, servers []*minecraftv1.MinecraftServer, n int, taken func(string) bool) []string {
	used := namesOf(servers)
	var free []string
	for i := 0; len(free) < n; i++ {
		name := set.Name + "-" + names.Hash(5, set.UID, i)
		if used.Has(name) || taken(name) {
			continue
		}
		used.Insert(name)
		free = append(free, name)
	}
	return free
}

// summarizeServers counts the servers in the set's status, with those just created, and says whether the set is ready.
func summarizeServers(set *minecraftv1.MinecraftServerSet, servers []*minecraftv1.MinecraftServer, created int32) status.Condition {
	s := &set.Status
	s.ObservedGeneration = set.Generation
	s.ServerCounts = countServers(servers)
	s.Replicas += created
	if s.Ready+s.Ingame > 0 {
		s.Proven = true
	}
	ready := groupCondition(s.Ready, ptr.Deref(set.Spec.Replicas, 1), servers)
	return unlessRefused(set.Spec.Template, ready)
}

// growing says whether a set has servers still to make, and nothing in its way.
func growing(set *minecraftv1.MinecraftServerSet) bool {
	return set.Status.Replicas < ptr.Deref(set.Spec.Replicas, 1) && status.ReadyOf(set).Reason == minecraftv1.ReasonStarting
}
