package gamepod

import (
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// site serves /files/TEXT with that text, some faults, and the Modrinth project "perms".
type site struct{ *httptest.Server }

func newSite(t *testing.T) site {
	mux := http.NewServeMux()
	s := site{httptest.NewServer(mux)}
	t.Cleanup(s.Close)
	t.Setenv("MODRINTH_API_BASE_URL", s.URL)
	mux.HandleFunc("/files/", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s%s", path.Base(r.URL.Path), r.Referer())
	})
	mux.Handle("/moved", http.RedirectHandler("/files/moved", http.StatusFound))
	mux.Handle("/loop", http.RedirectHandler("/loop?token=hush", http.StatusFound))
	mux.HandleFunc("/badly-moved", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/%hush")
		w.WriteHeader(http.StatusFound)
	})
	mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprintf(w, "hush")
	})
	mux.HandleFunc("/v2/project/perms/version", s.listVersions)
	return s
}

func (s site) listVersions(w http.ResponseWriter, r *http.Request) {
	var versions []string
	for _, one := range []struct{ id, number, loader, game string }{
		{"paperOld", "5.4", "paper", "1.20.1"},
		{"paperNew", "5.4", "paper", "1.21.4"},
		{"paperTwo", "5.5", "paper", "1.21.4"},
		{"fabricID", "5.4", "fabric", "1.21.4"},
	} {
		if !strings.Contains(r.FormValue("loaders"), `"`+one.loader+`"`) {
			continue
		}
		versions = append(versions, fmt.Sprintf(`{"id": %q, "version_number": %q, "game_versions": [%q], "files": [
			{"url": "%s/files/sources"}, {"primary": true, "url": "%[4]s/files/%[1]s", "hashes": {"sha512": "%[5]x"}}]}`,
			one.id, one.number, one.game, s.URL, sha512.Sum512([]byte(one.id))))
	}
	fmt.Fprintf(w, "[%s]", strings.Join(versions, ","))
}

// pin returns the fields url and sha256 for a path that should hold text.
func (s site) pin(path, text string) string {
	return fmt.Sprintf(`url: "%s%s", sha256: "%x"`, s.URL, path, sha256.Sum256([]byte(text)))
}

func (s site) entry(name, text string) string {
	return "{name: " + name + ", " + s.pin("/files/"+text, text) + "}"
}

func (s *standIn) expectFiles(want files) {
	s.t.Helper()
	for name, text := range want {
		_, err := os.Stat(filepath.Join(s.dir, name))
		if s.text(name) != text || (text == "" && err == nil) {
			s.t.Errorf("%s has %q, not %q", name, s.text(name), text)
		}
	}
}

func TestAnInstalledServerAsksNoSite(t *testing.T) {
	web := newSite(t)
	s := newStandIn(t)
	spec := paper + `, plugins: [` + web.entry("a", "one") + `, {name: b, modrinth: perms, version: "5.4"}],
		datapacks: [` + web.entry("d", "pack") + `], world: {` + web.pin("/files/map", "map") + `}`
	s.start(spec)
	want := files{"plugins/a.jar": "one", "plugins/b.jar": "paperNew", "world/datapacks/d.zip": "pack", "world/level.dat": "map"}
	s.expectFiles(want)

	s.put(DataVolume, files{"plugins/a.jar": "updated itself", "plugins/b.jar": "damaged"})
	s.start(spec)
	s.expectFiles(want)

	web.Close()
	want["world/level.dat"] = "played"
	s.put(DataVolume, files{"world/level.dat": "played"})
	s.startGame()
	s.start(spec)
	s.expectFiles(want)
}

func TestDroppedEntriesLeaveTheVolumeAndNothingElseDoes(t *testing.T) {
	web := newSite(t)
	for _, image := range []string{"itzg/minecraft-server", "mine"} {
		s := newStandIn(t)
		own := files{"mods/mine.jar": "mine", "config/a/data.db": "data", "my $(TYPE)/datapacks/mine.zip": "mine"}
		s.put(DataVolume, own)
		base := `version: "1.21.4", type: FABRIC, template: {spec: {containers: [{name: a, image: ` + image + `}]}}`
		s.start(base + `, mods: [` + web.entry("a", "one") + `, {name: b, modrinth: perms, version: "5.4"}],
			properties: {level-name: "my $(TYPE)"}, datapacks: [` + web.entry("d", "pack") + `], files: [{path: config/a/a.txt, text: a}]`)
		s.expectFiles(files{"mods/a.jar": "one", "mods/b.jar": "fabricID", "my $(TYPE)/datapacks/d.zip": "pack", "config/a/a.txt": "a"})
		s.start(base + `, mods: [` + web.entry("a", "two") + `]`)
		s.expectFiles(files{"mods/a.jar": "two", "mods/b.jar": "", "my $(TYPE)/datapacks/d.zip": "", "config/a/a.txt": ""})
		s.start(base)
		s.expectFiles(files{"mods/a.jar": "", ".skerry.content.json": ""})
		s.expectFiles(own)
	}
}

