package content

import (
	"archive/zip"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

var (
	// plainJar matches a name that needs no quotes in a shell.
	plainJar = regexp.MustCompile(`^\w[-+.\w]*\.jar$`)
	// newest matches a version or a build that stands for the newest of some kind.
	newest = regexp.MustCompile(`(?i)^(latest|recommended|beta|last[a-z]+Build)$`)
)

// Program is what the image installs for a server, of a TYPE that IsLookedUp.
type Program struct {
	Software string `json:"software"`
	// Version is the game's or the proxy's, or BungeeCord's build.
	Version string               `json:"version"`
	Modpack *minecraftv1.Modpack `json:"modpack,omitempty"`
	// Script is the file that the image's shell reads first, if it exists.
	Script string `json:"script"`
}

// KeepInstalled has the image run what is in dir, if that is what the spec asks for. Otherwise the image installs as usual.
// If the spec asks for the newest, the image looks for that, and runs what it has if it gets no answer.
func (p Program) KeepInstalled(dir string) error {
	var script string
	switch {
	case slices.ContainsFunc(programTypes[p.Software].ownJarVariables, isSet):
	case p.Software == bungeeCord:
		script = p.keepBungeeCord(dir)
	default:
		script = p.keepInstallation(dir)
	}
	if script == "" {
		return nil
	}
	return os.WriteFile(p.Script, []byte(script+"\n"), 0o644)
}

// keepBungeeCord goes by the jar's name, as the image downloads it with no manifest.
func (p Program) keepBungeeCord(dir string) string {
	build := cmp.Or(p.Version, "lastStableBuild")
	jar := "BungeeCord-" + build + ".jar"
	if !plainJar.MatchString(jar) {
		return ""
	}
	// A download that was cut short leaves a part of the jar under its name.
	archive, err := zip.OpenReader(filepath.Join(dir, jar))
	if err != nil {
		return ""
	}
	_ = archive.Close() // It has only been read.
	return spareHelper("get -o /server/"+jar, newest.MatchString(build))
}

func (p Program) keepInstallation(dir string) string {
	kind := programTypes[p.Software]
	installed, found := readManifest(dir, kind.manifest)
	// PaperMC's programs share one manifest.
	isOther := kind.manifest == paperManifest && !strings.EqualFold(installed.Project, p.Software)
	if !found || isOther || !installed.hasItsJars(dir) {
		return ""
	}
	var build string
	for _, variable := range kind.buildVariables {
		build = cmp.Or(build, os.Getenv(variable))
	}
	results := readResults(dir, kind.results)
	sameBuild := build == "" || newest.MatchString(build) || build == installed.build()
	if !sameBuild || !p.isReleaseOf(installed, results) {
		return ""
	}

	wantsNewest := newest.MatchString(p.Version) || newest.MatchString(build)
	hasPlainJar := len(installed.Files) == 1 && plainJar.MatchString(installed.Files[0])
	switch {
	case kind.useJar != "" && hasPlainJar && !wantsNewest:
		return kind.useJar + installed.Files[0]
	case exists(dir, results["SERVER"]) && results["VERSION"] == cmp.Or(installed.version(), p.Version):
		return spareHelper(kind.subcommand, wantsNewest)
	}
	return ""
}

func (p Program) isReleaseOf(installed manifest, results map[string]string) bool {
	if p.Modpack == nil {
		isPack := installed.modpack() != ""
		return !isPack && (newest.MatchString(p.Version) || p.Version == installed.version())
	}
	versions := []string{installed.FileID.String()}
	if p.Modpack.Modrinth != "" {
		versions = []string{installed.VersionID, results["MODPACK_VERSION"]}
	}
	// Modpacks.Switch has left no other pack. The names can still differ, as the manifest never has a project's ID.
	return slices.Contains(versions, string(p.Modpack.Version))
}

// spareHelper returns a shell function that stands in for the images' helper, and passes on all calls but those that begin with arguments.
// The scripts then go on with the results of the last installation.
func spareHelper(arguments string, triesFirst bool) string {
	const helper = `command mc-image-helper "$@"`
	instead := `echo "Skerry starts what is installed"`
	if triesFirst {
		instead = helper + " || " + instead
	}
	return fmt.Sprintf(`mc-image-helper() { case "$*" in "%s "*) %s ;; *) %s ;; esac; }`, arguments, instead, helper)
}

func isSet(variable string) bool {
	_, found := os.LookupEnv(variable)
	return found
}
