package world

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

// What a restore keeps in the world's folder. Each step ends by renaming the staging folder,
// so one that is cut off goes on from where it was.
const (
	ownPrefix = ".skerry-"
	// unpackingDir holds what has been read so far.
	unpackingDir = ownPrefix + "unpacking"
	// verifiedDir holds all of the archive.
	verifiedDir = ownPrefix + "verified"
	// arrivingDir holds what has yet to be moved into place.
	arrivingDir = ownPrefix + "arriving"
	// Previous holds the world that the last restore, import or move replaced.
	Previous = ownPrefix + "previous"
	// RestoreMarker holds the IDs of all restores so far.
	RestoreMarker = ownPrefix + "restored"
	// Incoming holds what a move has brought so far.
	Incoming = ownPrefix + "incoming"
	// MoveMarker holds the ID of the move that brought the world.
	MoveMarker = ownPrefix + "moved"
)

// SwapIn puts the content of one of Skerry's own folders in the place of the world. All of it has to be on the disk.
func SwapIn(root *os.Root, folder string) error {
	if err := markVerified(root, folder); err != nil {
		return err
	}
	return FinishSwap(root)
}

// markVerified makes a folder's world the one that FinishSwap puts in place.
func markVerified(root *os.Root, folder string) error {
	present, err := movableEntries(root, ".")
	if err != nil {
		return err
	}
	// With nothing to replace, the world before the last restore is the only one that there is to keep.
	if len(present) > 0 {
		if err := root.RemoveAll(Previous); err != nil {
			return err
		}
	}
	return root.Rename(folder, verifiedDir)
}

// Swapping is true if a swap has begun and not ended. The folder may then hold only a part of a world.
func Swapping(root *os.Root) bool {
	_, verifiedErr := root.Lstat(verifiedDir)
	_, arrivingErr := root.Lstat(arrivingDir)
	_, importingErr := root.Lstat(importingDir)
	return verifiedErr == nil || arrivingErr == nil || importingErr == nil
}

// FinishSwap puts a verified world in place, if there is one.
func FinishSwap(root *os.Root) error {
	if err := makeWayForImport(root); err != nil {
		return err
	}
	if _, err := root.Stat(verifiedDir); err == nil {
		if err := moveAside(root); err != nil {
			return undoMoveAside(root, err)
		}
		if err := root.Rename(verifiedDir, arrivingDir); err != nil {
			return err
		}
	}
	if _, err := root.Stat(arrivingDir); err != nil {
		return ignoreGone(err)
	}
	if err := move(root, arrivingDir, "."); err != nil {
		return err
	}
	return root.Remove(arrivingDir)
}

func moveAside(root *os.Root) error {
	if err := root.MkdirAll(Previous, 0o755); err != nil {
		return err
	}
	return move(root, ".", Previous)
}

// undoMoveAside puts the present world back, gives the restore up, and returns the error to report.
func undoMoveAside(root *os.Root, cause error) error {
	moveErr := move(root, Previous, ".")
	// The verified world goes in any case, so that the next restore does not begin by putting it in place.
	removeErr := root.RemoveAll(verifiedDir)
	if moveErr != nil || removeErr != nil {
		return errors.Join(cause, moveErr, removeErr)
	}
	return fmt.Errorf("the present world cannot be moved aside, and %s: %w", Untouched, cause)
}

// move goes on after a failure, so that an undo brings back all that it can.
func move(root *os.Root, from, to string) error {
	names, err := movableEntries(root, from)
	errs := []error{err}
	for _, name := range names {
		errs = append(errs, root.Rename(path.Join(from, name), path.Join(to, name)))
	}
	return errors.Join(errs...)
}

// movableEntries leaves out what stays in the world's folder through a restore. Beside an error, it returns those that it could read.
func movableEntries(root *os.Root, dir string) ([]string, error) {
	names, err := namesIn(root, dir)
	if dir == "." {
		names = slices.DeleteFunc(names, IsReserved)
	}
	return names, err
}

// IsReserved is true for a path in what Skerry or the file system keeps at the top of a world's folder.
func IsReserved(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return strings.HasPrefix(top, ownPrefix) || top == lostAndFound
}

// fillFolder makes a staging folder, has fill write to it, and waits until the disk has stored all of that.
func fillFolder(root *os.Root, name string, fill func(staging *os.Root) error) error {
	if err := root.Mkdir(name, 0o700); err != nil {
		return err
	}
	staging, err := root.OpenRoot(name)
	if err != nil {
		return err
	}
	defer staging.Close()
	// A sync reports only the failed writes since this was opened.
	volume, err := staging.Open(".")
	if err != nil {
		return err
	}
	defer volume.Close()
	if err := fill(staging); err != nil {
		return err
	}
	// One sync serves all files, of which a world can have tens of thousands.
	if err := SyncVolume(volume); err != nil {
		return fmt.Errorf("writing it to the disk: %w", err)
	}
	return nil
}
