package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/overview"
	. "skerry.dev/skerry/test/internal/labtest"
)

func putFleet(c *Cluster, namespace, spec string) *minecraftv1.MinecraftDeployment {
	makeNamespace(c, namespace)
	c.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftDeployment, metadata: {name: lobby, namespace: %s}, spec: %s}`, namespace, spec)
	return Named[minecraftv1.MinecraftDeployment](namespace + "/lobby")
}

func putServer(c *Cluster, namespace, name, spec string) *minecraftv1.MinecraftServer {
	makeNamespace(c, namespace)
	c.ApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftServer, metadata: {name: %s, namespace: %s}, spec: %s}`, name, namespace, spec)
	return Named[minecraftv1.MinecraftServer](namespace + "/" + name)
}

func awaitCounts(c *Cluster, fleet *minecraftv1.MinecraftDeployment, servers, ready, players int32) {
	c.Await(fleet, func() error {
		s := fleet.Status
		return Equal([]int32{s.Replicas, s.Ready, s.PlayerCount}, []int32{servers, ready, players})
	})
}

// signalGame signals the process that the lab runs for a pod.
func signalGame(t *testing.T, pod *corev1.Pod, signal syscall.Signal) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "process://"))
	Must(t, err)
	Must(t, syscall.Kill(pid, signal))
}

func TestPlayersJoinAFederatedFleetAndTheHubCountsThem(t *testing.T) {
	f := shared(t)
	host := f.ns + ".example.com"
	federateNamespace(f.hub, f.ns, onEdges)
	federateFleet(f.hub, f.ns, onEdges, fleetSpec(strings.ToUpper(host)+".", "skerry-lobby", "hello", 2, 1))
	f.hub.AwaitFederated(Federated("MinecraftDeployment", f.ns+"/lobby"), true, on{"edge-1": "", "edge-2": ""})

	// Each server holds one player, so the router has to use both.
	Join(t, f.edge1.Router, host, "alex")
	Join(t, f.edge1.Router, strings.Replace(host, "example", "Example", 1)+".\x00FML\x00", "steve")
	if _, err := Login(t, f.edge1.Router, host, "late"); err == nil || !strings.Contains(err.Error(), "every server for "+host+" is full") {
		t.Fatalf("a third player got %v", err)
	}
	last := Join(t, f.edge2.Router, host, "kai")
	players := func(want map[string]int32) func() error {
		return func() error {
			var o overview.Overview
			Must(t, json.Unmarshal([]byte(f.hub.Skerry("status", "-n", f.ns, "-o", "json")), &o))
			got := map[string]int32{"all": o.Players}
			for _, cluster := range o.Clusters {
				got[cluster.Name] = cluster.Players
			}
			return Equal(got, want)
		}
	}
	Eventually(t, players(map[string]int32{"all": 3, "hub": 0, "edge-1": 2, "edge-2": 1}))
	Must(t, Contains(f.hub.Skerry("mc", "ping", f.edge1.Router, "--hostname", host), "hello", "1.12.2", "1/1"))
	last.Leave()
	Eventually(t, players(map[string]int32{"all": 2, "hub": 0, "edge-1": 2, "edge-2": 0}))
}

func TestTheRouterSaysWhyItRefuses(t *testing.T) {
	f := shared(t)
	fleet := putFleet(f.edge2, f.ns, fleetSpec(f.ns, "itzg/minecraft-server", "", 1, 5))
	f.edge2.AwaitReady(fleet, false, "0 of 1", "itzg/minecraft-server", "process nodes")
	Must(t, Equal(f.edge2.Pods(f.ns, nil)[0].Status.Phase, corev1.PodPending))
	Eventually(t, func() error {
		_, err := Login(t, f.edge2.Router, f.ns, "alex")
		return Contains(err.Error(), "no server for "+f.ns+" is ready")
	})
	_, err := Login(t, f.edge2.Router, "nobody.example.com", "alex")
	Must(t, Contains(err.Error(), `unknown host name "nobody.example.com"`))
	f.edge2.Refuses("unknown host name", "mc", "ping", f.edge2.Router, "--hostname", "nobody.example.com")

	Eventually(t, func() error {
		junk, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", f.edge2.Router)
		Must(t, err)
		defer junk.Close()
		_, err = junk.Write([]byte("\xff\xff\xff\xff\x07 junk"))
		return errors.Join(err, Contains(f.edge2.Logs(f.edge2.SkerryPod("router")), "not the Minecraft protocol"))
	})
}

