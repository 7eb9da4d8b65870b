package worldfiles

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	encryptedFlag = 0x1
	maxLinkTarget = 4096
	// maxFileSize keeps the sum of the sizes that a damaged zip claims from overflowing.
	maxFileSize = 1 << 40
)

// listZip returns a zip's entries, with their names tidied. The closer is nil if the zip could not be opened.
func listZip(file string) ([]entry, io.Closer, error) {
	archive, err := zip.OpenReader(file)
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil, err
	}
	// With an insecure path the zip is open, and tidy says which one it is.
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, nil, fmt.Errorf("it is no zip, or a damaged one (%w); unpack any other kind of archive, and import the folder", err)
	}
	var all []entry
	for _, file := range archive.File {
		e, err := zipEntry(file)
		if err != nil {
			return nil, archive, err
		}
		all = append(all, e)
	}
	all, err = tidy(all, true)
	return all, archive, err
}

func zipEntry(file *zip.File) (entry, error) {
	e := entry{name: file.Name, modified: file.Modified}
	switch {
	case file.Mode().IsDir() || strings.HasSuffix(file.Name, `\`) && file.UncompressedSize64 == 0:
		e.kind = fs.ModeDir
		return e, nil
	case file.Flags&encryptedFlag != 0:
		return e, errors.New("the zip is encrypted: unpack it, and import the folder")
	case file.Method != zip.Store && file.Method != zip.Deflate:
		return e, fmt.Errorf("the zip is compressed by method %d, which Skerry cannot read: unpack it, and import the folder", file.Method)
	case file.UncompressedSize64 > maxFileSize:
		return e, fmt.Errorf("the zip is damaged: it claims %d bytes for %q", file.UncompressedSize64, file.Name)
	case file.Mode()&fs.ModeSymlink != 0:
		return zipLink(e, file)
	}
	e.size = int64(file.UncompressedSize64)
	e.open = file.Open
	return e, nil
}

func zipLink(e entry, file *zip.File) (entry, error) {
	content, err := file.Open()
	if err != nil {
		return e, unreadable(e.name, err)
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
	if err != nil {
		return e, unreadable(e.name, err)
	}
	e.kind = fs.ModeSymlink
	e.target = string(target)
	return e, nil
}

func unreadable(name string, err error) error {
	return fmt.Errorf("%q is damaged, or cannot be read: %w", name, err)
}

// listUsersFolder returns a folder's entries, with their names tidied.
// If it is a world's own, the Nether and the End that Bukkit keeps beside it come along.
func listUsersFolder(dir string) ([]entry, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	tops, err := namesIn(dir)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(tops, isLevelFile) {
		tops = Folders(filepath.Base(dir))
		dir = filepath.Dir(dir)
	}
	all, err := listFolder(dir, tops)
	if err != nil {
		return nil, err
	}
	return tidy(all, false)
}

func namesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

// listFolder returns those of tops that exist in dir, and all that is in them. It follows no link.
func listFolder(dir string, tops []string) ([]entry, error) {
	var all []entry
	visit := func(file string, item fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isSpecial := item.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
		switch {
		case isClutter(item.Name()) && item.IsDir():
			return fs.SkipDir
		case isClutter(item.Name()) || isSpecial:
			return nil
		}
		e, err := folderEntry(dir, file, item)
		all = append(all, e)
		return err
	}
	for _, top := range tops {
		start := filepath.Join(dir, top)
		if _, err := os.Lstat(start); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := filepath.WalkDir(start, visit); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func folderEntry(dir, file string, item fs.DirEntry) (entry, error) {
	name, err := filepath.Rel(dir, file)
	if err != nil {
		return entry{}, err
	}
	info, err := item.Info()
	if err != nil {
		return entry{}, err
	}
	e := entry{name: filepath.ToSlash(name), kind: item.Type(), modified: info.ModTime()}
	if e.kind == fs.ModeSymlink {
		e.target, err = os.Readlink(file)
	}
	if e.kind.IsRegular() {
		e.size = info.Size()
		e.open = func() (io.ReadCloser, error) { return os.Open(file) }
	}
	return e, err
}
