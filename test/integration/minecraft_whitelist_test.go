package integration

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "skerry.dev/skerry/test/labtest"
)

func TestANameAddedOnTheHubGetsInOnBothEdges(t *testing.T) {
	f := shared(t)
	edges := []*Cluster{f.edge1, f.edge2}
	federateNamespace(f.hub, f.ns, onEdges)
	const spec = `{placement: %s, template: {spec: {hostnames: [%s], template: {spec: {whitelist: [%s], %s}}}}}`
	federate(f.hub, "MinecraftDeployment", f.ns+"/lobby", fmt.Sprintf(spec, onEdges, f.ns, "alex", lobbyPod))
	var players []*Player
	for _, edge := range edges {
		players = append(players, Join(t, edge.Router, f.ns, "alex"))
		_, err := Login(t, edge.Router, f.ns, "steve")
		Must(t, Contains(fmt.Sprint(err), "not white-listed"))
	}

	began := time.Now()
	fleet := federate(f.hub, "MinecraftDeployment", f.ns+"/lobby", fmt.Sprintf(spec, onEdges, f.ns, "alex, Steve", lobbyPod))
	for _, edge := range edges {
		Join(t, edge.Router, f.ns, "steve").Leave()
	}
	t.Logf("the name got in on both edges %s after the edit", time.Since(began).Round(time.Millisecond))
	for i, edge := range edges {
		Must(t, players[i].Connected())
		Must(t, Equal(len(edge.Servers(f.ns)), 1))
		players[i].Leave()
	}

	t.Log("deleting the last name is refused, and openToAll reaches both edges")
	const edit = `{"spec": {"template": {"spec": {"template": {"spec": {"whitelist": null%s}}}}}}`
	refusal := f.hub.Patch(t.Context(), fleet, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, edit, "")))
	Must(t, Contains(fmt.Sprint(refusal), "openToAll: true"))
	f.hub.Merge(fleet, edit, `, "openToAll": true`)
	for _, edge := range edges {
		Join(t, edge.Router, f.ns, "anyone").Leave()
	}
	f.hub.Remove(fleet)
}
