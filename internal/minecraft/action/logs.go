package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups="",resources=pods/log,verbs=get

// lastLinesTime is how long a log is still read after its game has ended.
const lastLinesTime = time.Second

// sendLog sends the log of the game's container. Following it always ends with an error, which says why.
func sendLog(ctx context.Context, run *Run) error {
	var wanted command.LogOptions
	if err := run.Stream.Receive(&wanted); err != nil {
		return fmt.Errorf("reading the options: %w", err)
	}
	pod, err := run.podWithLog(ctx)
	if err != nil {
		return err
	}
	options := &corev1.PodLogOptions{Container: pod.Annotations[minecraftv1.ContainerAnnotation], Follow: wanted.Follow}
	if wanted.Tail >= 0 {
		options.TailLines = &wanted.Tail
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	output, err := run.openLog(ctx, pod, options)
	if err != nil {
		return err
	}
	defer output.Close()
	if wanted.Follow {
		go func() { stop(run.awaitEndOf(ctx, pod)) }()
	}
	_, err = io.Copy(run.Stream, output)
	if !wanted.Follow {
		return err
	}
	// The log ends before the pod's status says why.
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(5 * lastLinesTime):
		return errors.Join(fmt.Errorf("the log of %s has ended: run this again to go on", pod.Name), err)
	}
}

func (r *Run) podWithLog(ctx context.Context) (*corev1.Pod, error) {
	server, err := r.Server(ctx)
	if err != nil {
		return nil, err
	}
	pod, err := r.gamePod(ctx, server)
	switch {
	case err != nil:
		return nil, err
	case pod == nil && server.Status.Asleep:
		return nil, fmt.Errorf(`%s sleeps, and its log has gone with its pod: "skerry mc wake %[1]s" wakes it`, server.Name)
	case pod == nil:
		return nil, fmt.Errorf("%s has no pod, and so no log: %s", server.Name, status.ReadyOf(server).Message)
	}
	return pod, nil
}

func (r *Run) openLog(ctx context.Context, pod *corev1.Pod, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	core, err := corev1client.NewForConfig(r.Config)
	if err != nil {
		return nil, fmt.Errorf("making a client for the log: %w", err)
	}
	output, err := core.Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the log of the pod %s: %w", pod.Name, err)
	}
	return output, nil
}

// awaitEndOf returns once the game that runs in pod has ended.
func (r *Run) awaitEndOf(ctx context.Context, pod *corev1.Pod) error {
	followed := gamepod.Running(pod)
	for ctx.Err() == nil {
		current := &corev1.Pod{}
		if err := r.Get(ctx, client.ObjectKeyFromObject(pod), current); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the pod: %w", err)
		}
		game := gamepod.Running(current)
		if followed == nil || game == nil || game.ID() != followed.ID() {
			time.Sleep(lastLinesTime)
			return fmt.Errorf("the game of %s has ended, and its log with it: run this again to follow the next one", pod.Name)
		}
		time.Sleep(pollInterval)
	}
	return ctx.Err()
}
