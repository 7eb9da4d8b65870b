package minecraft

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/task"
	"skerry.dev/skerry/internal/minecraft/access"
	"skerry.dev/skerry/internal/minecraft/rcon"
)

const (
	firstAccessRetry = time.Second
	// maxNameRetry is long, as the game asks Mojang about an unknown name each time.
	maxNameRetry = 5 * time.Minute
)

// accessApplier gives games their whitelists and ops in the background, so that Reconcile never waits for one.
// It is a source for the server controller, and enqueues a server after each pass.
type accessApplier struct {
	mu      sync.Mutex
	ctx     context.Context //nolint:containedctx // Passes start later than Start, and end with it.
	queue   workqueue.TypedInterface[ctrl.Request]
	servers map[ctrl.Request]*serverAccess
}

// accessJob is what one run of a game is to be given.
type accessJob struct {
	pod     *corev1.Pod
	run     string
	wanted  minecraftv1.Access
	isNew   bool
	lasting bool
	secrets client.Reader
}

type serverAccess struct {
	uid  types.UID
	task task.Task
	// record is never older than the one in the status, whose write can fail.
	record minecraftv1.AccessRecord
	// jobID identifies the latest job. result is nil until that has had a pass.
	jobID  string
	result *access.Result
}

// Start implements source.Source.
func (a *accessApplier) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ctx = ctx
	a.queue = queue
	a.servers = map[ctrl.Request]*serverAccess{}
	return nil
}

// follow makes job, which is nil while no game answers, the one to work on. It returns the server's record, and the job's result or nil.
func (a *accessApplier) follow(server *minecraftv1.MinecraftServer, job *accessJob) (minecraftv1.AccessRecord, *access.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	req := ctrl.Request{NamespacedName: client.ObjectKeyFromObject(server)}
	state := a.servers[req]
	if state == nil || state.uid != server.UID {
		a.drop(req)
		// A lasting world can bring names with it that the spec has dropped.
		mayHaveWork := usesAccess(server) || (job != nil && job.lasting)
		if a.queue == nil || !mayHaveWork {
			return server.Status.Access, nil
		}
		state = &serverAccess{uid: server.UID, record: *server.Status.Access.DeepCopy()}
		a.servers[req] = state
	}

	jobID := ""
	if job != nil {
		jobID = names.Hash(16, job.run, job.wanted)
	}
	if jobID != state.jobID {
		state.jobID = jobID
		state.result = nil
		state.task.Cancel()
		if job != nil {
			own := job.deepCopy()
			state.task.Restart(a.ctx, func(ctx context.Context) { a.run(ctx, req, state, own) })
		}
	}
	return *state.record.DeepCopy(), state.result
}

func (j accessJob) deepCopy() accessJob {
	j.pod = j.pod.DeepCopy()
	j.wanted = *j.wanted.DeepCopy()
	return j
}

func (a *accessApplier) forget(req ctrl.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.drop(req)
}

func (a *accessApplier) drop(req ctrl.Request) {
	if state := a.servers[req]; state != nil {
		state.task.Cancel()
		delete(a.servers, req)
	}
}

// run makes passes until one has no failure.
func (a *accessApplier) run(ctx context.Context, req ctrl.Request, state *serverAccess, job accessJob) {
	pause := firstAccessRetry
	for {
		result := a.applyOnce(ctx, state, job)
		a.queue.Add(req)
		if result.Err == nil && len(result.Refused) == 0 {
			return
		}
		if result.Err != nil && hasWork(job.wanted, result.Record) {
			pause = min(pause, commandRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = min(2*pause, maxNameRetry)
	}
}

func (a *accessApplier) applyOnce(ctx context.Context, state *serverAccess, job accessJob) access.Result {
	a.mu.Lock()
	record := state.record
	a.mu.Unlock()

	session := &consoleSession{pod: job.pod, secrets: job.secrets}
	defer session.close()
	console := func(command string) (string, error) { return session.run(ctx, command) }
	game := access.Game{Console: console, IsNew: job.isNew, Lasting: job.lasting}
	result := access.Apply(game, job.wanted, record)

	a.mu.Lock()
	defer a.mu.Unlock()
	// A pass that has been replaced may still have changed the game.
	state.record = result.Record
	if ctx.Err() == nil {
		state.result = &result
	}
	return result
}

// consoleSession connects when it is first used, and again after a command that has failed.
type consoleSession struct {
	pod     *corev1.Pod
	secrets client.Reader
	client  *rcon.Client
}

func (c *consoleSession) run(ctx context.Context, command string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	if c.client == nil {
		connected, err := dialConsole(ctx, c.secrets, c.pod, podPassword{})
		if err != nil {
			return "", fmt.Errorf("%w: %w", access.ErrUnreachable, err)
		}
		c.client = connected
	}
	answer, err := c.client.Run(ctx, command)
	if err != nil {
		c.close()
	}
	return answer, err
}

func (c *consoleSession) close() {
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}
