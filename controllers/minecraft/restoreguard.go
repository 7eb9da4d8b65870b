package minecraft

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/world"
)

// manifestTime lets the MinecraftBackups arrive that are applied together with a new server.
const manifestTime = 2 * time.Second

func justCreated(server *minecraftv1.MinecraftServer) bool {
	return time.Since(server.CreationTimestamp.Time).Abs() < manifestTime
}

// backupsOfWorld returns the backups of this server, and of the one whose backup stores in folder.
func (r *MinecraftServerReconciler) backupsOfWorld(
	ctx context.Context, server *minecraftv1.MinecraftServer, folder string,
) ([]minecraftv1.MinecraftBackup, error) {
	var backups minecraftv1.MinecraftBackupList
	if err := r.List(ctx, &backups, client.InNamespace(server.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the backups: %w", err)
	}
	servers := sets.New(server.Name)
	for _, backup := range backups.Items {
		if folder == path.Join(backup.Namespace, backup.Name) {
			servers.Insert(backup.Spec.Server)
		}
	}
	ofOtherWorld := func(backup minecraftv1.MinecraftBackup) bool { return !servers.Has(backup.Spec.Server) }
	return slices.DeleteFunc(backups.Items, ofOtherWorld), nil
}

// newestListedArchive returns the newest archive in the backups' status, or nothing.
func newestListedArchive(recoveries world.Recoveries, backups ...minecraftv1.MinecraftBackup) string {
	newest := ""
	for _, backup := range backups {
		server := path.Join(backup.Namespace, backup.Spec.Server)
		isCurrent := func(archive minecraftv1.Archive) bool { return !recoveries.Abandoned(server, archive.Name) }
		if i := slices.IndexFunc(backup.Status.Archives, isCurrent); i >= 0 {
			newest = world.Later(newest, backup.Status.Archives[i].Name)
		}
	}
	return newest
}

// recoveriesIn returns what the hub has told a namespace's servers of their recoveries.
func (r *MinecraftServerReconciler) recoveriesIn(ctx context.Context, namespace string) (world.Recoveries, error) {
	var servers minecraftv1.MinecraftServerList
	if err := r.List(ctx, &servers, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the servers: %w", err)
	}
	recoveries := world.Recoveries{}
	for _, server := range servers.Items {
		if home := server.Spec.Home; home != nil && home.Recovered != nil {
			recoveries[path.Join(namespace, server.Name)] = world.Recovery{Epoch: home.Recovered.Epoch, ArchiveTime: home.Recovered.ArchiveTime.Time}
		}
	}
	return recoveries, nil
}

// withoutListedArchives returns the backups whose status says nothing of their storage, as that of one which was made again does.
func withoutListedArchives(backups []minecraftv1.MinecraftBackup) []minecraftv1.MinecraftBackup {
	var unlisted []minecraftv1.MinecraftBackup
	for _, backup := range backups {
		if len(backup.Status.Archives) == 0 {
			unlisted = append(unlisted, backup)
		}
	}
	return unlisted
}

// plainlyOutdated is true if no pod is needed to tell that the restore has to wait. One is if there is a volume,
// which may remember the restore, or a consent, which may name an archive that only the storage knows.
func (r *MinecraftServerReconciler) plainlyOutdated(
	ctx context.Context, server *minecraftv1.MinecraftServer, plan gamepod.Plan, job world.Restore,
) (bool, error) {
	made := world.ArchiveTime(job.Archive)
	outdated := !made.IsZero() && world.ArchiveTime(job.NewestKnown).After(made)
	if !outdated || job.InsteadOf != "" || plan.Claim == "" {
		return false, nil
	}
	err := r.uncached().Get(ctx, keyBeside(server, plan.Claim), &corev1.PersistentVolumeClaim{})
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the volume claim: %w", err)
	}
	return apierrors.IsNotFound(err), nil
}

// holdRestore keeps the server down until the user has chosen between the two archives.
func holdRestore(server *minecraftv1.MinecraftServer, archive, newer string) status.Condition {
	server.Status.NewerArchive = newer
	return status.False(minecraftv1.ReasonNewerArchive, "%s is not restored, as the world has a newer archive, %s: "+
		"restore that one, or to go back all the same, set spec.restoreFrom.insteadOf to its name", archive, newer)
}
