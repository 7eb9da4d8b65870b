package worldmove

import (
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/names"
)

// maxCopying is how many of a set's members are at their bulk copy at once, as they share an uplink.
const maxCopying = 4

// isLeaving is true for a world whose move has not reached the switch.
func isLeaving(world *fleetv1.World) bool { return world.Move != nil && world.Move.To != world.Cluster }

// advance takes a world a step towards its destination. It returns a status if the move cannot begin.
func (d *decision) advance(world *fleetv1.World, to string) (waiting *kubefed.MoveStatus) {
	if recovery := d.recoveryOf(world); recovery != nil && to == world.Cluster {
		// An entry that is left in the object must not turn a later move into a step back.
		world.CancelledRecovery = names.Hash(16, recovery)
	}
	if isLeaving(world) && !d.stillHolds(world, to) {
		d.cancel(world)
	}
	switch {
	case isLeaving(world):
		d.continueMove(world)
	case to != world.Cluster:
		return d.begin(world, to)
	case world.Move != nil && d.report(world.Cluster, world).Phase == minecraftv1.MoveDone:
		world.Move = nil
	}
	return nil
}

// stillHolds is false for a move that is no longer the one asked for, or whose source has gone.
func (d *decision) stillHolds(world *fleetv1.World, to string) bool {
	recovery := d.recoveryOf(world)
	hasSource := recovery != nil || d.Clusters[world.Cluster].HasWork
	return hasSource && world.Move.To == to && equality.Semantic.DeepEqual(world.Move.RestoreFrom, recovery)
}

// recoveryOf is nil unless the world is to come from a backup.
func (d *decision) recoveryOf(world *fleetv1.World) *minecraftv1.RestoreSource {
	for _, recovery := range d.Recoveries {
		isForWorld := recovery.Server == world.Server && recovery.Epoch == world.Epoch
		if isForWorld && names.Hash(16, recovery.RestoreFrom) != world.CancelledRecovery {
			return recovery.RestoreFrom.DeepCopy()
		}
	}
	return nil
}

func (d *decision) begin(world *fleetv1.World, to string) (waiting *kubefed.MoveStatus) {
	move := &fleetv1.Move{
		ID:          rand.Text(),
		From:        world.Cluster,
		To:          to,
		Epoch:       max(NextEpoch(d.record), world.Epoch+1),
		StartTime:   d.now(),
		RestoreFrom: d.recoveryOf(world),
	}
	waiting = &kubefed.MoveStatus{From: move.From, To: to, Phase: string(minecraftv1.MovePreparing)}
	if refusal := d.refusal(move); refusal != "" {
		waiting.Phase = string(minecraftv1.MoveRefused)
		waiting.Message = refusal
		return waiting
	}
	if d.frozen {
		waiting.Message = "waiting for the object's annotations to be corrected"
		return waiting
	}
	// What a cancelled move has left is of use to the next one. A copy that has run has to say first whether it was played on.
	stillRuns := func(left fleetv1.LeftBehind) bool {
		return left.Server == world.Server && left.Cluster == to && !left.Stopped && !left.Incomplete
	}
	if slices.ContainsFunc(d.record.LeftBehind, stillRuns) {
		waiting.Message = fmt.Sprintf("waiting for the earlier copy on %s to stop", to)
		return waiting
	}
	if d.copying >= maxCopying {
		waiting.Message = "waiting for other members to be copied"
		return waiting
	}
	d.copying++
	d.load[to]++
	world.Move = move
	return nil
}

// refusal says why the hub cannot let a move go on, or is empty.
func (d *decision) refusal(move *fleetv1.Move) string {
	if unfit := d.unfitness(move); unfit != "" {
		return unfit
	}
	if move.RestoreFrom != nil {
		return ""
	}
	source := d.Clusters[move.From]
	switch {
	case source.LostTime != nil:
		return fmt.Sprintf(`%s is unreachable: wait for it, or use "skerry mc recover" if it is gone`, move.From)
	case !source.HasCopy:
		return fmt.Sprintf(`the server is not on %s, which has its world: place it there first, or use "skerry mc recover"`, move.From)
	}
	if _, err := d.Route(move.From, move.To); err != nil {
		return err.Error()
	}
	return ""
}

