package overview

import (
	"io"
	"strings"
	"testing"

	apinetv1 "skerry.dev/skerry/api/apinet/v1alpha1"
	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	"skerry.dev/skerry/internal/fleet/kubefed"
)

func sampleHub() *Overview {
	ready := State{Ready: true, Message: "all is well"}
	return &Overview{
		Role:     fleetv1.RoleHub,
		Name:     "hub",
		State:    ready,
		Players:  1,
		Clusters: []Cluster{{Name: "shop", Role: fleetv1.RoleEdge, State: ready, Players: 1}},
		Links:    []fleetv1.Link{{Cluster: "shop", Connected: true, Latency: "2ms"}},
		Addresses: []Address{{
			Cluster:   "shop",
			Kind:      "Service",
			Namespace: "games",
			Name:      "web",
			IPs:       []apinetv1.IP{"203.0.113.1", "2001:db8::1"},
			State:     ready,
		}},
		Federated: []Workload{{
			Kind:      "FederatedConfigMap",
			Namespace: "games",
			Name:      "settings",
			State:     State{Reason: fleetv1.ReasonCheckClusters, Message: "see the clusters"},
			Copies:    []Workload{{Name: "shop", State: State{Reason: "Refused", Message: "two\nlines"}}},
		}},
	}
}

func TestTablesLeaveOutEmptySectionsAndGiveEachCauseOnce(t *testing.T) {
	const want = `hub (hub): all is well
Players: 1

CLUSTER   ROLE   KUBERNETES   PLAYERS   STATE
shop      edge   -            1         Ready

TUNNEL TO   SUBNETS   LATENCY   STATE
shop        -         2ms       Connected

PUBLIC ADDRESS            FOR                 KIND      STATE
203.0.113.1 2001:db8::1   games/web on shop   Service   Ready

FEDERATED        KIND        PLAYERS   STATE
games/settings   ConfigMap   -         Not ready
  on shop                    -         Refused: two lines
`
	var got strings.Builder
	if err := sampleHub().Print(&got); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, got.String())
	}
}

func TestEachWorldHasALineWithItsHomeAndItsMove(t *testing.T) {
	o := sampleHub()
	o.Federated[0].Worlds = []kubefed.WorldStatus{
		{Server: "a-1", Cluster: "shop", Move: &kubefed.MoveStatus{From: "shop", To: "home", Phase: "Copying", Copied: 1, Total: 4}},
		{Server: "a-2", Cluster: "home", LeftBehind: []kubefed.LeftBehindStatus{{Cluster: "shop"}}},
	}
	for _, write := range []func(io.Writer) error{o.Print, o.Tree} {
		var got strings.Builder
		if err := write(&got); err != nil {
			t.Fatal(err)
		}
		words := strings.Join(strings.Fields(got.String()), " ")
		for _, want := range []string{"world a-1 On shop, moving from shop to home: Copying, 25%", "world a-2 On home; left behind on shop"} {
			if !strings.Contains(words, want) {
				t.Errorf("%q is missing from\n%s", want, got.String())
			}
		}
	}
}

func TestTheTreePutsLinksAndAddressesUnderTheirCluster(t *testing.T) {
	const want = `hub (hub)  Ready, 1 player
├─ clusters
│  └─ shop  Ready, 1 player
│     ├─ tunnel to shop  Connected, 2ms
│     └─ Service games/web  Ready, 203.0.113.1 2001:db8::1
└─ federated
   └─ ConfigMap games/settings  Not ready
      └─ shop  Refused: two lines
`
	var got strings.Builder
	if err := sampleHub().Tree(&got); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, got.String())
	}
}
