package minecraft

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/action"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/version"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftcommands,verbs=get;list;watch;delete
// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftcommands/status;minecraftcommands/finalizers,verbs=update

// copyKeepTime is how long a finished copy waits for its hub to read the result, and to delete it.
const copyKeepTime = 24 * time.Hour

// MinecraftCommandReconciler carries out the commands for this cluster's servers. The hub delivers the remote ones.
// It must be able to reach pod addresses, and the router must be able to reach it at $POD_IP.
type MinecraftCommandReconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder
	// Image is the Skerry image that works on worlds and storages.
	Image string

	runner action.Runner
}

// SetupWithManager registers the reconciler. Commands run as long as the manager leads.
func (r *MinecraftCommandReconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	r.runner.Client = r.Client
	r.runner.Reader = mgr.GetAPIReader()
	r.runner.Config = mgr.GetConfig()
	r.runner.Recorder = r.Recorder
	r.runner.Image = version.Image(r.Image)
	if err := setupExportSaving(mgr, r.Client); err != nil {
		return err
	}
	return setup.Controller(mgr).
		For(&minecraftv1.MinecraftCommand{}).
		WatchesRawSource(&r.runner).
		WithOptions(setup.Workers(workers)).
		Complete(r)
}

// Reconcile begins one MinecraftCommand, reports on it, or deletes it once it is over.
func (r *MinecraftCommandReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	stored := &minecraftv1.MinecraftCommand{}
	err := r.Get(ctx, req.NamespacedName, stored)
	if apierrors.IsNotFound(err) || beingDeleted(stored) {
		r.runner.Forget(req.NamespacedName)
		return ctrl.Result{}, nil
	}
	if err != nil {
		return ctrl.Result{}, fmt.Errorf("reading the command: %w", err)
	}
	switch {
	case stored.Spec.Remote && stored.Status.Phase == "":
		// No hub has taken it, and one that comes later would find it too old.
		return r.deleteAfter(ctx, stored, command.KeepTime-command.Age(stored))
	case stored.Spec.Remote:
		return ctrl.Result{}, nil
	case stored.Finished() && isCopy(stored):
		return r.deleteAfter(ctx, stored, copyKeepTime-command.SinceFinish(stored))
	case stored.Finished():
		return r.deleteAfter(ctx, stored, command.KeepTime-command.SinceFinish(stored))
	}

	before := stored.DeepCopy()
	var result ctrl.Result
	if !r.runner.Report(stored) {
		result.RequeueAfter, err = r.begin(stored)
		if err != nil {
			return ctrl.Result{}, err
		}
	}
	return result, status.IgnoreStale(status.Write(ctx, r.Client, before, stored))
}

// begin starts a command that has no run, or puts into its status why not. It returns when to look again.
func (r *MinecraftCommandReconciler) begin(stored *minecraftv1.MinecraftCommand) (time.Duration, error) {
	if refusal := whyNotBegin(stored); refusal != "" {
		command.SetPhase(stored, minecraftv1.CommandFailed, "%s", refusal)
		return 0, nil
	}
	// A user who connects shows that they still wait. Otherwise the hub has to.
	isConfirmed := !isCopy(stored) || stored.Spec.Action.NeedsStream() || stored.Annotations[minecraftv1.ConfirmedAnnotation] != ""
	if !isConfirmed {
		command.SetPhase(stored, minecraftv1.CommandPending, "waiting for the hub to confirm the command")
		return max(command.StartTime-command.Age(stored), time.Second), nil
	}
	if err := r.runner.Begin(stored); err != nil {
		return 0, err
	}
	r.runner.Report(stored)
	return 0, nil
}

// whyNotBegin is empty if a command that has no run may get one.
func whyNotBegin(stored *minecraftv1.MinecraftCommand) string {
	confirmed := stored.Annotations[minecraftv1.ConfirmedAnnotation]
	hasBegun := stored.Status.Phase == minecraftv1.CommandListening || stored.Status.Phase == minecraftv1.CommandRunning
	switch {
	case stored.Unreadable != "":
		return stored.Unreadable
	case confirmed != "" && confirmed != string(stored.UID):
		return "the command was deleted on its cluster, and is not run a second time"
	case hasBegun && stored.Spec.Action.NeedsStream():
		return "the agent has restarted, which ended the stream: run the command again"
	case !hasBegun && command.Age(stored) > command.StartTime:
		return "the command could not begin in time, and was not run: run it again"
	}
	return ""
}

func isCopy(stored *minecraftv1.MinecraftCommand) bool {
	return stored.Labels[minecraftv1.CommandLabel] != ""
}

func (r *MinecraftCommandReconciler) deleteAfter(
	ctx context.Context, stored *minecraftv1.MinecraftCommand, left time.Duration,
) (ctrl.Result, error) {
	if left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	if err := r.Delete(ctx, stored, ifUnchanged(stored)); status.IgnoreStale(err) != nil {
		return ctrl.Result{}, fmt.Errorf("deleting the command: %w", err)
	}
	return ctrl.Result{}, nil
}
