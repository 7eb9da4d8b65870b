package minecraft

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/hostnames"
	"skerry.dev/skerry/internal/minecraft/sidecar"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=sharedbackends,verbs=list;watch

// watchNetworks makes b reconcile the servers that a forwarding secret is for, and the proxies whose lists may have changed.
func (r *MinecraftServerReconciler) watchNetworks(mgr ctrl.Manager, b *builder.Builder) error {
	r.backends.attach = func(pod *corev1.Pod, container string) sidecar.Console {
		return sidecar.Attach(mgr.GetConfig(), pod, container)
	}
	b.WatchesRawSource(&r.backends)
	proxies := batched(r.serversWith(hasBackends))
	watchInventory(mgr, b, proxies)
	b.Watches(&minecraftv1.MinecraftServer{}, proxies, builder.WithPredicates(secretInUseChanged))
	return r.tokens.watch(mgr, b, r.serversWith(hasMode))
}

// watchInventory passes on the changes to what proxies choose from.
func watchInventory(mgr ctrl.Manager, b *builder.Builder, changed handler.EventHandler) {
	claimChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return claimOf(e.ObjectOld) != claimOf(e.ObjectNew) }}
	edited := predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
	// The servers of a fleet come and go all the time, and are listed under its name.
	notInFleet := predicate.NewPredicateFuncs(func(obj client.Object) bool {
		return obj.GetLabels()[minecraftv1.ServerSetLabel] == "" || claimOf(obj) != ""
	})
	matters := predicate.Or(predicate.And(edited, notInFleet), predicate.And(claimChanged, onlyUpdates))
	for _, kind := range hostnames.Kinds() {
		b.Watches(kind, changed, builder.WithPredicates(matters))
	}
	if setup.Serves(mgr, &minecraftv1.SharedBackend{}) {
		b.Watches(&minecraftv1.SharedBackend{}, changed)
	}
}

var onlyUpdates = predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
}

// claimOf names the claim that holds a server. It is empty for any other object.
func claimOf(obj client.Object) string {
	server, isServer := obj.(*minecraftv1.MinecraftServer)
	if !isServer || !server.Claimed() {
		return ""
	}
	return server.Claim().Name
}

func hasBackends(server *minecraftv1.MinecraftServer) bool { return len(server.Spec.Backends) > 0 }

// serversWith maps an object to those servers of its namespace that pass the test.
func (r *MinecraftServerReconciler) serversWith(test func(*minecraftv1.MinecraftServer) bool) handler.MapFunc {
	return func(ctx context.Context, obj client.Object) []ctrl.Request {
		servers, err := listServers(ctx, r, obj.GetNamespace(), labels.Everything())
		if err != nil {
			log.FromContext(ctx).V(1).Info("Passing over a change", "cause", err)
			return nil
		}
		var requests []ctrl.Request
		for i := range servers {
			if test(&servers[i]) {
				requests = append(requests, requestFor(obj, servers[i].Name)...)
			}
		}
		return requests
	}
}

// readNetwork fills in the namespace's token, and a proxy's list.
func (r *MinecraftServerReconciler) readNetwork(ctx context.Context, s *serverScope) error {
	if !hasMode(s.server) {
		return nil
	}
	token, err := r.tokens.current(ctx, r.uncached(), s.server.Namespace)
	if err != nil {
		return err
	}
	s.token = token
	if !hasBackends(s.server) || !gamepod.TakesBackends(s.pod) {
		return nil
	}
	inventory, err := backends.Read(ctx, r, s.server.Namespace)
	if err != nil {
		return err
	}
	s.list = inventory.ListBehind(gamepod.ModeOf(s.pod), s.server.Spec.Backends)
	servers, err := listServers(ctx, r, s.server.Namespace, labels.Everything())
	if err != nil {
		return err
	}
	s.outOfReach = s.namesWithOtherSecret(servers)
	return nil
}

