package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Untouched is in the error of a restore that has changed nothing.
// After any other, the game must not start until one has succeeded.
// The error reaches the CLI only as text, so the CLI matches these words to decide whether the server may start again.
const Untouched = "the world is as it was"

// Restore replaces a world with an archive.
type Restore struct {
	Dir  string   `json:"dir"`
	From Location `json:"from"`
	// Archive is a name from a listing. RunIfNewest also takes a snapshot's ID, or nothing for the world's newest.
	Archive string `json:"archive"`
	// ID is remembered in the folder, so a server that is made again from its manifest keeps what was built since.
	ID string `json:"id"`
	// Secrets take the place of those that the backup left out.
	Secrets Secrets `json:"-"`

	// Only RunIfNewest reads the fields below. Run restores the archive however old it is.

	// World is the server, as NAMESPACE/NAME.
	World string `json:"world,omitempty"`
	// Folder is that of the MinecraftBackup to restore, if one is named, and Source is its server. They count without an Archive.
	Folder string `json:"folder,omitempty"`
	Source string `json:"source,omitempty"`
	// NewestKnown is the world's newest archive that the cluster knows of, in any storage.
	NewestKnown string `json:"newestKnown,omitempty"`
	// Backups are where the world is backed up to, which may hold archives that the cluster has forgotten.
	Backups []BackupFolder `json:"backups,omitempty"`
	// Recoveries says which archives never count as the newest.
	Recoveries Recoveries `json:"recoveries,omitempty"`
	// InsteadOf names the newest archive, if the user knows of it and wants the older Archive all the same.
	// One that is newer still stops the restore again.
	InsteadOf string `json:"insteadOf,omitempty"`
	// Confirmed skips the search for newer archives.
	Confirmed bool `json:"confirmed,omitempty"`
}

func restoredIDs(root *os.Root) []string {
	record, _ := root.ReadFile(RestoreMarker)
	return strings.Fields(string(record))
}

func (r Restore) untouchedError(cause error) error {
	return fmt.Errorf("%s was not restored, and %s: %w", cmp.Or(r.Archive, "the newest archive"), Untouched, r.From.explain(cause))
}

// Run leaves the world as it is unless the whole archive could be read.
func (r Restore) Run(ctx context.Context) error {
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := FinishSwap(root); err != nil {
		return fmt.Errorf("finishing an earlier restore: %w", err)
	}
	done := restoredIDs(root)
	if slices.Contains(done, r.ID) {
		return nil
	}
	if err := r.stage(ctx, root, append(done, r.ID)); err != nil {
		removeErr := root.RemoveAll(unpackingDir)
		return errors.Join(r.untouchedError(err), removeErr)
	}
	return FinishSwap(root)
}

// stage unpacks the archive into unpackingDir, lists the restores in done in its RestoreMarker, and renames it to verifiedDir.
func (r Restore) stage(ctx context.Context, root *os.Root, done []string) error {
	from, err := r.From.open(r.Archive)
	if err != nil {
		return err
	}
	// What an unfinished restore or move has left would only take room.
	for _, leftover := range []string{unpackingDir, Incoming} {
		if err := root.RemoveAll(leftover); err != nil {
			return err
		}
	}
	err = fillFolder(root, unpackingDir, func(staging *os.Root) error {
		if err := r.read(ctx, from, staging, root); err != nil {
			return err
		}
		return staging.WriteFile(RestoreMarker, []byte(strings.Join(done, "\n")), 0o644)
	})
	if err != nil {
		return err
	}
	return markVerified(root, unpackingDir)
}

// read writes the archive's files into staging.
func (r Restore) read(ctx context.Context, from storage, staging, replaced *os.Root) error {
	if isSnapshot(r.Archive) {
		if _, err := from.findSnapshot(ctx, r.Archive); err != nil {
			return err
		}
		return unreadable(r.extract(ctx, from.repository, staging, replaced))
	}
	content, err := from.get(ctx, r.Archive)
	if err != nil {
		return err
	}
	defer content.Close()
	return unreadable(r.unpack(ctx, content, staging, replaced))
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("it is damaged, or does not fit: %w", err)
}
