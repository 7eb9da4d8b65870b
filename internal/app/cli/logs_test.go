package cli

import (
	"strings"
	"testing"
)

func TestALogCannotControlTheTerminal(t *testing.T) {
	var out strings.Builder
	err := printLog(&out, strings.NewReader("\x1b[32m<alex>\x1b[0m blå\r\n\tat Main\x1b]0;title\a\rover\u009b2J"))
	if want := "<alex> blå\n\tat Main ]0;title  over 2J\n"; err != nil || out.String() != want {
		t.Errorf("got %q (%v), want %q", out.String(), err, want)
	}
}
