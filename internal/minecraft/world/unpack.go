package world

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
)

var errNoFiles = errors.New("it holds no files")

// unpack writes an archive's files into a folder. replaced is the present world, whose secrets may be kept.
func (r Restore) unpack(ctx context.Context, content io.Reader, into, replaced *os.Root) error {
	zipped, err := gzip.NewReader(content)
	if err != nil {
		return err
	}
	archive := tar.NewReader(zipped)
	out := &unpacker{root: into}
	defer out.leaveFolder()
	files := 0
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		// A read that was cut off does not say why.
		if cause := context.Cause(ctx); err != nil || cause != nil {
			return errors.Join(err, cause)
		}
		header.Name = path.Clean(header.Name)
		if header.Name == "." || IsReserved(header.Name) {
			continue
		}
		entry, err := r.withSecrets(header, archive, replaced)
		if err != nil {
			return err
		}
		if err := out.write(header, entry); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeReg {
			files++
		}
	}
	// The checksum of the whole stream comes after the tar file's end.
	if _, err := io.Copy(io.Discard, zipped); err != nil {
		return err
	}
	if files == 0 {
		return errNoFiles
	}
	return nil
}

// withSecrets returns an entry's content with its gaps filled.
func (r Restore) withSecrets(header *tar.Header, entry io.Reader, replaced *os.Root) (io.Reader, error) {
	gaps := decodeGaps(header.PAXRecords)
	if len(gaps) == 0 || len(gaps) > maxGaps || header.Size > maxTextSize {
		return entry, nil
	}
	clean, err := io.ReadAll(entry)
	if err != nil {
		return nil, err
	}
	return bytes.NewReader(r.Secrets.putBack(header.Name, clean, gaps, replaced)), nil
}

// unpacker writes entries. It keeps the last one's folder open, as finding it again costs more than writing a small file.
type unpacker struct {
	root       *os.Root
	folder     *os.Root
	folderName string
}

func (u *unpacker) write(header *tar.Header, content io.Reader) error {
	if err := u.enterFolder(path.Dir(header.Name)); err != nil {
		return err
	}
	name := path.Base(header.Name)
	var err error
	switch header.Typeflag {
	case tar.TypeSymlink:
		err = u.folder.Symlink(header.Linkname, name)
	case tar.TypeDir:
		err = unpackFolder(u.folder, name, header)
	case tar.TypeReg:
		err = unpackFile(u.folder, name, header, content)
	default:
		err = errors.New("it is neither a file, a folder nor a symbolic link")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", header.Name, err)
	}
	_ = u.folder.Lchown(name, header.Uid, header.Gid) // Only root can, and anyone else is the game's own user.
	return nil
}

func (u *unpacker) enterFolder(name string) error {
	if name == u.folderName {
		return nil
	}
	if err := u.root.MkdirAll(name, 0o755); err != nil {
		return err
	}
	folder, err := u.root.OpenRoot(name)
	if err != nil {
		return err
	}
	u.leaveFolder()
	u.folder = folder
	u.folderName = name
	return nil
}

func (u *unpacker) leaveFolder() {
	if u.folder != nil {
		u.folder.Close()
	}
}

func unpackFolder(into *os.Root, name string, header *tar.Header) error {
	if err := into.MkdirAll(name, 0o700); err != nil {
		return err
	}
	return into.Chmod(name, header.FileInfo().Mode().Perm()|0o700)
}

func unpackFile(into *os.Root, name string, header *tar.Header, content io.Reader) error {
	file, err := into.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.Chmod(header.FileInfo().Mode().Perm()); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return into.Chtimes(name, header.ModTime, header.ModTime)
}
