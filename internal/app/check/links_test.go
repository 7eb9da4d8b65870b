package check

import (
	"testing"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/app/overview"
)

func TestOnlyAnAnsweredProbeShowsThatUDPPasses(t *testing.T) {
	connected := fleetv1.Link{Cluster: "hub", Connected: true, Message: "direct"}
	silent := fleetv1.Link{Cluster: "hub", Message: fleetv1.LinkSilent}
	narrow := fleetv1.Link{Cluster: "hub", Connected: true, Message: "direct, but " + fleetv1.LinkNarrow}
	waiting := fleetv1.Link{Cluster: "hub", Message: "waiting for the first probe"}
	tests := []struct {
		link  fleetv1.Link
		ready bool
		want  Status
	}{
		{connected, true, OK},
		{connected, false, Unchecked},
		{silent, true, Warning},
		{narrow, true, Warning},
		{waiting, true, Unchecked},
	}
	for _, test := range tests {
		edge := &overview.Overview{Role: fleetv1.RoleEdge, State: overview.State{Ready: test.ready}, Links: []fleetv1.Link{test.link}}
		if got := judgeLinks(edge); len(got) != 1 || got[0].Status != test.want {
			t.Errorf("%+v gives %+v", test, got)
		}
	}
}
