package relocate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
)

// Move takes the worlds to a cluster, and returns them once their servers are ready there.
// A rate replaces the object's limit: nil leaves that as it is, and an empty one lifts it.
func (w *Workload) Move(ctx context.Context, to string, rate *string) ([]kubefed.WorldStatus, error) {
	worlds := w.worlds()
	r := route{destinations: destinations{}}
	for _, world := range worlds {
		r.destinations[world.Server] = to
		if world.LostTime != nil && world.Cluster != to {
			return nil, fmt.Errorf("%s is on %s, which is unreachable. Wait for it, or bring the world back from a backup with %s",
				world.Server, world.Cluster, w.commandLine("recover", "--to", to))
		}
	}
	if !w.isMember {
		r.vacate = chosenClusters(w.source.Object)
	}
	leaving := slices.DeleteFunc(slices.Clone(worlds), func(world kubefed.WorldStatus) bool { return world.Cluster == to })
	hadBegun := slices.ContainsFunc(worlds, func(world kubefed.WorldStatus) bool { return world.Move != nil && world.Move.To == to })

	backups, err := w.listBackups(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.record(ctx, to); err != nil {
		return nil, err
	}
	if err := w.bringNeeds(ctx, leaving, backups, to); err != nil {
		return nil, w.fail(ctx, err)
	}
	err = w.place(ctx, func(obj *kubefed.Object) (settings, error) {
		next, err := r.settingsFor(obj)
		if rate != nil {
			next.Rate = *rate
		}
		return next, err
	})
	if err != nil {
		return nil, w.fail(ctx, err)
	}
	if limit := settingsOf(w.source.Object).Rate; limit != "" {
		w.progress.Step("The annotation %s limits its moves to %s bytes a second", fleetv1.MoveRateAnnotation, limit)
	}
	return w.follow(ctx, fmt.Sprintf("Moving %s to %s", w.name, to), r, to, hadBegun)
}

// Cancel keeps the worlds that have not switched yet where they are, and returns them once their moves are over.
func (w *Workload) Cancel(ctx context.Context) ([]kubefed.WorldStatus, error) {
	r, tooLate := w.routeBack()
	if len(r.destinations) == 0 && tooLate != nil {
		return nil, tooLate
	}
	if len(r.destinations) == 0 {
		world := w.worlds()[0]
		return nil, fmt.Errorf("there is no move to cancel: %s is on %s. If it has just moved, it is too late, and it can be moved back",
			world.Server, world.Cluster)
	}
	if err := w.record(ctx, sets.List(r.destinations.clusters())[0]); err != nil {
		return nil, err
	}
	if err := w.place(ctx, r.settingsFor); err != nil {
		return nil, err
	}
	isCancelled := func() (status.Condition, error) { return w.checkCancelled(r), nil }
	if err := w.poll(ctx, "Cancelling the move of "+w.name, isCancelled); err != nil {
		return nil, err
	}
	switched := w.switchedFrom(r.destinations)
	if len(switched) == 0 {
		return w.worldsOf(r.destinations), tooLate
	}

	// The switch came first, so the hub takes the edit for a move back. That is one to cancel too.
	stay := route{destinations: destinations{}, vacate: r.destinations.clusters()}
	for _, world := range switched {
		stay.destinations[world.Server] = world.Cluster
		tooLate = errors.Join(tooLate, w.tooLate(world, r.destinations[world.Server]))
	}
	return nil, errors.Join(tooLate, w.place(ctx, stay.settingsFor))
}

// routeBack leads each moving world to the cluster that it is still on. The error names those that have switched.
func (w *Workload) routeBack() (r route, tooLate error) {
	r = route{destinations: destinations{}, vacate: sets.New[string]()}
	chosen := chosenClusters(w.source.Object)
	for _, world := range w.worlds() {
		switch {
		case world.Move != nil && world.Move.To == world.Cluster:
			tooLate = errors.Join(tooLate, w.tooLate(world, world.Move.From))
		case world.Move != nil:
			r.destinations[world.Server] = world.Cluster
			r.vacate.Insert(world.Move.To)
		case !chosen.Has(world.Cluster):
			// The placement names a cluster that no move can begin to.
			r.destinations[world.Server] = world.Cluster
			r.vacate = r.vacate.Union(chosen)
		}
	}
	return r, tooLate
}

func (w *Workload) tooLate(world kubefed.WorldStatus, from string) error {
	return fmt.Errorf(`it is too late to cancel: the world of %s is on %s now. "skerry mc move %[1]s -n %[3]s --to %[4]s" moves it back`,
		world.Server, world.Cluster, w.source.Namespace, from)
}

// checkCancelled is true once each move is over, or has turned out to be past its switch.
func (w *Workload) checkCancelled(r route) status.Condition {
	if !w.source.isObserved() {
		return status.False(skerrymeta.ReasonPending, "the hub has not acted on the edit")
	}
	for _, world := range w.worldsOf(r.destinations) {
		if world.Move != nil && world.Cluster == r.destinations[world.Server] {
			return status.False(skerrymeta.ReasonPending, "%s is still in the phase %s", world.Server, world.Move.Phase)
		}
	}
	return status.Condition{OK: true}
}

func (w *Workload) switchedFrom(homes destinations) []kubefed.WorldStatus {
	return slices.DeleteFunc(w.worldsOf(homes), func(world kubefed.WorldStatus) bool { return world.Cluster == homes[world.Server] })
}
