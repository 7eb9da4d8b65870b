package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
)

// The kinds of a Target.
const (
	KindServer      = "MinecraftServer"
	KindStatefulSet = "MinecraftStatefulSet"
	KindDeployment  = "MinecraftDeployment"
	KindServerSet   = "MinecraftServerSet"
)

// ErrNotFound means that no server or workload has the name.
var ErrNotFound = errors.New("not found")

// Target is the user's own object behind the name of a server or a workload.
type Target struct {
	// Name is the one that was asked for. It differs from the object's if it is that of a workload's server.
	Name string
	Kind string
	// Object is of Kind, or if it is federated, the unstructured form of Federated.
	Object client.Object
	// Federated is nil for a local object.
	Federated *kubefed.Object
	// Member is the number of a stateful set's member, and else zero.
	Member int32
}

// Delivered is true for an object that a hub or a pack keeps as its manifest has it.
func (t Target) Delivered() bool {
	return t.Federated == nil && t.Object.GetAnnotations()[skerrymeta.OwnerAnnotation] != ""
}

// Clusters returns where a federated target is, as its status has it.
func (t Target) Clusters() []string {
	if t.Federated == nil {
		return nil
	}
	var homes []string
	for _, world := range t.Federated.Status.Worlds {
		if world.Server == t.Name || t.Name == t.Federated.Name {
			homes = append(homes, world.Cluster)
		}
	}
	if len(homes) == 0 {
		return ClustersOf(t.Federated)
	}
	slices.Sort(homes)
	return slices.Compact(homes)
}

// ClustersOf returns the clusters that keep a copy of a federated object. If none does, it returns all that its status names.
func ClustersOf(obj *kubefed.Object) []string {
	keepsCopy := []string{"", skerrymeta.ReasonPending, fleetv1.ReasonClusterNotReady, fleetv1.ReasonUpdateFailed}
	var all, keeping []string
	for _, cluster := range obj.Status.Clusters {
		all = append(all, cluster.Name)
		if slices.Contains(keepsCopy, cluster.Status) {
			keeping = append(keeping, cluster.Name)
		}
	}
	if len(keeping) == 0 {
		return all
	}
	return keeping
}

// Find looks for a server or a workload. It prefers a federated object to the copy that a hub has delivered to itself.
func Find(ctx context.Context, c client.Reader, namespace, name string) (Target, error) {
	local, localErr := FindLocal(ctx, c, namespace, name)
	if localErr == nil && !local.Delivered() {
		return local, nil
	}
	federated, err := FindFederated(ctx, c, namespace, name)
	switch {
	case err == nil:
		return federated, nil
	case localErr == nil:
		return local, nil
	case errors.Is(err, ErrNotFound):
		return Target{}, localErr
	}
	return Target{}, err
}

// candidate is an object that a name may stand for.
type candidate struct {
	kind, name string
	member     int32
}

// candidates returns the objects of the name, and then the workloads whose servers are named so.
func candidates(name string) []candidate {
	var all []candidate
	for _, kind := range []string{KindServer, KindStatefulSet, KindDeployment, KindServerSet} {
		all = append(all, candidate{kind: kind, name: name})
	}
	set, suffix, found := cutLast(name)
	if !found {
		return all
	}
	if number, err := strconv.ParseInt(suffix, 10, 32); err == nil && number > 0 {
		all = append(all, candidate{kind: KindStatefulSet, name: set, member: int32(number)})
	}
	if deployment, _, found := cutLast(set); found {
		all = append(all, candidate{kind: KindDeployment, name: deployment})
	}
	return append(all, candidate{kind: KindServerSet, name: set})
}

func cutLast(name string) (prefix, suffix string, found bool) {
	at := strings.LastIndex(name, "-")
	if at < 1 {
		return "", "", false
	}
	return name[:at], name[at+1:], true
}

// FindFederated looks only at federated objects.
func FindFederated(ctx context.Context, c client.Reader, namespace, name string) (Target, error) {
	target, err := findFirst(ctx, c, namespace, name, candidates(name), func(kind string) client.Object { return NewFederated(kind) })
	if err != nil {
		return Target{}, err
	}
	target.Federated, err = Decode(target.Object.(*unstructured.Unstructured))
	return target, err
}

// FindLocal looks only at this cluster's own servers and workloads.
func FindLocal(ctx context.Context, c client.Reader, namespace, name string) (Target, error) {
	all := candidates(name)
	named := slices.DeleteFunc(slices.Clone(all), func(other candidate) bool { return other.name != name })
	target, err := findFirst(ctx, c, namespace, name, named, newLocal)
	if err != nil || target.Kind != KindServer {
		return target, err
	}
	isNotItsWorkload := func(other candidate) bool { return target.Object.GetLabels()[workloadLabels[other.kind]] != other.name }
	workloads := slices.DeleteFunc(all, isNotItsWorkload)
	workload, err := findFirst(ctx, c, namespace, name, workloads, newLocal)
	if errors.Is(err, ErrNotFound) || apierrors.IsForbidden(err) {
		return target, nil
	}
	return workload, err
}

// workloadLabels has the label by which a server names its workload, for each kind of those.
var workloadLabels = map[string]string{
	KindStatefulSet: minecraftv1.StatefulSetLabel,
	KindDeployment:  minecraftv1.DeploymentLabel,
	KindServerSet:   minecraftv1.ServerSetLabel,
}

// findFirst passes over the kinds that the user may not read, unless that is all of them.
func findFirst(
	ctx context.Context, c client.Reader, namespace, name string, among []candidate, newObject func(kind string) client.Object,
) (Target, error) {
	var refusals []error
	for _, next := range among {
		obj := newObject(next.kind)
		err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: next.name}, obj)
		switch {
		case err == nil:
			return Target{Name: name, Kind: next.kind, Object: obj, Member: next.member}, nil
		case apierrors.IsForbidden(err):
			refusals = append(refusals, err)
		case status.IgnoreAbsent(err) != nil:
			return Target{}, fmt.Errorf("looking for %s: %w", name, err)
		}
	}
	if len(refusals) > 0 && len(refusals) == len(among) {
		return Target{}, refusals[0]
	}
	return Target{}, fmt.Errorf("in the namespace %s: Minecraft server or workload %q %w", namespace, name, ErrNotFound)
}

func newLocal(kind string) client.Object {
	switch kind {
	case KindStatefulSet:
		return &minecraftv1.MinecraftStatefulSet{}
	case KindDeployment:
		return &minecraftv1.MinecraftDeployment{}
	case KindServerSet:
		return &minecraftv1.MinecraftServerSet{}
	}
	return &minecraftv1.MinecraftServer{}
}

// NewFederated returns an empty object of the kind Federated<kind>.
func NewFederated(kind string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kubefed.GroupVersion.WithKind("Federated" + kind))
	return obj
}

// Decode gives a federated object its type.
func Decode(obj *unstructured.Unstructured) (*kubefed.Object, error) {
	typed := &kubefed.Object{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed); err != nil {
		return nil, fmt.Errorf("decoding the %s %s: %w", obj.GetKind(), obj.GetName(), err)
	}
	return typed, nil
}
