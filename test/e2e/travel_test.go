//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
	. "skerry.dev/skerry/test/labtest"
)

const (
	travelHost = "travel.example.com"
	hubHost    = "203.0.113.10"
)

// TestSlowAWorldTravelsAlone runs one of TestOnRealNodes' stories in a lab of its own.
func TestSlowAWorldTravelsAlone(t *testing.T) {
	lab := Start(t, "--nodes", "real", "--no-example", "--load", buildStandIns(t))
	aWorldTravels(t, platformOf(t, lab))
}

// journey is a lasting world, and a bot that plays on it from the internet, through the hub.
type journey struct {
	platform
	t      *testing.T
	source *unstructured.Unstructured
	bot    *bots
	// blocks has what the world should have at each place where a bot has built.
	blocks map[string]string
}

func aWorldTravels(t *testing.T, p platform) {
	p.hub.ApplyYAML(`
{apiVersion: v1, kind: Namespace, metadata: {name: travel}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedNamespace
metadata: {name: travel, namespace: travel}
spec: {placement: %s, template: {metadata: {annotations: {skerry.dev/delete-data: "true"}}}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftServer
metadata: {name: world, namespace: travel}
spec:
  placement: {clusters: [{name: edge-1}]}
  template: {spec: {hostnames: [%s], drainSettle: 1s, %s}`, bothEdges, travelHost, strings.TrimPrefix(worldSpec(""), "{"))
	j := journey{
		platform: p,
		t:        t,
		source:   Federated("MinecraftServer", "travel/world"),
		bot:      startBotsOn(t, p.lab, "client", routerAddress(p.hub)),
		blocks:   map[string]string{},
	}
	s3 := startS3(t, p.lab)
	j.awaitHome("edge-1")

	j.moveByOneEdit()
	j.operateFromTheInternet()
	j.backUp(s3)
	j.recoverFromACutEdge()
	j.releaseTheOldCopy()

	p.hub.Remove(Named[corev1.Namespace]("travel"))
	for _, c := range p.all() {
		c.AwaitGone(Named[corev1.Namespace]("travel"))
	}
}

func (j journey) awaitWorld(check func(kubefed.WorldStatus) error) {
	j.t.Helper()
	j.hub.AwaitWorld(j.source, "world", check)
}

func (j journey) awaitHome(cluster string) {
	j.t.Helper()
	j.hub.AwaitHome(j.source, "world", cluster)
	j.hub.AwaitFederated(j.source, true, map[string]string{cluster: ""})
}

// visit has the bot join, and look at every place that was built on.
func (j journey) visit() {
	j.t.Helper()
	Eventually(j.t, func() error {
		_, err := j.bot.try("join", travelHost, "alex")
		return err
	})
	for at, want := range j.blocks {
		Must(j.t, Equal(j.bot.do("look", "alex", at), want))
	}
}

func (j journey) build() { j.blocks[j.bot.do("build", "alex")] = "gold_block" }

func (j journey) moveByOneEdit() {
	j.t.Log("one edit moves the world, which is played on until the bot leaves")
	j.visit()
	j.build()
	j.hub.Merge(j.source, `{"spec": {"placement": {"clusters": [{"name": "edge-2"}]}}}`)
	j.hub.AwaitMove(j.source, "world", minecraftv1.MoveDraining)
	j.build()
	j.bot.checkPlaying(1)
	j.bot.do("leave")
	j.awaitHome("edge-2")
	j.visit()

	server := Named[minecraftv1.MinecraftServer]("travel/world")
	j.edge2.Await(server, func() error { return Equal(server.Status.PlayerCount, 1) })
	j.edge1.AwaitGone(Named[corev1.Pod]("travel/world"))
	j.checkLeftBehind(j.edge1)
}

func (j journey) checkLeftBehind(edge *Cluster) {
	j.t.Helper()
	claim := Named[corev1.PersistentVolumeClaim]("travel/data-world")
	edge.Await(claim, func() error { return Equal(claim.Labels[minecraftv1.LeftBehindLabel], "world") })
	Must(j.t, Equal(claim.DeletionTimestamp == nil, true))
}

func (j journey) operateFromTheInternet() {
	j.t.Log("with only the hub's kubeconfig, a user on the internet reaches the console and the log through the tunnel")
	config, err := clientcmd.LoadFromFile(j.hub.Kubeconfig)
	Must(j.t, err)
	server, err := url.Parse(j.hub.Config.Host)
	Must(j.t, err)
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + hubHost + ":" + server.Port()
	}
	kubeconfig := filepath.Join(j.t.TempDir(), "kubeconfig")
	Must(j.t, clientcmd.WriteToFile(*config, kubeconfig))
	mc := func(args ...string) string {
		j.t.Helper()
		command := append([]string{Root("bin", "skerry"), "--kubeconfig", kubeconfig, "-n", "travel", "mc"}, args...)
		output, err := j.lab.Exec("client", command...).CombinedOutput()
		if err != nil {
			j.t.Fatalf("skerry mc %s: %v\n%s", args[0], err, output)
		}
		return string(output)
	}
	Must(j.t, Contains(mc("rcon", "world", "save-all"), "Saved the game"))
	Must(j.t, Contains(mc("logs", "world"), "rcon: save-all"))
}

