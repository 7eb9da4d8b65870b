package action

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/stream"
)

// Runner carries commands out in the background, so that Reconcile never waits for one.
// It is a source for their controller, and enqueues a command whose status is to change.
type Runner struct {
	Client   client.Client
	Reader   client.Reader
	Config   *rest.Config
	Recorder events.EventRecorder
	Image    string

	mu    sync.Mutex
	ctx   context.Context //nolint:containedctx // Runs start later than Start, and end with it.
	queue workqueue.TypedInterface[ctrl.Request]
	// runs keeps a run until its command is gone, so that a stale cache cannot start it again.
	runs map[client.ObjectKey]*Run
	// address is empty until the first stream is needed.
	address string
}

// Start implements source.Source.
func (r *Runner) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ctx = ctx
	r.queue = queue
	r.runs = map[client.ObjectKey]*Run{}
	return nil
}

// Report puts the state of a command's run into its status. It is false if the command has no run.
func (r *Runner) Report(stored *minecraftv1.MinecraftCommand) bool {
	run := r.find(client.ObjectKeyFromObject(stored))
	if run == nil || run.Command.UID != stored.UID {
		return false
	}
	status, message := run.state()
	status.Conditions = stored.Status.Conditions
	stored.Status = *status
	command.SetPhase(stored, status.Phase, "%s", message)
	return true
}

// Forget ends the run of a command that is gone.
func (r *Runner) Forget(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run := r.runs[key]; run != nil {
		run.cancel()
		delete(r.runs, key)
	}
}

func (r *Runner) find(key client.ObjectKey) *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runs[key]
}

// Begin starts a command's run, or takes up one that was running when the agent last stopped.
func (r *Runner) Begin(stored *minecraftv1.MinecraftCommand) error {
	key := client.ObjectKeyFromObject(stored)
	r.Forget(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx == nil {
		return errors.New("the controller of commands has not been started")
	}
	ctx, cancel := context.WithCancel(log.IntoContext(r.ctx, log.FromContext(r.ctx).WithValues("command", key)))
	run := &Run{
		Client:    r.Client,
		Reader:    r.Reader,
		Config:    r.Config,
		Image:     r.Image,
		Command:   stored.DeepCopy(),
		key:       stream.NewKey(),
		cancel:    cancel,
		connected: make(chan *tls.Conn),
		changed:   func() { r.queue.Add(ctrl.Request{NamespacedName: key}) },
		status:    *stored.Status.DeepCopy(),
		message:   "the command is being carried out",
	}
	run.status.Phase = minecraftv1.CommandRunning
	if stored.Spec.Action.NeedsStream() {
		run.status.Phase = minecraftv1.CommandPending
	}
	r.runs[key] = run
	go r.carryOut(ctx, run)
	return nil
}

func (r *Runner) carryOut(ctx context.Context, run *Run) {
	defer run.cancel()
	if run.Command.Spec.Action.NeedsStream() {
		r.serve(ctx, run)
		return
	}
	err := r.act(ctx, run)
	finish(ctx, run, err)
}

func (r *Runner) act(ctx context.Context, run *Run) error {
	act := actions[run.Command.Spec.Action]
	if act == nil {
		return fmt.Errorf("this cluster's agent does not know the action %s: update Skerry there", run.Command.Spec.Action)
	}
	r.announce(ctx, run.Command)
	return act(ctx, run)
}

// announce leaves the event on the server or the workload, or on the command if there is none.
func (r *Runner) announce(ctx context.Context, stored *minecraftv1.MinecraftCommand) {
	var about client.Object = stored
	if stored.Spec.Server != "" {
		if target, err := command.FindLocal(ctx, r.Reader, stored.Namespace, stored.Spec.Server); err == nil {
			about = target.Object
		}
	}
	command.Announce(r.Recorder, about, stored)
}

// finish records nothing of a run that was cut off: its command is gone, or the next agent takes it up.
func finish(ctx context.Context, run *Run, outcome error) {
	switch {
	case ctx.Err() != nil:
	case outcome != nil:
		run.setPhase(minecraftv1.CommandFailed, outcome.Error())
	default:
		_, message := run.state()
		run.setPhase(minecraftv1.CommandSucceeded, message)
	}
}
