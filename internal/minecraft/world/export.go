package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
)

var patternSigns = regexp.MustCompile(`[\\*?\[]`)

// CopyDir is the folder that CopyFolders writes.
func (b Backup) CopyDir() string { return b.localCopy().path }

// CopyFolders makes a local copy of some of the folders at the top of Dir, as a run does of all, and stores nothing.
func (b Backup) CopyFolders(ctx context.Context, folders []string) error {
	err := b.copyFolders(ctx, folders)
	switch {
	case errors.Is(err, errNoRoom):
		return errors.New("there is no room for a local copy of the world: " +
			"free some of the node's disk, or raise the namespace's limit on ephemeral storage")
	case errors.Is(err, errEmptyWorld):
		return fmt.Errorf("the server has no world yet: there are no files in its folder %q", folders[0])
	case err != nil:
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (b Backup) copyFolders(ctx context.Context, folders []string) error {
	root, err := os.OpenRoot(b.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if Swapping(root) {
		return errors.New("a restore or an import has not finished putting the world in place: run it again")
	}
	names, err := namesIn(root, ".")
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.Contains(folders, name) {
			b.Exclude = append(b.Exclude, patternSigns.ReplaceAllString(name, `\$0`))
		}
	}
	return b.copyTree(ctx, root, &Outcome{})
}
