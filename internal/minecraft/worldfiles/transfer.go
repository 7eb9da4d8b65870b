package worldfiles

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// endName is that of the last entry. Without it, a cut between two files would look like the end of a tar file.
const endName = "end"

var errCut = errors.New("the world did not arrive whole")

// Send writes the world as a tar file. It ends that only if every file could be read, and has passed the zip's checksum.
func (w *World) Send(to io.Writer) error {
	archive := tar.NewWriter(to)
	for _, e := range w.entries {
		if err := send(archive, e); err != nil {
			return err
		}
	}
	return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: endName})
}

func send(archive *tar.Writer, e entry) error {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: e.name, Size: e.size, ModTime: e.modified}
	if e.kind.IsDir() {
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(header)
	}
	content, err := e.open()
	if err != nil {
		return unreadable(e.name, err)
	}
	defer content.Close()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	sent, err := io.Copy(archive, sourceReader{name: e.name, content: content})
	if errors.Is(err, tar.ErrWriteTooLong) || err == nil && sent != e.size {
		return fmt.Errorf("%q changed while it was read: close the game that has the world open", e.name)
	}
	return err
}

// sourceReader tells its errors apart from those of the writer that it is copied to.
type sourceReader struct {
	name    string
	content io.Reader
}

func (r sourceReader) Read(buffer []byte) (int, error) {
	size, err := r.content.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		return size, unreadable(r.name, err)
	}
	return size, err
}

// AddFunc writes one file or folder of a world.
type AddFunc func(header *tar.Header, content io.Reader) error

// Receive reads what Send has written, and trusts none of it. It fails unless that is a whole world of the announced size.
func Receive(from io.Reader, announced Summary, add AddFunc) error {
	archive := tar.NewReader(from)
	left := announced
	hasLevelFile := false
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return errCut
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errCut, err)
		}
		if header.Name == endName {
			break
		}
		if err := checkHeader(header, left); err != nil {
			return err
		}
		left.Entries--
		left.Bytes -= header.Size
		if header.Name == path.Join(DefaultLevel, levelFile) && header.Typeflag == tar.TypeReg {
			hasLevelFile = true
		}
		if err := add(header, archive); err != nil {
			return fmt.Errorf("copying %q: %w", header.Name, err)
		}
	}
	if left != (Summary{}) {
		return errCut
	}
	if !hasLevelFile {
		return errors.New("the world has no level.dat")
	}
	return nil
}

func checkHeader(header *tar.Header, left Summary) error {
	top, _, isInside := strings.Cut(header.Name, "/")
	inWorld := slices.Contains(Folders(DefaultLevel), top) && header.Name == path.Clean(header.Name) && !leadsOutside(header.Name)
	isFile := header.Typeflag == tar.TypeReg && isInside
	isFolder := header.Typeflag == tar.TypeDir && header.Size == 0
	switch {
	case !inWorld:
		return fmt.Errorf("the path %q leads outside the world", header.Name)
	case !isFile && !isFolder:
		return fmt.Errorf("%q is neither a folder nor a file in one", header.Name)
	case left.Entries <= 0 || header.Size > left.Bytes:
		return errors.New("the world is larger than was announced")
	}
	return nil
}

// Verify reads a world that was received into dir, and fails unless it passes every check of Open and has the announced size.
func Verify(dir string, announced Summary) error {
	all, err := listFolder(dir, Folders(DefaultLevel))
	if err != nil {
		return err
	}
	w := &World{}
	if err := w.find(all); err != nil {
		return err
	}
	if w.Bytes != announced.Bytes {
		return fmt.Errorf("%w: %d of its %d bytes are on the volume", errCut, w.Bytes, announced.Bytes)
	}
	return nil
}
