package content

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// modpackFile has the modpack of the last pod's spec. The image's manifest may have another name for the same pack.
const modpackFile = ".skerry.modpack.json"

// Modpacks says which pack a lasting world is to run with.
//
// The image deletes a pack's files only when it installs another from the same site, and it runs any world with any mods.
type Modpacks struct {
	Wanted *minecraftv1.Modpack `json:"wanted,omitempty"`
	// Former is the pack that the user has agreed to lose.
	Former string `json:"former,omitempty"`
	// Level is the world's folder, if the spec's properties name it.
	Level string `json:"level,omitempty"`
}

func nameOf(pack minecraftv1.Modpack) string { return string(cmp.Or(pack.Modrinth, pack.CurseForge)) }

func manifestOf(pack minecraftv1.Modpack) string {
	if pack.CurseForge != "" {
		return curseForgeManifest
	}
	return modrinthManifest
}

// Switch deletes the former pack's files from dir. It fails, and changes nothing, if a pack that is installed is neither that nor wanted.
// A folder whose spec has never had a modpack is left to the image's variables.
func (m Modpacks) Switch(dir string) error {
	encoded, err := os.ReadFile(filepath.Join(dir, modpackFile))
	if err != nil && m.Wanted == nil {
		return nil
	}
	var last *minecraftv1.Modpack
	_ = json.Unmarshal(encoded, &last) // Without it, the manifests name the packs.
	gameFolder, err := openFolder(dir)
	if err != nil {
		return err
	}
	defer gameFolder.root.Close()
	for _, manifestName := range []string{modrinthManifest, curseForgeManifest} {
		if err := m.dropUnwanted(gameFolder, manifestName, last); err != nil {
			return err
		}
	}

	if m.Wanted == nil {
		return gameFolder.remove(modpackFile)
	}
	encoded, err = json.Marshal(m.Wanted)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", modpackFile, err)
	}
	return gameFolder.write(modpackFile, encoded)
}

func (m Modpacks) dropUnwanted(gameFolder *folder, manifestName string, last *minecraftv1.Modpack) error {
	installed, found := readManifest(gameFolder.root.Name(), manifestName)
	if !found {
		return nil
	}
	name := installed.modpack()
	if last != nil && manifestOf(*last) == manifestName {
		name = nameOf(*last)
	}
	if m.Wanted != nil && manifestOf(*m.Wanted) == manifestName && strings.EqualFold(name, nameOf(*m.Wanted)) {
		return nil
	}
	if !strings.EqualFold(name, m.Former) {
		return fmt.Errorf("the world has been played with the modpack %[1]s, and would lose the blocks and items of its mods: "+
			"put that pack back, or back the world up and set formerModpack: %[1]s", name)
	}
	for _, file := range installed.Files {
		if m.outlivesPack(gameFolder, file) {
			continue
		}
		if err := gameFolder.remove(file); err != nil {
			return fmt.Errorf("%s of the modpack %s cannot be deleted: %w", file, name, err)
		}
	}
	return gameFolder.remove(manifestName)
}

// outlivesPack is true for what a pack may have brought, and the game has made its own: worlds, and files such as server.properties.
func (m Modpacks) outlivesPack(gameFolder *folder, file string) bool {
	file = path.Clean(file)
	level := path.Clean(cmp.Or(m.Level, os.Getenv("LEVEL"), "world"))
	isInLevel := strings.HasPrefix(file, level+"/") || strings.HasPrefix(file, "saves/")
	return path.Dir(file) == "." || isInLevel || isInWorld(gameFolder, file)
}

// isInWorld also finds a world that the spec does not name, such as the one that the next pack is to leave alone.
func isInWorld(gameFolder *folder, file string) bool {
	for dir := path.Dir(file); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if _, err := gameFolder.root.Stat(path.Join(dir, "level.dat")); err == nil {
			return true
		}
	}
	return false
}
