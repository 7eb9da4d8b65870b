package federation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/fleet/worldmove"
	"skerry.dev/skerry/internal/kube/status"
)

// routeRecheck is how soon a move notices a change in the tunnel, which is not watched.
const routeRecheck = 2 * time.Second

// placedWorlds is a stored record, with what follows from it.
type placedWorlds struct {
	worldmove.Plan
	record *fleetv1.WorldHomeSpec
	// spreads is true if a chosen cluster that has been given no member is to run none.
	spreads bool
}

// needs is true if a cluster's copy has to stay, chosen or not. p may be nil.
func (p *placedWorlds) needs(cluster string) bool { return p != nil && p.Needed.Has(cluster) }

// isPlain is true while the clusters need to be told nothing. An edge of the first release can then take its copy too.
func (p *placedWorlds) isPlain() bool {
	isShared := worldmove.Holders(p.record).Len() > 1 || p.spreads
	// A recovered world's archives have its epoch for good, or they would look like those of the copy that was cut off.
	wasRecovered := slices.ContainsFunc(p.record.Worlds, func(world fleetv1.World) bool { return world.Recovered != nil })
	return !isShared && !wasRecovered && !worldmove.UnderWay(p.record) && len(p.record.LeftBehind) == 0
}

// holdDestinations gives no copy to a cluster that waits for a move to begin, as it would start an empty world.
func (s *scope) holdDestinations(desired desiredCopies) {
	for _, world := range s.placed.Statuses {
		move := world.Move
		if move == nil || s.placed.Places[move.To] != nil || desired[move.To].manifest == nil {
			continue
		}
		desired[move.To] = desiredCopy{err: newCopyError(fleetv1.ReasonWorldElsewhere, "%s", s.describeMove(world))}
		s.worldElsewhere.Insert(move.To)
	}
	if s.placed.Destinations.Len() > 0 {
		s.next.After(routeRecheck)
	}
}

