package federation

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
)

// obstacle is a world that a copy would stand in for without having it.
type obstacle struct {
	fleetv1.Home
	record *fleetv1.WorldHomeSpec
}

// obstacles returns the worlds in the way of one cluster's copy, those of the object's own record first.
func (h homes) obstacles(cluster string, request worldRequest) []obstacle {
	wanted := request.wanted[cluster]
	continues, newNames := h.continuesWorld(cluster, wanted)
	isOtherWorld := func(home fleetv1.Home) bool {
		return len(home.Claims) > 0 && !isHomeOf(home, cluster, wanted.claims)
	}
	inherited := h.inheritedEpoch(cluster, wanted.claims)
	own := slices.DeleteFunc(currentHomes(h.own), func(home fleetv1.Home) bool { return home.Pending || home.Epoch < inherited })
	anyStays := slices.ContainsFunc(own, func(home fleetv1.Home) bool { return request.chosen.Has(home.Cluster) })

	var found []obstacle
	for _, home := range own {
		isBeingLeft := !request.chosen.Has(home.Cluster) && h.runs(home.Cluster, home.Claims)
		isReplaced := !continues && (home.Cluster == cluster || !anyStays || isBeingLeft)
		losesName := newNames.HasAny(home.Hostnames...)
		if isOtherWorld(home) && (isReplaced || losesName) && !request.shares(cluster, home.Cluster) {
			found = append(found, obstacle{Home: home, record: h.own})
		}
	}
	for i := range h.others {
		record := &h.others[i]
		for _, home := range currentHomes(record) {
			if isOtherWorld(home) && newNames.HasAny(h.namesStillWith(home)...) {
				found = append(found, obstacle{Home: home, record: record})
			}
		}
	}
	return found
}

// shares is true for two different clusters that each have some members of one stateful set.
func (r worldRequest) shares(a, b string) bool { return a != b && r.sharing.HasAll(a, b) }

// forks is true if a copy would be new to a host name that the object gives a lasting world on another cluster too.
func (h homes) forks(cluster string, request worldRequest) bool {
	if request.severalWorlds {
		return false
	}
	_, newNames := h.continuesWorld(cluster, request.wanted[cluster])
	for other, theirs := range request.wanted {
		if other != cluster && !request.shares(cluster, other) && len(theirs.claims) > 0 && newNames.HasAny(theirs.hostnames...) {
			return true
		}
	}
	return false
}

// continuesWorld says whether a copy goes on with a world that it has a right to, and which of its host names are new to that.
func (h homes) continuesWorld(cluster string, wanted world) (continues bool, newNames sets.Set[string]) {
	newNames = sets.New(wanted.hostnames...)
	observed := h.observed[cluster]
	if keeps(wanted.claims, observed.claims) && h.runs(cluster, observed.claims) {
		continues = true
		newNames.Delete(observed.hostnames...)
	}
	if home := h.find(cluster, wanted.claims); home != nil && home.Epoch >= currentEpoch(h.own) {
		kept := h.namesStillWith(*home)
		if len(kept) == len(home.Hostnames) {
			continues = true
		}
		newNames.Delete(kept...)
	}
	return continues, newNames
}

// namesStillWith returns the host names of a home that no later one has taken over.
func (h homes) namesStillWith(home fleetv1.Home) []string {
	hostnames := sets.New(home.Hostnames...)
	records := append([]fleetv1.WorldHomeSpec{*h.own}, h.others...)
	for _, record := range records {
		for _, later := range record.Homes {
			if !later.Pending && later.Epoch > home.Epoch {
				hostnames.Delete(later.Hostnames...)
			}
		}
	}
	return sets.List(hostnames)
}

// explain tells the user why a copy is held, and how to go on.
func (h homes) explain(cluster string, inTheWay []obstacle, forks bool, nextEpoch int64) string {
	several := fmt.Sprintf("for a separate world on each cluster, annotate this object with %s=true", fleetv1.SeveralWorldsAnnotation)
	if len(inTheWay) == 0 {
		return "held, as one host name would lead to several worlds: place it on one cluster, or, " + several
	}
	// The world on the copy's own cluster comes first, as several worlds are no cure for that.
	first := slices.MinFunc(inTheWay, func(a, b obstacle) int { return trueFirst(a.Cluster == cluster, b.Cluster == cluster) })
	isElsewhere := first.Cluster != cluster

	claims := status.Clip(strings.Join(first.Claims, " and "), maxClusterMessage/4)
	where := fmt.Sprintf("on %s, in the volume claim %s", first.Cluster, claims)
	if first.record != h.own {
		where += " of " + first.record.Workload.Name
	}
	anew := fmt.Sprintf("annotate this object with %s=%d", fleetv1.NewWorldAnnotation, nextEpoch)
	if forks && isElsewhere {
		anew = "place it on one cluster and " + anew
	}
	message := fmt.Sprintf("held, as the world is %s, and this copy would not have it: "+
		"undo the change to keep that world; to leave it behind and start anew, %s", where, anew)
	if forks || isElsewhere {
		message += "; " + several
	}
	return message
}
