package gamepod

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

type files = map[string]string

// standIn plays the kubelet and the itzg images for one server, whose folder lasts from pod to pod. Each container start
// does what those images do, in their order: unpack a first world, copy datapacks, copy /config, write server.properties,
// download defaults, copy extra files, patch.
type standIn struct {
	t       *testing.T
	dir     string
	volumes string
	// downloads are the default files that the image can fetch.
	downloads files
	server    minecraftv1.MinecraftServer
	pod       *corev1.Pod
	variables []string
}

func newStandIn(t *testing.T) *standIn {
	return &standIn{t: t, dir: t.TempDir(), volumes: t.TempDir()}
}

func (s *standIn) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// put writes files into the game's folder, or into the volume of that name.
func (s *standIn) put(volume string, content files) {
	s.t.Helper()
	for name, text := range content {
		path := filepath.Join(s.volume(volume), name)
		s.writeFile(path, s.expand(text))
	}
}

func (s *standIn) writeFile(path, text string) {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

func (s *standIn) expand(text string) string { return strings.ReplaceAll(text, "DIR", s.dir) }

func (s *standIn) volume(name string) string {
	if name == DataVolume {
		return s.dir
	}
	return filepath.Join(s.volumes, name)
}

// resolve finds a container's path on this machine. A path on no volume leads nowhere.
func (s *standIn) resolve(container *corev1.Container, path string) string {
	if path == "" {
		return ""
	}
	mount := mountOver(container, path)
	if mount == nil {
		return filepath.Join(s.volumes, "image", path)
	}
	return filepath.Join(s.volume(mount.Name), strings.TrimPrefix(path, mount.MountPath))
}

// start makes a new pod from the fields of a spec, and starts its game.
func (s *standIn) start(spec string) {
	s.t.Helper()
	s.must(s.initPod(spec))
	s.startGame()
}

// initPod makes a new pod, and returns the error of its init container.
func (s *standIn) initPod(spec string) error {
	s.t.Helper()
	s.server.Name = "s"
	s.server.Spec = minecraftv1.MinecraftServerSpec{}
	s.must(yaml.UnmarshalStrict([]byte(s.expand("{configDir: DIR, "+spec+"}")), &s.server.Spec))
	plan, err := For(&s.server, "skerry")
	s.must(err)
	RecordConfigured(&s.server, s.pod, plan)
	s.pod = plan.Pod
	s.must(os.RemoveAll(s.volume(stagedVolume)))
	s.must(os.RemoveAll(s.volume(patchVolume)))
	s.must(os.RemoveAll(s.volume(startVolume)))
	s.must(os.Mkdir(s.volume(startVolume), 0o700))
	configurer := configurerOf(s.pod)
	if configurer == nil {
		return nil
	}
	return s.setupFor(configurer).Run(s.t.Context())
}

// setupFor also sets the container's variables, in place of the last one's.
func (s *standIn) setupFor(container *corev1.Container) (setup Configuration) {
	for _, name := range s.variables {
		s.must(os.Unsetenv(name))
	}
	for _, variable := range container.Env {
		s.t.Setenv(variable.Name, variable.Value)
		s.variables = append(s.variables, variable.Name)
	}
	s.must(json.Unmarshal([]byte(expandAsKubelet(container, container.Args[3])), &setup))
	paths := []*string{&setup.Seed, &setup.Staged, &setup.Patches, &setup.PatchDir, &setup.Content.WorldArchive}
	if setup.Program != nil {
		paths = append(paths, &setup.Program.Script)
	}
	for _, path := range paths {
		*path = s.resolve(container, *path)
	}
	setup.Secret = "s3cret"
	return setup
}

var kubeletReference = regexp.MustCompile(`\$\$|\$\(\w+\)`)

// expandAsKubelet replaces $(NAME) by a variable of the container, and $$ by $.
func expandAsKubelet(container *corev1.Container, text string) string {
	return kubeletReference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		return cmp.Or(envText(container, strings.Trim(match, "$()")), match)
	})
}

