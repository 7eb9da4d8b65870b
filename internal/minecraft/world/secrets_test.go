package world

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	oldPassword = "OLDPASSWORD234567234567ABC"
	oldSecret   = "OLDFORWARDING234567234567A"
	newPassword = "NEWPASSWORD234567234567ABC"
	newSecret   = "NEWFORWARDING234567234567A"
)

// untar reads a stored archive as any other program would.
func untar(t *testing.T, b Backup) files {
	file, err := os.Open(filepath.Join(b.To.Folder, b.Archive))
	must(t, err)
	defer file.Close()
	zipped, err := gzip.NewReader(file)
	must(t, err)
	content := files{}
	archive := tar.NewReader(zipped)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return content
		}
		must(t, err)
		text, err := io.ReadAll(archive)
		must(t, err)
		if header.Typeflag == tar.TypeReg {
			content[header.Name] = string(text)
		}
	}
}

// with fills in <rcon>, <forwarding> and <replaced>.
func with(templates files, rcon, forwarding, replaced string) files {
	replacer := strings.NewReplacer("<rcon>", rcon, "<forwarding>", forwarding, "<replaced>", replaced)
	filled := files{}
	for name, text := range templates {
		filled[name] = replacer.Replace(text)
	}
	return filled
}

func TestAnArchiveHoldsNoSecretAndARestoreFillsInTheServersOwn(t *testing.T) {
	templates := files{
		"server.properties":               "motd=caf\xe9\r\nrcon.password=<rcon>\r\nrcon.port=25575\r\n",
		"config/paper-global.yml":         "proxies:\n  velocity:\n    secret: <forwarding> # the proxy's\n    enabled: true\n",
		"config/FabricProxy-Lite.toml":    "secret = \"<forwarding>\"\n",
		"world/serverconfig/unknown.toml": "a = '<forwarding>'\nb = '<rcon><rcon>'\n",
		"plugins/Panel/config.yml":        "console: <rcon>\nsecret: the plugin's own\n",
		"world/region/r.0.0.mca":          oldPassword,
		"plugins/Panel/data.db":           "\x00" + oldPassword,
	}
	b := newBackup(t, with(templates, oldPassword, oldSecret, ""))
	fill(t, b.Dir, files{
		".rcon-cli.env":         "x",
		".rcon-cli.yaml":        "x",
		"old/.rcon-cli.env.bak": "x",
		"forwarding.secret":     "x",
		"forwarding.secret.new": "x",
	})
	b.Password = oldPassword
	b.ForwardingSecret = oldSecret
	same(t, b.Run(t.Context()).Error, "")
	same(t, untar(t, b), with(templates, "", "", ""))

	r := restoreOf(t, b, nil)
	r.Secrets = Secrets{RCON: newPassword, Forwarding: newSecret}
	must(t, r.Run(t.Context()))
	want := with(templates, newPassword, newSecret, "")
	want[RestoreMarker] = "1"
	same(t, contentOf(t, r.Dir), want)
}

func TestASecretThatIsNoLongerInUseIsLeftOutToo(t *testing.T) {
	templates := files{
		"server.properties": "\ufeffrcon.password : <replaced>\n#rcon.password=<replaced>\n" +
			"management-server-secret=<replaced>\nrcon.password=\nlevel-name=minecraft",
		"server.properties.bak":                     "a=b\rrcon.password=<replaced>\rc=d",
		"old/server (1).properties":                 "rcon.password <replaced>",
		"config/paper-global.yml.new":               "proxies: {velocity: {enabled: true, secret: <replaced>}}\n",
		"legacy-backup/paper.yml.old":               "velocity-support:\r\n  secret: '<replaced>'\r\n",
		"velocity.toml":                             "forwarding-secret = \"<replaced>\"\nforwarding-secret-file = \"forwarding.secret\"\n",
		"config/FabricProxy-Lite.toml~":             "secret = \"<replaced>\"\n",
		"world/serverconfig/pcf-common.toml":        "[modernForwarding]\n\tforwardingSecret = \"<replaced>\"\n",
		"config/proxy-compatible-forge.toml":        "[forwarding]\nsecret = \"<replaced>\"\n",
		"plugins/velocircon/rcon.yml":               "password: <replaced>\n",
		"world/stats/alex.json":                     `{"minecraft:mined": {"minecraft:stone": 1}}`,
		"world/datapacks/a/secret-rooms.mcfunction": "secret: stays\n",
	}
	b := newBackup(t, with(templates, "", "", "an-old.one"))
	b.Password = "minecraft"
	same(t, b.Run(t.Context()).Error, "")
	same(t, untar(t, b), with(templates, "", "", ""))
}

func TestASecretThatSkerryDoesNotKnowIsKeptOrElseRandom(t *testing.T) {
	const paper = "config/paper-global.yml"
	b := newBackup(t, files{paper: "secret: by-hand\n"})
	same(t, b.Run(t.Context()).Error, "")
	r := restoreOf(t, b, files{paper: "other: 1\nsecret: 'changed-since'\n"})
	must(t, r.Run(t.Context()))
	same(t, contentOf(t, r.Dir)[paper], "secret: changed-since\n")
	r.Dir = t.TempDir()
	must(t, r.Run(t.Context()))
	random := regexp.MustCompile(`^secret: \w{40}\n$`)
	if got := contentOf(t, r.Dir)[paper]; !random.MatchString(got) {
		t.Errorf("got %q", got)
	}
}

func TestPuttingTheSameSecretsBackGivesTheSameFile(t *testing.T) {
	empty, err := os.OpenRoot(t.TempDir())
	must(t, err)
	defer empty.Close()
	secrets := Secrets{RCON: oldPassword, Forwarding: oldSecret}
	rapid.Check(t, func(t *rapid.T) {
		filler := rapid.StringMatching(`[a-z\n\r ="']{0,5}`)
		secret := rapid.SampledFrom([]string{oldPassword, oldSecret})
		parts := rapid.SliceOf(rapid.OneOf(filler, secret)).Draw(t, "parts")
		text := strings.Join(parts, "")
		clean, gaps := secrets.cutOut("a.txt", []byte(text))
		same(t, strings.Contains(string(clean), "OLD"), false)
		same(t, string(secrets.putBack("a.txt", clean, gaps, empty)), text)
	})
}
