//go:build e2e

// Package e2e tests the main job from the outside, with Minecraft programs that are not Skerry's own.
package e2e

import (
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	. "skerry.dev/skerry/test/labtest"
)

const skerryImage = "localhost/skerry:e2e"

// platform is a hub and two edges on real nodes, which all stories share.
type platform struct {
	lab               *Lab
	hub, edge1, edge2 *Cluster
}

func platformOf(t *testing.T, lab *Lab) platform {
	return platform{
		lab:   lab,
		hub:   lab.Cluster(t, "hub"),
		edge1: lab.Cluster(t, "edge-1"),
		edge2: lab.Cluster(t, "edge-2"),
	}
}

func (p platform) edges() []*Cluster { return []*Cluster{p.edge1, p.edge2} }

func (p platform) all() []*Cluster { return append(p.edges(), p.hub) }

type story struct {
	name string
	run  func(*testing.T, platform)
}

func runInTurn(t *testing.T, lab *Lab, stories []story) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) { s.run(t, platformOf(t, lab)) })
	}
}

// storiesInTurn cut links or drain nodes, so each runs alone.
var storiesInTurn = []story{
	{"the tunnel", theTunnel},
	{"public addresses", publicAddresses},
	{"the main job", theMainJob},
	{"one host name", oneHostNameLeadsToAllEdges},
	{"safe by default", nothingIsLostByDefault},
	{"a world travels", aWorldTravels},
}

// lanes run at the same time. With more of them, two cores are so late that the hub loses its lease.
// Each story has a namespace of its own, which it deletes.
var lanes = [][]story{
	{
		{"a block survives", aBlockSurvives},
		{"a restic repository", aWorldLivesInARepository},
	},
	{
		{"the nodes are real", theNodesAreReal},
		{"a network", aNetworkFollowsItsBackends},
		{"a killed backup", savingComesBackAfterABackupIsKilled},
		{"the dashboard", theDashboardShowsTextAsText},
	},
	{
		{"kubectl behind NAT", kubectlReachesAnEdgeBehindNAT},
		{"Bedrock", aBedrockPlayerJoinsAndStays},
		{"whitelist and transfer", listedPlayersFollowATransfer},
		{"a rollout and a scale-down", aRolloutAndAScaleDownDropNoBot},
		{"autoscaling and sleep", botsScaleAFleetUpAndDownAndWakeIt},
	},
}

func TestOnRealNodes(t *testing.T) {
	unchanged := watchMachine(t)
	flags := onRealNodes("--load", buildRestic(t), "--bare", "--dual-stack", "--node-count", "edge-1=2")
	lab := Start(t, append(loadImages(t), flags...)...)
	t.Log("\n" + lab.Output)
	p := platformOf(t, lab)
	before := map[*Cluster][]string{}
	for _, c := range p.all() {
		before[c] = c.SettledListing()
	}
	untouched := networkState(t, p)
	install(t, p)
	declarePodRanges(p)

	runInTurn(t, lab, storiesInTurn)
	t.Run("stories", func(t *testing.T) {
		var running sync.WaitGroup
		for _, lane := range lanes {
			running.Go(func() { runInTurn(t, lab, lane) })
		}
		running.Wait()
	})
	// A failed story leaves its objects to be looked at, and they would fail the checks below.
	if t.Failed() {
		return
	}

	t.Log("leave and uninstall take away all that was made")
	before[p.edge2] = withPresentCoreDNS(p.edge2, before[p.edge2])
	p.edge2.Skerry("leave", "--remove-workloads", "--delete-data")
	for _, c := range []*Cluster{p.edge1, p.hub} {
		helmOn(t, c, "upgrade", "skerry", Root("deploy", "chart"), "--reuse-values",
			"--set", "uninstall={--remove-workloads,--delete-data}")
		helmOn(t, c, "uninstall", "skerry")
		c.Remove(Named[corev1.Namespace](chartNamespace))
	}
	p.hub.Remove(Named[corev1.Namespace]("games"))
	for c, listing := range before {
		c.AwaitListing(listing)
	}
	theHubsFirewallIsAsItWas(t, p)
	Must(t, Equal(networkState(t, p), untouched))
	Must(t, lab.Interrupt())
	unchanged()
}

// withPresentCoreDNS corrects a listing from before a drain of the cluster's node, which has replaced CoreDNS's pod.
func withPresentCoreDNS(c *Cluster, listing []string) []string {
	const prefix = "Pod/kube-system/coredns-"
	listing = slices.DeleteFunc(listing, func(name string) bool { return strings.HasPrefix(name, prefix) })
	for _, pod := range c.Pods("kube-system", nil) {
		name := "Pod/kube-system/" + pod.Name
		if strings.HasPrefix(name, prefix) {
			listing = append(listing, name)
		}
	}
	slices.Sort(listing)
	return listing
}

