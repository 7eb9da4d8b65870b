package minecraft

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/rcon"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=secrets,verbs=get

const (
	commandTimeout = 10 * time.Second
	commandRetry   = 10 * time.Second
)

// rconCommands sends commands in the background, so that Reconcile never waits for a game. Each object has one at a time.
type rconCommands struct {
	// check, if set, returns an error for an answer that means failure.
	check func(answer string) error
	// repeats has a command sent again after a success too, for as long as it is asked for.
	repeats bool

	mu     sync.Mutex
	latest map[ctrl.Request]*commandState
	// passwords outlast their Secrets, which a foreground deletion, or that of the namespace, takes before the players are told.
	passwords map[ctrl.Request]podPassword
}

type podPassword struct {
	pod  types.UID
	text string
}

type commandState struct {
	id      string
	retryAt time.Time
	done    bool
	err     error
}

// send starts the command unless it has done so under this ID, and returns how it stands. A failure is tried again.
func (c *rconCommands) send(
	ctx context.Context, secrets client.Reader, owner ctrl.Request, id string, pod *corev1.Pod, command string,
) (done bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest == nil {
		c.latest = map[ctrl.Request]*commandState{}
	}
	state := c.latest[owner]
	if state == nil || state.id != id {
		state = &commandState{id: id}
		c.latest[owner] = state
	}
	if !state.done && time.Now().After(state.retryAt) {
		state.retryAt = time.Now().Add(commandTimeout + commandRetry)
		pod = pod.DeepCopy()
		kept := c.passwords[owner]
		go func() {
			err := c.run(context.WithoutCancel(ctx), secrets, pod, kept, command)
			log.FromContext(ctx).V(1).Info("Tried an RCON command", "pod", pod.Name, "id", id, "succeeded", err == nil)
			c.finish(state, err)
		}()
	}
	return state.done, state.err
}

func (c *rconCommands) finish(state *commandState, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state.done = err == nil && !c.repeats
	state.err = err
	state.retryAt = time.Now().Add(commandRetry)
}

func (c *rconCommands) forget(owner ctrl.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.latest, owner)
	delete(c.passwords, owner)
}

// keepPassword reads a pod's RCON password, once.
func (c *rconCommands) keepPassword(ctx context.Context, secrets client.Reader, owner ctrl.Request, pod *corev1.Pod) {
	c.mu.Lock()
	alreadyKept := c.passwords[owner].pod == pod.UID
	c.mu.Unlock()
	if alreadyKept {
		return
	}
	password := podPassword{pod: pod.UID}
	if console, err := gamepod.ConsoleOf(pod); err == nil {
		password.text, _ = console.ReadPassword(ctx, secrets) // A command that needs it reads again, and reports the failure.
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.passwords == nil {
		c.passwords = map[ctrl.Request]podPassword{}
	}
	c.passwords[owner] = password
}

func (c *rconCommands) run(ctx context.Context, secrets client.Reader, pod *corev1.Pod, kept podPassword, command string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	console, err := dialConsole(ctx, secrets, pod, kept)
	if err != nil {
		return err
	}
	defer console.Close()
	answer, err := console.Run(ctx, command)
	if err != nil || c.check == nil {
		return err
	}
	return c.check(answer)
}

func dialConsole(ctx context.Context, secrets client.Reader, pod *corev1.Pod, kept podPassword) (*rcon.Client, error) {
	console, err := gamepod.ConsoleOf(pod)
	if err != nil {
		return nil, err
	}
	password, err := console.ReadPassword(ctx, secrets)
	isKept := kept.pod == pod.UID && kept.text != ""
	switch {
	case apierrors.IsNotFound(err) && isKept:
		password = kept.text
	case err != nil:
		return nil, err
	}
	return rcon.Dial(ctx, gamepod.Address(pod.Status.PodIP, console.Port), password)
}
