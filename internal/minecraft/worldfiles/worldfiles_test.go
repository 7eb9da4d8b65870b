package worldfiles

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// files maps paths to contents. A path that ends in a slash is a folder's, and a content that begins with linkTo is a link's.
type files map[string]string

const linkTo = "-> "

var (
	vanilla = files{"world/level.dat": "\x1f\x8blevel", "world/region/r.0.-1.mca": "blocks", "world/DIM-1/region/r.0.0.mca": "lava"}
	bukkit  = files{
		"world/level.dat": "level", "world/region/r.0.0.mca": "blocks",
		"world_nether/level.dat": "nether", "world_nether/DIM-1/region/r.0.0.mca": "lava",
		"world_the_end/level.dat": "end", "world_the_end/DIM1/region/r.0.0.mca": "dragon",
	}
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t rapid.TB, got, want files) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func refused(t rapid.TB, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("want an error with %q, got %v", cause, err)
	}
}

func (f files) renamed(rename func(string) string) files {
	result := files{}
	for name, content := range f {
		result[rename(name)] = content
	}
	return result
}

func (f files) replacing(old, replacement string) files {
	return f.renamed(func(name string) string { return strings.ReplaceAll(name, old, replacement) })
}

func (f files) with(more files) files {
	result := maps.Clone(f)
	maps.Copy(result, more)
	return result
}

func (f files) folder(t rapid.TB, dir string) string {
	for name, content := range f {
		file := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		target, isLink := strings.CutPrefix(content, linkTo)
		switch {
		case strings.HasSuffix(name, "/"):
			must(t, os.MkdirAll(file, 0o755))
		case isLink:
			must(t, os.Symlink(target, file))
		default:
			must(t, os.WriteFile(file, []byte(content), 0o644))
		}
	}
	return dir
}