// TestWithEqualRanges has k3s's ranges in every cluster, and ends in a crash.
func TestWithEqualRanges(t *testing.T) {
	unchanged := watchMachine(t)
	lab := &Lab{Dir: t.TempDir()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("The lab's logs and objects are in", lab.Keep(t.Name()))
		}
		lab.Run(t, "down")
	})
	lab.Run(t, "up", "--nodes", "real", "--profile="+*profile, "--same-cidrs", "--node-count", "edge-1=2", "--bare", "--detach")
	p := platformOf(t, lab)
	upstream := false
	for _, c := range p.all() {
		upstream = c.UpstreamSchemas()
	}
	likeK3s(p.edge2)
	lab.Run(t, "up", "--detach")
	for _, c := range p.all() {
		dns := Named[corev1.Service]("kube-system/kube-dns")
		Must(t, c.Read(dns))
		Must(t, Equal(dns.Spec.ClusterIP, "10.43.0.10"))
		Must(t, Contains(c.SkerryPod("agent").Status.PodIP, "10.42."))
	}
	Join(t, p.edge2.Router, "localhost", "alex")
	t.Log("the hub's router reaches the edges at their mapped addresses")
	Join(t, p.hub.Router, "localhost", "steve")
	t.Run("public addresses", func(t *testing.T) { publicAddressesWithEqualRanges(t, platformOf(t, lab)) })
	t.Run("the tunnel", func(t *testing.T) { theTunnelWithEqualRanges(t, platformOf(t, lab), upstream) })
	// After a failure the lab has to stay up, so that its objects can be kept.
	if t.Failed() {
		return
	}
	crashLab(t, lab)
	lab.Run(t, "down")
	unchanged()
}

const chartNamespace = "skerry-installer"

func helmOn(t *testing.T, c *Cluster, args ...string) {
	t.Helper()
	args = slices.Concat(args, []string{"--kubeconfig", c.Kubeconfig, "--namespace", chartNamespace})
	helm := Root("bin", "tools", "packs", "bin", "helm")
	output, err := exec.CommandContext(t.Context(), helm, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("helm %s on %s: %v\n%s", args[0], c.Name, err, output)
	}
}

// install uses the chart for the hub and one edge, and the command for the other.
func install(t *testing.T, p platform) {
	server, err := url.Parse(p.hub.Config.Host)
	Must(t, err)
	chart := []string{"install", "skerry", Root("deploy", "chart"), "--create-namespace", "--set", "image=" + skerryImage}
	helmOn(t, p.hub, append(chart, "--set", "hub.publicAddress=203.0.113.10:"+server.Port())...)
	token := p.hub.Skerry("invite", "edge-1")
	p.edge1.ApplyYAML(`
{apiVersion: v1, kind: Namespace, metadata: {name: %s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: invitation, namespace: %[1]s}, stringData: {token: %q}}`, chartNamespace, token)
	helmOn(t, p.edge1, append(chart, "--set", "edge.tokenSecret=invitation")...)
	p.edge2.Skerry("join", p.hub.Skerry("invite", "edge-2"))
	for _, edge := range p.edges() {
		// The namespace enforces the restricted level, so a pod that runs there meets it.
		system := Named[corev1.Namespace]("skerry-system")
		agent := edge.SkerryPod("agent")
		Must(t, edge.Read(system))
		Must(t, Equal(system.Labels["pod-security.kubernetes.io/enforce"], "restricted"))
		Must(t, Equal(agent.Spec.Containers[0].Image, skerryImage))
		Must(t, Contains(agent.Status.ContainerStatuses[0].ContainerID, "containerd://"))
	}
}

// routerAddress is the address of the router's Service in the edge's local network.
func routerAddress(edge *Cluster) string {
	service := Named[corev1.Service]("skerry-system/skerry-router")
	edge.Await(service, func() error { return Equal(len(service.Status.LoadBalancer.Ingress) > 0, true) })
	return service.Status.LoadBalancer.Ingress[0].IP
}

// namespace makes a namespace on one cluster, for as long as the story runs.
func namespace(t *testing.T, c *Cluster, name string) {
	c.ApplyYAML(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name)
	c.Await(Named[corev1.ServiceAccount](name + "/default"))
	t.Cleanup(func() {
		if !t.Failed() {
			c.Remove(Named[corev1.Namespace](name))
		}
	})
}
