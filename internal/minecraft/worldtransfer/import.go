package worldtransfer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"skerry.dev/skerry/internal/minecraft/world"
	"skerry.dev/skerry/internal/minecraft/worldfiles"
)

// Import stages an upload beside the world, which it leaves alone. The exchange is:
//
//  1. The agent announces the world, and the pod answers if that fits.
//  2. The agent sends it, and then a message. The pod answers once it is verified and on the disk.
//  3. The agent's next message hands the upload over to the pod that swaps it in. Without that, it is removed.
func (j Job) Import(agent Agent) error {
	root, level, err := j.open()
	if err != nil {
		return err
	}
	defer root.Close()
	if err := j.importInto(root, level, agent); err != nil {
		return errors.Join(err, world.DiscardUpload(root))
	}
	return nil
}

func (j Job) importInto(root *os.Root, level string, agent Agent) error {
	var announced Message
	if err := agent.Receive(&announced); err != nil {
		return err
	}
	err := world.StageUpload(root, worldfiles.Folders(level), func(staging *os.Root) error {
		if err := j.checkRoom(announced.World); err != nil {
			return err
		}
		if err := receive(staging, announced.World, agent); err != nil {
			return err
		}
		return j.arrange(staging, root, level)
	})
	if err != nil {
		return err
	}
	if err := agent.Send(Message{}); err != nil {
		return err
	}
	return agent.Receive(&Message{})
}

func receive(staging *os.Root, announced worldfiles.Summary, agent Agent) error {
	if err := agent.Send(Message{}); err != nil {
		return err
	}
	if err := worldfiles.Receive(agent, announced, worldfiles.IntoFolder(staging)); err != nil {
		return err
	}
	if err := agent.Receive(&Message{}); err != nil {
		return err
	}
	return worldfiles.Verify(staging.Name(), announced)
}

// arrange gives the upload the layout, the names and the owner that the server needs.
func (j Job) arrange(staging, game *os.Root, level string) error {
	if j.OneFolder {
		for _, dimension := range worldfiles.Dimensions {
			if err := moveInside(staging, dimension); err != nil {
				return err
			}
		}
	}
	names := worldfiles.Folders(level)
	// In this order no new name is still taken, even if the level-name is that of a dimension's folder.
	for i, uploaded := range slices.Backward(worldfiles.Folders(worldfiles.DefaultLevel)) {
		if uploaded == names[i] || !exists(staging, uploaded) {
			continue
		}
		if err := staging.Rename(uploaded, names[i]); err != nil {
			return err
		}
	}
	model, err := game.Stat(level)
	if err != nil || !model.IsDir() {
		model, err = game.Stat(".")
	}
	if err != nil {
		return err
	}
	return copyAccess(model, staging.Name())
}

// moveInside moves a dimension from Bukkit's folder into the world's own, unless that has it.
// The server would otherwise generate a new one.
func moveInside(staging *os.Root, dimension worldfiles.Dimension) error {
	beside := path.Join(worldfiles.DefaultLevel+dimension.Suffix, dimension.Dir)
	inside := path.Join(worldfiles.DefaultLevel, dimension.Dir)
	if !exists(staging, beside) || exists(staging, path.Join(inside, "region")) {
		return nil
	}
	if err := staging.RemoveAll(inside); err != nil {
		return err
	}
	return staging.Rename(beside, inside)
}

func exists(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

// copyAccess lets whoever can write to a folder of the game's write to all in dir. The pod is root if only the image knows its user.
func copyAccess(model fs.FileInfo, dir string) error {
	owner, _ := model.Sys().(*syscall.Stat_t)
	return filepath.WalkDir(dir, func(name string, item fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		mode := model.Mode()&0o666 | 0o600
		if item.IsDir() {
			mode = model.Mode()&(fs.ModePerm|fs.ModeSetgid) | 0o700
		}
		// Only root can change an owner, and some volumes have neither owners nor modes.
		_ = os.Lchown(name, int(owner.Uid), int(owner.Gid))
		_ = os.Chmod(name, mode)
		return nil
	})
}

// Swap puts the staged upload in place. The game has to be down.
func (j Job) Swap() error {
	root, err := os.OpenRoot(j.Dir)
	if err != nil {
		return fmt.Errorf("opening the server's volume: %w", err)
	}
	defer root.Close()
	if err := world.SwapInUpload(root); err != nil {
		return errors.Join(err, world.DiscardUpload(root))
	}
	return nil
}
