package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/rcon"
)

// lineTimeout is long, as "save-all flush" answers only once a large world is on the disk.
const lineTimeout = 5 * time.Minute

// passing are the reasons of a server that is not ready, and will be by itself.
var passing = []string{
	skerrymeta.ReasonPending, minecraftv1.ReasonStarting, minecraftv1.ReasonAsleep, minecraftv1.ReasonAnswering,
	minecraftv1.ReasonPodStopping, minecraftv1.ReasonHeld, minecraftv1.ReasonRestoring,
}

func runOneLine(ctx context.Context, run *Run) error {
	var line string
	if err := run.Stream.Receive(&line); err != nil {
		return fmt.Errorf("reading the line: %w", err)
	}
	text, err := run.runLine(ctx, line)
	if err != nil {
		return err
	}
	return run.Stream.Send(command.Answer{Text: text})
}

// runConsole sends an empty answer once the game can be reached. Each line then has a session of its own, which outlasts restarts.
func runConsole(ctx context.Context, run *Run) error {
	pod, err := run.awaitGame(ctx)
	if err != nil {
		return err
	}
	if _, err := gamepod.ConsoleOf(pod); err != nil {
		return err
	}
	var answer command.Answer
	for {
		if err := run.Stream.Send(answer); err != nil {
			return err
		}
		var line string
		err := run.Stream.Receive(&line)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		answer = command.Answer{}
		answer.Text, err = run.runLine(ctx, line)
		if err != nil {
			answer.Error = err.Error()
		}
	}
}

func (r *Run) runLine(ctx context.Context, line string) (string, error) {
	pod, err := r.awaitGame(ctx)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, lineTimeout)
	defer cancel()
	return r.rcon(ctx, pod, line)
}

func (r *Run) rcon(ctx context.Context, pod *corev1.Pod, line string) (string, error) {
	console, err := gamepod.ConsoleOf(pod)
	if err != nil {
		return "", err
	}
	password, err := console.ReadPassword(ctx, r.Reader)
	if err != nil {
		return "", err
	}
	return rcon.Once(ctx, gamepod.Address(pod.Status.PodIP, console.Port), password, line)
}

// awaitGame returns the pod of the command's server once its game runs. It wakes one that sleeps.
func (r *Run) awaitGame(ctx context.Context) (*corev1.Pod, error) {
	var pod *corev1.Pod
	err := r.Until(ctx, func() (bool, error) {
		awake, err := r.wakeDeployment(ctx)
		if err != nil || !awake {
			return false, err
		}
		server, err := r.Server(ctx)
		if err != nil {
			return false, err
		}
		pod, err = r.runningPod(ctx, server)
		if err != nil {
			return false, err
		}
		ready := status.ReadyOf(server)
		willPass := slices.Contains(passing, ready.Reason)
		switch {
		case pod != nil && !server.Status.Asleep && (server.Status.ReadyTime != nil || !willPass):
			return true, nil
		case server.Spec.Stopped:
			return false, fmt.Errorf(`%s is not running: it is stopped, and "skerry mc start %[1]s" starts it`, server.Name)
		case !willPass && server.Status.Hold == nil, ready.Reason == minecraftv1.ReasonRestoreFailed:
			return false, fmt.Errorf("%s is not running: %s", server.Name, ready.Message)
		}
		return false, r.wakeServers(ctx, []*minecraftv1.MinecraftServer{server})
	})
	r.Say("")
	return pod, err
}

// runningPod returns nil unless the server's status is that of a game which runs now.
func (r *Run) runningPod(ctx context.Context, server *minecraftv1.MinecraftServer) (*corev1.Pod, error) {
	pod, err := r.gamePod(ctx, server)
	if err != nil {
		return nil, err
	}
	game := gamepod.Running(pod)
	if game == nil || pod.DeletionTimestamp != nil || game.ID() != server.Status.Run {
		return nil, nil
	}
	return pod, nil
}

// gamePod returns nil if the server has no pod. One that only has its name is not the user's to read.
func (r *Run) gamePod(ctx context.Context, server *minecraftv1.MinecraftServer) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	err := r.Get(ctx, client.ObjectKeyFromObject(server), pod)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the pod of %s: %w", server.Name, err)
	}
	if !metav1.IsControlledBy(pod, server) {
		return nil, nil
	}
	return pod, nil
}
