package minecraft

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/gamepolicy"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=networking.k8s.io,resources=networkpolicies,verbs=list;watch;create;update;delete

// policyDelay lets one reconcile answer many new pods. No Java server listens that soon.
const policyDelay = time.Second

// NetworkPolicyReconciler closes the RCON of each namespace's games, and the game port of its backends, to all who do not need them.
// A request names only a namespace. The policies admit Skerry's agent, so the other reconcilers have to run in its pod.
type NetworkPolicyReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
}

// SetupWithManager registers the reconciler.
func (r *NetworkPolicyReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	itsNamespace := setup.Delayed(func() time.Duration { return policyDelay }, namespaceOf)
	serverChanged := predicate.Or(predicate.GenerationChangedPredicate{}, predicate.Funcs{UpdateFunc: givenBackendsChanged})
	b := setup.Controller(mgr).
		Named("minecraftnetworkpolicy").
		Watches(&corev1.Pod{}, itsNamespace, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(&minecraftv1.MinecraftServer{}, itsNamespace, builder.WithPredicates(serverChanged)).
		Watches(&networkingv1.NetworkPolicy{}, itsNamespace)
	watchInventory(mgr, b, itsNamespace)
	return b.WithOptions(setup.Workers(workers)).Complete(r)
}

func namespaceOf(_ context.Context, obj client.Object) []ctrl.Request {
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: obj.GetNamespace()}}}
}

// Reconcile brings the policies of one namespace up to date.
func (r *NetworkPolicyReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	servers, err := listServers(ctx, r, req.Namespace, labels.Everything())
	if err != nil {
		return ctrl.Result{}, err
	}
	games, pods, err := r.gamesIn(ctx, req.Namespace, servers)
	if err != nil {
		return ctrl.Result{}, err
	}
	var existing networkingv1.NetworkPolicyList
	if err := r.List(ctx, &existing, client.InNamespace(req.Namespace)); err != nil {
		return ctrl.Result{}, fmt.Errorf("listing the network policies: %w", err)
	}
	wanted := gamepolicy.For(req.Namespace, games, existing.Items)
	// A move's target has a server, and no game yet.
	if len(servers) > 0 {
		wanted = append(wanted, gamepolicy.ForStreams(req.Namespace, existing.Items)...)
	}
	log.FromContext(ctx).V(1).Info("Planned the network policies", "games", len(games), "policies", len(wanted))

	err = r.writePolicies(ctx, wanted, existing.Items)
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		// No successor can be made, so the old policies stay while the namespace's games drain.
		return ctrl.Result{}, nil
	}
	if apierrors.IsForbidden(err) && len(pods) > 0 {
		r.Recorder.Eventf(&pods[0], nil, corev1.EventTypeWarning, minecraftv1.ReasonNotProtected, "Protect",
			"RCON and backends in this namespace may be open to every pod: %v", err)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	// The old policies go last, so that no pod is without one in between.
	return ctrl.Result{}, r.prunePolicies(ctx, wanted, existing.Items)
}

// gamesIn also returns the games' pods, which are the cache's own.
func (r *NetworkPolicyReconciler) gamesIn(
	ctx context.Context, namespace string, servers []minecraftv1.MinecraftServer,
) ([]gamepolicy.Game, []corev1.Pod, error) {
	serverTypes := map[string]minecraftv1.ServerType{}
	for i := range servers {
		serverTypes[servers[i].Name] = servers[i].Spec.ServerType
	}

	listed, err := readListedBackends(ctx, r, namespace, servers)
	if err != nil {
		return nil, nil, err
	}

	var pods corev1.PodList
	ofGames := client.MatchingLabels{minecraftv1.RoleLabel: gamepod.RoleGame}
	if err := r.List(ctx, &pods, client.InNamespace(namespace), ofGames, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, fmt.Errorf("listing the games' pods: %w", err)
	}
	var games []gamepolicy.Game
	for i := range pods.Items {
		pod := &pods.Items[i]
		server := pod.Labels[minecraftv1.ServerLabel]
		// A pod that Skerry cannot read is not one that it made.
		ports, err := gamepod.PortsOf(pod, serverTypes[server])
		if err == nil && server != "" {
			proxies, isListed := listed[server]
			games = append(games, gamepolicy.Game{Labels: pod.Labels, Ports: ports, Listed: isListed, Proxies: proxies.UnsortedList()})
		}
	}
	return games, pods.Items, nil
}

func policyNamed(policies []networkingv1.NetworkPolicy, name string) *networkingv1.NetworkPolicy {
	for i := range policies {
		if policies[i].Name == name {
			return &policies[i]
		}
	}
	return nil
}

// writePolicies goes on after a failure, as each policy protects its own games.
func (r *NetworkPolicyReconciler) writePolicies(ctx context.Context, wanted, existing []networkingv1.NetworkPolicy) error {
	var errs []error
	for _, policy := range wanted {
		stored := policyNamed(existing, policy.Name)
		switch {
		case stored == nil:
			err := r.Create(ctx, &policy)
			errs = append(errs, client.IgnoreAlreadyExists(err))
		case gamepolicy.IsOwn(stored) && !equality.Semantic.DeepEqual(stored.Spec, policy.Spec):
			stored.Spec = policy.Spec
			errs = append(errs, r.Update(ctx, stored))
		}
	}
	return errors.Join(errs...)
}

func (r *NetworkPolicyReconciler) prunePolicies(ctx context.Context, wanted, existing []networkingv1.NetworkPolicy) error {
	var errs []error
	for _, policy := range existing {
		if !gamepolicy.IsOwn(&policy) || policyNamed(wanted, policy.Name) != nil {
			continue
		}
		err := r.Delete(ctx, &policy, ifUnchanged(&policy))
		if status.IgnoreStale(err) != nil {
			errs = append(errs, fmt.Errorf("deleting the network policy %s: %w", policy.Name, err))
		}
	}
	return errors.Join(errs...)
}
