package federation

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/worldmove"
)

// travel is what the hub needs to let a Minecraft workload's worlds follow its placement.
type travel struct {
	worldmove.Request
	severalWorlds bool
	// sizedByOthers is true if the template does not say how many members a set has.
	sizedByOthers bool
	// present has the copy that each cluster was last sent.
	present map[string]gameCopy
}

// isIndependent is true if each cluster is to have worlds of its own. Only consent makes that of a set which is spread already.
func (t *travel) isIndependent(record *fleetv1.WorldHomeSpec) bool {
	return t.severalWorlds || t.sizedByOthers && worldmove.Holders(record).Len() <= 1
}

// decideTravelling is homes.decide for a workload whose worlds can move. Moves are decided first, and the guard then
// sees only the clusters that hold a world, and those that are chosen for another reason than to get one.
func (h homes) decideTravelling(request worldRequest, t *travel) (held map[string]string, plan worldmove.Plan) {
	if len(h.own.Homes) == 0 && !t.severalWorlds {
		h.recallWorlds(t)
	}
	h.observed = h.withWorlds(t)
	h.observeAll()
	h.prepareWorlds(t)

	moves := h.moveRequest(request, t)
	formerHolders := worldmove.Holders(h.own)
	// If no world stays, the guard takes the consent itself, and keeps the old copy running until the new one works.
	startsAnew := moves.Abandons && formerHolders.Len() > 0 && !formerHolders.HasAny(moves.Chosen...)
	if startsAnew {
		moves.Servers = nil
		moves.Spreads = false
	}
	plan = worldmove.Decide(h.own, moves)
	if startsAnew {
		h.own.Worlds = nil
	}
	h.followSwitches(plan.Switched, request)
	h.dropEmptiedHomes(formerHolders, t.Spreads)

	h.observed = h.withWorlds(t)
	held = h.decide(h.narrow(request, plan, moves.Spreads))
	h.dropHomelessWorlds()
	return held, plan
}

// recallWorlds fills a record that has been deleted from what the clusters were last told.
func (h homes) recallWorlds(t *travel) {
	latest := map[string]fleetv1.World{}
	for cluster, game := range t.present {
		for server, place := range game.places() {
			if place.HasWorld() && place.Epoch > latest[server].Epoch {
				latest[server] = fleetv1.World{Server: server, Cluster: cluster, Epoch: place.Epoch, Recovered: place.Recovered}
				h.own.LastEpoch = max(h.own.LastEpoch, place.Epoch)
			}
		}
	}
	for _, server := range slices.Sorted(maps.Keys(latest)) {
		h.own.Worlds = append(h.own.Worlds, latest[server])
	}
	for _, cluster := range sets.List(worldmove.Holders(h.own)) {
		seen := h.observed[cluster]
		h.add(fleetv1.Home{Cluster: cluster, Claims: seen.claims, Hostnames: seen.hostnames, Epoch: h.own.LastEpoch})
	}
}

// withWorlds leaves out the copies that only receive a world, have given theirs away, or have none of a set's members.
func (h homes) withWorlds(t *travel) map[string]observedCopy {
	without := sets.New[string]()
	for cluster, game := range t.present {
		if game.holdsNoWorld() {
			without.Insert(cluster)
		}
	}
	for _, left := range h.own.LeftBehind {
		if !left.Stopped {
			without.Insert(left.Cluster)
		}
	}
	holders := worldmove.Holders(h.own)
	onlyHolders := t.Spreads && holders.Len() > 0
	observed := map[string]observedCopy{}
	for cluster, seen := range h.observed {
		if holders.Has(cluster) || !onlyHolders && !without.Has(cluster) {
			observed[cluster] = seen
		}
	}
	return observed
}

// prepareWorlds begins to follow the worlds of a workload that has one home, and stops once it has independent ones.
func (h homes) prepareWorlds(t *travel) {
	current := currentHomes(h.own)
	holders := worldmove.Holders(h.own)
	hasOtherHome := !t.Spreads && slices.ContainsFunc(current, func(home fleetv1.Home) bool { return !holders.Has(home.Cluster) })
	moves := slices.ContainsFunc(h.own.Worlds, func(world fleetv1.World) bool { return world.Move != nil })
	if (t.isIndependent(h.own) || hasOtherHome) && !moves {
		h.own.Worlds = nil
	}

	hasOneHome := len(current) == 1 && !current[0].Pending && len(current[0].Claims) > 0
	if t.isIndependent(h.own) || len(h.own.Worlds) > 0 || !hasOneHome {
		return
	}
	home := current[0]
	for _, server := range t.present[home.Cluster].servers() {
		h.own.Worlds = append(h.own.Worlds, fleetv1.World{Server: server, Cluster: home.Cluster, Epoch: home.Epoch})
	}
	h.own.LeftBehind = slices.DeleteFunc(h.own.LeftBehind, func(left fleetv1.LeftBehind) bool { return left.Cluster == home.Cluster })
}

