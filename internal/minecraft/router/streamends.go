package router

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/fleet/registration"
	"skerry.dev/skerry/internal/minecraft/stream"
)

// +kubebuilder:rbac:roleName=skerry-router,groups=minecraft.skerry.dev,resources=minecraftcommands,verbs=list;watch

// A caller can have seen an object before the router's cache has.
const (
	cacheLag  = 3 * time.Second
	cachePoll = 100 * time.Millisecond
)

// streamEnds finds what waits for a stream, in a router's cache.
type streamEnds struct {
	client client.Reader
	isHub  bool
	// hasCommands is false on a cluster that lacks that kind.
	hasCommands bool
}

// find is a findStreamFunc. Its errors tell a stranger nothing of what the cluster has.
func (s streamEnds) find(ctx context.Context, hello stream.Hello, public bool) ([]string, error) {
	var addresses []string
	var lastErr error
	_ = wait.PollUntilContextTimeout(ctx, cachePoll, cacheLag, true, func(context.Context) (bool, error) {
		addresses, lastErr = s.lookup(ctx, hello, public)
		return len(addresses) > 0, nil
	})
	switch {
	case len(addresses) > 0:
		return addresses, nil
	case lastErr == nil:
		return nil, fmt.Errorf("the router knows no command or move that waits for the stream %.64q in the namespace %.64q",
			hello.ID, hello.Namespace)
	}
	if refusal, refused := errors.AsType[stream.Refusal](lastErr); refused {
		return nil, refusal
	}
	if refusalLog.Allow() {
		log.FromContext(ctx).Error(lastErr, "Finding where a stream leads")
	}
	return nil, errors.New("the router cannot read its cluster: its log has the cause")
}

// lookup returns no address if nothing waits for the stream.
func (s streamEnds) lookup(ctx context.Context, hello stream.Hello, public bool) ([]string, error) {
	// To a cache, no namespace means all of them.
	if hello.Namespace == "" || hello.ID == "" {
		return nil, nil
	}
	own, err := registration.ConnectionHub(ctx, s.client)
	if err != nil {
		return nil, fmt.Errorf("reading the ConnectionHub: %w", err)
	}
	isOwn := hello.Cluster == "" || own != nil && own.Spec.InstanceName == hello.Cluster
	if isOwn {
		return s.ownEnd(ctx, hello)
	}
	if !s.isHub {
		return nil, nil
	}
	if public {
		commands, err := s.commandsIn(ctx, hello.Namespace)
		asksForIt := func(command minecraftv1.MinecraftCommand) bool {
			return command.Status.Cluster == hello.Cluster && command.Status.Copy == hello.ID
		}
		if !slices.ContainsFunc(commands, asksForIt) {
			return nil, err
		}
	}
	return s.edgeRouters(ctx, hello.Cluster)
}

// ownEnd returns the address of the command's agent, or of the pod that receives the move.
func (s streamEnds) ownEnd(ctx context.Context, hello stream.Hello) ([]string, error) {
	var servers minecraftv1.MinecraftServerList
	if err := s.client.List(ctx, &servers, client.InNamespace(hello.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the servers: %w", err)
	}
	for i := range servers.Items {
		server := &servers.Items[i]
		move := server.Status.Move
		if server.Role() == minecraftv1.RoleTarget && move != nil && move.ID == hello.ID {
			return onlyPodPort(move.Address), nil
		}
	}
	commands, err := s.commandsIn(ctx, hello.Namespace)
	for i := range commands {
		if commands[i].Name == hello.ID {
			return onlyPodPort(commands[i].Status.Address), nil
		}
	}
	return nil, err
}

// onlyPodPort keeps whoever can write a status from leading the router to another service, or back to itself.
func onlyPodPort(address string) []string {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil || parsed.Port() != stream.PodPort {
		return nil
	}
	return []string{address}
}

// commandsIn returns the cache's own objects.
func (s streamEnds) commandsIn(ctx context.Context, namespace string) ([]minecraftv1.MinecraftCommand, error) {
	if !s.hasCommands {
		return nil, nil
	}
	var commands minecraftv1.MinecraftCommandList
	if err := s.client.List(ctx, &commands, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the commands: %w", err)
	}
	return commands.Items, nil
}

func (s streamEnds) edgeRouters(ctx context.Context, name string) ([]string, error) {
	edges, err := edgereport.Edges(ctx, s.client)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(edges, func(edge edgereport.Edge) bool { return edge.Name == name })
	if i < 0 || len(edges[i].Routers) == 0 {
		return nil, stream.Refusal(fmt.Sprintf(`the hub reaches no router of %.64q through the tunnel: run "skerry doctor"`, name))
	}
	var addresses []string
	for _, router := range edges[i].Routers {
		addresses = append(addresses, netip.AddrPortFrom(router, edgereport.PlayerPort).String())
	}
	return addresses, nil
}
