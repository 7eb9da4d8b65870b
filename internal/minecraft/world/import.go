package world

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

// An import replaces only some folders. It is staged while the game may still run, and swapped in by another process.
const (
	// uploadingDir holds what has been uploaded so far.
	uploadingDir = ownPrefix + "uploading"
	// uploadedDir holds all of an upload, which nothing puts in place until SwapInUpload is called.
	uploadedDir = ownPrefix + "uploaded"
	// importingDir holds an upload while the folders that it replaces are moved aside. It then becomes arrivingDir.
	importingDir = ownPrefix + "importing"
	// replacesFile is in an upload, and lists those folders with slashes between them.
	replacesFile = ownPrefix + "replaces"
)

// StageUpload has fill write the folders that are to take the place of those in replaces. The world stays as it is.
// The caller ends with DiscardUpload, whatever has happened.
func StageUpload(root *os.Root, replaces []string, fill func(staging *os.Root) error) error {
	if err := DiscardUpload(root); err != nil {
		return err
	}
	err := fillFolder(root, uploadingDir, func(staging *os.Root) error {
		if err := fill(staging); err != nil {
			return err
		}
		return staging.WriteFile(replacesFile, []byte(strings.Join(replaces, "/")), 0o644)
	})
	if err != nil {
		return err
	}
	return root.Rename(uploadingDir, uploadedDir)
}

// DiscardUpload removes an upload, unless its swap has begun.
func DiscardUpload(root *os.Root) error {
	if err := root.RemoveAll(uploadingDir); err != nil {
		return err
	}
	// The rename keeps SwapInUpload from taking one that is half removed.
	if err := root.Rename(uploadedDir, uploadingDir); err != nil {
		return ignoreGone(err)
	}
	return root.RemoveAll(uploadingDir)
}

// SwapInUpload puts the staged upload in place, and the folders that it replaces into Previous. The game has to be down.
func SwapInUpload(root *os.Root) error {
	if err := FinishSwap(root); err != nil {
		return fmt.Errorf("finishing an earlier restore: %w", err)
	}
	if err := acceptUpload(root); err != nil {
		return fmt.Errorf("the upload cannot be put in place, and %s: %w", Untouched, err)
	}
	return FinishSwap(root)
}

func acceptUpload(root *os.Root) error {
	replaced, err := replacedBy(root, uploadedDir)
	if err != nil {
		return err
	}
	// With nothing to replace, the world before the last restore is the only one that there is to keep.
	if len(replaced) > 0 {
		if err := root.RemoveAll(Previous); err != nil {
			return err
		}
	}
	return root.Rename(uploadedDir, importingDir)
}

// replacedBy returns the folders that an upload replaces and that are still in place.
func replacedBy(root *os.Root, upload string) ([]string, error) {
	list, err := root.ReadFile(path.Join(upload, replacesFile))
	if err != nil {
		return nil, err
	}
	listed := strings.Split(string(list), "/")
	present, err := movableEntries(root, ".")
	return slices.DeleteFunc(present, func(name string) bool { return !slices.Contains(listed, name) }), err
}

// makeWayForImport is the first half of an import's swap, if one has begun.
func makeWayForImport(root *os.Root) error {
	if _, err := root.Lstat(importingDir); err != nil {
		return ignoreGone(err)
	}
	// The list is gone if an earlier process has moved them all.
	replaced, err := replacedBy(root, importingDir)
	if ignoreGone(err) != nil {
		return err
	}
	for _, name := range replaced {
		if err := setAside(root, name); err != nil {
			return abandonImport(root, err)
		}
	}
	if err := root.RemoveAll(path.Join(importingDir, replacesFile)); err != nil {
		return err
	}
	return root.Rename(importingDir, arrivingDir)
}

func setAside(root *os.Root, name string) error {
	if err := root.MkdirAll(Previous, 0o755); err != nil {
		return err
	}
	return root.Rename(name, path.Join(Previous, name))
}

// abandonImport puts the present world back, and returns the error to report.
func abandonImport(root *os.Root, cause error) error {
	if err := ignoreGone(move(root, Previous, ".")); err != nil {
		return errors.Join(cause, err)
	}
	if err := root.Rename(importingDir, uploadedDir); err != nil {
		return errors.Join(cause, err)
	}
	return fmt.Errorf("the present world cannot be moved aside, and %s: %w", Untouched, cause)
}
