// Package commandhub delivers a remote MinecraftCommand to the cluster that has its server, and brings its status back.
package commandhub

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/setup"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=minecraft.skerry.dev,resources=minecraftcommands,verbs=list;watch;delete
// +kubebuilder:rbac:roleName=skerry-hub,groups=minecraft.skerry.dev,resources=minecraftcommands/status,verbs=update

const (
	// commandIndex finds works by the NAMESPACE/NAME of their command.
	commandIndex = "minecraftCommand"
	workers      = 4
	// recheck is for what no event marks: a deadline, and a member that has become unreachable.
	recheck = 2 * time.Second
)

// Reconciler runs in the hub's process.
type Reconciler struct {
	client.Client
	Scheme   *runtime.Scheme
	Recorder events.EventRecorder

	apiReader client.Reader
}

// SetupWithManager registers the reconciler.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	if err := setup.FromManager(mgr, &r.Client, &r.Scheme, &r.Recorder); err != nil {
		return err
	}
	r.apiReader = mgr.GetAPIReader()
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &workv1.ManifestWork{}, commandIndex, indexCommand); err != nil {
		return fmt.Errorf("indexing the works of commands: %w", err)
	}
	return setup.Controller(mgr).
		Named("minecraftcommand-delivery").
		For(&minecraftv1.MinecraftCommand{}).
		Watches(&workv1.ManifestWork{}, handler.EnqueueRequestsFromMapFunc(commandOf)).
		WithOptions(setup.Workers(workers)).
		Complete(r)
}

func indexCommand(work client.Object) []string {
	if name := work.GetAnnotations()[minecraftv1.CommandAnnotation]; name != "" {
		return []string{name}
	}
	return nil
}

func commandOf(_ context.Context, work client.Object) []ctrl.Request {
	namespace, name, found := strings.Cut(work.GetAnnotations()[minecraftv1.CommandAnnotation], "/")
	if !found {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
}

// Reconcile takes one remote command a step further.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	stored := &minecraftv1.MinecraftCommand{}
	err := r.Get(ctx, req.NamespacedName, stored)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, fmt.Errorf("reading the command: %w", err)
	}
	isGone := apierrors.IsNotFound(err) || stored.DeletionTimestamp != nil
	if isGone {
		stored = &minecraftv1.MinecraftCommand{}
	}
	work, err := r.pruneWorks(ctx, req, stored)
	if err != nil || !stored.Spec.Remote {
		return ctrl.Result{}, err
	}
	if stored.Finished() {
		return r.expire(ctx, stored)
	}

	before := stored.DeepCopy()
	if stored.Status.Cluster == "" {
		err = r.accept(ctx, stored)
	} else {
		err = r.deliver(ctx, stored, work)
	}
	if status.IgnoreStale(client.IgnoreAlreadyExists(err)) != nil {
		return ctrl.Result{}, err
	}
	if err == nil {
		err = status.Write(ctx, r.Client, before, stored)
	}
	// One that is delivered has its event with its work.
	if err == nil && before.Status.Cluster == "" && stored.Finished() {
		r.announce(ctx, stored)
	}
	return ctrl.Result{RequeueAfter: recheck}, status.IgnoreStale(client.IgnoreAlreadyExists(err))
}

// pruneWorks deletes the works that no unfinished command needs, and returns the one that stays, or nil.
func (r *Reconciler) pruneWorks(ctx context.Context, req ctrl.Request, stored *minecraftv1.MinecraftCommand) (*workv1.ManifestWork, error) {
	var works workv1.ManifestWorkList
	if err := r.List(ctx, &works, client.MatchingFields{commandIndex: req.String()}); err != nil {
		return nil, fmt.Errorf("listing the command's works: %w", err)
	}
	var kept *workv1.ManifestWork
	for _, work := range works.Items {
		isNeeded := work.Name == workName(stored) && work.Namespace == stored.Status.Cluster && !stored.Finished()
		switch {
		case isNeeded:
			kept = &work
		case work.DeletionTimestamp == nil:
			if err := r.Delete(ctx, &work); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("deleting the command's work: %w", err)
			}
		}
	}
	return kept, nil
}

// expire deletes a finished command that its user has left behind.
func (r *Reconciler) expire(ctx context.Context, stored *minecraftv1.MinecraftCommand) (ctrl.Result, error) {
	if left := command.KeepTime - command.SinceFinish(stored); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	if err := r.Delete(ctx, stored, client.Preconditions{UID: &stored.UID}); status.IgnoreStale(err) != nil {
		return ctrl.Result{}, fmt.Errorf("deleting the command: %w", err)
	}
	return ctrl.Result{}, nil
}

// announce leaves the event on the user's federated object, or on the command if there is none.
func (r *Reconciler) announce(ctx context.Context, stored *minecraftv1.MinecraftCommand) {
	var about client.Object = stored
	if stored.Spec.Server != "" {
		if target, err := command.FindFederated(ctx, r.apiReader, stored.Namespace, stored.Spec.Server); err == nil {
			about = target.Object
		}
	}
	command.Announce(r.Recorder, about, stored)
}

func fail(stored *minecraftv1.MinecraftCommand, format string, args ...any) {
	command.SetPhase(stored, minecraftv1.CommandFailed, format, args...)
}
