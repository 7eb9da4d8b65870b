package worldfiles

import (
	"archive/tar"
	"archive/zip"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// otherArchives are the endings that promise a format which an export does not write.
var otherArchives = []string{".tar", ".gz", ".tgz", ".zst", ".xz", ".7z", ".rar", ".mcworld"}

// Output is where an export goes: a zip if the path ends in ".zip", and else a folder that is to hold the world's folders.
type Output struct {
	Path string
	// Force replaces a zip, or a world in the folder. Nothing else in the folder is ever touched.
	Force bool
}

func (o Output) isZip() bool { return strings.EqualFold(filepath.Ext(o.Path), ".zip") }

// Check fails if the export cannot go there.
func (o Output) Check() error {
	info, err := os.Stat(o.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return o.checkNew()
	case err != nil:
		return err
	case o.isZip() && info.IsDir():
		return fmt.Errorf("%s is a folder, and a name that ends in .zip is for a zip", o.Path)
	case o.isZip():
		return o.checkReplace(o.Path)
	case !info.IsDir():
		return fmt.Errorf("%s is a file: name a folder, or a zip that ends in .zip", o.Path)
	}
	names, err := namesIn(o.Path)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(names, isLevelFile) {
		return fmt.Errorf("%s is a world itself: name a folder that is to hold the folder %q", o.Path, DefaultLevel)
	}
	for _, folder := range Folders(DefaultLevel) {
		existing := filepath.Join(o.Path, folder)
		if _, err := os.Lstat(existing); err == nil {
			return o.checkReplace(existing)
		}
	}
	return nil
}

func (o Output) checkNew() error {
	if slices.Contains(otherArchives, strings.ToLower(filepath.Ext(o.Path))) {
		return fmt.Errorf("%s: an export is a zip or a folder, so end the name in .zip", o.Path)
	}
	if _, err := os.Stat(filepath.Dir(filepath.Clean(o.Path))); err != nil {
		return fmt.Errorf("%s cannot be made: %w", o.Path, err)
	}
	return nil
}

func (o Output) checkReplace(existing string) error {
	if o.Force {
		return nil
	}
	return fmt.Errorf("%s exists: choose another name, or give --force to replace it", existing)
}

// Write receives a world under a hidden name, and gives it its own only once all of it has arrived.
func (o Output) Write(from io.Reader, announced Summary) error {
	if o.isZip() {
		return o.writeZip(from, announced)
	}
	mkdirErr := os.Mkdir(o.Path, 0o755)
	if mkdirErr != nil && !errors.Is(mkdirErr, fs.ErrExist) {
		return mkdirErr
	}
	err := o.writeFolders(from, announced)
	if err != nil && mkdirErr == nil {
		return errors.Join(err, os.Remove(o.Path))
	}
	return err
}

func (o Output) writeZip(from io.Reader, announced Summary) error {
	file, err := renameio.NewPendingFile(o.Path, renameio.WithTempDir(filepath.Dir(o.Path)), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // It does nothing once the file has its name.
	archive := zip.NewWriter(file)
	// Region files are compressed already, but for their padding.
	compressor, err := flate.NewWriter(nil, flate.BestSpeed)
	if err != nil {
		return err
	}
	archive.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) {
		compressor.Reset(to)
		return compressor, nil
	})
	if err := Receive(from, announced, intoZip(archive)); err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	// A download is long enough for the name to be taken meanwhile.
	if err := o.Check(); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func intoZip(archive *zip.Writer) AddFunc {
	return func(header *tar.Header, content io.Reader) error {
		zipHeader := &zip.FileHeader{Name: header.Name, Modified: header.ModTime, Method: zip.Deflate}
		zipHeader.SetMode(0o644)
		if header.Typeflag == tar.TypeDir {
			zipHeader.Name += "/"
			zipHeader.SetMode(fs.ModeDir | 0o755)
		}
		file, err := archive.CreateHeader(zipHeader)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return err
	}
}

func (o Output) writeFolders(from io.Reader, announced Summary) error {
	// Open passes over a folder of such a name, so what a killed export leaves is never imported.
	partial, err := os.MkdirTemp(o.Path, ".skerry-partial-")
	if err != nil {
		return err
	}
	if err := o.fill(partial, from, announced); err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	if err := o.moveIntoPlace(partial); err != nil {
		return fmt.Errorf("%w; what is missing of the old world and the new is in %s", err, partial)
	}
	return os.RemoveAll(partial)
}

func (o Output) fill(partial string, from io.Reader, announced Summary) error {
	root, err := os.OpenRoot(partial)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := Receive(from, announced, IntoFolder(root)); err != nil {
		return err
	}
	return o.Check()
}

// moveIntoPlace moves the folder with the level.dat out first and in last, so that no mixture looks like a world.
func (o Output) moveIntoPlace(partial string) error {
	folders := Folders(DefaultLevel)
	for _, folder := range folders {
		if err := renameIfThere(filepath.Join(o.Path, folder), filepath.Join(partial, "old-"+folder)); err != nil {
			return err
		}
	}
	for _, folder := range slices.Backward(folders) {
		if err := renameIfThere(filepath.Join(partial, folder), filepath.Join(o.Path, folder)); err != nil {
			return err
		}
	}
	return nil
}

func renameIfThere(from, to string) error {
	if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Rename(from, to)
}

// IntoFolder writes a world's folders into root. It replaces no file.
func IntoFolder(root *os.Root) AddFunc {
	return func(header *tar.Header, content io.Reader) error {
		if header.Typeflag == tar.TypeDir {
			return root.MkdirAll(header.Name, 0o755)
		}
		if err := root.MkdirAll(path.Dir(header.Name), 0o755); err != nil {
			return err
		}
		file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		_, copyErr := io.Copy(file, content)
		if err := errors.Join(copyErr, file.Close()); err != nil {
			return err
		}
		return root.Chtimes(header.Name, header.ModTime, header.ModTime)
	}
}
