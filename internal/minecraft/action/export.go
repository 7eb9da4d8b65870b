package action

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/worldtransfer"
)

// exportPod also knows the game that its pod was made for.
type exportPod struct {
	*transferPod
	server    *minecraftv1.MinecraftServer
	gameState string
}

// exportWorld has a pod make a local copy of the world, and passes that on to the user.
func exportWorld(ctx context.Context, run *Run) error {
	exporter := &exportPod{transferPod: run.newTransferPod()}
	defer exporter.close(ctx)
	if err := exporter.start(ctx); err != nil {
		return err
	}
	if err := passMessage(run.Stream, exporter.stream); err != nil {
		return err
	}
	run.Say("sending the world")
	if err := exporter.relay(run.Stream, exporter.stream); err != nil {
		return err
	}
	run.Say("the world has been sent")
	return nil
}

func passMessage(to, from *command.Stream) error {
	var message worldtransfer.Message
	if err := from.Receive(&message); err != nil {
		return err
	}
	return to.Send(message)
}

func (e *exportPod) start(ctx context.Context) error {
	if err := e.createSecret(ctx); err != nil {
		return err
	}
	if err := e.run.Until(ctx, func() (bool, error) { return e.tryStart(ctx) }); err != nil {
		return err
	}
	if err := e.run.Until(ctx, func() (bool, error) { return e.hasCopied(ctx) }); err != nil {
		return err
	}
	return e.connect(ctx)
}

// tryStart creates the pod, unless the world cannot be copied yet.
func (e *exportPod) tryStart(ctx context.Context) (created bool, err error) {
	run := e.run
	server, err := run.Server(ctx)
	if err != nil {
		return false, err
	}
	present, err := run.gamePodOf(ctx, server)
	if err != nil {
		return false, err
	}
	game, err := gamepod.GameOrDraft(server, present, run.Image)
	if err != nil {
		return false, err
	}
	pod, err := gamepod.ExportPod(game, run.Image, e.secretName(), worldtransfer.Job{Peer: run.key.Public()})
	if err != nil {
		return false, err
	}
	if gamepod.BeingReplaced(server) || !gamepod.Settled(server, present) {
		run.Say("waiting for %s to be ready, stopped or asleep: %s", server.Name, status.ReadyOf(server).Message)
		return false, nil
	}
	if _, err := run.claimOf(ctx, game); err != nil {
		return false, fmt.Errorf("%s has no world yet: %w", server.Name, err)
	}
	e.server = server
	e.gameState = stateOf(present)
	created, err = e.tryCreate(ctx, pod)
	if !created || present == nil {
		return created, err
	}
	// The pod comes first, as the annotation goes as soon as there is none.
	annotate := func() { metav1.SetMetaDataAnnotation(&game.ObjectMeta, minecraftv1.ExportAnnotation, run.Command.Name) }
	if err := patch.Merge(ctx, run.Client, game, annotate); err != nil {
		return false, fmt.Errorf("annotating the game's pod: %w", err)
	}
	return true, nil
}

// hasCopied fails if the game changes first. It waits for a copy only once that has begun, so a server can wake before.
func (e *exportPod) hasCopied(ctx context.Context) (bool, error) {
	game, err := e.run.gamePodOf(ctx, e.server)
	if err != nil {
		return false, err
	}
	pod, err := e.run.followPod(ctx, e.pod, "making a local copy of the world")
	if err != nil {
		return false, err
	}
	_, copied := gamepod.Copied(pod)
	if !copied && stateOf(game) != e.gameState {
		return false, errors.New("the server started, stopped or died before its world was copied: run this again")
	}
	return copied, nil
}

// stateOf differs for each pod of a game, which may be nil, and for each of its processes.
func stateOf(game *corev1.Pod) string {
	if game == nil {
		return ""
	}
	if running := gamepod.Running(game); running != nil {
		return running.ID()
	}
	return string(game.UID)
}

func (r *Run) claimOf(ctx context.Context, game *corev1.Pod) (*corev1.PersistentVolumeClaim, error) {
	name, err := gamepod.FolderClaim(game)
	if err != nil {
		return nil, err
	}
	claim := &corev1.PersistentVolumeClaim{}
	if err := r.Reader.Get(ctx, r.keyOf(name), claim); err != nil {
		return nil, fmt.Errorf("reading the world's volume claim: %w", err)
	}
	return claim, nil
}
