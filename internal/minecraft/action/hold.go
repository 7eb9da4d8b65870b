package action

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/world"
)

// Hold has the server's controller drain the server, and keep it down until the action returns.
// It returns once the world may be replaced. From then on, the action goes on even if its user hangs up.
func (r *Run) Hold(ctx context.Context) (*minecraftv1.MinecraftServer, error) {
	server, err := r.holdable(ctx)
	if err != nil {
		return nil, err
	}
	key := client.ObjectKeyFromObject(server)
	r.SetStatus(func(status *minecraftv1.MinecraftCommandStatus) { status.Holding = true })

	err = r.Until(ctx, func() (bool, error) {
		server = &minecraftv1.MinecraftServer{}
		if err := r.Get(ctx, key, server); err != nil {
			return false, fmt.Errorf("reading the server: %w", err)
		}
		hold := r.holdOn(server)
		switch {
		case hold == nil:
			r.Say("waiting for Skerry to act on %s", server.Name)
			return false, r.checkFree(ctx, server)
		case hold.Down:
			return true, nil
		case hold.Failure != "":
			return false, errors.New(hold.Failure)
		}
		r.Say("%s", whyNotDown(server))
		return false, nil
	})
	r.outlastsUser.Store(err == nil)
	return server, err
}

// holdable returns the command's server, unless a hold on it would be refused.
func (r *Run) holdable(ctx context.Context) (*minecraftv1.MinecraftServer, error) {
	server, err := r.Server(ctx)
	if err != nil {
		return nil, err
	}
	if server.Name != r.Command.Spec.Server {
		return nil, fmt.Errorf("%s is a workload: name its server, %s", r.Command.Spec.Server, server.Name)
	}
	if err := r.checkMayStop(ctx, server); err != nil {
		return nil, err
	}
	return server, r.checkFree(ctx, server)
}

// holdOn returns nil unless the server has acknowledged this command's hold.
func (r *Run) holdOn(server *minecraftv1.MinecraftServer) *minecraftv1.Hold {
	if hold := server.Status.Hold; hold != nil && hold.UID == string(r.Command.UID) {
		return hold
	}
	return nil
}

func (r *Run) checkMayStop(ctx context.Context, server *minecraftv1.MinecraftServer) error {
	if r.Command.Spec.Stop || r.holdOn(server) != nil {
		return nil
	}
	// The user may have stopped it a moment ago.
	current := &minecraftv1.MinecraftServer{}
	if err := r.Reader.Get(ctx, client.ObjectKeyFromObject(server), current); err != nil {
		return fmt.Errorf("reading the server: %w", err)
	}
	if current.Spec.Stopped {
		return nil
	}
	return fmt.Errorf("%s is not stopped, and this replaces its world: give --stop, or use a new server", server.Name)
}

// checkFree fails if a move or another command is at work on the server's world.
func (r *Run) checkFree(ctx context.Context, server *minecraftv1.MinecraftServer) error {
	if r.holdOn(server) != nil {
		return nil
	}
	if order := server.MoveOrder(); order != nil {
		return fmt.Errorf("the world of %s is moving to %s: wait for that, or cancel the move", server.Name, order.To)
	}
	if server.Retiring() {
		return fmt.Errorf("%s is being deleted", server.Name)
	}
	hold := server.Status.Hold
	if hold == nil {
		return nil
	}
	other := &minecraftv1.MinecraftCommand{}
	err := r.Reader.Get(ctx, r.keyOf(hold.Command), other)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the command that holds the server: %w", err)
	}
	// One that has just ended makes way by itself.
	if !other.Status.Holding {
		return nil
	}
	return fmt.Errorf(`%s is held by the %s of %s: wait for that, or delete it from "kubectl get minecraftcommands"`,
		server.Name, other.Spec.Action, other.Spec.User)
}

// whyNotDown says what a server that is to stop is waiting for.
func whyNotDown(server *minecraftv1.MinecraftServer) string {
	if server.Status.Ready {
		return fmt.Sprintf("waiting for %s to be empty: it has %d players", server.Name, server.Status.PlayerCount)
	}
	return fmt.Sprintf("waiting for %s: %s", server.Name, status.ReadyOf(server).Message)
}

// restore waits while the server's controller does the work.
func restore(ctx context.Context, run *Run) error {
	// No player is asked to leave for a misspelt name. After a restart of the agent, that has been checked.
	if !run.Command.Status.Holding {
		if err := run.checkSource(ctx); err != nil {
			return fmt.Errorf("%w; %s", err, world.Untouched)
		}
	}
	server, err := run.Hold(ctx)
	if err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(server)
	return run.Until(ctx, func() (bool, error) {
		server := &minecraftv1.MinecraftServer{}
		if err := run.Get(ctx, key, server); err != nil {
			return false, fmt.Errorf("reading the server: %w", err)
		}
		hold := run.holdOn(server)
		switch {
		case hold == nil:
			return false, fmt.Errorf("%s was deleted during the restore", server.Name)
		case hold.Failure != "" && !hold.Whole:
			return false, fmt.Errorf("%s; the server stays down until its world is whole", hold.Failure)
		case hold.Failure != "":
			return false, errors.New(hold.Failure)
		case hold.Restored == nil:
			run.Say("%s", status.ReadyOf(server).Message)
			return false, nil
		}
		archive := &minecraftv1.Archive{Name: hold.Restored.Archive, Time: hold.Restored.ArchiveTime}
		run.SetStatus(func(status *minecraftv1.MinecraftCommandStatus) { status.Archive = archive })
		run.Say("the world has been restored")
		return true, nil
	})
}

func (r *Run) checkSource(ctx context.Context) error {
	if storage := r.Command.Spec.Storage; storage != nil {
		return r.checkStorage(ctx, *storage)
	}
	backup := &minecraftv1.MinecraftBackup{}
	if err := r.require(ctx, r.Command.Spec.Backup, backup); err != nil {
		return err
	}
	return r.checkStorage(ctx, backup.Spec.Storage)
}
