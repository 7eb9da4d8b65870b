package content

// programType is how the images install one TYPE. Their helper leaves a manifest of what it has installed,
// and a file of results, from which their scripts learn what to run.
type programType struct {
	// subcommand is the helper's, which asks a site at each start.
	subcommand, manifest, results string
	// buildVariables pick a build or a mod loader. The first that is set counts.
	buildVariables []string
	// ownJarVariables show that the user has chosen where the jar comes from, or when it is installed.
	ownJarVariables []string
	// useJar is shell code that a jar's path completes, where an image has variables for running a jar as it is.
	useJar string
}

const (
	paperManifest      = ".papermc-manifest.json"
	modrinthManifest   = ".modrinth-modpack-manifest.json"
	curseForgeManifest = ".curseforge-manifest.json"

	bungeeCord = "BUNGEECORD"
)

// programTypes lacks Vanilla, for which the helper asks no site once it has the version.
var programTypes = map[string]programType{
	"PAPER": {
		subcommand: "install-paper", manifest: paperManifest, results: ".paper.env",
		buildVariables:  []string{"PAPER_BUILD", "PAPERBUILD"},
		ownJarVariables: []string{"PAPER_CUSTOM_JAR", "PAPER_DOWNLOAD_URL", "PAPER_PROJECT"},
		useJar:          "export PAPER_CUSTOM_JAR=/data/",
	},
	"FOLIA": {
		subcommand: "install-paper", manifest: paperManifest, results: ".paper.env",
		buildVariables:  []string{"PAPER_BUILD", "FOLIABUILD", "PAPERBUILD"},
		ownJarVariables: []string{"PAPER_CUSTOM_JAR", "PAPER_DOWNLOAD_URL", "FOLIA_DOWNLOAD_URL"},
		useJar:          "export PAPER_CUSTOM_JAR=/data/",
	},
	"VELOCITY": {
		subcommand: "install-paper", manifest: paperManifest, results: ".results.env",
		buildVariables:  []string{"VELOCITY_BUILD_ID"},
		ownJarVariables: []string{"BUNGEE_JAR_URL"},
		useJar:          "export TYPE=CUSTOM CUSTOM_FAMILY=velocity BUNGEE_JAR_FILE=/server/",
	},
	"WATERFALL": {
		subcommand: "install-paper", manifest: paperManifest, results: ".results.env",
		buildVariables:  []string{"WATERFALL_BUILD_ID"},
		ownJarVariables: []string{"BUNGEE_JAR_URL"},
		useJar:          "export TYPE=CUSTOM CUSTOM_FAMILY=bungeecord BUNGEE_JAR_FILE=/server/",
	},
	bungeeCord: {
		ownJarVariables: []string{"BUNGEE_JAR_URL", "BUNGEE_BASE_URL", "BUNGEE_JAR", "BUNGEE_JAR_REVISION"},
	},
	"PURPUR": {
		subcommand: "install-purpur", manifest: ".purpur-manifest.json", results: ".purpur.env",
		buildVariables:  []string{"PURPUR_BUILD"},
		ownJarVariables: []string{"PURPUR_DOWNLOAD_URL"},
	},
	"FABRIC": {
		subcommand: "install-fabric-loader", manifest: ".fabric-manifest.json", results: ".install-fabric.env",
		buildVariables:  []string{"FABRIC_LOADER_VERSION"},
		ownJarVariables: []string{"FABRIC_LAUNCHER", "FABRIC_LAUNCHER_URL", "FABRIC_FORCE_REINSTALL"},
	},
	"QUILT": {
		subcommand: "install-quilt", manifest: ".quilt-manifest.json", results: ".quilt.env",
		buildVariables:  []string{"QUILT_LOADER_VERSION"},
		ownJarVariables: []string{"QUILT_LAUNCHER", "QUILT_INSTALLER_URL"},
	},
	"FORGE": {
		subcommand: "install-forge", manifest: ".forge-manifest.json", results: ".run-forge.env",
		buildVariables:  []string{"FORGE_VERSION", "FORGEVERSION"},
		ownJarVariables: []string{"FORGE_INSTALLER", "FORGE_INSTALLER_URL", "FORGE_FORCE_REINSTALL"},
	},
	"NEOFORGE": {
		subcommand: "install-neoforge", manifest: ".neoforge-manifest.json", results: ".run-neoforge.env",
		buildVariables:  []string{"NEOFORGE_VERSION"},
		ownJarVariables: []string{"NEOFORGE_INSTALLER", "NEOFORGE_FORCE_REINSTALL"},
	},
	"MODRINTH": {
		subcommand: "install-modrinth-modpack", manifest: modrinthManifest, results: ".install-modrinth.env",
		ownJarVariables: []string{
			"MODRINTH_FORCE_SYNCHRONIZE", "MODRINTH_FORCE_MODLOADER_REINSTALL", "FORCE_MODLOADER_REINSTALL", "MODRINTH_LOADER",
		},
	},
	"AUTO_CURSEFORGE": {
		subcommand: "install-curseforge", manifest: curseForgeManifest, results: ".install-curseforge.env",
		ownJarVariables: []string{
			"CF_FORCE_SYNCHRONIZE", "CF_FORCE_REINSTALL_MODLOADER", "CF_MOD_LOADER_VERSION", "CF_MODPACK_ZIP", "CF_MODPACK_MANIFEST",
		},
	},
}

// IsLookedUp is true for a TYPE that the images ask a site about at each start, and that Program can spare them.
func IsLookedUp(software string) bool {
	_, found := programTypes[software]
	return found
}
