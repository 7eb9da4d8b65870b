package minecraft

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/gamepolicy"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// listedBackends has an entry for each server that a proxy selects, here or on another cluster. It holds those that are here.
type listedBackends map[string]sets.Set[gamepolicy.Workload]

func readListedBackends(
	ctx context.Context, c client.Reader, namespace string, servers []minecraftv1.MinecraftServer,
) (listedBackends, error) {
	workloads, err := hostnames.List(ctx, c, client.InNamespace(namespace))
	if err != nil {
		return nil, err
	}
	inventories, err := backends.ReadWith(ctx, c, workloads, client.InNamespace(namespace))
	if err != nil {
		return nil, err
	}
	inventory := inventories[namespace]

	listed := listedBackends{}
	holders := inventory.Holders()
	for _, shared := range inventory.Shared {
		if local, isHere := holders[shared.Name]; isHere {
			listed.add(local, servers)
		}
	}
	for _, workload := range workloads {
		proxy, server := asProxy(workload)
		if server == nil || len(server.Spec.Backends)+len(server.Status.Backends) == 0 {
			continue
		}
		for _, entry := range inventory.Reachable(server) {
			if entry.Local != nil {
				listed.add(*entry.Local, servers, proxy)
			}
		}
	}
	return listed, nil
}

func (l listedBackends) add(backend backends.Local, servers []minecraftv1.MinecraftServer, proxies ...gamepolicy.Workload) {
	for i := range servers {
		if backend.Has(&servers[i]) {
			l[servers[i].Name] = sets.New(proxies...).Union(l[servers[i].Name])
		}
	}
}

// asProxy returns the pods of a whole workload, so that those from before it had backends keep their Services while they drain.
// A deployment counts even while it sleeps, and has no servers.
func asProxy(workload hostnames.Workload) (gamepolicy.Workload, *minecraftv1.MinecraftServer) {
	switch w := workload.(type) {
	case *minecraftv1.MinecraftDeployment:
		return gamepolicy.Workload{Label: minecraftv1.DeploymentLabel, Name: w.Name}, &minecraftv1.MinecraftServer{Spec: w.Spec.Template.Spec}
	case *minecraftv1.MinecraftServer:
		for _, label := range []string{minecraftv1.DeploymentLabel, minecraftv1.StatefulSetLabel, minecraftv1.ServerSetLabel} {
			if name := w.Labels[label]; name != "" {
				return gamepolicy.Workload{Label: label, Name: name}, w
			}
		}
		return gamepolicy.Workload{Label: minecraftv1.ServerLabel, Name: w.Name}, w
	}
	return gamepolicy.Workload{}, nil
}

func givenBackendsChanged(e event.UpdateEvent) bool {
	before, wasServer := e.ObjectOld.(*minecraftv1.MinecraftServer)
	after, isServer := e.ObjectNew.(*minecraftv1.MinecraftServer)
	return wasServer && isServer && !slices.Equal(before.Status.Backends, after.Status.Backends)
}
