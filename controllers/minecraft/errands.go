package minecraft

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/gamepod"
	"skerry.dev/skerry/internal/rcon"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=secrets,verbs=get

const (
	errandTimeout = 10 * time.Second
	errandRetry   = 10 * time.Second
)

// errands sends RCON commands in the background, so that Reconcile never waits for a game. Each object has one at a time.
type errands struct {
	mu     sync.Mutex
	latest map[ctrl.Request]*errand
}

type errand struct {
	id      string
	retryAt time.Time
	done    bool
	err     error
}

// send starts the command unless it has done so under this ID, and returns how it stands. A failure is tried again.
func (e *errands) send(ctx context.Context, secrets client.Reader, owner ctrl.Request, id string, pod *corev1.Pod, command string) (done bool, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	current := e.latest[owner]
	if current == nil || current.id != id {
		if current = (&errand{id: id}); e.latest == nil {
			e.latest = map[ctrl.Request]*errand{}
		}
		e.latest[owner] = current
	}
	if !current.done && time.Now().After(current.retryAt) {
		current.retryAt = time.Now().Add(errandTimeout + errandRetry)
		pod = pod.DeepCopy()
		go func() {
			err := tell(context.WithoutCancel(ctx), secrets, pod, command)
			e.mu.Lock()
			defer e.mu.Unlock()
			current.done, current.err, current.retryAt = err == nil, err, time.Now().Add(errandRetry)
		}()
	}
	return current.done, current.err
}

func (e *errands) forget(owner ctrl.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.latest, owner)
}

func tell(ctx context.Context, secrets client.Reader, pod *corev1.Pod, command string) error {
	ctx, cancel := context.WithTimeout(ctx, errandTimeout)
	defer cancel()
	console, err := gamepod.ConsoleOf(pod)
	if err != nil {
		return err
	}
	password, err := console.ReadPassword(ctx, secrets)
	if err == nil {
		_, err = rcon.Once(ctx, gamepod.Address(pod.Status.PodIP, console.Port), password, command)
	}
	return err
}
