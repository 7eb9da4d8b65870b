package worldsync

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"skerry.dev/skerry/internal/minecraft/world"
)

const (
	// syncEvery is how much is written before the disk is told to store it, so that the last sync is short.
	syncEvery = 64 << 20
	// roomPerEntry is what a file system takes for an entry, besides its content.
	roomPerEntry = 4 << 10
	// maxSize is beyond any disk, and keeps sums of sizes from overflowing.
	maxSize = 1 << 50
)

const roomCure = "make room there, release a copy of the world that was left there, or ask for a larger volume"

// disk is the file system of a staging folder.
type disk struct {
	// folder stays open, as a sync reports only the failed writes since it was opened.
	folder *os.File
	// idle holds the result of the latest sync, while none runs. After a failure, no other is begun.
	idle     chan error
	unsynced int
	root     *os.Root
	// finished are the large files that have been written and read back since the latest sync began.
	finished []string
}

func openDisk(root *os.Root) (*disk, error) {
	folder, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	d := &disk{folder: folder, root: root, idle: make(chan error, 1)}
	d.idle <- nil
	return d, nil
}

// wrote begins a sync now and then, and does not wait for it.
func (d *disk) wrote(bytes int) error {
	d.unsynced += bytes
	if d.unsynced < syncEvery || len(d.idle) == 0 {
		return nil
	}
	return d.beginSync()
}

func (d *disk) beginSync() error {
	if err := d.wait(); err != nil {
		return err
	}
	<-d.idle
	d.unsynced = 0
	finished := d.finished
	d.finished = nil
	go func() {
		err := world.SyncVolume(d.folder)
		d.forget(finished)
		d.idle <- err
	}()
	return nil
}

// forget keeps a large world from pushing the files of the node's running games out of memory.
func (d *disk) forget(names []string) {
	for _, name := range names {
		if file, err := d.root.Open(name); err == nil {
			dropFromCache(file)
			file.Close()
		}
	}
}

func (d *disk) wait() error {
	err := <-d.idle
	d.idle <- err
	if err != nil {
		return fmt.Errorf("writing to the disk: %w", err)
	}
	return nil
}

func (d *disk) sync() error {
	if err := d.beginSync(); err != nil {
		return err
	}
	return d.wait()
}

// close fails if a sync has.
func (d *disk) close() error {
	defer d.folder.Close()
	return d.wait()
}

// room returns the free bytes, and a number that volumes on the same file system share.
func (d *disk) room() (free int64, device uint64, err error) {
	var fileSystem syscall.Statfs_t
	if err := syscall.Fstatfs(int(d.folder.Fd()), &fileSystem); err != nil {
		return 0, 0, fmt.Errorf("asking for the free space: %w", err)
	}
	info, err := d.folder.Stat()
	if err != nil {
		return 0, 0, err
	}
	free = int64(fileSystem.Bavail) * int64(fileSystem.Bsize) //nolint:unconvert // Its type differs between systems.
	device = uint64(info.Sys().(*syscall.Stat_t).Dev)         //nolint:unconvert // So does this one's.
	return free, device, nil
}

// checkRoom fails unless each volume can come to hold so much.
func checkRoom(volumes []*staging, sizes []size) error {
	needed := map[uint64]int64{}
	for number, s := range volumes {
		size := sizes[number]
		if size.Bytes < 0 || size.Bytes > maxSize || size.Entries < 0 || size.Entries > maxSize/roomPerEntry {
			return cannotStore(s.Volume, fmt.Errorf("the source says that it has %d bytes in %d files", size.Bytes, size.Entries))
		}
		if err := s.checkCapacity(size.Bytes); err != nil {
			return cannotStore(s.Volume, err)
		}
		free, device, err := s.disk.room()
		if err != nil {
			return cannotStore(s.Volume, err)
		}
		needed[device] += size.Bytes - s.bytes + (size.Entries-int64(len(s.index)))*roomPerEntry
		if needed[device] > free {
			return cannotStore(s.Volume, fmt.Errorf("it has too little room, as the world needs %d MiB more and %d MiB are free: %s",
				mebibytesUp(needed[device]), free>>20, roomCure))
		}
	}
	return nil
}

// checkCapacity is needed because many storage classes do not hold a volume to the size of its claim.
func (s *staging) checkCapacity(bytes int64) error {
	if s.Capacity > 0 && bytes > s.Capacity {
		return fmt.Errorf("it has too little room, as the world has %d MiB and the volume claim %d MiB: ask for a larger volume",
			mebibytesUp(bytes), s.Capacity>>20)
	}
	return nil
}

func mebibytesUp(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }

func cannotStore(volume Volume, err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = fmt.Errorf("%w: %s", err, roomCure)
	}
	return fmt.Errorf("the target cannot store %s: %w", volume.Name, err)
}
