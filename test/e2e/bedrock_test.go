//go:build e2e

package e2e

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

const (
	bedrockIP   = "203.0.113.241"
	bedrockPort = "19200"
	bedrockAt   = bedrockIP + ":" + bedrockPort
	geyserSite  = "203.0.113.2:8019"

	firstMOTD  = "For both editions"
	secondMOTD = "Second"
)

func TestSlowBedrockAlone(t *testing.T) {
	lab := Start(t, "--nodes", "real", "--no-example", "--edges", "edge-1", "--load", buildStandIns(t))
	aBedrockPlayerJoinsAndStays(t, platform{lab: lab, hub: lab.Cluster(t, "hub"), edge1: lab.Cluster(t, "edge-1")})
}

// serveGeyser plays GeyserMC's download service on the internet. It returns the number of the newest build.
func serveGeyser(t *testing.T, internet Net) *atomic.Int32 {
	const jar = "The stand-in goes by the name of this file."
	newest := &atomic.Int32{}
	newest.Store(1)
	mux := http.NewServeMux()
	mux.HandleFunc("/v2/projects/{project}/versions/{version}/builds/{build}", func(w http.ResponseWriter, r *http.Request) {
		build := strings.Replace(r.PathValue("build"), "latest", fmt.Sprint(newest.Load()), 1)
		fmt.Fprintf(w, `{"version": "2.9", "build": %s, "downloads": {"spigot": {"sha256": "%x"}}}`, build, sha256.Sum256([]byte(jar)))
	})
	mux.HandleFunc("/v2/projects/{project}/versions/2.9/builds/{build}/downloads/spigot", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%s", jar)
	})
	site := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	listener := listenOn(t, internet, geyserSite)
	go func() { _ = site.Serve(listener) }() // It ends by being closed.
	t.Cleanup(func() { site.Close() })
	return newest
}

// crossplay is the example's fleet, seen from the internet.
type crossplay struct {
	platform
	t     *testing.T
	fleet *minecraftv1.MinecraftDeployment
}

// putCrossplay gives the example a pool and a port, the test's download service, a short drain, and memory that the lab has.
func putCrossplay(t *testing.T, p platform) crossplay {
	example, err := os.ReadFile(Root("examples", "bedrock.yaml"))
	Must(t, err)
	fleet := &minecraftv1.MinecraftDeployment{}
	Must(t, yaml.UnmarshalStrict(example, fleet))
	changes := fmt.Sprintf(`{bedrock: {pool: bedrock, port: %s}, drainSettle: 1s, memory: 256Mi,
  template: {spec: {containers: [{name: game, env: [{name: GEYSER_API_BASE_URL, value: "http://%s"}]}]}}}`, bedrockPort, geyserSite)
	Must(t, yaml.UnmarshalStrict([]byte(changes), &fleet.Spec.Template.Spec))
	fleet.Namespace = "bedrock"
	Must(t, p.edge1.Create(t.Context(), fleet))
	return crossplay{platform: p, t: t, fleet: fleet}
}

func (c crossplay) awaitCondition(want bool, parts ...string) {
	c.t.Helper()
	c.edge1.Await(c.fleet, func() error {
		return Condition(c.fleet.Status.Conditions, minecraftv1.ConditionBedrockReady, want, parts...)
	})
}

// ping is a new player's look at the server list.
func (c crossplay) ping(flags ...string) string {
	command := append([]string{Root("bin", "skerry"), "mc", "ping", "--bedrock", bedrockAt, "--timeout", "2s"}, flags...)
	output, _ := c.lab.Exec("client", command...).CombinedOutput() // A failure shows in it.
	return string(output)
}

func (c crossplay) awaitPing(text string) {
	c.t.Helper()
	Eventually(c.t, func() error { return Contains(c.ping(), text) })
}

// openFlow pings over one socket until the test ends, so that its flow never times out.
func (c crossplay) openFlow(internet Net) net.Conn {
	const ping = "\x01timetime\x00\xff\xff\x00\xfe\xfe\xfe\xfe\xfd\xfd\xfd\xfd\x12\x34\x56\x78clientID"
	flow, err := internet.Dial("udp", netip.MustParseAddrPort(bedrockAt))
	Must(c.t, err)
	c.t.Cleanup(func() { flow.Close() })
	go wait.UntilWithContext(c.t.Context(), func(context.Context) {
		_, _ = flow.Write([]byte(ping)) // awaitFlow notices if none arrives.
	}, time.Second)
	return flow
}