// zipped stores the files uncompressed, so that a test can damage one. edit may change each header.
func (f files) zipped(t rapid.TB, edit func(*zip.FileHeader)) []byte {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	archive.RegisterCompressor(9, func(to io.Writer) (io.WriteCloser, error) { return nopCloser{to}, nil })
	for _, name := range slices.Sorted(maps.Keys(f)) {
		header := &zip.FileHeader{Name: name}
		text, isLink := strings.CutPrefix(f[name], linkTo)
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		if edit != nil {
			edit(header)
		}
		file, err := archive.CreateHeader(header)
		must(t, err)
		_, err = io.WriteString(file, text)
		must(t, err)
	}
	must(t, archive.Close())
	return content.Bytes()
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func (f files) zip(t rapid.TB, dir string) string { return saveZip(t, dir, f.zipped(t, nil)) }

func saveZip(t rapid.TB, dir string, content []byte) string {
	file := filepath.Join(dir, "upload.zip")
	must(t, os.WriteFile(file, content, 0o644))
	return file
}

func sent(t rapid.TB, w *World) []byte {
	var wire bytes.Buffer
	must(t, w.Send(&wire))
	return wire.Bytes()
}

// imported returns the files that a server gets from a zip or a folder.
func imported(t rapid.TB, source string) files {
	t.Helper()
	w, err := Open(source)
	must(t, err)
	defer w.Close()
	got := files{}
	must(t, Receive(bytes.NewReader(sent(t, w)), w.Summary, func(header *tar.Header, content io.Reader) error {
		text, err := io.ReadAll(content)
		if header.Typeflag == tar.TypeReg {
			got[header.Name] = string(text)
		}
		return err
	}))
	return got
}

func contentOf(t rapid.TB, dir string) files {
	found := files{}
	must(t, filepath.WalkDir(dir, func(file string, item fs.DirEntry, err error) error {
		if err != nil || item.IsDir() {
			return err
		}
		content, err := os.ReadFile(file)
		found[strings.TrimPrefix(file, dir+"/")] = string(content)
		return err
	}))
	return found
}

func TestTheWorldIsFoundHoweverItWasPacked(t *testing.T) {
	for name, c := range map[string]struct{ given, want files }{
		"in its folder":    {vanilla, vanilla},
		"at the top":       {vanilla.replacing("world/", ""), vanilla},
		"wrapped twice":    {vanilla.replacing("world/", "Backup 2024/saves/Café (1)/"), vanilla},
		"with backslashes": {vanilla.replacing("/", `\`), vanilla},
		"in capitals":      {vanilla.renamed(strings.ToUpper), vanilla},
		"in small letters": {vanilla.renamed(strings.ToLower), vanilla},
		"from a Mac and Windows": {vanilla.with(files{
			"__MACOSX/world/._level.dat": "fork", "__MACOSX/other/level.dat": "fork", "world/._level.dat": "fork", ".DS_Store": "view",
			"world/region/.DS_Store": "view", "world/thumbs.db": "icons", "world/desktop.ini": "icon", "world/data/": "",
		}), vanilla},
		"Bukkit's":          {bukkit.replacing("world", "server/Survival"), bukkit},
		"Bukkit's, shouted": {bukkit.renamed(strings.ToUpper), bukkit},
		"a server's folder": {bukkit.with(files{
			"server.properties": "x", "plugins/a.jar": "x", "worlds.txt": "x", ".skerry-previous/world/level.dat": "old",
		}), bukkit},
		"with a dimension's level.dat": {
			vanilla.with(files{"world/DIM-1/level.dat": "x"}),
			vanilla.with(files{"world/DIM-1/level.dat": "x"}),
		},
		"with both spellings":   {vanilla.with(files{"world/Region/a": "x"}), vanilla.with(files{"world/Region/a": "x"})},
		"with a mod's database": {vanilla.with(files{"world/db/a": "x"}), vanilla.with(files{"world/db/a": "x"})},
		"with links inside": {
			vanilla.with(files{"world/copy": linkTo + "level.dat", "world/mirror": linkTo + "region"}),
			vanilla.with(files{"world/copy": "\x1f\x8blevel", "world/mirror/r.0.-1.mca": "blocks"}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			same(t, imported(t, c.given.zip(t, t.TempDir())), c.want)
			same(t, imported(t, c.given.folder(t, t.TempDir())), c.want)
		})
	}
}

func TestWhatOnlyAZipCanHave(t *testing.T) {
	given := vanilla.replacing("world/", `./Caf`+"\x82"+`\`)
	given = given.with(files{"/": "", "./": "", "./Caf\x82\\datapacks\\": "", "./Caf\x82/\x9a.txt": "x"})
	same(t, imported(t, given.zip(t, t.TempDir())), vanilla.with(files{"world/Ü.txt": "x"}))
}

func TestAWorldsOwnFolderBringsBukkitsDimensionsAlong(t *testing.T) {
	server := bukkit.with(files{"creative/level.dat": "another"}).folder(t, t.TempDir())
	same(t, imported(t, filepath.Join(server, "world")), bukkit)
	_, err := Open(filepath.Join(server, "world_nether"))
	refused(t, err, "only one dimension")
}

func TestWhatIsNotOneWorldIsRefused(t *testing.T) {
	for _, c := range []struct {
		given files
		cause string
	}{
		{files{}, "no level.dat"},
		{files{"world/region/r.0.0.mca": "x", "world/level.dat_old": "x", "world/level.dat/": ""}, "no level.dat"},
		{files{"a/level.dat": "x", "b/level.dat": "x"}, `several worlds, with a level.dat in each of "a" "b"`},
		{files{"world/level.dat": "x", "WORLD/level.dat": "x"}, "several worlds"},
		{files{"level.dat": "x", "a/level.dat": "x"}, "several worlds"},
		{vanilla.with(files{"world/backup/level.dat": "x"}), `"world" "world/backup"`},
		{bukkit.with(files{"world_creative/level.dat": "x"}), "several worlds"},
		{files{"level.dat": "\x0a\x00\x00\x00", "levelname.txt": "x", "db/CURRENT": "x"}, "Bedrock"},
		{vanilla.with(files{"world/a": linkTo + "/etc/hostname"}), `"world/a" leads outside`},
		{vanilla.with(files{"a": linkTo + "../b"}), `"a" leads outside`},
		{vanilla.with(files{"world/a": linkTo + "../ops.json", "ops.json": "x"}), `"world/a" leads outside the world`},
		{vanilla.with(files{"world/a": linkTo + "."}), "another link"},
		{vanilla.with(files{"world_nether": linkTo + "elsewhere"}), `"world_nether" leads outside`},
		{vanilla.with(files{`world/..\..\a`: "x"}), "leads outside"},
	} {
		_, err := Open(c.given.zip(t, t.TempDir()))
		refused(t, err, c.cause)
		_, err = Open(c.given.folder(t, t.TempDir()))
		refused(t, err, c.cause)
	}
}

func TestABadZipIsRefused(t *testing.T) {
	whole := vanilla.zipped(t, nil)
	adding := func(name string) []byte { return vanilla.with(files{name: "x"}).zipped(t, nil) }
	for _, c := range []struct {
		content []byte
		cause   string
	}{
		{nil, "no zip"},
		{whole[:len(whole)-30], "damaged"},
		{vanilla.zipped(t, func(header *zip.FileHeader) { header.Flags |= encryptedFlag }), "encrypted"},
		{vanilla.zipped(t, func(header *zip.FileHeader) { header.Method = 9 }), "method 9"},
		{adding("../a"), "leads outside"},
		{adding("world/../a"), "leads outside"},
		{adding("/etc/a"), "leads outside"},
		{adding(`C:\a`), "leads outside"},
		{adding(`world\level.dat`), "twice"},
		{adding("world/region"), "twice"},
		{adding("world/" + strings.Repeat("a", 256)), "can have the name"},
	} {
		_, err := Open(saveZip(t, t.TempDir(), c.content))
		refused(t, err, c.cause)
	}
}

func TestDamageToTheLastFileKeepsTheWorldFromArriving(t *testing.T) {
	damaged := bytes.Replace(vanilla.zipped(t, nil), []byte("blocks"), []byte("blacks"), 1)
	w, err := Open(saveZip(t, t.TempDir(), damaged))
	must(t, err)
	defer w.Close()
	var wire bytes.Buffer
	refused(t, w.Send(&wire), `"world/region/r.0.-1.mca" is damaged`)
	refused(t, Output{Path: t.TempDir()}.Write(&wire, w.Summary), "whole")
}

func TestAReceiverTrustsNoSender(t *testing.T) {
	level := tar.Header{Name: "world/level.dat"}
	for _, c := range []struct {
		headers []tar.Header
		cause   string
	}{
		{[]tar.Header{level, {Name: "ops.json"}}, "outside the world"},
		{[]tar.Header{level, {Name: "world/../ops.json"}}, "outside the world"},
		{[]tar.Header{level, {Name: "world/a", Typeflag: tar.TypeSymlink, Linkname: "/"}}, "neither"},
		{[]tar.Header{level, {Name: "world/a"}, {Name: "world/b"}}, "larger than was announced"},
		{[]tar.Header{level, level}, "exists"},
		{[]tar.Header{level}, "whole"},
		{[]tar.Header{{Name: "world/a"}, {Name: "world/b"}}, "no level.dat"},
	} {
		var wire bytes.Buffer
		archive := tar.NewWriter(&wire)
		for _, header := range append(c.headers, tar.Header{Name: endName}) {
			must(t, archive.WriteHeader(&header))
		}
		dir := t.TempDir()
		refused(t, Output{Path: dir}.Write(&wire, Summary{Entries: 2}), c.cause)
		same(t, contentOf(t, dir), files{})
	}
}

func TestAnExportReplacesOnlyAWorldAndOnlyByForce(t *testing.T) {
	w, err := OpenLevel(vanilla.folder(t, t.TempDir()), "world")
	must(t, err)
	mine := bukkit.with(files{"notes.txt": "mine", "old.ZIP": "mine"})
	dir := mine.folder(t, t.TempDir())
	for target, cause := range map[string]string{
		".": "--force", "old.ZIP": "--force", "notes.txt": "is a file",
		"world": "a world itself", "a.tar.gz": ".zip", "a/b.zip": "cannot be made",
	} {
		refused(t, Output{Path: filepath.Join(dir, target)}.Check(), cause)
	}
	// Write looks again, as the name may have been taken since.
	refused(t, Output{Path: dir}.Write(bytes.NewReader(sent(t, w)), w.Summary), "--force")
	refused(t, Output{Path: filepath.Join(dir, "old.ZIP")}.Write(bytes.NewReader(sent(t, w)), w.Summary), "--force")
	same(t, contentOf(t, dir), mine)

	must(t, Output{Path: dir, Force: true}.Write(bytes.NewReader(sent(t, w)), w.Summary))
	same(t, contentOf(t, dir), vanilla.with(files{"notes.txt": "mine", "old.ZIP": "mine"}))
}

func TestAnExportNamesTheLinksThatItLeavesOut(t *testing.T) {
	w, err := OpenLevel(vanilla.with(files{"world/datapacks": linkTo + "/packs"}).folder(t, t.TempDir()), "world")
	must(t, err)
	if !slices.Equal(w.LeftOut, []string{"world/datapacks"}) {
		t.Fatalf("left out %q", w.LeftOut)
	}
	_, err = OpenLevel(t.TempDir(), "world")
	refused(t, err, "no world yet")
}

// anyWorld has the names that a server may write, among them all that Open would change in a user's zip.
func anyWorld(t *rapid.T) files {
	folder := rapid.SampledFrom([]string{"region", "Region", "DIM-1", "dim1", "backup", "Caf\xe9", `a\b`, "ü ö"})
	file := rapid.SampledFrom([]string{"level.dat", "LEVEL.DAT", "r.0.0.mca", "R.0.0.MCA", "\xff.json", `c\d`, "a\nb", ".hidden"})
	world := files{"world/level.dat": "level"}
	for range rapid.IntRange(0, 5).Draw(t, "files") {
		top := rapid.SampledFrom(Folders(DefaultLevel)).Draw(t, "top")
		name := filepath.Join(top, filepath.Join(rapid.SliceOfN(folder, 0, 2).Draw(t, "folders")...), file.Draw(t, "file"))
		world[name] = "#" + rapid.String().Draw(t, "content")
	}
	return world
}

func scratch(t *rapid.T, parent string) string {
	dir, err := os.MkdirTemp(parent, "")
	must(t, err)
	return dir
}

func TestAnImportTakesAnyExportBackWhole(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		want := anyWorld(t)
		level := rapid.SampledFrom([]string{"world", "My [World]", "world_nether"}).Draw(t, "level")
		onServer := want.renamed(func(name string) string { return level + strings.TrimPrefix(name, DefaultLevel) })
		w, err := OpenLevel(onServer.with(files{"ops.json": "[]"}).folder(t, scratch(t, parent)), level)
		must(t, err)
		output := Output{Path: filepath.Join(scratch(t, parent), rapid.SampledFrom([]string{"out", "out.zip"}).Draw(t, "output"))}
		must(t, output.Write(bytes.NewReader(sent(t, w)), w.Summary))
		got := imported(t, output.Path)
		must(t, Verify(got.folder(t, scratch(t, parent)), w.Summary))
		delete(got, "world/"+Marker)
		same(t, got, want)
	})
}

func TestACutExportLeavesNothing(t *testing.T) {
	w, err := OpenLevel(bukkit.folder(t, t.TempDir()), "world")
	must(t, err)
	wire := sent(t, w)
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		// A tar file's entries begin at multiples of 512 bytes, where a cut is hardest to notice.
		cut := rapid.IntRange(0, len(wire)/512-1).Draw(t, "block")*512 + rapid.SampledFrom([]int{0, 1, 511}).Draw(t, "offset")
		output := Output{Path: filepath.Join(dir, rapid.SampledFrom([]string{"out", "out.zip"}).Draw(t, "output"))}
		if err := output.Write(bytes.NewReader(wire[:cut]), w.Summary); err == nil {
			t.Fatal("a cut world was taken for a whole one")
		}
		left, err := namesIn(dir)
		must(t, err)
		if len(left) > 0 {
			t.Fatalf("%q is left", left)
		}
	})
}
