//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"skerry.dev/skerry/internal/app/image"
	. "skerry.dev/skerry/test/labtest"
)

// The stand-ins for the itzg images, by names that Skerry does not take for those.
const (
	serverImage = "localhost/minecraft-server:e2e"
	proxyImage  = "localhost/mc-proxy:e2e"
)

const gameUser = 1000

// standIns are also loaded under the names that the short form uses, so that a manifest runs unchanged.
var standIns = []struct {
	program, dir string
	names        []string
}{
	{"server", "/data", []string{
		serverImage, "itzg/minecraft-server:latest", "itzg/minecraft-server:java21", "itzg/minecraft-server:java25",
	}},
	{"proxy", "/server", []string{proxyImage, "itzg/mc-proxy:latest"}},
}

// gameContainer is a server that bots can join, with more variables if any are given.
func gameContainer(variables string) string {
	const offline = `{name: EULA, value: "true"}, {name: ONLINE_MODE, value: "false"}`
	return fmt.Sprintf(`{name: game, image: %q, env: [%s, %s]}`, serverImage, offline, variables)
}

// buildStandIns packs this machine's Node.js, the stand-ins and their packages, and returns the archive. The images share their layers.
func buildStandIns(t *testing.T) string {
	node, err := exec.LookPath("node")
	Must(t, err)
	spec, err := image.Program(t.Context(), node, runtime.GOARCH)
	Must(t, err)
	for _, file := range standInFiles(t) {
		spec.Files["/app/"+file] = Root("test", "e2e", "client", file)
	}
	base, err := spec.Build()
	Must(t, err)
	base, err = mutate.AppendLayers(base, foldersLayer(t))
	Must(t, err)

	images := map[name.Tag]v1.Image{}
	for _, standIn := range standIns {
		built, err := mutate.Config(base, v1.Config{
			Entrypoint: []string{"/bin/node", "/app/standin/" + standIn.program + "/main.js"},
			User:       fmt.Sprintf("%d:%[1]d", gameUser),
			WorkingDir: standIn.dir,
			Env:        []string{"PATH=/bin"},
		})
		Must(t, err)
		for _, reference := range standIn.names {
			tag, err := name.NewTag(reference)
			Must(t, err)
			images[tag] = built
		}
	}
	archive := filepath.Join(t.TempDir(), "standins.tar")
	Must(t, tarball.MultiWriteToFile(archive, images))
	return archive
}

// foldersLayer has the folders that the game's user may write to, and the command that probes run.
func foldersLayer(t *testing.T) v1.Layer {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for _, dir := range []string{"data/", "server/", "tmp/"} {
		Must(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o775, Uid: gameUser, Gid: gameUser}))
	}
	Must(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/mc-health", Linkname: "/app/standin/server/health.js"}))
	Must(t, archive.Close())
	return static.NewLayer(content.Bytes(), types.DockerUncompressedLayer)
}

var (
	// unused is what no stand-in loads, of all that is large: tools for building, the bots' library, tests and documents.
	unused = regexp.MustCompile(
		`^node_modules/(typescript|rxjs|@types|es-abstract|cmake-js|raknet-native|moment|mineflayer|[^/]+/test)/|\.(ts|map|md)$`)
	versionedData = regexp.MustCompile(`^node_modules/minecraft-data/minecraft-data/data/(pc|bedrock)/\d`)
)

// listData prints the files of minecraft-data that make up the versions which the stand-ins speak.
const listData = `
const paths = require('minecraft-data/minecraft-data/data/dataPaths.json')
const java = [paths.pc['1.12.2'], paths.pc[require('./standin/shared/version').MODERN]]
const bedrock = paths.bedrock[require('bedrock-protocol/src/options').CURRENT_VERSION]
for (const [kind, dir] of [...java, bedrock].flatMap(Object.entries)) {
  console.log('node_modules/minecraft-data/minecraft-data/data/' + dir + '/' + kind + '.json')
}`

// standInFiles lists what goes into the image, by paths in test/e2e/client. All versions' data would be 500 MB.
func standInFiles(t *testing.T) []string {
	client := Root("test", "e2e", "client")
	list := exec.CommandContext(t.Context(), "node", "-e", listData)
	list.Dir = client
	output, err := list.Output()
	Must(t, err)
	neededData := sets.New(strings.Fields(string(output))...)

	var files []string
	Must(t, filepath.WalkDir(client, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file := strings.TrimPrefix(path, client+"/")
		isOtherData := versionedData.MatchString(file) && !neededData.Has(file)
		if !isOtherData && !unused.MatchString(file) {
			files = append(files, file)
		}
		return nil
	}))
	return files
}
