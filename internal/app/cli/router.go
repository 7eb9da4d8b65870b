package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	ctrl "sigs.k8s.io/controller-runtime"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/daemon"
	"skerry.dev/skerry/internal/app/install"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/minecraft/router"
	"skerry.dev/skerry/internal/netutil/relay"
)

func (g *globals) router() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "router",
		Args:  cobra.NoArgs,
		Short: "Route Minecraft connections by host name",
		Long: "Route Minecraft connections by host name: to the cluster's Minecraft workloads or, with --route, to fixed addresses and with no cluster.\n" +
			"Each flag can also be given as a variable: SKERRY_TRUSTED_PROXIES for --trusted-proxies.",
		Example: `  # To the cluster's workloads, as the Deployment of "skerry install" or "skerry join" does
  skerry router

  # To fixed addresses, with no cluster
  skerry router --route play.example.com=10.0.0.5 --route '*=10.0.0.6:25566'`,
	}
	markAsDaemon(cmd)
	r := &router.Router{}
	options := endpointFlags(cmd, manifests.HealthPort, manifests.MetricsPort)
	flags := cmd.Flags()
	listen := flags.String("listen", listenAddress(minecraftv1.DefaultPort), "address that players connect to")
	routes := flags.StringArray("route", nil,
		"a fixed route, as HOST=ADDRESS, where HOST may be *.example.com or *; repeat it for more hosts or more servers")
	sendProxy := flags.Bool("send-proxy", false, "begin each connection to a fixed route's server with a PROXY header")
	edges := flags.Bool("edges", false, `also route to the edges' workloads and API servers; "skerry install" sets it on a hub`)
	connectionFlags(flags, r)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := flagsFromVariables(cmd.LocalFlags()); err != nil {
			return err
		}
		// Whoever sets a rate means it for whole addresses.
		r.SharedAddresses = !flags.Changed("rate") && !flags.Changed("burst")
		table, err := router.ParseRoutes(*routes, *sendProxy)
		if err != nil {
			return err
		}
		listener, err := relay.Listen(cmd.Context(), *listen)
		if err != nil {
			return err
		}
		defer listener.Close()
		ctrl.Log.Info("Listening for players", "address", listener.Addr().String())
		if len(table) > 0 {
			r.SetTable(table)
			// Outside a pod, a port that nobody asked for may be taken.
			if !flags.Changed("metrics-address") {
				options.MetricsAddress = "0"
			}
			return daemon.RunFixedRouter(cmd.Context(), options.MetricsAddress, r, listener)
		}
		config, err := g.config()
		if err != nil {
			return err
		}
		podIP, _ := netip.ParseAddr(os.Getenv("POD_IP")) // It is unset outside a pod.
		routerOptions := daemon.RouterOptions{Options: *options, Edges: *edges, ListenHost: listenHost(), PodIP: podIP}
		return daemon.RunRouter(cmd.Context(), config, routerOptions, r, listener)
	}
	return cmd
}

// connectionFlags adds the flags that say how the router treats connections.
func connectionFlags(flags *pflag.FlagSet, r *router.Router) {
	flags.Func("trusted-proxies", "`CIDRs` whose connections begin with a PROXY header, separated by commas", func(value string) error {
		for text := range strings.SplitSeq(value, ",") {
			prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
			if err != nil {
				return err
			}
			r.TrustedProxies = append(r.TrustedProxies, prefix)
		}
		return nil
	})
	flags.Float64Var(&r.Rate, "rate", 20,
		"connections a second that one address may open, or 0 for any number; unless this or --burst is set, each player behind an address has that many")
	flags.IntVar(&r.Burst, "burst", 200, "connections that one address may open at once")
	flags.DurationVar(&r.Hold, "hold", 25*time.Second, "how long a player waits for a workload to wake, or for a stalled server; the game gives up after 30s")
	flags.DurationVar(&r.LongHold, "long-hold", 10*time.Minute,
		"how long a player of 1.13 or later is kept waiting while a workload starts or moves, or 0 for --hold alone")
	flags.DurationVar(&r.Drain, "drain", install.RouterDrain,
		"how long to wait for players to leave when told to stop; a second signal stops at once")
}

// flagsFromVariables lets "kubectl set env" configure a pod in a way that the next "skerry install" keeps.
// Its error names every variable that is wrong.
func flagsFromVariables(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "SKERRY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := os.Getenv(name)
		if value == "" || flag.Changed {
			return
		}
		if err := flags.Set(flag.Name, value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	})
	return errors.Join(errs...)
}
