package commandhub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/command"
)

// +kubebuilder:rbac:roleName=skerry-hub,groups=fleet.skerry.dev,resources=worldhomes,verbs=list;update

// worldHomes returns the records of the command's namespace.
// They are not from the cache, as a release must see a move that has just begun.
func (r *Reconciler) worldHomes(ctx context.Context, stored *minecraftv1.MinecraftCommand) ([]fleetv1.WorldHome, error) {
	var list fleetv1.WorldHomeList
	if err := r.apiReader.List(ctx, &list, client.MatchingLabels{fleetv1.WorkloadNamespaceLabel: stored.Namespace}); err != nil {
		return nil, fmt.Errorf("listing the WorldHomes: %w", err)
	}
	return list.Items, nil
}

// answerVolumes lists what is left behind from the hub's own records, so no cluster has to be reachable.
func (r *Reconciler) answerVolumes(ctx context.Context, stored *minecraftv1.MinecraftCommand) error {
	records, err := r.worldHomes(ctx, stored)
	if err != nil {
		return err
	}
	var volumes []minecraftv1.LeftVolume
	for _, record := range records {
		for _, left := range record.Spec.LeftBehind {
			onCluster := stored.Spec.Cluster == "" || stored.Spec.Cluster == left.Cluster
			if onCluster && command.CoversServer(stored.Spec.Server, left.Server) {
				volumes = append(volumes, volumeOf(left))
			}
		}
	}
	slices.SortFunc(volumes, func(a, b minecraftv1.LeftVolume) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Cluster, b.Cluster))
	})
	stored.Status.Volumes = volumes
	command.SetPhase(stored, minecraftv1.CommandSucceeded, "copies that are left behind: %d", len(volumes))
	return nil
}

func volumeOf(left fleetv1.LeftBehind) minecraftv1.LeftVolume {
	return minecraftv1.LeftVolume{
		Server:      left.Server,
		Cluster:     left.Cluster,
		Claims:      left.Claims,
		Epoch:       left.Epoch,
		Since:       &left.Time,
		Stopped:     left.Stopped,
		Incomplete:  left.Incomplete,
		PlayedUntil: left.PlayedUntil,
	}
}

// checkRelease fails unless the command names just the claims of a copy that is left behind, and is of no more use.
func (r *Reconciler) checkRelease(ctx context.Context, stored *minecraftv1.MinecraftCommand) error {
	server := stored.Spec.Server
	cluster := stored.Spec.Cluster
	if server == "" || cluster == "" {
		return errors.New("a release needs a server and a cluster")
	}
	records, err := r.worldHomes(ctx, stored)
	if err != nil {
		return err
	}
	var found []fleetv1.LeftBehind
	for _, record := range records {
		for _, world := range record.Spec.Worlds {
			switch {
			case world.Server != server:
			case world.Cluster == cluster:
				return fmt.Errorf("%s is the home of the world of %s, so its volume is not released", cluster, server)
			case world.Move != nil && world.Move.To == cluster:
				return fmt.Errorf("the world of %s is moving to %s, and uses the volume there", server, cluster)
			}
		}
		for _, left := range record.Spec.LeftBehind {
			if isNamedBy(stored, left) {
				found = append(found, left)
			}
		}
	}
	if len(found) == 0 {
		return fmt.Errorf(`%s has left no copy on %s in the volume claims %q: "skerry mc volumes" lists what it has left`,
			server, cluster, strings.Join(stored.Spec.Claims, ", "))
	}
	if slices.ContainsFunc(found, func(left fleetv1.LeftBehind) bool { return !left.Stopped }) {
		return fmt.Errorf("the copy of %s on %s has not stopped, as far as the hub knows: wait for that cluster, and for its players",
			server, cluster)
	}
	return nil
}

func isNamedBy(release *minecraftv1.MinecraftCommand, left fleetv1.LeftBehind) bool {
	sameClaims := sets.New(left.Claims...).Equal(sets.New(release.Spec.Claims...))
	return left.Server == release.Spec.Server && left.Cluster == release.Spec.Cluster && sameClaims
}

// forgetReleased drops the entry whose claims a member has deleted. One that a later move has made stays.
func (r *Reconciler) forgetReleased(ctx context.Context, stored *minecraftv1.MinecraftCommand) error {
	wasReleased := func(left fleetv1.LeftBehind) bool {
		return isNamedBy(stored, left) && left.Stopped && !left.Time.After(stored.CreationTimestamp.Time)
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		records, err := r.worldHomes(ctx, stored)
		if err != nil {
			return err
		}
		for _, record := range records {
			if !slices.ContainsFunc(record.Spec.LeftBehind, wasReleased) {
				continue
			}
			record.Spec.LeftBehind = slices.DeleteFunc(record.Spec.LeftBehind, wasReleased)
			if err := r.Update(ctx, &record); err != nil {
				return fmt.Errorf("writing the WorldHome %s: %w", record.Name, err)
			}
		}
		return nil
	})
}
