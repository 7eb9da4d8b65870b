package access

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

type names = []minecraftv1.PlayerName

// game answers as one of 1.13 or later. It knows no player called "nobody".
type game struct {
	on             bool
	whitelist, ops sets.Set[string]
	scores         sets.Set[string]
	heard          []string
}

func newGame() *game {
	return &game{whitelist: sets.New[string](), ops: sets.New[string](), scores: sets.New("alex", "#timer", "#skerry.opped.@a")}
}

func (g *game) runScoreboard(words []string) string {
	switch words[2] {
	case "add":
		return "An objective already exists by that name"
	case "set":
		g.scores.Insert(words[3])
		return "Set [skerry.access] for " + words[3] + " to 1"
	case "reset":
		g.scores.Delete(words[3])
		return "Reset all scores for " + words[3]
	}
	return fmt.Sprintf("There are %d tracked entity/entities: %s", len(g.scores), strings.Join(sets.List(g.scores), ", "))
}

func (g *game) run(line string) (string, error) {
	g.heard = append(g.heard, line)
	if strings.HasPrefix(line, "scoreboard ") {
		return g.runScoreboard(strings.Fields(line)), nil
	}
	space := strings.LastIndex(line, " ")
	command := line[:space]
	name := strings.ToLower(line[space+1:])
	edit := func(list sets.Set[string], listed bool, changed, unchanged string) (string, error) {
		switch {
		case name == "nobody":
			return "That player does not exist", nil
		case list.Has(name) == listed:
			return unchanged, nil
		case listed:
			list.Insert(name)
		default:
			list.Delete(name)
		}
		return fmt.Sprintf(changed, name), nil
	}
	switch command {
	case "whitelist add":
		return edit(g.whitelist, true, "Added %s to the whitelist", "Player is already whitelisted")
	case "whitelist remove":
		return edit(g.whitelist, false, "Removed %s from the whitelist", "Player is not whitelisted")
	case "op":
		return edit(g.ops, true, "Made %s a server operator", "Nothing changed. The player already is an operator")
	case "deop":
		return edit(g.ops, false, "Made %s no longer a server operator", "Nothing changed. The player is not an operator")
	case "fwhitelist add":
		g.whitelist.Insert("." + name)
		return "", nil
	case "fwhitelist remove":
		g.whitelist.Delete("." + name)
		return "", nil
	}
	if name == "list" {
		return fmt.Sprintf("There are %d whitelisted player(s): %s", len(g.whitelist), strings.Join(sets.List(g.whitelist), ", ")), nil
	}
	if g.on == (name == "on") {
		return "Whitelist is already turned " + name, nil
	}
	g.on = !g.on
	return "§aWhitelist is now turned " + name + "\n", nil
}

func canonical(list names) sets.Set[string] {
	all := sets.New[string]()
	for _, name := range list {
		all.Insert(name.Canonical())
	}
	return all
}

func TestEditsReachTheGameWhetherOrNotTheStatusLasts(t *testing.T) {
	someNames := rapid.SliceOfN(rapid.SampledFrom(names{"alex", "Alex", "steve", "and", ".Bedrock", "kai"}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		g := newGame()
		g.on = rapid.Bool().Draw(t, "on")
		lasting := rapid.Bool().Draw(t, "lasting")
		g.whitelist.Insert("friend")
		g.ops.Insert("owner")
		var record minecraftv1.AccessRecord
		edits := make([]minecraftv1.Access, rapid.IntRange(1, 5).Draw(t, "edits"))
		for i := range len(edits) - 1 {
			edits[i] = minecraftv1.Access{Whitelist: someNames.Draw(t, "whitelist"), Ops: someNames.Draw(t, "ops")}
		}
		for _, wanted := range edits {
			wantsOn := len(wanted.Whitelist) > 0
			wanted.OpenToAll = !wantsOn && rapid.Bool().Draw(t, "open")
			endsOn := wantsOn || (g.on && !wanted.OpenToAll)
			if lasting && rapid.Bool().Draw(t, "moved") {
				record = minecraftv1.AccessRecord{}
			}
			left := rapid.IntRange(0, 8).Draw(t, "commands before a cut")
			cut := func(line string) (string, error) {
				left--
				if left < 0 {
					return "", ErrUnreachable
				}
				return g.run(line)
			}
			// Floodgate's changes show in the pass after them.
			var result Result
			for _, console := range []Console{cut, g.run, g.run} {
				result = Apply(Game{Console: console, IsNew: rapid.Bool().Draw(t, "new"), Lasting: lasting}, wanted, record)
				record = result.Record
			}
			listsMatch := g.whitelist.Equal(canonical(wanted.Whitelist).Insert("friend")) &&
				g.ops.Equal(canonical(wanted.Ops).Insert("owner"))
			if !listsMatch || g.on != endsOn || result.WhitelistOn != wantsOn || result.Err != nil || result.Refused != nil {
				t.Fatalf("for %+v, the game is %+v, and the result %+v", wanted, g, result)
			}
		}
		if !reflect.DeepEqual(record, minecraftv1.AccessRecord{}) || !g.scores.Equal(newGame().scores) {
			t.Fatalf("the record is still %+v, and the scoreboard %v", record, g.scores)
		}
	})
}

