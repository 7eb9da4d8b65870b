package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/fleet/federation"
	"skerry.dev/skerry/internal/kube/apply"
	. "skerry.dev/skerry/test/labtest"
)

// mc returns the arguments of a "skerry mc" command in the test's namespace.
func (f fixture) mc(args ...string) []string { return append([]string{"-n", f.ns, "mc"}, args...) }

// placedOn returns the clusters that a federated object lists.
func placedOn(t *testing.T, hub *Cluster, obj *unstructured.Unstructured) string {
	t.Helper()
	Must(t, hub.Read(obj))
	decoded, err := federation.Decode(obj)
	Must(t, err)
	var names []string
	for _, cluster := range decoded.Spec.Placement.Clusters {
		names = append(names, cluster.Name)
	}
	return strings.Join(names, ",")
}

func leftVolumes(t *testing.T, f fixture, c *Cluster) (volumes []minecraftv1.LeftVolume) {
	t.Helper()
	Must(t, json.Unmarshal([]byte(c.Skerry(f.mc("volumes", "-o", "json")...)), &volumes))
	return volumes
}

func TestATenantMovesAWorldAndReleasesWhatIsLeft(t *testing.T) {
	f := shared(t)
	federateNamespace(f.hub, f.ns, onEdges)
	tenant := f.hub.Tenant(f.ns)
	example, err := os.ReadFile(Root("examples", "meadow.yaml"))
	Must(t, err)
	tenant.ApplyYAML("%s", strings.NewReplacer("games", f.ns, "meadow.localhost", f.ns).Replace(string(example)))
	meadow := Federated("MinecraftServer", f.ns+"/meadow")
	f.hub.AwaitFederated(meadow, true, on{"edge-1": ""})
	f.hub.AwaitHome(meadow, "meadow", "edge-1")
	f.build("meadow", "gold_block")

	t.Log("a move that cannot be changes nothing")
	stillRuns := f.edge1.Pin(Named[corev1.Pod](f.ns + "/meadow"))
	tenant.Refuses("no cluster named edge-9", f.mc("move", "meadow", "--to", "edge-9")...)
	tenant.Refuses("does not allow hub", f.mc("move", "meadow", "--to", "hub")...)
	tenant.Refuses("no number of bytes", f.mc("move", "meadow", "--to", "edge-2", "--rate", "5m")...)
	tenant.Refuses("no move to cancel", f.mc("move", "meadow", "--cancel")...)
	tenant.Refuses("which is reachable", f.mc("recover", "meadow", "--to", "edge-2", "--yes")...)
	for _, args := range [][]string{{"move", "meadow", "--to", "edge-2"}, {"recover", "meadow", "--to", "edge-2"}, {"volumes"}} {
		tenant.Refuses("forbidden", append([]string{"-n", "default", "mc"}, args...)...)
	}
	Must(t, Equal(placedOn(t, f.hub, meadow), "edge-1"))
	stillRuns()

	Must(t, Equal(tenant.Skerry(f.mc("move", "meadow", "--to", "edge-2")...), "meadow is on edge-2\n"))
	Must(t, f.finds("meadow", "gold_block"))
	f.hub.AwaitCommandEvent(f.ns, "FederatedMinecraftServer/meadow", ":tenant ran", "move meadow --to edge-2")

	t.Log("the old volume is listed, also once the server is gone, and is deleted only with consent")
	f.hub.AwaitFederated(meadow, true, on{"edge-2": ""})
	Must(t, Contains(f.hub.Skerry("status", "-n", f.ns), "world meadow", "On edge-2; left behind on edge-1"))
	tenant.Remove(meadow)
	f.hub.AwaitGone(meadow)
	Must(t, Contains(strings.Join(strings.Fields(tenant.Skerry(f.mc("volumes")...)), " "), "meadow edge-1 data-meadow 1", "stopped"))
	onTheEdge := minecraftv1.LeftVolume{Server: "meadow", Claims: []string{"data-meadow"}, Epoch: 1, Stopped: true}
	Must(t, Equal(leftVolumes(t, f, f.edge1), []minecraftv1.LeftVolume{onTheEdge}))
	claim := Named[corev1.PersistentVolumeClaim](f.ns + "/data-meadow")
	homeIsKept := f.edge2.Pin(claim.DeepCopy())
	tenant.Refuses("not confirmed", f.mc("volumes", "meadow", "--release")...)
	tenant.Refuses("no such volume", f.mc("volumes", "meadow", "--cluster", "edge-2", "--release", "--yes")...)
	Must(t, f.edge1.Read(claim))
	tenant.Skerry(f.mc("volumes", "meadow", "--release", "--yes")...)
	Must(t, f.edge1.Gone(claim))
	Must(t, Equal(len(leftVolumes(t, f, tenant)), 0))
	homeIsKept()
}

func TestEveryExampleForAnEdgeCanBeFederated(t *testing.T) {
	f := shared(t)
	makeNamespace(f.hub, f.ns)
	files, err := filepath.Glob(Root("examples", "*.yaml"))
	Must(t, err)
	accepted := map[string]int{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		Must(t, err)
		if strings.Contains(string(content), "Apply this on the hub") {
			continue
		}
		stdout, advice, err := f.hub.TrySkerry("federate", "-f", file, "-n", f.ns, "--clusters", "edge-1")
		Must(t, err)
		Must(t, Equal(advice, ""))
		objects, err := apply.Decode(strings.NewReader(stdout))
		Must(t, err)
		for _, obj := range objects {
			Must(t, f.hub.Create(t.Context(), obj, client.DryRunAll))
			accepted[filepath.Base(file)]++
		}
	}
	Must(t, Equal(accepted["survival.yaml"], 3))
	Must(t, Equal(accepted["game-server.yaml"], 3))
}
