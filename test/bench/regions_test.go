//go:build bench

package bench

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "skerry.dev/skerry/test/labtest"
)

const (
	movedRegions    = 512
	movedRegionSize = 4 << 20
	movedSize       = movedRegions * movedRegionSize
	// A game writes a chunk in whole sectors, and most take two.
	sectorSize    = 4 << 10
	chunkSize     = 2 * sectorSize
	changedPieces = movedSize / 100 / chunkSize
)

// regions is the bulk of a world. Real ones are compressed, so random bytes are like them.
type regions struct {
	dir     string
	random  *rand.ChaCha8
	changed int
}

func regionPath(volume string, region int) string {
	return filepath.Join(volume, "region", fmt.Sprintf("r.%d.0.mca", region))
}

// writeRegions returns once they are on the disk, so that storing them slows nothing that is measured.
func writeRegions(b *testing.B, volume string) *regions {
	r := &regions{dir: volume, random: rand.NewChaCha8([32]byte{})}
	Must(b, os.Mkdir(filepath.Dir(regionPath(volume, 0)), 0o755))
	for region := range movedRegions {
		r.write(b, region, 0, movedRegionSize)
	}
	syscall.Sync()
	return r
}

func (r *regions) write(b *testing.B, region int, offset int64, size int) {
	content := make([]byte, size)
	_, _ = r.random.Read(content)
	file, err := os.OpenFile(regionPath(r.dir, region), os.O_WRONLY|os.O_CREATE, 0o644)
	Must(b, err)
	_, err = file.WriteAt(content, offset)
	Must(b, errors.Join(err, file.Close()))
}

// changeUpTo rewrites chunks at random places, in each region in turn, until so many have changed.
func (r *regions) changeUpTo(b *testing.B, pieces int) {
	for ; r.changed < pieces; r.changed++ {
		sector := rand.New(r.random).Int64N((movedRegionSize - chunkSize) / sectorSize)
		r.write(b, r.changed%movedRegions, sector*sectorSize, chunkSize)
	}
}

func hashRegions(b *testing.B, volume string) (hashes []string) {
	for region := range movedRegions {
		content, err := os.ReadFile(regionPath(volume, region))
		Must(b, err)
		hashes = append(hashes, fmt.Sprintf("%x", sha256.Sum256(content)))
	}
	return hashes
}
