package relocate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/progress"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/kube/status"
)

const (
	// refusalPatience outlasts the causes that pass by themselves, such as a Secret that is still on its way.
	refusalPatience = 10 * time.Second
	// reportInterval is the least time between two lines about one phase.
	reportInterval = 5 * time.Second
)

// refusal is a cause for which the hub does not go on.
type refusal struct{ error }

// follower shows how worlds get to one cluster.
type follower struct {
	*Workload
	destinations destinations
	to           string
	// shown has the last line about each server.
	shown map[string]shownMove
	// refusedSince has the start of each server's present refusal.
	refusedSince map[string]time.Time
}

type shownMove struct {
	kubefed.MoveStatus
	at time.Time
}

// follow waits until the servers are ready on a cluster, and returns their worlds.
// It takes the edits back after a refusal, unless the move had begun before them.
func (w *Workload) follow(ctx context.Context, step string, r route, to string, hadBegun bool) ([]kubefed.WorldStatus, error) {
	f := follower{
		Workload:     w,
		destinations: r.destinations,
		to:           to,
		shown:        map[string]shownMove{},
		refusedSince: map[string]time.Time{},
	}
	leaving := destinations{}
	for _, world := range w.worldsOf(r.destinations) {
		if world.Cluster != to {
			leaving[world.Server] = to
		}
	}
	err := w.poll(ctx, step, f.check)
	worlds := w.worldsOf(r.destinations)
	cancelCommand := w.commandLine("move", "--cancel")
	_, isRefused := errors.AsType[refusal](err)
	switch {
	case err == nil:
		return worlds, nil
	case !isRefused && !slices.ContainsFunc(worlds, f.isCancellable):
		return nil, fmt.Errorf("%w. The world is on %s now, and starts there", err, to)
	case !isRefused:
		return nil, fmt.Errorf("%w. The move goes on; %s cancels it", err, cancelCommand)
	case hadBegun || slices.ContainsFunc(w.worldsOf(leaving), f.isUnderWay):
		return nil, fmt.Errorf("%w. The move goes on once that is mended; %s cancels it", err, cancelCommand)
	}
	return nil, w.fail(ctx, err)
}

// poll reads the object before each check. It outlasts a restart of the hub's API server.
func (w *Workload) poll(ctx context.Context, step string, check func() (status.Condition, error)) error {
	return w.progress.Wait(ctx, step, func() (status.Condition, error) {
		err := w.source.read(ctx, w.client)
		switch {
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			return status.Condition{}, err
		case err != nil:
			return status.Condition{}.Or(err), nil
		}
		return check()
	})
}

func (f follower) isCancellable(world kubefed.WorldStatus) bool { return world.Cluster != f.to }

// isUnderWay is true for a world that an undo could send back, as it has switched or is about to.
func (f follower) isUnderWay(world kubefed.WorldStatus) bool {
	isFinishing := world.Move != nil && world.Move.Phase == string(minecraftv1.MoveFinishing)
	return world.Cluster == f.to || isFinishing
}

func (f follower) check() (status.Condition, error) {
	if err := checkAllowed(f.source, f.to); err != nil {
		return status.Condition{}, refusal{err}
	}
	worlds := f.worldsOf(f.destinations)
	if len(worlds) < len(f.destinations) {
		return status.False(skerrymeta.ReasonPending, "the hub does not report on every world: %s", status.ReadyOf(f.source.Object).Message), nil
	}
	var waits []string
	for _, world := range worlds {
		if err := f.checkRefusal(world); err != nil {
			return status.Condition{}, err
		}
		switch {
		case world.Move != nil && world.Move.To == f.to:
			f.show(world.Server, *world.Move)
			waits = append(waits, world.Server+": "+strings.TrimSuffix(world.Move.Phase+": "+world.Move.Message, ": "))
		case world.Move != nil || world.Cluster != f.to:
			waits = append(waits, world.Server+": the hub has not begun")
		}
	}
	if len(waits) > 0 {
		return status.False(skerrymeta.ReasonPending, "%s", strings.Join(waits, "; ")), nil
	}
	return status.Condition{OK: true}, nil
}

// checkRefusal fails once a world has been refused for long enough.
func (f follower) checkRefusal(world kubefed.WorldStatus) error {
	cause := f.refusalOf(world)
	since, wasRefused := f.refusedSince[world.Server]
	switch {
	case cause == "":
		delete(f.refusedSince, world.Server)
	case !wasRefused:
		f.refusedSince[world.Server] = time.Now()
	case time.Since(since) > refusalPatience:
		return refusal{fmt.Errorf("%s cannot go to %s: %s", world.Server, f.to, progress.OneLine(cause))}
	}
	return nil
}

// refusalOf is empty for a world that is on its way.
func (f follower) refusalOf(world kubefed.WorldStatus) string {
	switch {
	case world.Move != nil && world.Move.To == f.to && world.Move.Phase == string(minecraftv1.MoveRefused):
		return world.Move.Message
	case world.Move == nil && world.Cluster != f.to && f.source.isObserved():
		return "the hub does not move it, or the move was cancelled. The status says: " + status.ReadyOf(f.source.Object).Message
	}
	return ""
}

// show prints each phase, and now and then how far the copy is.
func (f follower) show(server string, move kubefed.MoveStatus) {
	last := f.shown[server]
	hasAdvanced := move.Copied != last.Copied && time.Since(last.at) > reportInterval
	if move.Phase == last.Phase && !hasAdvanced {
		return
	}
	f.shown[server] = shownMove{MoveStatus: move, at: time.Now()}
	if move.Total == 0 || move.Phase != string(minecraftv1.MoveCopying) {
		f.progress.Step("%s: %s", server, move.Phase)
		return
	}
	const mebibyte = 1 << 20
	f.progress.Step("%s: %s, %.1f of %.1f MiB", server, move.Phase, float64(move.Copied)/mebibyte, float64(move.Total)/mebibyte)
}
