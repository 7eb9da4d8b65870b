package worldsync

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"skerry.dev/skerry/internal/minecraft/world"
)

// A staging folder that is verified and synced gets a seal: the move's ID, in a file that is swapped into place with the world.
// Once each volume has the seal in one of the two places, the move is finished by whichever pod finds it so.

var stagedSeal = path.Join(world.Incoming, world.MoveMarker)

// sealAndFinish puts the staging folders in place. It is not interrupted, as it takes only a few renames.
func sealAndFinish(job Job) error {
	err := eachVolume(job, func(root *os.Root) error {
		if err := root.WriteFile(stagedSeal, []byte(job.ID), 0o644); err != nil {
			return err
		}
		return errors.Join(syncFile(root, stagedSeal), syncFile(root, world.Incoming))
	})
	if err != nil {
		return err
	}
	return swapSealed(job)
}

// finishIfSealed says whether the job's world is in place, after it has done what is left of that.
func finishIfSealed(job Job) (finished bool, err error) {
	sealed := true
	err = eachVolume(job, func(root *os.Root) error {
		if err := world.FinishSwap(root); err != nil {
			return err
		}
		sealed = sealed && (hasSeal(root, stagedSeal, job.ID) || hasSeal(root, world.MoveMarker, job.ID))
		return nil
	})
	if err != nil || !sealed {
		return false, err
	}
	err = swapSealed(job)
	return err == nil, err
}

func swapSealed(job Job) error {
	return eachVolume(job, func(root *os.Root) error {
		if hasSeal(root, stagedSeal, job.ID) {
			if err := swapIn(root); err != nil {
				return err
			}
		}
		return syncFile(root, ".")
	})
}

func swapIn(root *os.Root) error {
	// The record of restores belongs to the world that is replaced. A swap only overwrites it, if the new world has one.
	if err := root.Remove(world.RestoreMarker); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return world.SwapIn(root, world.Incoming)
}

func hasSeal(root *os.Root, name, id string) bool {
	content, err := root.ReadFile(name)
	return err == nil && string(content) == id
}

func syncFile(root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

func eachVolume(job Job, do func(root *os.Root) error) error {
	for _, volume := range job.Volumes {
		root, err := os.OpenRoot(volume.Dir)
		if err != nil {
			return cannotStore(volume, err)
		}
		err = do(root)
		root.Close()
		if err != nil {
			return cannotStore(volume, err)
		}
	}
	return nil
}
