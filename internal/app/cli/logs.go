package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/minecraft/command"
)

// maxLogLine is where a longer line is broken.
const maxLogLine = 64 << 10

// terminalStyle matches the sequences by which games colour their logs.
var terminalStyle = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

func (g *globals) logs() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs SERVER",
		Args:  cobra.ExactArgs(1),
		Short: "Print a server's log",
		Long: "Print the log of a server's game, as plain text.\n" +
			"With --follow it goes on until you interrupt it, and fails when the game ends.",
		Example: `  skerry mc logs survival

  # The last 20 lines, and then each new one
  skerry mc logs survival -f --tail 20`,
	}
	var options command.LogOptions
	cmd.Flags().BoolVarP(&options.Follow, "follow", "f", false, "go on printing new lines")
	cmd.Flags().Int64Var(&options.Tail, "tail", -1, "begin with this many of the last lines; -1 is all")
	g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionLogs, Server: args[0]}
		err := op.stream(ctx, spec, func(log *command.Stream) error {
			if err := log.Send(options); err != nil {
				return err
			}
			return printLog(cmd.OutOrStdout(), log)
		})
		// That is how following is meant to end.
		if options.Follow && errors.Is(ctx.Err(), context.Canceled) {
			return nil
		}
		return err
	})
	defaultTimeout(cmd, 0)
	return cmd
}

// printLog leaves out what could control a terminal, as players write into the log.
func printLog(w io.Writer, log io.Reader) error {
	lines := bufio.NewReaderSize(log, maxLogLine)
	for {
		line, _, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		columns := strings.Split(terminalStyle.ReplaceAllString(string(line), ""), "\t")
		for i, column := range columns {
			columns[i] = progress.OneLine(column)
		}
		if _, err := fmt.Fprintln(w, strings.Join(columns, "\t")); err != nil {
			return err
		}
	}
}
