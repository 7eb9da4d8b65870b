package content

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// manifest has the fields of all manifests that the images' helper writes. Each has only some.
type manifest struct {
	Files            []string `json:"files"`
	Project          string   `json:"project"`
	MinecraftVersion string   `json:"minecraftVersion"`
	// Build is a number for Paper, and a string for Purpur.
	Build         json.Number `json:"build"`
	LoaderVersion string      `json:"loaderVersion"`
	ForgeVersion  string      `json:"forgeVersion"`
	Origin        struct {
		Game   string `json:"game"`
		Loader string `json:"loader"`
	} `json:"origin"`

	ProjectSlug string      `json:"projectSlug"`
	VersionID   string      `json:"versionId"`
	Slug        string      `json:"slug"`
	FileID      json.Number `json:"fileId"`
}

// readManifest takes a damaged manifest for none, as the helper does.
func readManifest(dir, name string) (m manifest, found bool) {
	encoded, _ := os.ReadFile(filepath.Join(dir, name))
	err := json.Unmarshal(encoded, &m)
	return m, err == nil
}

func (m manifest) version() string { return cmp.Or(m.MinecraftVersion, m.Origin.Game) }

func (m manifest) build() string {
	return cmp.Or(m.Build.String(), m.LoaderVersion, m.ForgeVersion, m.Origin.Loader)
}

func (m manifest) modpack() string { return cmp.Or(m.ProjectSlug, m.Slug) }

// hasItsJars is false after the restore of a backup that has left them out. The game itself may delete a pack's other files.
func (m manifest) hasItsJars(dir string) bool {
	isMissingJar := func(name string) bool { return strings.HasSuffix(name, ".jar") && !exists(dir, name) }
	return !slices.ContainsFunc(m.Files, isMissingJar)
}

// readResults returns the lines NAME="VALUE" of a file of results. A missing file has none.
func readResults(dir, name string) map[string]string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	results := map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		results[key] = strings.Trim(value, `"`)
	}
	return results
}

// exists takes a name from dir, or one in the images' own working folders.
func exists(dir, name string) bool {
	name = strings.TrimPrefix(name, "/data/")
	name = strings.TrimPrefix(name, "/server/")
	info, err := os.Stat(filepath.Join(dir, name))
	return err == nil && !info.IsDir()
}
