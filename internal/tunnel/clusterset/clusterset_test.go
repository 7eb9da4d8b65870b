package clusterset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	mcsv1 "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"skerry.dev/skerry/internal/netutil/cidr"
	"skerry.dev/skerry/internal/tunnel/globalnet"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// k3s maps the usual ranges of k3s onto a block.
func k3s(block string) globalnet.Mapping {
	return must(globalnet.Layout(must(cidr.Parse("10.42.0.0/16,10.43.0.0/16")), must(cidr.Parse(block))))
}

var mappings = map[string]globalnet.Mapping{"a": k3s("242.0.0.0/15"), "b": k3s("242.2.0.0/15"), "c": k3s("242.4.0.0/15")}

// exported takes a pod as its address, and after a space "terminating" or "stopped" if it is not ready.
func exported(cluster, name, clusterIP string, since int64, pods ...string) []discoveryv1.EndpointSlice {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec: corev1.ServiceSpec{
			ClusterIP:  clusterIP,
			ClusterIPs: []string{clusterIP},
			IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol},
			Ports:      []corev1.ServicePort{{Name: "game", Protocol: corev1.ProtocolTCP, Port: 80}},
		},
	}
	own := discoveryv1.EndpointSlice{
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: ptr.To("game"), Port: ptr.To[int32](8080)}},
	}
	for i, pod := range pods {
		address, state, _ := strings.Cut(pod, " ")
		endpoint := discoveryv1.Endpoint{Addresses: []string{address}, Hostname: ptr.To(fmt.Sprint("pod-", i))}
		if state != "" {
			endpoint.Conditions = discoveryv1.EndpointConditions{Ready: new(false), Serving: new(state == "terminating"), Terminating: new(true)}
		}
		own.Endpoints = append(own.Endpoints, endpoint)
	}
	export := Export{Since: time.Unix(since, 0), Service: service, Slices: []discoveryv1.EndpointSlice{own}}
	var records []discoveryv1.EndpointSlice
	for _, record := range export.Records(cluster, mappings[cluster]) {
		records = append(records, *record)
	}
	return records
}

// seenFromA has b connected, and c not.
func seenFromA(records ...[]discoveryv1.EndpointSlice) Catalog {
	members := map[string]Member{
		"b": {Subnets: mappings["b"].Subnets(), Connected: true},
		"c": {Subnets: mappings["c"].Subnets()},
	}
	return NewCatalog(slices.Concat(records...), members, "a", mappings["a"])
}

