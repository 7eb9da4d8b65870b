package networkhub

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

var someClusters = []string{"a", "b", "c"}

func proxyOn(cluster, network string) *gameCopy {
	group := minecraftv1.BackendGroup{Selector: metav1.LabelSelector{MatchLabels: map[string]string{"network": network}}}
	spec := minecraftv1.MinecraftServerSpec{ConfigurationMode: minecraftv1.ModeVelocity, Backends: []minecraftv1.BackendGroup{group}}
	return &gameCopy{cluster: cluster, name: "proxy", spec: spec}
}

func backendOn(cluster, network string, names ...string) *gameCopy {
	spec := minecraftv1.MinecraftServerSpec{ConfigurationMode: minecraftv1.ModePaperVelocity}
	return &gameCopy{cluster: cluster, name: names[0], names: names, labels: map[string]string{"network": network}, spec: spec}
}

func drawCopies(t *rapid.T) (copies []*gameCopy) {
	networks := rapid.SampledFrom([]string{"", "red", "blue"})
	for _, cluster := range someClusters {
		for _, name := range []string{"proxy", "lobby", "arena"} {
			switch network := networks.Draw(t, cluster+" "+name); {
			case network == "":
			case name == "proxy":
				copies = append(copies, proxyOn(cluster, network))
			default:
				copies = append(copies, backendOn(cluster, network, name))
			}
		}
	}
	return copies
}

func storedOf(shares []*share) map[string]*minecraftv1.SharedBackend {
	stored := map[string]*minecraftv1.SharedBackend{}
	for _, shared := range shares {
		stored[shared.name] = &minecraftv1.SharedBackend{Spec: shared.spec}
	}
	return stored
}

func TestAWayIsOpenOnlyIfItIsSelectedAndElseReported(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		earlier := storedOf(plan(drawCopies(t), nil))
		copies := drawCopies(t)
		shares := plan(copies, earlier)
		for _, proxy := range copies {
			for _, backend := range copies {
				if !proxy.isProxy() || backend.isProxy() || proxy.cluster == backend.cluster {
					continue
				}
				shared := &share{}
				if i := slices.IndexFunc(shares, func(s *share) bool { return s.name == backend.name }); i >= 0 {
					shared = shares[i]
				}
				isOpen := slices.Contains(shared.spec.ProxyClusters, proxy.cluster) && slices.Contains(shared.spec.Clusters, backend.cluster)
				_, cutOff := shared.judge(nil)
				isSelected := proxy.selects(backend.name, backend)
				if isOpen && !isSelected || isSelected && !isOpen && len(cutOff) == 0 {
					t.Fatalf("from %s to %s on %s: selected %t, open %t", proxy.cluster, backend.name, backend.cluster, isSelected, isOpen)
				}
			}
		}
	})
}

func TestAnEditThatIsNotAppliedYetTakesNoWayAndAddsNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		copies := drawCopies(t)
		earlier := storedOf(plan(copies, nil))
		for _, c := range copies {
			c.labels = nil
			c.unsettled = true
		}
		kept := storedOf(plan(append(copies, proxyOn("d", "red")), earlier))
		if len(kept) != len(earlier) {
			t.Fatalf("%d of %d are kept", len(kept), len(earlier))
		}
		for name, backend := range earlier {
			if got := fmt.Sprint(kept[name].Spec); got != fmt.Sprint(backend.Spec) {
				t.Fatalf("%s has changed from %v to %s", name, backend.Spec, got)
			}
		}
	})
}

func TestTooManyBackendsCostNoneThatIsSharedAlready(t *testing.T) {
	var names []string
	for i := range maxShared {
		names = append(names, fmt.Sprint("isles-", i+1))
	}
	copies := []*gameCopy{proxyOn("a", "red"), backendOn("b", "red", names...)}
	earlier := storedOf(plan(copies, nil))
	shares := plan(append(copies, backendOn("b", "red", "arena")), earlier)
	ready, cutOff := shares[len(shares)-1].judge(nil)
	if len(shares) != maxShared || storedOf(shares)["arena"] != nil || len(cutOff) != 1 || ready.Message[:5] != "arena" {
		t.Errorf("%d are shared, and the last says %q", len(shares), ready.Message)
	}
}
