package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
)

const (
	cleanupTime = 10 * time.Second
	// maxMinutes is the most that a minecraftv1.Duration can hold.
	maxMinutes = 99999
)

// serverOperation is the frame of the commands that work through a MinecraftCommand.
type serverOperation struct {
	operation
	namespace string
	// cluster and router are the flags.
	cluster, router string
}

// operateOnServer is operate, with the flags that say where a server is and how to reach it.
func (g *globals) operateOnServer(cmd *cobra.Command, run func(context.Context, serverOperation, []string) error) *cobra.Command {
	cluster := cmd.Flags().String("cluster", "", "on a hub, the member that has the server; needed only if there are several")
	router := cmd.Flags().String("router", "", "HOST or HOST:PORT of the router, if the cluster knows none that you can reach")
	return g.operate(cmd, func(ctx context.Context, op operation, args []string) error {
		namespace, _, _ := g.loader().Namespace() // A bad kubeconfig has been reported by now.
		return run(ctx, serverOperation{operation: op, namespace: namespace, cluster: *cluster, router: *router}, args)
	})
}

// run has a command without a stream carried out, and returns it as it has ended.
func (op serverOperation) run(
	ctx context.Context, step string, spec minecraftv1.MinecraftCommandSpec,
) (*minecraftv1.MinecraftCommand, error) {
	created, err := op.create(ctx, spec)
	if err != nil {
		return nil, err
	}
	return op.await(ctx, step, created)
}

// record leaves the event of an action that only records. It fails for a user who may not run commands.
func (op serverOperation) record(ctx context.Context, spec minecraftv1.MinecraftCommandSpec) error {
	op.progress = progress.New(io.Discard)
	_, err := op.run(ctx, "Recording the command", spec)
	return err
}

// await waits for the end of a command, and deletes it. One that holds a server down is left to go on.
// Each observer sees the command each time that it is read.
func (op serverOperation) await(
	ctx context.Context, step string, created *minecraftv1.MinecraftCommand, observers ...func(*minecraftv1.MinecraftCommand) error,
) (*minecraftv1.MinecraftCommand, error) {
	latest := created
	err := op.progress.Wait(ctx, step, func() (status.Condition, error) {
		current, err := op.reread(ctx, created)
		if errors.Is(err, errDeleted) {
			return status.Condition{}, err
		}
		if err != nil {
			// The command goes on while its API server is away.
			return status.Condition{}.Or(err), nil
		}
		latest = current
		for _, observe := range observers {
			if err := observe(current); err != nil {
				return status.Condition{}, err
			}
		}
		return status.ReadyOf(current), failureOf(current)
	})
	if err != nil && op.mayHold(ctx, created) {
		if errors.Is(ctx.Err(), context.Canceled) {
			err = errors.New("interrupted")
		}
		return nil, fmt.Errorf("%w; the %s goes on, unless you run: kubectl -n %s delete minecraftcommand %s",
			err, strings.ToLower(string(created.Spec.Action)), created.Namespace, created.Name)
	}
	op.discard(ctx, created)
	return latest, err
}

var errDeleted = errors.New("the MinecraftCommand was deleted, which ended it")

// mayHold is true unless a command is known not to hold its server. It works after an interrupt too.
func (op serverOperation) mayHold(ctx context.Context, created *minecraftv1.MinecraftCommand) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	current, err := op.reread(ctx, created)
	if err != nil {
		return created.Spec.Action == minecraftv1.ActionRestore && !errors.Is(err, errDeleted)
	}
	return current.Status.Holding
}

func (op serverOperation) reread(ctx context.Context, created *minecraftv1.MinecraftCommand) (*minecraftv1.MinecraftCommand, error) {
	current := &minecraftv1.MinecraftCommand{}
	err := op.Get(ctx, client.ObjectKeyFromObject(created), current)
	if apierrors.IsNotFound(err) {
		return nil, errDeleted
	}
	return current, err
}

func failureOf(current *minecraftv1.MinecraftCommand) error {
	if current.Status.Phase != minecraftv1.CommandFailed {
		return nil
	}
	return errors.New(progress.OneLine(status.ReadyOf(current).Message))
}

// create fills in who asks, where the command is to go and for how long it may wait, and makes it.
func (op serverOperation) create(ctx context.Context, spec minecraftv1.MinecraftCommandSpec) (*minecraftv1.MinecraftCommand, error) {
	if err := op.aim(ctx, &spec); err != nil {
		return nil, err
	}
	review := &authenticationv1.SelfSubjectReview{}
	if err := op.Create(ctx, review); err != nil {
		return nil, fmt.Errorf("asking the cluster who you are: %w", err)
	}
	spec.User = review.Status.UserInfo.Username
	minutes := float64(maxMinutes)
	if deadline, isSet := ctx.Deadline(); isSet {
		minutes = min(math.Ceil(time.Until(deadline).Minutes()), minutes)
	}
	spec.Timeout = minecraftv1.Duration(fmt.Sprintf("%.0fm", max(minutes, 1)))

	created := &minecraftv1.MinecraftCommand{
		ObjectMeta: metav1.ObjectMeta{Namespace: op.namespace, Name: strings.ToLower(string(spec.Action)) + "-" + newID()},
		Spec:       spec,
	}
	err := op.Create(ctx, created)
	if meta.IsNoMatchError(err) {
		return nil, errors.New(`this cluster does not know MinecraftCommands: install or update Skerry there, with "skerry install"`)
	}
	return created, err
}

// aim makes a command remote if its server is federated, or --cluster is given.
func (op serverOperation) aim(ctx context.Context, spec *minecraftv1.MinecraftCommandSpec) error {
	if op.cluster != "" {
		spec.Remote = true
		spec.Cluster = op.cluster
		_, err := op.IsObjectNamespaced(&fleetv1.FederationMember{})
		if meta.IsNoMatchError(err) {
			return errors.New("--cluster names a member of a hub, and this cluster is no hub: leave it out, or check --context")
		}
		return err
	}
	// Volumes outlive their server, and their command knows whether it is on a hub.
	isAboutVolumes := spec.Action == minecraftv1.ActionVolumes || spec.Action == minecraftv1.ActionRelease
	if spec.Remote || spec.Server == "" || isAboutVolumes {
		return nil
	}
	target, err := command.Find(ctx, op, op.namespace, spec.Server)
	// Archives outlive their server.
	if errors.Is(err, command.ErrNotFound) && spec.Action == minecraftv1.ActionArchives {
		return nil
	}
	spec.Remote = target.Federated != nil
	return err
}

// onEachCluster returns the operation once for each cluster that has a workload's servers, unless --cluster has chosen one.
func (op serverOperation) onEachCluster(ctx context.Context, name string) ([]serverOperation, error) {
	if op.cluster != "" {
		return []serverOperation{op}, nil
	}
	target, err := command.Find(ctx, op, op.namespace, name)
	if err != nil {
		return nil, err
	}
	clusters := target.Clusters()
	if len(clusters) < 2 || target.IsServer() {
		return []serverOperation{op}, nil
	}
	return op.on(clusters), nil
}

func (op serverOperation) on(clusters []string) []serverOperation {
	var all []serverOperation
	for _, cluster := range clusters {
		op.cluster = cluster
		all = append(all, op)
	}
	return all
}

// discard deletes a command, which ends it. It works after an interrupt too.
func (op serverOperation) discard(ctx context.Context, created *minecraftv1.MinecraftCommand) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	if err := op.Delete(ctx, created); client.IgnoreNotFound(err) != nil {
		op.progress.Step("The MinecraftCommand %s is left over: %v", created.Name, err)
	}
}