func TestDeletingTheLastNameDoesNotOpenTheGame(t *testing.T) {
	g := newGame()
	g.whitelist.Insert("alex", "steve", "friend")
	var record minecraftv1.AccessRecord
	for _, whitelist := range []names{{"Alex", "Steve", "Kai"}, {"Alex"}, nil} {
		record = Apply(Game{Console: g.run}, minecraftv1.Access{Whitelist: whitelist}, record).Record
	}
	if !g.on || !g.whitelist.Equal(sets.New("friend")) {
		t.Errorf("got %+v", g)
	}
}

func TestARestoredWorldLosesTheOpsThatWereDroppedSince(t *testing.T) {
	g := newGame()
	lasting := Game{Console: g.run, Lasting: true}
	record := Apply(lasting, minecraftv1.Access{Ops: names{"Alex", "Kai"}}, minecraftv1.AccessRecord{}).Record
	backup := game{whitelist: g.whitelist.Clone(), ops: g.ops.Clone(), scores: g.scores.Clone()}
	wanted := minecraftv1.Access{Ops: names{"Kai"}}
	record = Apply(lasting, wanted, record).Record
	*g = backup
	Apply(lasting, wanted, record)
	if !g.ops.Equal(sets.New("kai")) {
		t.Errorf("the ops are %v", g.ops)
	}
}

func TestAScoreboardThatFailsKeepsNoGameClosed(t *testing.T) {
	for _, failure := range []error{nil, errors.New("no answer")} {
		g := newGame()
		console := func(line string) (string, error) {
			if strings.HasPrefix(line, "scoreboard") {
				return "Unknown or incomplete command", failure
			}
			return g.run(line)
		}
		result := Apply(Game{Console: console, Lasting: true}, minecraftv1.Access{Whitelist: names{"alex"}}, minecraftv1.AccessRecord{})
		triesAgain := len(result.Refused) > 0
		if result.Err != nil || !g.whitelist.Has("alex") || result.NoScoreboard != (failure == nil) || triesAgain != (failure != nil) {
			t.Errorf("got %+v", result)
		}
	}
}

func TestTheLastOpLosesTheirRightsWhoeverGaveThem(t *testing.T) {
	g := newGame()
	g.ops.Insert("alex")
	record := Apply(Game{Console: g.run}, minecraftv1.Access{Ops: names{"Alex"}}, minecraftv1.AccessRecord{}).Record
	Apply(Game{Console: g.run}, minecraftv1.Access{}, record)
	if g.ops.Len() > 0 {
		t.Errorf("the ops are still %v", g.ops)
	}
}

func TestAPlayerWhoIsListedUnderANewNameStaysListed(t *testing.T) {
	g := newGame()
	record := Apply(Game{Console: g.run}, minecraftv1.Access{Whitelist: names{"alex"}}, minecraftv1.AccessRecord{}).Record
	onePlayer := func(line string) (string, error) { return g.run(strings.Replace(line, "alex2", "alex", 1)) }
	Apply(Game{Console: onePlayer}, minecraftv1.Access{Whitelist: names{"alex2"}}, record)
	if !g.whitelist.Has("alex") {
		t.Errorf("the player is off the list after %q", g.heard)
	}
}

