package router

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// errNotListed is for the player to read.
var errNotListed = errors.New("you are not on this server's whitelist")

// whitelist says who may wake a workload, or wait for it. A nil one admits everyone.
// Nobody has proved their name at this point, so who gets in is still the game's decision.
type whitelist struct {
	names sets.Set[string]
	// edges keep their lists, which would not fit into their reports, and are asked about each name.
	edges []Backend
}

func whitelistOf(access minecraftv1.Access) *whitelist {
	if len(access.Whitelist) == 0 {
		return nil
	}
	names := sets.New[string]()
	for _, name := range slices.Concat(access.Whitelist, access.Ops) {
		names.Insert(name.Canonical())
	}
	return &whitelist{names: names}
}

// has goes by this cluster's names alone.
func (w *whitelist) has(player string) bool {
	return w == nil || w.names.Has(minecraftv1.PlayerName(player).Canonical())
}

// admits is false only if every cluster has said no. An edge that cannot be asked still decides for itself whether it wakes.
func (w *whitelist) admits(player string) bool {
	if w.has(player) {
		return true
	}
	for _, edge := range w.edges[:min(len(w.edges), maxTries)] {
		err := askEdgeAbout(edge, requestListed, player)
		if !errors.Is(err, errNotListed) {
			return true
		}
	}
	return false
}

// withEdge returns the whitelist of a name that one more cluster serves.
func (w *whitelist) withEdge(edge Backend, hasWhitelist bool) *whitelist {
	if w == nil || !hasWhitelist {
		return nil
	}
	return &whitelist{names: w.names, edges: append(slices.Clone(w.edges), edge)}
}
