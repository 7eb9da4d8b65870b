package federation

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=types.kubefed.io,resources=*,verbs=get;list;watch;patch
// +kubebuilder:rbac:roleName=skerry-hub,groups=work.open-cluster-management.io,resources=manifestworks,verbs=list;watch;create;update;delete

const (
	sourceIndex = "federatedSource"
	workers     = 4
	maxBackoff  = 30 * time.Second
)

// Propagator is the one controller of all federated kinds.
type Propagator struct {
	client   client.Client
	live     client.Reader
	dynamic  dynamic.Interface
	recorder events.EventRecorder
	kinds    *kinds
}

// NewPropagator adds the controller to mgr. It serves no kind until Serve is called.
func NewPropagator(mgr ctrl.Manager, dynamicClient dynamic.Interface, recorder events.EventRecorder) (*Propagator, error) {
	p := &Propagator{client: mgr.GetClient(), live: mgr.GetAPIReader(), dynamic: dynamicClient, recorder: recorder}
	p.kinds = &kinds{client: dynamicClient, synced: p.wakeSources}
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &workv1.ManifestWork{}, sourceIndex, func(w client.Object) []string {
		return []string{w.GetAnnotations()[sourceAnnotation]}
	}); err != nil {
		return nil, err
	}
	everything := handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []key {
		p.kinds.wake(metav1.NamespaceAll)
		return nil
	})
	return p, builder.TypedControllerManagedBy[key](mgr).Named("federated").
		WithOptions(controller.TypedOptions[key]{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[key](50*time.Millisecond, maxBackoff),
		}).
		WatchesRawSource(p.kinds).
		Watches(&workv1.ManifestWork{}, handler.TypedEnqueueRequestsFromMapFunc(sourceOf)).
		Watches(&fleetv1.FederationMember{}, everything).
		Complete(p)
}

// Serve sets the kinds to propagate. Objects of a disabled one are left alone, but can be deleted.
func (p *Propagator) Serve(types []fleetv1.FederatedTypeStatus) { p.kinds.serve(types) }

func sourceOf(_ context.Context, w client.Object) []key {
	parts := strings.Split(w.GetAnnotations()[sourceAnnotation], "/")
	if len(parts) != 3 {
		return nil
	}
	return []key{{Kind: parts[0], Namespace: parts[1], Name: parts[2]}}
}

// wakeSources finds the works whose object went while nothing was watching its kind.
func (p *Propagator) wakeSources(ctx context.Context, kind string) {
	var works workv1.ManifestWorkList
	if err := p.client.List(ctx, &works, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Listing works")
	}
	for i := range works.Items {
		for _, source := range sourceOf(ctx, &works.Items[i]) {
			if source.Kind == kind {
				p.kinds.queue.Add(source)
			}
		}
	}
}
