// Package access gives a running game the whitelist and the ops of its spec, by the commands of its console.
package access

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// ErrUnreachable is what a Console wraps if a command was not even sent. It ends a pass, which no other error about a name does.
var ErrUnreachable = errors.New("RCON cannot be used")

// Console runs one command, and returns the game's answer.
type Console func(command string) (answer string, err error)

// Result is how a pass has ended.
type Result struct {
	// Record is the one for the next pass, also after an error.
	Record minecraftv1.AccessRecord
	// WhitelistOn is true if the game has said that it is.
	WhitelistOn bool
	// NoScoreboard is true if the game cannot keep a copy of the record in its lasting world.
	NoScoreboard bool
	// Refused has a line for each name that is not as the spec wants it.
	Refused []string
	// Err is what has cut the pass short.
	Err error
}

// Game is the one that a pass is for.
type Game struct {
	Console Console
	// IsNew is true while nobody is sent to it.
	IsNew bool
	// Lasting is true if its world, and so its lists, can outlive the server's status.
	Lasting bool
}

// pass is one call of Apply.
type pass struct {
	Result
	console   Console
	wanted    minecraftv1.Access
	whitelist *list
	ops       *list
	// scored has the names that are on the scoreboard for Skerry. It is nil unless that has been read.
	scored sets.Set[string]
}

// list is the whitelist or the ops.
type list struct {
	commands
	wanted []minecraftv1.PlayerName
	// recorded has the names that the spec has had, and that the game may still have.
	recorded sets.Set[string]
	// shown has the names that the game has listed. It has no command that lists its ops.
	shown sets.Set[string]
}

// Apply brings a game from what record says to what is wanted. It can be repeated.
func Apply(game Game, wanted minecraftv1.Access, record minecraftv1.AccessRecord) Result {
	p := &pass{
		console:   game.Console,
		wanted:    wanted,
		whitelist: newList(whitelistCommands, wanted.Whitelist, record.Whitelisted),
		ops:       newList(opCommands, wanted.Ops, record.Opped),
	}
	if game.Lasting {
		p.Err = p.readScoreboard()
	}
	for _, step := range p.steps(game.IsNew) {
		if p.Err != nil {
			break
		}
		p.Err = step()
	}
	p.Record.Whitelisted = slices.Sorted(maps.Keys(p.whitelist.recorded))
	p.Record.Opped = slices.Sorted(maps.Keys(p.ops.recorded))
	return p.Result
}

func (p *pass) steps(isNew bool) []func() error {
	// With enforce-whitelist, turning the list on or taking a name off it kicks all who are not on it.
	// So where people play, the new names come first.
	steps := []func() error{p.readWhitelist, p.addNames, p.switchWhitelist, p.removeNames}
	if isNew {
		steps = []func() error{p.switchWhitelist, p.readWhitelist, p.addNames, p.removeNames}
	}
	// The game knows a player by UUID. So removing the former name of one who has a new one removes that too.
	if len(p.whitelist.unwanted()) > 0 || len(p.ops.unwanted()) > 0 {
		steps = append(steps, p.addNamesAgain)
	}
	return append(steps, p.writeScoreboard)
}

func newList(commands commands, wanted []minecraftv1.PlayerName, recorded []string) *list {
	l := &list{commands: commands, wanted: wanted, recorded: sets.New[string]()}
	for _, name := range recorded {
		// The router can write a status too, so a record is not trusted to hold only names.
		if validName.MatchString(name) {
			l.recorded.Insert(name)
		}
	}
	return l
}

// unwanted returns the recorded names that the spec has dropped.
func (l *list) unwanted() []string {
	names := l.recorded.Clone()
	for _, name := range l.wanted {
		names.Delete(name.Canonical())
	}
	return sets.List(names)
}

// switchWhitelist never opens a game for the mere lack of a list, which is what deleting the last name leaves.
func (p *pass) switchWhitelist() error {
	wantsOn := len(p.wanted.Whitelist) > 0
	if !wantsOn && !p.wanted.OpenToAll {
		return nil
	}
	state := "off"
	if wantsOn {
		state = "on"
	}
	command := "whitelist " + state
	answer, err := p.console(command)
	if err != nil {
		return err
	}
	if !says(answer, "turned "+state) {
		return fmt.Errorf("the game answers %q with %s", command, quote(answer))
	}
	p.WhitelistOn = wantsOn
	return nil
}

// readWhitelist spares the game a look-up for each name that it has.
func (p *pass) readWhitelist() error {
	if len(p.whitelist.wanted) == 0 && len(p.whitelist.recorded) == 0 {
		return nil
	}
	answer, err := p.console("whitelist list")
	p.whitelist.shown = namesIn(answer)
	return err
}

func (p *pass) addNames() error {
	for _, l := range []*list{p.whitelist, p.ops} {
		seen := sets.New[string]()
		for _, name := range l.wanted {
			if seen.Has(name.Canonical()) {
				continue
			}
			seen.Insert(name.Canonical())
			if err := p.add(l, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// addNamesAgain reports no name a second time. If one was refused, the pass is repeated anyway.
func (p *pass) addNamesAgain() error {
	if len(p.Refused) > 0 {
		return nil
	}
	if err := p.readWhitelist(); err != nil {
		return err
	}
	return p.addNames()
}

func (p *pass) add(l *list, name minecraftv1.PlayerName) error {
	key := name.Canonical()
	if l.shown.Has(key) {
		l.recorded.Insert(key)
		return nil
	}
	command, viaFloodgate := l.line(l.add, string(name))
	answer, err := p.console(command)
	switch {
	case errors.Is(err, ErrUnreachable):
		return err
	case err != nil:
		l.recorded.Insert(key) // The game may have carried it out.
		p.refuse(command, err.Error())
	case viaFloodgate && !says(answer, unknownCommand):
		l.recorded.Insert(key)
		p.refuse(command, floodgatePending)
	case says(answer, l.isThere...):
		l.recorded.Insert(key)
	default:
		p.refuse(command, quote(answer))
	}
	return nil
}

func (p *pass) removeNames() error {
	for _, l := range []*list{p.ops, p.whitelist} {
		for _, name := range l.unwanted() {
			if err := p.remove(l, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) remove(l *list, name string) error {
	command, viaFloodgate := l.line(l.remove, name)
	notShown := l.shown != nil && !l.shown.Has(name)
	if viaFloodgate && notShown {
		l.recorded.Delete(name)
		return nil
	}
	// A name that is not shown is sent all the same: the list may have its player under an earlier one.
	answer, err := p.console(command)
	switch {
	case errors.Is(err, ErrUnreachable):
		return err
	case err != nil:
		p.refuse(command, err.Error())
	case viaFloodgate && !says(answer, unknownCommand):
		p.refuse(command, floodgatePending)
	case notShown || says(answer, l.isGone...):
		l.recorded.Delete(name)
	default:
		p.refuse(command, quote(answer))
	}
	return nil
}

func (p *pass) refuse(command, cause string) { p.Refused = append(p.Refused, command+": "+cause) }
