package action

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

const (
	askTimeout = 5 * time.Second
	// askers is how many of a fleet's servers are asked at once.
	askers = 16
)

// listPlayers wakes nothing, as a server that sleeps has no players.
func listPlayers(ctx context.Context, run *Run) error {
	servers, err := run.servers(ctx)
	if err != nil {
		return err
	}
	if len(servers) == 0 {
		name := run.Command.Spec.Server
		note := fmt.Sprintf(`it has no server now: if it sleeps, "skerry mc wake %s" wakes it`, name)
		return run.Stream.Send(command.ServerPlayers{Server: name, Names: []string{}, Note: note})
	}
	var group errgroup.Group
	group.SetLimit(askers)
	for _, server := range servers {
		group.Go(func() error {
			players, err := run.playersOf(ctx, &server)
			if err != nil {
				return err
			}
			return run.Stream.Send(players)
		})
	}
	return group.Wait()
}

func (r *Run) playersOf(ctx context.Context, server *minecraftv1.MinecraftServer) (command.ServerPlayers, error) {
	players := command.ServerPlayers{Server: server.Name, Names: []string{}}
	pod, err := r.runningPod(ctx, server)
	switch {
	case err != nil:
		return players, err
	case pod == nil && server.Status.Asleep:
		players.Note = fmt.Sprintf(`it sleeps, and "skerry mc wake %s" wakes it`, server.Name)
		return players, nil
	case pod == nil:
		players.Note = "it is not running: " + status.ReadyOf(server).Message
		return players, nil
	}

	rconCtx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answer, rconErr := r.rcon(rconCtx, pod, "list")
	if rconErr == nil {
		players.Names = namesInList(answer)
		players.Count = int32(len(players.Names))
		if players.Count >= server.Status.PlayerCount {
			return players, nil
		}
	}
	// A proxy has no RCON, and a plugin may answer "list" in a way of its own.
	count, sample, err := pingPlayers(ctx, pod)
	if err != nil {
		players.Count = server.Status.PlayerCount
		players.Note = "this is its last count, as it does not answer"
		return players, nil // One silent server does not hide the others' players.
	}
	if len(sample) > len(players.Names) {
		players.Names = sample
	}
	players.Count = max(count, int32(len(players.Names)))
	if int(players.Count) > len(players.Names) {
		players.Note = "it does not name them all"
	}
	return players, nil
}

// namesInList reads the answer to "list", in which the names follow a colon on each line.
func namesInList(answer string) []string {
	names := []string{}
	// Before 1.13, the names may have a line of their own.
	text := strings.ReplaceAll(mcproto.Chat(answer).Plain(), ":\n", ":")
	for line := range strings.Lines(text) {
		_, listed, _ := strings.Cut(line, ":")
		for name := range strings.SplitSeq(listed, ",") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	slices.Sort(names)
	return names
}

// pingPlayers returns what the server list shows, which has at most a sample of the names.
func pingPlayers(ctx context.Context, pod *corev1.Pod) (count int32, names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	game := gamepod.Running(pod)
	answer, _, err := mcproto.Pinger{ProxyProtocol: game.ProxyProtocol}.Ping(ctx, gamepod.Address(game.Host, game.Port))
	if err != nil {
		return 0, nil, err
	}
	names = answer.Sample()
	if answer.Players != nil {
		count = answer.Players.Online
	}
	slices.Sort(names)
	// Servers also put advertisements into the sample.
	count = max(count, 0)
	return count, names[:min(len(names), int(count))], nil
}
