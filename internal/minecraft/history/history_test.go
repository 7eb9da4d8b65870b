package history

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

func TestARevisionKeepsTheHashThatItIsStoredUnder(t *testing.T) {
	var template minecraftv1.MinecraftServerTemplate
	template.Spec.Version = "1.21.4"
	template.Spec.DrainTimeout = "5m"
	template.Spec.DrainTransferTo = "play.example.com"
	template.Spec.Whitelist = []minecraftv1.PlayerName{"alex"}
	template.Spec.Ops = []minecraftv1.PlayerName{"steve"}
	if got := Hash(template); got != "57ba0134" {
		t.Errorf("got %s", got)
	}
}

func TestGoingBackGivesTheRevisionsOwnHash(t *testing.T) {
	for _, usersLabels := range []map[string]string{nil, {"mode": "duel"}} {
		var written minecraftv1.MinecraftServerTemplate
		written.Metadata.Labels = usersLabels
		set := &minecraftv1.MinecraftServerSet{}
		set.Spec.Template.Metadata.Labels = labels.Merge(usersLabels, labels.Set{
			minecraftv1.DeploymentLabel:   "lobby",
			minecraftv1.TemplateHashLabel: Hash(written),
		})
		if got := originalTemplate(set); Hash(got) != Hash(written) {
			t.Errorf("%v comes back as %v", usersLabels, got.Metadata.Labels)
		}
	}
}

func TestWhichRevisionARollbackTakes(t *testing.T) {
	revision := func(number, hash string, proven bool) *minecraftv1.MinecraftServerSet {
		set := &minecraftv1.MinecraftServerSet{}
		set.Annotations = map[string]string{minecraftv1.RevisionAnnotation: number}
		set.Labels = map[string]string{minecraftv1.TemplateHashLabel: hash}
		set.Status.Proven = proven
		return set
	}
	current := revision("3", "current", true)
	broken := revision("2", "broken", false)
	good := revision("1", "good", true)
	revisions := []*minecraftv1.MinecraftServerSet{current, broken, good}
	for number, want := range map[int64]*minecraftv1.MinecraftServerSet{0: good, 2: broken, 3: current, 4: nil} {
		if got := findRevision(revisions, number, "current"); got != want {
			t.Errorf("revision %d: got %v", number, got)
		}
	}
}
