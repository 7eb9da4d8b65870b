package lobby

import (
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
)

const noSuchPlayer = "That player does not exist"

// accessLists are the whitelist and the ops, in lower case. An op can do no more than join unlisted.
// The answers are the game's since 1.13, which tell whether a command has changed anything.
type accessLists struct {
	mu        sync.Mutex
	on        bool
	whitelist sets.Set[string]
	ops       sets.Set[string]
	// scoreHolders are those with a score. The lobby keeps no more of a scoreboard.
	scoreHolders sets.Set[string]
	// file is empty if nothing is saved.
	file string
}

func (a *accessLists) admits(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	name = strings.ToLower(name)
	return !a.on || a.whitelist.Has(name) || a.ops.Has(name)
}

func (a *accessLists) runWhitelist(arguments string) string {
	action, name, _ := strings.Cut(arguments, " ")
	switch action {
	case "on", "off":
		return a.turn(action)
	case "list":
		return a.list()
	case "add":
		return a.edit(&a.whitelist, name, true, "Added %s to the whitelist", "Player is already whitelisted")
	case "remove":
		return a.edit(&a.whitelist, name, false, "Removed %s from the whitelist", "Player is not whitelisted")
	}
	return "Usage: whitelist on, off, list, add NAME or remove NAME"
}

func (a *accessLists) op(name string) string {
	return a.edit(&a.ops, name, true, "Made %s a server operator", "Nothing changed. The player already is an operator")
}

func (a *accessLists) deop(name string) string {
	return a.edit(&a.ops, name, false, "Made %s no longer a server operator", "Nothing changed. The player is not an operator")
}

func (a *accessLists) turn(state string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	on := state == "on"
	if a.on == on {
		return "Whitelist is already turned " + state
	}
	a.on = on
	a.save()
	return "Whitelist is now turned " + state
}

func (a *accessLists) list() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.whitelist) == 0 {
		return "There are no whitelisted players"
	}
	return fmt.Sprintf("There are %d whitelisted player(s): %s", len(a.whitelist), strings.Join(sets.List(a.whitelist), ", "))
}

// edit puts a name on a list or takes it off, and returns one of two answers.
func (a *accessLists) edit(list *sets.Set[string], name string, listed bool, changedFormat, unchanged string) string {
	if !validName.MatchString(name) {
		return noSuchPlayer
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if *list == nil {
		*list = sets.New[string]()
	}
	key := strings.ToLower(name)
	switch {
	case list.Has(key) == listed:
		return unchanged
	case listed:
		list.Insert(key)
	default:
		list.Delete(key)
	}
	a.save()
	return fmt.Sprintf(changedFormat, name)
}
