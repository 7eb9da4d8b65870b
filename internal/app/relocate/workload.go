// Package relocate moves and recovers lasting worlds for the commands of those names.
// It edits federated objects with the user's own rights, and follows their status. The hub does the rest.
package relocate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
)

// RecordFunc leaves the event that says who is taking a world to a cluster. It fails for a user who may not.
type RecordFunc func(ctx context.Context, to string) error

// Workload is a federated server, a federated stateful set, or one member of that.
type Workload struct {
	client   client.Client
	progress *progress.Reporter
	record   RecordFunc
	// name is what the user typed, and kind is that of the copies.
	name, kind string
	isMember   bool
	source     *federated
	// changes are the edits so far, in their order.
	changes []change
}

// Open finds a workload with lasting worlds on a hub.
func Open(ctx context.Context, c client.Client, key client.ObjectKey, reporter *progress.Reporter, record RecordFunc) (*Workload, error) {
	target, err := command.Find(ctx, c, key.Namespace, key.Name)
	if err != nil {
		return nil, err
	}
	if target.Federated == nil {
		return nil, fmt.Errorf("%s is not federated here, and only a hub moves worlds: check --kubeconfig and --context", key.Name)
	}
	if target.Kind != command.KindServer && target.Kind != command.KindStatefulSet {
		return nil, fmt.Errorf("%s is a %s, whose worlds do not last: edit its placement", key.Name, target.Kind)
	}
	w := &Workload{
		client:   c,
		progress: reporter,
		record:   record,
		name:     key.Name,
		kind:     target.Kind,
		isMember: target.Member != 0,
		source:   newFederated(target.Kind, client.ObjectKeyFromObject(target.Object)),
	}
	if err := w.awaitStatus(ctx); err != nil {
		return nil, err
	}
	if len(w.worlds()) == 0 {
		return nil, fmt.Errorf("the hub knows of no lasting world of %s that has one home. It has no volume claim, has not been placed yet, "+
			"or has a separate world on each cluster. Its status says: %s", w.name, progress.OneLine(status.ReadyOf(w.source.Object).Message))
	}
	return w, nil
}

// awaitStatus reads the object, once its status is about its present spec.
func (w *Workload) awaitStatus(ctx context.Context) error {
	if err := w.source.read(ctx, w.client); err != nil {
		return err
	}
	if w.source.isObserved() {
		return nil
	}
	return w.progress.Wait(ctx, "Waiting for the hub to act on the last edit of "+w.name, func() (status.Condition, error) {
		err := w.source.read(ctx, w.client)
		condition := status.False(skerrymeta.ReasonPending, "the hub has not reported on it")
		condition.OK = err == nil && w.source.isObserved()
		return condition, err
	})
}

// worlds returns those that the user's name stands for, as they were last read.
func (w *Workload) worlds() []kubefed.WorldStatus {
	all := slices.Clone(w.source.Status.Worlds)
	return slices.DeleteFunc(all, func(world kubefed.WorldStatus) bool { return w.isMember && world.Server != w.name })
}

// worldsOf returns the worlds of some servers, as they were last read.
func (w *Workload) worldsOf(destinations destinations) []kubefed.WorldStatus {
	return slices.DeleteFunc(w.worlds(), func(world kubefed.WorldStatus) bool { return destinations[world.Server] == "" })
}

// commandLine is a command that the user could run on the workload.
func (w *Workload) commandLine(verb string, flags ...string) string {
	return fmt.Sprintf(`"skerry mc %s %s -n %s %s"`, verb, w.name, w.source.Namespace, strings.Join(flags, " "))
}

// federated is a federated object, both as it is stored and decoded.
type federated struct {
	*kubefed.Object
	stored *unstructured.Unstructured
}

func newFederated(kind string, key client.ObjectKey) *federated {
	stored := command.NewFederated(kind)
	stored.SetNamespace(key.Namespace)
	stored.SetName(key.Name)
	return &federated{stored: stored}
}

func (f *federated) String() string { return f.stored.GetKind() + " " + f.stored.GetName() }

func (f *federated) read(ctx context.Context, c client.Reader) error {
	if err := c.Get(ctx, client.ObjectKeyFromObject(f.stored), f.stored); err != nil {
		return fmt.Errorf("reading the %s: %w", f, err)
	}
	return f.decode()
}

func (f *federated) decode() error {
	decoded, err := federation.Decode(f.stored)
	if err != nil {
		return fmt.Errorf("decoding the %s: %w", f, err)
	}
	f.Object = decoded
	return nil
}

func (f *federated) isObserved() bool { return f.Status.ObservedGeneration == f.Generation }

// statusOn returns nil for a cluster that the object does not report on.
func (f *federated) statusOn(cluster string) *kubefed.ClusterStatus {
	index := slices.IndexFunc(f.Status.Clusters, func(c kubefed.ClusterStatus) bool { return c.Name == cluster })
	if index < 0 {
		return nil
	}
	return &f.Status.Clusters[index]
}
