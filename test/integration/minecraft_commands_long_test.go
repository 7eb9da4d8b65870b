//go:build e2e

package integration

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/app/operate"
	"skerry.dev/skerry/internal/fleet/work"
	"skerry.dev/skerry/internal/kube/status"
	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/stream"
	"skerry.dev/skerry/internal/minecraft/world"
	. "skerry.dev/skerry/test/labtest"
)

func TestLongCommandsOnWorkloadsAndThroughFaults(t *testing.T) {
	t.Parallel()
	lab := Start(t, "--no-example", "--edges", "edge-1")
	hub := lab.Cluster(t, "hub")
	edge := lab.Cluster(t, "edge-1")
	const ns = "games"
	federateNamespace(hub, ns, everywhere)
	tenant := newOperator(t, hub, ns)
	tenant.ApplyYAML(federatedGame, "Deployment", "lobby", ns, everywhere, `{template: {spec: {`+quickLobby+`}}}`)
	tenant.ApplyYAML(federatedGame, "Deployment", "arena", ns, onEdge1, `{sleep: {idleTimeout: 2s}, template: {spec: {`+quickLobby+`}}}`)
	tenant.ApplyYAML(federatedGame, "StatefulSet", "worlds", ns, onEdge1, `{replicas: 2, template: {spec: {storage: {}, `+quickLobby+`}}}`)
	tenant.ApplyYAML(federatedGame, "Server", "garden", ns, onEdge1, `{hostnames: [garden.test], storage: {}, `+quickLobby+`}`)
	tenant.ApplyYAML(minecraftObject, "Server", "local", ns, `{`+quickLobby+`}`)
	hub.AwaitFederated(Federated("MinecraftDeployment", ns+"/lobby"), true, on{"hub": "", "edge-1": ""})
	hub.AwaitFederated(Federated("MinecraftStatefulSet", ns+"/worlds"), true, on{"edge-1": ""})
	edge.ApplyYAML(backupClaim, ns)

	t.Log("a fleet on two clusters, and a server of the hub's own")
	listed := tenant.mc("players lobby")
	Must(t, Contains(listed, " on edge-1", " on hub"))
	tenant.fails("rcon lobby list", "lobby is on edge-1, hub: choose one with --cluster")
	Must(t, Contains(tenant.mc("rcon lobby list --cluster hub"), "players online"))
	Must(t, Contains(tenant.mc("logs --cluster edge-1 "+strings.Fields(listed)[3]), "lobby listening"))
	tenant.fails("stop lobby", "spec.replicas")
	Must(t, Contains(tenant.mc("rcon local list"), "players online"))
	Must(t, Contains(tenant.mc("rcon local list --router "+hub.Router), "players online"))
	hub.ApplyYAML(backupClaim, ns)
	game := Named[corev1.Pod](ns + "/local")
	stillThere := hub.Pin(game)
	tenant.fails("restore local --volume backups --stop", "has no volume claim")
	tenant.fails("restore local --volume misspelt --stop", `"misspelt" not found`)
	tenant.mc("rcon local list")
	stillThere()
	tenant.mc("stop local")
	hub.AwaitCommandEvent(ns, "MinecraftServer/local: "+tenant.user+` ran "stop local"`)

	t.Log("a sleeping fleet is woken by wake, and by rcon")
	arena := Named[minecraftv1.MinecraftDeployment](ns + "/arena")
	for _, words := range []string{"wake arena", "rcon arena list"} {
		edge.Await(arena, func() error { return Equal(arena.Status.Asleep && arena.Status.Replicas == 0, true) })
		tenant.mc(words)
	}

	t.Log("a line that waits for its server is dropped when its user is killed")
	tenant.ApplyYAML(federatedGame, "Server", "slow", ns, onEdge1, `{template: {spec: {containers: [{name: game, image: skerry-lobby,
  readinessProbe: {tcpSocket: {port: 25564}}}]}}}`)
	edge.Await(Named[corev1.Pod](ns + "/slow"))
	waiting := Command(tenant.Program, append([]string{"--kubeconfig", tenant.Kubeconfig}, tenant.line("rcon slow list")...)...)
	Must(t, waiting.Start())
	line := tenant.awaitCommand(func(line *minecraftv1.MinecraftCommand) error {
		return Contains(status.ReadyOf(line).Message, "waiting for slow")
	})
	Must(t, waiting.Process.Kill())
	Must(t, errorContains(waiting.Wait(), "killed"))
	tenant.AwaitReady(line, false, "Failed", "the user has hung up")
	tenant.Remove(line)

	t.Log("the members of a set")
	tenant.fails("rcon worlds list", "worlds-1, worlds-2")
	tenant.mc("rcon worlds-2 setblock 8 65 12 gold_block")
	tenant.mc("stop worlds-2")
	Must(t, edge.Gone(Named[corev1.Pod](ns+"/worlds-2")))
	Must(t, edge.Read(Named[corev1.Pod](ns+"/worlds-1")))
	tenant.mc("backup worlds-2 --name second --volume backups")
	tenant.mc("start worlds")
	tenant.mc("restore twin --from second")
	edge.AwaitReady(Named[minecraftv1.MinecraftServer](ns+"/twin"), true)
	tenant.checkBlock("twin", "gold_block")

	t.Log("a restore goes on after its user and the agent have gone")
	tenant.mc("rcon garden setblock 8 65 12 glass")
	first := tenant.mc("backup garden --name golden --volume backups")
	Must(t, Equal(tenant.mc("backup garden") == first, false))
	tenant.mc("rcon garden setblock 8 65 12 dirt")
	alex := Join(t, edge.Router, "garden.test", "alex")
	held := tenant.interruptRestore("restore garden --from golden --stop")
	tenant.fails("restore garden --from golden --stop", "is held by the Restore of "+tenant.user)
	agent := edge.SkerryPod("agent")
	edge.Remove(agent)
	edge.AwaitGone(agent)
	alex.Leave()
	tenant.AwaitReady(held, true, "restored")
	tenant.Remove(held)
	tenant.checkBlock("garden", "glass")

	t.Log("a restore that the hub has forgotten ends")
	alex = Join(t, edge.Router, "garden.test", "alex")
	held = tenant.interruptRestore("restore garden --from golden --stop")
	delivery := Named[workv1.ManifestWork]("edge-1/" + work.CommandPrefix + string(held.UID))
	Must(t, hub.Read(delivery))
	hub.Merge(delivery, `{"metadata": {"finalizers": null, "annotations": {%q: "true"}}}`, fleetv1.AbandonedAnnotation)
	tenant.Remove(held)
	garden := Named[minecraftv1.MinecraftServer](ns + "/garden")
	edge.Await(garden, func() error { return Equal(garden.Open() && garden.Status.Hold == nil, true) })
	Must(t, alex.Connected())
	alex.Leave()

	t.Log("a world that is half swapped is made whole before the game starts")
	killRestoreDuringSwap(tenant, edge, lab.Dir)
	tenant.checkBlock("garden", "glass")

	t.Log("an edge with no tunnel refuses streams by name, and its own kubeconfig still works")
	edge.Merge(Named[fleetv1.ConnectionHub]("connection-hub"), `{"spec": {"tunnel": {"declined": true}}}`)
	Eventually(t, func() error {
		_, stderr, _ := tenant.TrySkerry(tenant.line("players garden")...)
		return Contains(stderr, "edge-1 has no tunnel")
	})
	tenant.fails("move garden --to hub", "edge-1 has no tunnel")
	tenant.mc("backup garden")
	Must(t, Contains(edge.Skerry(tenant.line("rcon garden list")...), "players online"))
	checkPortForward(t, edge, ns)

	t.Log("a command that an edge gets late is not run, and an unreachable edge is named")
	instance := Named[fleetv1.PhysicalInstance]("edge-1")
	backup := Named[minecraftv1.MinecraftBackup](ns + "/golden")
	Must(t, edge.Read(backup))
	request := backup.Annotations[minecraftv1.RunAnnotation]
	lab.Run(t, "stop", "edge-1")
	tenant.fails("backup garden --timeout 2s", "timed out: waiting for edge-1")
	hub.Merge(instance, `{"spec": {"leaseDurationSeconds": 3}}`)
	hub.AwaitReady(Named[fleetv1.FederationMember]("edge-1"), false)
	tenant.fails("wake garden", "edge-1 is unreachable")
	lab.Run(t, "start", "edge-1")
	hub.AwaitReady(instance, true)
	awaitNoCommands(t, ns, hub, edge)
	Must(t, edge.Read(backup))
	Must(t, Equal(backup.Annotations[minecraftv1.RunAnnotation], request))
}

