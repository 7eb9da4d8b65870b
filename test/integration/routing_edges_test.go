package integration

import (
	"fmt"
	"testing"

	"skerry.dev/skerry/internal/fleet/streamroute"
	"skerry.dev/skerry/internal/minecraft/stream"
	. "skerry.dev/skerry/test/labtest"
)

func TestTheHubsRouterLeadsToAnEdgeOnLoopback(t *testing.T) {
	f := shared(t)
	federateNamespace(f.hub, f.ns, onEdge2)
	set := federate(f.hub, "MinecraftStatefulSet", f.ns+"/isle",
		fmt.Sprintf(`{placement: %s, template: {spec: {domain: %s, template: {spec: {%s}}}}}`, onEdge2, f.ns, lobbyPod))
	Join(t, f.hub.Router, "isle-1."+f.ns, "alex").Leave()
	f.hub.Remove(set)

	// Nothing waits for this stream, and the router that is dialled says so.
	for _, c := range []*Cluster{f.hub, f.edge2} {
		routers, err := streamroute.FromOutside(t.Context(), c, "")
		Must(t, err)
		key := stream.NewKey()
		_, err = stream.Dial(t.Context(), routers, stream.Hello{Namespace: f.ns, ID: "none"}, key, key.Public())
		Must(t, Contains(fmt.Sprint(err), "knows no command or move"))
	}
}
