package lobby

import (
	"compress/gzip"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Tnze/go-mc/nbt"
	"pgregory.net/rapid"
)

var spot = position{X: 1, Y: 65, Z: 2}

func openLobby(t rapid.TB, dir string) *Lobby {
	t.Helper()
	l := &Lobby{}
	if err := l.openWorld(dir); err != nil {
		t.Fatal(err)
	}
	return l
}

func checkAnswer(t *testing.T, l *Lobby, command, want string) {
	t.Helper()
	if got := l.run(command, nil); got != want {
		t.Fatalf("%s gives %q, want %q", command, got, want)
	}
}

func checkSaved(t *testing.T, dir string, want block) {
	t.Helper()
	if got := openLobby(t, dir).world.blockAt(spot); got != want {
		t.Fatalf("the saved world has %s, want %s", got, want)
	}
}

// tick lets one autosave interval pass, and returns once the world has acted on that.
func tick(t *testing.T, l *Lobby) {
	ctx, cancel := context.WithCancel(t.Context())
	ticks := make(chan time.Time)
	go func() {
		ticks <- time.Time{}
		cancel()
	}()
	l.world.autosave(ctx, ticks)
}

func TestASavedWorldOpensWithEveryBlock(t *testing.T) {
	dir := t.TempDir()
	// Few positions, so that they are often changed again, or back.
	anyPosition := rapid.Custom(func(t *rapid.T) position {
		edge := rapid.SampledFrom([]int{0, worldSize - 1})
		return position{X: edge.Draw(t, "x"), Y: floorY + edge.Draw(t, "y"), Z: edge.Draw(t, "z")}
	})
	rapid.Check(t, func(t *rapid.T) {
		l := openLobby(t, dir)
		want := rapid.MapOf(anyPosition, rapid.SampledFrom(palette)).Draw(t, "changes")
		for at, kind := range want {
			l.setBlock(at, kind.name)
		}
		if err := l.world.save(); err != nil {
			t.Fatal(err)
		}
		reopened := openLobby(t, dir)
		for at, kind := range want {
			if got := reopened.world.blockAt(at); got != kind.name {
				t.Fatalf("%v has %s, want %s", at, got, kind.name)
			}
		}
	})
}

func TestWhileSavingIsOffOnlySaveAllWrites(t *testing.T) {
	dir := t.TempDir()
	l := openLobby(t, dir)
	checkAnswer(t, l, "setblock 1 65 2 glass", "Block placed")
	checkSaved(t, dir, air)
	tick(t, l)
	checkSaved(t, dir, "glass")

	checkAnswer(t, l, "save-off", "Turned off world auto-saving")
	checkAnswer(t, l, "save-off", "Saving is already turned off")
	l.setBlock(spot, "stone")
	tick(t, l)
	checkSaved(t, dir, "glass")
	checkAnswer(t, l, "save-all flush", "Saving...Flushing all saves...Flushing completedSaved the world")
	checkSaved(t, dir, "stone")
	l.setBlock(spot, "dirt")
	tick(t, l)
	checkSaved(t, dir, "stone")

	checkAnswer(t, l, "save-on", "Turned on world auto-saving")
	checkAnswer(t, l, "save-on", "Saving is already turned on")
	tick(t, l)
	checkSaved(t, dir, "dirt")
}

func TestAFailedSaveIsReportedAndTriedAgain(t *testing.T) {
	dir := t.TempDir()
	l := openLobby(t, dir)
	l.setBlock(spot, "glass")
	obstacle := filepath.Join(dir, "world")
	if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if answer := l.run("save-all", nil); !strings.Contains(answer, "Saving failed") {
		t.Fatalf("save-all gives %q", answer)
	}
	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	checkAnswer(t, l, "save-all", "Saving...Saved the world")
	checkSaved(t, dir, "glass")
}

func TestASavedWorldHasALevelDatThatOtherProgramsRead(t *testing.T) {
	dir := t.TempDir()
	checkAnswer(t, openLobby(t, dir), "save-all", "Saving...Saved the world")
	file, err := os.Open(filepath.Join(dir, "world", "level.dat"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	content, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var level struct {
		Data struct {
			LevelName   string
			DataVersion int32
		}
	}
	if _, err := nbt.NewDecoder(content).Decode(&level); err != nil {
		t.Fatal(err)
	}
	if level.Data.LevelName != "world" || level.Data.DataVersion != dataVersion {
		t.Fatalf("the level.dat has %+v", level.Data)
	}
}

func TestWithNoDataFolderNothingIsWritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	l := openLobby(t, dir)
	l.setBlock(spot, "glass")
	checkAnswer(t, l, "save-all", "Saving...Saved the world")
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Fatalf("the folder was made: %v", err)
	}
}

func TestTheLobbyDoesNotStartOnADamagedWorld(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "world"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{``, `[{"x":1,`, `[{"x":1,"y":65,"z":2,"block":"lava"}]`, `[{"x":16,"y":65,"z":2,"block":"dirt"}]`} {
		if err := os.WriteFile(filepath.Join(dir, worldFile), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		err := (&Lobby{}).openWorld(dir)
		if err == nil || !strings.Contains(err.Error(), worldFile) {
			t.Errorf("%q gives %v", content, err)
		}
	}
}

func TestBlockCommands(t *testing.T) {
	l := &Lobby{}
	for _, step := range []struct{ command, want string }{
		{"testforblock 0 64 15 grass", "Successfully found the block at 0, 64, 15"},
		{"setblock 0 64 15 minecraft:air", "Block placed"},
		{"setblock 0 64 15 air", "The block couldn't be placed"},
		{"testforblock 0 64 15 grass", "The block at 0, 64, 15 is air (expected: grass)"},
		{"setblock 0 80 0 dirt", "Cannot place block outside of the world"},
		{"testforblock -1 64 0 air", "Cannot test for block outside of the world"},
		{"setblock 0 high 0 dirt", "'high' is not a valid number"},
		{"setblock 0 64 0 cheese", "There is no such block with name minecraft:cheese"},
		{"setblock", "Usage: /setblock <x> <y> <z> <block>"},
	} {
		checkAnswer(t, l, step.command, step.want)
	}
}
