package gamepod

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/content"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

const (
	// startVolume holds what the init container leaves for the image's start.
	startVolume = "skerry-start"
	startDir    = "/run/skerry/start"

	// maxContent leaves room for the rest of a job in one argument, which Linux limits to 128 KiB.
	maxContent = 112 << 10
)

// Configuration is the job of TaskConfigure.
type Configuration struct {
	proxyconfig.Setup
	Content  content.List     `json:"content,omitzero"`
	Program  *content.Program `json:"program,omitempty"`
	Modpacks content.Modpacks `json:"modpacks,omitzero"`
}

// Run puts the spec's content in place, and then Skerry's settings on top.
func (c Configuration) Run(ctx context.Context) error {
	if err := c.Modpacks.Switch(c.Dir); err != nil {
		return err
	}
	if err := c.Content.Install(ctx, c.Dir); err != nil {
		return err
	}
	if c.Program != nil {
		if err := c.Program.KeepInstalled(c.Dir); err != nil {
			return fmt.Errorf("keeping the installed jar: %w", err)
		}
	}
	for _, file := range c.Content.Files {
		c.Rewritten = append(c.Rewritten, file.Path)
	}
	return c.Apply()
}

// shortFormType is the image's TYPE.
func (b *builder) shortFormType() string {
	pack := b.spec.Modpack
	switch {
	case pack == nil:
		return strings.ToUpper(cmp.Or(b.spec.Type, vanilla))
	case pack.CurseForge != "":
		return "AUTO_CURSEFORGE"
	}
	return "MODRINTH"
}

// expandContent sets the variables for the part of the work that is the image's.
func (b *builder) expandContent() {
	level := string(b.spec.Properties["level-name"])
	if level != "" && (b.spec.World != nil || len(b.spec.Datapacks) > 0) {
		// The image finds the world by this variable alone.
		replaceEnv(b.game, "LEVEL", literal(level))
	}
	if b.spec.World != nil {
		setEnv(b.game, "WORLD", b.contentList().WorldArchive)
	}
	if len(b.spec.Datapacks) > 0 {
		setEnv(b.game, "DATAPACKS", path.Join(b.dir, content.DatapackDir))
	}
	if b.spec.Modpack != nil {
		b.expandModpack(*b.spec.Modpack)
	}
}

func (b *builder) expandModpack(pack minecraftv1.Modpack) {
	exclusions := "MODRINTH_OVERRIDES_EXCLUSIONS"
	if pack.CurseForge != "" {
		exclusions = "CF_OVERRIDES_EXCLUSIONS"
		setEnv(b.game, "CF_SLUG", string(pack.CurseForge))
		setEnv(b.game, "CF_FILE_ID", string(pack.Version))
	} else {
		setEnv(b.game, "MODRINTH_MODPACK", string(pack.Modrinth))
		setEnv(b.game, "MODRINTH_VERSION", string(pack.Version))
	}
	// The pack is installed after the spec's files are written, and would replace them.
	var paths []string
	for _, file := range b.spec.Files {
		paths = append(paths, file.Path)
	}
	if len(paths) > 0 {
		appendToEnv(b.game, exclusions, ",", strings.Join(paths, ","))
	}
}

func (b *builder) contentList() content.List {
	if content.IsEmpty(b.spec.Content) && b.spec.Bedrock == nil {
		return content.List{}
	}
	list := content.List{
		Content:  b.spec.Content,
		Bedrock:  b.bedrockContent(),
		Software: b.software(),
		Version:  b.gameVersion(),
		Level:    string(b.spec.Properties["level-name"]),
	}
	if list.World != nil {
		// The image tells a tar from a zip by its content.
		list.WorldArchive = path.Join(startDir, "world.zip")
	}
	return list
}

