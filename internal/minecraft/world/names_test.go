package world

import (
	"strings"
	"testing"
)

func TestEveryNameThatLinuxAllowsComesBack(t *testing.T) {
	want := files{}
	names := []string{"Caf\xe9", "\xff\xfe", "a\nb", `a\b`, " ", "...", "*[", "世界", "lost+found-old", strings.Repeat("x", 255)}
	for _, name := range names {
		want[name+"/"+name] = name
		want["plugins/"+name+"/config.yml"] = name
	}
	b := newBackup(t, want)
	same(t, b.Run(t.Context()).Error, "")
	r := restoreOf(t, b, files{"Caf\xe9/old": "replaced"})
	must(t, r.Run(t.Context()))

	want[RestoreMarker] = "1"
	want[Previous+"/Caf\xe9/old"] = "replaced"
	same(t, contentOf(t, r.Dir), want)
}
