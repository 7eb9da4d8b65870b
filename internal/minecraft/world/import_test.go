package world

import (
	"maps"
	"os"
	"testing"
)

func TestAnImportThatWasCutOffGoesOn(t *testing.T) {
	list := importingDir + "/" + replacesFile
	for _, state := range []files{
		{"w/a": "old", "n/a": "old", importingDir + "/w/a": "new", list: "w/n/e"},
		{"w/a": "old", Previous + "/n/a": "old", importingDir + "/w/a": "new", list: "w/n/e"},
		{Previous + "/w/a": "old", Previous + "/n/a": "old", importingDir + "/w/a": "new"},
		{Previous + "/w/a": "old", Previous + "/n/a": "old", arrivingDir + "/w/a": "new"},
	} {
		maps.Copy(state, files{"ops.json": "kept"})
		dir := fill(t, t.TempDir(), state)
		root, err := os.OpenRoot(dir)
		must(t, err)
		same(t, Swapping(root), true)
		must(t, FinishSwap(root))
		must(t, root.Close())
		same(t, contentOf(t, dir), files{"w/a": "new", "ops.json": "kept", Previous + "/w/a": "old", Previous + "/n/a": "old"})
	}
}
