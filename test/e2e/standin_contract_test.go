//go:build e2e

package e2e

import (
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"skerry.dev/skerry/internal/minecraft/gamepod"
	. "skerry.dev/skerry/test/labtest"
)

// These tests show that the stand-in has the traps of the real image. Without them, Skerry's tests on it would prove nothing.

// startBare launches a game that no container of Skerry's has prepared for. It has the volume "own" on a path.
func (p *localPod) startBare(path, variables string) {
	p.t.Helper()
	p.pod = &corev1.Pod{}
	container := `{env: [{name: RCON_PASSWORD, value: ` + podSecret + `}, ` + variables + `],
		volumeMounts: [{name: data, mountPath: /data}, {name: own, mountPath: ` + path + `}]}`
	Must(p.t, yaml.UnmarshalStrict([]byte(`containers: [`+container+`]`), &p.pod.Spec))
	p.launchGame()
}

const (
	eula      = `{name: EULA, value: "true"}, `
	paperType = `{name: TYPE, value: PAPER}, `
)

func TestTheStandInStopsWhereTheImageDoes(t *testing.T) {
	p := newLocalPod(t)
	p.put(gamepod.DataVolume, Files{"bukkit.yml": "settings: {connection-throttle: -1}"})
	p.startBare("/patches", "")
	awaitLine(t, p.output, "accept the Minecraft EULA")

	t.Log("a stub keeps the whole default file out, and a patch of what it lacks is fatal")
	p.put("own", Files{"a.json": fewerMonsters})
	p.startBare("/patches", eula+paperType+`{name: PATCH_DEFINITIONS, value: /patches}`)
	awaitLine(t, p.output, "Missing property in path $['spawn-limits'].monsters")
}

func TestTheStandInObeysItsFiles(t *testing.T) {
	p := newLocalPod(t)
	p.put("own", Files{"paper-global.yml": "proxies: {proxy-protocol: false}", "mine.yml": "a: ${CFG_A}"})
	Must(t, os.Chtimes(p.path("own", "paper-global.yml"), time.Time{}, time.Now().Add(-time.Hour)))
	p.put(gamepod.DataVolume, Files{
		"server.properties":       "online-mode=false\nmax-players=2\n",
		"bukkit.yml":              "settings: {connection-throttle: 3600000}",
		"config/paper-global.yml": "proxies: {proxy-protocol: true}",
	})
	p.startBare("/config", eula+paperType+`{name: VERSION, value: "26.3"}, {name: CFG_A, value: b}, {name: OPS, value: kai}`)
	awaitLine(t, p.output, "Done (")
	Must(t, Equal(p.text("config/mine.yml"), "a: b"))

	t.Log("the newer file has stayed, so a PROXY header is needed")
	p.expect(login{name: "alex"}, "no answer")
	t.Log("from 26.3, a file that does not say otherwise has the whitelist on")
	p.expect(login{name: "alex", from: "198.51.100.1"}, notListed)
	Must(t, Equal(p.rcon("whitelist add alex"), "Added alex to the whitelist"))
	p.expect(login{name: "alex", from: "198.51.100.1"}, throttled)
	p.expect(login{name: "alex", from: "198.51.100.2", transferred: true}, "does not accept transfers")
	p.expect(login{name: "alex", from: "198.51.100.3"}, admitted)
	p.expect(login{name: "kai", from: "198.51.100.4"}, admitted)
	Must(t, Equal(p.rcon("whitelist off"), "Whitelist is now turned off"))
	p.expect(login{name: "steve", from: "198.51.100.5"}, "full")

	t.Log("a variable replaces one property, and the others stay")
	p.startBare("/config", paperType+`{name: ACCEPTS_TRANSFERS, value: "true"}`)
	awaitLine(t, p.output, "Done (")
	p.expect(login{name: "steve", from: "198.51.100.1", transferred: true}, admitted)
}
