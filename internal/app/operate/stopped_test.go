package operate

import (
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"pgregory.net/rapid"

	"skerry.dev/skerry/internal/fleet/kubefed"
)

func replace(path, value string) kubefed.Patch {
	return kubefed.Patch{Path: path, Value: &apiextensionsv1.JSON{Raw: []byte(value)}}
}

func TestStopAndStartReachJustTheClustersThatAreMeantWhateverTheOverrides(t *testing.T) {
	changes := rapid.SampledFrom([]kubefed.Patch{
		replace("/spec/stopped", "true"), replace("/spec/stopped", "false"), replace("/spec/stoppedMembers", "[3, 1]"),
		replace("/spec/replicas", "4"), replace("/spec", `{"stopped": true, "stoppedMembers": [2]}`),
	})
	templates := rapid.SampledFrom([]string{`{"spec": {}}`, `{"spec": {"stopped": true, "replicas": 3, "stoppedMembers": [2]}}`})
	rapid.Check(t, func(t *rapid.T) {
		before := &kubefed.Object{}
		before.Spec.Template.Raw = []byte(templates.Draw(t, "template"))
		for _, cluster := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 0, 3).Draw(t, "overridden") {
			override := kubefed.Override{ClusterName: cluster, ClusterOverrides: rapid.SliceOfN(changes, 0, 3).Draw(t, "changes")}
			before.Spec.Overrides = append(before.Spec.Overrides, override)
		}
		edit := stopEdit{
			isSet:   rapid.Bool().Draw(t, "set"),
			member:  rapid.Int32Range(0, 3).Draw(t, "member"),
			stopped: rapid.Bool().Draw(t, "stop"),
		}
		only := rapid.SampledFrom([]string{"", "a", "c"}).Draw(t, "only")
		after := before.DeepCopy()
		if err := edit.applyToFederated(after, only); err != nil {
			t.Fatal(err)
		}

		isStopped := func(obj *kubefed.Object, cluster string, member int32) bool {
			state, err := stateOn(obj, cluster)
			if err != nil {
				t.Fatal(err)
			}
			if edit.isSet {
				return slices.Contains(state.StoppedMembers, member)
			}
			return state.Stopped
		}
		for _, cluster := range []string{"a", "b", "c"} {
			// Every set here has the member 1.
			for _, member := range []int32{1, max(edit.member, 1)} {
				want := isStopped(before, cluster, member)
				memberIsMeant := !edit.isSet || edit.member == 0 || edit.member == member
				if memberIsMeant && (only == "" || only == cluster) {
					want = edit.stopped
				}
				if isStopped(after, cluster, member) != want {
					t.Fatalf("member %d on %s: want stopped=%t", member, cluster, want)
				}
			}
		}
	})
}