// awaitFlow reads a flow's answers, up to one from the server with this MOTD.
func (c crossplay) awaitFlow(flow net.Conn, motd string) {
	c.t.Helper()
	Must(c.t, flow.SetReadDeadline(time.Now().Add(2*time.Minute)))
	pong := make([]byte, 1500)
	for {
		size, err := flow.Read(pong)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			c.t.Fatalf("the flow has not reached the server %q", motd)
		}
		if strings.Contains(string(pong[:size]), motd) {
			return
		}
	}
}

// awaitGateway waits until the hub's gateway has so many backends for new players, and so many that drain.
func (c crossplay) awaitGateway(backends, draining int) {
	c.t.Helper()
	Eventually(c.t, func() error {
		var forwardings apinetv1.ForwardingList
		Must(c.t, c.hub.List(c.t.Context(), &forwardings))
		var got []int
		for _, forwarding := range forwardings.Items {
			if forwarding.Spec.IP == bedrockIP && forwarding.Status.ObservedGeneration == forwarding.Generation {
				got = []int{len(forwarding.Spec.Ports[0].Backends), len(forwarding.Spec.Ports[0].Draining)}
			}
		}
		return Equal(got, []int{backends, draining})
	})
}

func (c crossplay) startPlayer() *bots {
	cmd := c.lab.Exec("client", "node", "bedrock.js", bedrockIP, bedrockPort)
	commands, err := cmd.StdinPipe()
	Must(c.t, err)
	c.t.Cleanup(func() { commands.Close() })
	return &bots{t: c.t, commands: commands, answers: startScript(c.t, cmd)}
}

func aBedrockPlayerJoinsAndStays(t *testing.T, p platform) {
	edge := p.edge1
	internet := p.lab.Host(t, "client")
	newestBuild := serveGeyser(t, internet)
	namespace(t, edge, "bedrock")
	c := putCrossplay(t, p)
	c.awaitCondition(false, "NoAddress", "no AddressPool")
	pool := p.hub.Pool("bedrock", true, "cidrs: ["+bedrockIP+"]")
	c.awaitCondition(true, bedrockAt)
	Must(t, Contains(p.hub.Skerry("status"), "bedrock-crossplay", bedrockIP))
	c.awaitPing(firstMOTD)
	Must(t, Contains(c.ping("-o", "json"), `"broadcastPort": `+bedrockPort, `"max": 20`))

	player := c.startPlayer()
	player.do("join", "kai")
	edge.AwaitCounts(c.fleet, 1, 1, 1)
	first := edge.Pods("bedrock", nil)[0]
	Must(t, Contains(edge.Logs(&first), "Player connected with username kai (/203.0.113.2:", ".kai[/203.0.113.2"))
	flow := c.openFlow(internet)
	c.awaitFlow(flow, firstMOTD)

	t.Log("in a rollout, new players go to the new server, which has the same Geyser, and the old one keeps its own")
	newestBuild.Store(2)
	edge.Merge(c.fleet, `{"spec": {"template": {"spec": {"properties": {"motd": %q}}}}}`, secondMOTD)
	edge.AwaitCounts(c.fleet, 2, 1, 1)
	c.awaitGateway(1, 1)
	c.awaitPing(secondMOTD)
	for range 5 {
		Must(t, Contains(c.ping(), secondMOTD))
	}
	player.do("echo")
	Must(t, edge.Read(c.fleet))
	Must(t, Equal(c.fleet.Status.Bedrock.BedrockBuilds, minecraftv1.BedrockBuilds{Geyser: "2.9-b1", Floodgate: "2.9-b1"}))

	t.Log("the flows of a server that has gone end with it")
	player.do("leave")
	edge.AwaitGone(&first)
	c.awaitFlow(flow, secondMOTD)

	t.Log("the last server of a deleted fleet keeps its player, and takes no other")
	player.do("join", "noor")
	edge.AwaitCounts(c.fleet, 1, 1, 1)
	Must(t, edge.Delete(t.Context(), c.fleet, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	c.awaitGateway(0, 1)
	Must(t, Contains(c.ping(), "no answer"))
	player.do("echo")
	player.do("leave")
	edge.AwaitGone(c.fleet, Named[corev1.Service]("bedrock/bedrock-crossplay"))
	p.hub.Remove(pool)
}
