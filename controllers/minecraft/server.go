package minecraft

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/requeue"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/hostnames"
	"skerry.dev/skerry/internal/version"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftservers,verbs=list;watch;delete
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftservers/status;minecraftservers/finalizers,verbs=update
// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=pods,verbs=get;list;watch;create;patch;delete

// MinecraftServerReconciler runs a server's pod, and reports what its status pings show.
// It must be able to reach pod addresses.
type MinecraftServerReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
	Clock    clock.PassiveClock
	// Image is the Skerry image that edits configurations and restores worlds.
	Image string

	apiReader client.Reader
	pinger    pinger
	moves     moveFollower
	commands  rconCommands
	transfers rconCommands
	access    accessApplier
	backends  backendsApplier
	tokens    forwardingTokens
	refusals  hostnames.Refusals
	routers   routerEntries
	// knownSecrets holds the Secrets that were lately found to exist, so that a fleet does not ask for each pod.
	knownSecrets *utilcache.Expiring
}

// SetupWithManager registers the reconciler. Servers are pinged as long as the manager leads.
func (r *MinecraftServerReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	r.apiReader = mgr.GetAPIReader()
	r.knownSecrets = utilcache.NewExpiring()
	r.transfers.check = checkTransfer
	// A player who was still logging in has missed the last one.
	r.transfers.repeats = true

	onSpecChange := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	onCordonChange := builder.WithPredicates(predicate.Funcs{UpdateFunc: cordonChanged})
	b := setup.Controller(mgr).
		For(&minecraftv1.MinecraftServer{}).
		WatchesRawSource(&r.pinger).
		WatchesRawSource(&r.moves).
		WatchesRawSource(&r.access).
		Watches(&policyv1.PodDisruptionBudget{}, handler.EnqueueRequestsFromMapFunc(serverOfBudget)).
		Watches(&minecraftv1.MinecraftCommand{}, handler.EnqueueRequestsFromMapFunc(heldServer)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(serverOfPod)).
		Watches(&minecraftv1.MinecraftStatefulSet{}, handler.EnqueueRequestsFromMapFunc(r.membersOfSet), onSpecChange).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(r.serversOnNode), onCordonChange)
	if err := r.refusals.Watch(mgr, b, &minecraftv1.MinecraftServer{}); err != nil {
		return err
	}
	if err := r.watchNetworks(mgr, b); err != nil {
		return err
	}
	return b.WithOptions(setup.Workers(serverWorkers)).Complete(r)
}

func serverOfPod(_ context.Context, pod client.Object) []ctrl.Request {
	if server, isHelper := gamepod.ServerOfHelper(pod); isHelper {
		return requestFor(pod, server)
	}
	return requestFor(pod, pod.GetLabels()[minecraftv1.ServerLabel])
}

func (r *MinecraftServerReconciler) uncached() client.Reader { return uncached(r.apiReader, r.Client) }

// serverScope is what the steps of one reconcile share.
type serverScope struct {
	observed
	req    ctrl.Request
	server *minecraftv1.MinecraftServer
	// before is the server as it is stored.
	before *minecraftv1.MinecraftServer
	// plan has no pod if there is a specErr, which says why none may be made.
	plan    gamepod.Plan
	specErr error
	// token is that of the namespace's forwarding secret, if the server has a mode. list is a running proxy's.
	token backends.Token
	list  backends.List
	// outOfReach are the names in the list whose servers have another secret.
	outOfReach []string
	// gameReady says whether the game is ready, going by its pod and its pings alone.
	gameReady status.Condition
	stop      stopPlan
	// worldInUse is true while a restore or a command has the world.
	worldInUse bool

	requeue requeue.Earliest
	// sleepWait and routerWait join requeue unless the server is being deleted.
	sleepWait, routerWait time.Duration
}

// Reconcile brings one MinecraftServer up to date.
func (r *MinecraftServerReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	server := &minecraftv1.MinecraftServer{}
	err := r.Get(ctx, req.NamespacedName, server)
	if apierrors.IsNotFound(err) {
		r.forget(req)
		return ctrl.Result{}, r.cleanUp(ctx, req.NamespacedName)
	}
	if err != nil {
		return ctrl.Result{}, fmt.Errorf("reading the server: %w", err)
	}
	if orphaning(server) {
		return finishDeletion(ctx, r.Client, server)
	}
	if err := restoreServerLabels(ctx, r.Client, server); err != nil {
		return reportError(ctx, r.Client, r.Recorder, server, err)
	}
	if err := addFinalizer(ctx, r.Client, server); err != nil {
		return reportError(ctx, r.Client, r.Recorder, server, err)
	}
	pod, err := r.gamePod(ctx, server)
	if err != nil {
		return reportError(ctx, r.Client, r.Recorder, server, err)
	}
	if beingDeleted(server) && (pod == nil || beingDeleted(pod)) {
		return finishDeletion(ctx, r.Client, server)
	}

	s := &serverScope{req: req, server: server, before: server.DeepCopy()}
	s.pod = pod
	s.plan, s.specErr = r.planPod(ctx, server, pod)
	if err := r.readNetwork(ctx, s); err != nil {
		return reportError(ctx, r.Client, r.Recorder, server, err)
	}
	r.observeGame(s)
	err = errors.Join(r.markForwarding(ctx, s), r.ensureToken(ctx, s), r.retireForSecret(ctx, s), r.reconcileGame(ctx, s))
	// The world keeps its host names whatever has become of the pod.
	err = errors.Join(err, r.markWorld(ctx, s))
	return r.updateStatus(ctx, s, err)
}

