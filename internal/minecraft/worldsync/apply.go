package worldsync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"skerry.dev/skerry/internal/minecraft/world"
)

const maxNameLength = 4096

// stagedFile is a file that is being written. Its entry has its present size, and a hash of zero for each block that has changed.
type stagedFile struct {
	entry
	file *os.File
}

// apply makes the change that a message asks for. The sender is another cluster, and may ask for anything.
func (s *staging) apply(ctx context.Context, m message) error {
	if err := s.checkName(m.Entry); err != nil {
		return err
	}
	s.changed = true
	isFile := m.Entry.Mode.IsRegular()
	switch {
	case m.Kind == kindData:
		return s.write(m.Entry.Name, m.Offset, m.data)
	case m.Kind == kindEntry && isFile:
		return s.finishFile(ctx, m.Entry)
	case s.writing != nil:
		return unexpected(m)
	case m.Kind == kindEntry:
		return s.putFolderOrLink(m.Entry)
	case m.Kind == kindRemove:
		return s.remove(m.Entry.Name)
	}
	return unexpected(m)
}

// checkName accepts only a name in a folder that is known to be one, so no link is ever followed.
func (s *staging) checkName(e entry) error {
	isPlain := filepath.IsLocal(e.Name) && path.Clean(e.Name) == e.Name && e.Name != "." && len(e.Name) <= maxNameLength
	parent := path.Dir(e.Name)
	hasFolder := parent == "." || s.index[parent].Mode.IsDir()
	isFalseMarker := e.Name == world.RestoreMarker && !e.Mode.IsRegular()
	if !isPlain || !hasFolder || !travels(e.Name) || isFalseMarker || e.isSpecial() {
		return fmt.Errorf("%q cannot be part of a world", e.Name)
	}
	return nil
}

func (s *staging) remove(name string) error {
	if err := s.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.bytes -= s.index[name].Size
	delete(s.index, name)
	return nil
}

func (s *staging) putFolderOrLink(sent entry) error {
	e := entry{Name: sent.Name, Mode: sent.Mode, ModTime: sent.ModTime}
	var err error
	if e.isLink() {
		err = s.putLink(e.Name, sent.Target)
	} else {
		err = s.putFolder(e.Name, e.Mode)
	}
	if err != nil {
		return err
	}
	_ = s.root.Lchown(e.Name, int(sent.UID), int(sent.GID)) // Only root can, and anyone else is the game's own user.
	s.index[e.Name] = e
	return nil
}

func (s *staging) putLink(name, target string) error {
	if s.index[name].isLink() {
		if err := s.remove(name); err != nil {
			return err
		}
	}
	return s.root.Symlink(target, name)
}

func (s *staging) putFolder(name string, mode fs.FileMode) error {
	if !s.index[name].Mode.IsDir() {
		if err := s.root.Mkdir(name, 0o700); err != nil {
			return err
		}
	}
	// As after a restore: a folder that its owner cannot write to could be neither filled nor swapped.
	return s.root.Chmod(name, mode.Perm()|0o700)
}

// write leaves no holes, so a file takes no more room, and no more memory, than the data that has arrived for it.
func (s *staging) write(name string, offset int64, data []byte) error {
	f, err := s.fileFor(name)
	if err != nil {
		return err
	}
	if offset < 0 || offset > f.Size {
		return fmt.Errorf("the source sent data for byte %d of %s, which has %d", offset, name, f.Size)
	}
	end := offset + int64(len(data))
	s.resize(f, max(f.Size, end))
	if err := s.checkCapacity(s.bytes); err != nil {
		return err
	}
	clear(f.Hashes[offset/blockSize : blocksIn(end)])
	if _, err := f.file.WriteAt(data, offset); err != nil {
		return err
	}
	return s.disk.wrote(len(data))
}

// resize records a file's new size. The block that was the last, or is now, changes with it.
func (s *staging) resize(f *stagedFile, size int64) {
	if size == f.Size {
		return
	}
	whole := int(min(size, f.Size) / blockSize)
	f.Hashes = append(f.Hashes[:whole], make([]uint64, blocksIn(size)-whole)...)
	s.bytes += size - f.Size
	f.Size = size
}

// fileFor returns the file that is being written, or opens one.
func (s *staging) fileFor(name string) (*stagedFile, error) {
	if s.writing != nil && s.writing.Name != name {
		return nil, fmt.Errorf("the source did not finish %s", s.writing.Name)
	}
	if s.writing != nil {
		return s.writing, nil
	}
	held, isHeld := s.index[name]
	flags := os.O_RDWR
	if !isHeld {
		held.Name = name
		flags |= os.O_CREATE | os.O_EXCL
	} else if err := s.prepareToPatch(held); err != nil {
		return nil, err
	}
	file, err := s.root.OpenFile(name, flags, 0o600)
	if err != nil {
		return nil, err
	}
	// Without a stamp, it is read again if the connection ends before it is finished.
	s.index[name] = entry{Name: name}
	s.writing = &stagedFile{entry: held, file: file}
	return s.writing, nil
}

func (s *staging) prepareToPatch(held entry) error {
	info, err := s.root.Lstat(held.Name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("the source sent data for %s, which is no file", held.Name)
	}
	if stampOf(info) != held.stamp {
		clear(held.Hashes)
	}
	if info.Mode()&0o600 != 0o600 {
		return s.root.Chmod(held.Name, 0o600)
	}
	return nil
}

// finishFile reads back what has been written, while that is still in memory, and gives the file its attributes.
func (s *staging) finishFile(ctx context.Context, sent entry) error {
	f, err := s.fileFor(sent.Name)
	if err != nil {
		return err
	}
	if sent.Size < 0 || sent.Size > f.Size {
		return fmt.Errorf("the source sent %d bytes of %s, and says that it has %d", f.Size, sent.Name, sent.Size)
	}
	if sent.Size < f.Size {
		if err := f.file.Truncate(sent.Size); err != nil {
			return err
		}
		s.resize(f, sent.Size)
	}
	if err := s.fillHashes(ctx, f.file, f.entry); err != nil {
		return err
	}
	_ = f.file.Chown(int(sent.UID), int(sent.GID)) // Only root can, and anyone else is the game's own user.
	if err := f.file.Chmod(sent.Mode.Perm()); err != nil {
		return err
	}
	s.writing = nil
	if err := f.file.Close(); err != nil {
		return err
	}
	if err := s.setTime(sent); err != nil {
		return err
	}
	info, err := s.root.Lstat(sent.Name)
	if err != nil {
		return err
	}
	finished := entryOf(sent.Name, info)
	finished.Hashes = f.Hashes
	s.index[sent.Name] = finished
	if finished.Size >= chunkSize {
		s.disk.finished = append(s.disk.finished, sent.Name)
	}
	return nil
}