func TestANewGameIsClosedFirstAndARunningOneLast(t *testing.T) {
	wanted := minecraftv1.Access{Whitelist: names{"Alex", "alex"}, Ops: names{"Kai"}}
	record := minecraftv1.AccessRecord{Opped: []string{"old", "@a"}}
	for isNew, want := range map[bool][]string{
		true:  {"whitelist on", "whitelist list", "whitelist add Alex", "op Kai", "deop old", "whitelist list", "op Kai"},
		false: {"whitelist list", "whitelist add Alex", "op Kai", "whitelist on", "deop old", "whitelist list", "op Kai"},
	} {
		g := newGame()
		Apply(Game{Console: g.run, IsNew: isNew}, wanted, record)
		if !slices.Equal(g.heard, want) {
			t.Errorf("got %q, want %q", g.heard, want)
		}
	}
}

func TestANameThatFailsHoldsNoOtherUp(t *testing.T) {
	g := newGame()
	console := func(line string) (string, error) {
		if line == "whitelist add slow" {
			return "", errors.New("no answer")
		}
		return g.run(line)
	}
	result := Apply(Game{Console: console, IsNew: true}, minecraftv1.Access{Whitelist: names{"nobody", "slow", "alex"}}, minecraftv1.AccessRecord{})
	refused := []string{`whitelist add nobody: "That player does not exist"`, "whitelist add slow: no answer"}
	recorded := slices.Equal(result.Record.Whitelisted, []string{"alex", "slow"})
	if !g.whitelist.Has("alex") || !slices.Equal(result.Refused, refused) || !recorded {
		t.Errorf("got %+v", result)
	}
}

func TestAGameWithoutTheCommandsIsNotTakenToBeClosed(t *testing.T) {
	unknown := func(string) (string, error) { return "Unknown or incomplete command", nil }
	result := Apply(Game{Console: unknown, IsNew: true}, minecraftv1.Access{Whitelist: names{"alex"}}, minecraftv1.AccessRecord{})
	if result.WhitelistOn || result.Err == nil {
		t.Errorf("got %+v", result)
	}
}

func TestTheAnswersOfAGameBefore113(t *testing.T) {
	answers := map[string]string{
		"whitelist on":         "Turned on the whitelist",
		"whitelist list":       "There are 3 (out of 9 seen) whitelisted players:Alex, Old and Kai",
		"whitelist add Steve":  "Added Steve to the whitelist",
		"whitelist remove old": "Removed old from the whitelist",
		"op Kai":               "Opped Kai",
		"deop old":             "De-opped old",

		"scoreboard players list": "Showing 2 tracked players on the scoreboard:#skerry.opped.gone and #skerry.whitelisted.alex",

		"scoreboard objectives add skerry.access dummy": "Added new objective 'skerry.access' successfully",
		"scoreboard players reset #skerry.opped.gone":   "Reset scores of player #skerry.opped.gone",

		"deop gone": "Could not de-op gone",
	}
	for _, holder := range []string{"#skerry.opped.kai", "#skerry.whitelisted.kai", "#skerry.whitelisted.steve"} {
		answers["scoreboard players set "+holder+" skerry.access 1"] = "Set score of skerry.access for player " + holder + " to 1"
	}
	var heard []string
	console := func(line string) (string, error) {
		heard = append(heard, line)
		return answers[line], nil
	}
	record := minecraftv1.AccessRecord{Whitelisted: []string{"old"}, Opped: []string{"old"}}
	wanted := minecraftv1.Access{Whitelist: names{"Alex", "Kai", "Steve"}, Ops: names{"Kai"}}
	got := Apply(Game{Console: console, IsNew: true, Lasting: true}, wanted, record)
	want := Result{WhitelistOn: true}
	want.Record = minecraftv1.AccessRecord{Whitelisted: []string{"alex", "kai", "steve"}, Opped: []string{"kai"}}
	if !reflect.DeepEqual(got, want) || !slices.Contains(heard, "deop gone") {
		t.Errorf("got %+v", got)
	}
}