func TestAnswers(t *testing.T) {
	forged := exported("b", "forged", "10.43.0.1", 1, "10.42.0.1")
	forged[0].Endpoints[0].Addresses = []string{"192.168.1.1", "242.4.0.1"}
	var resolver Resolver
	resolver.Serve(seenFromA(
		exported("a", "web", "10.43.0.5", 1, "10.42.0.1"),
		exported("b", "web", "10.43.0.6", 1, "10.42.0.1"),
		exported("a", "ill", "10.43.0.7", 1),
		exported("b", "ill", "10.43.0.8", 1, "10.42.0.1"),
		exported("c", "ill", "10.43.0.9", 1, "10.42.0.1"),
		exported("a", "mixed", "10.43.0.3", 2, "10.42.0.1"),
		exported("b", "mixed", "None", 1, "10.42.0.1"),
		exported("c", "away", "10.43.0.2", 1, "10.42.0.1"),
		forged,
		exported("a", "moving", "10.43.0.10", 1, "10.42.0.1 terminating"),
		exported("b", "moving", "10.43.0.11", 1, "10.42.0.1"),
		exported("a", "last", "10.43.0.12", 1, "10.42.0.1 stopped"),
		exported("b", "last", "10.43.0.13", 1, "10.42.0.1 terminating"),
		exported("c", "last", "10.43.0.14", 1, "10.42.0.1"),
		exported("a", "rolling", "None", 1, "10.42.0.1 terminating"),
		exported("b", "rolling", "None", 1, "10.42.0.1 terminating", "10.42.0.2"),
		exported("b", "ending", "None", 1, "10.42.0.1 terminating", "10.42.0.2 stopped"),
		exported("a", "db", "None", 1, "10.42.0.1", "192.168.1.10"),
		exported("b", "db", "None", 1, "10.42.0.1"),
		exported("c", "db", "None", 1, "10.42.0.1"),
	))
	tests := map[string]string{
		"A web":              "10.43.0.5",
		"A WEB":              "10.43.0.5",
		"A b.web":            "242.3.0.6",
		"AAAA web":           "",
		"A c.web":            "NXDOMAIN",
		"A none":             "NXDOMAIN",
		"A x.b.web":          "NXDOMAIN",
		"A ill":              "242.3.0.8",
		"A a.ill":            "10.43.0.7",
		"A away":             "",
		"A c.away":           "242.5.0.2",
		"A forged":           "",
		"A moving":           "242.3.0.11",
		"A last":             "242.3.0.13",
		"A rolling":          "242.2.0.2",
		"A b.rolling":        "242.2.0.2",
		"A ending":           "242.2.0.1",
		"A mixed":            "10.43.0.3",
		"A db":               "10.42.0.1,242.2.0.1",
		"A pod-0.b.db":       "242.2.0.1",
		"A pod-1.a.db":       "NXDOMAIN",
		"SRV _game._tcp.web": "0 1 80 a.web.shop.svc.clusterset.local.",
		"SRV _game._udp.web": "",
		"SRV b.db":           "0 1 8080 pod-0.b.db.shop.svc.clusterset.local.",
	}
	for asked, want := range tests {
		kind, name, _ := strings.Cut(asked, " ")
		reply := resolver.Answer((&dns.Msg{}).SetQuestion(name+".shop.svc."+Zone, dns.StringToType[kind]))
		var got []string
		for _, record := range reply.Answer {
			got = append(got, strings.TrimPrefix(record.String(), record.Header().String()))
		}
		slices.Sort(got)
		if reply.Rcode != dns.RcodeSuccess {
			got = append(got, dns.RcodeToString[reply.Rcode])
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s: got %q, want %q", asked, got, want)
		}
	}
	if reply := resolver.Answer((&dns.Msg{}).SetQuestion("example.com.", dns.TypeA)); reply.Rcode != dns.RcodeRefused {
		t.Errorf("a name outside the zone got %s", reply)
	}
}

func TestTheOldestExportSettlesAConflict(t *testing.T) {
	catalog := seenFromA(exported("a", "web", "10.43.0.5", 2, "10.42.0.1"), exported("b", "web", "None", 1, "10.42.0.1"))
	service := catalog[types.NamespacedName{Namespace: "shop", Name: "web"}]
	spec, clusters := service.Import()
	if spec.Type != mcsv1.Headless || len(clusters) != 2 || service.Conflict().Reason != "TypeConflict" {
		t.Errorf("got %+v on %v, with %+v", spec, clusters, service.Conflict())
	}
}

// With other names, an update would replace every record at the broker.
func TestTheNamesOfRecordsStay(t *testing.T) {
	const want = "web-f737d036a5ed.a"
	if got := exported("a", "web", "10.43.0.5", 1)[0].Name; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALargeServiceKeepsEveryPod(t *testing.T) {
	var pods []string
	for i := range 2500 {
		pods = append(pods, fmt.Sprintf("10.42.%d.%d", i/250, i%250))
	}
	records := exported("b", "db", "None", 1, pods...)
	answers, _ := seenFromA(records).lookUp(dns.Question{Name: "db.shop.svc." + Zone, Qtype: dns.TypeA})
	if len(records) != 3 || len(answers) != len(pods) {
		t.Errorf("got %d records with %d addresses", len(records), len(answers))
	}
}