func TestAFailedDownloadNamesItsCauseButNoSecretAndLosesNothing(t *testing.T) {
	web := newSite(t)
	closed := newSite(t)
	closed.Close()
	t.Setenv("MODRINTH_API_BASE_URL", web.URL)
	s := newStandIn(t)
	s.start(paper + `, plugins: [` + web.entry("a", "one") + `, ` + web.entry("b", "two") + `]`)
	for fields, cause := range map[string]string{
		web.pin("/hush?token=hush", "x"): "404 Not Found",
		web.pin("/files/hush", "x"):      "not the pinned one",
		web.pin("/loop", "x"):            "redirects too often",
		web.pin("/badly-moved", "x"):     "not valid HTTP",
		web.pin("/cut", "x"):             "unexpected EOF",
		web.pin("/%hush", "x"):           "malformed",
		strings.Replace(closed.pin("/hush", "x"), "//", "//hush:hush@", 1): "connection refused",
		`modrinth: nothing, version: "1"`:                                  "404 Not Found",
		`modrinth: perms, version: fabricID`:                               "no version fabricID for paper",
	} {
		message := fmt.Sprint(s.initPod(paper + `, plugins: [{name: a, ` + fields + `}]`))
		namesFault := strings.Contains(message, "the plugin a cannot be fetched") && strings.Contains(message, cause)
		if !namesFault || strings.Contains(message, "hush") {
			t.Errorf("%s gives %s", fields, message)
		}
		s.expectFiles(files{"plugins/a.jar": "one", "plugins/b.jar": "two", "plugins/a.jar.skerry-new": ""})
	}
}

func TestAModrinthVersionIsOneFile(t *testing.T) {
	newSite(t)
	s := newStandIn(t)
	for version, want := range map[string]string{"5.4": "paperNew", "5.5": "paperTwo", "paperOld": "paperOld"} {
		s.start(paper + `, plugins: [{name: a, modrinth: perms, version: "` + version + `"}]`)
		s.expectFiles(files{"plugins/a.jar": want})
	}
	err := s.initPod(`version: "1.19", type: PAPER, plugins: [{name: a, modrinth: perms, version: "5.4"}]`)
	if !strings.Contains(fmt.Sprint(err), "one of the IDs paperOld, paperNew") {
		t.Error(err)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	web := newSite(t)
	s := newStandIn(t)
	const text = "a, b\n$(CFG_A) $$ <&> ${HOME} "
	s.start(paper + withEnv(`{name: CFG_A, value: filled}`) + fmt.Sprintf(`, files: [{path: a.txt, text: %q}], plugins: [%s, {name: b, %s}]`,
		text+"${CFG_A}", web.entry("a", "a,b$(CFG_A)"), web.pin("/moved?token=hush", "moved")))
	s.expectFiles(files{"a.txt": text + "filled", "plugins/a.jar": "a,b$(CFG_A)", "plugins/b.jar": "moved"})
}

func TestTheSpecsFilesGetSkerrysSettingsOnTop(t *testing.T) {
	s := newStandIn(t)
	const global = `, files: [{path: config/paper-global.yml, text: "{mine: %d, proxies: {velocity: {enabled: %t}}}"}]`
	s.start(paper + fmt.Sprintf(global, 1, true))
	s.expect(paperGlobal, "mine=1", "proxies.velocity.enabled=true")
	s.start(paperBackend + fmt.Sprintf(global, 2, false))
	s.startGame()
	s.expect(paperGlobal, "mine=2", "proxies.velocity.enabled=true", "proxies.velocity.secret=s3cret")
	s.start(paperBackend)
	s.expect(paperGlobal, "mine=<nil>", "proxies.velocity.enabled=true")

	proxy := newStandIn(t)
	proxy.start(velocityProxy + `, files: [{path: velocity.toml, text: "motd = 'mine'"}]`)
	proxy.expect("velocity.toml", "motd=mine", "player-info-forwarding-mode=modern")
}

func TestAnEditOfTheContentOutdatesThePod(t *testing.T) {
	before, _ := mustBuild(t, `{`+paper+`, files: [{path: a.txt, text: a}]}`)
	after, _ := mustBuild(t, `{`+paper+`, files: [{path: a.txt, text: b}]}`)
	same(t, Outdated(before.Pod, after), true)
}

func TestAModpackIsLeftToTheImage(t *testing.T) {
	const rest = `, version: "1.20.1", files: [{path: config/a.toml, text: a}, {path: b.txt, text: b}]}`
	for pack, want := range map[string]map[string]string{
		`{modrinth: cobblemon, version: 1.5.2}`: {
			"TYPE": "MODRINTH", "MODRINTH_MODPACK": "cobblemon", "MODRINTH_VERSION": "1.5.2", "MODRINTH_OVERRIDES_EXCLUSIONS": "config/a.toml,b.txt",
		},
		`{curseForge: atm, version: "42"}`: {
			"TYPE": "AUTO_CURSEFORGE", "CF_SLUG": "atm", "CF_FILE_ID": "42", "CF_OVERRIDES_EXCLUSIONS": "config/a.toml,b.txt",
		},
	} {
		_, game := mustBuild(t, `{modpack: `+pack+rest)
		for name, value := range want {
			same(t, envText(game, name), value)
		}
	}
}

func TestContentThatTheSchemaCannotJudgeIsRefused(t *testing.T) {
	const world = `, world: {url: "https://example.com/a.zip"}`
	for fields, cause := range map[string]string{
		`, plugins: [{name: a}]` + withEnv(`{name: REMOVE_OLD_MODS, value: "true"}`):     "REMOVE_OLD_MODS would undo plugins",
		`, datapacks: [{name: a}]` + withEnv(`{name: DATAPACKS, value: /a.zip}`):         "DATAPACKS would undo datapacks",
		world + withEnv(`{name: FORCE_WORLD_COPY, value: "true"}`):                       "FORCE_WORLD_COPY would undo world",
		world + `, properties: {level-name: mine}, files: [{path: mine/a.yml, text: a}]`: "in the world's folder",
		`, files: [{path: a.txt, text: "` + strings.Repeat("&", 30_000) + `"}]`:          "under /config",
	} {
		if _, err := build(t, `{`+paper+fields+`}`); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%.200s gives %v", fields, err)
		}
	}
}

