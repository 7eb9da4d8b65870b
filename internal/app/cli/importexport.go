package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/world"
	"skerry.dev/skerry/internal/minecraft/worldfiles"
	"skerry.dev/skerry/internal/minecraft/worldtransfer"
)

const meterInterval = 3 * time.Second

// transferResult is what an import or an export prints. Its JSON form is a stable interface.
type transferResult struct {
	Server string `json:"server"`
	Path   string `json:"path"`
	worldfiles.Summary
}

func (g *globals) importWorld() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import SERVER ZIP-OR-FOLDER",
		Args:  cobra.ExactArgs(2),
		Short: "Replace a server's world with one from a zip or a folder",
		Long: "Replace a server's world with one from a zip or a folder. The server's plugins and settings stay.\n" +
			"The world that it replaces is kept in " + world.Previous + " on its volume.",
		Example: `  # Upload a world while people play, and put it in place once they have left
  skerry mc import survival castle.zip --stop

  # Give a stopped server a world from the game's own saves
  skerry mc import survival ~/.minecraft/saves/Castle`,
	}
	stop := cmd.Flags().Bool("stop", false, "stop a running server once it is empty, and start it again afterwards")
	g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		source, err := worldfiles.Open(args[1])
		if err != nil {
			return err
		}
		defer source.Close()
		op.progress.Step("Found a world of %s in %s", formatSize(source.Bytes), strings.Join(source.Found, ", "))
		spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionImport, Server: args[0], Stop: *stop}
		if err := op.stream(ctx, spec, func(agent *command.Stream) error { return upload(agent, source, op.progress) }); err != nil {
			return err
		}
		result := transferResult{Server: args[0], Path: args[1], Summary: source.Summary}
		return g.print(cmd.OutOrStdout(), result, printLine(fmt.Sprintf("Imported %s into %s", result.Path, result.Server)))
	})
	defaultTimeout(cmd, 0)
	return cmd
}

func upload(agent *command.Stream, source *worldfiles.World, reporter *progress.Reporter) error {
	if err := agent.Send(worldtransfer.Message{World: source.Summary}); err != nil {
		return err
	}
	if err := agent.Receive(&worldtransfer.Message{}); err != nil {
		return unexpectedEnd(err)
	}
	buffered := bufio.NewWriterSize(io.MultiWriter(agent, newMeter(reporter, source.Summary)), worldtransfer.BufferSize)
	sendErr := source.Send(buffered)
	if sendErr == nil {
		sendErr = buffered.Flush()
	}
	// After a fault here, the agent repeats it once the upload is removed. After one there, it has the cause.
	endErr := agent.End(sendErr)
	err := agent.Receive(&worldtransfer.Message{})
	switch {
	case errors.Is(err, io.EOF):
		return cmp.Or(sendErr, endErr)
	case errors.Is(err, command.ErrCut) && (sendErr != nil || endErr != nil):
		return fmt.Errorf("%w; %s", cmp.Or(sendErr, endErr), world.Untouched)
	case errors.Is(err, command.ErrCut):
		return fmt.Errorf("%w after the upload, so the server has all of either the old world or the new: run this again", err)
	}
	return cmp.Or(err, errors.New("the agent has not said how the import ended"))
}

func (g *globals) exportWorld() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export SERVER ZIP-OR-FOLDER",
		Args:  cobra.ExactArgs(2),
		Short: "Download a server's world as a zip or into a folder",
		Long: "Download a server's world as a zip or into a folder, also while people play. Plugins and settings are left out.\n" +
			"A name that ends in .zip makes a zip. Any other is a folder, which gets the world in its folder \"world\".",
		Example: `  skerry mc export survival survival.zip
  skerry mc export survival worlds/survival --force`,
	}
	force := cmd.Flags().Bool("force", false, "replace the zip, or the world in the folder")
	g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		output := worldfiles.Output{Path: args[1], Force: *force}
		if err := output.Check(); err != nil {
			return err
		}
		result := transferResult{Server: args[0], Path: args[1]}
		spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionExport, Server: args[0]}
		err := op.stream(ctx, spec, func(agent *command.Stream) (err error) {
			result.Summary, err = download(agent, output, op.progress)
			return err
		})
		if err != nil {
			return err
		}
		return g.print(cmd.OutOrStdout(), result, printLine(fmt.Sprintf("Exported %s to %s", result.Server, result.Path)))
	})
	defaultTimeout(cmd, 0)
	return cmd
}

func download(agent *command.Stream, output worldfiles.Output, reporter *progress.Reporter) (worldfiles.Summary, error) {
	var announced worldtransfer.Message
	if err := agent.Receive(&announced); err != nil {
		return worldfiles.Summary{}, unexpectedEnd(err)
	}
	for _, name := range announced.LeftOut {
		reporter.Step("Leaving out %q, which leads outside the world", name)
	}
	reporter.Step("Downloading %s", formatSize(announced.World.Bytes))
	return announced.World, output.Write(io.TeeReader(agent, newMeter(reporter, announced.World)), announced.World)
}

func unexpectedEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("the agent ended the command before the world was sent")
	}
	return err
}

// meter shows how much has been written to it.
type meter struct {
	reporter    *progress.Reporter
	done, total int64
	shown       time.Time
}

func newMeter(reporter *progress.Reporter, size worldfiles.Summary) *meter {
	return &meter{reporter: reporter, total: size.Bytes, shown: time.Now()}
}

func (m *meter) Write(data []byte) (int, error) {
	// The files' headers are counted too.
	m.done = min(m.done+int64(len(data)), m.total)
	if time.Since(m.shown) > meterInterval {
		m.shown = time.Now()
		m.reporter.Step("  %s of %s", formatSize(m.done), formatSize(m.total))
	}
	return len(data), nil
}
