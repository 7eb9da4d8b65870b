package minecraft

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

func pinnedStatefulSet() *minecraftv1.MinecraftStatefulSet {
	set := &minecraftv1.MinecraftStatefulSet{}
	set.Name = "worlds"
	set.Spec.Domain = "example.com"
	set.Spec.Sleep = &minecraftv1.Sleep{IdleTimeout: "5m"}
	set.Spec.Template.Metadata.Annotations = map[string]string{"a": "b", minecraftv1.RetireAnnotation: ""}
	set.Spec.Template.Spec.Version = "1.21.4"
	set.Spec.VolumeClaimTemplates = make([]minecraftv1.VolumeClaimTemplate, 1)
	set.Spec.VolumeClaimTemplates[0].Metadata.Name = "data"
	return set
}

func TestATemplateKeepsTheHashThatServersAreStoredWith(t *testing.T) {
	if got := memberTemplate(pinnedStatefulSet(), "worlds-1", nil).hash; got != "0cae9983cd0240e7" {
		t.Errorf("got %s", got)
	}
}

func TestASetKeepsItsSeriesOfNames(t *testing.T) {
	set := &minecraftv1.MinecraftServerSet{ObjectMeta: metav1.ObjectMeta{Name: "lobby", UID: "uid"}}
	if got := freeNames(set, nil, 2, neverTaken); !slices.Equal(got, []string{"lobby-67d78", "lobby-b028a"}) {
		t.Errorf("got %q", got)
	}
}
