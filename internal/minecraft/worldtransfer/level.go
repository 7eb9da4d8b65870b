package worldtransfer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"skerry.dev/skerry/internal/minecraft/proxyconfig"
	"skerry.dev/skerry/internal/minecraft/world"
	"skerry.dev/skerry/internal/minecraft/worldfiles"
)

func (j Job) levelName(root *os.Root) (string, error) {
	properties, err := root.ReadFile("server.properties")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("reading the server's level-name: %w", err)
	}
	level := path.Clean(cmp.Or(j.Level, proxyconfig.Property(properties, "level-name"), worldfiles.DefaultLevel))
	isFolderName := !strings.Contains(level, "/") && level != "." && level != ".."
	if !isFolderName || world.IsReserved(level) {
		return "", fmt.Errorf("the server's level-name is %q, and has to be the name of one folder: use a backup instead", level)
	}
	return level, nil
}
