package content

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
)

// maxVersionList keeps an answer within the helper's memory.
const maxVersionList = 32 << 20

// pluginLoaders are Modrinth's names for the plugins that a TYPE runs.
func pluginLoaders(software string) []string {
	switch software {
	case "VELOCITY":
		return []string{"velocity"}
	case "BUNGEECORD", "WATERFALL":
		return []string{"bungeecord", "waterfall"}
	case "FOLIA":
		return []string{"folia"}
	case "PURPUR":
		return []string{"purpur", "paper", "spigot", "bukkit"}
	case "SPIGOT", "BUKKIT":
		return []string{"spigot", "bukkit"}
	}
	return []string{"paper", "spigot", "bukkit"}
}

// modLoaders are its names for the mods. The loader of a modpack is not known here.
func modLoaders(software string) []string {
	switch software {
	case "FABRIC", "FORGE", "NEOFORGE":
		return []string{strings.ToLower(software)}
	case "QUILT":
		return []string{"quilt", "fabric"}
	case "SPONGEVANILLA":
		return []string{"sponge"}
	}
	return []string{"fabric", "quilt", "forge", "neoforge"}
}

// release is one version of a project on Modrinth. A version's number can stand for a file for each loader and game version.
type release struct {
	project, version string
	loaders          []string
	game             string
}

// modrinthVersion is what Skerry reads of https://docs.modrinth.com/api/operations/getprojectversions.
type modrinthVersion struct {
	ID           string         `json:"id"`
	Number       string         `json:"version_number"`
	GameVersions []string       `json:"game_versions"`
	Files        []modrinthFile `json:"files"`
}

type modrinthFile struct {
	URL     string `json:"url"`
	Primary bool   `json:"primary"`
	Hashes  struct {
		SHA512 checksum `json:"sha512"`
	} `json:"hashes"`
}

// key differs for releases that could be different files.
func (r release) key() string {
	return strings.Join([]string{r.project, r.version, strings.Join(r.loaders, ","), r.game}, " ")
}

func (r release) find(ctx context.Context) (source, error) {
	versions, err := r.listVersions(ctx)
	if err != nil {
		return source{}, err
	}
	found, err := r.choose(versions)
	if err != nil {
		return source{}, err
	}
	primary := slices.IndexFunc(found.Files, func(file modrinthFile) bool { return file.Primary })
	file := found.Files[max(primary, 0)]
	return source{url: file.URL, checksum: file.Hashes.SHA512}, nil
}

func (r release) listVersions(ctx context.Context) ([]modrinthVersion, error) {
	// The images know this variable too.
	api := cmp.Or(os.Getenv("MODRINTH_API_BASE_URL"), "https://api.modrinth.com")
	query := url.Values{
		"loaders":           {`["` + strings.Join(r.loaders, `","`) + `"]`},
		"include_changelog": {"false"},
	}
	address := strings.TrimSuffix(api, "/") + "/v2/project/" + url.PathEscape(r.project) + "/version?" + query.Encode()
	var answer boundedBuffer
	if err := get(ctx, address, &answer); err != nil {
		return nil, err
	}
	var versions []modrinthVersion
	if err := json.Unmarshal(answer.buffer.Bytes(), &versions); err != nil {
		return nil, errors.New("the answer from Modrinth is no list of versions: if that lasts, give the file's url and sha256")
	}
	return versions, nil
}

func (r release) choose(versions []modrinthVersion) (modrinthVersion, error) {
	var named, forGame []modrinthVersion
	var ids []string
	for _, candidate := range versions {
		isNamed := candidate.ID == r.version || candidate.Number == r.version
		if !isNamed || len(candidate.Files) == 0 {
			continue
		}
		named = append(named, candidate)
		ids = append(ids, candidate.ID)
		if slices.Contains(candidate.GameVersions, r.game) {
			forGame = append(forGame, candidate)
		}
	}
	switch {
	case len(named) == 0:
		return modrinthVersion{}, fmt.Errorf("the Modrinth project %s has no version %s for %s: take one from its page",
			r.project, r.version, strings.Join(r.loaders, " or "))
	case len(named) == 1:
		return named[0], nil
	case len(forGame) == 1:
		return forGame[0], nil
	}
	return modrinthVersion{}, fmt.Errorf("the Modrinth project %s has several versions %s: give one of the IDs %.200s",
		r.project, r.version, strings.Join(ids, ", "))
}

// boundedBuffer takes up to maxVersionList bytes.
type boundedBuffer struct{ buffer bytes.Buffer }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.buffer.Len()+len(data) > maxVersionList {
		return 0, errTooLong
	}
	return b.buffer.Write(data)
}