// refreshUntil runs the pod's second container until a file of a volume has some text.
func (s *standIn) refreshUntil(volume, name, text string) {
	s.t.Helper()
	setup := s.setupFor(&s.pod.Spec.Containers[1])
	ctx, stop := context.WithCancel(s.t.Context())
	stopped := make(chan struct{})
	go func() {
		setup.Refresh(ctx)
		close(stopped)
	}()
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		content, _ := os.ReadFile(filepath.Join(s.volume(volume), name))
		return strings.Contains(string(content), text), nil
	})
	stop()
	<-stopped
	s.must(err)
}

func (s *standIn) startGame() {
	s.t.Helper()
	game := &s.pod.Spec.Containers[0]
	s.setUpWorld(game)
	dest := s.dir
	if !isProxyImage(game) {
		dest = cmp.Or(envText(game, "COPY_CONFIG_DEST"), filepath.Join(s.dir, "config"))
	}
	s.sync(game, s.resolve(game, cmp.Or(envText(game, "COPY_CONFIG_SRC"), "/config")), dest)
	if isServerImage(game) {
		s.writeProperties(game)
	}
	for name, text := range s.downloads {
		if s.text(name) == "" {
			s.put(DataVolume, files{name: text})
		}
	}
	if extra := envText(game, "DOWNLOAD_EXTRA_CONFIGS"); extra != "" {
		_, err := os.Stat(s.resolve(game, extra))
		s.must(err)
		s.sync(&corev1.Container{}, s.resolve(game, extra), s.dir)
	}
	if patches := envText(game, "PATCH_DEFINITIONS"); patches != "" {
		s.patch(s.resolve(game, patches))
	}
}

// setUpWorld takes the text of a world's archive for its level.dat. It uses that only while the world's folder is missing.
func (s *standIn) setUpWorld(game *corev1.Container) {
	s.t.Helper()
	level := filepath.Join(s.dir, cmp.Or(expandAsKubelet(game, envText(game, "LEVEL")), "world"))
	_, err := os.Stat(level)
	if archive := envText(game, "WORLD"); archive != "" && err != nil {
		s.copyFile(s.resolve(game, archive), filepath.Join(level, "level.dat"))
	}
	datapacks := envText(game, "DATAPACKS")
	if datapacks == "" {
		return
	}
	zips, _ := filepath.Glob(filepath.Join(s.resolve(game, datapacks), "*.zip"))
	if len(zips) == 0 {
		s.t.Fatalf("the image stops: %s has no datapack", datapacks)
	}
	for _, zip := range zips {
		s.copyFile(zip, filepath.Join(level, "datapacks", filepath.Base(zip)))
	}
}

func (s *standIn) copyFile(from, to string) {
	s.t.Helper()
	content, err := os.ReadFile(from)
	s.must(err)
	s.writeFile(to, string(content))
}

// inShell returns what a script of the image makes of a text with variables.
func (s *standIn) inShell(text string) string {
	s.t.Helper()
	game := &s.pod.Spec.Containers[0]
	shell := exec.CommandContext(s.t.Context(), "bash", "--norc", "-c", `echo -n "`+text+`"`)
	shell.Env = []string{"TYPE=" + envText(game, "TYPE"), "BASH_ENV=" + s.resolve(game, envText(game, "BASH_ENV"))}
	output, err := shell.CombinedOutput()
	s.must(err)
	return string(output)
}

func (s *standIn) sync(game *corev1.Container, from, to string) {
	s.t.Helper()
	if _, err := os.Stat(from); err != nil {
		return
	}
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.syncFile(game, filepath.Join(from, name), filepath.Join(to, name))
		}
		return err
	})
	s.must(err)
}

