package minecraft

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/task"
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
	// attach returns the console of a pod's container.
	attach func(pod *corev1.Pod, container string) sidecar.Console

	mu      sync.Mutex
	ctx     context.Context //nolint:containedctx // Attempts start later than Start, and end with it.
	queue   workqueue.TypedInterface[ctrl.Request]
	proxies map[ctrl.Request]*proxyBackends
}

// backendsJob is what one run of a proxy is to be given.
type backendsJob struct {
	pod    *corev1.Pod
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
			a.forget(req, state)
		}
		return nil
	}
	if state == nil {
		state = &proxyBackends{}
		a.proxies[req] = state
	}
	if jobID := names.Hash(16, job.orders); jobID != state.jobID {
		state.jobID = jobID
		state.result = nil
		own := *job
		own.pod = job.pod.DeepCopy()
		state.task.Restart(a.ctx, func(ctx context.Context) { a.run(ctx, req, state, own) })
	}
	return state.result
}

// forget keeps the proxy's task until its attempt has ended, so that a next job still waits for that.
func (a *backendsApplier) forget(req ctrl.Request, state *proxyBackends) {
	state.jobID = ""
	state.result = nil
	state.task.Restart(a.ctx, func(ctx context.Context) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if ctx.Err() == nil {
			delete(a.proxies, req)
		}
	})
}

// run makes attempts until one has worked, and the sidecar keeps no name for its last players.
func (a *backendsApplier) run(ctx context.Context, req ctrl.Request, state *proxyBackends, job backendsJob) {
	var loaded *sidecar.Receipt
	for pause := firstReloadRetry; ctx.Err() == nil; pause = min(2*pause, maxReloadRetry) {
		// A newer list waits for this attempt: BungeeCord writes its file as it reloads, and the answers must not be mixed up.
		receipt, err := a.apply(a.ctx, job, loaded)
		a.mu.Lock()
		if ctx.Err() == nil {
			state.result = &backendsResult{shadowed: receipt.Shadowed, err: err}
		}
		a.mu.Unlock()
		a.queue.Add(req)
		if err == nil && len(receipt.Kept) == 0 {
			return
		}
		if err == nil {
			loaded = &receipt
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// apply spares the proxy a reload if it has loaded the same. loaded is nil until it has loaded this job.
func (a *backendsApplier) apply(ctx context.Context, job backendsJob, loaded *sidecar.Receipt) (sidecar.Receipt, error) {
	receipt, err := sidecar.Send(ctx, a.attach(job.pod, gamepod.BackendsContainer), job.orders)
	if err != nil || loaded != nil && slices.Equal(loaded.Kept, receipt.Kept) {
		return receipt, err
	}
	proxy := a.attach(job.pod, job.pod.Annotations[minecraftv1.ContainerAnnotation])
	return receipt, sidecar.Reload(ctx, proxy, gamepod.ModeOf(job.pod))
}
