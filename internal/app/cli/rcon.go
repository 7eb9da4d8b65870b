package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/minecraft/rcon"
)

func (g *globals) rcon() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rcon SERVER COMMAND...",
		Args:  cobra.MinimumNArgs(2),
		Short: "Run a console command on a server",
		Long: "Run a console command on a server, which is woken if it sleeps.\n" +
			"Put -- before a command that has words starting with a hyphen.\n" +
			"SERVER may also be HOST:PORT, for a server outside any cluster, with the password in " + gamepod.PasswordVariable + ".",
		Example: `  skerry mc rcon survival whitelist add alex

  # A command with a negative number
  skerry mc rcon survival -- tp alex -100 64 20`,
	}
	g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		var answer command.Answer
		spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionRCON, Server: args[0]}
		err := op.stream(ctx, spec, func(game *command.Stream) error {
			if err := game.Send(strings.Join(args[1:], " ")); err != nil {
				return err
			}
			return game.Receive(&answer)
		})
		if err != nil {
			return err
		}
		return g.printAnswer(cmd.OutOrStdout(), answer.Text)
	})
	inCluster := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !strings.Contains(args[0], ":") {
			return inCluster(cmd, args)
		}
		ctx, cancel := withTimeoutFlag(cmd)
		defer cancel()
		answer, err := rcon.Once(ctx, args[0], os.Getenv(gamepod.PasswordVariable), strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		return g.printAnswer(cmd.OutOrStdout(), answer)
	}
	return cmd
}

func (g *globals) printAnswer(w io.Writer, answer string) error {
	return g.print(w, map[string]string{"answer": answer}, func(w io.Writer) error {
		for line := range strings.Lines(mcproto.Chat(answer).Plain()) {
			fmt.Fprintln(w, progress.OneLine(strings.TrimRight(line, "\r\n")))
		}
		return nil
	})
}

func (g *globals) console() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console SERVER",
		Args:  cobra.ExactArgs(1),
		Short: "Run each line of standard input on a server's console",
		Long: "Run each line of standard input on a server's console, and print its answer. The server is woken if it sleeps.\n" +
			"End it with Ctrl-D: \"stop\" stops the game. Unless the input is a terminal, the first line that cannot be run ends it.",
		Example: `  skerry mc console survival

  # Run the lines of a file
  cat setup.txt | skerry mc console survival`,
	}
	g.operateOnServer(cmd, func(ctx context.Context, op serverOperation, args []string) error {
		spec := minecraftv1.MinecraftCommandSpec{Action: minecraftv1.ActionConsole, Server: args[0]}
		return op.stream(ctx, spec, func(game *command.Stream) error { return g.converse(ctx, cmd, game) })
	})
	defaultTimeout(cmd, 0)
	return cmd
}

// converse sends each line of the input, and prints its answer.
func (g *globals) converse(ctx context.Context, cmd *cobra.Command, game *command.Stream) error {
	// An empty answer says that the game can be reached.
	if err := game.Receive(&command.Answer{}); err != nil {
		return err
	}
	file, isFile := cmd.InOrStdin().(*os.File)
	interactive := isFile && term.IsTerminal(int(file.Fd()))
	input := bufio.NewScanner(cmd.InOrStdin())
	for {
		if interactive {
			fmt.Fprintf(cmd.ErrOrStderr(), "> ")
		}
		line, err := nextLine(ctx, input)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if line == "" {
			continue
		}
		answer, err := ask(game, line)
		switch {
		case err != nil:
			return err
		case answer.Error != "" && !interactive:
			return errors.New(answer.Error)
		case answer.Error != "":
			fmt.Fprintln(cmd.ErrOrStderr(), progress.OneLine(answer.Error))
			continue
		}
		if err := g.printAnswer(cmd.OutOrStdout(), answer.Text); err != nil {
			return err
		}
	}
}

func ask(game *command.Stream, line string) (command.Answer, error) {
	var answer command.Answer
	if err := game.Send(line); err != nil {
		return answer, err
	}
	err := game.Receive(&answer)
	return answer, err
}

// nextLine gives up when ctx ends, which a read of the terminal does not.
func nextLine(ctx context.Context, input *bufio.Scanner) (string, error) {
	scanned := make(chan bool, 1)
	go func() { scanned <- input.Scan() }()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case hasLine := <-scanned:
		if !hasLine {
			return "", cmp.Or(input.Err(), io.EOF)
		}
		return strings.TrimSpace(input.Text()), nil
	}
}
