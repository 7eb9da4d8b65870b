package worldmove

import (
	"cmp"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
)

// What a cluster reports is not trusted to be small.
const (
	maxKey     = 128
	maxMessage = 512
)

func (d *decision) place(cluster, server string, place minecraftv1.WorldPlace) {
	if d.plan.Places[cluster] == nil {
		d.plan.Places[cluster] = map[string]minecraftv1.WorldPlace{}
	}
	d.plan.Places[cluster][server] = place
}

// placeWorld gives a role to the world's cluster, and to the one that it is moving to.
func (d *decision) placeWorld(world *fleetv1.World) {
	home := minecraftv1.WorldPlace{Role: minecraftv1.RoleHome, Epoch: world.Epoch, Recovered: world.Recovered}
	move := world.Move
	switch {
	case move == nil:
	case !isLeaving(world):
		home.Role = minecraftv1.RoleArriving
		home.Move = &minecraftv1.MoveOrder{ID: move.ID, To: move.To, Final: true}
	case move.RestoreFrom != nil:
		order := &minecraftv1.MoveOrder{ID: move.ID, To: move.To, Final: true, RestoreFrom: move.RestoreFrom}
		d.place(move.To, world.Server, minecraftv1.WorldPlace{Role: minecraftv1.RoleTarget, Epoch: move.Epoch, Move: order})
	default:
		home.Role = minecraftv1.RoleSource
		home.Move = d.orderFor(world, move.To)
		home.Move.BytesPerSecond = d.BytesPerSecond
		home.Move.Routers, _ = d.Route(move.From, move.To) // The status has the error.
		order := d.orderFor(world, move.From)
		d.place(move.To, world.Server, minecraftv1.WorldPlace{Role: minecraftv1.RoleTarget, Epoch: move.Epoch, Move: order})
	}
	d.place(world.Cluster, world.Server, home)
}

// orderFor returns the order for the side whose other end is on peer.
func (d *decision) orderFor(world *fleetv1.World, peer string) *minecraftv1.MoveOrder {
	order := &minecraftv1.MoveOrder{ID: world.Move.ID, To: world.Move.To, Final: world.Move.Final}
	if key := d.report(peer, world).Key; len(key) <= maxKey {
		order.PeerKey = key
	}
	return order
}

// statusOf takes the status of a move that could not begin, or nil.
func (d *decision) statusOf(world *fleetv1.World, waiting *kubefed.MoveStatus) kubefed.WorldStatus {
	shown := kubefed.WorldStatus{
		Server:    world.Server,
		Cluster:   world.Cluster,
		Epoch:     world.Epoch,
		Recovered: world.Recovered,
		LostTime:  d.Clusters[world.Cluster].LostTime,
		Move:      waiting,
	}
	if waiting == nil && world.Move != nil {
		report := d.progress(world)
		shown.Move = &kubefed.MoveStatus{
			From:    world.Move.From,
			To:      world.Move.To,
			Phase:   string(report.Phase),
			Message: status.Clip(report.Message, maxMessage),
			Copied:  max(report.Copied, 0),
			Total:   max(report.Total, 0),
		}
	}
	for _, left := range d.record.LeftBehind {
		if left.Server == world.Server {
			entry := kubefed.LeftBehindStatus{Cluster: left.Cluster, Message: Describe(left), PlayedUntil: left.PlayedUntil}
			shown.LeftBehind = append(shown.LeftBehind, entry)
		}
	}
	return shown
}

// progress sums up the reports of both sides.
func (d *decision) progress(world *fleetv1.World) minecraftv1.MoveReport {
	move := world.Move
	source := d.report(move.From, world)
	target := d.report(move.To, world)
	if !isLeaving(world) {
		return minecraftv1.MoveReport{Phase: minecraftv1.MoveStarting, Message: target.Message}
	}

	sum := minecraftv1.MoveReport{Copied: source.Copied, Total: source.Total, Message: source.Message}
	refusal := cmp.Or(d.refusal(move), d.refusalBy(move.To, target), d.refusalBy(move.From, source))
	switch {
	case move.Final && source.Phase == minecraftv1.MoveFinishing:
		sum.Phase = minecraftv1.MoveFinishing
		sum.Message = cmp.Or(refusal, sum.Message)
	case move.Final:
		sum.Phase = minecraftv1.MoveDraining
		sum.Message = cmp.Or(refusal, sum.Message)
	case refusal != "":
		sum.Phase = minecraftv1.MoveRefused
		sum.Message = refusal
	case target.Phase == minecraftv1.MoveRestoring:
		sum.Phase = minecraftv1.MoveRestoring
		sum.Message = target.Message
	case target.Phase == minecraftv1.MoveCopying && (source.Phase == minecraftv1.MoveCopying || source.Phase == minecraftv1.MoveCopied):
		sum.Phase = minecraftv1.MoveCopying
	default:
		sum.Phase = minecraftv1.MovePreparing
		sum.Message = cmp.Or(target.Message, source.Message)
	}
	return sum
}

// refusalBy is empty unless a cluster has failed to take its order, or refuses it.
func (d *decision) refusalBy(cluster string, report minecraftv1.MoveReport) string {
	failure := d.Clusters[cluster].Failure
	switch {
	case report.Phase == minecraftv1.MoveRefused:
		return cluster + ": " + report.Message
	case report.ID == "" && failure != "":
		return cluster + ": " + failure
	}
	return ""
}