// backUp places the bucket's Secret only on the world's edge, so that a recovery has to bring it along.
func (j journey) backUp(s3 s3Store) {
	j.t.Log("a backup goes to a bucket, and one more block is built after it")
	j.build()
	j.hub.ApplyYAML(`
apiVersion: types.kubefed.io/v1beta1
kind: FederatedSecret
metadata: {name: s3, namespace: travel}
spec:
  placement: %[1]s
  template: {stringData: {AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: key, ca.crt: %[2]q}}
---
apiVersion: types.kubefed.io/v1beta1
kind: FederatedMinecraftBackup
metadata: {name: offsite, namespace: travel}
spec:
  placement: %[1]s
  template:
    spec:
      server: world
      storage: {s3: {endpoint: "https://%[3]s:8443", bucket: worlds, prefix: travel, credentialsSecretRef: {name: s3}}}`,
		onlyEdge2, s3.authority, s3Host)
	backup := Named[minecraftv1.MinecraftBackup]("travel/offsite")
	j.edge2.Await(backup, func() error { return Equal(len(backup.Status.Archives), 1) })
	j.blocks[j.bot.do("build", "alex")] = "air"
	j.bot.do("leave")
}

func (j journey) recoverFromACutEdge() {
	recoverArgs := []string{"mc", "-n", "travel", "recover", "world", "--to", "edge-1"}
	j.hub.Refuses("which is reachable", append(recoverArgs, "--yes")...)

	j.t.Log("the edge is cut off, and the world comes back on the other one as it was backed up")
	neighbour := startBots(j.t, j.lab, j.edge2)
	restoreLink := cutLink(j.t, j.lab, "edge-2")
	j.awaitWorld(func(world kubefed.WorldStatus) error { return Equal(world.LostTime != nil, true) })
	j.hub.Refuses("skerry mc recover", "mc", "-n", "travel", "move", "world", "--to", "edge-1")
	stdout, stderr, err := j.hub.TrySkerry(append(recoverArgs, "--yes", "--timeout", "3m")...)
	if err != nil {
		j.t.Fatalf("skerry mc recover: %v\n%s", err, stderr)
	}
	Must(j.t, Contains(stderr, "travel/offsite/", "play is lost"))
	Must(j.t, Equal(stdout, "world is on edge-1\n"))
	j.visit()
	j.bot.do("leave")

	j.t.Log("someone plays on the old copy from its local network; it stops when the edge returns, and the status says so")
	neighbour.do("join", travelHost, "noor")
	stale := Named[minecraftv1.MinecraftServer]("travel/world")
	j.edge2.Await(stale, func() error { return Equal(stale.Status.PlayerCount, 1) })
	j.blocks[neighbour.do("build", "noor")] = "air"
	neighbour.do("leave")
	j.hub.Refuses("has not stopped", "mc", "-n", "travel", "volumes", "world", "--cluster", "edge-2", "--release", "--yes")
	restoreLink()
	j.awaitWorld(func(world kubefed.WorldStatus) error {
		if len(world.LeftBehind) != 1 {
			return fmt.Errorf("left behind: %+v", world.LeftBehind)
		}
		return Contains(world.LeftBehind[0].Message, "was played on", "it has stopped")
	})
	j.edge2.AwaitGone(Named[corev1.Pod]("travel/world"))
	j.checkLeftBehind(j.edge2)
	j.visit()
	j.bot.do("leave")
}

func (j journey) releaseTheOldCopy() {
	j.t.Log("its volume is listed, and released")
	list := func() (volumes []minecraftv1.LeftVolume) {
		Must(j.t, json.Unmarshal([]byte(j.hub.Skerry("mc", "-n", "travel", "volumes", "-o", "json")), &volumes))
		return volumes
	}
	volumes := list()
	Must(j.t, Equal(len(volumes), 1))
	Must(j.t, Equal(volumes[0].Cluster, "edge-2"))
	Must(j.t, Equal(volumes[0].PlayedUntil != nil, true))
	// A work's status can be back before the next heartbeat.
	j.hub.AwaitReady(Named[fleetv1.FederationMember]("edge-2"), true)
	j.hub.Skerry("mc", "-n", "travel", "volumes", "world", "--release", "--yes")
	Must(j.t, j.edge2.Gone(Named[corev1.PersistentVolumeClaim]("travel/data-world")))
	Eventually(j.t, func() error { return Equal(len(list()), 0) })
	j.awaitHome("edge-1")
}