func TestScalingDownAndUpdatingDropNoPlayer(t *testing.T) {
	f := shared(t)
	fleet := putFleet(f.edge1, f.ns, fleetSpec(f.ns, "skerry-lobby", "first", 3, 5))
	awaitCounts(f.edge1, fleet, 3, 3, 0)
	player := Join(t, f.edge1.Router, f.ns, "alex")
	awaitCounts(f.edge1, fleet, 3, 3, 1)

	scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: 1}}
	Must(t, f.edge1.SubResource("scale").Update(t.Context(), fleet, client.WithSubResourceBody(scale)))
	awaitCounts(f.edge1, fleet, 1, 1, 1)

	// A revision that never starts takes nothing down, and goes once it is corrected.
	putFleet(f.edge1, f.ns, fleetSpec(f.ns, "no-such-image", "broken", 1, 5))
	f.edge1.AwaitReady(fleet, false, "no-such-image")
	awaitCounts(f.edge1, fleet, 2, 1, 1)
	putFleet(f.edge1, f.ns, fleetSpec(f.ns, "skerry-lobby", "second", 1, 5))
	f.edge1.AwaitReady(fleet, true)
	awaitCounts(f.edge1, fleet, 2, 1, 1)
	Must(t, Equal(Join(t, f.edge1.Router, f.ns, "steve").Greeting, "second"))
	Must(t, player.Connected())

	player.Leave()
	awaitCounts(f.edge1, fleet, 1, 1, 1)
	Eventually(t, func() error {
		var sets minecraftv1.MinecraftServerSetList
		return errors.Join(f.edge1.List(t.Context(), &sets, client.InNamespace(f.ns)), Equal(len(sets.Items), 1))
	})
	f.edge1.Remove(fleet)
	Eventually(t, func() error { return Equal(len(f.edge1.Pods(f.ns, nil)), 0) })
}

func TestALoneServer(t *testing.T) {
	f := shared(t)
	spec := func(motd string) string {
		return `{hostnames: [` + f.ns + `], template: {spec: {containers: [{name: game, image: skerry-lobby, env: [{name: SERVER_PORT, value: "25600"}, {name: MOTD, value: ` + motd + `}]}]}}}`
	}
	server, pod := putServer(f.edge2, f.ns, "solo", spec("first")), Named[corev1.Pod](f.ns+"/solo")
	f.edge2.AwaitReady(server, true)
	Must(t, errors.Join(f.edge2.Read(pod), Equal(*pod.Spec.AutomountServiceAccountToken, false), Equal(server.Status.MaxPlayers, 20), Equal(server.Status.Port, 25600)))
	player := Join(t, f.edge2.Router, f.ns, "alex")
	f.edge2.Await(server, func() error { return Equal(server.Status.PlayerCount, 1) })

	// A server that does not answer is not ready, and is not empty either, so the edit waits.
	kept := f.edge2.Pin(pod)
	signalGame(t, pod, syscall.SIGSTOP)
	putServer(f.edge2, f.ns, "solo", spec("second"))
	f.edge2.AwaitReady(server, false, "NotAnswering")
	Must(t, errors.Join(Equal(server.Status.PlayerCount, 1), Condition(server.Status.Conditions, minecraftv1.ConditionDraining, false, "RestartWhenEmpty")))
	signalGame(t, pod, syscall.SIGCONT)
	f.edge2.AwaitReady(server, true)
	kept()
	Must(t, player.Connected())

	player.Leave()
	f.edge2.Await(pod, func() error { return Equal(pod.Spec.Containers[0].Env[1].Value, "second") })
	Must(t, Equal(Join(t, f.edge2.Router, f.ns, "alex").Greeting, "second"))
}

func TestAFailedPodIsReplaced(t *testing.T) {
	f := shared(t)
	server := putServer(f.edge2, f.ns, "solo", `{template: {spec: {restartPolicy: Never, containers: [{name: game, image: skerry-lobby}]}}}`)
	f.edge2.AwaitReady(server, true)
	pod, run := Named[corev1.Pod](f.ns+"/solo"), server.Status.Run
	Must(t, f.edge2.Read(pod))
	signalGame(t, pod, syscall.SIGKILL)
	f.edge2.Await(server, func() error {
		return errors.Join(Equal(server.Status.Run == run, false), Equal(server.Status.Ready, true))
	})
}

func TestABadServerNamesItsFault(t *testing.T) {
	f := shared(t)
	const pod = `template: {spec: {containers: [{name: game, image: skerry-lobby}]}}`
	f.edge2.AwaitReady(putServer(f.edge2, f.ns, "container", `{container: nope, `+pod+`}`), false, "InvalidSpec", "nope", "game")
	f.edge2.AwaitReady(putServer(f.edge2, f.ns, "invalid", `{template: {spec: {containers: [{name: game}]}}}`), false, "image", "Required")

	Eventually(t, func() error {
		return f.edge2.TryApplyYAML(`{apiVersion: v1, kind: Pod, metadata: {name: taken, namespace: %s}, spec: {containers: [{name: a, image: a}]}}`, f.ns)
	})
	stranger := f.edge2.Pin(Named[corev1.Pod](f.ns + "/taken"))
	f.edge2.AwaitReady(putServer(f.edge2, f.ns, "taken", `{`+pod+`}`), false, "PodNameTaken")
	stranger()

	for cause, spec := range map[string]string{"hostnames": fleetSpec("play.example.com:25565", "a", "", 1, 1), "replicas": fleetSpec("a", "a", "", -1, 1)} {
		err := f.edge2.TryApplyYAML(`{apiVersion: minecraft.skerry.dev/v1alpha1, kind: MinecraftDeployment, metadata: {name: a, namespace: %s}, spec: %s}`, f.ns, spec)
		Must(t, Contains(fmt.Sprint(err), "is invalid", cause))
	}
}
