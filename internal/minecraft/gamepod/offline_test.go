package gamepod

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// What an image's call of its helper comes to while no site answers.
const (
	fails     = "asked, failed"
	isSpared  = "started"
	fallsBack = "asked, started"
)

// callHelper runs a call as the images' scripts do, with a helper that has no internet.
func (s *standIn) callHelper(arguments string) string {
	s.t.Helper()
	bin := s.volume("bin")
	s.must(os.MkdirAll(bin, 0o700))
	s.must(os.WriteFile(filepath.Join(bin, "mc-image-helper"), []byte("#!/bin/sh\nprintf 'asked, ' >&2\nexit 1\n"), 0o700))
	game := &s.pod.Spec.Containers[0]
	script := `set -eu; if mc-image-helper ` + arguments + ` --option >/dev/null; then printf started; else printf failed; fi`
	shell := exec.CommandContext(s.t.Context(), "bash", "--norc", "-c", script)
	shell.Env = []string{"PATH=" + bin, "BASH_ENV=" + s.resolve(game, envText(game, "BASH_ENV"))}
	output, err := shell.CombinedOutput()
	s.must(err)
	return string(output)
}

func results(server, version string) string {
	return fmt.Sprintf("SERVER=%q\nVERSION=%q\n", server, version)
}

const (
	cobblemon = `version: "1.20.1", modpack: {modrinth: cobblemon, version: "1.5"}`
	allMods   = `version: "1.20.1", modpack: {curseForge: all-mods, version: "4711"}`
)

func installedCobblemon() files {
	return files{
		".modrinth-modpack-manifest.json": `{"projectSlug": "cobblemon", "versionId": "AbCd1234",
			"files": ["mods/a.jar", "config/a.toml", "world/datapacks/a.zip", "server.properties", "../outside"]}`,
		".install-modrinth.env": results("./launcher.jar", "1.20.1") + `MODPACK_VERSION="1.5"`,
		"launcher.jar":          "jar",
		"mods/a.jar":            "jar",
	}
}

func TestAnInstalledServerStartsWithNoInternet(t *testing.T) {
	game := func(software string) string { return `version: "1.21.4", type: ` + software }
	with := func(name, value string) string { return withEnv(fmt.Sprintf(`{name: %s, value: %q}`, name, value)) }
	var jar bytes.Buffer
	if err := zip.NewWriter(&jar).Close(); err != nil {
		t.Fatal(err)
	}
	forge := `{"minecraftVersion": "1.21.4", "forgeVersion": "54.1", "serverEntry": "run.sh", "files": null}`
	for call, c := range map[string]struct {
		// Without the file program, the first spec has to be installed again.
		installed     files
		program, spec string
		outcome       string
		others        map[string]string
	}{
		"install-purpur": {
			files{
				".purpur-manifest.json": `{"minecraftVersion": "1.21.4", "build": "2416", "files": ["p.jar"]}`,
				".purpur.env":           results("/data/p.jar", "1.21.4"),
			}, "p.jar", game("PURPUR"), isSpared,
			map[string]string{
				game("PURPUR") + with("PURPUR_BUILD", "2416"):                  isSpared,
				game("PURPUR") + with("PURPUR_BUILD", "2417"):                  fails,
				game("PURPUR") + with("PURPUR_BUILD", "LATEST"):                fallsBack,
				game("PURPUR") + with("PURPUR_DOWNLOAD_URL", "https://a.test"): fails,
				`version: "1.21.5", type: PURPUR`:                              fails,
			},
		},
		"install-fabric-loader": {
			files{
				".fabric-manifest.json": `{"origin": {"@type": "versions", "game": "1.21.4", "loader": "0.16.9"}, "files": ["f.jar"]}`,
				".install-fabric.env":   results("./f.jar", "1.21.4"),
			}, "f.jar", game("FABRIC"), isSpared,
			map[string]string{
				game("FABRIC") + with("FABRIC_LOADER_VERSION", "0.16.9"): isSpared,
				game("FABRIC") + with("FABRIC_LOADER_VERSION", "0.17.0"): fails,
				game("FABRIC") + with("FABRIC_FORCE_REINSTALL", "true"):  fails,
			},
		},
		"install-quilt": {
			files{
				".quilt-manifest.json": `{"minecraftVersion": "1.21.4", "loaderVersion": "0.28", "files": ["q.jar"]}`,
				".quilt.env":           results("/data/q.jar", "1.21.4"),
			}, "q.jar", game("QUILT"), isSpared,
			map[string]string{game("QUILT") + with("QUILT_LOADER_VERSION", "0.29"): fails},
		},
		"install-forge": {
			files{".forge-manifest.json": forge, ".run-forge.env": results("run.sh", "1.21.4")}, "run.sh", game("FORGE"), isSpared,
			map[string]string{game("FORGE") + with("FORGE_VERSION", "RECOMMENDED"): fallsBack, game("NEOFORGE"): fails},
		},
		"install-neoforge": {
			files{".neoforge-manifest.json": forge, ".run-neoforge.env": results("run.sh", "1.21.4")}, "run.sh", game("NEOFORGE"), isSpared,
			map[string]string{game("NEOFORGE") + with("NEOFORGE_VERSION", "21.4.1"): fails},
		},
		"install-paper": {
			files{
				".papermc-manifest.json": `{"project": "velocity", "minecraftVersion": "3.4.0", "build": 7, "files": ["v.jar"]}`,
				".results.env":           results("./v.jar", "3.4.0"),
			}, "v.jar", `version: latest, type: VELOCITY, storage: {}`, fallsBack,
			map[string]string{`version: latest, type: WATERFALL, storage: {}`: fails},
		},
		"get -o /server/BungeeCord-1900.jar": {
			files{"BungeeCord-1900.jar": "cut short"}, "BungeeCord-1900.jar", `version: "1900", type: BUNGEECORD, storage: {}`, isSpared,
			map[string]string{`version: "1901", type: BUNGEECORD, storage: {}`: fails},
		},
		"get -o /server/BungeeCord-lastStableBuild.jar": {
			nil, "BungeeCord-lastStableBuild.jar", `version: latest, type: BUNGEECORD, storage: {}`, fallsBack, nil,
		},
		"install-modrinth-modpack": {
			files{
				".modrinth-modpack-manifest.json": installedCobblemon()[".modrinth-modpack-manifest.json"],
				".install-modrinth.env":           installedCobblemon()[".install-modrinth.env"],
				"launcher.jar":                    "jar",
			}, "mods/a.jar", cobblemon, isSpared,
			map[string]string{
				strings.Replace(cobblemon, "1.5", "AbCd1234", 1):                    isSpared,
				strings.Replace(cobblemon, "1.5", "1.6", 1):                         fails,
				game("MODRINTH") + with("MODRINTH_VERSION", "1.6") + ", eula: true": fails,
			},
		},
		"install-curseforge": {
			files{
				".curseforge-manifest.json": `{"slug": "all-mods", "fileId": 4711, "minecraftVersion": "1.20.1", "files": []}`,
				".install-curseforge.env":   results("run.sh", "1.20.1"),
			}, "run.sh", allMods, isSpared,
			map[string]string{strings.Replace(allMods, "4711", "4712", 1): fails},
		},
	} {
		t.Run(call, func(t *testing.T) {
			s := newStandIn(t)
			check := func(spec, call, want string) {
				t.Helper()
				// The pack's record would refuse a spec that names no pack.
				s.must(os.RemoveAll(filepath.Join(s.dir, ".skerry.modpack.json")))
				s.must(s.initPod(spec))
				if got := s.callHelper(call); got != want {
					t.Errorf("%s, %s: got %q, want %q", spec, call, got, want)
				}
			}
			s.put(DataVolume, c.installed)
			check(c.spec, call, fails)
			s.put(DataVolume, files{c.program: jar.String()})
			check(c.spec, call, c.outcome)
			check(c.spec, "mcopy", fails)
			for spec, want := range c.others {
				check(spec, call, want)
			}
		})
	}
}

