package commandhub

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/fleet/streamroute"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
)

// errNotPlaced is for a federated object that the hub has yet to act on.
var errNotPlaced = errors.New("the hub has not placed the server yet")

// accept chooses the command's cluster, or refuses it.
func (r *Reconciler) accept(ctx context.Context, stored *minecraftv1.MinecraftCommand) error {
	switch {
	case stored.Unreadable != "":
		fail(stored, "%s", stored.Unreadable)
		return nil
	case command.Age(stored) > command.StartTime:
		fail(stored, "the hub could not take the command up in time, and it was not run: run it again")
		return nil
	case stored.Spec.Action.OnlyRecords():
		command.SetPhase(stored, minecraftv1.CommandSucceeded, "the command has been recorded")
		return nil
	case stored.Spec.Action == minecraftv1.ActionVolumes:
		return r.answerVolumes(ctx, stored)
	case stored.Spec.Action == minecraftv1.ActionRelease:
		if err := r.checkRelease(ctx, stored); err != nil {
			fail(stored, "%v", err)
			return nil
		}
	}
	cluster, err := r.chooseCluster(ctx, stored)
	if errors.Is(err, errNotPlaced) {
		return nil
	}
	if err == nil {
		stored.Status.Routers, err = r.reach(ctx, stored, cluster)
	}
	if err != nil {
		fail(stored, "%v", err)
		return nil
	}
	stored.Status.Cluster = cluster
	command.SetPhase(stored, minecraftv1.CommandPending, "waiting for %s to take the command", cluster)
	return nil
}

func (r *Reconciler) chooseCluster(ctx context.Context, stored *minecraftv1.MinecraftCommand) (string, error) {
	if stored.Spec.Cluster != "" {
		return stored.Spec.Cluster, nil
	}
	if stored.Spec.Server == "" {
		return "", errors.New("name a server, or a cluster with --cluster")
	}
	target, err := command.FindFederated(ctx, r.apiReader, stored.Namespace, stored.Spec.Server)
	if err != nil {
		return "", err
	}
	clusters := target.Clusters()
	switch {
	case len(clusters) == 1:
		return clusters[0], nil
	case len(clusters) > 1:
		return "", fmt.Errorf("%s is on %s: choose one with --cluster", target.Name, strings.Join(clusters, ", "))
	case target.Federated.Status.ObservedGeneration != target.Federated.Generation:
		return "", errNotPlaced
	}
	return "", fmt.Errorf("%s is on no cluster: %s", target.Name, status.ReadyOf(target.Federated).Message)
}

// reach fails unless the command may go to a cluster, and can. It returns the routers for its stream, if it has one.
func (r *Reconciler) reach(ctx context.Context, stored *minecraftv1.MinecraftCommand, cluster string) ([]string, error) {
	member, err := r.member(ctx, cluster)
	if err != nil {
		return nil, err
	}
	if err := federation.CheckNamespace(ctx, r.Client, stored.Namespace, member); err != nil {
		return nil, err
	}
	if err := checkReachable(member); err != nil {
		return nil, err
	}
	if !stored.Spec.Action.NeedsStream() {
		return nil, nil
	}
	routers, err := streamroute.FromOutside(ctx, r.Client, cluster)
	// The user may still have --router, or a port-forward.
	if errors.Is(err, streamroute.ErrNoAddress) {
		return nil, nil
	}
	return routers, err
}

func (r *Reconciler) member(ctx context.Context, cluster string) (*fleetv1.FederationMember, error) {
	member := &fleetv1.FederationMember{}
	err := r.Get(ctx, client.ObjectKey{Name: cluster}, member)
	if apierrors.IsNotFound(err) || member.DeletionTimestamp != nil {
		return nil, fmt.Errorf("no cluster named %s is a member of this hub", cluster)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the member %s: %w", cluster, err)
	}
	return member, nil
}

func checkReachable(member *fleetv1.FederationMember) error {
	if connected := status.ReadyOf(member); !connected.OK {
		return fmt.Errorf("%s is unreachable: %s", member.Name, connected.Message)
	}
	return nil
}
