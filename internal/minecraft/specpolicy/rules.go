package specpolicy

import (
	"fmt"
	"strings"
)

// These rules are gamepod's refusals, in the same order and with the same words.

const (
	modHint = `or install a mod or plugin for it and set forwardingMod: true`
	// movingVersion matches what names the newest of some kind of release, or nothing.
	movingVersion = `(?i)^(latest.*|release|beta|alpha|)$`
)

func combinationRules() []rule {
	return []rule{{
		fault:   `@isShortForm && !@isShortFormProxy && !@spec.version.matches('^v?(0|[1-9][0-9]*)[.][0-9]')`,
		message: `'the version "' + @spec.version + '" is no release such as "1.21.4": a restart must not be able to upgrade the world'`,
	}, {
		fault: `@isBackend && (size(@workload.?hostnames.orValue([])) > 0 || @workload.?domain.orValue('') != '')`,
		message: `'configurationMode ' + @mode + ' puts a server into offline mode, where only a proxy may reach it: ` +
			`give the host names to the proxy, or remove the mode'`,
	}, {
		fault:   `@mode != '' && @modeOfProxy != '' && @mode != @modeOfProxy`,
		message: `'type ' + @software + ' is a proxy, and cannot use configurationMode ' + @mode + ': use ' + @modeOfProxy`,
	}, {
		fault: `@isBackend && @spec.?serverType.orValue('') == 'PROXY'`,
		message: `'configurationMode ' + @mode + ' is for a server behind a proxy, and serverType is PROXY: ` +
			`change one of the two'`,
	}, {
		fault: `@isBackend && !@takenOnTrust &&
			!(@mode == 'PAPER_VELOCITY' ? @hasPaperConfig : @software == 'SPIGOT' || @software in ` + paperTypes + `)`,
		message: `@description + ' cannot use configurationMode ' + @mode + ', and would be in offline mode, open to any name: use type PAPER' +
			(@mode == 'PAPER_VELOCITY' ? ' 1.19 or later' : '') + (@software == 'VANILLA' ? '' : ', ` + modHint + `')`,
	}, {
		fault: `@mode in ['VELOCITY', 'BUNGEECORD'] && @modeOfProxy == '' && !(@software in ['', 'CUSTOM'])`,
		message: `'configurationMode ' + @mode + ' is for a proxy, and type ' + @software + ' is none: ` +
			`behind a proxy, use PAPER_VELOCITY or SPIGOT_BUNGEECORD'`,
	}, {
		fault: `@spec.?proxyProtocol.orValue(false) == true && !@isProxy && !@takenOnTrust && !@hasPaperConfig`,
		message: `@description + ' reads no PROXY header: leave proxyProtocol out, ' +
			(@software == 'VANILLA' ? 'or use type PAPER' : 'use type PAPER 1.19 or later, ` + modHint + `')`,
	}, {
		fault:   `(` + given("whitelist") + ` || ` + given("ops") + ` && size(@spec.ops) > 0) && @isProxy`,
		message: `'a proxy has no whitelist and no ops: give them to the servers behind it'`,
	},
		downloadRule("SPIGOT"),
		downloadRule("BUKKIT"),
	}
}

func downloadRule(software string) rule {
	url := software + "_DOWNLOAD_URL"
	sources := []string{envText(url) + " != ''", envIsHidden(url)}
	for _, name := range []string{"BUILD_FROM_SOURCE", "BUILD_SPIGOT_FROM_SOURCE"} {
		sources = append(sources, envIsTrue(name), envIsHidden(name))
	}
	return rule{
		fault: fmt.Sprintf("@software == '%s' && @isShortForm && @isServerImage && !(%s)", software, strings.Join(sources, " || ")),
		message: fmt.Sprintf(`"the image cannot download type %s: use type PAPER, which runs the same plugins, `+
			`or in the container's env set %s or BUILD_FROM_SOURCE=true"`, software, url),
	}
}

func modpackRules() []rule {
	modrinthPack := "(" + firstEnvText("MODRINTH_MODPACK", "MODRINTH_PROJECT") + ")"
	namesOneModrinthFile := fmt.Sprintf(`(%[1]s.startsWith('https://modrinth.com/modpack/') ?
		!%[1]s.split('/version/', 2)[?1].orValue('').matches('%[2]s') : %[1]s.contains('://') || %[1]s.endsWith('.mrpack'))`,
		modrinthPack, movingVersion)
	return []rule{
		// The schema has this rule for the plain kinds.
		{
			fault: given("modpack") + ` && (@spec.modpack.?version.orValue(null) == null ||
				@spec.modpack.version.matches('(?i)^(latest|release|beta|alpha|)$'))`,
			message: `'pin the modpack with the number or the ID of one version, or a restart could upgrade the world'`,
		},
		pinRule("AUTO_CURSEFORGE", "CF_FILE_ID, CF_FILENAME_MATCHER, or a file's page as CF_PAGE_URL",
			envText("CF_PAGE_URL")+`.matches('/(files|download)/[0-9]')`,
			pinnedBy("CF_FILE_ID"), pinnedBy("CF_FILENAME_MATCHER"), pinnedBy("CF_MODPACK_ZIP"), pinnedBy("CF_MODPACK_MANIFEST")),
		pinRule("FTBA", "FTB_MODPACK_VERSION_ID", pinnedBy("FTB_MODPACK_VERSION_ID")),
		pinRule("MODRINTH", "MODRINTH_VERSION, or a version's page as MODRINTH_MODPACK",
			namesOneModrinthFile, pinnedBy("MODRINTH_VERSION"), pinnedBy("MODRINTH_VERSION_ID")),
		pinRule("GTNH", "GTNH_PACK_VERSION", pinnedBy("GTNH_PACK_VERSION"), envIsTrue("SKIP_GTNH_UPDATE_CHECK")),
	}
}

// pinRule is for a pack that is chosen by type. One of pins has to hold.
func pinRule(software, howToPin string, pins ...string) rule {
	return rule{
		fault: fmt.Sprintf("@software == '%s' && @isShortForm && !(%s) && !(%s)", software, given("modpack"), strings.Join(pins, " || ")),
		message: fmt.Sprintf(`"the %s modpack is not pinned, so a restart could upgrade the world: in the container's env, set %s"`,
			software, howToPin),
	}
}

func pinnedBy(name string) string {
	return fmt.Sprintf("has(@%s.valueFrom) || !%s.trim().matches('%s')", name, envText(name), movingVersion)
}
