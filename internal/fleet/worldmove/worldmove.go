// Package worldmove decides on which cluster each lasting world of a federated workload is, and takes its moves from step to step.
//
// It does no I/O. Its caller stores the changed record before it tells any cluster, so a step that was not stored has not been taken.
package worldmove

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
)

// FirstEpoch is that of a world which has never moved.
const FirstEpoch = 1

// Request is what a workload asks for, and what is known of its clusters.
type Request struct {
	Now time.Time
	// Servers names the server, or a set's members in order.
	Servers []string
	// Chosen are the placement's clusters, sorted.
	Chosen []string
	// Spreads is true if the servers are shared out among several chosen clusters. Pins then has the cluster of some.
	Spreads bool
	Pins    map[string]string
	// DeletesScaled is true if the world of a member that is scaled away is deleted.
	DeletesScaled bool
	// Abandons is the user's consent to start anew where a world's cluster is no longer chosen.
	Abandons       bool
	Recoveries     []fleetv1.Recovery
	BytesPerSecond int64

	// Clusters has an entry for each member, and for each name that is chosen.
	Clusters map[string]Cluster
	// Route returns the routers through which one cluster reaches another. Its error is for the user.
	Route func(from, to string) ([]string, error)
	// Claims returns a server's volume claims on a cluster.
	Claims func(cluster, server string) []string

	// frozen is true while an annotation cannot be read.
	frozen bool
}

// Cluster is what the hub knows of one cluster.
type Cluster struct {
	// Joined is false for a name that is no member's.
	Joined bool
	// IsHome is true once a copy has been made there that may have data.
	IsHome bool
	// HasWork is true unless its work is missing or being deleted, and HasCopy once the cluster has applied that.
	HasWork, HasCopy bool
	// Withdrawing is true while its work is being deleted.
	Withdrawing bool
	// MayRun says whether a server may still be there, if only to drain.
	MayRun func(server string) bool
	// LostTime is set while it is unreachable.
	LostTime *metav1.Time
	// Unfit says why it cannot be given a world.
	Unfit string
	// Failure says why it could not apply its copy.
	Failure string
	// Version is the game's in the copy that it has, and WantedVersion in the one that it is to get. Either may be unknown.
	Version, WantedVersion string
	// Reports has each server's status.move.
	Reports map[string]minecraftv1.MoveReport
}

// Plan is what follows from a decision.
type Plan struct {
	// Places has what each cluster is told about each of its servers.
	Places map[string]map[string]minecraftv1.WorldPlace
	// Needed are the clusters whose copy has to stay, chosen or not.
	Needed sets.Set[string]
	// Destinations are the clusters that a world is on its way to, or waits to go to.
	Destinations sets.Set[string]
	// Blocked says for a cluster why a new member cannot start there.
	Blocked map[string]string
	// Switched are the moves whose world has just changed its cluster.
	Switched []fleetv1.Move
	Statuses []kubefed.WorldStatus
}

// decision is one pass over a record.
type decision struct {
	Request
	record *fleetv1.WorldHomeSpec
	plan   Plan
	wanted sets.Set[string]
	// load counts the worlds that each cluster has or is to get.
	load map[string]int
	// copying counts the moves that are at their bulk copy.
	copying int
}

// Decide changes the record's worlds and left-behind copies, and returns what the clusters are to be told.
func Decide(record *fleetv1.WorldHomeSpec, request Request) Plan {
	d := &decision{Request: request, record: record, wanted: sets.New(request.Servers...)}
	d.plan.Places = map[string]map[string]minecraftv1.WorldPlace{}
	d.plan.Blocked = map[string]string{}
	d.plan.Needed = sets.New[string]()
	d.plan.Destinations = sets.New[string]()

	d.observeLeftBehind()
	d.dropEmpty()
	epoch := int64(FirstEpoch)
	if d.Abandons && d.abandon() {
		epoch = NextEpoch(record)
		record.LastEpoch = epoch
	}
	d.count()
	d.addWorlds(epoch)
	for i := range record.Worlds {
		d.decideWorld(&record.Worlds[i])
	}
	d.placeLeftBehind()
	return d.plan
}

// NextEpoch is the one that the next move, recovery or new start gives.
func NextEpoch(record *fleetv1.WorldHomeSpec) int64 { return max(record.LastEpoch, FirstEpoch) + 1 }

// Holders returns the clusters that have a world.
func Holders(record *fleetv1.WorldHomeSpec) sets.Set[string] {
	holders := sets.New[string]()
	for _, world := range record.Worlds {
		holders.Insert(world.Cluster)
	}
	return holders
}

// UnderWay is true while a world moves, or a copy that is left behind has yet to stop.
func UnderWay(record *fleetv1.WorldHomeSpec) bool {
	moves := slices.ContainsFunc(record.Worlds, func(world fleetv1.World) bool { return world.Move != nil })
	return moves || slices.ContainsFunc(record.LeftBehind, func(left fleetv1.LeftBehind) bool { return !left.Stopped })
}

func (d *decision) decideWorld(world *fleetv1.World) {
	if !d.wanted.Has(world.Server) {
		d.cancel(world)
		return
	}
	to := d.destination(world)
	waiting := d.advance(world, to)
	d.placeWorld(world)
	if to != world.Cluster {
		d.plan.Destinations.Insert(to)
		d.plan.Needed.Insert(world.Cluster)
	}
	d.plan.Statuses = append(d.plan.Statuses, d.statusOf(world, waiting))
}

func (d *decision) isChosen(cluster string) bool {
	_, found := slices.BinarySearch(d.Chosen, cluster)
	return found
}

func (d *decision) now() metav1.Time { return metav1.NewTime(d.Now.Truncate(time.Second)) }