// placeWorlds tells each copy which worlds it has, sends and receives. That also reaches a copy which otherwise stays as it is.
func (s *scope) placeWorlds(ctx context.Context, desired desiredCopies) error {
	if s.placed == nil {
		return nil
	}
	for cluster := range sets.KeySet(desired).Union(sets.KeySet(s.placed.Places)) {
		wanted := desired[cluster].manifest
		w := s.activeWork(cluster)
		var err error
		switch {
		case wanted != nil && s.moving[cluster] == nil:
			wanted, err = s.withPlaces(wanted, gameCopyOf(wanted), cluster)
			desired[cluster] = desiredCopy{manifest: wanted}
		case w != nil && s.placed.Places[cluster] != nil:
			err = s.placeInKeptWork(ctx, w, desired)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// placesOn is nil for a cluster that is to be told nothing.
func (s *scope) placesOn(cluster string, game gameCopy) map[string]minecraftv1.WorldPlace {
	if s.placed.isPlain() {
		return nil
	}
	if places := s.placed.Places[cluster]; places != nil {
		return places
	}
	if s.placed.spreads || worldmove.Holders(s.placed.record).Has(cluster) {
		return map[string]minecraftv1.WorldPlace{}
	}

	// Consent to start anew also lets a volume that was left behind be used again.
	epoch, err := strconv.ParseInt(strings.TrimSpace(s.obj.Annotations[fleetv1.NewWorldAnnotation]), 10, 64)
	isConsented := func(home fleetv1.Home) bool { return home.Cluster == cluster && home.Epoch == epoch }
	if err != nil || !slices.ContainsFunc(s.placed.record.Homes, isConsented) {
		return nil
	}
	places := map[string]minecraftv1.WorldPlace{}
	for _, server := range game.servers() {
		places[server] = minecraftv1.WorldPlace{Role: minecraftv1.RoleHome, Epoch: epoch}
	}
	return places
}

// withPlaces returns base's revision with the fields of game, and with what its cluster is to be told.
func (s *scope) withPlaces(base *renderedManifest, game gameCopy, cluster string) (*renderedManifest, error) {
	places := s.placesOn(cluster, game)
	game.setPlaces(places)
	manifest, err := game.asManifest(base)
	if err != nil {
		return nil, err
	}
	manifest.moveReports = game.reportPaths(places)
	manifest.hostnames = withoutLeftBehind(manifest.hostnames, game, places)
	return manifest, nil
}

// withoutLeftBehind takes host names from a work's annotation. An edge that returns after a recovery offers
// its old copy until it has seen its work, and the hub's router must send nobody there.
func withoutLeftBehind(hostnames string, game gameCopy, places map[string]minecraftv1.WorldPlace) string {
	gone := sets.New[string]()
	for server, place := range places {
		if place.Role == minecraftv1.RoleLeftBehind {
			gone.Insert(minecraftv1.Hostname(server + "." + game.spec().text("domain")).Canonical())
		}
	}
	if gone.Len() == 0 {
		return hostnames
	}
	if gone.Len() == len(places) {
		return ""
	}
	var placed []fleetv1.PlacedHostname
	_ = json.Unmarshal([]byte(hostnames), &placed) // It is empty if there are none.
	return encodeHostnames(slices.DeleteFunc(placed, func(name fleetv1.PlacedHostname) bool { return gone.Has(name.Name) }))
}

// placeInKeptWork changes a work that does not get the object's present revision.
func (s *scope) placeInKeptWork(ctx context.Context, stored *workv1.ManifestWork, desired desiredCopies) error {
	cluster := stored.Namespace
	base := manifestIn(stored)
	game := gameCopyOf(base)
	if _, chosen := desired[cluster]; !chosen && s.placed.needs(cluster) {
		game.takeDowntime(gameCopyOf(s.anyManifest(desired)))
		if s.annotation(fleetv1.StopNowAnnotation) == "true" {
			game.stopAtOnce()
		}
	}
	manifest, err := s.withPlaces(base, game, cluster)
	if err != nil {
		return err
	}

	w := stored.DeepCopy()
	w.Spec.Workload.Manifests = []workv1.Manifest{rawManifest(manifest.raw)}
	w.Spec.ManifestConfigs = manifestConfigs(s.obj, *s.kind.Target, manifest)
	setAnnotation(w, fleetv1.HostnamesAnnotation, manifest.hostnames)
	if sameSpec(stored.Spec, w.Spec) && sameOwnAnnotations(stored, w) {
		return nil
	}
	err = s.client.Update(ctx, w)
	if status.IgnoreStale(err) != nil {
		return fmt.Errorf("telling %s where its worlds are: %w", cluster, err)
	}
	// After a conflict, too, the watch is about to start another reconcile.
	s.wroteWork.Store(true)
	log.FromContext(ctx).V(1).Info("Told a kept copy where its worlds are", "cluster", cluster, "stale", err != nil)
	return nil
}

// describeMove is for the status of a cluster that takes part.
func (s *scope) describeMove(world kubefed.WorldStatus) string {
	move := world.Move
	if move.Phase == string(minecraftv1.MoveRefused) {
		return fmt.Sprintf("the world of %s is on %s, and cannot move to %s: %s; mend that, or undo the change; "+
			"to leave the world behind and start anew, annotate this object with %s=%d",
			world.Server, move.From, move.To, status.Clip(move.Message, maxClusterMessage/2), fleetv1.NewWorldAnnotation, worldmove.NextEpoch(s.placed.record))
	}
	message := fmt.Sprintf("the world of %s is moving from %s to %s: %s", world.Server, move.From, move.To, move.Phase)
	if move.Message != "" {
		message += ", " + move.Message
	}
	return message
}

// showMoves corrects the status of the clusters that take part in a move.
func (s *scope) showMoves(clusters []kubefed.ClusterStatus, desired desiredCopies) []kubefed.ClusterStatus {
	if s.placed == nil {
		return clusters
	}
	for i := range clusters {
		cluster := &clusters[i]
		if cause := s.placed.Blocked[cluster.Name]; cause != "" {
			cluster.Ready = false
			cluster.Status = fleetv1.ReasonWorldElsewhere
			cluster.Message = cause
		}
	}
	for _, world := range s.placed.Statuses {
		for i := range clusters {
			cluster := &clusters[i]
			takesPart := world.Move != nil && (cluster.Name == world.Move.To || cluster.Name == world.Cluster)
			hasOtherFault := cluster.Status != "" && cluster.Status != fleetv1.ReasonWaitingForRemoval && !IsPending(*cluster)
			if !takesPart || hasOtherFault {
				continue
			}
			cluster.Ready = false
			cluster.Status = fleetv1.ReasonWorldMoving
			cluster.Message = s.describeMove(world)
		}
	}
	// A recovered world is ready without the edge that it has left. status.worlds shows that one.
	return slices.DeleteFunc(clusters, func(cluster kubefed.ClusterStatus) bool {
		_, chosen := desired[cluster.Name]
		isLost := s.members[cluster.Name] != nil && !status.ReadyOf(s.members[cluster.Name]).OK
		return !chosen && isLost && s.placed.needs(cluster.Name) && !worldmove.Holders(s.placed.record).Has(cluster.Name)
	})
}

// shownWorlds are those for the object's status. Of a large set's, the ones with most to tell come first.
func (p *placedWorlds) shownWorlds() []kubefed.WorldStatus {
	const most = 500
	worlds := slices.Clone(p.Statuses)
	if len(worlds) <= most {
		return worlds
	}
	slices.SortStableFunc(worlds, func(a, b kubefed.WorldStatus) int {
		return trueFirst(a.Move != nil || a.LostTime != nil, b.Move != nil || b.LostTime != nil)
	})
	return worlds[:most]
}
