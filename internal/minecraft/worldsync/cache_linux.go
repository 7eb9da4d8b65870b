package worldsync

import (
	"os"

	"golang.org/x/sys/unix"
)

// dropFromCache frees the memory that a stored file takes. It is only advice, so a failure does no harm.
func dropFromCache(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) }
