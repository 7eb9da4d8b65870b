package proxyconfig

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// file is one configuration file on its way to being written.
type file struct {
	name string
	// essential is true if the server must not start without the edit.
	essential bool
	// last is what the last start changed, which is only presumed unless recorded is true.
	last     changes
	recorded bool
	// operations are those of the user's patches.
	operations []operation

	// seeded is true if the content comes from Setup.Seed.
	seeded  bool
	content []byte
	changes changes
	// write is true if the content goes into Setup.Dir.
	write bool
	// fallback is true if it is used only should the image fail to download the file.
	fallback bool
	// beforePatches and afterPatches are the settings that go around the user's patches.
	beforePatches, afterPatches []setting
	// skipped says why a file that is not essential is left alone.
	skipped error
}

// renderFile undoes what the last start set, and then sets what the spec asks for now.
func (s Setup) renderFile(f *file) error {
	f.changes = changes{}
	imageWritesProperties := f.name == propertiesFile && len(s.imageProperties()) > 0
	if !s.manages(f.name) && len(f.last) == 0 && !imageWritesProperties {
		return nil
	}
	stored, exists, err := readText(filepath.Join(s.Dir, f.name))
	if err != nil {
		return err
	}
	doc, err := s.open(f, stored)
	if err != nil {
		return err
	}
	untouched, err := doc.encode()
	if err != nil {
		return err
	}

	if !f.seeded && !slices.Contains(s.Rewritten, f.name) {
		if err := s.undo(f, doc); err != nil {
			return err
		}
	}
	if err := s.resetServers(f, doc, stored); err != nil {
		return err
	}
	if imageWritesProperties {
		s.noteProperties(f, doc)
	}
	settings, err := s.applySettings(f, doc)
	if err != nil {
		return err
	}
	f.content, err = doc.encode()
	if err != nil {
		return err
	}

	changed := !bytes.Equal(f.content, untouched)
	// A server that stays in offline mode admits anyone.
	if changed && f.name == propertiesFile {
		f.essential = true
	}
	f.write = changed || f.seeded || len(settings) > 0
	isNew := !exists && !f.seeded
	if f.write && isNew && s.imageMakes(*f) {
		f.write = false
		f.fallback = f.name != propertiesFile
	}
	if s.manages(f.name) {
		s.resetServersBeforePatches(f, doc, stored)
		s.surroundPatches(f, doc, settings)
	}
	return nil
}

// open parses the user's own file if there is one, and else the stored one.
func (s Setup) open(f *file, stored []byte) (document, error) {
	if !s.manages(f.name) {
		return parse(f.name, stored)
	}
	seed, seeded, err := s.readSeed(f.name)
	if err != nil {
		return nil, err
	}
	if !seeded {
		return parse(f.name, stored)
	}
	f.seeded = true
	doc, err := parse(f.name, seed)
	if err != nil {
		return nil, err
	}
	if f.name == propertiesFile {
		if err := keepWhitelist(doc, &propertiesDocument{content: stored}); err != nil {
			return nil, err
		}
	}
	return doc, nil
}

// keepWhitelist carries over the command "whitelist on", which is kept only in the stored file.
func keepWhitelist(seed, stored document) error {
	whitelist := parsePath("white-list")
	value := stored.get(whitelist)
	if value == nil || seed.get(whitelist) != nil {
		return nil
	}
	return seed.set(whitelist, value)
}

// applySettings puts all of Skerry's settings for a file into doc, and returns them.
func (s Setup) applySettings(f *file, doc document) ([]setting, error) {
	settings := slices.Concat(s.settings(f.name), s.ownCountSettings(f.name, doc))
	if f.name == velocityFile && s.Mode == minecraftv1.ModeVelocity {
		settings = append(settings, velocityMinimum(doc)...)
	}
	for _, one := range settings {
		if err := s.applySetting(f, doc, one); err != nil {
			return nil, err
		}
	}
	if len(settings) > 0 {
		addPatchedPaths(doc, f.operations)
	}
	return settings, nil
}

// applySetting sets one value unless the user's wins, and records the change.
func (s Setup) applySetting(f *file, doc document, one setting) error {
	path := parsePath(one.path)
	current := doc.get(path)
	switch one.precedence {
	case required:
	case initial:
		if current != nil {
			return nil
		}
		return doc.set(path, one.value)
	case preferred:
		// A copy of the stock file is no choice of a throttle where all players have one address.
		stockIsChoice := f.seeded && (s.ProxyProtocol || f.name == paperFile)
		if current != nil && (stockIsChoice || !sameValue(current, one.stock)) {
			return nil
		}
	}
	if !f.recorded && sameValue(current, one.value) {
		current = nil // Skerry set it, before it kept a record.
	}
	f.changes.note(one.path, one.value, current)
	return doc.set(path, one.value)
}

// downloadsDefaults are the types for which the image downloads the configuration files that are missing.
var downloadsDefaults = []string{"PAPER", "FOLIA", "VELOCITY", "BUNGEECORD", "WATERFALL"}

// imageMakes is true for a missing file that has to be left to the image, which would take Skerry's few lines for a whole file.
func (s Setup) imageMakes(f file) bool {
	if f.name == propertiesFile {
		writtenOnce := isFalse(os.Getenv("OVERRIDE_SERVER_PROPERTIES")) || os.Getenv("SERVER_PROPERTIES_REPO_URL") != ""
		return s.Software != "" && writtenOnce && !IsTrue(os.Getenv("SKIP_SERVER_PROPERTIES"))
	}
	downloads := slices.Contains(downloadsDefaults, s.Software) && !IsTrue(os.Getenv("SKIP_DOWNLOAD_DEFAULTS"))
	return downloads && s.Fallback && len(f.operations) > 0
}
