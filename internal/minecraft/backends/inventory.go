package backends

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// Local is something on this cluster that a proxy may select.
type Local struct {
	Name string
	// Workload has the labels that select it. That of a member is its stateful set.
	Workload hostnames.Workload
	Mode     minecraftv1.ConfigurationMode
}

// Has is true for a server that the name leads to.
func (l Local) Has(server *minecraftv1.MinecraftServer) bool {
	switch w := l.Workload.(type) {
	case *minecraftv1.MinecraftDeployment:
		return server.Labels[minecraftv1.DeploymentLabel] == w.Name
	case *minecraftv1.MinecraftStatefulSet:
		return server.Name == l.Name && server.Labels[minecraftv1.StatefulSetLabel] == w.Name
	case *minecraftv1.MinecraftServerClaim:
		return w.Holds(server)
	}
	return server.Name == l.Name
}

// Inventory is all that the proxies of one namespace choose from. Its objects may be the cache's own.
type Inventory struct {
	// Cluster is this cluster's name in its fleet, if it has one.
	Cluster string
	// Locals are in the order of their claim to a name.
	Locals []Local
	Shared []*minecraftv1.SharedBackend
}

// Read returns a namespace's inventory.
func Read(ctx context.Context, c client.Reader, namespace string) (Inventory, error) {
	workloads, err := hostnames.List(ctx, c, client.InNamespace(namespace))
	if err != nil {
		return Inventory{}, err
	}
	inventories, err := ReadWith(ctx, c, workloads, client.InNamespace(namespace))
	return inventories[namespace], err
}

// ReadWith returns the inventories by namespace, for a caller that has the workloads from hostnames.List.
func ReadWith(
	ctx context.Context, c client.Reader, workloads []hostnames.Workload, options ...client.ListOption,
) (map[string]Inventory, error) {
	var shared minecraftv1.SharedBackendList
	if err := c.List(ctx, &shared, append(options, client.UnsafeDisableDeepCopy)...); status.IgnoreAbsent(err) != nil {
		return nil, fmt.Errorf("listing the SharedBackends: %w", err)
	}
	var cluster string
	if len(shared.Items) > 0 {
		own, err := registration.ConnectionHub(ctx, c)
		if err != nil {
			return nil, fmt.Errorf("reading the ConnectionHub: %w", err)
		}
		if own != nil {
			cluster = own.Spec.InstanceName
		}
	}
	return Inventories(cluster, workloads, shared.Items), nil
}

// Inventories sorts a cluster's objects by namespace. The workloads come oldest first.
func Inventories(cluster string, workloads []hostnames.Workload, shared []minecraftv1.SharedBackend) map[string]Inventory {
	facts := factsOf(workloads)
	inventories := map[string]Inventory{}
	for _, w := range workloads {
		locals := localsOf(w, facts)
		if len(locals) == 0 {
			continue
		}
		inventory := inventories[w.GetNamespace()]
		inventory.Locals = append(inventory.Locals, locals...)
		inventories[w.GetNamespace()] = inventory
	}
	for i := range shared {
		inventory := inventories[shared[i].Namespace]
		inventory.Cluster = cluster
		inventory.Shared = append(inventory.Shared, &shared[i])
		inventories[shared[i].Namespace] = inventory
	}
	for _, inventory := range inventories {
		slices.SortStableFunc(inventory.Locals, func(a, b Local) int { return cmp.Compare(a.rank(), b.rank()) })
	}
	return inventories
}

// rank lets a workload that is being deleted give its name to one that replaces it.
func (l Local) rank() int {
	if l.Workload.GetDeletionTimestamp() != nil {
		return 1
	}
	return 0
}

// Holders returns the backend that each name stands for. Of several with one name, that is the oldest.
func (i Inventory) Holders() map[string]Local {
	holders := map[string]Local{}
	for _, local := range i.Locals {
		_, taken := holders[local.Name]
		if local.Mode.IsBackend() && !taken {
			holders[local.Name] = local
		}
	}
	return holders
}

// claimKey identifies a claim among those of all namespaces.
type claimKey struct{ namespace, name, uid string }

// serverFacts is what only their servers tell of claims and stateful sets.
type serverFacts struct {
	claimedModes map[claimKey]minecraftv1.ConfigurationMode
	// members are those that exist, by their set.
	members map[client.ObjectKey][]string
}

func factsOf(workloads []hostnames.Workload) serverFacts {
	facts := serverFacts{claimedModes: map[claimKey]minecraftv1.ConfigurationMode{}, members: map[client.ObjectKey][]string{}}
	for _, w := range workloads {
		server, isServer := w.(*minecraftv1.MinecraftServer)
		if !isServer {
			continue
		}
		if claim := server.Claim(); claim != nil {
			facts.claimedModes[claimKey{server.Namespace, claim.Name, string(claim.UID)}] = server.Spec.Mode()
		}
		if name := server.Labels[minecraftv1.StatefulSetLabel]; name != "" {
			set := client.ObjectKey{Namespace: server.Namespace, Name: name}
			facts.members[set] = append(facts.members[set], server.Name)
		}
	}
	return facts
}

// localsOf returns nothing for a server of a set, and for a claim that holds none.
func localsOf(workload hostnames.Workload, facts serverFacts) []Local {
	switch w := workload.(type) {
	case *minecraftv1.MinecraftDeployment:
		return []Local{{Name: w.Name, Workload: w, Mode: w.Spec.Template.Spec.Mode()}}
	case *minecraftv1.MinecraftStatefulSet:
		// A member that is scaled away stays listed while it drains, as a proxy moves the players off a name that goes.
		names := sets.New(MemberNames(w)...).Insert(facts.members[client.ObjectKeyFromObject(w)]...)
		var members []Local
		for _, name := range sets.List(names) {
			members = append(members, Local{Name: name, Workload: w, Mode: w.Spec.Template.Spec.Mode()})
		}
		return members
	case *minecraftv1.MinecraftServer:
		isInSet := w.Labels[minecraftv1.ServerSetLabel] != "" || w.Labels[minecraftv1.StatefulSetLabel] != ""
		if !isInSet {
			return []Local{{Name: w.Name, Workload: w, Mode: w.Spec.Mode()}}
		}
	case *minecraftv1.MinecraftServerClaim:
		mode, holdsServer := facts.claimedModes[claimKey{w.Namespace, w.Name, string(w.UID)}]
		if holdsServer {
			return []Local{{Name: w.Name, Workload: w, Mode: mode}}
		}
	}
	return nil
}

// MemberNames goes by the spec, so that a member stays listed while it is being made again.
func MemberNames(set *minecraftv1.MinecraftStatefulSet) []string {
	var names []string
	add := func(ordinal int32) {
		name, _ := minecraftv1.StatefulSetMember(set.Name, int(ordinal), set.Spec.Domain)
		names = append(names, name)
	}
	if set.Spec.Share != nil {
		for _, member := range set.Spec.Share.Members {
			add(member.Ordinal)
		}
		return names
	}
	for i := range ptr.Deref(set.Spec.Replicas, 1) {
		add(i + 1)
	}
	return names
}
