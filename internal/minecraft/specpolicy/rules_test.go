package specpolicy_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	skerrymeta "skerry.dev/skerry/api/meta"
	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/gamepod"
	. "skerry.dev/skerry/test/labtest"
)

func game(software, version string) string {
	return fmt.Sprintf(`eula: true, type: %s, version: %q`, software, version)
}

func container(fields string) string {
	return `template: {spec: {containers: [{name: a, ` + fields + `}]}}`
}

// env takes NAME=VALUE, or a NAME alone for a variable from a Secret.
func env(variables ...string) string {
	var items []string
	for _, variable := range variables {
		name, value, isShown := strings.Cut(variable, "=")
		item := fmt.Sprintf(`{name: %s, value: %q}`, name, value)
		if !isShown {
			item = fmt.Sprintf(`{name: %s, valueFrom: {secretKeyRef: {name: a, key: b}}}`, name)
		}
		items = append(items, item)
	}
	return "env: [" + strings.Join(items, ", ") + "]"
}

func gameWith(software string, variables ...string) string {
	return game(software, "1.21.4") + ", " + container(env(variables...))
}

// combinations pairs each kind of software with each setting that depends on it.
func combinations() []string {
	const envFrom = `envFrom: [{secretRef: {name: a}}]`
	programs := []string{
		`eula: true, version: "1.21"`, `eula: true, version: "1.20.1", modpack: {curseForge: a, version: "1"}`,
		game("paper", "1.18.2"), game("PAPER", "1.19"), game("PAPER", "1.8.8"), game("LEAF", "26.1"), game("FABRIC", "1.21"),
		game("CUSTOM", "1.21"), game("VELOCITY", "latest"), game("WATERFALL", "1.21"), game("PAPER", "1.21") + ", serverType: PROXY",
		gameWith("SPIGOT", "BUILD_FROM_SOURCE=yes"), gameWith("PAPER", "TYPE=forge"), gameWith("PAPER", "VERSION=1.16.5"),
		gameWith("FORGE", "TYPE"), gameWith("FORGE", "TYPE=$(KIND)"),
		container("image: itzg/minecraft-server"), container("image: itzg/minecraft-server, " + envFrom), container("image: itzg/mc-proxy"),
		container("image: itzg/minecraft-server, " + env("TYPE=CUSTOM")), container("image: mine, " + env("TYPE=minigame")),
		container("image: mine, " + env("TYPE=PURPUR", "VERSION=LATEST")),
		`container: b, template: {spec: {containers: [{name: a, image: itzg/mc-proxy}, {name: b, image: mine, ` + env("TYPE=QUILT") + `}]}}`,
	}
	settings := []string{
		"configurationMode: VELOCITY", "configurationMode: BUNGEECORD", "configurationMode: PAPER_VELOCITY",
		"configurationMode: SPIGOT_BUNGEECORD", "configurationMode: PAPER_VELOCITY, forwardingMod: true",
		"proxyProtocol: true", "whitelist: [alex]",
	}
	var specs []string
	for _, program := range programs {
		for _, setting := range settings {
			specs = append(specs, program+", "+setting)
		}
	}
	return specs
}

func sourcesAndPins() []string {
	const page = "https://modrinth.com/modpack/a"
	return []string{
		game("PAPER", "LATEST"), game("VANILLA", "24w14a"), game("VANILLA", "1.21-pre1"), game("VANILLA", "1"), game("BUNGEECORD", "1900"),
		game("VELOCITY", "3.4.0") + ", ops: [alex]", game("VELOCITY", "3.4.0") + ", ops: []",
		game("SPIGOT", "1.21"), gameWith("SPIGOT", "BUILD_FROM_SOURCE=false"), gameWith("SPIGOT", "BUILD_SPIGOT_FROM_SOURCE"),
		gameWith("SPIGOT", "SPIGOT_DOWNLOAD_URL=https://a.test"), gameWith("bukkit", "SPIGOT_DOWNLOAD_URL=https://a.test"),
		game("SPIGOT", "1.21") + ", " + container("image: mine"), container("image: itzg/minecraft-server, " + env("TYPE=SPIGOT")),
		gameWith("AUTO_CURSEFORGE", "CF_SLUG=a"), gameWith("AUTO_CURSEFORGE", "CF_FILE_ID="), gameWith("AUTO_CURSEFORGE", "CF_FILE_ID"),
		gameWith("AUTO_CURSEFORGE", "CF_FILENAME_MATCHER=1.0"), gameWith("AUTO_CURSEFORGE", "CF_MODPACK_ZIP=/a.zip"),
		gameWith("AUTO_CURSEFORGE", "CF_PAGE_URL=https://a.test/a"), gameWith("AUTO_CURSEFORGE", "CF_PAGE_URL=https://a.test/a/files/1"),
		game("FTBA", "1.20.1"), gameWith("FTBA", "FTB_MODPACK_VERSION_ID=1"),
		gameWith("GTNH", "GTNH_PACK_VERSION=latest-beta"), gameWith("GTNH", "SKIP_GTNH_UPDATE_CHECK=true"),
		gameWith("VANILLA", "MOD_PLATFORM=modrinth"), gameWith("MODRINTH", "MODRINTH_VERSION= Release"),
		gameWith("MODRINTH", "MODRINTH_VERSION_ID=1.3"), gameWith("MODRINTH", "MODRINTH_PROJECT=/a.mrpack"),
		gameWith("MODRINTH", "MODRINTH_MODPACK="+page), gameWith("MODRINTH", "MODRINTH_MODPACK="+page+"/version/1"),
		gameWith("MODRINTH", "MODRINTH_MODPACK="+page+"/version/latest"),
	}
}

