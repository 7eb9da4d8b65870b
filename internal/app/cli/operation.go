package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"skerry.dev/skerry/internal/app/install"
	"skerry.dev/skerry/internal/app/progress"
)

// operation is the frame of the commands that change a cluster.
type operation struct {
	*install.Cluster
	config   *rest.Config
	progress *progress.Reporter
}

// find gets an object that the user named. Its error gives the namespace, which is the usual mistake.
func (op operation) find(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	if err := op.Get(ctx, key, obj); err != nil {
		return fmt.Errorf("in the namespace %s: %w", key.Namespace, err)
	}
	return nil
}

// operationFunc is the body of a command that acts on a cluster.
type operationFunc func(ctx context.Context, op operation, args []string) error

// operate makes run the body of cmd, under a --timeout.
func (g *globals) operate(cmd *cobra.Command, run operationFunc) *cobra.Command {
	cmd.Flags().Duration("timeout", 5*time.Minute, "how long to wait before giving up")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		reporter := progress.New(cmd.ErrOrStderr())
		config, err := g.config()
		if err != nil {
			return err
		}
		connected, err := install.Connect(config, reporter)
		if err != nil {
			return err
		}
		ctx, cancel := withTimeoutFlag(cmd)
		defer cancel()
		return run(ctx, operation{Cluster: connected, config: config, progress: reporter}, args)
	}
	return cmd
}

// defaultTimeout changes the default of an operation's --timeout. With zero, it has no limit unless the user gives one.
func defaultTimeout(cmd *cobra.Command, timeout time.Duration) {
	flag := cmd.Flags().Lookup("timeout")
	flag.DefValue = timeout.String()
	utilruntime.Must(flag.Value.Set(flag.DefValue))
}

func withTimeoutFlag(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	timeout, err := cmd.Flags().GetDuration("timeout")
	utilruntime.Must(err)
	if timeout == 0 && !cmd.Flags().Changed("timeout") {
		return context.WithCancel(cmd.Context())
	}
	return context.WithTimeout(cmd.Context(), timeout)
}
