package content

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

// buildName is a version and a build's number, as Geyser itself prints them.
var buildName = regexp.MustCompile(`^[0-9][.0-9]{0,15}-b[0-9]{1,12}$`)

// IsBuild is true for the name of a build on download.geysermc.org.
func IsBuild(name string) bool { return buildName.MatchString(name) }

// Bedrock says which Geyser and Floodgate to install.
type Bedrock struct {
	Geyser    *minecraftv1.BedrockJar `json:"geyser,omitempty"`
	Floodgate *minecraftv1.BedrockJar `json:"floodgate,omitempty"`
	// Last are the workload's builds, for a folder that has none of its own.
	Last minecraftv1.BedrockBuilds `json:"last,omitzero"`
}

// geyserPlugin is one of GeyserMC's jars, for one server software.
type geyserPlugin struct {
	// project and download are its names in the download service, and file is its path in the game's folder.
	project, download, file string
}

func geyserPlugins(software string) (geyser, floodgate geyserPlugin) {
	platform := proxyconfig.GeyserPlatform(software)
	geyser = geyserPlugin{project: "geyser", download: strings.ToLower(platform), file: "plugins/Geyser-" + platform + ".jar"}
	// Floodgate alone calls BungeeCord "bungee".
	download := strings.TrimSuffix(geyser.download, "cord")
	floodgate = geyserPlugin{project: "floodgate", download: download, file: "plugins/floodgate-" + download + ".jar"}
	return geyser, floodgate
}

// InstalledBuilds returns the builds that Install has put into dir.
func (l List) InstalledBuilds(dir string) (minecraftv1.BedrockBuilds, error) {
	gameFolder, err := openFolder(dir)
	if err != nil {
		return minecraftv1.BedrockBuilds{}, err
	}
	defer gameFolder.root.Close()
	installed := readRecord(gameFolder)
	geyser, floodgate := geyserPlugins(l.Software)
	return minecraftv1.BedrockBuilds{Geyser: installed[geyser.file].Release, Floodgate: installed[floodgate.file].Release}, nil
}

func (i *installer) installBedrock(ctx context.Context) error {
	if i.Bedrock == nil {
		return nil
	}
	geyser, floodgate := geyserPlugins(i.Software)
	if err := i.installGeyserPlugin(ctx, geyser, i.Bedrock.Geyser, i.Bedrock.Last.Geyser); err != nil {
		return fmt.Errorf("the plugin Geyser cannot be fetched: %w; bedrock.geyser can name another build, or a mirror", err)
	}
	if err := i.installGeyserPlugin(ctx, floodgate, i.Bedrock.Floodgate, i.Bedrock.Last.Floodgate); err != nil {
		return fmt.Errorf("the plugin Floodgate cannot be fetched: %w; bedrock.floodgate can name another build, or a mirror", err)
	}
	return nil
}

// installGeyserPlugin goes by the pin, else by what the folder has, else by the workload's last build. Only then does it take the newest.
func (i *installer) installGeyserPlugin(ctx context.Context, plugin geyserPlugin, pin *minecraftv1.BedrockJar, last string) error {
	if pin != nil && pin.URL != "" {
		return i.installFile(ctx, plugin.file, source{url: string(pin.URL), checksum: checksum(pin.SHA256)}, entry{})
	}
	installed := i.record[plugin.file]
	wanted := cmp.Or(installed.Release, last)
	if pin != nil {
		wanted = pin.Version
	}
	if wanted != "" && wanted == installed.Release && i.folder.holds(plugin.file, installed.Checksum) {
		return i.note(plugin.file, installed)
	}
	build, from, err := plugin.find(ctx, wanted)
	if err != nil {
		return err
	}
	return i.installFile(ctx, plugin.file, from, entry{Release: build, Checksum: from.checksum})
}

// geyserBuild is what Skerry reads of the download service's BuildResponse.
type geyserBuild struct {
	Version   string `json:"version"`
	Build     int    `json:"build"`
	Downloads map[string]struct {
		SHA256 checksum `json:"sha256"`
	} `json:"downloads"`
}

// find looks a build up, or the newest if wanted is empty.
func (p geyserPlugin) find(ctx context.Context, wanted string) (build string, from source, err error) {
	if wanted != "" && !IsBuild(wanted) {
		return "", source{}, fmt.Errorf("%.40q is no build such as 2.9.1-b999", wanted)
	}
	var answer boundedBuffer
	if err := get(ctx, p.address(cmp.Or(wanted, "latest-blatest")), &answer); err != nil {
		return "", source{}, err
	}
	var found geyserBuild
	err = json.Unmarshal(answer.buffer.Bytes(), &found)
	build = fmt.Sprintf("%s-b%d", found.Version, found.Build)
	if err != nil || !IsBuild(build) {
		return "", source{}, errors.New("the answer from GeyserMC describes no build")
	}
	jar := found.Downloads[p.download]
	if jar.SHA256 == "" {
		return "", source{}, fmt.Errorf("the build %s has no jar for %s", build, p.download)
	}
	// The jar is asked for by its build, as the newest may have changed since.
	return build, source{url: p.address(build) + "/downloads/" + p.download, checksum: jar.SHA256}, nil
}

func (p geyserPlugin) address(build string) string {
	api := cmp.Or(os.Getenv("GEYSER_API_BASE_URL"), "https://download.geysermc.org")
	version, number, _ := strings.Cut(build, "-b")
	return fmt.Sprintf("%s/v2/projects/%s/versions/%s/builds/%s", strings.TrimSuffix(api, "/"), p.project, version, number)
}
