package lobby

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"k8s.io/apimachinery/pkg/util/sets"
)

// accessFile is in the data folder, once a command has changed a list.
const accessFile = "access.json"

type savedAccess struct {
	On           bool     `json:"on"`
	Whitelist    []string `json:"whitelist"`
	Ops          []string `json:"ops"`
	ScoreHolders []string `json:"scoreHolders"`
}

// open reads the lists in dataDir, if there are any, and has them saved there from now on.
func (a *accessLists) open(dataDir string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.file = filepath.Join(dataDir, accessFile)
	content, err := os.ReadFile(a.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var saved savedAccess
	if err := json.Unmarshal(content, &saved); err != nil {
		return fmt.Errorf("reading %s: %w", a.file, err)
	}
	a.on = saved.On
	a.whitelist = sets.New(saved.Whitelist...)
	a.ops = sets.New(saved.Ops...)
	a.scoreHolders = sets.New(saved.ScoreHolders...)
	return nil
}

// save only logs a failure, as the game does. The caller holds mu.
func (a *accessLists) save() {
	if a.file == "" {
		return
	}
	saved := savedAccess{On: a.on, Whitelist: sets.List(a.whitelist), Ops: sets.List(a.ops), ScoreHolders: sets.List(a.scoreHolders)}
	content, err := json.Marshal(saved)
	if err == nil {
		err = renameio.WriteFile(a.file, append(content, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(a.file)))
	}
	if err != nil {
		slog.Error("Saving the whitelist and the ops", "cause", err)
	}
}
