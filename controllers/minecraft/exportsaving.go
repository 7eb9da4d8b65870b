package minecraft

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/rcon"
)

// exportSaving turns a game's saving back on if an export's pod has not. It goes by an annotation on the game's pod,
// which outlasts the export's pod, its command and the agent.
type exportSaving struct {
	client.Client
	apiReader client.Reader
	commands  rconCommands
}

func setupExportSaving(mgr ctrl.Manager, c client.Client) error {
	isExported := func(pod client.Object) bool { return pod.GetAnnotations()[minecraftv1.ExportAnnotation] != "" }
	return setup.Controller(mgr).
		Named("exportsaving").
		For(&corev1.Pod{}, builder.WithPredicates(predicate.NewPredicateFuncs(isExported))).
		Complete(&exportSaving{Client: c, apiReader: mgr.GetAPIReader()})
}

// Reconcile removes the annotation from a game's pod once the game is sure to save.
func (r *exportSaving) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	game := &corev1.Pod{}
	err := r.Get(ctx, req.NamespacedName, game)
	if err != nil || game.Annotations[minecraftv1.ExportAnnotation] == "" {
		r.commands.forget(req)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	saves, err := r.ensureSaving(ctx, req, game)
	if err != nil {
		return ctrl.Result{}, err
	}
	if !saves {
		return ctrl.Result{RequeueAfter: commandPoll}, nil
	}
	r.commands.forget(req)
	err = patch.Locked(ctx, r.Client, game, func() { delete(game.Annotations, minecraftv1.ExportAnnotation) })
	return ctrl.Result{}, status.IgnoreStale(err)
}

// ensureSaving waits while an export or a backup copies the world, and otherwise sends "save-on" in the background.
func (r *exportSaving) ensureSaving(ctx context.Context, req ctrl.Request, game *corev1.Pod) (saves bool, err error) {
	// A game that starts again saves anyway.
	if gamepod.Running(game) == nil {
		return true, nil
	}
	copier := &corev1.Pod{}
	err = r.Get(ctx, keyBeside(game, gamepod.HelperName(game.Name, gamepod.RoleBackup)), copier)
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the export's pod: %w", err)
	}
	if _, copied := gamepod.Copied(copier); copied {
		return true, nil
	}
	if err == nil && !status.PodEnded(copier) {
		return false, nil
	}
	done, err := r.commands.send(ctx, r.apiReader, req, game.Annotations[minecraftv1.ExportAnnotation], game, "save-on")
	// A console that takes no session took no "save-off" either.
	refused := errors.Is(err, rcon.ErrRefused) || errors.Is(err, syscall.ECONNREFUSED)
	return done || refused, nil
}
