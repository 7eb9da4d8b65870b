package world

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncVolume waits until all that was written to the file's volume is on the disk.
func SyncVolume(file *os.File) error { return unix.Syncfs(int(file.Fd())) }
