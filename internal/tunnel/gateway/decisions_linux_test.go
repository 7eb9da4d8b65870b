package gateway

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcsv1 "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	fleetv1 "skerry.dev/skerry/api/fleet/v1alpha1"
	subv1 "skerry.dev/skerry/api/submariner/v1"
	operatorv1 "skerry.dev/skerry/api/submariner/v1alpha1"
	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/ranges"
	"skerry.dev/skerry/internal/tunnel/wire"
)

func node(name, podCIDR string, labels labels.Set) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.NodeSpec{PodCIDRs: strings.Fields(podCIDR)},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.168.1.10"}}},
	}
}

func prefixes(text string) []netip.Prefix {
	parsed, err := cidr.Parse(text)
	utilruntime.Must(err)
	return parsed
}

func viewOf(cluster, pods, services string, nodes ...corev1.Node) *view {
	return &view{
		resource: &operatorv1.Submariner{
			ObjectMeta: metav1.ObjectMeta{Annotations: labels.Set{fleetv1.HubAnnotation: "hub"}},
			Spec:       operatorv1.SubmarinerSpec{ClusterID: cluster, BrokerK8sAPIServer: "hub.example.com:6443"},
		},
		nodes:    nodes,
		self:     &nodes[0],
		pods:     prefixes(pods),
		services: prefixes(services),
	}
}

func announced(t *testing.T, cluster, pods, services string) subv1.Endpoint {
	t.Helper()
	v := viewOf(cluster, pods, services, node("n", "", nil))
	mapping, err := v.mapping()
	if err != nil {
		t.Fatal(err)
	}
	endpoint := subv1.Endpoint{Spec: v.endpoint(mapping)}
	endpoint.Spec.BackendConfig[claimKey] = wire.NewIdentity([]byte(cluster), "n").Claim(cluster)
	return endpoint
}

func TestPodRangesAreWidenedAsFarAsIsSafe(t *testing.T) {
	nodes := []corev1.Node{node("a", "10.42.0.0/24 fd00:42:0:1::/64", nil), node("b", "10.42.1.0/24", nil)}
	tests := map[string]string{
		"10.43.0.0/16":  "10.42.0.0/16,fd00:42::/56",
		"10.42.16.0/20": "10.42.0.0/20,fd00:42::/56",
	}
	for others, want := range tests {
		if got := cidr.Join(ranges.Widen(ranges.OfNodes(nodes), prefixes(others))); got != want {
			t.Errorf("beside %s: got %s, want %s", others, got, want)
		}
	}
}

