package install

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/manifests"
	"skerry.dev/skerry/internal/kube/apply"
	"skerry.dev/skerry/internal/kube/status"
)

const (
	// gamesOnly has the agent look after the games, and neither restore what is being removed nor ask the hub for players.
	gamesOnly = "--controllers=minecraft"
	// countInterval is the pause between two counts of the players.
	countInterval = time.Second

	stopNowHint = "to disconnect them, give --stop-now"
)

// drain is the wait of a leave or an uninstall for the players whom it would disconnect.
type drain struct {
	*Cluster
	removal Removal
	// hub is this cluster's own ConnectionHub, and may be nil.
	hub *fleetv1.ConnectionHub
	// uninstalling is true if the router goes too, and not just the tunnel.
	uninstalling bool

	image     string
	hasTunnel bool
	// agentRuns is true once the agent has been started for the games alone. It stays so if the command is interrupted.
	agentRuns bool
	// since is when the wait began, in this run or an earlier one.
	since time.Time
}

// awaitPlayers stops the controllers, lets no new player come a way that is about to be cut, deletes the
// workloads that are to go, and waits. It may leave the agent running for the games.
func (c *Cluster) awaitPlayers(ctx context.Context, hub *fleetv1.ConnectionHub, removal Removal, uninstalling bool) error {
	if removal.StopNow {
		return nil
	}
	d := &drain{Cluster: c, hub: hub, removal: removal, uninstalling: uninstalling}
	for _, step := range []func(context.Context) error{d.observe, d.stopControllers, d.stopNewPlayers, d.deleteWorkloads, d.wait} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if !d.agentRuns {
		return nil
	}
	// A backup may have begun meanwhile.
	return c.awaitBackups(ctx)
}

// awaitTunnelPlayers is awaitPlayers for a cluster that loses its tunnel, and nothing else.
func (c *Cluster) awaitTunnelPlayers(ctx context.Context, hub *fleetv1.ConnectionHub, stopNow bool) error {
	return c.awaitPlayers(ctx, hub, Removal{KeepWorkloads: true, StopNow: stopNow}, false)
}

func (d *drain) observe(ctx context.Context) error {
	settings, err := d.installedSettings(ctx, d.hub)
	if err != nil {
		return err
	}
	d.image = settings.Image
	err = d.Get(ctx, client.ObjectKey{Name: fleetv1.SubmarinerOperatorName}, &fleetv1.SubmarinerOperator{})
	if status.IgnoreAbsent(err) != nil {
		return fmt.Errorf("reading the SubmarinerOperator: %w", err)
	}
	d.hasTunnel = err == nil
	return nil
}

// stopControllers leaves an agent that an earlier run has started for the games.
func (d *drain) stopControllers(ctx context.Context) error {
	agent := &appsv1.Deployment{ObjectMeta: inSystem(agentComponent.name())}
	err := d.Get(ctx, client.ObjectKeyFromObject(agent), agent)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the agent's Deployment: %w", err)
	}
	d.agentRuns = err == nil && slices.Contains(agent.Spec.Template.Spec.Containers[0].Args, gamesOnly)
	if d.agentRuns {
		d.since = agent.CreationTimestamp.Time
		log.FromContext(ctx).V(1).Info("Going on with an earlier run's wait for players", "since", d.since)
		return nil
	}
	d.since = time.Now()
	return d.stop(ctx, hubComponent, agentComponent)
}

func (d *drain) stopNewPlayers(ctx context.Context) error {
	hubSendsPlayers := onEdge(d.hub) || (onHub(d.hub) && d.hasTunnel)
	if hubSendsPlayers {
		if err := d.closeTunnelToPlayers(ctx); err != nil {
			return err
		}
	}
	if !d.uninstalling {
		return nil
	}
	// A router that is told to stop takes no new players, and ends with its last one.
	return d.deleteDeployment(ctx, routerComponent)
}

func (d *drain) wait(ctx context.Context) error {
	var condition status.Condition
	var counted time.Time
	err := d.progress.Wait(ctx, "Waiting for the players who would be disconnected", func() (status.Condition, error) {
		if time.Since(counted) < countInterval {
			return condition, nil
		}
		var err error
		condition, err = d.check(ctx)
		counted = time.Now()
		return condition, err
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w. Those who play are still connected. The same command goes on from here, and %s calls it off", err, d.undoCommand())
	}
	return err
}

func (d *drain) undoCommand() string {
	if onHub(d.hub) {
		return `"skerry install"`
	}
	return `"skerry join" with a new invitation`
}

// check starts the agent only if somebody plays, so that an empty cluster needs no working pod to be cleared.
func (d *drain) check(ctx context.Context) (status.Condition, error) {
	count, err := d.countPlayers(ctx)
	if err != nil {
		return status.Condition{}, err
	}
	condition := count.condition(time.Since(d.since))
	if !d.agentRuns && !count.anyone() {
		return condition, nil
	}
	if d.removal.RemoveWorkloads || d.uninstalling {
		deleted, err := d.deletionsFinished(ctx, count.servers)
		if err != nil {
			return status.Condition{}, err
		}
		if !deleted.OK {
			condition = deleted
		}
	}
	if condition.OK || d.agentRuns {
		return condition, nil
	}
	return condition, d.startAgentForGames(ctx)
}

// deletionsFinished is false while a workload that is being deleted is still there.
func (d *drain) deletionsFinished(ctx context.Context, servers []minecraftv1.MinecraftServer) (status.Condition, error) {
	var draining []client.ObjectKey
	err := d.eachWorkload(ctx, func(workload client.Object) error {
		if workload.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(workload, minecraftv1.DrainFinalizer) {
			draining = append(draining, client.ObjectKeyFromObject(workload))
		}
		return nil
	})
	if err != nil {
		return status.Condition{}, err
	}
	if len(draining) == 0 {
		return done, nil
	}
	var players int32
	for _, server := range servers {
		if server.DeletionTimestamp != nil {
			players += server.Status.PlayerCount
		}
	}
	if players == 0 {
		return status.False(skerrymeta.ReasonDraining,
			"waiting for %s to stop: its status says why; to stop it at once, give --stop-now", draining[0]), nil
	}
	return status.False(skerrymeta.ReasonDraining, "waiting for %s to leave the workloads that are being removed, among them %s; %s",
		playersText(players), draining[0], stopNowHint), nil
}

func (d *drain) startAgentForGames(ctx context.Context) error {
	log.FromContext(ctx).Info("Starting the agent for the games alone", "image", d.image)
	deployment := agentComponent.deployment(d.image, false)
	container := &deployment.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, gamesOnly)
	// An earlier release has installed no class.
	all, err := manifests.Manifests([]client.Object{priorityClass(), deployment})
	if err != nil {
		return fmt.Errorf("converting the agent's Deployment: %w", err)
	}
	results, err := d.applier(&apply.Unrecorded{}).Apply(ctx, all)
	if err != nil {
		return fmt.Errorf("starting the agent for the games: %w", err)
	}
	d.agentRuns = true
	return apply.Errors(results)
}

func playersText(count int32) string {
	if count == 1 {
		return "1 player"
	}
	return fmt.Sprintf("%d players", count)
}
