// Package worldfiles finds the world in a user's zip or folder, sends it over a connection, and writes it out again.
//
// Whatever their names were, a world's folders travel as "world", "world_nether" and "world_the_end".
// Only files and folders travel. A link becomes a copy of what it leads to.
package worldfiles

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// DefaultLevel is the game's default level-name.
	DefaultLevel = "world"
	// Marker is a file beside a level.dat. It says that the folder is one world, and that its names are meant as they are.
	Marker = "skerry-verbatim.txt"

	markerText = "This folder is one world. \"skerry mc import\" takes all of it, and changes none of its names.\n"
	levelFile  = "level.dat"
	maxEntries = 2_000_000
)

// Dimension is one that Bukkit's servers keep in a folder beside the world's, and others inside it.
type Dimension struct {
	// Suffix follows the level-name in the name of Bukkit's folder.
	Suffix string
	// Dir holds its regions, in either layout.
	Dir string
}

// Dimensions are the Nether and the End.
var Dimensions = []Dimension{{Suffix: "_nether", Dir: "DIM-1"}, {Suffix: "_the_end", Dir: "DIM1"}}

// Folders returns all that a world with this level-name can have. Its own comes first.
func Folders(level string) []string {
	folders := []string{level}
	for _, dimension := range Dimensions {
		folders = append(folders, level+dimension.Suffix)
	}
	return folders
}

// Summary says how large a world is.
type Summary struct {
	// Entries counts files and folders.
	Entries int64 `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

// World is a list of files whose names have been checked. Their content is read when it is sent.
type World struct {
	Summary
	// Found names its folders in the zip or folder. "." is the top of that.
	Found []string
	// LeftOut names what an export cannot take along.
	LeftOut []string

	entries []entry
	zip     io.Closer
}

// entry is a file, a folder or a link.
type entry struct {
	name string
	// kind is zero for a file, and else fs.ModeDir or fs.ModeSymlink.
	kind     fs.FileMode
	size     int64
	modified time.Time
	// target is a link's.
	target string
	open   func() (io.ReadCloser, error)
}

// Open finds the one world in a zip or a folder. Its errors are for the user.
func Open(source string) (*World, error) {
	info, err := os.Stat(source)
	if err != nil {
		return nil, err
	}
	w := &World{}
	var all []entry
	if info.IsDir() {
		all, err = listUsersFolder(source)
	} else {
		all, w.zip, err = listZip(source)
	}
	if err == nil {
		err = w.find(all)
	}
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return w, nil
}

// OpenLevel takes a server's world from the folder of its game, in a form that Open gives back unchanged.
func OpenLevel(dir, level string) (*World, error) {
	all, err := listFolder(dir, Folders(level))
	if err != nil {
		return nil, err
	}
	w := &World{Found: []string{level}}
	all, w.LeftOut = resolveLinks(all)
	for _, e := range all {
		e.name = DefaultLevel + strings.TrimPrefix(e.name, level)
		if leadsOutside(e.name) {
			w.LeftOut = append(w.LeftOut, e.name)
			continue
		}
		w.add(e)
	}
	if !w.hasFile(path.Join(DefaultLevel, levelFile)) {
		return nil, fmt.Errorf("the server has no world yet: there is no %s in its folder %q", levelFile, level)
	}
	marker := path.Join(DefaultLevel, Marker)
	if slices.ContainsFunc(w.entries, needsMarker) && !w.hasFile(marker) {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(markerText)), nil }
		w.add(entry{name: marker, size: int64(len(markerText)), modified: time.Now(), open: open})
	}
	return w, nil
}

// Close releases the zip, if the world is in one.
func (w *World) Close() {
	if w.zip != nil {
		w.zip.Close()
	}
}

func (w *World) add(e entry) {
	w.entries = append(w.entries, e)
	w.Entries++
	w.Bytes += e.size
}

func (w *World) hasFile(name string) bool {
	return slices.ContainsFunc(w.entries, func(e entry) bool { return e.name == name && e.kind.IsRegular() })
}
