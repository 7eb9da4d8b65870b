package federation

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/worldmove"
)

// firstEpoch is that of an object's first worlds. Each move, and each consent to start anew, begins a later one.
const firstEpoch = worldmove.FirstEpoch

// observedCopy is what a cluster's work says of its copy.
type observedCopy struct {
	world
	// exists is true if the member has a copy.
	exists bool
	// applied and ready are about the revision that world describes.
	applied bool
	ready   bool
	// deleting is true once the work is being deleted, and erased if the claims go with it.
	deleting bool
	erased   bool
}

// worldRequest is what a federated object asks for now.
type worldRequest struct {
	// chosen are the clusters that are to run it, and wanted has the copies that could be made for them.
	chosen sets.Set[string]
	wanted map[string]world
	// newWorld and severalWorlds are the two annotations of consent.
	newWorld      string
	severalWorlds bool
	// sharing are the clusters that one stateful set's members are shared out among. None stands in another's way.
	sharing sets.Set[string]
}

// homes decides which copies of one object may run, from its own record and the others of its namespace. It does no I/O.
type homes struct {
	own      *fleetv1.WorldHomeSpec
	others   []fleetv1.WorldHomeSpec
	observed map[string]observedCopy
}

// decide brings the own record up to date, and returns why each copy that has to wait does.
func (h homes) decide(request worldRequest) (held map[string]string) {
	h.observeAll()
	h.dropUnused(request)

	// All copies are checked before any is recorded, so that one does not stand in the way of the next.
	clusters := slices.Sorted(maps.Keys(request.wanted))
	obstacles := map[string][]obstacle{}
	forks := map[string]bool{}
	nextEpoch := worldmove.NextEpoch(h.own)
	for _, cluster := range clusters {
		obstacles[cluster] = h.obstacles(cluster, request)
		forks[cluster] = h.forks(cluster, request)
		for _, o := range obstacles[cluster] {
			nextEpoch = max(nextEpoch, o.record.LastEpoch+1)
		}
	}

	startsAnew := strings.TrimSpace(request.newWorld) == strconv.FormatInt(nextEpoch, 10)
	held = map[string]string{}
	for _, cluster := range clusters {
		inTheWay := obstacles[cluster]
		if request.severalWorlds {
			inTheWay = slices.DeleteFunc(inTheWay, func(o obstacle) bool { return o.Cluster != cluster })
		}
		switch {
		case !forks[cluster] && len(inTheWay) == 0:
			h.admit(cluster, request.wanted[cluster])
		case !forks[cluster] && startsAnew:
			h.add(pendingHome(cluster, request.wanted[cluster], nextEpoch))
		default:
			held[cluster] = h.explain(cluster, inTheWay, forks[cluster], nextEpoch)
		}
	}
	h.sort()
	return held
}

func (h homes) observeAll() {
	for _, cluster := range slices.Sorted(maps.Keys(h.observed)) {
		h.observe(cluster, h.observed[cluster])
	}
}

// observe records a copy that its member has. One from before there were records is taken as it is.
func (h homes) observe(cluster string, observed observedCopy) {
	if observed.erased {
		h.own.Homes = slices.DeleteFunc(h.own.Homes, func(home fleetv1.Home) bool { return isHomeOf(home, cluster, observed.claims) })
		return
	}
	home := h.find(cluster, observed.claims)
	if home == nil {
		if observed.exists && !observed.deleting && len(observed.claims) > 0 {
			found := pendingHome(cluster, observed.world, currentEpoch(h.own))
			found.Pending = false
			h.add(found)
		}
		return
	}
	if observed.ready {
		home.Pending = false
		home.Claims = observed.claims
	} else if observed.applied && home.Epoch <= currentEpoch(h.own) {
		home.Pending = false
	}
}

// dropUnused drops the homes that hold no world, unless a copy is to run there, or does.
func (h homes) dropUnused(request worldRequest) {
	h.own.Homes = slices.DeleteFunc(h.own.Homes, func(home fleetv1.Home) bool {
		wanted, hasCopy := request.wanted[home.Cluster]
		isWanted := hasCopy && keeps(wanted.claims, home.Claims)
		holdsWorld := !home.Pending && len(home.Claims) > 0
		return !holdsWorld && !isWanted && !h.runs(home.Cluster, home.Claims)
	})
}

