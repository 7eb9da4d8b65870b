// Package overview gathers the state of a cluster for a person to read.
package overview

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/status"
)

// RoleStandalone is the role of a cluster that runs Minecraft workloads and belongs to no fleet.
const RoleStandalone = "standalone"

// Overview is the output of "skerry status". Its JSON form is a stable interface.
type Overview struct {
	// Role is hub, edge or standalone.
	Role string `json:"role"`
	Name string `json:"name,omitempty"`
	// Version is that of the Skerry that runs on the cluster.
	Version string `json:"version,omitempty"`
	State
	// Players is the sum over Clusters on a hub, and over Minecraft elsewhere.
	Players int32 `json:"players"`
	// Clusters and Federated are filled on a hub.
	Clusters  []Cluster  `json:"clusters,omitempty"`
	Federated []Workload `json:"federated,omitempty"`
	// Minecraft lists the workloads that run on this cluster itself.
	Minecraft []Workload `json:"minecraft,omitempty"`
	// Forgotten has those of all members on a hub, and an edge's own there. MoreForgotten counts those that no report had room for.
	Forgotten     []Forgotten `json:"forgotten,omitempty"`
	MoreForgotten int         `json:"moreForgotten,omitempty"`
	Evictions     []Eviction  `json:"evictions,omitempty"`
	// Links are this cluster's tunnels to the others.
	Links []fleetv1.Link `json:"links,omitempty"`
	// Pools are filled on a hub, whose Addresses are those of all clusters.
	Pools     []Pool    `json:"pools,omitempty"`
	Addresses []Address `json:"addresses,omitempty"`
	// Packs are those of this cluster itself.
	Packs []Pack `json:"packs,omitempty"`
}

// State is the content of a Ready condition.
type State struct {
	Ready   bool   `json:"ready"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// Workload is a federated object, one of its copies, or a Minecraft workload.
type Workload struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Name is the cluster's for a copy.
	Name string `json:"name"`
	State
	// Players is unset for what is no game.
	Players *int32     `json:"players,omitempty"`
	Copies  []Workload `json:"clusters,omitempty"`
	// Hostnames and SleepMOTD are a game's, as its spec or its template has them.
	Hostnames []minecraftv1.Hostname `json:"hostnames,omitempty"`
	SleepMOTD string                 `json:"sleepMOTD,omitempty"`
	// Rollout is set for a federated object whose changes are staged.
	Rollout *State `json:"rollout,omitempty"`
	// Worlds says where a federated game's lasting worlds are.
	Worlds []kubefed.WorldStatus `json:"worlds,omitempty"`
}

func stateOf(obj status.Object) State { return stateFrom(status.ReadyOf(obj)) }

func stateFrom(condition status.Condition) State {
	return State{Ready: condition.OK, Reason: condition.Reason, Message: condition.Message}
}

// ignoreHidden also drops a refusal, so that a user with few rights sees the rest.
func ignoreHidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return status.IgnoreAbsent(err)
}

func listIfAllowed(ctx context.Context, c client.Reader, list client.ObjectList, options ...client.ListOption) error {
	return ignoreHidden(c.List(ctx, list, options...))
}

// Gather reads the cluster. A namespace narrows the workloads, and the counts with them.
func Gather(ctx context.Context, c client.Reader, namespace string) (*Overview, error) {
	hub, err := registration.ConnectionHub(ctx, c)
	if err != nil {
		return nil, err
	}
	o, err := gatherStandalone(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	if hub == nil {
		if len(o.Minecraft) == 0 && len(o.Packs) == 0 {
			return nil, errors.New(`this cluster is neither a hub nor an edge: run "skerry install" or "skerry join", or check --kubeconfig and --context`)
		}
		return o, nil
	}

	// From here on, a part that cannot be read leaves the others to be read, so that the error names them all.
	o.Role = fleetv1.RoleEdge
	o.Name = hub.Spec.InstanceName
	o.Version = hub.Status.Version
	o.State = stateOf(hub)
	err = errors.Join(
		o.addInventories(ctx, c, hub),
		o.addLinks(ctx, c, hub),
		o.checkOwnPods(ctx, c, "skerry-agent"),
	)
	isEdge := hub.Spec.Hub != nil
	if err != nil || isEdge {
		return o, errors.Join(err, o.addOwnAddresses(ctx, c, namespace))
	}

	o.Role = fleetv1.RoleHub
	o.Federated, err = federatedWorkloads(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	return o, errors.Join(
		o.addClusters(ctx, c),
		o.addForgottenByMembers(ctx, c),
		o.addAllocatedAddresses(ctx, c, namespace),
		o.checkOwnPods(ctx, c, "skerry-hub"),
	)
}

// gatherStandalone reads what a cluster can have with or without a fleet.
func gatherStandalone(ctx context.Context, c client.Reader, namespace string) (*Overview, error) {
	workloads, err := MinecraftWorkloads(ctx, c, client.InNamespace(namespace))
	if err != nil {
		return nil, err
	}
	o := &Overview{
		Role:      RoleStandalone,
		State:     State{Reason: skerrymeta.ReasonNotJoined, Message: "this cluster belongs to no fleet"},
		Minecraft: workloads,
	}
	for _, workload := range workloads {
		o.Players += *workload.Players
	}
	if err := o.addPacks(ctx, c, namespace); err != nil {
		return nil, err
	}
	return o, nil
}
