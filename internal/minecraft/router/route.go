package router

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/hostnames"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

// routeTarget is what a workload's route leads to. It depends on the workload's kind.
type routeTarget struct {
	servers []*minecraftv1.MinecraftServer
	// isPool is true if the workload's names do not lead to its servers that are in game.
	isPool bool
	// newestHash is a deployment's present template hash.
	newestHash string
	// sleep is nil if the workload cannot sleep, or is not to run.
	sleep *minecraftv1.Sleep
	// sleeper is a workload that sleeps as a whole.
	sleeper client.Object
	// moving is true while a server's world is between two clusters.
	moving bool
	access minecraftv1.Access
	mode   minecraftv1.ConfigurationMode
	// forProxies is true for the route by a backend's name. It leads to the very servers that no host name does.
	forProxies bool
}

func targetOf(workload hostnames.Workload, groups serverGroups) routeTarget {
	var target routeTarget
	switch w := workload.(type) {
	case *minecraftv1.MinecraftDeployment:
		target.isPool = true
		target.access = w.Spec.Template.Spec.Access
		target.mode = w.Spec.Template.Spec.Mode()
		target.newestHash = w.Status.TemplateHash
		if !w.Status.Asleep {
			target.servers = groups[group{w.Namespace, minecraftv1.DeploymentLabel, w.Name}]
		}
		if wantsServers(w.Spec.Replicas) {
			target.sleep = w.Spec.Sleep
			if w.Status.Asleep {
				target.sleeper = w
			}
		}
	case *minecraftv1.MinecraftStatefulSet:
		target.isPool = true
		target.access = w.Spec.Template.Spec.Access
		target.mode = w.Spec.Template.Spec.Mode()
		target.servers = groups[group{w.Namespace, minecraftv1.StatefulSetLabel, w.Name}]
		if wantsServers(w.Spec.Replicas) && hasWorlds(w.Spec.Share) {
			target.sleep = w.Spec.Sleep
		}
	case *minecraftv1.MinecraftServer:
		target.access = w.Spec.Access
		target.mode = w.Spec.Mode()
		target.servers = []*minecraftv1.MinecraftServer{w}
		if !w.Spec.Stopped && w.HasWorld() {
			target.sleep = w.Spec.Sleep
		}
	case *minecraftv1.MinecraftServerClaim:
		target.servers = groups[claimGroup(w.Namespace, w.Reference())]
	}
	target.moving = slices.ContainsFunc(target.servers, (*minecraftv1.MinecraftServer).Switching)
	if slices.ContainsFunc(target.servers, lacksWorld) {
		target.servers = slices.DeleteFunc(slices.Clone(target.servers), lacksWorld)
	}
	return target
}

func lacksWorld(server *minecraftv1.MinecraftServer) bool { return !server.HasWorld() }

// hasWorlds is false for a stateful set's copy whose members all run on other clusters.
func hasWorlds(share *minecraftv1.Share) bool {
	if share == nil {
		return true
	}
	return slices.ContainsFunc(share.Members, func(member minecraftv1.SharedMember) bool { return member.Home.HasWorld() })
}

func wantsServers(replicas *int32) bool { return ptr.Deref(replicas, 1) != 0 }

func routeFor(c client.Client, workload hostnames.Workload, groups serverGroups) *Route {
	target := targetOf(workload, groups)
	route := target.route(c, workload)
	if target.mode.IsBackend() {
		// Whoever comes by a host name would not be let in, so they wake nothing.
		route.forbidWaiting()
	}
	return route
}

func isLocalOnly(workload hostnames.Workload) bool {
	return workload.GetAnnotations()[minecraftv1.LocalOnlyAnnotation] == "true"
}

func (t routeTarget) route(c client.Client, workload hostnames.Workload) *Route {
	route := &Route{
		Name:      routeName(workload),
		Pack:      workload.GetAnnotations()[skerrymeta.ScaledByAnnotation] != "",
		Players:   &mcproto.Players{},
		Sleep:     t.sleep,
		Starting:  t.isStarting(),
		Moving:    t.moving,
		LocalOnly: isLocalOnly(workload),
		namespace: workload.GetNamespace(),
		instance:  string(workload.GetUID()),
		whitelist: whitelistOf(t.access),
	}
	for _, server := range t.servers {
		route.Players.Online += server.Status.PlayerCount
		if !t.takesPlayers(server) {
			route.Players.Max += server.Status.PlayerCount
			continue
		}
		route.Players.Max += server.Status.MaxPlayers
		route.Backends = append(route.Backends, t.backend(server))
	}

	sleeper := t.sleeper
	if !route.Starting {
		// Members are woken one at a time, as each is needed.
		if i := slices.IndexFunc(t.servers, canWake); i >= 0 {
			sleeper = t.servers[i]
		}
	}
	if sleeper != nil {
		route.Wake = wakeByPatch(c, sleeper, route.whitelist)
	}
	return route
}

func routeName(workload hostnames.Workload) string {
	if _, isClaim := workload.(*minecraftv1.MinecraftServerClaim); isClaim {
		// Claims come and go, and each name would stay in the metrics.
		return hostnames.KindOf(workload) + "/" + workload.GetNamespace()
	}
	return hostnames.KindOf(workload) + "/" + client.ObjectKeyFromObject(workload).String()
}

func (t routeTarget) takesPlayers(server *minecraftv1.MinecraftServer) bool {
	inGame := t.isPool && server.Claimed()
	return server.Open() && server.Status.Backend == t.forProxies && !inGame
}

func (t routeTarget) backend(server *minecraftv1.MinecraftServer) Backend {
	outdated := t.newestHash != "" && server.Labels[minecraftv1.TemplateHashLabel] != t.newestHash
	return Backend{
		Address:          gamepod.Address(server.Status.PodIP, server.Status.Port),
		Players:          server.Status.PlayerCount,
		MaxPlayers:       server.Status.MaxPlayers,
		Fallback:         server.Status.Cordoned || outdated,
		ProxyProtocol:    server.Status.ProxyProtocol,
		AcceptsTransfers: server.Spec.DrainTransferTo != "",
		Server:           client.ObjectKeyFromObject(server),
		forwardingID:     server.Status.ForwardingID,
	}
}

func (t routeTarget) isStarting() bool {
	if t.sleep == nil {
		return false
	}
	awaitsFirstServer := len(t.servers) == 0 && t.sleeper == nil
	return awaitsFirstServer || slices.ContainsFunc(t.servers, isWaking)
}

// canWake is false for a source that a move has closed.
func canWake(server *minecraftv1.MinecraftServer) bool {
	closed := server.Role() == minecraftv1.RoleSource && server.Switching()
	return server.Status.Asleep && !closed
}

func isWaking(server *minecraftv1.MinecraftServer) bool {
	if server.Status.Asleep {
		return false
	}
	reason := status.ReadyOf(server).Reason
	return reason == minecraftv1.ReasonAsleep || reason == minecraftv1.ReasonStarting || reason == skerrymeta.ReasonPending
}

func wakeByPatch(c client.Client, sleeper client.Object, listed *whitelist) wakeFunc {
	return func(ctx context.Context, player string) error {
		if !listed.has(player) {
			return errNotListed
		}
		// The answer is decoded into the object, and sleeper is the cache's own.
		obj := sleeper.DeepCopyObject().(client.Object)
		return c.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(minecraftv1.WakePatch)))
	}
}
