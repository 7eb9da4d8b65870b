package minecraft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

// transferPlayers sends a draining server's players to spec.drainTransferTo if it can, and says in the Draining condition how that stands.
func (r *MinecraftServerReconciler) transferPlayers(ctx context.Context, s *serverScope) error {
	target := s.server.Spec.DrainTransferTo
	if target == "" {
		return nil
	}
	peers, err := r.peersOf(ctx, s.server)
	if err != nil {
		return err
	}
	if obstacle := transferObstacle(s.server, s.observed, peers); obstacle != "" {
		s.explainDrain("its players are not transferred, as " + obstacle)
		return nil
	}
	// Until the routers can see the drain, they would send the players back here.
	if !s.before.Draining() {
		return nil
	}

	command := transferCommand(target)
	_, err = r.transfers.send(ctx, r.uncached(), s.req, s.running.ID()+command, s.pod, command)
	switch {
	case errors.Is(err, errNoTransfer):
		s.explainDrain("its players are not transferred, as " + err.Error())
	case err != nil:
		s.explainDrain(`its players are not transferred, as RCON fails: try "skerry mc rcon"`)
	default:
		s.explainDrain("its players are being transferred to " + target)
	}
	return nil
}

// peersOf returns the other servers of a server's workload. They are the cache's own.
func (r *MinecraftServerReconciler) peersOf(
	ctx context.Context, server *minecraftv1.MinecraftServer,
) ([]minecraftv1.MinecraftServer, error) {
	for _, label := range []string{minecraftv1.DeploymentLabel, minecraftv1.StatefulSetLabel, minecraftv1.ServerSetLabel} {
		workload := server.Labels[label]
		if workload == "" {
			continue
		}
		var list minecraftv1.MinecraftServerList
		ofWorkload := client.MatchingLabels{label: workload}
		err := r.List(ctx, &list, client.InNamespace(server.Namespace), ofWorkload, client.UnsafeDisableDeepCopy)
		if err != nil {
			return nil, fmt.Errorf("listing the servers of %s: %w", workload, err)
		}
		return slices.DeleteFunc(list.Items, func(peer minecraftv1.MinecraftServer) bool { return peer.Name == server.Name }), nil
	}
	return nil, nil
}

// transferObstacle says why a draining server has to wait for its players. It is empty if they can be transferred now.
func transferObstacle(server *minecraftv1.MinecraftServer, o observed, peers []minecraftv1.MinecraftServer) string {
	_, consoleErr := gamepod.ConsoleOf(o.pod)
	switch {
	case gamepod.IsProxy(server.Spec):
		return "a proxy has no command for that"
	case gamepod.BedrockPort(o.pod) != 0:
		return "Geyser would disconnect those of Bedrock Edition"
	case consoleErr != nil:
		return consoleErr.Error()
	case o.running == nil || o.ping.answer == nil:
		return "the game has yet to answer a ping"
	case o.ping.answer.Version.Protocol < mcproto.TransferProtocol:
		return "that needs Minecraft 1.20.5 or later"
	case server.Claimed() && !beingDeleted(server):
		return "a claim holds it for their match"
	case !hasRoomFor(server, peers):
		return "no other server of its workload on this cluster is open and has room for them"
	}
	return ""
}

// hasRoomFor gives the peers' free slots to the draining servers in the order of their names, so that no two count on the same.
func hasRoomFor(server *minecraftv1.MinecraftServer, peers []minecraftv1.MinecraftServer) bool {
	var free int64
	var ahead []*minecraftv1.MinecraftServer
	for i := range peers {
		peer := &peers[i]
		switch {
		case peer.Claimed():
		case peer.Open():
			limit := cmp.Or(peer.Status.MaxPlayers, maxCount)
			free += int64(max(limit-peer.Status.PlayerCount, 0))
		case peer.Draining() && peer.Name < server.Name:
			ahead = append(ahead, peer)
		}
	}
	slices.SortFunc(ahead, func(a, b *minecraftv1.MinecraftServer) int { return strings.Compare(a.Name, b.Name) })
	for _, peer := range ahead {
		if players := int64(peer.Status.PlayerCount); players <= free {
			free -= players
		}
	}
	return free >= int64(max(server.Status.PlayerCount, 1))
}

// transferCommand takes a target that the schema has admitted.
func transferCommand(target string) string {
	host, port, _ := strings.Cut(target, ":")
	return fmt.Sprintf("transfer %s %s @a", host, cmp.Or(port, strconv.Itoa(minecraftv1.DefaultPort)))
}

var errNoTransfer = errors.New("the game does not take the command")

// checkTransfer also takes the answer of a game whose last player has just left.
func checkTransfer(answer string) error {
	const maxQuoted = 100
	if strings.Contains(answer, "Transferring") || strings.Contains(answer, "No player was found") {
		return nil
	}
	return fmt.Errorf("%w: it answers %q", errNoTransfer, status.Clip(answer, maxQuoted))
}
