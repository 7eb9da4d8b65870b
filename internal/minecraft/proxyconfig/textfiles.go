package proxyconfig

import (
	"archive/tar"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnd = regexp.MustCompile(`\r\n?`)

// readText drops a byte order mark, and ends every line with a line feed.
func readText(path string) (content []byte, exists bool, err error) {
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), stored)
	if err != nil {
		return nil, true, err
	}
	return lineEnd.ReplaceAll(decoded, []byte("\n")), true, nil
}

// writeGameFile replaces dir/name in one step. The file, and a folder that it needs, get dir's owner and rights,
// as the game may run as another user and has to be able to change them.
func writeGameFile(dir, name string, content []byte) error {
	dirInfo, err := os.Stat(dir)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, name)
	folder := filepath.Dir(path)
	// Mostly the folder is there already. Any other failure shows when the file is written.
	if err := os.Mkdir(folder, 0o700); err == nil {
		if err := CopyOwnership(dirInfo, folder, 0o777); err != nil {
			return err
		}
	}
	temporary := path + ".new"
	if err := os.WriteFile(temporary, content, 0o600); err != nil {
		return err
	}
	if err := CopyOwnership(dirInfo, temporary, 0o666); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// CopyOwnership gives path the owner of model, and those of its rights that are in mask.
func CopyOwnership(model fs.FileInfo, path string, mask fs.FileMode) error {
	// tar knows where each system keeps a file's owner.
	header, err := tar.FileInfoHeader(model, "")
	if err != nil {
		return err
	}
	_ = os.Chown(path, header.Uid, header.Gid) // Only root can, and anyone else is the game's own user.
	return os.Chmod(path, model.Mode().Perm()&mask)
}
