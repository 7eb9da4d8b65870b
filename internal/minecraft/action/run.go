package action

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/stream"
)

const (
	pollInterval = 100 * time.Millisecond
	// maxNamed is how many of a workload's servers a message names.
	maxNamed = 10
)

// Run is one command that is being carried out.
type Run struct {
	// Client reads from the cache, which has only the pods and volume claims with minecraftv1.RoleLabel.
	client.Client
	// Reader reads from the API server.
	Reader client.Reader
	Config *rest.Config
	// Image is Skerry's own.
	Image string
	// Command is as it was stored when the run began.
	Command *minecraftv1.MinecraftCommand
	// Stream is nil for an action that needs none.
	Stream *command.Stream

	key    stream.Key
	cancel context.CancelFunc
	// connected takes the command's one connection, while the run waits for it.
	connected chan *tls.Conn
	// outlastsUser is true once the action has begun to replace the world.
	outlastsUser atomic.Bool
	// changed has the command's status written.
	changed func()

	mu      sync.Mutex
	status  minecraftv1.MinecraftCommandStatus
	message string
}

// Say puts a message into the command's status. The last one stays there if the command succeeds.
func (r *Run) Say(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	r.mu.Lock()
	defer r.mu.Unlock()
	if message != r.message {
		r.message = message
		r.changed()
	}
}

// SetStatus changes the fields of the command's status that hold its result.
func (r *Run) SetStatus(change func(*minecraftv1.MinecraftCommandStatus)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.status)
	r.changed()
}

func (r *Run) setPhase(phase minecraftv1.CommandPhase, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status.Phase = phase
	r.message = message
	r.changed()
}

func (r *Run) state() (status *minecraftv1.MinecraftCommandStatus, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status.DeepCopy(), r.message
}

// Until calls check until it is done or fails. It gives up after the command's timeout, unless that is a restore.
func (r *Run) Until(ctx context.Context, check func() (done bool, err error)) error {
	begun := time.Now()
	if r.Stream == nil {
		// A command that is taken up again after a restart does not get its time anew.
		begun = r.Command.CreationTimestamp.Time
	}
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		if r.Command.Spec.Action != minecraftv1.ActionRestore && time.Since(begun) > command.Timeout(r.Command) {
			_, message := r.state()
			return false, fmt.Errorf("timed out: %s", message)
		}
		return check()
	})
}

// Server returns the server that the command names, or the only one of the workload that it names.
func (r *Run) Server(ctx context.Context) (*minecraftv1.MinecraftServer, error) {
	servers, err := r.servers(ctx)
	if err != nil {
		return nil, err
	}
	name := r.Command.Spec.Server
	if len(servers) == 0 {
		return nil, fmt.Errorf(`%s has no server now: if it sleeps, run "skerry mc wake %[1]s"`, name)
	}
	if len(servers) > 1 {
		var names []string
		for _, server := range servers[:min(len(servers), maxNamed)] {
			names = append(names, server.Name)
		}
		return nil, fmt.Errorf("%s has %d servers: name one, such as %s", name, len(servers), strings.Join(names, ", "))
	}
	return &servers[0], nil
}

// servers returns the servers that the command names. It leaves out those whose world is on another cluster.
func (r *Run) servers(ctx context.Context) ([]minecraftv1.MinecraftServer, error) {
	target, err := r.target(ctx)
	if err != nil {
		return nil, err
	}
	all, err := target.Servers(ctx, r.Client)
	if err != nil {
		return nil, err
	}
	var here []minecraftv1.MinecraftServer
	for _, server := range all {
		if server.HasWorld() {
			here = append(here, server)
		}
	}
	if len(here) == 0 && len(all) > 0 {
		return nil, fmt.Errorf("the world of %s is on another cluster: run this on the hub, and leave --cluster out", target.Name)
	}
	return here, nil
}

// target waits for the cache to show what the user has just made.
func (r *Run) target(ctx context.Context) (command.Target, error) {
	var target command.Target
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		var err error
		target, err = command.FindLocal(ctx, r.Client, r.Command.Namespace, r.Command.Spec.Server)
		if err == nil {
			return true, nil
		}
		_, err = command.FindLocal(ctx, r.Reader, r.Command.Namespace, r.Command.Spec.Server)
		return false, err
	})
	return target, err
}

// keyOf is the key of the named object in the command's namespace.
func (r *Run) keyOf(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.Command.Namespace, Name: name}
}
