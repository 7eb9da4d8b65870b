package cli

import (
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	ctrl "sigs.k8s.io/controller-runtime"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/daemon"
	"skerry.dev/skerry/internal/router"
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

func (g *globals) router() *cobra.Command {
	cmd := &cobra.Command{
		Use: "router", Args: cobra.NoArgs,
		Short: "Route Minecraft connections by host name",
		Long:  "Route Minecraft connections by host name: to the cluster's Minecraft workloads or, with --route, to fixed addresses and with no cluster.",
	}
	options := endpointFlags(cmd)
	listen := cmd.Flags().String("listen", listenAddress(minecraftv1.DefaultPort), "address that players connect to")
	routes := cmd.Flags().StringArray("route", nil, "a fixed route, as HOST=ADDRESS; repeat it for more hosts or more servers")
	drain := cmd.Flags().Duration("drain", 25*time.Second, "how long to wait for players to leave when told to stop")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		table, err := router.ParseRoutes(*routes)
		if err != nil {
			return err
		}
		listener, err := (&net.ListenConfig{}).Listen(cmd.Context(), "tcp", *listen)
		if err != nil {
			return err
		}
		defer listener.Close()
		ctrl.Log.Info("Listening for players", "address", listener.Addr().String())
		if len(table) > 0 {
			var fixed router.Router
			fixed.SetTable(table)
			fixed.Serve(cmd.Context(), listener, *drain)
			return nil
		}
		config, err := g.config()
		if err != nil {
			return err
		}
		return daemon.RunRouter(cmd.Context(), config, *options, listener, *drain)
	}
	return cmd
}
