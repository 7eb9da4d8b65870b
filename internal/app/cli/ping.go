package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/minecraft/router"
)

// pingResult is the output of "skerry mc ping". Its JSON form is a stable interface.
type pingResult struct {
	Address string           `json:"address"`
	Version mcproto.Version  `json:"version"`
	Players *mcproto.Players `json:"players,omitempty"`
	MOTD    string           `json:"motd"`
	Latency float64          `json:"latencyMilliseconds"`
	// BroadcastPort is the port that a Bedrock server tells its clients to use.
	BroadcastPort int32 `json:"broadcastPort,omitempty"`
}

func (g *globals) ping() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ping HOST[:PORT]",
		Args:  cobra.ExactArgs(1),
		Short: "Ask a server or a router for its status, as the game's server list does",
		Example: `  skerry mc ping lobby.example.com

  # Ask a router for a host name that is not in DNS yet
  skerry mc ping 203.0.113.193 --hostname lobby.example.com

  # Ask as a player of Bedrock Edition
  skerry mc ping --bedrock 203.0.113.194`,
	}
	var pinger mcproto.Pinger
	cmd.Flags().StringVar(&pinger.Host, "hostname", "", "host name to ask a router for, if it is not HOST")
	cmd.Flags().BoolVar(&pinger.ProxyProtocol, "send-proxy", false, "begin with a PROXY header, for a server that needs one")
	timeout := cmd.Flags().Duration("timeout", 5*time.Second, "how long to wait for the answer")
	asBedrock := cmd.Flags().Bool("bedrock", false, "ask as Bedrock Edition does: by UDP, and on port 19132 unless one is given")
	cmd.MarkFlagsMutuallyExclusive("bedrock", "hostname")
	cmd.MarkFlagsMutuallyExclusive("bedrock", "send-proxy")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		ping := func(ctx context.Context, target string) (pingResult, error) { return pingJava(ctx, pinger, target) }
		if *asBedrock {
			ping = pingBedrock
		}
		result, err := ping(ctx, args[0])
		if err != nil {
			return err
		}
		return g.print(cmd.OutOrStdout(), result, result.print)
	}
	return cmd
}

func pingJava(ctx context.Context, pinger mcproto.Pinger, target string) (pingResult, error) {
	address, err := mcproto.WithPort(target)
	if err != nil {
		return pingResult{}, err
	}
	answer, latency, err := pinger.Ping(ctx, address)
	if err != nil {
		return pingResult{}, fmt.Errorf("no status from %s: %w", address, err)
	}
	if answer.Version.Name == router.VersionName {
		return pingResult{}, fmt.Errorf("the router at %s says: %s", address, progress.OneLine(string(answer.Description)))
	}
	return pingResult{
		Address: address,
		Version: answer.Version,
		Players: answer.Players,
		MOTD:    string(answer.Description),
		Latency: float64(latency.Microseconds()) / 1000,
	}, nil
}

func (r pingResult) print(w io.Writer) error {
	players := "hidden"
	if r.Players != nil {
		players = fmt.Sprintf("%d/%d", r.Players.Online, r.Players.Max)
	}
	_, err := fmt.Fprintf(w, "MOTD:     %s\nVersion:  %s (protocol %d)\nPlayers:  %s\nLatency:  %.1f ms\n",
		progress.OneLine(r.MOTD), progress.OneLine(r.Version.Name), r.Version.Protocol, players, r.Latency)
	return err
}
