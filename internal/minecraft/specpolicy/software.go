package specpolicy

import "fmt"

// These variables find out what a spec runs, as gamepod does. The package's test holds the two together.

const (
	proxyTypes = `['VELOCITY', 'BUNGEECORD', 'WATERFALL']`
	paperTypes = `['PAPER', 'PURPUR', 'FOLIA', 'PUFFERFISH', 'LEAF']`
	otherTypes = `['VANILLA', 'SPIGOT', 'BUKKIT', 'FABRIC', 'QUILT', 'FORGE', 'NEOFORGE',
		'AUTO_CURSEFORGE', 'CURSEFORGE', 'MODRINTH', 'FTBA', 'GTNH']`
	proxyModes = `{'VELOCITY': 'VELOCITY', 'BUNGEECORD': 'BUNGEECORD', 'WATERFALL': 'BUNGEECORD'}`
)

var gameVariables = []variable{
	{"containers", `@spec.?template.?spec.?containers.orValue([])`},
	{"game", `@containers.filter(container,
		has(@spec.container) ? container.name == @spec.container : size(@containers) == 1)[?0].orValue({})`},
	{"env", `@game.?env.orValue([])`},
}

// envVariables has one for each variable of the game that a rule reads. It is {} if that is not set. Of two, the last counts.
func envVariables() []variable {
	var variables []variable
	for _, name := range []string{
		"TYPE", "VERSION", "MODPACK_PLATFORM", "MOD_PLATFORM",
		"SPIGOT_DOWNLOAD_URL", "BUKKIT_DOWNLOAD_URL", "BUILD_FROM_SOURCE", "BUILD_SPIGOT_FROM_SOURCE",
		"CF_PAGE_URL", "CF_FILE_ID", "CF_FILENAME_MATCHER", "CF_MODPACK_ZIP", "CF_MODPACK_MANIFEST",
		"MODRINTH_MODPACK", "MODRINTH_PROJECT", "MODRINTH_VERSION", "MODRINTH_VERSION_ID",
		"FTB_MODPACK_VERSION_ID", "GTNH_PACK_VERSION", "SKIP_GTNH_UPDATE_CHECK",
	} {
		named := fmt.Sprintf("@env.filter(variable, variable.name == '%s')", name)
		variables = append(variables, variable{name, fmt.Sprintf("([dyn({})] + %[1]s)[size(%[1]s)]", named)})
	}
	return variables
}

func envText(name string) string { return fmt.Sprintf("@%s.?value.orValue('')", name) }

func envIsTrue(name string) string {
	return envText(name) + ".lowerAscii() in ['true', 'yes', 'on', '1']"
}

// envIsHidden holds if the spec does not show the variable's value.
func envIsHidden(name string) string {
	return fmt.Sprintf("(has(@%[1]s.name) ? has(@%[1]s.valueFrom) || %[2]s.contains('$(') : size(@game.?envFrom.orValue([])) > 0)",
		name, envText(name))
}

// firstEnvText is the value of the first variable, or of the second if that is empty.
func firstEnvText(first, second string) string {
	return fmt.Sprintf("%[1]s != '' ? %[1]s : %[2]s", envText(first), envText(second))
}

var softwareVariables = []variable{
	{"isShortForm", given("version")},
	{"type", given("type") + ` ? @spec.type.upperAscii() : 'VANILLA'`},
	{"shortFormType", given("modpack") + ` ? (has(@spec.modpack.curseForge) ? 'AUTO_CURSEFORGE' : 'MODRINTH') : @type`},
	{"isShortFormProxy", `@isShortForm && @shortFormType in ` + proxyTypes},
	{"image", `@game.?image.orValue('') != '' || !@isShortForm ? @game.?image.orValue('') :
		@isShortFormProxy ? 'itzg/mc-proxy' : 'itzg/minecraft-server'`},
	{"isServerImage", `@image.contains('itzg/minecraft-server')`},
	{"isProxyImage", `@image.contains('itzg/mc-proxy') || @image.contains('itzg/bungeecord')`},

	{"typeIsFilledIn", `@isShortForm && !has(@TYPE.name)`},
	{"typeIsHidden", `!@typeIsFilledIn && ` + envIsHidden("TYPE")},
	{"platform", firstEnvText("MODPACK_PLATFORM", "MOD_PLATFORM")},
	{"declared", `(@platform != '' ? @platform : @typeIsFilledIn ? @shortFormType : @typeIsHidden ? '' : ` +
		envText("TYPE") + `).upperAscii()`},
	{"usesImageDefault", `@declared == '' && !@typeIsHidden`},
	{"isKnown", `@isShortForm || @isServerImage || @isProxyImage || @declared in ` + paperTypes + " + " + proxyTypes + " + " + otherTypes},
	{"software", `@usesImageDefault && @isServerImage ? 'VANILLA' : @usesImageDefault && @isProxyImage ? 'BUNGEECORD' :
		@isKnown ? @declared : ''`},

	{"mode", given("configurationMode") + ` ? @spec.configurationMode : @isShortFormProxy ? ` + proxyModes + `[@shortFormType] : ''`},
	{"isBackend", `@mode in ['PAPER_VELOCITY', 'SPIGOT_BUNGEECORD']`},
	{"modeOfProxy", proxyModes + `[?@software].orValue('')`},
	{"saysProxy", `@mode in ['VELOCITY', 'BUNGEECORD'] || @spec.?serverType.orValue('') == 'PROXY' || @type in ` + proxyTypes},
	{"isProxy", `@saysProxy || @modeOfProxy != ''`},

	{"gameVersion", `@software == '' || @saysProxy ? '' : @isShortForm && !has(@VERSION.name) ? @spec.version : ` + envText("VERSION")},
	{"description", `('type ' + @software + ' ' + @gameVersion).trim()`},
	// Paper reads config/paper-global.yml from 1.19 on.
	{"hasPaperConfig", `@software in ` + paperTypes + ` && !@gameVersion.matches('^v?(0[.][0-9]|1[.]([0-9]|1[0-8])([^0-9]|$))')`},
	{"takenOnTrust", `@software == '' || @software == 'CUSTOM' && !@isShortForm ||
		@spec.?forwardingMod.orValue(false) == true && @software != 'VANILLA'`},
}