// admit records a copy that nothing stands in the way of.
func (h homes) admit(cluster string, wanted world) {
	epoch := max(currentEpoch(h.own), h.inheritedEpoch(cluster, wanted.claims))
	if home := h.find(cluster, wanted.claims); home != nil {
		home.Hostnames = wanted.hostnames
		home.Epoch = max(home.Epoch, epoch)
		h.own.LastEpoch = max(h.own.LastEpoch, epoch)
		return
	}
	// A copy with no claims needs a home only to show that it has taken the place of a world.
	if len(wanted.claims) == 0 && epoch == firstEpoch {
		return
	}
	h.add(pendingHome(cluster, wanted, epoch))
}

// inheritedEpoch is that of the same world in another record, or zero. A workload that is renamed can keep its claim.
func (h homes) inheritedEpoch(cluster string, claims []string) int64 {
	var epoch int64
	for i := range h.others {
		for _, home := range currentHomes(&h.others[i]) {
			holdsWorld := !home.Pending && len(home.Claims) > 0
			if holdsWorld && isHomeOf(home, cluster, claims) {
				epoch = max(epoch, home.Epoch)
			}
		}
	}
	return epoch
}

func pendingHome(cluster string, w world, epoch int64) fleetv1.Home {
	return fleetv1.Home{Cluster: cluster, Claims: w.claims, Hostnames: w.hostnames, Epoch: epoch, Pending: true}
}

func (h homes) add(home fleetv1.Home) {
	h.own.Homes = append(h.own.Homes, home)
	h.own.LastEpoch = max(h.own.LastEpoch, home.Epoch)
}

// sort puts the current homes first, and drops the earlier entries of a home that has been returned to.
func (h homes) sort() {
	slices.SortStableFunc(h.own.Homes, func(a, b fleetv1.Home) int {
		return cmp.Or(trueFirst(!a.Pending, !b.Pending), cmp.Compare(b.Epoch, a.Epoch), cmp.Compare(a.Cluster, b.Cluster))
	})
	var kept []fleetv1.Home
	for _, home := range h.own.Homes {
		isSame := func(other fleetv1.Home) bool {
			return other.Cluster == home.Cluster && slices.Equal(other.Claims, home.Claims)
		}
		if home.Pending || !slices.ContainsFunc(kept, isSame) {
			kept = append(kept, home)
		}
	}
	h.own.Homes = kept
}

// find returns the latest own home that a copy with these claims has, or nil.
func (h homes) find(cluster string, claims []string) *fleetv1.Home {
	var latest *fleetv1.Home
	for i, home := range h.own.Homes {
		if !isHomeOf(home, cluster, claims) {
			continue
		}
		if latest == nil || home.Epoch > latest.Epoch {
			latest = &h.own.Homes[i]
		}
	}
	return latest
}

// runs says whether a cluster's work has a copy with these claims.
func (h homes) runs(cluster string, claims []string) bool {
	observed, found := h.observed[cluster]
	return found && !observed.deleting && keeps(observed.claims, claims)
}

// isHomeOf says whether a copy on a cluster, with these claims, has the world of a home.
func isHomeOf(home fleetv1.Home, cluster string, claims []string) bool {
	return home.Cluster == cluster && keeps(claims, home.Claims)
}

// currentEpoch is that of the homes that no other has taken the place of.
func currentEpoch(record *fleetv1.WorldHomeSpec) int64 {
	epoch := int64(firstEpoch)
	for _, home := range record.Homes {
		if !home.Pending {
			epoch = max(epoch, home.Epoch)
		}
	}
	return epoch
}

// currentHomes includes those that are pending.
func currentHomes(record *fleetv1.WorldHomeSpec) []fleetv1.Home {
	epoch := currentEpoch(record)
	return slices.DeleteFunc(slices.Clone(record.Homes), func(home fleetv1.Home) bool { return home.Epoch < epoch })
}

// keeps says whether a copy with claims has the world that was on earlier. It may have gained claims.
func keeps(claims, earlier []string) bool {
	if len(earlier) == 0 {
		return len(claims) == 0
	}
	return sets.New(claims...).HasAll(earlier...)
}
