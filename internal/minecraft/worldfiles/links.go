package worldfiles

import (
	"io/fs"
	"path"
	"strings"
)

// destination returns where a link leads, going by its text. That is safe because no link is ever followed or made.
func destination(link entry) string {
	if path.IsAbs(link.target) {
		return link.target
	}
	return path.Join(path.Dir(link.name), link.target)
}

// resolveLinks replaces each link by the entries that it leads to. It leaves out, and names, those that lead to none or to a link.
func resolveLinks(all []entry) (resolved []entry, unresolved []string) {
	for _, e := range all {
		if e.kind != fs.ModeSymlink {
			resolved = append(resolved, e)
			continue
		}
		copies := copiesFor(e, all)
		if len(copies) == 0 || len(resolved) > maxEntries {
			unresolved = append(unresolved, e.name)
			continue
		}
		resolved = append(resolved, copies...)
	}
	return resolved, unresolved
}

func copiesFor(link entry, all []entry) []entry {
	target := destination(link)
	var copies []entry
	for _, e := range all {
		if !within(target, e.name) {
			continue
		}
		if e.kind == fs.ModeSymlink {
			return nil
		}
		e.name = link.name + strings.TrimPrefix(e.name, target)
		copies = append(copies, e)
	}
	return copies
}
