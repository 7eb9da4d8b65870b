package backends

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/hostnames"
	"skerry.dev/skerry/internal/minecraft/mcproto"
)

const paper = minecraftv1.ModePaperVelocity

func named(name, role string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "games", Name: name, Labels: map[string]string{"role": role}}
}

func server(name, role string, mode minecraftv1.ConfigurationMode) *minecraftv1.MinecraftServer {
	return &minecraftv1.MinecraftServer{ObjectMeta: named(name, role), Spec: minecraftv1.MinecraftServerSpec{ConfigurationMode: mode}}
}

func shared(name, role string, proxyClusters ...string) minecraftv1.SharedBackend {
	spec := minecraftv1.SharedBackendSpec{Labels: named(name, role).Labels, ConfigurationMode: paper, ProxyClusters: proxyClusters}
	return minecraftv1.SharedBackend{ObjectMeta: named(name, ""), Spec: spec}
}

func withRole(role string) metav1.LabelSelector {
	return metav1.LabelSelector{MatchLabels: named("", role).Labels}
}

func TestAProxysList(t *testing.T) {
	fleet := &minecraftv1.MinecraftDeployment{ObjectMeta: named("lobby", "lobby")}
	fleet.Spec.Template.Spec.ConfigurationMode = paper
	set := &minecraftv1.MinecraftStatefulSet{ObjectMeta: named("plots", "world")}
	set.Spec.Template = fleet.Spec.Template
	set.Spec.Share = &minecraftv1.Share{Members: []minecraftv1.SharedMember{{Ordinal: 2}}}
	match := &minecraftv1.MinecraftServerClaim{ObjectMeta: named("match", "")}
	claimed := server("lobby-x", "lobby", paper)
	claimed.Labels[minecraftv1.ServerSetLabel] = "lobby-1"
	claimed.Status.Claim = new(match.Reference())
	proxy := server("proxy", "", "")
	proxy.Spec.Type = "VELOCITY"
	proxy.Spec.Backends = []minecraftv1.BackendGroup{
		{Selector: withRole("world"), Fallback: true, ForcedHosts: []minecraftv1.Hostname{"Plots.example.com."}},
		{Selector: withRole("lobby"), Fallback: true},
		{Selector: withRole("none"), ForcedHosts: []minecraftv1.Hostname{"none.example.com"}},
		{Selector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "role", Operator: "Near"}}}},
		{},
	}
	workloads := []hostnames.Workload{
		fleet, set, match, claimed, proxy, &minecraftv1.MinecraftServerClaim{ObjectMeta: named("waiting", "")},
		server("lobby", "", paper), server("try", "", paper), server("spigot", "", minecraftv1.ModeSpigotBungeeCord),
	}
	sharedBackends := []minecraftv1.SharedBackend{shared("plots-1", "world", "here"), shared("theirs", "world", "there")}

	list := Inventories("here", workloads, sharedBackends)["games"].ListFor(&proxy.Spec)
	got := []any{list.Names(), list.Fallback, list.ForcedHosts, list.Entries["match"].Local.Has(claimed)}
	want := []any{
		[]string{"lobby", "match", "plots-1", "plots-2"},
		[]string{"plots-1", "plots-2", "lobby"},
		map[string][]string{"plots.example.com": {"plots-1", "plots-2"}},
		true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	reasons := []string{
		"lobby with the MinecraftDeployment",
		"spigot needs the configurationMode PAPER_VELOCITY",
		"try has a name",
		"backends[3]",
	}
	if !slices.EqualFunc(list.PassedOver, reasons, strings.Contains) {
		t.Errorf("passed over: %q", list.PassedOver)
	}
}

