package action

import (
	"context"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/worldtransfer"
)

// exportWorld has a pod make a local copy of the world, and passes that on to the user.
func exportWorld(ctx context.Context, run *Run) error {
	exporter := run.newTransferPod()
	defer exporter.close(ctx)
	if err := exporter.startExport(ctx); err != nil {
		return err
	}
	if err := passMessage(run.Stream, exporter.stream); err != nil {
		return err
	}
	run.Say("sending the world")
	if _, err := io.CopyBuffer(run.Stream, exporter.stream, make([]byte, worldtransfer.BufferSize)); err != nil {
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

func (t *transferPod) startExport(ctx context.Context) error {
	if err := t.createSecret(ctx); err != nil {
		return err
	}
	if err := t.run.Until(ctx, func() (bool, error) { return t.tryExport(ctx) }); err != nil {
		return err
	}
	return t.connect(ctx, "making a local copy of the world")
}

// tryExport creates the pod, unless the world cannot be copied yet.
func (t *transferPod) tryExport(ctx context.Context) (created bool, err error) {
	run := t.run
	server, err := run.Server(ctx)
	if err != nil {
		return false, err
	}
	game, err := run.gameOrDraft(ctx, server)
	if err != nil {
		return false, err
	}
	pod, err := gamepod.ExportPod(game, run.Image, t.secretName(), worldtransfer.Job{Peer: run.key.Public()})
	if err != nil {
		return false, err
	}
	if !isAtRest(server, game) {
		run.Say("waiting for %s to be ready, stopped or asleep: %s", server.Name, status.ReadyOf(server).Message)
		return false, nil
	}
	if _, err := run.claimOf(ctx, game); err != nil {
		return false, fmt.Errorf("%s has no world yet: %w", server.Name, err)
	}
	created, err = t.tryCreate(ctx, pod)
	if !created || gamepod.Running(game) == nil {
		return created, err
	}
	// The pod comes first, as the annotation goes as soon as there is none.
	annotate := func() { metav1.SetMetaDataAnnotation(&game.ObjectMeta, minecraftv1.ExportAnnotation, run.Command.Name) }
	if err := patch.Merge(ctx, run.Client, game, annotate); err != nil {
		return false, fmt.Errorf("annotating the game's pod: %w", err)
	}
	return true, nil
}

// isAtRest is true if nothing writes to a world but a game that answers. game may be only planned.
func isAtRest(server *minecraftv1.MinecraftServer, game *corev1.Pod) bool {
	source := server.Spec.RestoreFrom
	restoring := source != nil && server.Status.Restored != gamepod.RestoreID(source)
	if restoring || server.Status.Hold != nil {
		return false
	}
	if game.UID == "" {
		return server.Spec.Stopped || server.Status.Asleep
	}
	return game.DeletionTimestamp == nil && server.Status.Ready && gamepod.Running(game) != nil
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