func TestWhichNodesMayBeActive(t *testing.T) {
	plain := node("plain", "", nil)
	labelled := node("labelled", "", labels.Set{subv1.GatewayLabel: "true"})
	control := node("control", "", labels.Set{"node-role.kubernetes.io/control-plane": ""})
	refusing := node("refusing", "", labels.Set{subv1.GatewayLabel: "false"})
	public := node("public", "", nil)
	public.Annotations = labels.Set{subv1.PublicIPAnnotation: "api:example.com, IPv4:203.0.113.1"}
	tests := []struct {
		cluster string
		nodes   []corev1.Node
		want    string
	}{
		{"edge", []corev1.Node{plain, control, public, refusing}, "plain control public"},
		{"edge", []corev1.Node{plain, labelled}, "labelled"},
		{"hub", []corev1.Node{plain, control}, "control"},
		{"hub", []corev1.Node{plain, control, public}, "public"},
		{"hub", []corev1.Node{labelled, control, public}, "labelled"},
	}
	for _, test := range tests {
		var got []string
		v := viewOf(test.cluster, "", "", test.nodes...)
		for _, self := range test.nodes {
			v.self = &self
			if v.eligible() {
				got = append(got, self.Name)
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("on %s: got %v, want %s", test.cluster, got, test.want)
		}
	}
}

func TestWhatAPeerAnnouncesIsChecked(t *testing.T) {
	hub := announced(t, "hub", "192.168.0.0/16", "10.2.0.0/16")
	thief := announced(t, "thief", "10.3.0.0/16", "10.4.0.0/16")
	thief.Spec.BackendConfig[claimKey] = hub.Spec.BackendConfig[claimKey]
	prober := announced(t, "prober", "10.5.0.0/16", "10.6.0.0/16")
	prober.Spec.BackendConfig[probesKey] = hub.Spec.BackendConfig[probesKey]
	overlapping := announced(t, "overlapping", "10.42.0.0/16", "10.7.0.0/16")
	v := viewOf("edge", "10.42.0.0/16", "10.43.0.0/16", node("n", "", nil))
	v.endpoints.Items = []subv1.Endpoint{hub, thief, prober, overlapping}

	peers := v.peers()
	usable := usablePeers(peers)
	if len(usable) != 1 || !slices.Equal(usable[0].Candidates, []string{"hub.example.com:4500"}) {
		t.Errorf("only the hub should be linked, at its name: %+v", peers)
	}
	remote := v.plan(peers, prefixes("192.168.1.0/24"), nil, 1420).Remote
	_, takesOwn := cidr.Overlap(remote, prefixes("192.168.1.0/24,10.42.0.0/16"))
	if takesOwn || !cidr.Holds(remote, netip.MustParseAddr("192.168.2.1")) {
		t.Errorf("the home network and the pods should stay out of the tunnel, and no more: %v", remote)
	}
}

func TestARecordCannotJoinALocalService(t *testing.T) {
	record := &discoveryv1.EndpointSlice{}
	record.Labels = labels.Set{discoveryv1.LabelServiceName: "skerry-clusterset-dns", mcsv1.LabelSourceCluster: "b"}
	if got := strippedCopy(record, "engine").GetLabels(); !maps.Equal(got, labels.Set{mcsv1.LabelSourceCluster: "b"}) {
		t.Errorf("got %v", got)
	}
}

func TestThePlanHoldsOnlyWhatIsKnownAndUsable(t *testing.T) {
	v := viewOf("edge", "192.168.128.0/17", "10.43.0.0/16", node("n", "192.168.128.0/24", nil))
	v.guessed = true
	v.networks = prefixes("10.1.128.0/17")
	v.endpoints.Items = []subv1.Endpoint{announced(t, "hub", "10.1.0.0/16,fd00:1::/56", "10.2.0.0/16")}

	plan := v.plan(v.peers(), nil, nil, 1420)
	if cidr.Join(plan.Pods) != "192.168.128.0/24" || cidr.Join(plan.Remote) != "10.1.0.0/17,10.2.0.0/16" {
		t.Errorf("got the pods %v, and %v beyond the tunnel", plan.Pods, plan.Remote)
	}
}

func TestOneMemberPastItsLimitCostsTheOthersNothing(t *testing.T) {
	huge := announced(t, "huge", "10.1.0.0/16", "10.2.0.0/16")
	huge.Spec.Hostname = strings.Repeat("x", maxRecordBytes)
	fair := announced(t, "fair", "10.3.0.0/16", "10.4.0.0/16")
	records := []client.Object{&huge, &fair}
	for i := range 2 * maxRecords {
		records = append(records, &discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Labels: labels.Set{mcsv1.LabelSourceCluster: "huge"}},
		})
	}
	if kept := dropOverQuota(records); len(kept) != maxRecords+1 || kept[0] != &fair {
		t.Errorf("got %d records, starting with %v", len(kept), kept[0])
	}
}

func TestASettledTunnelCausesNoWrites(t *testing.T) {
	link := func(message, average string) subv1.GatewayStatus {
		connection := subv1.Connection{StatusMessage: message, LatencyRTT: &subv1.LatencyRTT{Average: average}}
		return subv1.GatewayStatus{Connections: []subv1.Connection{connection}}
	}
	tests := []struct {
		name       string
		next       subv1.GatewayStatus
		writtenAgo time.Duration
		want       bool
	}{
		{"a little slower", link("direct", "21ms"), time.Hour, false},
		{"much slower", link("direct", "40ms"), time.Hour, true},
		{"much slower, just after a write", link("direct", "40ms"), 0, false},
		{"another path, just after a write", link("through the hub", "20ms"), 0, true},
	}
	for _, test := range tests {
		g := &Gateway{latencyWritten: time.Now().Add(-test.writtenAgo)}
		if got := g.isWorthWriting(link("direct", "20ms"), test.next); got != test.want {
			t.Errorf("%s: got %t", test.name, got)
		}
	}
}
