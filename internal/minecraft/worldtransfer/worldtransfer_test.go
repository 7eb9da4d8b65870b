package worldtransfer

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"skerry.dev/skerry/internal/minecraft/command"
	"skerry.dev/skerry/internal/minecraft/rcon"
	"skerry.dev/skerry/internal/minecraft/world"
	"skerry.dev/skerry/internal/minecraft/worldfiles"
)

type files = map[string]string

const properties = "motd=hi\r\nlevel-name=Caf\\u00E9\\: [1]\r\n"

var (
	server = files{
		"server.properties": properties, "plugins/a.jar": "plugin", "creative/level.dat": "other", world.Previous + "/older": "older",
		"Café: [1]/level.dat": "old", "Café: [1]/region/r.9.9.mca": "old", "Café: [1]_the_end/level.dat": "old",
	}
	upload = files{"up/level.dat": "new", "up_nether/level.dat": "new", "up_nether/DIM-1/region/r.0.0.mca": "lava"}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fill(t *testing.T, content files) string {
	dir := t.TempDir()
	for name, text := range content {
		file := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		must(t, os.WriteFile(file, []byte(text), 0o644))
	}
	return dir
}

// checkContent counts an empty folder of Skerry's as a file, as that is litter too.
func checkContent(t *testing.T, dir string, want files) {
	t.Helper()
	got := files{}
	must(t, filepath.WalkDir(dir, func(file string, item fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, dir+"/")
		isLitter := world.IsReserved(name) && !strings.HasPrefix(name, world.Previous)
		if err == nil && (isLitter || !item.IsDir()) {
			content, _ := os.ReadFile(file)
			got[name] = string(content)
		}
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

// script returns all that an agent sends to import upload.
func script(t *testing.T) []byte {
	source, err := worldfiles.Open(fill(t, upload))
	must(t, err)
	var wire bytes.Buffer
	agent := command.NewStream(&wire)
	must(t, agent.Send(Message{World: source.Summary}))
	must(t, source.Send(agent))
	must(t, agent.Send(Message{}))
	must(t, agent.Send(Message{}))
	return wire.Bytes()
}

func replay(wire []byte) *command.Stream {
	return command.NewStream(struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(wire), io.Discard})
}

func TestAnImportReplacesOnlyTheFoldersOfTheLevelName(t *testing.T) {
	for nether, oneFolder := range map[string]bool{"Café: [1]_nether": false, "Café: [1]": true} {
		job := Job{Dir: fill(t, server), OneFolder: oneFolder}
		must(t, job.Import(replay(script(t))))
		must(t, job.Swap())
		checkContent(t, job.Dir, files{
			"server.properties": properties, "plugins/a.jar": "plugin", "creative/level.dat": "other",
			"Café: [1]/level.dat": "new", "Café: [1]_nether/level.dat": "new", nether + "/DIM-1/region/r.0.0.mca": "lava",
			world.Previous + "/Café: [1]/level.dat":         "old",
			world.Previous + "/Café: [1]/region/r.9.9.mca":  "old",
			world.Previous + "/Café: [1]_the_end/level.dat": "old",
		})
	}
}

func TestTheSpecsLevelNameComesFirst(t *testing.T) {
	job := Job{Dir: fill(t, server), Level: "world_nether"}
	must(t, job.Import(replay(script(t))))
	must(t, job.Swap())
	want := files{
		"world_nether/level.dat": "new", "world_nether_nether/level.dat": "new", "world_nether_nether/DIM-1/region/r.0.0.mca": "lava",
	}
	maps.Copy(want, server)
	checkContent(t, job.Dir, want)
}

func TestACutImportChangesNothing(t *testing.T) {
	wire := script(t)
	job := Job{Dir: fill(t, server)}
	for cut := len(wire) - 1; cut >= 0; cut -= 101 {
		if err := job.Import(replay(wire[:cut])); !errors.Is(err, command.ErrCut) {
			t.Fatalf("a cut after %d bytes gives %v", cut, err)
		}
		checkContent(t, job.Dir, server)
	}
	if err := job.Swap(); err == nil || !strings.Contains(err.Error(), world.Untouched) {
		t.Fatalf("a swap with no upload gives %v", err)
	}
	checkContent(t, job.Dir, server)
}

func TestARefusedImportChangesNothing(t *testing.T) {
	for cause, job := range map[string]Job{"enlarge its volume claim": {Capacity: savingRoom}, "level-name": {Level: "../a"}} {
		job.Dir = fill(t, server)
		if err := job.Import(replay(script(t))); err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("want an error with %q, got %v", cause, err)
		}
		checkContent(t, job.Dir, server)
	}
}

func TestAnExportSendsACopyThatWasMadeWithSavingOff(t *testing.T) {
	const password = "a-password-that-is-long-enough"
	job := Job{Dir: fill(t, server), Scratch: t.TempDir()}
	level := filepath.Join(job.Dir, "Café: [1]")
	must(t, os.WriteFile(filepath.Join(level, "notes.txt"), []byte("rcon: "+password), 0o644))
	var config net.ListenConfig
	listener, err := config.Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	job.RCON = listener.Addr().String()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		// The level.dat holds the game's last command.
		_ = rcon.Serve(conn, password, func(line string) string {
			_ = os.WriteFile(filepath.Join(level, "level.dat"), []byte(line), 0o644)
			return ""
		})
	}()

	must(t, job.Copy(t.Context(), world.Secrets{RCON: password}, 0))
	if last, _ := os.ReadFile(filepath.Join(level, "level.dat")); string(last) != "save-on" {
		t.Fatalf("the last command before the download is %q", last)
	}
	agent := command.NewStream(&bytes.Buffer{})
	must(t, job.Export(agent))
	var announced Message
	must(t, agent.Receive(&announced))
	output := worldfiles.Output{Path: t.TempDir()}
	must(t, output.Write(agent, announced.World))
	checkContent(t, output.Path, files{
		"world/level.dat": "save-all flush", "world/notes.txt": "rcon: ", "world/region/r.9.9.mca": "old", "world_the_end/level.dat": "old",
	})
}
