package content

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// paperManifest is where the images note what they have installed from PaperMC's download service.
const paperManifest = ".papermc-manifest.json"

// plainJar matches a name that needs no quotes in a shell.
var plainJar = regexp.MustCompile(`^\w[-+.\w]*\.jar$`)

// paperProject is how the images install one of PaperMC's programs.
type paperProject struct {
	// buildVariables pick a build. The first that is set counts.
	buildVariables []string
	// ownJarVariables show that the user has chosen where the jar comes from.
	ownJarVariables []string
	// useJar is shell code that a jar's path completes. It has the image run that jar, and ask no service.
	useJar string
}

var paperProjects = map[string]paperProject{
	"PAPER": {
		buildVariables:  []string{"PAPER_BUILD", "PAPERBUILD"},
		ownJarVariables: []string{"PAPER_CUSTOM_JAR", "PAPER_DOWNLOAD_URL", "PAPER_PROJECT"},
		useJar:          "export PAPER_CUSTOM_JAR=/data/",
	},
	"FOLIA": {
		buildVariables:  []string{"PAPER_BUILD", "FOLIABUILD", "PAPERBUILD"},
		ownJarVariables: []string{"PAPER_CUSTOM_JAR", "PAPER_DOWNLOAD_URL", "FOLIA_DOWNLOAD_URL"},
		useJar:          "export PAPER_CUSTOM_JAR=/data/",
	},
	"VELOCITY": {
		buildVariables:  []string{"VELOCITY_BUILD_ID"},
		ownJarVariables: []string{"BUNGEE_JAR_URL"},
		useJar:          "export TYPE=CUSTOM CUSTOM_FAMILY=velocity BUNGEE_JAR_FILE=/server/",
	},
	"WATERFALL": {
		buildVariables:  []string{"WATERFALL_BUILD_ID"},
		ownJarVariables: []string{"BUNGEE_JAR_URL"},
		useJar:          "export TYPE=CUSTOM CUSTOM_FAMILY=bungeecord BUNGEE_JAR_FILE=/server/",
	},
}

// IsFromPaperMC is true for a TYPE that the images look up at PaperMC's download service at each start.
func IsFromPaperMC(software string) bool {
	_, found := paperProjects[software]
	return found
}

// Program is a server's own jar, of a TYPE that IsFromPaperMC.
type Program struct {
	Software string `json:"software"`
	Version  string `json:"version"`
	// Script is the file that the image's shell reads first, if it exists.
	Script string `json:"script"`
}

// KeepInstalled has the image run the jar in dir, if that is what the spec asks for. Otherwise the image installs one as usual.
func (p Program) KeepInstalled(dir string) error {
	jar, found := p.installedJar(dir)
	if !found {
		return nil
	}
	return os.WriteFile(p.Script, []byte(paperProjects[p.Software].useJar+jar+"\n"), 0o644)
}

func (p Program) installedJar(dir string) (name string, found bool) {
	project := paperProjects[p.Software]
	if slices.ContainsFunc(project.ownJarVariables, isSet) {
		return "", false
	}
	var installed struct {
		Project string   `json:"project"`
		Version string   `json:"minecraftVersion"`
		Build   int      `json:"build"`
		Files   []string `json:"files"`
	}
	encoded, _ := os.ReadFile(filepath.Join(dir, paperManifest)) // Without it, nothing is installed.
	err := json.Unmarshal(encoded, &installed)
	if err != nil || len(installed.Files) != 1 || !plainJar.MatchString(installed.Files[0]) {
		return "", false
	}
	var wantedBuild string
	for _, variable := range project.buildVariables {
		wantedBuild = cmp.Or(wantedBuild, os.Getenv(variable))
	}
	sameRelease := strings.EqualFold(installed.Project, p.Software) && installed.Version == p.Version
	sameBuild := wantedBuild == "" || wantedBuild == strconv.Itoa(installed.Build)
	// A backup can leave the jar out.
	_, err = os.Stat(filepath.Join(dir, installed.Files[0]))
	return installed.Files[0], sameRelease && sameBuild && err == nil
}

func isSet(variable string) bool {
	_, found := os.LookupEnv(variable)
	return found
}