func TestAnInstalledJarStartsWithoutPapersService(t *testing.T) {
	const manifest = `{"@type": "me.itzg.helpers.paper.PaperManifest", "files": [%q], "minecraftVersion": %q, "project": %q, "build": 7}`
	s := newStandIn(t)
	jarFor := func(spec string) string {
		s.start(spec)
		return s.inShell("$PAPER_CUSTOM_JAR")
	}
	same(t, jarFor(paper), "")
	s.put(DataVolume, files{".papermc-manifest.json": fmt.Sprintf(manifest, "paper-1.21.4-7.jar", "1.21.4", "paper")})
	same(t, jarFor(paper), "")
	s.put(DataVolume, files{"paper-1.21.4-7.jar": "jar"})
	for spec, want := range map[string]string{
		paper: "/data/paper-1.21.4-7.jar",
		paper + withEnv(`{name: PAPER_BUILD, value: "7"}`):     "/data/paper-1.21.4-7.jar",
		paper + withEnv(`{name: PAPER_BUILD, value: "8"}`):     "",
		paper + withEnv(`{name: PAPER_CUSTOM_JAR, value: ""}`): "",
		`version: "1.21.5", type: PAPER`:                       "",
		`version: "1.21.4", type: FOLIA`:                       "",
	} {
		same(t, jarFor(spec), want)
	}

	s.put(DataVolume, files{".papermc-manifest.json": fmt.Sprintf(manifest, "v.jar", "3.4.0", "velocity"), "v.jar": "jar"})
	for version, want := range map[string]string{"3.4.0": "CUSTOM velocity /server/v.jar", "latest": "VELOCITY  "} {
		s.start(`type: VELOCITY, storage: {}, version: ` + version)
		same(t, s.inShell("$TYPE $CUSTOM_FAMILY $BUNGEE_JAR_FILE"), want)
	}
}

func TestG1IsTheCollectorUnlessTheUserMayHavePickedOne(t *testing.T) {
	for fields, want := range map[string]string{
		velocityProxy: "-XX:+UseG1GC",
		paper + withEnv(`{name: JVM_XX_OPTS, value: -XX:+AlwaysPreTouch}`):                         "-XX:+AlwaysPreTouch -XX:+UseG1GC",
		paper + withEnv(`{name: JVM_XX_OPTS, value: -XX:+UseZGC}`):                                 "-XX:+UseZGC",
		paper + withEnv(`{name: JVM_OPTS, value: -XX:+UseShenandoahGC}`):                           "",
		paper + withEnv(`{name: JVM_OPTS, value: "@options.txt"}`):                                 "",
		paper + `, template: {spec: {containers: [{name: a, envFrom: [{secretRef: {name: a}}]}]}}`: "",
	} {
		_, game := mustBuild(t, `{`+fields+`}`)
		same(t, envText(game, "JVM_XX_OPTS"), want)
	}
}

func TestTheGameRequestsCPUUnlessTheTemplateHasASay(t *testing.T) {
	for fields, want := range map[string]string{
		paper: "250m",
		paper + `, template: {spec: {containers: [{name: a, resources: {limits: {cpu: 100m}}}]}}`:  "",
		paper + `, template: {spec: {containers: [{name: a, resources: {requests: {cpu: "0"}}}]}}`: "",
		paper + `, template: {spec: {resources: {limits: {cpu: 100m}}}}`:                           "",
		`template: {spec: {containers: [{name: a}]}}`:                                              "",
	} {
		plan, _ := mustBuild(t, `{`+fields+`}`)
		server := serverWith(t, `{`+fields+`}`)
		got := ""
		if pod := WithCPURequest(server, plan.Pod); pod != nil {
			got = pod.Spec.Containers[0].Resources.Requests.Cpu().String()
		}
		same(t, got, want)
	}
}
