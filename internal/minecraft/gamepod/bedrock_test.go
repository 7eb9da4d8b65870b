package gamepod

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

const (
	crossplay    = `version: "26.2", type: PAPER, bedrock: `
	geyserJar    = "plugins/Geyser-Spigot.jar"
	floodgateJar = "plugins/floodgate-spigot.jar"
	geyserConfig = "plugins/Geyser-Spigot/config.yml"
)

// geyserSite is GeyserMC's download service. Each jar's text is its project, its platform and its build.
type geyserSite struct {
	*httptest.Server
	newest atomic.Int32
}

func newGeyserSite(t *testing.T) *geyserSite {
	mux := http.NewServeMux()
	s := &geyserSite{Server: httptest.NewServer(mux)}
	s.newest.Store(1)
	t.Cleanup(s.Close)
	t.Setenv("GEYSER_API_BASE_URL", s.URL)
	jar := func(r *http.Request, platform string) string {
		return r.PathValue("project") + " " + platform + " " + r.PathValue("build")
	}
	mux.HandleFunc("/v2/projects/{project}/versions/latest/builds/latest", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, fmt.Sprintf("/v2/projects/%s/versions/2.9/builds/%d", r.PathValue("project"), s.newest.Load()), http.StatusFound)
	})
	mux.HandleFunc("/v2/projects/{project}/versions/2.9/builds/{build}", func(w http.ResponseWriter, r *http.Request) {
		bungee := map[string]string{"geyser": "bungeecord", "floodgate": "bungee"}[r.PathValue("project")]
		var downloads []string
		for _, platform := range []string{"spigot", "velocity", bungee} {
			downloads = append(downloads, fmt.Sprintf(`%q: {"sha256": "%x"}`, platform, sha256.Sum256([]byte(jar(r, platform)))))
		}
		fmt.Fprintf(w, `{"version": "2.9", "build": %s, "downloads": {%s}}`, r.PathValue("build"), strings.Join(downloads, ","))
	})
	mux.HandleFunc("/v2/projects/{project}/versions/2.9/builds/{build}/downloads/{platform}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s", jar(r, r.PathValue("platform")))
	})
	return s
}

func TestGeyserChangesOnlyWhenTheUserAsks(t *testing.T) {
	web := newGeyserSite(t)
	s := newStandIn(t)
	s.start(crossplay + `{}`)
	first := files{geyserJar: "geyser spigot 1", floodgateJar: "floodgate spigot 1"}
	s.expectFiles(first)
	builds, err := s.setupFor(configurerOf(s.pod)).Content.InstalledBuilds(s.dir)
	s.must(err)
	same(t, builds, minecraftv1.BedrockBuilds{Geyser: "2.9-b1", Floodgate: "2.9-b1"})

	t.Log("a newer build reaches neither a folder that has lost a jar, nor the workload's next pod")
	web.newest.Store(2)
	s.must(os.Remove(filepath.Join(s.dir, geyserJar)))
	s.start(crossplay + `{}`)
	s.expectFiles(first)
	next := newStandIn(t)
	next.server.Status.Bedrock.BedrockBuilds = builds
	next.start(crossplay + `{}`)
	next.expectFiles(first)

	t.Log("a build that does not exist loses nothing")
	err = s.initPod(crossplay + `{geyser: {version: 3.0-b9}}`)
	if !strings.Contains(fmt.Sprint(err), "Geyser cannot be fetched") || !strings.Contains(err.Error(), "404") {
		t.Errorf("the error is %v", err)
	}
	s.expectFiles(first)

	pinned := crossplay + `{geyser: {version: 2.9-b2}, floodgate: {` + newSite(t).pin("/files/mirrored", "mirrored") + `}}`
	updated := files{geyserJar: "geyser spigot 2", floodgateJar: "mirrored"}
	s.start(pinned)
	s.expectFiles(updated)
	web.Close()
	s.start(pinned)
	s.expectFiles(updated)
	next.start(crossplay + `{}`)
	next.expectFiles(first)
}

func TestGeysersSettingsFollowTheSpecAndGoWithIt(t *testing.T) {
	newGeyserSite(t)
	s := newStandIn(t)
	s.put(DataVolume, files{geyserConfig: "java: {auth-type: online}\nmotd: {primary-motd: mine}\nadvanced: {bedrock: {mtu: 1400}}"})
	s.start(crossplay + `{port: 30132}, proxyProtocol: true`)
	s.expect(geyserConfig, "java.auth-type=floodgate", "bedrock.port=19132", "advanced.bedrock.broadcast-port=30132",
		"advanced.java.use-haproxy-protocol=true", "advanced.bedrock.use-haproxy-protocol=false", "advanced.bedrock.mtu=1200")
	same(t, BedrockPort(s.pod), 30132)

	s.start(crossplay + `{}`)
	s.expect(geyserConfig, "advanced.bedrock.broadcast-port=19132", "advanced.java.use-haproxy-protocol=false")

	s.start(`version: "26.2", type: PAPER`)
	s.expect(geyserConfig, "java.auth-type=online", "motd.primary-motd=mine", "advanced.bedrock.mtu=1400",
		"bedrock.port=<nil>", "advanced.bedrock.broadcast-port=<nil>")
	s.expectFiles(files{geyserJar: "", floodgateJar: ""})
	same(t, BedrockPort(s.pod), 0)
}

func TestEachProxyGetsItsOwnGeyser(t *testing.T) {
	newGeyserSite(t)
	s := newStandIn(t)
	s.start(velocityProxy + `, bedrock: {}`)
	s.expectFiles(files{"plugins/Geyser-Velocity.jar": "geyser velocity 1", "plugins/floodgate-velocity.jar": "floodgate velocity 1"})
	s.expect("plugins/Geyser-Velocity/config.yml", "java.auth-type=floodgate")

	s = newStandIn(t)
	s.put("own", files{"config.yml": "player_limit: 7"})
	s.start(bungeeProxy + `, bedrock: {}` + mounting("/config", ""))
	s.expectFiles(files{"plugins/Geyser-BungeeCord.jar": "geyser bungeecord 1", "plugins/floodgate-bungee.jar": "floodgate bungee 1"})
	s.expect("config.yml", "player_limit=7")
	s.expect("plugins/Geyser-BungeeCord/config.yml", "java.auth-type=floodgate", "player_limit=<nil>")
}
