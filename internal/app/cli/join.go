package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"skerry.dev/skerry/internal/app/install"
	"skerry.dev/skerry/internal/fleet/registration"
)

// maxToken bounds what is read as a token.
const maxToken = 1 << 20

func (g *globals) join() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join TOKEN",
		Args:  cobra.MaximumNArgs(1),
		Short: "On an edge: join the hub that issued the token",
		Long: "Join the hub that issued the token. With - as TOKEN, read it from standard input.\n" +
			"An edge of another hub moves to the new one, and keeps its workloads.",
		Example: `  # Join with a token that "skerry invite" has written to a file
  skerry --context shop join --token-file token

  # Invite and join at once, from a machine that reaches both clusters
  skerry --context hub invite shop | skerry --context shop join -`,
	}
	var options install.EdgeOptions
	wait := waitFlag(cmd)
	settingsFlags(cmd, &options.Settings, "the hub's")
	flags := cmd.Flags()
	expose := flags.Bool("expose-api", false,
		"let the hub relay connections to this cluster's API server, from a port on the hub's public address")
	flags.BoolVar(&options.Rename, "rename", false, "let an edge of the same hub take the token's name in place of its own")
	tunnel := flags.Bool("tunnel", true, "take part in the hub's tunnel; --tunnel=false declines it. Left out, the edge keeps its choice")
	flags.BoolVar(&options.StopNow, "stop-now", false,
		"when moving to another hub or declining the tunnel, disconnect the players who came through the tunnel instead of waiting for them")
	file := flags.String("token-file", "", "a file that holds the token, in place of TOKEN")
	var token registration.Token
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		var err error
		token, err = readInvitation(cmd, args, *file)
		return err
	}
	return g.operate(cmd, func(ctx context.Context, op operation, _ []string) error {
		if flags.Changed("expose-api") {
			options.ExposeAPI = expose
		}
		if flags.Changed("tunnel") {
			options.Tunnel = tunnel
		}
		if err := op.Join(ctx, token, options, *wait); err != nil {
			return err
		}
		if *wait {
			op.progress.Step("Joined %s as %s", token.Server, token.Edge)
		}
		return nil
	})
}

func readInvitation(cmd *cobra.Command, args []string, file string) (registration.Token, error) {
	text, err := readToken(cmd, args, file)
	if err != nil {
		return registration.Token{}, err
	}
	return registration.DecodeToken(text)
}

// readToken takes the token from the argument, from standard input or from a file.
func readToken(cmd *cobra.Command, args []string, file string) (string, error) {
	hasArgument := len(args) > 0
	hasFile := file != ""
	if hasArgument == hasFile {
		return "", errors.New(`give the token of "skerry invite", or - to read it from standard input, or --token-file`)
	}
	if hasArgument && args[0] != "-" {
		return args[0], nil
	}
	input, err := openInput(cmd, cmp.Or(file, "-"))
	if err != nil {
		return "", err
	}
	defer input.Close()
	decoded := transform.NewReader(input, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxToken))
	return string(text), err
}