// moveRequest asks for no servers unless their worlds are followed, or are about to be spread for the first time.
func (h homes) moveRequest(request worldRequest, t *travel) worldmove.Request {
	moves := t.Request
	moves.Abandons = strings.TrimSpace(request.newWorld) == strconv.FormatInt(worldmove.NextEpoch(h.own), 10)
	moves.Clusters = maps.Clone(t.Clusters)
	for _, home := range currentHomes(h.own) {
		cluster := moves.Clusters[home.Cluster]
		cluster.IsHome = cluster.IsHome || !home.Pending
		moves.Clusters[home.Cluster] = cluster
	}
	// Works with no record are those of an earlier release, whose sets were whole on each cluster.
	isNew := len(h.own.Homes) == 0 && len(h.observed) == 0
	spreadsAnew := isNew && t.Spreads && !t.isIndependent(h.own) && len(t.Chosen) > 1
	if len(h.own.Worlds) == 0 && !spreadsAnew || len(t.Servers) == 0 {
		moves.Servers = nil
		moves.Spreads = false
	}
	return moves
}

// followSwitches makes each cluster that has just been given a world a home.
func (h homes) followSwitches(switched []fleetv1.Move, request worldRequest) {
	for _, move := range switched {
		current := currentEpoch(h.own)
		epoch := max(current, move.Epoch)
		var hostnames []string
		for i := range h.own.Homes {
			home := &h.own.Homes[i]
			if home.Epoch < current {
				continue
			}
			home.Epoch = max(home.Epoch, epoch)
			if home.Cluster == move.From {
				hostnames = home.Hostnames
			}
		}
		claims := request.wanted[move.To].claims
		h.own.Homes = slices.DeleteFunc(h.own.Homes, func(home fleetv1.Home) bool { return isHomeOf(home, move.To, claims) })
		h.add(fleetv1.Home{Cluster: move.To, Claims: claims, Hostnames: hostnames, Epoch: epoch})
	}
}

// dropEmptiedHomes drops those that have lost their last world to another cluster. A spread set has no other homes than its members'.
func (h homes) dropEmptiedHomes(formerHolders sets.Set[string], spreads bool) {
	holders := worldmove.Holders(h.own)
	if holders.Len() == 0 {
		return
	}
	epoch := currentEpoch(h.own)
	h.own.Homes = slices.DeleteFunc(h.own.Homes, func(home fleetv1.Home) bool {
		return home.Epoch >= epoch && !holders.Has(home.Cluster) && (spreads || formerHolders.Has(home.Cluster))
	})
}

// narrow returns the request as the guard is to see it. To the guard, a world that is about to move stays where it is.
func (h homes) narrow(request worldRequest, plan worldmove.Plan, spreads bool) worldRequest {
	holders := worldmove.Holders(h.own)
	narrowed := request
	narrowed.sharing = holders
	narrowed.chosen = sets.New[string]()
	narrowed.wanted = map[string]world{}
	for cluster := range request.chosen {
		if !holders.Has(cluster) && (spreads || plan.Destinations.Has(cluster)) {
			continue
		}
		narrowed.chosen.Insert(cluster)
		if wanted, found := request.wanted[cluster]; found {
			narrowed.wanted[cluster] = wanted
		}
	}
	narrowed.chosen = narrowed.chosen.Union(holders.Intersection(plan.Needed))
	return narrowed
}

// dropHomelessWorlds follows the guard, which drops a home whose claims were erased, or were never made.
func (h homes) dropHomelessWorlds() {
	homes := sets.New[string]()
	for _, home := range currentHomes(h.own) {
		if len(home.Claims) > 0 {
			homes.Insert(home.Cluster)
		}
	}
	h.own.Worlds = slices.DeleteFunc(h.own.Worlds, func(world fleetv1.World) bool { return !homes.Has(world.Cluster) })
}
