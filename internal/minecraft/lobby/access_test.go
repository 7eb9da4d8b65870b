package lobby

import (
	"strings"
	"testing"
)

func TestTheLobbyObeysItsWhitelistAndOps(t *testing.T) {
	l := &Lobby{}
	for _, step := range []struct {
		command, answer string
		admitted        bool
	}{
		{"whitelist on", "Whitelist is now turned on", false},
		{"whitelist add ALEX", "Added ALEX to the whitelist", true},
		{"whitelist add alex", "Player is already whitelisted", true},
		{"whitelist list", "There are 1 whitelisted player(s): alex", true},
		{"whitelist remove alex", "Removed alex from the whitelist", false},
		{"op @a", noSuchPlayer, false},
		{"op alex", "Made alex a server operator", true},
		{"deop alex", "Made alex no longer a server operator", false},
		{"whitelist off", "Whitelist is now turned off", true},
	} {
		answer := l.run(step.command, nil)
		// The lobby has no room, which only a player who is admitted gets to hear.
		refusal := l.admit(&player{name: "Alex"}, protocol)
		if answer != step.answer || strings.Contains(refusal, "full") != step.admitted {
			t.Errorf("%s gives %q, and a login %q", step.command, answer, refusal)
		}
	}
}

func TestAnotherVersionIsToldHowToPickTheLobbys(t *testing.T) {
	refusal := (&Lobby{}).admit(&player{name: "alex"}, protocol+1)
	if !strings.Contains(refusal, "Installations") || !strings.Contains(refusal, "release 1.12.2") {
		t.Errorf("got %q", refusal)
	}
}
