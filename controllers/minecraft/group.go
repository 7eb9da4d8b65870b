package minecraft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/patch"
	"skerry.dev/skerry/internal/kube/status"
)

const (
	// scaledDown is the value of minecraftv1.RetireAnnotation on a server that its group has too many.
	scaledDown     = "scale-down"
	parallelWrites = 16
)

// retireSurplus fails if the server has changed since it was read, so it is never both claimed and retired.
func retireSurplus(ctx context.Context, c client.Client, cached *minecraftv1.MinecraftServer) error {
	server := cached.DeepCopy()
	err := patch.Locked(ctx, c, server, func() { annotate(server, minecraftv1.RetireAnnotation, scaledDown) })
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("retiring %s: %w", server.Name, err)
	}
	log.FromContext(ctx).Info("Retired a surplus server", "server", server.Name)
	return nil
}

// inParallel tries the first write alone, so that one which is refused is not sent many times.
func inParallel(writes []func() error) error {
	if len(writes) == 0 {
		return nil
	}
	if err := writes[0](); err != nil {
		return err
	}
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(parallelWrites)
	for _, write := range writes[1:] {
		if failed.Err() != nil {
			break
		}
		group.Go(write)
	}
	return group.Wait()
}

// mostValuableFirst puts first the servers that it would hurt most to lose.
func mostValuableFirst(a, b *minecraftv1.MinecraftServer) int {
	return cmp.Or(
		cmp.Compare(valueRank(a), valueRank(b)),
		cmp.Compare(b.Status.PlayerCount, a.Status.PlayerCount),
		cmp.Compare(a.Name, b.Name),
	)
}

func valueRank(server *minecraftv1.MinecraftServer) int {
	switch {
	case server.Occupied():
		return 0
	case server.Status.Ready && !server.Status.Cordoned:
		return 1
	case server.Status.ReadyTime != nil:
		return 2
	}
	return 3
}

func namesOf(servers []*minecraftv1.MinecraftServer) sets.Set[string] {
	serverNames := sets.New[string]()
	for _, server := range servers {
		serverNames.Insert(server.Name)
	}
	return serverNames
}

func countServers(servers []*minecraftv1.MinecraftServer) minecraftv1.ServerCounts {
	var counts minecraftv1.ServerCounts
	for _, server := range servers {
		counts.Replicas++
		counts.PlayerCount += server.Status.PlayerCount
		if server.Occupied() {
			counts.Occupied++
		}
		switch {
		case server.Claimed():
			counts.Ingame++
		case server.Status.Ready && !server.Retiring():
			counts.Ready++
			counts.MaxPlayers += server.Status.MaxPlayers
		}
	}
	return counts
}

// groupCondition names the fault of one server if too few are ready.
func groupCondition(ready, wanted int32, servers []*minecraftv1.MinecraftServer) status.Condition {
	if ready >= wanted {
		faults := listFault(servers, minecraftv1.ConditionAccessApplied, minecraftv1.ReasonAccessPending) +
			listFault(servers, minecraftv1.ConditionBackendsApplied, minecraftv1.ReasonBackendsPending)
		return status.True(minecraftv1.ReasonServersReady, "%d of %d servers are ready%s", ready, wanted, faults)
	}
	var faulty []*minecraftv1.MinecraftServer
	for _, server := range servers {
		if hasFault(server) {
			faulty = append(faulty, server)
		}
	}
	cause := starting
	if len(faulty) > 0 {
		server := slices.MinFunc(faulty, mostValuableFirst)
		fault := status.ReadyOf(server)
		cause = status.False(fault.Reason, "%s: %s", server.Name, fault.Message)
	}
	return status.False(cause.Reason, "%d of %d servers are ready; %s", ready, wanted, cause.Message)
}

// hasFault is true for a server that is wanted, and has more to say about not being ready than that it is starting.
func hasFault(server *minecraftv1.MinecraftServer) bool {
	ready := status.ReadyOf(server)
	onlyStarting := ready.Reason == skerrymeta.ReasonPending || ready == starting
	return !ready.OK && !onlyStarting && !server.Retiring()
}
