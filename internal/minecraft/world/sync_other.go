//go:build !linux

package world

import (
	"os"
	"syscall"
)

// SyncVolume syncs every volume, as only Linux can sync just one.
func SyncVolume(*os.File) error { return syscall.Sync() }
