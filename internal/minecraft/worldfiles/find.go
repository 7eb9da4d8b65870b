package worldfiles

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// maxNamed bounds the list of worlds in an error.
const maxNamed = 5

var gzipMagic = []byte{0x1f, 0x8b}

// find fills w with the one world among all, whose names are tidy.
func (w *World) find(all []entry) error {
	for _, e := range all {
		if e.kind == fs.ModeSymlink && leadsOutside(destination(e)) {
			return fmt.Errorf("the link %q leads outside, to %q: put the file itself there, or remove the link", e.name, e.target)
		}
	}
	main, err := mainFolder(all)
	if err != nil {
		return err
	}
	members := slices.DeleteFunc(all, func(e entry) bool {
		_, name := locate(main, e.name)
		return name == ""
	})
	members, unresolved := resolveLinks(members)
	if len(unresolved) > 0 {
		return fmt.Errorf("the link %q leads outside the world, to nothing or to another link: put the file itself there", unresolved[0])
	}
	w.adopt(main, members)
	return w.check(main)
}

// mainFolder returns the folder with the level.dat that all others belong to.
func mainFolder(all []entry) (string, error) {
	var folders []string
	for _, e := range all {
		if !e.kind.IsDir() && isLevelFile(e.name) {
			folders = append(folders, path.Dir(e.name))
		}
	}
	if len(folders) == 0 {
		return "", errors.New("it holds no level.dat, and so no world: give the world's folder, or a zip of that")
	}
	slices.Sort(folders)
	folders = slices.Compact(folders)
	// A world's name is shorter than those of the folders in it and beside it.
	main := slices.MinFunc(folders, func(a, b string) int { return len(a) - len(b) })
	if slices.Contains(folders, ".") {
		main = "."
	}
	for _, folder := range folders {
		if _, name := locate(main, folder); name == "" {
			return "", severalWorlds(folders, "import one of them alone")
		}
	}
	return main, nil
}

func severalWorlds(folders []string, cure string) error {
	named := fmt.Sprintf("%q", folders[:min(len(folders), maxNamed)])
	return fmt.Errorf("it holds several worlds, with a level.dat in each of %s: %s", strings.Trim(named, "[]"), cure)
}

// locate returns the world's folder that a path is in, and the name under which it travels. Both are empty for any other path.
func locate(main, name string) (folder, travelling string) {
	if main == "." {
		return main, path.Join(DefaultLevel, name)
	}
	if len(name) < len(main) || !strings.EqualFold(name[:len(main)], main) {
		return "", ""
	}
	suffix, inside, _ := strings.Cut(name[len(main):], "/")
	folder = name[:len(main)] + suffix
	top := DefaultLevel + strings.ToLower(suffix)
	// Only a dimension's folder may differ in letter case. Otherwise that is another world.
	isNamesake := suffix == "" && folder != main
	if isNamesake || !slices.Contains(Folders(DefaultLevel), top) {
		return "", ""
	}
	return folder, path.Join(top, inside)
}

// adopt adds the world's entries under the names with which they travel.
func (w *World) adopt(main string, members []entry) {
	for i := range members {
		folder, name := locate(main, members[i].name)
		members[i].name = name
		if !slices.Contains(w.Found, folder) {
			w.Found = append(w.Found, folder)
		}
	}
	slices.Sort(w.Found)
	taken := pathsOf(members)
	verbatim := taken.Has(path.Join(DefaultLevel, Marker))
	for _, e := range members {
		if !verbatim {
			e.name = respell(e.name, taken)
		}
		w.add(e)
	}
}

// check refuses what is not one world of Java Edition.
func (w *World) check(main string) error {
	if w.Entries > maxEntries {
		return fmt.Errorf("it holds more than %d files", maxEntries)
	}
	if err := checkNames(w.entries); err != nil {
		return err
	}
	if !w.hasFile(path.Join(DefaultLevel, levelFile)) {
		return errors.New("its level.dat is no file of that name")
	}
	paths := pathsOf(w.entries)
	has := func(name string) bool { return paths.Has(path.Join(DefaultLevel, name)) }
	if second := slices.IndexFunc(w.entries, isSecondLevelFile); second >= 0 && !has(Marker) {
		inner := main + strings.TrimPrefix(path.Dir(w.entries[second].name), DefaultLevel)
		cure := "take the inner one out, or to import both as one, add an empty file " + Marker + " to the outer one"
		return severalWorlds([]string{main, inner}, cure)
	}
	for _, dimension := range Dimensions {
		if strings.HasSuffix(strings.ToLower(main), dimension.Suffix) && has(dimension.Dir) && !has("region") {
			return fmt.Errorf("%q is only one dimension of a world: import it together with the world's own folder", main)
		}
	}
	if has("db") || has("levelname.txt") {
		return w.refuseBedrock()
	}
	return nil
}

// refuseBedrock goes by the level.dat, which only Java Edition compresses.
func (w *World) refuseBedrock() error {
	name := path.Join(DefaultLevel, levelFile)
	level := w.entries[slices.IndexFunc(w.entries, func(e entry) bool { return e.name == name })]
	content, err := level.open()
	if err != nil {
		return unreadable(levelFile, err)
	}
	defer content.Close()
	start, err := io.ReadAll(io.LimitReader(content, int64(len(gzipMagic))))
	if err != nil {
		return unreadable(levelFile, err)
	}
	if !bytes.Equal(start, gzipMagic) {
		return errors.New("it is a world of Bedrock Edition, which a server of Java Edition cannot open: convert it first")
	}
	return nil
}
