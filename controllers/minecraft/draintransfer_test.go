package minecraft_test

import (
	"bufio"
	"context"
	"net"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/minecraft/rcon"
	"skerry.dev/skerry/internal/netutil/relay"
	. "skerry.dev/skerry/test/labtest"
)

func (f *fixture) serveOnLoopback(handle func(net.Conn)) (port int) {
	listener, err := relay.Listen(f.t.Context(), "127.0.0.1:0")
	Must(f.t, err)
	go relay.Serve(f.t.Context(), listener, time.Second, func(_ context.Context, conn net.Conn) { handle(conn) })
	return listener.Addr().(*net.TCPAddr).Port
}

// putPlayedServer adds a server to the fleet "lobby", with a game that the test plays: no node takes its pod.
// The channel gets the transfer commands that reach it.
func (f *fixture) putPlayedServer(name string, protocol, online int32) (*minecraftv1.MinecraftServer, chan string) {
	answer := mcproto.Status{Version: mcproto.Version{Name: "test", Protocol: protocol}, Players: &mcproto.Players{Online: online, Max: 5}}
	gamePort := f.serveOnLoopback(func(conn net.Conn) {
		in := bufio.NewReader(conn)
		if _, _, err := mcproto.ReadHandshake(in); err == nil {
			_ = mcproto.ServeStatus(in, conn, answer)
		}
	})
	transfers := make(chan string, 100)
	rconPort := f.serveOnLoopback(func(conn net.Conn) {
		_ = rcon.Serve(conn, "secret", func(command string) string {
			if !strings.HasPrefix(command, "transfer") {
				return ""
			}
			transfers <- command
			return "Transferring 4 players to play.test:25565"
		})
	})
	f.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftServer,
  metadata: {name: %s, namespace: %s, labels: {%s: lobby}},
  spec: {drainTransferTo: play.test, template: {spec: {nodeName: none, containers: [{name: game, image: none,
    env: [{name: SERVER_PORT, value: "%d"}, {name: RCON_PORT, value: "%d"}, {name: RCON_PASSWORD, value: secret}]}]}}}}`,
		name, f.ns, minecraftv1.DeploymentLabel, gamePort, rconPort)

	pod := f.pod(name)
	f.Await(pod, func() error {
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
		pod.Status = corev1.PodStatus{
			Phase:             corev1.PodRunning,
			QOSClass:          pod.Status.QOSClass,
			PodIP:             "127.0.0.1",
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{Name: "game", State: running}},
		}
		return f.Status().Update(f.t.Context(), pod)
	})
	server := f.server(name)
	f.AwaitReady(server, true)
	return server, transfers
}

func (f *fixture) awaitDraining(server *minecraftv1.MinecraftServer, parts ...string) {
	f.t.Helper()
	f.Await(server, func() error {
		return Condition(server.Status.Conditions, minecraftv1.ConditionDraining, true, parts...)
	})
}

func TestADrainTransfersItsPlayersOnceThereIsRoom(t *testing.T) {
	f := start(t)
	const retire = `{"metadata": {"annotations": {"minecraft.skerry.dev/retire": "true"}}}`
	current, transfers := f.putPlayedServer("current", mcproto.TransferProtocol, 4)
	old, oldTransfers := f.putPlayedServer("old", mcproto.TransferProtocol-1, 1)
	f.putPlayedServer("busy", mcproto.TransferProtocol, 4)
	f.Merge(old, retire)
	f.awaitDraining(old, "1.20.5")
	f.Merge(current, retire)
	f.awaitDraining(current, "has room")
	Must(t, Equal(len(transfers), 0))

	f.putPlayedServer("fresh", mcproto.TransferProtocol, 0)
	f.awaitDraining(current, "being transferred to play.test")
	Eventually(t, func() error { return Equal(len(transfers) > 0, true) })
	Must(t, Equal(<-transfers, "transfer play.test 25565 @a"))
	Must(t, Equal(len(oldTransfers), 0))
}
