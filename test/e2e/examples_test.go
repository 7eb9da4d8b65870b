//go:build e2e

package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	. "skerry.dev/skerry/test/labtest"
)

// exampleChecks has the examples that use an itzg image, by their path in examples/.
var exampleChecks = map[string]func(example){
	"survival.yaml":      example.survival,
	"minigame.yaml":      example.minigame,
	"velocity.yaml":      example.velocity,
	"packs/network.yaml": example.networkPack,
}

// examplesWithStories need several clusters, and so run in stories of their own.
var examplesWithStories = []string{"network.yaml", "bedrock.yaml"}

// namesItzgImage finds an image by its name, or by the short form: a game needs eula, and a proxy its type.
var namesItzgImage = regexp.MustCompile(`(?i)itzg/|\beula:|\btype: *"?(velocity|bungeecord|waterfall)`)

func TestEveryExampleWithAnItzgImageIsRun(t *testing.T) {
	examples := os.DirFS(Root("examples"))
	found := sets.New[string]()
	Must(t, fs.WalkDir(examples, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(examples, path)
		// A pack's files count for its instance, which is beside its folder.
		if parts := strings.Split(path, "/"); parts[0] == "packs" && len(parts) > 2 {
			path = "packs/" + parts[1] + ".yaml"
		}
		if namesItzgImage.Match(content) {
			found.Insert(path)
		}
		return err
	}))
	run := sets.KeySet(exampleChecks).Insert(examplesWithStories...)
	Must(t, Equal(sets.List(found), sets.List(run)))
}

// example is one file of examples/, applied as it is to a namespace at the restricted level.
type example struct {
	t         *testing.T
	edge      *Cluster
	bots      *bots
	file      string
	namespace string
}

func TestSlowTheExamplesRunOnTheStandIns(t *testing.T) {
	lab := Start(t, "--nodes", "real", "--no-example", "--edges", "edge", "--load", buildStandIns(t))
	for _, file := range slices.Sorted(maps.Keys(exampleChecks)) {
		name := strings.ReplaceAll(strings.TrimSuffix(file, ".yaml"), "/", "-")
		t.Run(name, func(t *testing.T) {
			edge := lab.Cluster(t, "edge")
			restrictedNamespace(t, edge, name)
			exampleChecks[file](example{t: t, edge: edge, bots: startBots(t, lab, edge), file: file, namespace: name})
		})
	}
}

func (e example) apply() {
	e.t.Helper()
	kubectl := Root("bin", "tools", "kubectl", "bin", "kubectl")
	file := Root("examples", e.file)
	args := []string{"--kubeconfig", e.edge.Kubeconfig, "--cache-dir", e.t.TempDir(), "-n", e.namespace, "apply", "-f", file}
	// Discovery lags behind a pack's new kind.
	Eventually(e.t, func() error {
		output, err := exec.CommandContext(e.t.Context(), kubectl, args...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}

// awaitServers waits until the namespace has so many servers or more, all Ready, and checks that no container has crashed on the way.
func (e example) awaitServers(count int) {
	e.t.Helper()
	Eventually(e.t, func() error {
		servers := e.edge.Servers(e.namespace)
		for _, server := range servers {
			if err := Condition(server.Status.Conditions, "Ready", true); err != nil {
				return fmt.Errorf("%s: %w", server.Name, err)
			}
		}
		return Equal(min(len(servers), count), count)
	})
	for _, pod := range e.edge.Pods(e.namespace, nil) {
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			Must(e.t, Equal(container.RestartCount, 0))
		}
	}
}

// awaitRefusal waits until a bot gets as far as the program that checks accounts. No example lets a player in without one.
func (e example) awaitRefusal(host, reason string) {
	e.t.Helper()
	Eventually(e.t, func() error {
		_, err := e.bots.try("join", host, "alex")
		return Contains(fmt.Sprint(err), reason)
	})
}

func (e example) awaitJoin(host string) {
	e.t.Helper()
	Eventually(e.t, func() error {
		_, err := e.bots.try("join", host, "alex")
		return err
	})
}

func (e example) survival() {
	const host = "survival.example.com"
	e.apply()
	e.awaitServers(1)
	e.awaitRefusal(host, unverified)
	Must(e.t, Contains(e.edge.Skerry("mc", "ping", routerAddress(e.edge), "--hostname", host), "Our world", "0/10"))

	e.t.Log("in offline mode, a bot plays while the example's backup runs")
	server := Named[minecraftv1.MinecraftServer](e.namespace + "/survival")
	e.edge.Merge(server, `{"spec": {"properties": {"online-mode": "false"}}}`)
	// A restart waits for those who are logging in, so the bot stays away until it is over.
	firstRun := server.Status.Run
	e.edge.Await(server, func() error { return Equal(server.Status.Run != firstRun && server.Status.Ready, true) })
	e.awaitJoin(host)
	e.bots.do("build", "alex")
	e.edge.Skerry("mc", "-n", e.namespace, "backup", "survival", "--name", "survival-nightly")
	e.bots.checkPlaying(1)
	e.bots.do("leave")
}

func (e example) minigame() {
	e.apply()
	e.edge.AwaitReady(Named[minecraftv1.MinecraftServerClaim](e.namespace+"/match-1"), true)
	e.awaitServers(3)
	e.awaitRefusal("match-1.example.com", unverified)
}

const proxyUnverified = "You are not logged into your Minecraft account"

func (e example) velocity() {
	const host = "network.example.com"
	e.apply()
	e.awaitServers(5)
	e.awaitRefusal(host, proxyUnverified)

	e.t.Log("with the proxy in offline mode, a bot reaches both backends")
	e.edge.Merge(Named[minecraftv1.MinecraftDeployment](e.namespace+"/proxy"),
		`{"spec": {"template": {"spec": {"files": [{"path": "velocity.toml", "text": "online-mode = false"}]}}}}`)
	e.awaitJoin(host)
	e.bots.do("where", "alex", "Paper on lobby-")
	e.bots.do("say", "alex", "/server world-1")
	e.bots.do("where", "alex", "Paper on world-1")
	e.bots.checkPlaying(1)
	e.bots.do("leave")
}

func (e example) networkPack() {
	pack := e.edge.CreatePack(Root("examples", "packs", "network"), "--grant", e.namespace)
	e.edge.AwaitReady(pack.ResourcePack, true)
	e.apply()
	instance := Named[unstructured.Unstructured](e.namespace + "/friends")
	instance.SetGroupVersionKind(pack.Spec.Kind.GroupVersionKind())
	e.edge.AwaitInstance(instance, true)
	e.awaitServers(6)
	e.awaitRefusal("play.example.com", proxyUnverified)
}