// controllersRefusal returns what the server's Ready condition would say, or nothing.
func controllersRefusal(t *testing.T, fields string) string {
	t.Helper()
	server := &minecraftv1.MinecraftServer{}
	Must(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), &server.Spec))
	_, err := gamepod.For(server, "skerry")
	return textOf(err)
}

func TestAdmissionRefusesWhatTheControllerWouldInItsWords(t *testing.T) {
	f := start(t)
	for i, fields := range append(combinations(), sourcesAndPins()...) {
		// The kinds take turns, which gives each of them every setting.
		kind := kinds[i%len(kinds)]
		f.expect(kind+" "+fields, f.dryRun(f.object(kind, fields)), controllersRefusal(t, fields))
	}
}

func TestOfTwoVariablesInAFederatedTemplateTheLastCounts(t *testing.T) {
	f := start(t)
	for _, fields := range []string{gameWith("PAPER", "TYPE=PAPER", "TYPE=SPIGOT"), gameWith("PAPER", "TYPE=SPIGOT", "TYPE=PAPER")} {
		f.expect(fields, f.dryRun(f.object("FederatedMinecraftServer", fields)), controllersRefusal(t, fields))
	}
}

func TestEachKindRefusesABackendsHostNamesAndAnUnpinnedModpack(t *testing.T) {
	f := start(t)
	for _, kind := range kinds {
		f.expect(kind, f.dryRun(f.object(kind, `eula: true, version: "1.20.1", modpack: {modrinth: a}`)), "pin the modpack")
		if strings.HasSuffix(kind, "ServerSet") {
			continue
		}
		workload := []string{"spec"}
		if strings.HasPrefix(kind, "Federated") {
			workload = []string{"spec", "template", "spec"}
		}
		names := map[string]any{"hostnames": []any{"a.test"}}
		if strings.HasSuffix(kind, "StatefulSet") {
			names["domain"] = "a.test"
		}
		for field, value := range names {
			backend := f.object(kind, game("PAPER", "1.21")+", configurationMode: PAPER_VELOCITY")
			Must(t, unstructured.SetNestedField(backend.Object, value, append(workload, field)...))
			f.expect(kind+" "+field, f.dryRun(backend), "give the host names to the proxy")
		}
	}
}

func TestATemplateIsJudgedDespiteNullsButNotIfAnOverrideMayMendIt(t *testing.T) {
	f := start(t)
	spigot := f.object("FederatedMinecraftServer", game("SPIGOT", "1.21")+", modpack: null, template: null, configurationMode: null")
	for path, cause := range map[string]string{"/spec/maxPlayers": "cannot download", "/spec/type": "", "/spec/template": ""} {
		overrides := []any{map[string]any{"clusterOverrides": []any{map[string]any{"path": path, "value": "a"}}}}
		Must(t, unstructured.SetNestedSlice(spigot.Object, overrides, "spec", "overrides"))
		f.expect(path, f.dryRun(spigot), cause)
	}
	f.expect("a malformed template", f.dryRun(f.object("FederatedMinecraftServer", "version: 1.21, template: 3")), "")
}

func TestALargeSpecStaysWithinTheCostLimit(t *testing.T) {
	f := start(t)
	var variables []string
	for i := range 2000 {
		variables = append(variables, fmt.Sprintf("CFG_%d=a", i))
	}
	f.expect("2,000 variables", f.dryRun(f.object("MinecraftServer", gameWith("AUTO_CURSEFORGE", variables...))), "not pinned")
}

func TestAStoredFaultHindersNothing(t *testing.T) {
	f := start(t)
	merge := func(obj client.Object, patch string) string {
		return textOf(f.Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch))))
	}
	// A copy is admitted. Without its label, it is what an earlier release has stored.
	server := f.object("MinecraftServer", game("SPIGOT", "1.21"))
	server.SetLabels(map[string]string{skerrymeta.ManagedLabel: "true"})
	Must(t, f.Create(t.Context(), server))
	for _, patch := range []string{
		`{"metadata": {"labels": null, "finalizers": ["a.test/b"]}}`,
		`{"spec": {"stopped": true, "maxPlayers": 5, "version": "1.21.4"}}`,
	} {
		f.expect(patch, merge(server, patch), "")
	}
	Must(t, f.Status().Patch(t.Context(), server, client.RawPatch(types.MergePatchType, []byte(`{"status": {"playerCount": 1}}`))))
	f.expect("a second fault", merge(server, `{"spec": {"version": "LATEST"}}`), "no release")

	child := f.object("MinecraftServerSet", game("SPIGOT", "1.21"))
	child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(server, server.GroupVersionKind())})
	f.expect("a controller's child", f.dryRun(child), "")

	Must(t, f.Delete(t.Context(), server))
	f.expect("the end of a deletion", merge(server, `{"metadata": {"finalizers": null}}`), "")
}
