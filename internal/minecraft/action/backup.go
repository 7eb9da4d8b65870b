package action

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
)

// +kubebuilder:rbac:roleName=skerry-agent,groups=minecraft.skerry.dev,resources=minecraftbackups,verbs=get

// runBackup runs a MinecraftBackup of the server, and waits for its archive.
func runBackup(ctx context.Context, run *Run) error {
	server, err := run.Server(ctx)
	if err != nil {
		return err
	}
	backup, err := run.findBackup(ctx, server.Name)
	if err != nil {
		return err
	}
	earlier := backup.Annotations[minecraftv1.RunAnnotation]
	request, err := run.requestRun(ctx, backup)
	if err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(backup)
	err = run.Until(ctx, func() (bool, error) {
		backup = &minecraftv1.MinecraftBackup{}
		if err := run.Get(ctx, key, backup); err != nil {
			// The cache may still lack a new one.
			return false, run.Reader.Get(ctx, key, backup)
		}
		last := backup.Status.LastRun
		// A request that came after this one has replaced it, and its run will do.
		if latest := backup.Annotations[minecraftv1.RunAnnotation]; latest != earlier && (last == nil || last.Request != request) {
			request = latest
		}
		progress, err := runCondition(backup, request)
		run.Say("%s", progress.Message)
		return progress.OK, err
	})
	if err != nil {
		return err
	}
	if len(backup.Status.Archives) == 0 {
		return fmt.Errorf("the run has ended, but the MinecraftBackup %s lists no archive", backup.Name)
	}
	run.SetStatus(func(status *minecraftv1.MinecraftCommandStatus) { status.Archive = &backup.Status.Archives[0] })
	return nil
}

// requestRun returns the request that the run will have. It makes none if it has done so before the agent's restart.
func (r *Run) requestRun(ctx context.Context, backup *minecraftv1.MinecraftBackup) (string, error) {
	defer r.SetStatus(func(status *minecraftv1.MinecraftCommandStatus) { status.Backup = backup.Name })
	if r.Command.Spec.FirstRun || r.Command.Status.Backup != "" {
		return backup.Annotations[minecraftv1.RunAnnotation], nil
	}
	request := string(r.Command.UID)
	err := patch.Merge(ctx, r.Client, backup, func() {
		metav1.SetMetaDataAnnotation(&backup.ObjectMeta, minecraftv1.RunAnnotation, request)
	})
	if err != nil {
		return "", fmt.Errorf("asking the MinecraftBackup %s to run: %w", backup.Name, err)
	}
	return request, nil
}

func (r *Run) findBackup(ctx context.Context, server string) (*minecraftv1.MinecraftBackup, error) {
	found, err := r.backupsMatching(ctx, server)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%d MinecraftBackups of %s match: choose one with --name, or make one with --volume or --s3-bucket",
			len(found), server)
	}
	return &found[0], nil
}

// backupsMatching returns the backups of a server that have the command's spec.backup as their name. Either may be empty.
func (r *Run) backupsMatching(ctx context.Context, server string) ([]minecraftv1.MinecraftBackup, error) {
	var list minecraftv1.MinecraftBackupList
	if err := r.Reader.List(ctx, &list, client.InNamespace(r.Command.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the MinecraftBackups: %w", err)
	}
	var found []minecraftv1.MinecraftBackup
	for _, backup := range list.Items {
		nameMatches := r.Command.Spec.Backup == "" || backup.Name == r.Command.Spec.Backup
		serverMatches := server == "" || backup.Spec.Server == server
		if nameMatches && serverMatches {
			found = append(found, backup)
		}
	}
	return found, nil
}

// runCondition is true once the requested run has succeeded, and fails if it cannot. Its message is then a warning, or empty.
func runCondition(backup *minecraftv1.MinecraftBackup, request string) (status.Condition, error) {
	ready := status.ReadyOf(backup)
	last := backup.Status.LastRun
	ended := last != nil && last.Request == request
	switch {
	case ready.Reason == skerrymeta.ReasonInvalidSpec:
		return ready, ready.Err()
	case ended && last.Failure != "":
		return ready, runFailure(backup)
	case ended && last.NoRoomForCopy:
		return status.Condition{OK: true, Message: ready.Message}, nil
	case ended:
		return status.Condition{OK: true}, nil
	case ready.OK || ready.Reason == minecraftv1.ReasonBackupFailed || ready.Reason == minecraftv1.ReasonCheckFailed:
		return status.False(minecraftv1.ReasonRunning, "the world is being copied and stored"), nil
	}
	return ready, nil
}

func runFailure(backup *minecraftv1.MinecraftBackup) error {
	run := backup.Status.LastRun
	if run.RetryTime == nil || backup.Spec.Suspend {
		return errors.New(run.Failure)
	}
	pause := time.Until(run.RetryTime.Time).Round(time.Second)
	return fmt.Errorf("%s; the MinecraftBackup %s tries again in %s", run.Failure, backup.Name, pause)
}