// reconcileBackends has a proxy given its list, and reports how that stands. It sets s.withheld while a new game lacks it.
func (r *MinecraftServerReconciler) reconcileBackends(s *serverScope) {
	server := s.server
	result := r.backends.follow(s.req, s.backendsJob())
	sameRun := s.running != nil && s.running.ID() == server.Status.Run
	if !sameRun {
		server.Status.Backends = nil
	}
	if !hasBackends(server) {
		meta.RemoveStatusCondition(&server.Status.Conditions, minecraftv1.ConditionBackendsApplied)
		return
	}

	hasList := result != nil && result.err == nil
	if hasList {
		server.Status.Backends = s.list.Names()
	}
	applied := backendsCondition(s.list, s.outOfReach, result)
	wasReady := sameRun && server.Status.ReadyTime != nil
	stored := meta.FindStatusCondition(server.Status.Conditions, minecraftv1.ConditionBackendsApplied)
	// An agent that has just started hands the list over again, and meanwhile the stored condition stands.
	unchanged := stored != nil && stored.ObservedGeneration == server.Generation && slices.Equal(server.Status.Backends, s.list.Names())
	storedStands := result == nil && wasReady && unchanged
	if !storedStands {
		status.Set(server, minecraftv1.ConditionBackendsApplied, applied)
	}
	switch {
	case wasReady || hasList || s.withheld != nil:
	case result == nil:
		s.withheld = ptr.To(starting)
	default:
		s.withheld = ptr.To(status.False(minecraftv1.ReasonReloadFailed, "nobody is sent here yet: %s", applied.Message))
	}
}

// backendsJob is nil while there is no proxy that could take a list.
func (s *serverScope) backendsJob() *backendsJob {
	server := s.server
	if !hasBackends(server) || !gamepod.TakesBackends(s.pod) {
		return nil
	}
	if s.running == nil || s.ping.answer == nil || server.Status.ForwardingID == "" {
		return nil
	}
	orders := sidecar.Orders{
		Namespace:   server.Namespace,
		Proxy:       server.Name,
		Run:         s.running.ID(),
		Routers:     backends.Routers(),
		Names:       s.list.Names(),
		Fallback:    s.list.Fallback,
		ForcedHosts: s.list.ForcedHosts,
	}
	// A proxy with an earlier secret keeps that one's token.
	if s.token.ID() == server.Status.ForwardingID {
		orders.Token = string(s.token)
	}
	return &backendsJob{pod: s.pod, orders: orders}
}

// ensureToken makes the secret for a proxy that needs a token, and whose pod does not read one.
func (r *MinecraftServerReconciler) ensureToken(ctx context.Context, s *serverScope) error {
	if !gamepod.TakesBackends(s.pod) || s.server.Status.ForwardingID != "" || beingDeleted(s.server) {
		return nil
	}
	return r.ensurePrerequisites(ctx, s.server, gamepod.Plan{Forwarding: true})
}

// backendsCondition takes nil for a list that has yet to be handed over.
func backendsCondition(list backends.List, outOfReach []string, result *backendsResult) status.Condition {
	if result == nil {
		return status.False(minecraftv1.ReasonBackendsPending,
			"the list is applied once a proxy that was started with backends answers, and the Secret %s has the key %q",
			gamepod.ForwardingSecret, gamepod.ForwardingKey)
	}
	passedOver := slices.Concat(list.PassedOver, result.shadowed)
	switch {
	case result.err != nil:
		return status.False(minecraftv1.ReasonReloadFailed, "the proxy has not taken its backends, which is tried again: %v", result.err)
	case len(outOfReach) > 0:
		return status.False(minecraftv1.ReasonBackendsPassedOver,
			"no player gets to %s, whose servers have another forwarding secret than the proxy: whichever has the earlier one "+
				"restarts once it is empty, so give it a drainTimeout, or move its players",
			strings.Join(outOfReach[:min(len(outOfReach), maxRefusalsShown)], ", "))
	case len(passedOver) > 0:
		shown := passedOver[:min(len(passedOver), maxRefusalsShown)]
		return status.False(minecraftv1.ReasonBackendsPassedOver,
			"the proxy has its backends, but for %d passed over: %s", len(passedOver), strings.Join(shown, "; "))
	case len(list.Entries) == 0:
		return status.False(minecraftv1.ReasonNoBackends,
			"backends selects nothing: put its labels into the metadata of the workloads themselves, and not of their templates")
	}
	return status.True(minecraftv1.ReasonBackendsApplied, "the proxy has all its backends, %d now", len(list.Entries))
}
