package lobby

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

const (
	// worldFile is in the data folder.
	worldFile = "world/blocks.json"
	// autosaveInterval is the game's own in 1.12.2.
	autosaveInterval = 45 * time.Second
)

// savedBlock is an entry in the world's file, which lists the blocks that differ from a new world's.
type savedBlock struct {
	position
	Block block `json:"block"`
}

// open reads the world in dataDir, if there is one, and has it saved there from now on.
// A damaged file is an error, as a new world would be saved over it.
func (w *world) open(dataDir string) error {
	file := filepath.Join(dataDir, worldFile)
	blocks, err := readBlocks(file)
	if err != nil {
		return fmt.Errorf("reading %s: %w", file, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.file = file
	w.changes = blocks
	return nil
}

func readBlocks(file string) (map[position]block, error) {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var saved []savedBlock
	if err := json.Unmarshal(content, &saved); err != nil {
		return nil, err
	}
	blocks := map[position]block{}
	for _, entry := range saved {
		if !entry.inWorld() || !entry.Block.known() {
			return nil, fmt.Errorf("there cannot be %q at %d,%d,%d", entry.Block, entry.X, entry.Y, entry.Z)
		}
		blocks[entry.position] = entry.Block
	}
	return blocks, nil
}

// setAutosave says whether that was a change. Once it has turned autosaving off, none is under way.
func (w *world) setAutosave(on bool) (changed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasOn := !w.autosaveOff
	w.autosaveOff = !on
	return on != wasOn
}

// autosave saves the world at each tick, unless that is turned off, until ctx ends.
func (w *world) autosave(ctx context.Context, ticks <-chan time.Time) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := w.autosaveOnce(); err != nil {
			slog.Error("Saving the world", "cause", err)
		}
	}
}

func (w *world) autosaveOnce() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.autosaveOff {
		return nil
	}
	return w.write()
}

// save saves the world even while autosaving is off, as the game does for save-all and when it stops.
func (w *world) save() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.write()
}

// write replaces the file in one step, if it lacks a change. The caller holds mu.
func (w *world) write() error {
	if w.file == "" {
		return nil
	}
	dir := filepath.Dir(w.file)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := ensureLevelDat(dir); err != nil {
		return err
	}
	if !w.unsaved {
		return nil
	}
	saved := []savedBlock{}
	for at, b := range w.changes {
		saved = append(saved, savedBlock{position: at, Block: b})
	}
	slices.SortFunc(saved, func(a, b savedBlock) int { return cmp.Or(a.Y-b.Y, a.Z-b.Z, a.X-b.X) })
	content, err := json.Marshal(saved)
	if err != nil {
		return fmt.Errorf("encoding the world: %w", err)
	}
	if err := renameio.WriteFile(w.file, append(content, '\n'), 0o644, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	w.unsaved = false
	return nil
}
