package action

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/world"
)

const (
	// listPodLife ends the pod of an agent that was killed.
	listPodLife = time.Hour
	cleanupTime = 10 * time.Second
)

// archiveSource is a storage to list. The names of its backup and its server may be empty.
type archiveSource struct {
	storage        minecraftv1.BackupStorage
	backup, server string
}

// listArchives reads storages through pods, which have their volumes and their keys.
func listArchives(ctx context.Context, run *Run) error {
	spec := run.Command.Spec
	sources, err := run.archiveSources(ctx)
	if err != nil {
		return err
	}
	onlyOwn := spec.Server != "" && spec.Storage == nil
	own := path.Join(run.Command.Namespace, spec.Server)
	for _, source := range sources {
		entries, err := run.listStorage(ctx, source)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if onlyOwn && entry.Server != "" && entry.Server != own {
				continue
			}
			if err := run.Stream.Send(command.ListedArchive{Entry: entry, Backup: source.backup}); err != nil {
				return err
			}
		}
	}
	return nil
}

// archiveSources returns the storage that is given, or else those of the backups that match, each once.
func (r *Run) archiveSources(ctx context.Context) ([]archiveSource, error) {
	spec := r.Command.Spec
	if spec.Storage != nil {
		return []archiveSource{{storage: *spec.Storage, server: spec.Server}}, nil
	}
	backups, err := r.backupsMatching(ctx, spec.Server)
	if err != nil {
		return nil, err
	}
	var sources []archiveSource
	for _, backup := range backups {
		isSame := func(s archiveSource) bool { return equality.Semantic.DeepEqual(s.storage, backup.Spec.Storage) }
		if !slices.ContainsFunc(sources, isSame) {
			sources = append(sources, archiveSource{storage: backup.Spec.Storage, backup: backup.Name, server: backup.Spec.Server})
		}
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("no MinecraftBackup in the namespace %s matches: name a storage with --volume or --s3-bucket",
			r.Command.Namespace)
	}
	return sources, nil
}

func (r *Run) listStorage(ctx context.Context, source archiveSource) ([]world.Entry, error) {
	pod, err := r.newListPod(ctx, source)
	if err != nil {
		return nil, err
	}
	if err := r.Create(ctx, pod); err != nil {
		return nil, fmt.Errorf("creating the pod that reads the storage: %w", err)
	}
	defer r.deleteListPod(ctx, pod)
	if err := r.Until(ctx, func() (bool, error) { return r.hasListed(ctx, client.ObjectKeyFromObject(pod)) }); err != nil {
		return nil, err
	}
	return r.readEntries(ctx, pod)
}

func (r *Run) newListPod(ctx context.Context, source archiveSource) (*corev1.Pod, error) {
	if err := r.checkStorage(ctx, source.storage); err != nil {
		return nil, err
	}
	image := cmp.Or(r.Command.Spec.Image, r.Image)
	game, err := r.ownerOfArchives(ctx, source.server, image)
	if err != nil {
		return nil, err
	}
	pod, err := gamepod.ListPod(game, image, source.storage)
	if err != nil {
		return nil, err
	}
	pod.GenerateName = "skerry-archives-"
	pod.Spec.ActiveDeadlineSeconds = new(int64(listPodLife.Seconds()))
	return pod, controllerutil.SetControllerReference(r.Command, pod, r.Scheme())
}

// checkStorage fails if a storage's volume claim or Secrets are missing. A pod would wait for them without end.
func (r *Run) checkStorage(ctx context.Context, storage minecraftv1.BackupStorage) error {
	var errs []error
	if storage.Volume != nil {
		errs = append(errs, r.require(ctx, storage.Volume.ClaimName, &corev1.PersistentVolumeClaim{}))
	}
	if storage.S3 != nil {
		errs = append(errs, r.require(ctx, storage.S3.CredentialsSecretRef.Name, &corev1.Secret{}))
	}
	if storage.Restic != nil {
		errs = append(errs, r.require(ctx, storage.Restic.PasswordSecretRef.Name, &corev1.Secret{}))
	}
	return errors.Join(errs...)
}

// require reads an object that the user has named.
func (r *Run) require(ctx context.Context, name string, obj client.Object) error {
	if err := r.Reader.Get(ctx, r.keyOf(name), obj); err != nil {
		return fmt.Errorf("in the namespace %s, on the cluster that runs the command: %w", r.Command.Namespace, err)
	}
	return nil
}

// ownerOfArchives returns the pod whose user owns the archives: the one that the server has or would get.
func (r *Run) ownerOfArchives(ctx context.Context, name, image string) (*corev1.Pod, error) {
	server := &minecraftv1.MinecraftServer{}
	err := r.Get(ctx, r.keyOf(name), server)
	if apierrors.IsNotFound(err) {
		return gamepod.UsualGame(r.Command.Namespace), nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the server: %w", err)
	}
	plan, err := gamepod.Draft(server, image)
	return plan.Pod, err
}

// deleteListPod works after the command's deletion too.
func (r *Run) deleteListPod(ctx context.Context, pod *corev1.Pod) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	if err := r.Delete(ctx, pod); client.IgnoreNotFound(err) != nil {
		log.FromContext(ctx).Error(err, "Deleting the pod that read the storage", "pod", pod.Name)
	}
}

func (r *Run) hasListed(ctx context.Context, key client.ObjectKey) (bool, error) {
	pod := &corev1.Pod{}
	if err := r.Get(ctx, key, pod); err != nil {
		// The cache may still lack it.
		return false, r.Reader.Get(ctx, key, pod)
	}
	if pod.Status.Phase == corev1.PodFailed {
		return false, errors.New(gamepod.Failure(pod))
	}
	progress, inTrouble := status.PodTrouble(pod)
	if !inTrouble {
		progress.Message = "reading the storage"
	}
	r.Say("%s", progress.Message)
	return pod.Status.Phase == corev1.PodSucceeded, nil
}

func (r *Run) readEntries(ctx context.Context, pod *corev1.Pod) ([]world.Entry, error) {
	output, err := r.openLog(ctx, pod, &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name})
	if err != nil {
		return nil, err
	}
	defer output.Close()
	var entries []world.Entry
	decoder := json.NewDecoder(output)
	for {
		var entry world.Entry
		err := decoder.Decode(&entry)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, fmt.Errorf("decoding the log of the pod %s: %w", pod.Name, err)
		}
		entries = append(entries, entry)
	}
}
