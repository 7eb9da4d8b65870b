package minecraft

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/task"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/sidecar"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=pods/attach,verbs=create

const (
	firstReloadRetry = time.Second
	maxReloadRetry   = 30 * time.Second
)

// backendsApplier gives proxies their lists in the background, so that Reconcile never waits for one.
// It is a source for the server controller, and enqueues a proxy after each attempt.
type backendsApplier struct {
	config     *rest.Config
	routerPods client.Reader

	mu      sync.Mutex
	ctx     context.Context //nolint:containedctx // Attempts start later than Start, and end with it.
	queue   workqueue.TypedInterface[ctrl.Request]
	proxies map[ctrl.Request]*proxyBackends
}

// backendsJob is what one run of a proxy is to be given.
type backendsJob struct {
	pod    *corev1.Pod
	run    string
	orders sidecar.Orders
}

type backendsResult struct {
	shadowed []string
	err      error
}

type proxyBackends struct {
	task task.Task
	// jobID identifies the latest job. result is nil until that has had an attempt.
	jobID  string
	result *backendsResult
}

// Start implements source.Source.
func (a *backendsApplier) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ctx = ctx
	a.queue = queue
	a.proxies = map[ctrl.Request]*proxyBackends{}
	return nil
}

// String keeps the jobs, and their tokens, out of the controller's log.
func (*backendsApplier) String() string { return "backends applier" }

// follow makes job the one to work on, and returns its result, or nil. Without a job, it forgets the proxy.
func (a *backendsApplier) follow(req ctrl.Request, job *backendsJob) *backendsResult {
	a.mu.Lock()
	defer a.mu.Unlock()
	state := a.proxies[req]
	if job == nil || a.queue == nil {
		if state != nil {
			state.task.Cancel()
			delete(a.proxies, req)
		}
		return nil
	}
	if state == nil {
		state = &proxyBackends{}
		a.proxies[req] = state
	}
	if jobID := names.Hash(16, job.run, job.orders); jobID != state.jobID {
		state.jobID = jobID
		state.result = nil
		own := *job
		own.pod = job.pod.DeepCopy()
		state.task.Restart(a.ctx, func(ctx context.Context) { a.run(ctx, req, state, own) })
	}
	return state.result
}

// run makes attempts until one has worked.
func (a *backendsApplier) run(ctx context.Context, req ctrl.Request, state *proxyBackends, job backendsJob) {
	for pause := firstReloadRetry; ctx.Err() == nil; pause = min(2*pause, maxReloadRetry) {
		// A newer list waits for this attempt: BungeeCord writes its file as it reloads, and the answers must not be mixed up.
		shadowed, err := a.apply(a.ctx, job)
		a.mu.Lock()
		if ctx.Err() == nil {
			state.result = &backendsResult{shadowed: shadowed, err: err}
		}
		a.mu.Unlock()
		a.queue.Add(req)
		if err == nil {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (a *backendsApplier) apply(ctx context.Context, job backendsJob) (shadowed []string, err error) {
	job.orders.Routers, err = backends.Routers(ctx, a.routerPods)
	if err != nil {
		return nil, err
	}
	shadowed, err = sidecar.Send(ctx, sidecar.Attach(a.config, job.pod, gamepod.BackendsContainer), job.orders)
	if err != nil {
		return nil, err
	}
	proxy := sidecar.Attach(a.config, job.pod, job.pod.Annotations[minecraftv1.ContainerAnnotation])
	return shadowed, sidecar.Reload(ctx, proxy, gamepod.ModeOf(job.pod))
}
