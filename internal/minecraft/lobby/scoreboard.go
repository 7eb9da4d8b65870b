package lobby

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// runScoreboard knows the commands with which the agent records the names that it has listed.
func (a *accessLists) runScoreboard(arguments string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	words := strings.Fields(arguments)
	is := func(command string, length int) bool {
		return strings.HasPrefix(arguments, command) && len(words) == length
	}
	switch {
	case is("objectives add ", 4):
		return fmt.Sprintf("Created new objective [%s]", words[2])
	case is("players set ", 5):
		a.scoreHolders = a.scoreHolders.Union(sets.New(words[2]))
		a.save()
		return fmt.Sprintf("Set [%s] for %s to %s", words[3], words[2], words[4])
	case is("players reset ", 3):
		a.scoreHolders.Delete(words[2])
		a.save()
		return "Reset all scores for " + words[2]
	case arguments != "players list":
		return "Usage: scoreboard objectives add NAME dummy, players list, players set HOLDER OBJECTIVE SCORE or players reset HOLDER"
	case len(a.scoreHolders) == 0:
		return "There are no tracked entities"
	}
	return fmt.Sprintf("There are %d tracked entities: %s", len(a.scoreHolders), strings.Join(sets.List(a.scoreHolders), ", "))
}