func TestAWorldLosesItsModpackOnlyWithConsent(t *testing.T) {
	for _, spec := range []string{
		`version: "1.20.1"`,
		`version: "1.20.1", type: FABRIC, template: {spec: {containers: [{name: a, image: mirror.test/game}]}}`,
		`version: "1.20.1", modpack: {modrinth: other, version: "1"}`,
		allMods,
	} {
		s := newStandIn(t)
		s.start(strings.Replace(cobblemon, "cobblemon", "misspelt", 1))
		s.start(cobblemon)
		kept := files{"world/datapacks/a.zip": "zip", "mods/own.jar": "jar"}
		s.put(DataVolume, installedCobblemon())
		s.put(DataVolume, files{"config/a.toml": "a = 1"})
		s.put(DataVolume, kept)
		s.start(strings.Replace(cobblemon, "1.5", "1.6", 1))

		for _, consent := range []string{"", ", formerModpack: another"} {
			err := s.initPod(spec + consent)
			if !strings.Contains(fmt.Sprint(err), "formerModpack: cobblemon") || s.text("mods/a.jar") == "" {
				t.Errorf("%s gives %v", spec+consent, err)
			}
		}
		s.must(s.initPod(spec + ", formerModpack: cobblemon"))
		same(t, s.text("mods/a.jar")+s.text("config/a.toml"), "")
		for name, text := range kept {
			same(t, s.text(name), text)
		}
		s.must(s.initPod(spec))
	}
}

func TestAPackThatOnlyTheImagesVariablesHaveChosenIsLeftAlone(t *testing.T) {
	s := newStandIn(t)
	s.put(DataVolume, installedCobblemon())
	s.start(`version: "1.20.1", type: FABRIC`)
	same(t, s.text("mods/a.jar"), "jar")
}

func TestAPackThatIsNamedByItsIDStartsWithNoInternet(t *testing.T) {
	s := newStandIn(t)
	byID := strings.Replace(cobblemon, "cobblemon", "5FFgwNNP", 1)
	s.start(byID)
	s.put(DataVolume, installedCobblemon())
	s.must(s.initPod(byID))
	same(t, s.callHelper("install-modrinth-modpack"), isSpared)
}

func TestAWorldThatAPackBroughtOutlivesItUnderAnyName(t *testing.T) {
	s := newStandIn(t)
	s.start(cobblemon + `, properties: {level-name: island}`)
	worlds := files{"island/level.dat": "level", "island/region/r.0.0.mca": "played", "maps/arena/level.dat": "level"}
	s.put(DataVolume, worlds)
	s.put(DataVolume, files{
		"maps/list.txt": "arena",
		".modrinth-modpack-manifest.json": `{"projectSlug": "cobblemon",
			"files": ["island/level.dat", "island/region/r.0.0.mca", "maps/arena/level.dat", "maps/list.txt"]}`,
	})
	s.must(s.initPod(allMods + `, formerModpack: cobblemon, properties: {level-name: second}`))
	same(t, s.text("maps/list.txt"), "")
	for name, text := range worlds {
		same(t, s.text(name), text)
	}
}