func TestAMemberThatIsScaledAwayStaysListedUntilItIsGone(t *testing.T) {
	set := &minecraftv1.MinecraftStatefulSet{ObjectMeta: named("plots", "")}
	set.Spec.Template.Spec.ConfigurationMode = paper
	draining := server("plots-2", "", paper)
	draining.Labels[minecraftv1.StatefulSetLabel] = set.Name
	proxy := &minecraftv1.MinecraftServerSpec{ConfigurationMode: minecraftv1.ModeVelocity, Backends: []minecraftv1.BackendGroup{{}}}
	names := Inventories("", []hostnames.Workload{set, draining}, nil)["games"].ListFor(proxy).Names()
	if !slices.Equal(names, []string{"plots-1", "plots-2"}) {
		t.Errorf("got %v", names)
	}
}

// The hub decides by Selects what to share, and the proxy's cluster by ListFor what to list.
func TestTheHubAndAProxysClusterAgree(t *testing.T) {
	roles := rapid.SampledFrom([]string{"a", "b", "c"})
	modes := rapid.SampledFrom([]minecraftv1.ConfigurationMode{
		"", paper, minecraftv1.ModeSpigotBungeeCord, minecraftv1.ModeVelocity, minecraftv1.ModeBungeeCord,
	})
	rapid.Check(t, func(t *rapid.T) {
		proxy := &minecraftv1.MinecraftServerSpec{ConfigurationMode: modes.Draw(t, "proxy")}
		for _, role := range rapid.SliceOfN(roles, 1, 4).Draw(t, "groups") {
			proxy.Backends = append(proxy.Backends, minecraftv1.BackendGroup{Selector: withRole(role), Fallback: true})
		}
		var workloads []hostnames.Workload
		var selected []string
		for _, name := range []string{"one", "try", "two"} {
			backend := server(name, roles.Draw(t, "role"), modes.Draw(t, "mode"))
			workloads = append(workloads, backend)
			if Selects(proxy, name, backend.Labels, backend.Spec.Mode()) {
				selected = append(selected, name)
			}
		}
		list := Inventories("", workloads, nil)["games"].ListFor(proxy)
		if !slices.Equal(list.Names(), selected) || !slices.Equal(slices.Sorted(slices.Values(list.Fallback)), selected) {
			t.Fatalf("%v are selected, and the list is %+v", selected, list)
		}
	})
}

func TestATokenIsOneNamespacesAndStaysHidden(t *testing.T) {
	derive := func(secret, namespace string) Token {
		token, err := NewToken([]byte(secret), namespace)
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	token := derive("secret", "games")
	ids := []string{token.ID(), derive("secret", "rival").ID(), derive("other", "games").ID()}
	if len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 3 || derive("secret", "games") != token || derive("", "games").ID() != "" {
		t.Errorf("the IDs are %q", ids)
	}
	hello := Hello{Namespace: "games", Proxy: "proxy", Backend: "lobby", Token: token, Run: "run"}
	encoded, err := json.Marshal(hello)
	if printed := fmt.Sprintf("%v %+v %s", hello, hello, encoded); err != nil || strings.Contains(printed, string(token)) {
		t.Errorf("got %s, %v", printed, err)
	}
	if parsed, err := ParseHello(hello.Packet()); err != nil || parsed != hello {
		t.Errorf("got %v, %v", parsed, err)
	}
}

func TestASidecarWithNoRouterTellsTheProxyWhy(t *testing.T) {
	_, dialErr := Dial(t.Context(), nil, Hello{})
	proxy, sidecar := net.Pipe()
	defer proxy.Close()
	go func() { _ = Refuse(sidecar, bufio.NewReader(sidecar), dialErr.Error()) }()
	if err := mcproto.Write(proxy, mcproto.Handshake{Intent: mcproto.IntentLogin}.Packet(), mcproto.Packet{}); err != nil {
		t.Fatal(err)
	}
	answer, err := mcproto.Read(bufio.NewReader(proxy), 1<<10)
	if got := answer.Fields().Text(); err != nil || !strings.Contains(got, "no ready router") {
		t.Errorf("got %q, %v", got, err)
	}
}
