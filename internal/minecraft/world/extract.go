package world

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
)

// extract writes a snapshot's files into a folder, as unpack does an archive's. replaced is the present world, whose secrets may be kept.
func (r Restore) extract(ctx context.Context, from *repository, into, replaced *os.Root) error {
	if err := from.extract(ctx, r.Archive, into.Name()); err != nil {
		return err
	}
	files, err := openFolders(into, ".")
	if err != nil {
		return err
	}
	if files == 0 {
		return errNoFiles
	}
	if err := r.fillGaps(into, replaced); err != nil {
		return fmt.Errorf("filling in its secrets: %w", err)
	}
	return removeReserved(into)
}

// openFolders lets the owner write in every folder, which moving and deleting them takes. It counts the world's files.
func openFolders(root *os.Root, dir string) (files int, err error) {
	names, err := namesIn(root, dir)
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		name = path.Join(dir, name)
		info, err := root.Lstat(name)
		if err != nil {
			return 0, err
		}
		if info.Mode().IsRegular() && !IsReserved(name) {
			files++
		}
		if !info.IsDir() {
			continue
		}
		if err := root.Chmod(name, info.Mode()|0o700); err != nil {
			return 0, err
		}
		inside, err := openFolders(root, name)
		if err != nil {
			return 0, err
		}
		files += inside
	}
	return files, nil
}

func (r Restore) fillGaps(into, replaced *os.Root) error {
	encoded, err := into.ReadFile(gapsFile)
	if err != nil {
		return ignoreGone(err)
	}
	var all []fileGaps
	if err := json.Unmarshal(encoded, &all); err != nil {
		return err
	}
	for _, file := range all {
		// "restic rewrite" may have taken a file out.
		if err := r.fillFile(into, replaced, string(file.Name), file.Gaps); ignoreGone(err) != nil {
			return err
		}
	}
	return nil
}

func (r Restore) fillFile(into, replaced *os.Root, name string, gaps []gap) error {
	info, err := into.Lstat(name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > maxTextSize || len(gaps) > maxGaps {
		return nil
	}
	clean, err := into.ReadFile(name)
	if err != nil {
		return err
	}
	// The file may be read-only.
	if err := into.Chmod(name, 0o600); err != nil {
		return err
	}
	if err := into.WriteFile(name, r.Secrets.putBack(name, clean, gaps, replaced), 0o600); err != nil {
		return err
	}
	if err := into.Chmod(name, info.Mode()); err != nil {
		return err
	}
	return into.Chtimes(name, info.ModTime(), info.ModTime())
}

// removeReserved drops what Skerry keeps on a volume, which another program's snapshot may have taken along.
func removeReserved(root *os.Root) error {
	names, err := namesIn(root, ".")
	if err != nil {
		return err
	}
	for _, name := range names {
		if !IsReserved(name) {
			continue
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	return nil
}
