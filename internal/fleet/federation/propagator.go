package federation

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	schedulingv1 "skerry.dev/skerry/api/scheduling/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=types.kubefed.io,resources=*,verbs=get;list;watch;patch
// +kubebuilder:rbac:roleName=skerry-hub,groups=work.open-cluster-management.io,resources=manifestworks,verbs=list;watch;create;update;patch;delete
// +kubebuilder:rbac:roleName=skerry-hub,groups=scheduling.kubefed.io,resources=replicaschedulingpreferences,verbs=list;watch
// +kubebuilder:rbac:roleName=skerry-hub,groups=scheduling.kubefed.io,resources=replicaschedulingpreferences/status,verbs=update

const (
	// sourceIndex finds works by the key of their federated object.
	sourceIndex = "federatedSource"
	workers     = 4
	minBackoff  = 50 * time.Millisecond
	maxBackoff  = 30 * time.Second
	// A reconcile looks at every member, so with many of them it waits to answer many reports at once.
	statusDelayPerMember = 10 * time.Millisecond
	maxStatusDelay       = 2 * time.Second
)

// Propagator is the one controller of all federated kinds.
type Propagator struct {
	client    client.Client
	apiReader client.Reader
	dynamic   dynamic.Interface
	recorder  events.EventRecorder
	clock     clock.PassiveClock
	kinds     *kinds
	// servesPreferences is false on a hub that does not serve ReplicaSchedulingPreference.
	servesPreferences bool
	memberCount       atomic.Int64
	// hostnameRecords is nil on a hub that does not serve them.
	hostnameRecords client.Reader
	// sharedBackends is nil on a hub that does not serve them.
	sharedBackends client.Reader
	// worldHomes is held from reading the WorldHomes to changing one.
	worldHomes sync.Mutex
}

// NewPropagator adds the controller to mgr. It serves no kind until Serve is called.
func NewPropagator(
	mgr ctrl.Manager, dynamicClient dynamic.Interface, recorder events.EventRecorder, clock clock.PassiveClock,
) (*Propagator, error) {
	p := &Propagator{
		client:    mgr.GetClient(),
		apiReader: mgr.GetAPIReader(),
		dynamic:   dynamicClient,
		recorder:  recorder,
		clock:     clock,
	}
	p.kinds = &kinds{client: dynamicClient, onSynced: p.enqueueSources, statusDelay: p.statusDelay}
	indexer := mgr.GetFieldIndexer()
	if err := indexer.IndexField(context.Background(), &workv1.ManifestWork{}, sourceIndex, indexSource); err != nil {
		return nil, fmt.Errorf("indexing works by their source: %w", err)
	}
	if err := indexer.IndexField(context.Background(), &workv1.ManifestWork{}, needsIndex, indexNeeds); err != nil {
		return nil, fmt.Errorf("indexing works by their needs: %w", err)
	}

	everything := onChange(func(client.Object) { p.enqueueNamespace(metav1.NamespaceAll) })
	b := builder.TypedControllerManagedBy[key](mgr).
		Named("federated").
		WithOptions(controller.TypedOptions[key]{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[key](minBackoff, maxBackoff),
		}).
		WatchesRawSource(p.kinds).
		Watches(&workv1.ManifestWork{}, setup.Delayed(p.statusDelay, p.concernedBy)).
		Watches(&fleetv1.WorldHome{}, onChange(p.enqueueNeighbours)).
		Watches(&workv1.ManifestWork{}, everything, builder.WithPredicates(predicate.NewPredicateFuncs(isStandIn))).
		Watches(&fleetv1.FederationMember{}, everything)
	p.servesPreferences = setup.Serves(mgr, &schedulingv1.ReplicaSchedulingPreference{})
	if p.servesPreferences {
		b.Watches(&schedulingv1.ReplicaSchedulingPreference{}, handler.TypedEnqueueRequestsFromMapFunc(targetOf))
	}
	p.watchConfinement(b)
	p.watchHostnames(mgr, b)
	p.watchSharedBackends(mgr, b)
	return p, b.Complete(p)
}

// Serve sets the kinds to propagate. Objects of a disabled one are left alone, but can be deleted.
func (p *Propagator) Serve(operator *fleetv1.FederationOperator) {
	shared := settings{skipAdoption: operator.Spec.SkipAdoption, skipHost: operator.Spec.SelectorsSkipHost}
	p.kinds.serve(operator.Status.Types, shared)
}

// statusDelay is how long a change that only concerns a status can wait.
func (p *Propagator) statusDelay() time.Duration {
	return min(time.Duration(p.memberCount.Load())*statusDelayPerMember, maxStatusDelay)
}

// enqueueNamespace enqueues every federated object of a namespace, or of all, after the status delay.
func (p *Propagator) enqueueNamespace(namespace string) {
	p.kinds.enqueueNamespace(namespace, p.statusDelay())
}

// onChange calls a function that does its own enqueueing. An update calls it with the old object and the new.
func onChange(changed func(client.Object)) handler.TypedEventHandler[client.Object, key] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []key {
		changed(obj)
		return nil
	})
}

func indexSource(w client.Object) []string {
	return []string{w.GetAnnotations()[fleetv1.SourceAnnotation]}
}

func targetOf(_ context.Context, obj client.Object) []key {
	preference := obj.(*schedulingv1.ReplicaSchedulingPreference)
	return []key{{Kind: preference.Spec.TargetKind, Namespace: preference.Namespace, Name: preference.Name}}
}

// concernedBy returns a work's object, and those that may be waiting for the work.
func (p *Propagator) concernedBy(_ context.Context, w client.Object) []key {
	source, found := sourceIn(w)
	if !found {
		return nil
	}
	return append(p.kinds.waiters.take(source.Namespace), source)
}

// enqueueSources finds the works whose object went while nothing was watching its kind.
func (p *Propagator) enqueueSources(ctx context.Context, kind string) {
	var works workv1.ManifestWorkList
	if err := p.client.List(ctx, &works, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Listing works")
		return
	}
	for i := range works.Items {
		source, found := sourceIn(&works.Items[i])
		if found && source.Kind == kind {
			p.kinds.queue.Add(source)
		}
	}
}
