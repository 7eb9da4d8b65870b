package gamepod

import (
	"strings"
	"testing"
)

func TestWhatCannotWorkOrIsOpenToAnyoneIsRefused(t *testing.T) {
	const (
		velocity = ", configurationMode: PAPER_VELOCITY"
		bungee   = ", configurationMode: SPIGOT_BUNGEECORD"
		mod      = ", forwardingMod: true"
	)
	game := func(kind, version string) string { return `type: ` + kind + `, version: "` + version + `"` }
	image := func(name, env string) string {
		return `template: {spec: {containers: [{name: a, image: ` + name + `, env: [` + env + `]}]}}`
	}
	curse := game("AUTO_CURSEFORGE", "1.20.1")
	modrinth := game("MODRINTH", "1.20.1")
	// An empty cause is a spec that runs.
	for spec, cause := range map[string]string{
		game("FABRIC", "1.21") + velocity:        "forwardingMod",
		game("fabric", "1.21") + velocity + mod:  "",
		game("VANILLA", "1.21") + velocity + mod: "use type PAPER",
		`version: "1.21"` + bungee:               "offline mode",
		game("PAPER", "1.18.2") + velocity:       "1.19 or later",
		game("PAPER", "1.18.2") + bungee:         "",
		game("PURPUR", "1.19") + velocity:        "",
		game("SPIGOT", "1.21") + velocity:        "cannot use",
		game("BUKKIT", "1.21") + bungee:          "cannot use",
		game("CUSTOM", "1.21") + velocity:        "forwardingMod",
		velocityProxy + velocity:                 "is a proxy",
		paperBackend + ", serverType: PROXY":     "serverType",

		paperBackend + withEnv(`{name: TYPE, value: FORGE}`):           "type FORGE",
		paper + ", configurationMode: VELOCITY":                        "is for a proxy",
		bungeeProxy + ", configurationMode: VELOCITY":                  "use BUNGEECORD",
		image("itzg/minecraft-server", "") + velocity:                  "VANILLA",
		image("mine", `{name: TYPE, value: FABRIC}`) + velocity:        "FABRIC",
		image("mine", `{name: TYPE, value: minigame}`) + bungee:        "",
		image("itzg/mc-proxy", "") + ", proxyProtocol: true":           "",
		game("SPIGOT", "1.21") + ", proxyProtocol: true":               "no PROXY header",
		game("FORGE", "1.21") + ", proxyProtocol: true":                "no PROXY header",
		game("PAPER", "1.16.5") + ", proxyProtocol: true":              "no PROXY header",
		game("FABRIC", "1.21") + ", proxyProtocol: true" + mod:         "",
		paper + bungee + ", hostnames: [a]" + mod:                      "give the host names to the proxy",
		image("mine", "") + velocity + ", hostnames: [a]":              "give the host names to the proxy",
		paper + `, hostnames: [a], properties: {online-mode: "false"}`: "",

		game("SPIGOT", "1.21"): "use type PAPER",
		game("SPIGOT", "1.21") + bungee + withEnv(`{name: BUILD_FROM_SOURCE, value: "true"}`):    "",
		game("SPIGOT", "1.21") + withEnv(`{name: BUILD_FROM_SOURCE, value: "false"}`):            "cannot download",
		game("SPIGOT", "1.21") + withEnv(`{name: SPIGOT_DOWNLOAD_URL, value: "https://a.test"}`): "",
		game("bukkit", "1.21") + withEnv(`{name: SPIGOT_DOWNLOAD_URL, value: "https://a.test"}`): "BUKKIT_DOWNLOAD_URL",
		image("itzg/minecraft-server", `{name: TYPE, value: SPIGOT}`):                            "",

		curse + withEnv(`{name: CF_SLUG, value: a}`):                                                             "CF_FILE_ID",
		curse + withEnv(`{name: CF_FILE_ID, value: ""}`):                                                         "not pinned",
		curse + withEnv(`{name: CF_FILE_ID, valueFrom: {configMapKeyRef: {name: a, key: b}}}`):                   "",
		curse + withEnv(`{name: CF_FILENAME_MATCHER, value: 1.0.7}`):                                             "",
		curse + withEnv(`{name: CF_PAGE_URL, value: "https://www.curseforge.com/minecraft/modpacks/a"}`):         "not pinned",
		curse + withEnv(`{name: CF_PAGE_URL, value: "https://www.curseforge.com/minecraft/modpacks/a/files/1"}`): "",
		game("FTBA", "1.20.1"): "FTB_MODPACK_VERSION_ID",
		game("FTBA", "1.20.1") + withEnv(`{name: FTB_MODPACK_VERSION_ID, value: "1"}`):                    "",
		game("GTNH", "1.7.10") + withEnv(`{name: GTNH_PACK_VERSION, value: latest-beta}`):                 "not pinned",
		`version: "1.20.1"` + withEnv(`{name: MODPACK_PLATFORM, value: modrinth}`):                        "MODRINTH_VERSION",
		modrinth + withEnv(`{name: MODRINTH_MODPACK, value: "https://modrinth.com/modpack/a"}`):           "not pinned",
		modrinth + withEnv(`{name: MODRINTH_MODPACK, value: "https://modrinth.com/modpack/a/version/1"}`): "",
		modrinth + withEnv(`{name: MODRINTH_MODPACK, value: /packs/a.mrpack}`):                            "",
		modrinth + withEnv(`{name: MODRINTH_VERSION, value: "1.3"}`):                                      "",
	} {
		_, err := build(t, "{"+spec+"}")
		switch {
		case cause == "" && err != nil:
			t.Errorf("%s is refused: %v", spec, err)
		case cause != "" && (err == nil || !strings.Contains(err.Error(), cause)):
			t.Errorf("%s gives %v, not %q", spec, err, cause)
		}
	}
}
