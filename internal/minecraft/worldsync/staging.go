package worldsync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"skerry.dev/skerry/internal/minecraft/world"
)

// staging is the folder in which one volume receives its part of the world.
type staging struct {
	Volume
	tree
	state *state
	disk  *disk
	// index has only hashes of what was read from the disk, never the sender's.
	index index
	// bytes is the size of all files.
	bytes int64
	// changed is true until what the folder holds has been verified.
	changed bool
	// writing is the file that data has arrived for, until its entry does.
	writing *stagedFile
	buffer  []byte
}

func openStaging(volume Volume, known index, state *state) (*staging, error) {
	outer, err := os.OpenRoot(volume.Dir)
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	if err := outer.MkdirAll(world.Incoming, 0o700); err != nil {
		return nil, err
	}
	root, err := outer.OpenRoot(world.Incoming)
	if err != nil {
		return nil, err
	}
	disk, err := openDisk(root)
	if err != nil {
		root.Close()
		return nil, err
	}
	buffer := make([]byte, chunkSize)
	return &staging{Volume: volume, tree: tree{root: root}, state: state, disk: disk, index: known, changed: true, buffer: buffer}, nil
}

func (s *staging) close() {
	if s.writing != nil {
		s.writing.file.Close()
	}
	// After a failed sync, files read as they were written although the disk does not have them.
	if err := s.disk.close(); err != nil {
		for name := range s.index {
			_ = s.root.RemoveAll(name) // The disk's failure has been reported.
		}
	}
	s.root.Close()
}

// load makes the index say what is on the disk. It reads only the files that have changed since they were last read.
func (s *staging) load(ctx context.Context) error {
	if err := s.removeReserved(); err != nil {
		return err
	}
	entries, err := s.list(ctx)
	if err != nil {
		return err
	}
	present := make(map[string]bool, len(entries))
	s.bytes = 0
	for _, e := range entries {
		err := s.addHashes(ctx, &e)
		if errors.Is(err, fs.ErrPermission) {
			// A file whose mode keeps its owner out is sent again.
			if err := s.root.Remove(e.Name); err != nil {
				return err
			}
			continue
		}
		if err != nil {
			return err
		}
		s.index[e.Name] = e
		s.bytes += e.Size
		present[e.Name] = true
	}
	maps.DeleteFunc(s.index, func(name string, _ entry) bool { return !present[name] })
	return nil
}

// removeReserved removes what no listing shows and a swap would still put in place, such as the seal of an earlier attempt.
func (s *staging) removeReserved() error {
	infos, err := s.readFolder(".")
	if err != nil {
		return err
	}
	for _, info := range infos {
		if travels(info.Name()) {
			continue
		}
		if err := s.root.RemoveAll(info.Name()); err != nil {
			return err
		}
	}
	return nil
}

func (s *staging) addHashes(ctx context.Context, e *entry) error {
	if known := s.index[e.Name]; known.stamp == e.stamp {
		e.Hashes = known.Hashes
		return nil
	}
	if !e.Mode.IsRegular() {
		return nil
	}
	file, err := s.root.Open(e.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	e.Hashes = make([]uint64, blocksIn(e.Size))
	return s.fillHashes(ctx, file, *e)
}

// fillHashes reads the blocks whose hash is zero, and puts in their hashes.
func (s *staging) fillHashes(ctx context.Context, file *os.File, e entry) error {
	const blocksInChunk = chunkSize / blockSize
	offset := int64(0)
	for hashes := range slices.Chunk(e.Hashes, blocksInChunk) {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, unknown := range unknownSpans(hashes) {
			start := offset + int64(unknown.from)
			content := s.buffer[:min(int64(unknown.to-unknown.from), e.Size-start)]
			if _, err := file.ReadAt(content, start); err != nil {
				return fmt.Errorf("reading %s back: %w", e.Name, err)
			}
			copy(hashes[unknown.from/blockSize:], appendHashes(nil, content))
			s.state.worked()
		}
		offset += chunkSize
	}
	return nil
}

func unknownSpans(hashes []uint64) []span {
	return spansOf(len(hashes), func(block int) bool { return hashes[block] == 0 })
}

// verify compares what is on the disk with what the sender has sent, and waits until the disk has stored it.
func (s *staging) verify(ctx context.Context, digest uint64) error {
	if s.writing != nil {
		return fmt.Errorf("the source did not finish %s", s.writing.Name)
	}
	// Each new file has changed its folder's time.
	for _, e := range s.index {
		if !e.Mode.IsDir() {
			continue
		}
		if err := s.setTime(e); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := s.load(ctx); err != nil {
		return err
	}
	if s.index.digest() != digest {
		return errors.New("what it reads back differs from what was sent: if this lasts, check its disk, or use another storage class")
	}
	s.changed = false
	return s.disk.sync()
}

func (s *staging) setTime(e entry) error {
	modTime := time.Unix(0, e.ModTime)
	return s.root.Chtimes(e.Name, modTime, modTime)
}