// unfitness says why the target must not become the home, or is empty.
func (d *decision) unfitness(move *fleetv1.Move) string {
	target := d.Clusters[move.To]
	played := d.Clusters[move.From].Version
	switch {
	case target.Unfit != "":
		return target.Unfit
	case target.LostTime != nil:
		return move.To + " is unreachable"
	case isOlder(target.WantedVersion, played):
		return fmt.Sprintf("%s would run version %s, which is older than the world's %s, and would damage it", move.To, target.WantedVersion, played)
	}
	return ""
}

// isOlder is false unless both are numbered versions.
func isOlder(a, b string) bool {
	first, firstErr := version.ParseGeneric(a)
	second, secondErr := version.ParseGeneric(b)
	return firstErr == nil && secondErr == nil && first.LessThan(second)
}

func (d *decision) continueMove(world *fleetv1.World) {
	move := world.Move
	source := d.report(move.From, world).Phase
	target := d.report(move.To, world).Phase
	isFit := d.unfitness(move) == ""
	hasFailed := !isFit || source == minecraftv1.MoveStalled || source == minecraftv1.MoveRefused || target == minecraftv1.MoveRefused
	bulkIsThere := source == minecraftv1.MoveCopied && target == minecraftv1.MoveCopying
	switch {
	case isFit && target == minecraftv1.MoveVerified:
		// The move need not be final: a hub that was restored from a backup may have forgotten that.
		d.switchOver(world)
	case move.Final && hasFailed:
		// The source runs again. With a new ID, nothing that the target has verified so far can cause a switch.
		move.Final = false
		move.ID = rand.Text()
	case bulkIsThere && d.refusal(move) == "":
		move.Final = true
	}
}

func (d *decision) switchOver(world *fleetv1.World) {
	move := world.Move
	left := fleetv1.LeftBehind{Server: world.Server, Cluster: move.From, Epoch: world.Epoch, MoveID: move.ID}
	if move.RestoreFrom != nil {
		left.LostTime = move.StartTime.DeepCopy()
		if lost := d.Clusters[move.From].LostTime; lost != nil {
			left.LostTime = lost
		}
		world.Recovered = &minecraftv1.Recovered{Epoch: move.Epoch, ArchiveTime: archiveTime(move)}
	}
	d.leaveBehind(left)
	d.forgetLeftBehind(world.Server, move.To)
	world.Cluster = move.To
	world.Epoch = move.Epoch
	world.CancelledRecovery = ""
	d.record.LastEpoch = max(d.record.LastEpoch, move.Epoch)
	d.plan.Switched = append(d.plan.Switched, *move)
}

// archiveTime reads the time that Skerry's archives have at the start of their names. It is by the old home's clock,
// as those of that cluster's later archives are. For any other archive, the start of the recovery stands in.
func archiveTime(recovery *fleetv1.Move) metav1.Time {
	timestamp, _, _ := strings.Cut(path.Base(recovery.RestoreFrom.Archive), "_")
	made, err := time.Parse("20060102T150405Z", timestamp)
	if err != nil {
		return recovery.StartTime
	}
	return metav1.NewTime(made)
}

// cancel ends a move. After the switch, that only ends the wait for the server to be ready.
func (d *decision) cancel(world *fleetv1.World) {
	if isLeaving(world) {
		move := world.Move
		left := fleetv1.LeftBehind{Server: world.Server, Cluster: move.To, Epoch: world.Epoch, MoveID: rand.Text(), Incomplete: true}
		if earlier := d.findLeftBehind(world.Server, move.To); earlier != nil {
			left = *earlier
			left.Stopped = false
		}
		d.leaveBehind(left)
	}
	world.Move = nil
}

// report is empty unless the cluster has answered for the world's present move.
func (d *decision) report(cluster string, world *fleetv1.World) minecraftv1.MoveReport {
	report := d.Clusters[cluster].Reports[world.Server]
	if report.ID != world.Move.ID {
		return minecraftv1.MoveReport{}
	}
	return report
}
