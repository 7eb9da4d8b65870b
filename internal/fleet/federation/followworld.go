package federation

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/worldmove"
)

// followWorld returns the clusters of a scheduled backup. Once its server's world has moved, or is one of a spread set's,
// that is the world's home alone: a backup that stayed behind would leave the world with none.
func (s *scope) followWorld(ctx context.Context, chosen sets.Set[string]) (sets.Set[string], error) {
	target := s.kind.Target
	isBackup := target.Group == minecraftv1.GroupVersion.Group && target.Kind == "MinecraftBackup"
	if !isBackup || chosen.Len() == 0 {
		return chosen, nil
	}
	backup, err := CopyFor(s.obj, *target, sets.List(chosen)[0])
	if err != nil {
		return chosen, nil //nolint:nilerr // The cluster's status has the error.
	}
	spec := fields(backup.Object).object("spec")
	// One without a schedule would run again, and its newest archive would no longer be the one that was asked for.
	if spec.text("schedule") == "" {
		return chosen, nil
	}
	server := spec.text("server")
	records, err := s.listWorldHomes(ctx, s.client)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		i := slices.IndexFunc(record.Spec.Worlds, func(world fleetv1.World) bool { return world.Server == server })
		if i < 0 {
			continue
		}
		world := record.Spec.Worlds[i]
		hasTravelled := world.Epoch > worldmove.FirstEpoch || worldmove.Holders(&record.Spec).Len() > 1
		if hasTravelled && !s.leavesOut(s.federatedNamespace().Spec.Placement, world.Cluster) {
			return sets.New(world.Cluster), nil
		}
	}
	return chosen, nil
}
