package work

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"skerry.dev/skerry/internal/apply"
)

// watches wakes a work when one of its objects changes, and serves those objects from memory.
// It watches a kind only while some work has an object of it, and then only the labelled objects.
type watches struct {
	client dynamic.Interface

	mu        sync.Mutex
	ctx       context.Context //nolint:containedctx // Watches start later than Start, and end with it.
	queue     workqueue.TypedInterface[reconcile.Request]
	kinds     map[schema.GroupVersionResource]*kindWatch
	following map[reconcile.Request]sets.Set[apply.Ref]
}

type kindWatch struct {
	store     cache.Store
	stop      context.CancelFunc
	followers map[cache.ObjectName]sets.Set[reconcile.Request]
}

func newWatches(client dynamic.Interface) *watches {
	return &watches{
		client:    client,
		kinds:     map[schema.GroupVersionResource]*kindWatch{},
		following: map[reconcile.Request]sets.Set[apply.Ref]{},
	}
}

// Start implements source.Source.
func (w *watches) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ctx, w.queue = ctx, queue
	return nil
}

// Get implements apply.Cache.
func (w *watches) Get(ref apply.Ref) *unstructured.Unstructured {
	w.mu.Lock()
	defer w.mu.Unlock()
	kind := w.kinds[ref.GroupVersionResource()]
	if kind == nil {
		return nil
	}
	item, _, _ := kind.store.GetByKey(cache.NewObjectName(ref.Namespace, ref.Name).String())
	obj, _ := item.(*unstructured.Unstructured)
	return obj
}

// follow replaces the list of objects that wake a work.
func (w *watches) follow(work reconcile.Request, refs []apply.Ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before, after := w.following[work], sets.New(refs...)
	for ref := range after.Difference(before) {
		kind, name := w.watch(ref.GroupVersionResource()), cache.NewObjectName(ref.Namespace, ref.Name)
		kind.followers[name] = kind.followers[name].Clone().Insert(work)
	}
	for ref := range before.Difference(after) {
		kind, name := w.kinds[ref.GroupVersionResource()], cache.NewObjectName(ref.Namespace, ref.Name)
		if kind.followers[name].Delete(work).Len() == 0 {
			delete(kind.followers, name)
		}
		if len(kind.followers) == 0 {
			kind.stop()
			delete(w.kinds, ref.GroupVersionResource())
		}
	}
	w.following[work] = after
	if len(after) == 0 {
		delete(w.following, work)
	}
}

func (w *watches) watch(resource schema.GroupVersionResource) *kindWatch {
	if kind := w.kinds[resource]; kind != nil {
		return kind
	}
	onlyManaged := func(options *metav1.ListOptions) { options.LabelSelector = apply.ManagedLabel }
	informer := dynamicinformer.NewFilteredDynamicInformer(w.client, resource, metav1.NamespaceAll, 0, nil, onlyManaged).Informer()
	ctx, stop := context.WithCancel(w.ctx)
	kind := &kindWatch{store: informer.GetStore(), stop: stop, followers: map[cache.ObjectName]sets.Set[reconcile.Request]{}}
	w.kinds[resource] = kind

	changed := func(obj any) {
		if name, err := cache.DeletionHandlingObjectToName(obj); err == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.wake(kind.followers[name])
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) },
	})
	utilruntime.Must(err) // It fails only on an informer that has stopped.
	go informer.RunWithContext(ctx)
	go func() {
		// An object deleted before the first list causes no event.
		if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			w.mu.Lock()
			defer w.mu.Unlock()
			for _, works := range kind.followers {
				w.wake(works)
			}
		}
	}()
	return kind
}

func (w *watches) wake(works sets.Set[reconcile.Request]) {
	for work := range works {
		w.queue.Add(work)
	}
}
