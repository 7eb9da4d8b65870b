package install

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/kube/apply"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/router"
)

// countAtEdges is a hub's count of the players whom its public addresses carry to edges. It cannot tell
// them from an edge's other players. It also adds the timeouts of the routes that lead to edges.
func (d *drain) countAtEdges(ctx context.Context, count *headcount, timeouts drainTimeouts) error {
	edges, err := d.linkedEdges(ctx)
	if err != nil {
		return status.IgnoreAbsent(err)
	}
	if len(edges) == 0 {
		return nil
	}
	var forwardings apinetv1.ForwardingList
	if err := d.listIfServed(ctx, &forwardings); err != nil {
		return err
	}
	var works workv1.ManifestWorkList
	if err := d.listIfServed(ctx, &works); err != nil {
		return err
	}
	for _, delivered := range works.Items {
		for _, manifest := range delivered.Spec.Workload.Manifests {
			addDeliveredTimeouts(timeouts, manifest.Raw)
		}
	}
	for _, edge := range edges {
		for _, workload := range slices.Concat(edge.Workloads, edge.Backends) {
			count.atEdges += workload.Players
		}
		hasPublicAddress := slices.ContainsFunc(forwardings.Items, func(forwarding apinetv1.Forwarding) bool {
			return forwarding.Namespace == edge.Name && mayCarryPlayers(forwarding.Spec)
		})
		if !hasPublicAddress || !status.ReadyOf(edge.PhysicalInstance).OK {
			continue
		}
		for _, workload := range edge.Workloads {
			timeout := forever
			if len(workload.Hostnames) > 0 {
				timeout = timeouts.of(router.EdgeRoute(workload.Hostnames[0]))
			}
			count.add(workload.Players, "to "+edge.Name+", perhaps "+byPublicAddress, timeout)
		}
	}
	return nil
}

// passedToEdges returns how many of a route's players at the hub's router may be on edges.
func (c *headcount) passedToEdges(route string, players router.PlayerCount) int32 {
	if strings.HasPrefix(route, router.EdgeRoute("")) {
		return players.All
	}
	return min(players.All, c.atEdges)
}

// linkedEdges returns the edges with their reports. A link that closeLinks has closed still carries its players.
func (d *drain) linkedEdges(ctx context.Context) ([]edgereport.Edge, error) {
	edges, err := edgereport.Edges(ctx, d)
	if err != nil {
		return nil, err
	}
	for i, edge := range edges {
		if edge.Status.Tunnel == nil || edge.Status.Tunnel.Message != closedLink {
			continue
		}
		lease := &coordinationv1.Lease{}
		err := d.Get(ctx, client.ObjectKey{Namespace: edge.Name, Name: registration.LeaseName}, lease)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the lease of %s: %w", edge.Name, err)
		}
		open := edge.DeepCopy()
		open.Status.Tunnel.Connected = true
		edges[i] = edgereport.FromLease(open, lease)
	}
	return edges, nil
}

func mayCarryPlayers(stored apinetv1.ForwardingSpec) bool {
	spec, _ := stored.Split()
	if spec.Target != "" {
		return true
	}
	toGamePort := func(backend apinetv1.Backend) bool {
		return backend.Port == minecraftv1.DefaultPort || backend.Port == minecraftv1.DefaultBedrockPort
	}
	return slices.ContainsFunc(spec.Ports, func(port apinetv1.ForwardedPort) bool {
		return port.Port.Port == minecraftv1.DefaultPort || slices.ContainsFunc(slices.Concat(port.Backends, port.Draining), toGamePort)
	})
}

// deliveredWorkload is what the Minecraft kinds with host names have in common.
// A server's drain is in its spec, and a group's in its template.
type deliveredWorkload struct {
	metav1.TypeMeta
	Spec struct {
		minecraftv1.Drain
		Hostnames []minecraftv1.Hostname `json:"hostnames"`
		Template  struct {
			Spec minecraftv1.Drain `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// addDeliveredTimeouts reads a work's manifest, which may be a List.
func addDeliveredTimeouts(timeouts drainTimeouts, manifest []byte) {
	delivered := &unstructured.Unstructured{}
	if err := delivered.UnmarshalJSON(manifest); err != nil {
		return // The agent refuses it too.
	}
	for _, obj := range apply.Flatten(delivered) {
		if obj.GroupVersionKind().Group == minecraftv1.GroupVersion.Group {
			addWorkloadTimeouts(timeouts, obj)
		}
	}
}

func addWorkloadTimeouts(timeouts drainTimeouts, obj *unstructured.Unstructured) {
	encoded, err := obj.MarshalJSON()
	if err != nil {
		return // Its players are then awaited without a timeout.
	}
	var workload deliveredWorkload
	if err := json.Unmarshal(encoded, &workload); err != nil {
		return // It is of another kind.
	}
	drain := workload.Spec.Template.Spec
	if workload.Kind == "MinecraftServer" {
		drain = workload.Spec.Drain
	}
	for _, name := range workload.Spec.Hostnames {
		timeouts.add(router.EdgeRoute(name.Canonical()), drain)
	}
}
