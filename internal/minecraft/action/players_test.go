package action

import (
	"strings"
	"testing"
)

func TestTheNamesInEachFormOfTheList(t *testing.T) {
	for answer, want := range map[string]string{
		"There are 0 of a max of 20 players online: ":                                     "",
		"There are 2 of a max of 20 players online: steve, alex":                          "alex steve",
		"There are 2/20 players online:steve, alex":                                       "alex steve",
		"There are 1/20 players online:\nalex\n":                                          "alex",
		"§6There are §c2§6 out of maximum §c20§6 players online.\nop: §4zed\ndefault: al": "al zed",
		"Unknown command": "",
	} {
		if got := strings.Join(namesInList(answer), " "); got != want {
			t.Errorf("%q: got %q, want %q", answer, got, want)
		}
	}
}
