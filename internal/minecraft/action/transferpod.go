package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/names"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/minecraft/worldtransfer"
)

// stallTime is how long a transfer may stand still. Its pod keeps backups or other imports waiting.
const stallTime = 2 * time.Minute

// transferPod is the pod of an import or an export, and the agent's connection to it. Each may be missing yet.
type transferPod struct {
	run    *Run
	key    stream.Key
	pod    *corev1.Pod
	conn   net.Conn
	stream *command.Stream
}

func (r *Run) newTransferPod() *transferPod { return &transferPod{run: r, key: stream.NewKey()} }

func (t *transferPod) secretName() string { return "skerry-key-" + names.Hash(16, t.run.Command.UID) }

// createSecret gives the pod its key.
func (t *transferPod) createSecret(ctx context.Context) error {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.run.Command.Namespace,
			Name:      t.secretName(),
			Labels:    map[string]string{minecraftv1.RoleLabel: gamepod.RoleImport},
		},
		StringData: map[string]string{gamepod.TransferKey: t.key.Private()},
	}
	if err := controllerutil.SetControllerReference(t.run.Command, secret, t.run.Scheme()); err != nil {
		return fmt.Errorf("setting the Secret's owner: %w", err)
	}
	if err := t.run.Create(ctx, secret); err != nil {
		return fmt.Errorf("creating the Secret with the pod's key: %w", err)
	}
	return nil
}

// tryCreate is false while another pod has the name, which is a lock on the world.
func (t *transferPod) tryCreate(ctx context.Context, pod *corev1.Pod) (created bool, err error) {
	if err := t.run.Get(ctx, client.ObjectKeyFromObject(pod), &corev1.Pod{}); err == nil {
		t.run.Say("waiting for the pod %s of another backup, export or import to end", pod.Name)
		return false, nil
	}
	if err := controllerutil.SetControllerReference(t.run.Command, pod, t.run.Scheme()); err != nil {
		return false, fmt.Errorf("setting the pod's owner: %w", err)
	}
	err = t.run.Create(ctx, pod)
	if apierrors.IsAlreadyExists(err) {
		t.run.Say("waiting for the pod %s to go, as its name is needed", pod.Name)
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("creating the pod %s: %w", pod.Name, err)
	}
	t.pod = pod
	return true, nil
}

// connect waits for the pod to listen.
func (t *transferPod) connect(ctx context.Context) error {
	hello := stream.Hello{Namespace: t.pod.Namespace, ID: t.pod.Name}
	return t.run.Until(ctx, func() (bool, error) {
		pod, err := t.run.followPod(ctx, t.pod, "waiting for the pod "+t.pod.Name+" to start")
		if err != nil || pod.Status.Phase != corev1.PodRunning || pod.Status.PodIP == "" {
			return false, err
		}
		t.pod = pod
		conn, err := stream.Dial(ctx, []string{gamepod.Address(pod.Status.PodIP, stream.PodPort)}, hello, t.run.key, t.key.Public())
		if err != nil {
			t.run.Say("waiting for the pod %s to answer: %v", pod.Name, err)
			return false, nil
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		t.conn = conn
		t.stream = command.NewStream(conn)
		return true, nil
	})
}

// relay passes the world on. It ends the run if that stands still, as when the user has suspended the command.
func (t *transferPod) relay(to io.Writer, from io.Reader) error {
	return copyWatched(to, from, func() {
		t.run.setPhase(minecraftv1.CommandFailed, fmt.Sprintf("the transfer stood still for %s: run the command again", stallTime))
		t.run.cancel()
	})
}

// copyWatched calls stalled if no byte has been copied for stallTime.
func copyWatched(to io.Writer, from io.Reader, stalled func()) error {
	timer := time.AfterFunc(stallTime, stalled)
	defer timer.Stop()
	_, err := io.CopyBuffer(io.MultiWriter(to, stallTimer{timer}), from, make([]byte, worldtransfer.BufferSize))
	return err
}

// stallTimer starts anew whenever it is written to.
type stallTimer struct{ *time.Timer }

func (s stallTimer) Write(data []byte) (int, error) {
	s.Reset(stallTime)
	return len(data), nil
}

// close works after the command's deletion too. A pod that is deleted cleans up after itself.
func (t *transferPod) close(ctx context.Context) {
	if t.conn != nil {
		t.conn.Close()
	}
	if t.pod == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	err := t.run.Delete(ctx, t.pod, client.Preconditions{UID: &t.pod.UID})
	if status.IgnoreStale(client.IgnoreNotFound(err)) != nil {
		log.FromContext(ctx).Error(err, "Deleting the pod of an import or an export", "pod", t.pod.Name)
	}
}

// followPod returns a pod as it is now, and says how it stands. It fails if the pod has failed or is gone.
func (r *Run) followPod(ctx context.Context, created *corev1.Pod, doing string) (*corev1.Pod, error) {
	key := client.ObjectKeyFromObject(created)
	pod := &corev1.Pod{}
	err := r.Get(ctx, key, pod)
	if err != nil || pod.UID != created.UID {
		// The cache may be behind.
		pod = &corev1.Pod{}
		err = r.Reader.Get(ctx, key, pod)
	}
	switch {
	case client.IgnoreNotFound(err) != nil:
		return nil, fmt.Errorf("reading the pod %s: %w", key.Name, err)
	case pod.UID != created.UID:
		return nil, fmt.Errorf("the pod %s was deleted", key.Name)
	case pod.Status.Phase == corev1.PodFailed:
		return nil, errors.New(gamepod.Failure(pod))
	}
	if trouble, found := status.PodTrouble(pod); found {
		doing = trouble.Message
	}
	r.Say("%s", doing)
	return pod, nil
}

// gamePodOf returns nil for a server that has no pod.
func (r *Run) gamePodOf(ctx context.Context, server *minecraftv1.MinecraftServer) (*corev1.Pod, error) {
	game := &corev1.Pod{}
	err := r.Get(ctx, client.ObjectKeyFromObject(server), game)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the game's pod: %w", err)
	}
	if !metav1.IsControlledBy(game, server) {
		return nil, nil
	}
	return game, nil
}
