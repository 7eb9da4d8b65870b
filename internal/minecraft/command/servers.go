package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// Servers returns those that the name of a local target stands for: one, or all of a workload's.
func (t Target) Servers(ctx context.Context, c client.Reader) ([]minecraftv1.MinecraftServer, error) {
	namespace := t.Object.GetNamespace()
	if t.IsServer() {
		var server minecraftv1.MinecraftServer
		if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: t.Name}, &server); err != nil {
			return nil, fmt.Errorf("reading the server: %w", err)
		}
		return []minecraftv1.MinecraftServer{server}, nil
	}
	var list minecraftv1.MinecraftServerList
	if err := c.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{workloadLabels[t.Kind]: t.Name}); err != nil {
		return nil, fmt.Errorf("listing the servers of %s: %w", t.Name, err)
	}
	slices.SortFunc(list.Items, func(a, b minecraftv1.MinecraftServer) int { return strings.Compare(a.Name, b.Name) })
	return list.Items, nil
}

// IsServer is false if the name is that of a whole workload.
func (t Target) IsServer() bool { return t.Kind == KindServer || t.Name != t.Object.GetName() }
