// Package content puts what a server's spec lists into its folder: plugins, mods, datapacks and text files.
// It also fetches its first world.
//
// The itzg images can download these too. But they ask each site again at every start, check no checksum, and log whole addresses.
package content

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

// DatapackDir is where datapacks wait for the image to copy them into the world.
// They cannot go there at once: the image unpacks a first world only while its folder is missing.
const DatapackDir = ".skerry.datapacks"

// List is what a server's folder has to hold.
type List struct {
	minecraftv1.Content
	// Software is the image's TYPE in capitals, and Version the game's. They pick among Modrinth's files.
	Software string `json:"software,omitempty"`
	Version  string `json:"version,omitempty"`
	// Level is the world's folder, if the spec's properties name it.
	Level string `json:"level,omitempty"`
	// WorldArchive is the path that the image unpacks a first world from.
	WorldArchive string `json:"worldArchive,omitempty"`
	// Bedrock, if set, adds Geyser and Floodgate.
	Bedrock *Bedrock `json:"bedrock,omitempty"`
}

// installer is one run of Install.
type installer struct {
	List
	folder *folder
	record record
	// listed has the paths that are to stay.
	listed map[string]bool
}

// Install makes dir hold what is listed, and deletes what an earlier list put there. It asks no site for a file that is in place.
// After a failure nothing has been deleted. The error is for the user, and has no more of an address than its host.
func (l List) Install(ctx context.Context, dir string) error {
	_, err := os.Stat(filepath.Join(dir, recordFile))
	if err != nil && IsEmpty(l.Content) && l.Bedrock == nil {
		return nil
	}
	gameFolder, err := openFolder(dir)
	if err != nil {
		return err
	}
	defer gameFolder.root.Close()
	i := &installer{List: l, folder: gameFolder, record: readRecord(gameFolder), listed: map[string]bool{}}
	if err := i.installDownloads(ctx); err != nil {
		return err
	}
	if err := i.installBedrock(ctx); err != nil {
		return err
	}
	if err := i.fetchWorld(ctx, dir); err != nil {
		return fmt.Errorf("the world cannot be fetched: %w", err)
	}
	for _, file := range l.Files {
		if err := i.writeFile(file); err != nil {
			return fmt.Errorf("the file %s cannot be written: %w", file.Path, err)
		}
	}
	return i.removeDropped()
}

// IsEmpty is true if there is nothing for Install to put in place. A modpack is left to the image.
func IsEmpty(c minecraftv1.Content) bool {
	return c.World == nil && len(c.Plugins)+len(c.Mods)+len(c.Datapacks)+len(c.Files) == 0
}

// level is the world's folder, as the image finds it.
func (i *installer) level() string { return cmp.Or(i.Level, os.Getenv("LEVEL"), "world") }

// kind is one of the spec's lists of downloads.
type kind struct {
	noun, dir, suffix string
	loaders           []string
	downloads         []minecraftv1.Download
}

func (i *installer) installDownloads(ctx context.Context) error {
	kinds := []kind{
		{noun: "plugin", dir: "plugins", suffix: ".jar", loaders: pluginLoaders(i.Software), downloads: i.Plugins},
		{noun: "mod", dir: "mods", suffix: ".jar", loaders: modLoaders(i.Software), downloads: i.Mods},
		{noun: "datapack", dir: DatapackDir, suffix: ".zip", loaders: []string{"datapack"}, downloads: i.Datapacks},
	}
	for _, k := range kinds {
		for _, download := range k.downloads {
			if err := i.installDownload(ctx, k, download); err != nil {
				return fmt.Errorf("the %s %s cannot be fetched: %w", k.noun, download.Name, err)
			}
		}
	}
	return nil
}

func (i *installer) installDownload(ctx context.Context, k kind, download minecraftv1.Download) error {
	name := path.Join(k.dir, download.Name+k.suffix)
	from := source{url: string(download.URL), checksum: checksum(download.SHA256)}
	var installed entry
	if k.dir == DatapackDir {
		installed.Copy = path.Join(i.level(), "datapacks", path.Base(name))
	}
	if download.Modrinth != "" {
		wanted := release{project: string(download.Modrinth), version: string(download.Version), loaders: k.loaders, game: i.Version}
		installed.Release = wanted.key()
		last := i.record[name]
		if last.Release == installed.Release && i.folder.holds(name, last.Checksum) {
			installed.Checksum = last.Checksum
			return i.note(name, installed)
		}
		found, err := wanted.find(ctx)
		if err != nil {
			return err
		}
		from = found
		installed.Checksum = found.checksum
	}
	return i.installFile(ctx, name, from, installed)
}

func (i *installer) installFile(ctx context.Context, name string, from source, installed entry) error {
	if !i.folder.holds(name, from.checksum) {
		err := i.folder.replace(name, func(out io.Writer) error { return from.copyTo(ctx, out) })
		if err != nil {
			return err
		}
	}
	return i.note(name, installed)
}

// fetchWorld downloads the archive if the image is going to unpack it.
func (i *installer) fetchWorld(ctx context.Context, dir string) error {
	if i.World == nil {
		return nil
	}
	level := i.level()
	if !filepath.IsAbs(level) {
		level = filepath.Join(dir, level)
	}
	_, err := os.Stat(level)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	scratch, err := openFolder(filepath.Dir(i.WorldArchive))
	if err != nil {
		return err
	}
	defer scratch.root.Close()
	from := source{url: string(i.World.URL), checksum: checksum(i.World.SHA256)}
	name := filepath.Base(i.WorldArchive)
	if scratch.holds(name, from.checksum) {
		return nil
	}
	return scratch.replace(name, func(out io.Writer) error { return from.copyTo(ctx, out) })
}

func (i *installer) writeFile(file minecraftv1.ConfigFile) error {
	text, _, err := proxyconfig.FillIn(file.Text)
	if err != nil {
		return err
	}
	if err := i.folder.write(file.Path, []byte(text)); err != nil {
		return err
	}
	return i.note(file.Path, entry{})
}

// note records a file at once, so that it can be dropped even if a later one fails.
func (i *installer) note(name string, installed entry) error {
	i.listed[name] = true
	last, recorded := i.record[name]
	if recorded && last == installed {
		return nil
	}
	i.record[name] = installed
	return i.record.save(i.folder)
}

func (i *installer) removeDropped() error {
	for name, dropped := range i.record {
		if i.listed[name] {
			continue
		}
		if err := errors.Join(i.folder.remove(name), i.folder.remove(dropped.Copy)); err != nil {
			return fmt.Errorf("%s is no longer in the spec, and cannot be deleted: %w", name, err)
		}
		delete(i.record, name)
	}
	return i.record.save(i.folder)
}
