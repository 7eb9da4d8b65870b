package cli

import (
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"skerry.dev/skerry/internal/daemon"
	"skerry.dev/skerry/internal/install"
)

// listenAddress is a port on all addresses, or on SKERRY_LISTEN_HOST where processes share a network.
func listenAddress(port int) string {
	return net.JoinHostPort(os.Getenv("SKERRY_LISTEN_HOST"), strconv.Itoa(port))
}

func endpointFlags(cmd *cobra.Command) *daemon.Options {
	options := &daemon.Options{}
	cmd.Flags().StringVar(&options.HealthAddress, "health-address", listenAddress(daemon.HealthPort), "address of /healthz and /readyz, or 0 for none")
	cmd.Flags().StringVar(&options.MetricsAddress, "metrics-address", listenAddress(daemon.MetricsPort), "address of Prometheus /metrics, or 0 for none")
	return options
}

func (g *globals) hub() *cobra.Command {
	return g.process(daemon.Hub, &cobra.Command{Use: "hub", Short: "Run the hub's controllers"})
}

func (g *globals) agent() *cobra.Command {
	return g.process(daemon.Agent, &cobra.Command{Use: "agent", Short: "Run the controllers that every cluster has"})
}

func (g *globals) process(process daemon.Process, cmd *cobra.Command) *cobra.Command {
	options := endpointFlags(cmd)
	cmd.Flags().StringSliceVar(&options.Controllers, "controllers", nil, "run only some of: "+strings.Join(process.Controllers(), ", "))
	cmd.Flags().BoolVar(&options.LeaderElect, "leader-elect", true, "act only while holding the lease, so that replicas can stand by")
	options.Image = os.Getenv(install.ImageVariable)
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := g.config()
		if err != nil {
			return err
		}
		return process.Run(cmd.Context(), config, *options)
	}
	return cmd
}
