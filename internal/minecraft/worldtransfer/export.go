package worldtransfer

import (
	"bufio"
	"context"

	"skerry.dev/skerry/internal/minecraft/world"
	"skerry.dev/skerry/internal/minecraft/worldfiles"
)

const maxLeftOut = 20

func (j Job) backup() world.Backup {
	return world.Backup{Dir: j.Dir, RCON: j.RCON, Scratch: j.Scratch, Archive: "export"}
}

// Copy makes an export's local copy. diskLimit is how many bytes the pod may have on its node's disk, or zero.
func (j Job) Copy(ctx context.Context, secrets world.Secrets, diskLimit int64) error {
	root, level, err := j.open()
	if err != nil {
		return err
	}
	defer root.Close()
	backup := j.backup()
	backup.Password = secrets.RCON
	backup.ForwardingSecret = secrets.Forwarding
	backup.ScratchLimit = diskLimit
	return backup.CopyFolders(ctx, worldfiles.Folders(level))
}

// Export announces the local copy, and sends it.
func (j Job) Export(agent Agent) error {
	root, level, err := j.open()
	if err != nil {
		return err
	}
	defer root.Close()
	copied, err := worldfiles.OpenLevel(j.backup().CopyDir(), level)
	if err != nil {
		return err
	}
	defer copied.Close()
	leftOut := copied.LeftOut[:min(len(copied.LeftOut), maxLeftOut)]
	if err := agent.Send(Message{World: copied.Summary, LeftOut: leftOut}); err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(agent, BufferSize)
	if err := copied.Send(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}
