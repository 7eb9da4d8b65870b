package action

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/world"
	"skerry.dev/skerry/internal/minecraft/worldtransfer"
)

// importWorld stops the server only once the upload is verified and on its volume, so no refusal costs its players anything.
func importWorld(ctx context.Context, run *Run) error {
	importer := run.newTransferPod()
	defer importer.close(ctx)
	server, err := importer.stage(ctx)
	if err != nil {
		return fmt.Errorf("%w; %s", err, world.Untouched)
	}
	return importer.swap(ctx, server)
}

// stage returns the server once it is down, and its new world is ready to be put in place.
func (t *transferPod) stage(ctx context.Context) (*minecraftv1.MinecraftServer, error) {
	var announced worldtransfer.Message
	if err := t.run.Stream.Receive(&announced); err != nil {
		return nil, err
	}
	if err := t.startImport(ctx); err != nil {
		return nil, err
	}
	if err := t.upload(announced); err != nil {
		return nil, err
	}
	return t.run.Hold(ctx)
}

func (t *transferPod) startImport(ctx context.Context) error {
	run := t.run
	// The hold itself comes only after the upload.
	server, err := run.holdable(ctx)
	if err != nil {
		return err
	}
	pod, err := t.newImportPod(ctx, server)
	if err != nil {
		return err
	}
	if err := t.createSecret(ctx); err != nil {
		return err
	}
	if err := run.Until(ctx, func() (bool, error) { return t.tryCreate(ctx, pod) }); err != nil {
		return err
	}
	return t.connect(ctx)
}

func (t *transferPod) newImportPod(ctx context.Context, server *minecraftv1.MinecraftServer) (*corev1.Pod, error) {
	run := t.run
	present, err := run.gamePodOf(ctx, server)
	if err != nil {
		return nil, err
	}
	game, err := gamepod.GameOrDraft(server, present, run.Image)
	if err != nil {
		return nil, err
	}
	claim, err := run.claimOf(ctx, game)
	// A server that has never run gets its claim from the hold.
	if apierrors.IsNotFound(err) {
		if _, err := run.Hold(ctx); err != nil {
			return nil, err
		}
		claim, err = run.claimOf(ctx, game)
	}
	if err != nil {
		return nil, err
	}
	capacity := max(claim.Status.Capacity.Storage().Value(), claim.Spec.Resources.Requests.Storage().Value())
	return gamepod.ImportPod(game, run.Image, t.secretName(), worldtransfer.Job{Peer: run.key.Public(), Capacity: capacity})
}

// upload is the agent's side of the first two steps of worldtransfer.Job.Import.
func (t *transferPod) upload(announced worldtransfer.Message) error {
	pod := t.stream
	if err := pod.Send(announced); err != nil {
		return err
	}
	if err := passMessage(t.run.Stream, pod); err != nil {
		return err
	}
	t.run.Say("receiving the world")
	if err := t.relay(pod, t.run.Stream); err != nil {
		// The pod answers with the cause, whichever side that is on, once it has removed the upload.
		_ = pod.End(err)
		return cmp.Or(pod.Receive(&worldtransfer.Message{}), err)
	}
	t.run.Say("verifying the world, and writing it to the disk")
	// If the pod has refused the world and hung up, its answer says more than this.
	_ = pod.Send(worldtransfer.Message{})
	return pod.Receive(&worldtransfer.Message{})
}

// swap leaves its pod to the server's controller, which keeps the game down until the world is whole.
func (t *transferPod) swap(ctx context.Context, server *minecraftv1.MinecraftServer) error {
	run := t.run
	swapper, err := t.createSwapPod(ctx, server)
	if err != nil {
		return fmt.Errorf("%w; %s", err, world.Untouched)
	}
	// The receiving pod ends at this, which frees a volume that only one pod can have. Without it, the swap finds no upload.
	if err := t.stream.Send(worldtransfer.Message{}); err == nil {
		_ = t.stream.Receive(&worldtransfer.Message{})
	}
	err = run.Until(ctx, func() (bool, error) {
		pod, err := run.followPod(ctx, swapper, "putting the world in place")
		return err == nil && pod.Status.Phase == corev1.PodSucceeded, err
	})
	if err != nil {
		return err
	}
	run.Say("the world has been imported")
	return nil
}

func (t *transferPod) createSwapPod(ctx context.Context, server *minecraftv1.MinecraftServer) (*corev1.Pod, error) {
	plan, err := gamepod.Draft(server, t.run.Image)
	if err != nil {
		return nil, err
	}
	pod, err := gamepod.ImportSwapPod(plan.Pod, t.pod, t.run.Image)
	if err != nil {
		return nil, err
	}
	if err := controllerutil.SetControllerReference(server, pod, t.run.Scheme()); err != nil {
		return nil, fmt.Errorf("setting the pod's owner: %w", err)
	}
	if err := t.run.Create(ctx, pod); err != nil {
		return nil, fmt.Errorf("creating the pod %s: %w", pod.Name, err)
	}
	return pod, nil
}
