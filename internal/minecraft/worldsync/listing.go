package worldsync

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"skerry.dev/skerry/internal/minecraft/world"
)

// travels is false for what Skerry or the file system keeps in a volume. Without the record of restores, the target would repeat one.
func travels(name string) bool { return !world.IsReserved(name) || name == world.RestoreMarker }

// tree is the files of one volume.
type tree struct {
	root *os.Root
	// live is true while the game may write to it.
	live bool
}

// list returns all that travels, without hashes. A folder comes before what is in it.
func (t tree) list(ctx context.Context) ([]entry, error) { return t.appendFolder(ctx, nil, ".") }

// appendFolder returns entries unchanged if the folder cannot be read.
func (t tree) appendFolder(ctx context.Context, entries []entry, dir string) ([]entry, error) {
	if err := ctx.Err(); err != nil {
		return entries, err
	}
	infos, err := t.readFolder(dir)
	if err != nil {
		return entries, err
	}
	for _, info := range infos {
		e := entryOf(path.Join(dir, info.Name()), info)
		if !travels(e.Name) || e.isSpecial() {
			continue
		}
		entries, err = t.appendEntry(ctx, entries, e)
		if err != nil && !t.wasOvertaken(e, err) {
			return entries, err
		}
	}
	return entries, nil
}

func (t tree) appendEntry(ctx context.Context, entries []entry, e entry) ([]entry, error) {
	switch {
	case e.Mode.IsDir():
		return t.appendFolder(ctx, append(entries, e), e.Name)
	case e.isLink():
		target, err := t.root.Readlink(e.Name)
		if err != nil {
			return entries, err
		}
		e.Target = target
	}
	return append(entries, e), nil
}

func (t tree) readFolder(dir string) ([]fs.FileInfo, error) {
	folder, err := t.root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	infos, err := folder.Readdir(0)
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return cmp.Compare(a.Name(), b.Name()) })
	// A name that is removed and made again meanwhile can be listed twice.
	return slices.CompactFunc(infos, func(a, b fs.FileInfo) bool { return a.Name() == b.Name() }), err
}

// open returns a listed file, and its entry as it is now.
func (t tree) open(name string) (*os.File, entry, error) {
	// Opening a pipe that has taken the file's place would wait for ever.
	file, err := t.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, entry{}, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	if err != nil {
		file.Close()
		return nil, entry{}, err
	}
	return file, entryOf(name, info), nil
}

// wasOvertaken is true if an entry could not be read because the game has removed or replaced it. The next pass sees what is there.
func (t tree) wasOvertaken(e entry, cause error) bool {
	isLasting := errors.Is(cause, fs.ErrPermission) || errors.Is(cause, syscall.EIO) || errors.Is(cause, context.Canceled)
	if !t.live || isLasting {
		return false
	}
	info, err := t.root.Lstat(e.Name)
	return err != nil || errors.Is(cause, fs.ErrNotExist) || stampOf(info) != e.stamp
}
