//go:build e2e

package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/fstest"

	. "skerry.dev/skerry/test/labtest"
)

const (
	paperServer   = `version: "1.21.4", type: PAPER`
	offlinePaper  = paperServer + `, properties: {online-mode: "false"}`
	paperBackend  = paperServer + `, configurationMode: PAPER_VELOCITY`
	velocityProxy = `version: latest, type: VELOCITY`

	fewerMonsters = `{"file": "/data/bukkit.yml", "ops": [{"$set": {"path": "$['spawn-limits'].monsters", "value": 5}}]}`
)

// mountingOwn is a pod template with the volume "own" on a path.
func mountingOwn(path, variables string) string {
	return `, template: {spec: {
		volumes: [{name: own, configMap: {name: own}}],
		containers: [{name: game, volumeMounts: [{name: own, mountPath: ` + path + `}], env: [` + variables + `]}]}}`
}

func TestANewBackendOf263AdmitsItsProxysPlayers(t *testing.T) {
	for mode, proxied := range map[string]login{
		"PAPER_VELOCITY":    {name: "alex", velocitySecret: podSecret},
		"SPIGOT_BUNGEECORD": {name: "alex", viaBungee: true},
	} {
		t.Run(mode, func(t *testing.T) {
			p := newLocalPod(t)
			spec := `version: "26.3", type: PAPER, configurationMode: ` + mode
			p.start(spec)
			p.expect(proxied, admitted)
			if proxied.viaBungee {
				p.expect(login{name: "direct"}, "enable it in your BungeeCord config")
			} else {
				p.expect(login{name: "direct"}, "requires you to connect with Velocity")
				p.expect(login{name: "forged", velocitySecret: "guess"}, "Unable to verify player details")
			}

			t.Log(`"whitelist on" outlasts a restart`)
			p.rcon("whitelist on")
			p.start(spec)
			p.expect(proxied, notListed)
		})
	}
}

func TestPlayersFromOneAddressDoNotThrottleEachOther(t *testing.T) {
	for name, spec := range map[string]string{
		"Paper":    offlinePaper,
		"Velocity": velocityProxy + `, files: [{path: velocity.toml, text: "online-mode = false"}]`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newLocalPod(t)
			p.start(spec + ", proxyProtocol: true")
			for _, player := range []string{"alex", "steve"} {
				p.expect(login{name: player, from: "198.51.100.1"}, admitted)
			}
		})
	}
}

func TestARemovedSettingLeavesTheVolume(t *testing.T) {
	p := newLocalPod(t)
	p.start(paperBackend + `, proxyProtocol: true, maxPlayers: 7, properties: {motd: mine}`)
	p.expect(login{name: "alex", from: "198.51.100.1", velocitySecret: podSecret}, admitted)
	Must(t, Equal(p.ping().Players.Max, 7))

	p.start(paperServer)
	status := p.ping()
	Must(t, Equal(status.Players.Max, 20))
	Must(t, Equal(status.Description.Plain(), "A Minecraft Server"))
	p.expect(login{name: "alex"}, unverified)

	t.Log("and it no longer asks for a proxy")
	p.start(offlinePaper)
	p.expect(login{name: "alex"}, admitted)
}

func TestAProxyHasTheUsersFileAtEveryContainerStart(t *testing.T) {
	p := newLocalPod(t)
	p.put("own", Files{"velocity.toml": `motd = "${CFG_MOTD}"`})
	p.start(velocityProxy + ", proxyProtocol: true" + mountingOwn("/config", `{name: CFG_MOTD, value: hello}`))
	Must(t, Equal(p.ping().Description.Plain(), "hello"))

	t.Log("an edited ConfigMap, and a restart of the container alone")
	p.put("own", Files{"velocity.toml": `motd = "edited ${CFG_MOTD}"`})
	Eventually(t, func() error {
		p.restartGame()
		return Equal(p.ping().Description.Plain(), "edited hello")
	})
}

func TestABackendHasTheUsersFileAtEveryContainerStart(t *testing.T) {
	for _, skipNewer := range []string{"true", "false"} {
		t.Run("skip newer "+skipNewer, func(t *testing.T) {
			p := newLocalPod(t)
			p.put("own", Files{"config/paper-global.yml": "{motto: '${CFG_MOTTO}', proxies: {velocity: {enabled: false}}}"})
			p.start(paperBackend + mountingOwn("/config", `{name: COPY_CONFIG_DEST, value: /data}, {name: CFG_MOTTO, value: hello},
				{name: SYNC_SKIP_NEWER_IN_DESTINATION, value: "`+skipNewer+`"}`))
			p.restartGame()
			Must(t, Contains(p.text("config/paper-global.yml"), "motto: hello"))
			p.expect(login{name: "direct"}, "requires you to connect with Velocity")
			p.expect(login{name: "alex", velocitySecret: podSecret}, admitted)
		})
	}
}

func TestANewServerStartsWithAPatchAndSkerrysSettings(t *testing.T) {
	p := newLocalPod(t)
	p.put("own", Files{"a.json": fewerMonsters})
	p.start(offlinePaper + ", proxyProtocol: true" + mountingOwn("/patches", `{name: PATCH_DEFINITIONS, value: /patches}`))
	Must(t, Contains(p.text("bukkit.yml"), "monsters: 5", "connection-throttle: -1"))
	p.expect(login{name: "alex", from: "198.51.100.1"}, admitted)
}

func zipOf(t *testing.T, files Files) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	Must(t, writer.AddFS(os.DirFS(files.Write(t))))
	Must(t, writer.Close())
	return archive.Bytes()
}

func TestAnInstalledServerStartsWithoutItsDownloadSite(t *testing.T) {
	p := newLocalPod(t)
	served := fstest.MapFS{
		"plugin.jar": {Data: []byte("a plugin")},
		"pack.zip":   {Data: zipOf(t, Files{"pack.mcmeta": "{}"})},
		"world.zip":  {Data: zipOf(t, Files{"saves/mine/level.dat": "", "saves/mine/data/note.txt": "first"})},
	}
	var site *httptest.Server
	p.inside(func() { site = httptest.NewServer(http.FileServerFS(served)) })
	defer site.Close()
	pinned := func(file string) string {
		return fmt.Sprintf(`url: "%s/%s", sha256: "%x"`, site.URL, file, sha256.Sum256(served[file].Data))
	}
	withPlugin := func(name string) string {
		return fmt.Sprintf(`%s, plugins: [{name: %s, %s}], datapacks: [{name: pack, %s}], world: {%s}`,
			offlinePaper, name, pinned("plugin.jar"), pinned("pack.zip"), pinned("world.zip"))
	}
	p.start(withPlugin("first"))
	Must(t, Equal(p.text("world/data/note.txt"), "first"))
	Must(t, Equal(p.text("world/datapacks/pack.zip"), string(served["pack.zip"].Data)))

	site.Close()
	p.start(withPlugin("first"))
	p.expect(login{name: "alex"}, admitted)

	t.Log("a plugin that cannot be fetched is named, and the installed one stays")
	output, err := p.initialize(withPlugin("second"))
	Must(t, Equal(err != nil, true))
	Must(t, Contains(output, "the plugin second cannot be fetched"))
	Must(t, Equal(p.text("plugins/first.jar"), "a plugin"))
}
