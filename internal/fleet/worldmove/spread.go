package worldmove

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
)

// dropEmpty forgets the worlds that have been deleted, and those whose cluster was taken out of the placement before it made them.
func (d *decision) dropEmpty() {
	d.record.Worlds = slices.DeleteFunc(d.record.Worlds, func(world fleetv1.World) bool {
		cluster := d.Clusters[world.Cluster]
		isScaledAway := !d.wanted.Has(world.Server) && cluster.HasWork && !cluster.MayRun(world.Server)
		isDeleted := d.DeletesScaled && isScaledAway && d.isChosen(world.Cluster)
		wasNeverMade := !d.isChosen(world.Cluster) && !cluster.IsHome
		return world.Move == nil && (isDeleted || wasNeverMade)
	})
}

// abandon leaves behind the worlds whose cluster is no longer chosen, and says whether there were any.
func (d *decision) abandon() (found bool) {
	var kept []fleetv1.World
	for _, world := range d.record.Worlds {
		if d.isChosen(world.Cluster) || !d.wanted.Has(world.Server) {
			kept = append(kept, world)
			continue
		}
		found = true
		d.cancel(&world)
		d.leaveBehind(fleetv1.LeftBehind{Server: world.Server, Cluster: world.Cluster, Epoch: world.Epoch, MoveID: rand.Text()})
	}
	d.record.Worlds = kept
	return found
}

func (d *decision) count() {
	d.load = map[string]int{}
	for _, world := range d.record.Worlds {
		if !d.wanted.Has(world.Server) {
			continue
		}
		if !isLeaving(&world) {
			d.load[world.Cluster]++
			continue
		}
		d.load[world.Move.To]++
		if !world.Move.Final {
			d.copying++
		}
	}
}

// addWorlds gives each new server a cluster.
func (d *decision) addWorlds(epoch int64) {
	known := sets.New[string]()
	for _, world := range d.record.Worlds {
		known.Insert(world.Server)
	}
	for _, server := range d.Servers {
		if known.Has(server) {
			continue
		}
		cluster := d.clusterForNew(server)
		if cluster == "" || d.Clusters[cluster].Unfit != "" {
			continue
		}
		if epoch == FirstEpoch && d.findLeftBehind(server, cluster) != nil {
			d.plan.Blocked[cluster] = fmt.Sprintf(`%s cannot start anew where an earlier copy of it is kept: release that with "skerry mc volumes"`, server)
			continue
		}
		d.load[cluster]++
		d.record.Worlds = append(d.record.Worlds, fleetv1.World{Server: server, Cluster: cluster, Epoch: epoch})
	}
}

// clusterForNew is empty if there is no cluster for a new world.
func (d *decision) clusterForNew(server string) string {
	if pin := d.Pins[server]; d.isChosen(pin) {
		return pin
	}
	if d.Spreads || len(d.Chosen) == 1 {
		return d.emptiest()
	}
	for _, world := range d.record.Worlds {
		if d.isChosen(world.Cluster) {
			return world.Cluster
		}
	}
	return ""
}

// emptiest prefers a cluster that can take a world now. It is empty if none is chosen.
func (d *decision) emptiest() string {
	if len(d.Chosen) == 0 {
		return ""
	}
	return slices.MinFunc(d.Chosen, func(a, b string) int {
		return cmp.Or(cmp.Compare(d.handicap(a), d.handicap(b)), cmp.Compare(d.load[a], d.load[b]))
	})
}

func (d *decision) handicap(cluster string) int {
	switch {
	case d.Clusters[cluster].Unfit != "":
		return 2
	case d.Clusters[cluster].LostTime != nil:
		return 1
	}
	return 0
}

// destination is where a world is to be. That is its own cluster if the placement names no single other one.
func (d *decision) destination(world *fleetv1.World) string {
	pin := d.Pins[world.Server]
	switch {
	case d.frozen && isLeaving(world) && d.isChosen(world.Move.To):
		return world.Move.To
	case d.isChosen(pin):
		return pin
	case d.isChosen(world.Cluster):
		return world.Cluster
	case isLeaving(world) && d.isChosen(world.Move.To):
		return world.Move.To
	case d.Spreads || len(d.Chosen) == 1:
		return cmp.Or(d.emptiest(), world.Cluster)
	}
	return world.Cluster
}
