package specpolicy_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	skerrymeta "skerry.dev/skerry/api/meta"
	. "skerry.dev/skerry/test/labtest"
)

func TestOnlyOpenToAllTakesAWhitelistAway(t *testing.T) {
	f := start(t)
	for _, kind := range kinds {
		for _, step := range [][2]string{
			{"whitelist: null", "openToAll: true"},
			{"whitelist: [alex]", ""},
			{"whitelist: null", "openToAll: true"},
			{"whitelist: []", "openToAll: true"},
			{"maxPlayers: 5", "openToAll: true"},
			{"openToAll: false", "openToAll: true"},
			{"openToAll: true", ""},
			{"maxPlayers: 5", ""},
		} {
			obj := f.object(kind, step[0]+", "+lobbyPod)
			// An override can take a whitelist from a copy.
			obj.SetLabels(map[string]string{skerrymeta.ManagedLabel: "true"})
			f.expect(kind+" "+step[0], f.apply(obj), step[1])
		}
	}
}

func TestAnOverrideCannotLeaveAWhitelistEmpty(t *testing.T) {
	f := start(t)
	fleet := f.object("FederatedMinecraftDeployment", "whitelist: [alex], "+lobbyPod)
	for cause, value := range map[string]any{"an override has an empty whitelist": nil, "": []any{"steve"}} {
		patch := map[string]any{"path": "/spec/template/spec/whitelist", "value": value}
		Must(t, unstructured.SetNestedSlice(fleet.Object, []any{map[string]any{"clusterOverrides": []any{patch}}}, "spec", "overrides"))
		f.expect("the override", f.dryRun(fleet), cause)
	}
}

func TestALastingWorldChangesItsModpackOnlyWithConsent(t *testing.T) {
	f := start(t)
	const server = `eula: true, version: "1.20.1"`
	for _, kind := range kinds {
		cure := "formerModpack: a"
		if strings.HasSuffix(kind, "Deployment") || strings.HasSuffix(kind, "ServerSet") {
			cure = ""
		}
		for _, step := range [][2]string{
			{`, modpack: {modrinth: a, version: "1"}`, ""},
			{`, modpack: {modrinth: a, version: "2"}`, ""},
			{``, cure},
			{`, modpack: {curseForge: b, version: "1"}, formerModpack: c`, cure},
			{`, modpack: {curseForge: b, version: "1"}, formerModpack: a`, ""},
			{`, formerModpack: b`, ""},
		} {
			f.expect(kind+step[0], f.apply(f.object(kind, server+step[0])), step[1])
		}
	}
}
