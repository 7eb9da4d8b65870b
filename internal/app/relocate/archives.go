package relocate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/world"
)

// shortSnapshotID is the length at which restic cuts a snapshot's ID.
const shortSnapshotID = 8

// archiveFinder looks for the archives of a recovery.
type archiveFinder struct {
	*Workload
	request Recovery
	backups []*kubefed.Object
	// listings saves the members of a set from reading one storage each.
	listings []listing
}

type listing struct {
	storage minecraftv1.BackupStorage
	entries []world.Entry
}

// place is where a world's archives may be. The folder is its backup's, and is empty for a storage that the user has named.
type place struct {
	storage minecraftv1.BackupStorage
	folder  string
}

type foundArchive struct {
	world.Entry
	source minecraftv1.RestoreSource
}

// find returns the archive that the user has named, or else the newest in any of a world's places.
func (f *archiveFinder) find(ctx context.Context, lost kubefed.WorldStatus) (foundArchive, error) {
	places, err := f.placesOf(lost)
	if err != nil {
		return foundArchive{}, err
	}
	server := path.Join(f.source.Namespace, lost.Server)
	var found []foundArchive
	for _, in := range places {
		entries, err := f.list(ctx, in.storage)
		if err != nil {
			return foundArchive{}, err
		}
		if f.request.Archive == "" {
			entries = recoveriesOf(lost, server).Current(entries, in.folder, server)
		}
		archive, err := f.request.pick(entries, in, server)
		if errors.Is(err, world.ErrNoArchive) {
			continue
		}
		if err != nil {
			return foundArchive{}, err
		}
		found = append(found, archive)
	}
	if len(found) == 0 && f.request.Archive != "" {
		return foundArchive{}, fmt.Errorf("no storage of %s has the archive %q", lost.Server, f.request.Archive)
	}
	if len(found) == 0 {
		return foundArchive{}, fmt.Errorf("%s finds no archive of %s in its storages. If one is there, name it with --archive",
			f.request.To, lost.Server)
	}
	return slices.MaxFunc(found, func(a, b foundArchive) int { return a.Time.Compare(b.Time) }), nil
}

// recoveriesOf returns the world's earlier recovery, if it has had one.
func recoveriesOf(lost kubefed.WorldStatus, server string) world.Recoveries {
	if lost.Recovered == nil {
		return nil
	}
	return world.Recoveries{server: {Epoch: lost.Recovered.Epoch, ArchiveTime: lost.Recovered.ArchiveTime.Time}}
}

// placesOf leaves out the backups' volumes, which are lost with their cluster.
func (f *archiveFinder) placesOf(lost kubefed.WorldStatus) ([]place, error) {
	if f.request.Storage != nil {
		return []place{{storage: *f.request.Storage}}, nil
	}
	var places []place
	var onVolumes []string
	for _, backup := range backupsOf(f.backups, lost.Server, lost.Cluster) {
		switch {
		case f.request.Backup != "" && f.request.Backup != backup.Name:
		case backup.Spec.Storage.S3 == nil:
			onVolumes = append(onVolumes, backup.Name)
		default:
			places = append(places, place{storage: backup.Spec.Storage, folder: path.Join(backup.Namespace, backup.Name)})
		}
	}
	const cure = "name a storage that the other cluster can read, with --s3-bucket or --volume"
	switch {
	case len(places) > 0:
		return places, nil
	case len(onVolumes) > 0:
		return nil, fmt.Errorf("the only backups of %s (%s) are on a volume, which only its own cluster can read. Wait for %s, or %s",
			lost.Server, strings.Join(onVolumes, ", "), lost.Cluster, cure)
	case f.request.Backup != "":
		return nil, fmt.Errorf("%s has no FederatedMinecraftBackup named %s", lost.Server, f.request.Backup)
	}
	return nil, fmt.Errorf("%s has no FederatedMinecraftBackup: %s", lost.Server, cure)
}

func (f *archiveFinder) list(ctx context.Context, storage minecraftv1.BackupStorage) ([]world.Entry, error) {
	for _, known := range f.listings {
		if equality.Semantic.DeepEqual(known.storage, storage) {
			return known.entries, nil
		}
	}
	needed, err := f.widen(ctx, needsOfStorage(storage), f.request.To)
	if err != nil {
		return nil, err
	}
	for _, obj := range needed {
		if err := f.awaitDelivery(ctx, obj); err != nil {
			return nil, err
		}
	}
	entries, err := f.request.List(ctx, storage)
	if err != nil {
		return nil, fmt.Errorf("listing a storage from %s: %w", f.request.To, err)
	}
	f.listings = append(f.listings, listing{storage: storage, entries: entries})
	return entries, nil
}

func (f *archiveFinder) awaitDelivery(ctx context.Context, obj *federated) error {
	to := f.request.To
	return f.progress.Wait(ctx, fmt.Sprintf("Waiting for the %s on %s", obj, to), func() (status.Condition, error) {
		if err := obj.read(ctx, f.client); err != nil {
			return status.Condition{}, err
		}
		onTarget := obj.statusOn(to)
		condition := status.False(skerrymeta.ReasonPending, "%s", status.ReadyOf(obj.Object).Message)
		condition.OK = obj.isObserved() && onTarget != nil && onTarget.Status == ""
		return condition, checkAllowed(obj, to)
	})
}

// pick chooses among one storage's entries. Unless it is named, an archive of another server is never taken.
func (r Recovery) pick(entries []world.Entry, in place, server string) (foundArchive, error) {
	source := minecraftv1.RestoreSource{Storage: &in.storage, ID: r.ID}
	if r.Archive == "" {
		ofOther := func(entry world.Entry) bool { return entry.Server != "" && entry.Server != server }
		newest, err := world.PickNewest(slices.DeleteFunc(slices.Clone(entries), ofOther), in.folder, server)
		source.Archive = newest.Name
		return foundArchive{Entry: newest, source: source}, err
	}
	index := slices.IndexFunc(entries, r.names)
	if index < 0 {
		return foundArchive{}, world.ErrNoArchive
	}
	named := entries[index]
	source.Archive = named.Name
	// A restore takes an older archive only if it is told which one is passed over.
	for _, entry := range entries[:index] {
		sameServer := entry.Server == server || (entry.Server != "" && entry.Server == named.Server)
		if sameServer || path.Dir(entry.Name) == path.Dir(named.Name) {
			source.InsteadOf = world.Later(source.InsteadOf, entry.Name)
		}
	}
	return foundArchive{Entry: named, source: source}, nil
}

// names is true for the entry that the user has named, by its name or by its snapshot's ID.
func (r Recovery) names(entry world.Entry) bool {
	hasID := len(r.Archive) >= shortSnapshotID && len(entry.Snapshot) >= shortSnapshotID
	sameID := strings.HasPrefix(entry.Snapshot, r.Archive) || strings.HasPrefix(r.Archive, entry.Snapshot)
	return entry.Name == r.Archive || (hasID && sameID)
}
