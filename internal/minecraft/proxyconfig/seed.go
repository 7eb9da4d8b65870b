package proxyconfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// relativeTo returns the path from dir to path, if path is dir or in it.
func relativeTo(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// seedName returns the name in Seed that the image copies to a file of Dir, if there is such a name.
func (s Setup) seedName(name string) (string, bool) {
	dest := cmp.Or(s.SeedDest, s.Dir)
	// The pod's spec does not show a variable that comes from a ConfigMap.
	variable := os.Getenv("COPY_CONFIG_DEST")
	if _, inDir := relativeTo(s.Dir, variable); inDir && dest != s.Dir {
		dest = variable
	}
	return relativeTo(dest, filepath.Join(s.Dir, name))
}

// SyncOverwrites is true if the image's copy of Seed can replace a file that has Skerry's settings.
func (s Setup) SyncOverwrites() bool {
	return slices.ContainsFunc(knownFiles, func(name string) bool {
		_, copied := s.seedName(name)
		return copied && s.manages(name)
	})
}

// readSeed returns the user's version of a file, with its variables filled in. It is the one that the
// image would copy there, or else one of the same name at the top of Seed.
func (s Setup) readSeed(name string) (content []byte, exists bool, err error) {
	if s.Seed == "" {
		return nil, false, nil
	}
	content, exists, err = s.readRawSeed(name)
	if err != nil {
		return nil, false, err
	}
	if !fillsIn(filepath.Join(s.Dir, name)) {
		return content, exists, nil
	}
	filled, _, err := FillIn(string(content))
	if err != nil {
		return nil, false, err
	}
	return []byte(filled), exists, nil
}

func (s Setup) readRawSeed(name string) (content []byte, exists bool, err error) {
	if source, copied := s.seedName(name); copied {
		content, exists, err = readText(filepath.Join(s.Seed, source))
		if exists || err != nil {
			return content, exists, err
		}
	}
	// A config.yml at the top is BungeeCord's.
	if s.configuresGeyser(name) {
		return nil, false, nil
	}
	return readText(filepath.Join(s.Seed, filepath.Base(name)))
}

// envList splits a variable at commas and spaces.
func envList(variable string) []string {
	return strings.FieldsFunc(os.Getenv(variable), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// fillsIn says whether the image's variables have it replace the placeholders of a file that it copies to path.
func fillsIn(path string) bool {
	suffixes := envList("REPLACE_ENV_SUFFIXES")
	hasSuffix := len(suffixes) == 0 || slices.Contains(suffixes, strings.TrimPrefix(filepath.Ext(path), "."))
	nameExcluded := slices.Contains(envList("REPLACE_ENV_VARIABLES_EXCLUDES"), filepath.Base(path))
	pathExcluded := slices.ContainsFunc(envList("REPLACE_ENV_VARIABLES_EXCLUDE_PATHS"), func(dir string) bool {
		_, inside := relativeTo(dir, path)
		return inside
	})
	duringSync := IsTrue(cmp.Or(os.Getenv("REPLACE_ENV_DURING_SYNC"), "true"))
	inPlace := IsTrue(cmp.Or(os.Getenv("REPLACE_ENV_IN_PLACE"), os.Getenv("REPLACE_ENV_VARIABLES")))
	return (duringSync || inPlace) && hasSuffix && !nameExcluded && !pathExcluded
}

var placeholder = regexp.MustCompile(`\$\{[^}]+}`)

// FillIn replaces each ${CFG_NAME} by the content of the file that CFG_NAME_FILE names, or else by that variable.
// One that is not set stays, and complete is then false.
func FillIn(text string) (filled string, complete bool, err error) {
	prefix, isSet := os.LookupEnv("REPLACE_ENV_VARIABLE_PREFIX")
	if !isSet {
		prefix = cmp.Or(os.Getenv("ENV_VARIABLE_PREFIX"), "CFG_")
	}
	complete = true
	filled = placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name := match[len("${") : len(match)-len("}")]
		if !strings.HasPrefix(name, prefix) {
			return match
		}
		if path, inFile := os.LookupEnv(name + "_FILE"); inFile {
			content, readErr := os.ReadFile(path)
			if readErr != nil {
				err = fmt.Errorf("%s_FILE has to name a file on one of the pod's volumes: %w", name, readErr)
			}
			return strings.TrimSpace(string(content))
		}
		value, isSet := os.LookupEnv(name)
		if !isSet {
			complete = false
			return match
		}
		return value
	})
	return filled, complete, err
}