// checkPortForward opens a stream as a user does whom no router answers.
func checkPortForward(t *testing.T, edge *Cluster, ns string) {
	key := stream.NewKey()
	console := Named[minecraftv1.MinecraftCommand](ns + "/forwarded")
	console.Spec = minecraftv1.MinecraftCommandSpec{
		User: "admin", Action: minecraftv1.ActionConsole, Server: "garden", ClientKey: key.Public(),
	}
	Must(t, edge.Create(t.Context(), console))
	defer edge.Remove(console)
	edge.Await(console, func() error { return Equal(console.Status.Phase, minecraftv1.CommandListening) })
	console.Status.Routers = nil
	conn, err := operate.Dialer{Reader: edge, Config: edge.Config, Key: key}.Dial(t.Context(), console)
	Must(t, err)
	defer conn.Close()
	Must(t, command.NewStream(conn).Receive(&command.Answer{}))
}

// killRestoreDuringSwap leaves garden's volume as a restore does that is killed between its two moves.
// The restore's pod gets no node, as its storage's claim cannot be bound.
func killRestoreDuringSwap(tenant operator, edge *Cluster, labDir string) {
	t := tenant.t
	edge.ApplyYAML(unboundClaim, "unbound", tenant.ns)
	ended := make(chan error, 1)
	go func() {
		_, stderr, err := tenant.TrySkerry(tenant.line("restore garden --volume unbound --stop")...)
		ended <- errors.Join(errorContains(err, "exit status 1"), Contains(stderr, "stays down until its world is whole"))
	}()
	pod := Named[corev1.Pod](tenant.ns + "/garden-restore")
	edge.Await(pod)

	claim := Named[corev1.PersistentVolumeClaim](tenant.ns + "/data-garden")
	Must(t, edge.Read(claim))
	bound := Named[corev1.PersistentVolume](claim.Spec.VolumeName)
	Must(t, edge.Read(bound))
	var volume string
	Must(t, filepath.WalkDir(filepath.Join(labDir, edge.Name), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, filepath.Join(bound.Spec.Local.Path, world.Previous)) {
			volume = filepath.Dir(path)
		}
		return nil
	}))
	Must(t, Contains(volume, labDir))
	arriving := filepath.Join(volume, ".skerry-arriving")
	Must(t, os.Mkdir(arriving, 0o755))
	Must(t, os.Rename(filepath.Join(volume, "world"), filepath.Join(arriving, "world")))
	archiveNode{Cluster: edge, t: t}.setStatus(pod, `"phase": "Failed", "message": "the node was shut down"`)
	Must(t, <-ended)
}
