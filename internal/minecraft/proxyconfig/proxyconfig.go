// Package proxyconfig keeps Skerry's settings in a server's own files: player forwarding, PROXY headers, throttles and player counts.
//
// The files are edited before the pod's first start, which is all that most images need. The itzg images go on
// to change them at every container start: they copy a folder over them, download missing ones, and patch them.
// So such an image is given a copy of that folder, and a set of patches, that have Skerry's settings in them.
package proxyconfig

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// SecretVariable holds the forwarding secret. Velocity reads it too.
const SecretVariable = "VELOCITY_FORWARDING_SECRET"

// Setup is what a server's files have to say, and where they are.
type Setup struct {
	Mode minecraftv1.ConfigurationMode `json:"mode,omitempty"`
	// Proxy is true for a proxy that has no mode.
	Proxy bool `json:"proxy,omitempty"`
	// Software is the image's TYPE in capitals, and Version the game's. Either may be unknown.
	Software      string `json:"software,omitempty"`
	Version       string `json:"version,omitempty"`
	Dir           string `json:"dir"`
	Port          int32  `json:"port"`
	MaxPlayers    int32  `json:"maxPlayers,omitempty"`
	ProxyProtocol bool   `json:"proxyProtocol,omitempty"`
	Secret        string `json:"-"`

	// BedrockPort is the public port for Bedrock players, or zero for a server without Geyser.
	BedrockPort int32 `json:"bedrockPort,omitempty"`

	// Properties are the keys that the image writes into server.properties for the spec.
	Properties []string `json:"properties,omitempty"`
	// Offline and Whitelist are true if the spec asks for them.
	Offline   bool `json:"offline,omitempty"`
	Whitelist bool `json:"whitelist,omitempty"`
	// Lasting is true if Dir outlives the pod.
	Lasting bool `json:"lasting,omitempty"`
	// HasContent is true if the spec lists files to put into Dir.
	HasContent bool `json:"hasContent,omitempty"`
	// Backends is true for a proxy that is given its servers while it runs.
	Backends bool `json:"backends,omitempty"`
	// Rewritten are the files in Dir that have just been written from the spec, and so have no earlier settings to undo.
	Rewritten []string `json:"-"`
	// Removed are the fields that the spec once had, for a folder that has no record of its own.
	Removed []string `json:"removed,omitempty"`

	// Seed, if set, is a folder with the user's own files, which are read in place of those in Dir.
	Seed string `json:"seed,omitempty"`
	// SeedDest is where the image copies that folder to. Unset, it is Dir.
	SeedDest string `json:"seedDest,omitempty"`
	// Staged, if set, is the folder that the game's container sees in place of Seed.
	Staged string `json:"staged,omitempty"`

	// Patches is the user's PATCH_DEFINITIONS, if the pod's spec shows it.
	Patches string `json:"patches,omitempty"`
	// PatchDir, if set, is the folder with the PatchSetFile that the image is given in their place.
	PatchDir string `json:"patchDir,omitempty"`
	// Fallback is true if the image copies missing files from FallbackDir, in that folder.
	Fallback bool `json:"fallback,omitempty"`
}

// NeedsSecret is true for the modes in which proxy and server sign the forwarded players.
func NeedsSecret(mode minecraftv1.ConfigurationMode) bool {
	return mode == minecraftv1.ModeVelocity || mode == minecraftv1.ModePaperVelocity
}

// Needed is false if there is nothing to set. There may still be something to undo.
func (s Setup) Needed() bool { return slices.ContainsFunc(knownFiles, s.manages) }

// Apply edits the files, and makes those that are missing. If one that the server depends on cannot be read, none is changed.
func (s Setup) Apply() error {
	result, err := s.render()
	if err != nil {
		return err
	}
	for _, f := range result.files {
		if f.skipped != nil {
			slog.Warn("A file is left as it is", "file", f.name, "cause", f.skipped)
		}
		if !f.write {
			continue
		}
		if err := s.write(f); err != nil {
			if f.essential {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			slog.Warn("A file is left as it is", "file", f.name, "cause", err)
		}
	}
	// Without a record, the next start goes by Removed.
	if err := result.record.save(s.Dir); err != nil {
		slog.Warn("The settings are not recorded", "cause", err)
	}
	return s.stage(result)
}

// write minds the file's time, as the image copies the user's files only over older ones.
func (s Setup) write(f file) error {
	path := filepath.Join(s.Dir, f.name)
	before, err := os.Stat(path)
	existed := err == nil
	if err := writeGameFile(s.Dir, f.name, f.content); err != nil {
		return err
	}
	switch {
	case existed && !s.manages(f.name):
		// Undoing a setting must not keep the user's own file out.
		return os.Chtimes(path, time.Time{}, before.ModTime())
	case s.Staged != "":
		// The image has to fill in the variables that it alone knows.
		return os.Chtimes(path, time.Time{}, time.Now().Add(-time.Second))
	}
	return nil
}

// rendering is what the files are to say. Nothing has been written yet.
type rendering struct {
	files   []file
	record  record
	patches []patch
}

func (s Setup) render() (rendering, error) {
	if NeedsSecret(s.Mode) && s.Secret == "" {
		return rendering{}, errors.New("the forwarding secret is empty")
	}
	patches, err := s.readPatches()
	if err != nil {
		return rendering{}, err
	}
	last, recorded := readRecord(s.Dir)
	if !recorded {
		last = s.presumedRecord()
	}
	result := rendering{record: record{}, patches: patches}
	for _, name := range knownFiles {
		f := file{
			name:       name,
			essential:  s.dependsOn(name),
			last:       last[name],
			recorded:   recorded,
			operations: s.operationsOn(name, patches),
		}
		if err := s.renderFile(&f); err != nil {
			if f.essential {
				return rendering{}, fmt.Errorf("%s: %w", name, err)
			}
			f = file{name: name, skipped: err, changes: last[name]}
		}
		if len(f.changes) > 0 {
			result.record[name] = f.changes
		}
		result.files = append(result.files, f)
	}
	if s.Mode == minecraftv1.ModeVelocity {
		secret := file{name: secretFile, content: []byte(s.Secret), write: true, essential: true}
		result.files = append(result.files, secret)
	}
	return result, nil
}
