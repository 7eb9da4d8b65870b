package worldsync

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/cespare/xxhash/v2"
)

// blockSize is the unit in which files are compared. A game writes its regions in sectors of 4 KiB.
const blockSize = 16 << 10

// entry is a file, a folder or a symbolic link.
type entry struct {
	// Name is the path in the volume. It need not be UTF-8.
	Name     string
	Mode     fs.FileMode
	UID, GID uint32
	// ModTime is in nanoseconds. A link's is not kept.
	ModTime int64
	// Target is a link's.
	Target string
	// Size and Hashes are a file's. There is a hash for each block.
	Size   int64
	Hashes []uint64

	// stamp is the one that the file had on this side before it was hashed.
	stamp stamp
	// settled is true if any change since is sure to have changed the stamp.
	settled bool
}

// stamp tells that a file has changed, without reading it. No program can set its time of change.
type stamp struct {
	inode                     uint64
	size, modTime, changeTime int64
}

func stampOf(info fs.FileInfo) stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return stamp{inode: stat.Ino, size: info.Size(), modTime: info.ModTime().UnixNano(), changeTime: changeTimeOf(stat)}
}

// entryOf leaves the hashes and the target to its caller.
func entryOf(name string, info fs.FileInfo) entry {
	stat := info.Sys().(*syscall.Stat_t)
	e := entry{Name: name, Mode: info.Mode() & (fs.ModeType | fs.ModePerm), UID: stat.Uid, GID: stat.Gid, stamp: stampOf(info)}
	if e.Mode.IsRegular() {
		e.Size = info.Size()
	}
	if !e.isLink() {
		e.ModTime = e.stamp.modTime
	}
	return e
}

func (e entry) isLink() bool { return e.Mode.Type() == fs.ModeSymlink }

// isSpecial is true for a socket, a pipe or a device, none of which is part of a world.
func (e entry) isSpecial() bool { return !e.Mode.IsRegular() && !e.Mode.IsDir() && !e.isLink() }

func (e entry) sameContent(other entry) bool {
	return e.Mode.Type() == other.Mode.Type() && e.Target == other.Target && e.Size == other.Size && slices.Equal(e.Hashes, other.Hashes)
}

func (e entry) sameAttributes(other entry) bool {
	return e.Mode == other.Mode && e.UID == other.UID && e.GID == other.GID && e.ModTime == other.ModTime
}

func blocksIn(bytes int64) int { return int((bytes + blockSize - 1) / blockSize) }

func appendHashes(hashes []uint64, content []byte) []uint64 {
	for block := range slices.Chunk(content, blockSize) {
		hashes = append(hashes, xxhash.Sum64(block))
	}
	return hashes
}

// span is a range of bytes.
type span struct{ from, to int }

// spansOf joins the chosen ones of so many blocks, where they are next to each other.
func spansOf(blocks int, isChosen func(block int) bool) []span {
	var spans []span
	for block := range blocks {
		if !isChosen(block) {
			continue
		}
		start := block * blockSize
		if len(spans) == 0 || spans[len(spans)-1].to != start {
			spans = append(spans, span{from: start})
		}
		spans[len(spans)-1].to = start + blockSize
	}
	return spans
}

// index has the entries of one volume, by name.
type index map[string]entry

// digest covers names and content. It leaves out the attributes, which not every file system keeps.
func (x index) digest() uint64 {
	var sum uint64
	var encoded []byte
	for _, e := range x {
		encoded = fmt.Appendf(encoded[:0], "%s\x00%d\x00%s\x00%d\x00", e.Name, e.Mode.Type(), e.Target, e.Size)
		for _, hash := range e.Hashes {
			encoded = binary.LittleEndian.AppendUint64(encoded, hash)
		}
		sum += xxhash.Sum64(encoded)
	}
	return sum
}

// size is how much a volume holds.
type size struct{ Bytes, Entries int64 }

func sizeOf(entries []entry) size {
	total := size{Entries: int64(len(entries))}
	for _, e := range entries {
		total.Bytes += e.Size
	}
	return total
}

func totalBytes(sizes []size) (total int64) {
	for _, size := range sizes {
		total += size.Bytes
	}
	return total
}
