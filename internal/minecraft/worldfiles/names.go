package worldfiles

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"k8s.io/apimachinery/pkg/util/sets"
)

// maxNameLength is what Linux's file systems allow for one part of a path, in bytes.
const maxNameLength = 255

var (
	// clutter is what desktops, file systems and Skerry leave among a world's files.
	clutter = regexp.MustCompile(`^(?is:__MACOSX|\._.*|\.DS_Store|\.Trashes|Thumbs\.db|desktop\.ini|lost\+found|\.skerry-.*)$`)
	// outside matches a path that is absolute or goes up, on Linux or on Windows.
	outside = regexp.MustCompile(`^[/\\]|^[A-Za-z]:[/\\]|(^|[/\\])\.\.($|[/\\])`)
	// regionFile is spelt in small letters.
	regionFile = regexp.MustCompile(`^(?i:r\.-?\d+\.-?\d+\.mc[ar])$`)
)

// gameNames are those by which the game looks for its files in the folder of a world or of a dimension.
var gameNames = []string{
	levelFile, "level.dat_old", "DIM-1", "DIM1", "dimensions", "region", "entities", "poi",
	"data", "datapacks", "playerdata", "players", "stats", "advancements",
}

func isClutter(name string) bool { return clutter.MatchString(name) }

func isLevelFile(name string) bool { return strings.EqualFold(path.Base(name), levelFile) }

func leadsOutside(name string) bool { return outside.MatchString(name) }

// within is true if name is dir, or a path in it.
func within(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// tidy gives each entry a clean, relative name with slashes, and drops the clutter.
func tidy(all []entry, fromZip bool) ([]entry, error) {
	verbatim := slices.ContainsFunc(all, func(e entry) bool { return path.Base(e.name) == Marker })
	var kept []entry
	for _, e := range all {
		// Some programs give the top of a zip an entry.
		if e.kind.IsDir() && strings.Trim(e.name, `./\`) == "" && !strings.Contains(e.name, "..") {
			continue
		}
		if leadsOutside(e.name) {
			return nil, fmt.Errorf("the path %q leads outside", e.name)
		}
		if !verbatim {
			e.name = fromWindows(e.name, fromZip)
		}
		e.name = path.Clean(e.name)
		if !slices.ContainsFunc(strings.Split(e.name, "/"), isClutter) {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// fromWindows also reads a zip's name that is not UTF-8 in the format's older encoding, as Java cannot open such a file.
func fromWindows(name string, fromZip bool) string {
	parts := strings.Split(strings.ReplaceAll(name, `\`, "/"), "/")
	for i, part := range parts {
		if fromZip && !utf8.ValidString(part) {
			parts[i], _ = charmap.CodePage437.NewDecoder().String(part) // Every byte has a character.
		}
	}
	return strings.Join(parts, "/")
}

// respell gives the game's own files the letter case that it looks for, unless that name is taken.
// The first part of name is a world's folder.
func respell(name string, taken sets.Set[string]) string {
	parts := strings.Split(name, "/")
	for i := 1; i < len(parts); i++ {
		proper := parts[i]
		inDimension := i == 2 && isDimensionDir(parts[1])
		known := slices.IndexFunc(gameNames, func(gameName string) bool { return strings.EqualFold(gameName, parts[i]) })
		switch {
		case known >= 0 && (i == 1 || inDimension):
			proper = gameNames[known]
		case regionFile.MatchString(parts[i]):
			proper = strings.ToLower(parts[i])
		}
		if proper != parts[i] && !taken.Has(path.Join(path.Join(parts[:i]...), proper)) {
			parts[i] = proper
		}
	}
	return strings.Join(parts, "/")
}

// isDimensionDir is true for a folder at the top of a world that holds dimensions. Mods number theirs, or name them so.
func isDimensionDir(name string) bool {
	return strings.HasPrefix(name, "DIM") || strings.EqualFold(name, "DIM-1") || strings.EqualFold(name, "DIM1") || name == "dimensions"
}

// needsMarker is true for an entry of a server's world that Open would rename, or take for a second world.
func needsMarker(e entry) bool {
	renamed := fromWindows(e.name, true) != e.name || respell(e.name, nil) != e.name
	return renamed || isSecondLevelFile(e)
}

// isSecondLevelFile is true for a level.dat deeper in a world's folder, except for one that a server keeps for a dimension.
func isSecondLevelFile(e entry) bool {
	parts := strings.Split(e.name, "/")
	return !e.kind.IsDir() && isLevelFile(e.name) && len(parts) > 2 && !isDimensionDir(parts[1])
}

// pathsOf returns the entries' names, and those of the folders that they are in.
func pathsOf(all []entry) sets.Set[string] {
	paths := sets.New[string]()
	for _, e := range all {
		for name := e.name; name != "." && !paths.Has(name); name = path.Dir(name) {
			paths.Insert(name)
		}
	}
	return paths
}

// checkNames fails unless all the entries can be written to one folder.
func checkNames(all []entry) error {
	kinds := map[string]fs.FileMode{}
	for _, e := range all {
		kind := e.kind
		for name := e.name; name != "."; name = path.Dir(name) {
			if len(path.Base(name)) > maxNameLength || strings.Contains(name, "\x00") {
				return fmt.Errorf("no file on a server can have the name %q", name)
			}
			earlier, seen := kinds[name]
			bothFolders := earlier.IsDir() && kind.IsDir()
			if seen && !bothFolders {
				return fmt.Errorf("it holds %q twice", name)
			}
			kinds[name] = kind
			kind = fs.ModeDir
		}
	}
	return nil
}