// modpacks is empty for a spec that has nothing to do with one.
func (b *builder) modpacks() content.Modpacks {
	if b.spec.Modpack == nil && b.spec.FormerModpack == "" {
		return content.Modpacks{}
	}
	return content.Modpacks{Wanted: b.spec.Modpack, Former: string(b.spec.FormerModpack), Level: string(b.spec.Properties["level-name"])}
}

// keepProgram lets an installed server start while its download site is out of reach. It may return nil.
// Only the init container can see whether a jar is installed. So it tells the image's scripts by a file that bash reads.
func (b *builder) keepProgram(setup proxyconfig.Setup) *content.Program {
	if !b.isShortForm() || !setup.Lasting || !content.IsLookedUp(setup.Software) || hasEnv(b.game, "BASH_ENV") {
		return nil
	}
	script := path.Join(startDir, "installed.sh")
	program := &content.Program{Software: setup.Software, Version: setup.Version, Modpack: b.spec.Modpack, Script: script}
	switch {
	case setup.Software == "BUNGEECORD":
		program.Version = envText(b.game, "BUNGEE_JOB_ID")
	case b.isProxy():
		program.Version = envText(b.game, setup.Software+"_VERSION")
	}
	setEnv(b.game, "BASH_ENV", program.Script)
	return program
}

// mountStartDir returns the mounts that the init container needs for a job.
func (b *builder) mountStartDir(job Configuration) []corev1.VolumeMount {
	if job.Program == nil && job.Content.World == nil {
		return nil
	}
	b.Pod.Spec.Volumes = append(b.Pod.Spec.Volumes, emptyVolume(startVolume))
	b.game.VolumeMounts = append(b.game.VolumeMounts, corev1.VolumeMount{Name: startVolume, MountPath: startDir, ReadOnly: true})
	return []corev1.VolumeMount{{Name: startVolume, MountPath: startDir}}
}

// checkContent refuses what the schema cannot see.
func (b *builder) checkContent() error {
	if err := b.checkContentVariables(); err != nil {
		return err
	}
	level := cmp.Or(levelOf(b.game), "world")
	for _, file := range b.spec.Files {
		if b.spec.World != nil && contains(level, file.Path) {
			return fmt.Errorf("the file %s is in the world's folder, and would keep world from being unpacked: put it into the archive", file.Path)
		}
	}
	if size := len(encodeJob(b.contentList())); size > maxContent {
		return fmt.Errorf("plugins, mods, datapacks and files take %d KiB, and can take %d: mount large files under /config, or use a modpack",
			size>>10, maxContent>>10)
	}
	return nil
}

// checkContentVariables refuses the image's variables that would undo a field.
func (b *builder) checkContentVariables() error {
	fields := []struct {
		name      string
		inUse     bool
		variables []string
	}{
		{"plugins", len(b.spec.Plugins) > 0, []string{"REMOVE_OLD_MODS", "REMOVE_OLD_PLUGINS"}},
		{"bedrock", b.spec.Bedrock != nil, []string{"REMOVE_OLD_MODS", "REMOVE_OLD_PLUGINS"}},
		{"mods", len(b.spec.Mods) > 0, []string{"REMOVE_OLD_MODS"}},
		{"datapacks", len(b.spec.Datapacks) > 0, []string{"DATAPACKS", "DATAPACKS_FILE"}},
		{"world", b.spec.World != nil, []string{"WORLD", "FORCE_WORLD_COPY"}},
		{"modpack", b.spec.Modpack != nil, []string{
			"TYPE", "MODPACK_PLATFORM", "MOD_PLATFORM", "MODRINTH_MODPACK", "MODRINTH_VERSION", "CF_SLUG", "CF_FILE_ID", "CF_PAGE_URL",
		}},
	}
	for _, field := range fields {
		for _, variable := range b.usersEnv {
			turnedOff := strings.EqualFold(variable.Value, "false")
			if field.inUse && !turnedOff && slices.Contains(field.variables, variable.Name) {
				return fmt.Errorf("the variable %s would undo %s: remove one of the two", variable.Name, field.name)
			}
		}
	}
	return nil
}
