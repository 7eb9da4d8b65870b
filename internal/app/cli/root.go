// Package cli holds the commands of the skerry program.
package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"skerry.dev/skerry/internal/version"
)

// globals are kubectl's flags.
type globals struct {
	kubeconfig string
	context    string
	namespace  string
	output     string
	verbosity  int

	// quiet is true if the command's context has a logger that shows only errors.
	quiet bool
}

// New returns the root command.
func New() *cobra.Command {
	g := &globals{}
	root := &cobra.Command{
		Use:   "skerry",
		Short: "One platform from a cloud cluster and edge clusters behind NAT",
		Example: `  # Make a hub, join an edge to it, and look at both
  skerry --context hub install --image registry.example.com/skerry:v1 --public-address hub.example.com
  skerry --context hub invite shop | skerry --context shop join -
  skerry --context hub status`,
		Version: version.Version,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			g.configureLogging(cmd)
			if g.output != "" && g.output != "json" && g.output != "yaml" {
				return fmt.Errorf("-o %s is not known: use json or yaml", g.output)
			}
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&g.kubeconfig, "kubeconfig", "", "kubeconfig file; unset, $KUBECONFIG or ~/.kube/config")
	flags.StringVar(&g.context, "context", "", "kubeconfig context to use")
	flags.StringVarP(&g.namespace, "namespace", "n", "", "namespace of the workloads; unset, all for status, and else the context's")
	flags.StringVarP(&g.output, "output", "o", "", "print json or yaml")
	flags.IntVarP(&g.verbosity, "verbosity", "v", 0, "1 logs each write and each decision")

	root.AddCommand(g.check(), g.install(), g.invite(), g.join(), g.leave(), g.uninstall(), g.upgradeEdge())
	root.AddCommand(g.status(), g.doctor(), g.dashboard(), g.version(), g.edgeKubeconfig())
	root.AddCommand(g.hubBackup(), g.hubRestore(), g.letGo())
	root.AddCommand(g.federate(), g.migrate(), g.minecraft(), g.pack())
	root.AddCommand(g.hub(), g.agent(), g.gateway(), g.router())
	g.addCompletions(root)
	refuseUnknownSubcommands(root)
	return root
}

func (g *globals) minecraft() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mc",
		Short: "Work on a Minecraft server",
		Example: `  skerry mc ping lobby.example.com
  skerry mc rcon survival list`,
	}
	cmd.AddCommand(g.players(), g.console(), g.logs(), g.wake(), g.stop(), g.start())
	cmd.AddCommand(g.ping(), g.rcon(), g.backup(), g.archives(), g.restore(), g.history(), g.rollback(), helper())
	cmd.AddCommand(g.importWorld(), g.exportWorld())
	cmd.AddCommand(g.move(), g.recoverWorld(), g.volumes())
	return cmd
}

// Execute runs a root command until it ends or is interrupted, and returns the exit code.
func Execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	logger := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: &logLevel}))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	addCobrasCommands(root)
	root.SilenceUsage = true
	root.SilenceErrors = true
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
		return 1
	}
	return 0
}
