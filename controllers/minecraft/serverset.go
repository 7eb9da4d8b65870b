package minecraft

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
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

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftserversets,verbs=list;watch
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftserversets/status;minecraftserversets/finalizers,verbs=update
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftservers,verbs=create;update

// MinecraftServerSetReconciler keeps the number of a set's servers. It never deletes one:
// it marks it as retiring, and the server goes when it is empty.
type MinecraftServerSetReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
}

// SetupWithManager registers the reconciler.
func (r *MinecraftServerSetReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&minecraftv1.MinecraftServerSet{}).Owns(&minecraftv1.MinecraftServer{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).Complete(r)
}

// Reconcile brings one MinecraftServerSet up to date.
func (r *MinecraftServerSetReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	set := &minecraftv1.MinecraftServerSet{}
	if err := r.Get(ctx, req.NamespacedName, set); err != nil || set.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	selector := labels.Set{minecraftv1.ServerSetLabel: set.Name}
	var list minecraftv1.MinecraftServerList
	if err := r.List(ctx, &list, client.InNamespace(set.Namespace), client.MatchingLabels(selector)); err != nil {
		return ctrl.Result{}, err
	}
	before, servers := set.DeepCopy(), controlledBy(set, list.Items)
	servers, err := r.scale(ctx, set, servers)

	set.Status.ObservedGeneration, set.Status.Selector, set.Status.ServerCounts = set.Generation, selector.String(), count(servers)
	return status.Conclude(ctx, r.Client, r.Recorder, before, set, setVerdict(set, servers), err)
}

// scale returns the set's servers, with those that it has just made.
func (r *MinecraftServerSetReconciler) scale(ctx context.Context, set *minecraftv1.MinecraftServerSet, servers []*minecraftv1.MinecraftServer) ([]*minecraftv1.MinecraftServer, error) {
	wanted := int(ptr.Deref(set.Spec.Replicas, 1))
	active := slices.DeleteFunc(slices.Clone(servers), (*minecraftv1.MinecraftServer).Retiring)
	slices.SortFunc(active, byValue)
	for i, server := range active {
		before := server.DeepCopy()
		if i < wanted {
			stamp(set, server)
		} else {
			metav1.SetMetaDataAnnotation(&server.ObjectMeta, minecraftv1.RetireAnnotation, "scale-down")
		}
		if !equality.Semantic.DeepEqual(before, server) {
			if err := r.Update(ctx, server); client.IgnoreNotFound(err) != nil {
				return servers, err
			}
		}
	}
	for _, name := range freeNames(set, servers, wanted-len(active)) {
		server := &minecraftv1.MinecraftServer{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: name}}
		stamp(set, server)
		if err := controllerutil.SetControllerReference(set, server, r.Client.Scheme()); err != nil {
			return servers, err
		}
		if err := r.Create(ctx, server); err != nil {
			return servers, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// byValue puts first the servers that it would hurt most to lose.
func byValue(a, b *minecraftv1.MinecraftServer) int {
	rank := func(s *minecraftv1.MinecraftServer) int {
		switch {
		case s.Status.Ready:
			return 0
		case s.Status.ReadyTime != nil:
			return 1
		default:
			return 2
		}
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Status.PlayerCount, a.Status.PlayerCount), cmp.Compare(a.Name, b.Name))
}

// freeNames returns the first n unused names of a fixed series. A pass that works from a stale
// cache picks the same names again, and so cannot overshoot.
func freeNames(set *minecraftv1.MinecraftServerSet, servers []*minecraftv1.MinecraftServer, n int) (free []string) {
	used := sets.New[string]()
	for _, server := range servers {
		used.Insert(server.Name)
	}
	for i := 0; len(free) < n; i++ {
		if name := set.Name + "-" + names.Hash(5, set.UID, i); !used.Has(name) {
			used.Insert(name)
			free = append(free, name)
		}
	}
	return free
}

// stamp writes the set's template on a server.
func stamp(set *minecraftv1.MinecraftServerSet, server *minecraftv1.MinecraftServer) {
	template := set.Spec.Template.DeepCopy()
	server.Labels = labels.Merge(labels.Merge(server.Labels, template.Metadata.Labels), labels.Set{minecraftv1.ServerSetLabel: set.Name})
	server.Annotations = labels.Merge(server.Annotations, template.Metadata.Annotations)
	// In a template, this mark would have the set make and retire servers without end.
	delete(server.Annotations, minecraftv1.RetireAnnotation)
	server.Spec = template.Spec
}

func count(servers []*minecraftv1.MinecraftServer) (counts minecraftv1.ServerCounts) {
	for _, server := range servers {
		counts.Replicas++
		counts.PlayerCount += server.Status.PlayerCount
		if server.Status.Ready && !server.Retiring() {
			counts.Ready++
			counts.MaxPlayers += server.Status.MaxPlayers
		}
	}
	return counts
}

func setVerdict(set *minecraftv1.MinecraftServerSet, servers []*minecraftv1.MinecraftServer) status.Verdict {
	ready, wanted := set.Status.Ready, ptr.Deref(set.Spec.Replicas, 1)
	if ready >= wanted {
		return status.True("ServersReady", "%d of %d servers are ready", ready, wanted)
	}
	cause := starting
	for _, server := range slices.SortedFunc(slices.Values(servers), byValue) {
		if verdict := status.ReadyOf(server); !verdict.OK && !server.Retiring() && verdict.Reason != "Pending" {
			cause = status.False(verdict.Reason, "%s: %s", server.Name, verdict.Message)
			break
		}
	}
	return status.False(cause.Reason, "%d of %d servers are ready; %s", ready, wanted, cause.Message)
}
