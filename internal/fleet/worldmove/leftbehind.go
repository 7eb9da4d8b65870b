package worldmove

import (
	"fmt"
	"slices"
	"strings"
	"time"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

func (d *decision) leaveBehind(left fleetv1.LeftBehind) {
	if left.Time.IsZero() {
		left.Time = d.now()
		left.Claims = d.Claims(left.Cluster, left.Server)
	}
	d.forgetLeftBehind(left.Server, left.Cluster)
	d.record.LeftBehind = append(d.record.LeftBehind, left)
}

func (d *decision) forgetLeftBehind(server, cluster string) {
	d.record.LeftBehind = slices.DeleteFunc(d.record.LeftBehind, func(left fleetv1.LeftBehind) bool {
		return left.Server == server && left.Cluster == cluster
	})
}

func (d *decision) findLeftBehind(server, cluster string) *fleetv1.LeftBehind {
	for i, left := range d.record.LeftBehind {
		if left.Server == server && left.Cluster == cluster {
			return &d.record.LeftBehind[i]
		}
	}
	return nil
}

// observeLeftBehind records what the clusters say of the copies that are to stop. A cluster that has left takes its entries along.
func (d *decision) observeLeftBehind() {
	d.record.LeftBehind = slices.DeleteFunc(d.record.LeftBehind, func(left fleetv1.LeftBehind) bool { return !d.Clusters[left.Cluster].Joined })
	for i := range d.record.LeftBehind {
		left := &d.record.LeftBehind[i]
		cluster := d.Clusters[left.Cluster]
		if !left.Stopped && !cluster.HasWork && !cluster.Withdrawing && cluster.LostTime == nil {
			// The copy has gone without a report, so nothing is known of play on it.
			left.Stopped = true
			left.LostTime = nil
		}
		report := cluster.Reports[left.Server]
		if report.ID != left.MoveID {
			continue
		}
		if report.Phase == minecraftv1.MoveDone {
			left.Stopped = true
		}
		if left.LostTime.Before(report.LastPlayedTime) {
			left.PlayedUntil = report.LastPlayedTime
		}
	}
}

// placeLeftBehind keeps each such copy on its cluster until that has stopped it, and has marked its volumes.
func (d *decision) placeLeftBehind() {
	for _, left := range d.record.LeftBehind {
		_, hasOtherRole := d.plan.Places[left.Cluster][left.Server]
		if left.Stopped || hasOtherRole || !d.Clusters[left.Cluster].HasWork {
			continue
		}
		order := &minecraftv1.MoveOrder{ID: left.MoveID, Cancelled: left.Incomplete}
		d.place(left.Cluster, left.Server, minecraftv1.WorldPlace{Role: minecraftv1.RoleLeftBehind, Epoch: left.Epoch, Move: order})
		d.plan.Needed.Insert(left.Cluster)
	}
}

// Describe says what has become of a copy that is left behind.
func Describe(left fleetv1.LeftBehind) string {
	kept := "is kept in the volume claim " + strings.Join(left.Claims, " and ")
	switch {
	case left.Incomplete:
		return "what a cancelled move had copied " + kept
	case left.PlayedUntil != nil && !left.Stopped:
		return "the copy was played on after its cluster was lost, and stops once its players have left"
	case left.PlayedUntil != nil:
		until := left.PlayedUntil.UTC().Format(time.RFC3339)
		return fmt.Sprintf("the copy was played on after its cluster was lost, until %s; it has stopped, and %s", until, kept)
	case left.LostTime != nil && !left.Stopped:
		return "the copy stops when its cluster returns; whether it is played on meanwhile is not known"
	case left.LostTime != nil:
		return "the copy was not played on after its cluster was lost; it has stopped, and " + kept
	case !left.Stopped:
		return "the copy is stopping, and " + kept
	}
	return "the copy has stopped, and " + kept
}
