package router

import (
	"cmp"
	"maps"
	"slices"

	"skerry.dev/skerry/internal/fleet/edgereport"
	"skerry.dev/skerry/internal/minecraft/backends"
	"skerry.dev/skerry/internal/minecraft/hostnames"
)

// manySlots stands for a server whose limit is not known, and bounds what an edge can claim.
const manySlots = 1 << 20

// ReportedWorkloads describes a cluster's routes for its report to the hub, those of the oldest workloads first.
func ReportedWorkloads(state hostnames.State) []edgereport.Workload {
	decision := state.Decide()
	unreported := tableFor(nil, state.Workloads, decision)
	var reported []edgereport.Workload
	indexOf := map[*Route]int{}
	for _, w := range state.Workloads {
		for _, hostname := range w.RoutedNames() {
			name := hostname.Canonical()
			route := unreported[name]
			if route == nil || route.LocalOnly || !decision.Gives(name, w) {
				continue
			}
			i, listed := indexOf[route]
			if !listed {
				i = len(reported)
				indexOf[route] = i
				reported = append(reported, route.describe())
			}
			reported[i].Hostnames = append(reported[i].Hostnames, name)
			delete(unreported, name)
		}
	}
	return reported
}

// ReportedBackends describes the backends that a cluster offers to the hub.
func ReportedBackends(workloads []hostnames.Workload, inventories map[string]backends.Inventory) []edgereport.Workload {
	entries := backendTableFor(nil, workloads, inventories).entries
	var reported []edgereport.Workload
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[key]
		if !entry.offered {
			continue
		}
		workload := entry.local.describe()
		workload.Backend = entry.shared.Name
		reported = append(reported, workload)
	}
	return reported
}

func (r *Route) describe() edgereport.Workload {
	var free int32
	for _, backend := range r.Backends {
		limit := cmp.Or(backend.MaxPlayers, manySlots)
		free += max(limit-backend.Players, 0)
		free = min(free, manySlots)
	}
	return edgereport.Workload{
		Namespace:  r.namespace,
		Players:    r.Players.Online,
		MaxPlayers: r.Players.Max,
		Free:       free,
		Sleep:      r.Sleep,
		Wakeable:   r.Wake != nil,
		Starting:   r.Starting,
		Moving:     r.Moving,
		Whitelist:  r.whitelist != nil,
	}
}
