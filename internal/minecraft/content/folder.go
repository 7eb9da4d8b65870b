package content

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

// folder is one that no name or link leads out of.
// What is made in it gets its owner and rights, as the game may run as another user.
type folder struct {
	root *os.Root
	info fs.FileInfo
}

func openFolder(dir string) (*folder, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &folder{root: root, info: info}, nil
}

// holds is true if the file is there, with this checksum.
func (f *folder) holds(name string, want checksum) bool {
	file, err := f.root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := want.newHash()
	_, err = io.Copy(hash, file)
	return err == nil && want.matches(hash)
}

func (f *folder) write(name string, data []byte) error {
	return f.replace(name, func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
}

// replace puts a file in place only once fill has written all of it.
func (f *folder) replace(name string, fill func(io.Writer) error) error {
	if err := f.makeDir(filepath.Dir(name)); err != nil {
		return err
	}
	temporary := name + ".skerry-new"
	out, err := f.root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = f.root.Remove(temporary) }() // It is there only after a failure.
	fillErr := fill(out)
	if err := errors.Join(fillErr, out.Close()); err != nil {
		return err
	}
	if err := f.giveOwner(temporary, 0o666); err != nil {
		return err
	}
	return f.root.Rename(temporary, name)
}

func (f *folder) makeDir(name string) error {
	_, err := f.root.Stat(name)
	if name == "." || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := f.makeDir(filepath.Dir(name)); err != nil {
		return err
	}
	if err := f.root.Mkdir(name, 0o700); err != nil {
		return err
	}
	return f.giveOwner(name, 0o777)
}

func (f *folder) giveOwner(name string, mask fs.FileMode) error {
	return proxyconfig.CopyOwnership(f.info, filepath.Join(f.root.Name(), name), mask)
}

// remove passes over a name that is empty, missing or outside the folder.
func (f *folder) remove(name string) error {
	if !filepath.IsLocal(name) {
		return nil
	}
	err := f.root.Remove(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
