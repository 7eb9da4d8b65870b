package integration

import (
	"fmt"
	"testing"
	"time"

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
	f.hub.Remove(fleet)
}