// forget drops what is kept in memory of a server that is gone.
func (r *MinecraftServerReconciler) forget(req ctrl.Request) {
	r.pinger.watch(req, nil, setup.Clock(r.Clock))
	r.moves.forget(req)
	r.commands.forget(req)
	r.transfers.forget(req)
	r.access.forget(req)
	r.backends.follow(req, nil)
	r.routers.forget(req.NamespacedName)
}

// planPod returns the pod that the server is to have, or why it must not get one. pod is its present one, or nil.
func (r *MinecraftServerReconciler) planPod(
	ctx context.Context, server *minecraftv1.MinecraftServer, pod *corev1.Pod,
) (gamepod.Plan, error) {
	planned, err := withGroupsBuilds(ctx, r, server)
	if err != nil {
		return gamepod.Plan{}, err
	}
	plan, err := gamepod.For(planned, version.Image(r.Image))
	if err != nil {
		return gamepod.Plan{}, err
	}
	if err := r.guardWorld(ctx, server, plan, pod); err != nil {
		return gamepod.Plan{}, err
	}
	return plan, nil
}

// observeGame fills in the scope and the server's status from the pod, its pings and the routers' entries.
func (r *MinecraftServerReconciler) observeGame(s *serverScope) {
	clock := setup.Clock(r.Clock)
	s.running = gamepod.Running(s.pod)
	s.outdated = s.pod != nil && gamepod.Outdated(s.pod, s.plan)
	s.now = clock.Now()
	s.ping = r.pinger.watch(s.req, s.running, clock)
	s.observeForwarding()
	r.reconcileAccess(s)
	r.reconcileBackends(s)
	s.gameReady = recordObserved(s.server, s.observed)
	s.recordPlay()
	gamepod.RecordConfigured(s.server, s.pod, s.plan)
	s.routerWait = r.routers.expire(s.server, s.now)
}

// reconcileGame decides whether a game is to run, and starts, drains or stops it.
func (r *MinecraftServerReconciler) reconcileGame(ctx context.Context, s *serverScope) error {
	downErr := r.reconcileWorld(ctx, s)
	s.decideStop()
	// Players need their disruption budget even while a restore fails.
	budgetErr := r.reconcileDisruptionBudget(ctx, s)
	if err := errors.Join(downErr, budgetErr); err != nil {
		return err
	}
	return r.reconcilePod(ctx, s)
}

// reconcileWorld sets s.down if no game is to run, and takes the server's part in a move.
func (r *MinecraftServerReconciler) reconcileWorld(ctx context.Context, s *serverScope) error {
	if !s.server.HasWorld() && !beingDeleted(s.server) {
		return r.reconcileAbsentWorld(ctx, s)
	}
	err := r.reconcileDowntime(ctx, s)
	if err != nil || beingDeleted(s.server) {
		return err
	}
	s.worldInUse = s.down != nil && *s.down != asleep && s.down.Reason != minecraftv1.ReasonStopped
	return r.reconcilePresentWorld(ctx, s)
}

// reconcileDowntime sets s.down if no game is to run. It carries a restore on, as that needs the game down.
func (r *MinecraftServerReconciler) reconcileDowntime(ctx context.Context, s *serverScope) error {
	server := s.server
	// A server whose spec is refused could not wake again.
	maySleep := s.gameReady.OK && s.specErr == nil
	sleeps, sleepWait := planSleep(server.Spec.Sleep, &server.Status.SleepStatus, maySleep, server.Occupied(), s.now)
	s.sleepWait = sleepWait
	if beingDeleted(server) {
		return nil
	}

	held, err := r.reconcileHold(ctx, s)
	s.down = held
	if held != nil || err != nil {
		return err
	}
	restoring, err := r.reconcileRestore(ctx, server, s.plan, s.pod)
	s.down = restoring
	if restoring != nil || err != nil {
		return err
	}
	switch {
	case server.Spec.Stopped:
		server.Status.SleepStatus = minecraftv1.SleepStatus{}
		s.down = ptr.To(status.False(minecraftv1.ReasonStopped, "spec.stopped is true"))
	case sleeps:
		s.down = ptr.To(asleep)
	}
	return nil
}

func (s *serverScope) decideStop() {
	s.stop = planStop(s.server, s.observed)
	s.requeue.After(s.stop.recheck)
	// The next pod has to undo what this one was configured with, so that is stored before this one goes.
	if s.outdated && !slices.Equal(s.before.Status.Configured, s.server.Status.Configured) {
		s.stop.deletePod = false
	}
}
