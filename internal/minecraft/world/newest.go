package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// RestoreOutcome is what a restore reports, however it ended.
type RestoreOutcome struct {
	// Archive is the one that was found, if the job did not have its name.
	Archive string `json:"archive,omitempty"`
	// NoArchive is true if the storage had none to find.
	NoArchive bool `json:"noArchive,omitempty"`
	// ArchiveTime is when the archive was made.
	ArchiveTime time.Time `json:"archiveTime,omitzero"`
	// DoneBefore is true if the folder remembers this restore, and so was left as it is.
	DoneBefore bool `json:"doneBefore,omitempty"`
	// Newer is the archive that held the restore back.
	Newer string `json:"newer,omitempty"`
	Error string `json:"error,omitempty"`
}

// BackupFolder is where one MinecraftBackup stores its archives.
type BackupFolder struct {
	In  Location `json:"in"`
	Dir string   `json:"dir"`
}

func (r Restore) newestInBackup(ctx context.Context, f BackupFolder) (string, error) {
	from, err := f.In.open(f.Dir)
	if err != nil {
		return "", err
	}
	newest, err := r.newestIn(ctx, from, f.Dir)
	if err != nil {
		return "", f.In.explain(err)
	}
	return newest, nil
}

// RunIfNewest is Run, unless the world has a newer archive. InsteadOf and Confirmed let the user restore an older one.
func (r Restore) RunIfNewest(ctx context.Context) RestoreOutcome {
	outcome := RestoreOutcome{ArchiveTime: ArchiveTime(r.Archive)}
	if err := r.runIfNewest(ctx, &outcome); err != nil {
		outcome.Error = err.Error()
	}
	return outcome
}

func (r Restore) runIfNewest(ctx context.Context, outcome *RestoreOutcome) error {
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	outcome.DoneBefore = slices.Contains(restoredIDs(root), r.ID)
	if err := FinishSwap(root); err != nil {
		return fmt.Errorf("finishing an earlier restore: %w", err)
	}
	if slices.Contains(restoredIDs(root), r.ID) {
		return nil
	}
	from, err := r.From.open(cmp.Or(r.Archive, "."))
	if err != nil {
		return r.untouchedError(err)
	}
	archive, err := r.resolve(ctx, from)
	if err != nil {
		outcome.NoArchive = errors.Is(err, ErrNoArchive)
		return r.untouchedError(err)
	}
	if archive != r.Archive {
		outcome.Archive = archive
		r.Archive = archive
	}
	if err := r.check(ctx, from, outcome); err != nil {
		return r.untouchedError(err)
	}
	return r.Run(ctx)
}

// resolve returns the name of the archive that is meant.
func (r Restore) resolve(ctx context.Context, from storage) (string, error) {
	if from.repository != nil && snapshotID.MatchString(r.Archive) {
		found, err := from.repository.find(ctx, r.Archive)
		if err != nil {
			return "", err
		}
		return found.name(), nil
	}
	if r.Archive != "" {
		return r.Archive, nil
	}
	entries, err := from.entries(ctx)
	if err != nil {
		return "", err
	}
	server := cmp.Or(r.Source, r.World)
	newest, err := PickNewest(r.Recoveries.Current(entries, r.Folder, server), r.Folder, server)
	return newest.Name, err
}

// check fails for an archive that is missing or outdated.
func (r Restore) check(ctx context.Context, from storage, outcome *RestoreOutcome) error {
	made, err := from.timeOf(ctx, r.Archive)
	if err != nil {
		return err
	}
	outcome.ArchiveTime = made
	if r.Confirmed {
		return nil
	}
	origin, err := from.serverOf(ctx, r.Archive)
	if err != nil {
		return err
	}
	newest, err := r.newestOf(ctx, from, []string{r.World, origin})
	if err != nil {
		return fmt.Errorf(
			`a storage cannot be searched for newer archives (let its account list it, or use "skerry mc restore"): %w`, err)
	}
	if ArchiveTime(newest).After(outcome.ArchiveTime) && newest != r.InsteadOf {
		outcome.Newer = newest
		return fmt.Errorf("%s is newer", newest)
	}
	return nil
}

// newestOf finds the newest archive that is beside the one to restore, or that any other backup has made of these worlds.
// Series do not count: a MinecraftBackup that is made again, in any cluster, starts a new one of the same world.
func (r Restore) newestOf(ctx context.Context, from storage, worlds []string) (string, error) {
	own := path.Dir(r.Archive)
	beside, err := r.newestIn(ctx, from, own)
	if err != nil {
		return "", err
	}
	newest := Later(r.NewestKnown, beside)
	for _, backup := range r.Backups {
		candidate, err := r.newestInBackup(ctx, backup)
		if err != nil {
			return "", fmt.Errorf("the MinecraftBackup %s: %w", path.Base(backup.Dir), err)
		}
		newest = Later(newest, candidate)
	}
	for _, namespace := range slices.Compact([]string{path.Dir(own), path.Dir(r.World)}) {
		if namespace == "." {
			continue
		}
		newest, err = r.newerInNamespace(ctx, from, namespace, worlds, newest)
		if err != nil {
			return "", err
		}
	}
	return newest, nil
}

// newerInNamespace returns the newest archive that a namespace's backups have made of the worlds, unless newest is later.
func (r Restore) newerInNamespace(ctx context.Context, from storage, namespace string, worlds []string, newest string) (string, error) {
	backups, err := from.list(ctx, namespace)
	if ignoreGone(err) != nil {
		return "", err
	}
	for _, backup := range backups {
		candidate, err := r.newestIn(ctx, from, path.Join(namespace, backup))
		if err != nil {
			return "", err
		}
		isNewer := ArchiveTime(candidate).After(ArchiveTime(newest))
		if isNewer && isOfAny(ctx, from, candidate, worlds) {
			newest = candidate
		}
	}
	return newest, nil
}

// newestIn returns nothing for a folder that is missing or has no archive.
func (r Restore) newestIn(ctx context.Context, from storage, dir string) (string, error) {
	names, err := from.list(ctx, dir)
	if ignoreGone(err) != nil {
		return "", err
	}
	slices.Sort(names)
	for _, name := range slices.Backward(names) {
		archive := path.Join(dir, name)
		if !ArchiveTime(archive).IsZero() && !r.isAbandoned(ctx, from, archive) {
			return archive, nil
		}
	}
	return "", nil
}

// isAbandoned reads an archive only if its name leaves that open.
func (r Restore) isAbandoned(ctx context.Context, from storage, archive string) bool {
	var worlds []string
	for world := range r.Recoveries {
		if r.Recoveries.Abandoned(world, archive) {
			worlds = append(worlds, world)
		}
	}
	return len(worlds) > 0 && isOfAny(ctx, from, archive, worlds)
}

// isOfAny goes by the backup's name for an archive that does not say whose it is: backups are commonly named after their server.
func isOfAny(ctx context.Context, from storage, archive string, worlds []string) bool {
	origin, _ := from.serverOf(ctx, archive) // One that cannot be read does not say.
	if origin != "" {
		return slices.Contains(worlds, origin)
	}
	backup := path.Dir(archive)
	return slices.ContainsFunc(worlds, func(world string) bool { return backup == world || strings.HasPrefix(backup, world+"-") })
}
