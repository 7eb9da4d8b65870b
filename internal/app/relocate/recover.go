package relocate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	"skerry.dev/skerry/internal/minecraft/world"
)

// Recovery asks to bring worlds back from their backups, on another cluster.
type Recovery struct {
	To string
	// Backup names the one FederatedMinecraftBackup to look in, and Storage stands in for them all. Both may be unset.
	Backup  string
	Storage *minecraftv1.BackupStorage
	// Archive is the one to restore. Unset, it is the newest.
	Archive string
	// Force recovers a world whose cluster is reachable.
	Force bool
	// ID tells this restore from earlier ones of the same archive.
	ID string
	// List reads a storage from the cluster To, with the newest archive first.
	List func(context.Context, minecraftv1.BackupStorage) ([]world.Entry, error)
	// Confirm fails unless the user agrees to the loss.
	Confirm func(context.Context) error
}

// Recover restores the lost worlds on a cluster, and returns them once their servers are ready there.
func (w *Workload) Recover(ctx context.Context, request Recovery) ([]kubefed.WorldStatus, error) {
	lost, err := w.lostWorlds(request)
	if err != nil {
		return nil, err
	}
	r, err := w.prepareRecovery(ctx, request, lost)
	if err != nil {
		return nil, w.fail(ctx, err)
	}
	err = w.place(ctx, func(obj *kubefed.Object) (settings, error) {
		if err := checkUnchanged(obj, lost, request.Force); err != nil {
			return settings{}, err
		}
		return r.settingsFor(obj)
	})
	if err != nil {
		return nil, w.fail(ctx, err)
	}
	return w.follow(ctx, fmt.Sprintf("Recovering %s on %s", w.name, request.To), r, request.To, false)
}

// lostWorlds returns the worlds to recover. Force takes reachable ones only if none is lost.
func (w *Workload) lostWorlds(request Recovery) ([]kubefed.WorldStatus, error) {
	elsewhere := slices.DeleteFunc(w.worlds(), func(world kubefed.WorldStatus) bool { return world.Cluster == request.To })
	if len(elsewhere) == 0 {
		return nil, fmt.Errorf(`%s is on %s already. To go back to a backup there, use "skerry mc restore"`, w.name, request.To)
	}
	lost := slices.DeleteFunc(slices.Clone(elsewhere), func(world kubefed.WorldStatus) bool { return world.LostTime == nil })
	if len(lost) == 0 && !request.Force {
		return nil, fmt.Errorf("%s is on %s, which is reachable. Use %s, which loses nothing, or give --force",
			elsewhere[0].Server, elsewhere[0].Cluster, w.commandLine("move", "--to", request.To))
	}
	if len(lost) == 0 {
		lost = elsewhere
	}
	if len(lost) > 1 && request.Archive != "" {
		return nil, fmt.Errorf("--archive is for one world, and %s has %d to recover: name one member", w.name, len(lost))
	}
	return lost, nil
}

// prepareRecovery finds the archives, has the user agree, and places what the servers need.
func (w *Workload) prepareRecovery(ctx context.Context, request Recovery, lost []kubefed.WorldStatus) (route, error) {
	backups, err := w.listBackups(ctx)
	if err != nil {
		return route{}, err
	}
	finder := archiveFinder{Workload: w, request: request, backups: backups}
	r := route{destinations: destinations{}, vacate: sets.New[string]()}
	var losses []string
	for _, world := range lost {
		found, err := finder.find(ctx, world)
		if err != nil {
			return route{}, err
		}
		r.destinations[world.Server] = request.To
		r.vacate.Insert(world.Cluster)
		r.recoveries = append(r.recoveries, fleetv1.Recovery{Server: world.Server, Epoch: world.Epoch, RestoreFrom: found.source})
		losses = append(losses, describeLoss(world, found.Entry, time.Now())...)
	}
	for _, line := range losses {
		w.progress.Step("%s", line)
	}
	if err := request.Confirm(ctx); err != nil {
		return route{}, err
	}
	if err := w.record(ctx, request.To); err != nil {
		return route{}, err
	}
	return r, w.bringNeeds(ctx, lost, backups, request.To)
}

// describeLoss says, in a few lines, what a recovery from an archive gives up.
func describeLoss(lost kubefed.WorldStatus, archive world.Entry, now time.Time) []string {
	local := func(t time.Time) string { return t.Local().Format(time.DateTime) }
	restored := fmt.Sprintf("%s comes back as it was at %s, from %s", lost.Server, local(archive.Time), archive.Name)
	if lost.LostTime == nil {
		age := duration.HumanDuration(max(now.Sub(archive.Time), 0))
		return []string{restored, fmt.Sprintf("Up to %s of play is lost, although %s is reachable", age, lost.Cluster)}
	}
	heard := fmt.Sprintf("The hub last heard from %s at %s", lost.Cluster, local(lost.LostTime.Time))
	if !lost.LostTime.After(archive.Time) {
		return []string{restored, heard + ". The archive is no older, so only later play is lost"}
	}
	gap := duration.HumanDuration(lost.LostTime.Sub(archive.Time))
	return []string{restored, fmt.Sprintf("%s. Up to %s of play is lost, and any play there since", heard, gap)}
}

// checkUnchanged fails if a world has moved, or its cluster has returned, since the user was told what is lost.
func checkUnchanged(obj *kubefed.Object, lost []kubefed.WorldStatus, force bool) error {
	for _, was := range lost {
		isSame := func(now kubefed.WorldStatus) bool {
			return now.Server == was.Server && now.Epoch == was.Epoch && (force || now.LostTime != nil)
		}
		if !slices.ContainsFunc(obj.Status.Worlds, isSame) {
			return fmt.Errorf("%s has returned, or %s has moved meanwhile: nothing is recovered", was.Cluster, was.Server)
		}
	}
	return nil
}