// syncFile fills in the CFG_ variables, and keeps the source's time.
func (s *standIn) syncFile(game *corev1.Container, source, target string) {
	s.t.Helper()
	info, err := os.Stat(source)
	s.must(err)
	existing, err := os.Stat(target)
	targetIsNewer := err == nil && existing.ModTime().After(info.ModTime())
	if targetIsNewer && envText(game, "SYNC_SKIP_NEWER_IN_DESTINATION") != "false" {
		return
	}
	content, err := os.ReadFile(source)
	s.must(err)
	text := string(content)
	for _, variable := range game.Env {
		if strings.HasPrefix(variable.Name, "CFG_") {
			text = strings.ReplaceAll(text, "${"+variable.Name+"}", variable.Value)
		}
	}
	s.writeFile(target, text)
	s.must(os.Chtimes(target, info.ModTime(), info.ModTime()))
}

// writeProperties leaves alone each property that no variable names.
func (s *standIn) writeProperties(game *corev1.Container) {
	text := s.text("server.properties")
	if text != "" && envText(game, "OVERRIDE_SERVER_PROPERTIES") == "false" {
		return
	}
	if text == "" {
		text = "white-list=false\n"
	}
	for key, variable := range map[string]string{"online-mode": "ONLINE_MODE", "max-players": "MAX_PLAYERS", "motd": "MOTD"} {
		if value := envText(game, variable); value != "" {
			text += key + "=" + value + "\n"
		}
	}
	s.put(DataVolume, files{"server.properties": text + envText(game, "CUSTOM_SERVER_PROPERTIES") + "\n"})
}

var jsonPathKey = regexp.MustCompile(`[-\w]+`)

// patch fails at a path that is missing, as the images do.
func (s *standIn) patch(path string) {
	s.t.Helper()
	var set struct {
		Patches []struct {
			File string
			Ops  []map[string]struct {
				Path, Key string
				Value     any
			}
		}
	}
	content, err := os.ReadFile(path)
	s.must(err)
	s.must(json.Unmarshal(content, &set))
	for _, patch := range set.Patches {
		name := strings.TrimPrefix(patch.File, s.dir+"/")
		if s.text(name) == "" {
			continue
		}
		document := s.parse(name)
		for _, op := range patch.Ops {
			for kind, args := range op {
				keys := jsonPathKey.FindAllString(args.Path, -1)
				if valueAt(document, keys) == nil {
					s.t.Fatalf("the image stops: %s has no %s", name, args.Path)
				}
				if kind == "$put" {
					keys = append(keys, args.Key)
				}
				last := len(keys) - 1
				table := valueAt(document, keys[:last]).(map[string]any)
				table[keys[last]] = args.Value
			}
		}
		encode := yaml.Marshal
		if strings.HasSuffix(name, ".toml") {
			encode = toml.Marshal
		}
		content, err := encode(document)
		s.must(err)
		s.put(DataVolume, files{name: string(content)})
	}
}

func valueAt(value any, keys []string) any {
	for _, key := range keys {
		if list, isList := value.([]any); isList {
			value = list[0]
			continue
		}
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

func (s *standIn) text(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(content)
}

func (s *standIn) parse(name string) map[string]any {
	s.t.Helper()
	document := map[string]any{}
	switch filepath.Ext(name) {
	case ".toml":
		s.must(toml.Unmarshal([]byte(s.text(name)), &document))
	case ".yml":
		s.must(yaml.Unmarshal([]byte(s.text(name)), &document))
	default:
		for line := range strings.Lines(s.text(name)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			document[key] = value
		}
	}
	return document
}

// expect checks settings such as "a.b=true" in one file. "a.b=<nil>" is one that is missing.
func (s *standIn) expect(name string, settings ...string) {
	s.t.Helper()
	for _, setting := range settings {
		path, want, _ := strings.Cut(setting, "=")
		value := valueAt(s.parse(name), strings.Split(path, "."))
		got := strings.TrimSuffix(fmt.Sprint(value), ".0")
		if got != want {
			s.t.Errorf("%s has %s=%s, not %s:\n%s", name, path, got, want, s.text(name))
		}
	}
}
