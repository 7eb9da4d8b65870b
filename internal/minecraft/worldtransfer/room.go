package worldtransfer

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"skerry.dev/skerry/internal/minecraft/worldfiles"
)

const (
	mebibyte = 1 << 20
	// blockSize is about what each file and folder takes beyond its content.
	blockSize = 4096
	// savingRoom is left free, so that a game that runs during the upload can still save.
	savingRoom = 16 * mebibyte
)

// checkRoom fails unless the volume can hold an upload beside all that it has.
func (j Job) checkRoom(upload worldfiles.Summary) error {
	room, err := j.room()
	if err != nil {
		return fmt.Errorf("measuring the volume's room: %w", err)
	}
	if upload.Bytes < 0 || upload.Entries < 0 {
		return errors.New("the announced size is negative")
	}
	// The sizes are the sender's, so they are compared in a way that cannot overflow.
	spare := room - savingRoom
	if upload.Bytes > spare || upload.Entries > (spare-upload.Bytes)/blockSize {
		needed := upload.Bytes/mebibyte + upload.Entries/(mebibyte/blockSize) + savingRoom/mebibyte + 1
		return fmt.Errorf("the world needs %d MiB beside the present one, and the server's volume has room for %d MiB: "+
			"enlarge its volume claim", needed, room/mebibyte)
	}
	return nil
}

func (j Job) room() (int64, error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(j.Dir, &disk); err != nil {
		return 0, err
	}
	free := int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // Its type differs between systems.
	used := usedBy(j.Dir)
	// A volume that has outgrown its claim shows that the claim's size means nothing.
	if used >= j.Capacity {
		return free, nil
	}
	return min(free, j.Capacity-used), nil
}

// usedBy passes over what it cannot read, and what the game removes meanwhile.
func usedBy(dir string) int64 {
	var used int64
	_ = filepath.WalkDir(dir, func(_ string, item fs.DirEntry, _ error) error {
		if item == nil {
			return nil
		}
		if info, err := item.Info(); err == nil {
			used += info.Size()
		}
		return nil
	})
	return used
}
