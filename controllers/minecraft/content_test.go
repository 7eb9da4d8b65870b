package minecraft_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "skerry.dev/skerry/test/labtest"
)

func TestTheSchemaRefusesContentThatCannotWork(t *testing.T) {
	f := start(t)
	const (
		game    = `version: "1.21.4", eula: true, `
		paper   = game + `type: paper, `
		entries = `[{name: a, modrinth: a, version: "1"}]`
	)
	pinned := `url: "https://example.com/a", sha256: ` + strings.Repeat("a", 64)
	long := strings.Repeat("a", 40_000)
	for spec, cause := range map[string]string{
		game + `plugins: ` + entries:                                                   "set type: PAPER",
		game + `type: fabric, plugins: ` + entries:                                     "set type: PAPER",
		game + `mods: ` + entries:                                                      "set type to FABRIC",
		paper + `mods: ` + entries:                                                     "set type to FABRIC",
		paper + `modpack: {modrinth: a, version: "1"}`:                                 "leave type out",
		`version: latest, type: VELOCITY, world: {` + pinned + `}`:                     "a proxy has no world",
		`version: "1.12.2", eula: true, datapacks: ` + entries:                         "1.13 or later",
		lobbyPod + `, files: [{path: a, text: a}]`:                                     "belong to the short form",
		paper + `plugins: [{name: a}]`:                                                 "either url or modrinth",
		paper + `plugins: [{name: a, url: "https://example.com/a"}]`:                   "pin a url with sha256",
		paper + `plugins: [{name: a, modrinth: a}]`:                                    "project with version",
		paper + `plugins: [{name: a, modrinth: a, version: Latest}]`:                   "ID of one version",
		paper + `plugins: [{name: a, modrinth: "a,b", version: "1"}]`:                  "plugins[0].modrinth",
		paper + `plugins: [{name: ../a, ` + pinned + `}]`:                              "plugins[0].name",
		game + `modpack: {modrinth: a}`:                                                "pin the modpack",
		game + `modpack: {curseForge: a, version: "1.2"}`:                              "its file's ID",
		game + `world: {url: "https://example.com/a"}`:                                 "pin the world",
		game + `files: [{path: a/../../b, text: a}]`:                                   "files[0].path",
		game + `files: [{path: server.properties, text: a}]`:                           "in properties",
		game + `files: [{path: ops.json, text: a}]`:                                    "a field of its own",
		game + `world: {` + pinned + `}, files: [{path: world/a, text: a}]`:            "into the archive",
		game + `files: [{path: a, text: ` + long + `}, {path: b, text: ` + long + `}]`: "under /config",
	} {
		for kind, object := range map[string]string{"Server": "{%s}", "StatefulSet": "{template: {spec: {%s}}}"} {
			refusal := f.TryApplyYAML(minecraftObject, kind, "a", f.ns, fmt.Sprintf(object, spec))
			if err := Contains(fmt.Sprint(refusal), "is invalid", cause); err != nil {
				t.Errorf("%.200s: %.500s", spec, err)
			}
		}
	}
	for i, spec := range []string{
		`version: latest, type: VELOCITY, plugins: ` + entries,
		game + `modpack: {curseForge: a, version: "1"}, mods: ` + entries,
		`version: "1.13", eula: true, world: {` + pinned + `}, datapacks: ` + entries,
	} {
		for _, kind := range []string{"Deployment", "ServerSet", "StatefulSet"} {
			f.ApplyYAML(minecraftObject, kind, fmt.Sprint(strings.ToLower(kind), i), f.ns, `{replicas: 0, template: {spec: {`+spec+`}}}`)
		}
	}
	// The first release stored this, so it has to get past the schema, to a policy that spares what is stored.
	refusal := f.TryApplyYAML(minecraftObject, "Deployment", "a", f.ns, `{template: {spec: {`+game+`type: AUTO_CURSEFORGE}}}`)
	Must(t, Contains(fmt.Sprint(refusal), "ValidatingAdmissionPolicy", "not pinned"))
}

func TestTheManualsServersGetPods(t *testing.T) {
	f := start(t)
	manifest := regexp.MustCompile("(?s)```yaml\n(apiVersion: minecraft.*?metadata: {name: (\\w+).*?)```")
	// This fixture takes no host names, and a stopped server would get no pod.
	leftOut := regexp.MustCompile(`(?m)^  (hostnames|stopped): .*\n`)
	for page, count := range map[string]int{"content.md": 2, "migrating.md": 2} {
		text, err := os.ReadFile("../../docs/" + page)
		Must(t, err)
		found := manifest.FindAllStringSubmatch(string(text), -1)
		Must(t, Equal(len(found), count))
		for _, match := range found {
			server := leftOut.ReplaceAllString(match[1], "")
			f.ApplyYAML("%s", strings.ReplaceAll(server, "namespace: games", "namespace: "+f.ns))
			f.Await(f.pod(match[2]))
		}
	}
}

func TestTheDefaultCPURequestGivesWayToALimitRange(t *testing.T) {
	f := start(t)
	const spec = `{version: "1.21.4", eula: true}`
	awaitRequest := func(name, want string) {
		t.Helper()
		f.putServer(name, spec)
		pod := f.pod(name)
		f.Await(pod)
		Must(t, Equal(pod.Spec.Containers[0].Resources.Requests.Cpu().String(), want))
	}
	awaitRequest("free", "250m")

	f.ApplyYAML(`{apiVersion: v1, kind: LimitRange, metadata: {name: small, namespace: %s},
  spec: {limits: [{type: Container, max: {cpu: 200m}}]}}`, f.ns)
	// The API server goes by a cache of LimitRanges.
	Eventually(t, func() error {
		probe := f.pod("probe")
		probe.Spec.Containers = []corev1.Container{{Name: "a", Image: "a"}}
		Must(t, f.Create(t.Context(), probe, client.DryRunAll))
		return Equal(probe.Spec.Containers[0].Resources.Limits.Cpu().String(), "200m")
	})
	awaitRequest("limited", "200m")
}
