package cli

import (
	"context"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/worldtransfer"
)

// transferHelpers are what the pods of an import and an export run.
func transferHelpers() []*cobra.Command {
	return []*cobra.Command{
		jobCommand(gamepod.TaskImport, func(ctx context.Context, job worldtransfer.Job) error { return serveAgent(ctx, job, job.Import) }),
		jobCommand(gamepod.TaskImportSwap, func(_ context.Context, job worldtransfer.Job) error { return job.Swap() }),
		jobCommand(gamepod.TaskExportCopy, runExportCopy),
		jobCommand(gamepod.TaskExport, func(ctx context.Context, job worldtransfer.Job) error { return serveAgent(ctx, job, job.Export) }),
	}
}

func runExportCopy(ctx context.Context, job worldtransfer.Job) error {
	diskLimit, _ := strconv.ParseInt(os.Getenv(gamepod.DiskLimitVariable), 10, 64) // Without one, there is no limit.
	return job.Copy(ctx, secretsFromEnv(), diskLimit)
}

// serveAgent runs work on the agent's connection. The agent gets the outcome too.
func serveAgent(ctx context.Context, job worldtransfer.Job, work func(worldtransfer.Agent) error) error {
	key, listener, err := listenForStreams(ctx)
	if err != nil {
		return err
	}
	conn, err := job.AcceptAgent(ctx, listener, key)
	if err != nil {
		return err
	}
	defer conn.Close()
	context.AfterFunc(ctx, func() { conn.Close() })
	agent := command.NewStream(conn)
	err = work(agent)
	_ = agent.End(err) // An agent that misses this reports the cut.
	return err
}
