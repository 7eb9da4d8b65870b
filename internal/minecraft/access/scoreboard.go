package access

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// A move, a backup and a volume that outlives its server all take the game's lists along, but not the server's status.
// So a lasting world has a copy of the record on its scoreboard, which RCON can write, and which the game saves with the world.

const (
	listScores = "scoreboard players list"
	objective  = "skerry.access"
)

// readScoreboard adds to the record what the world has brought with it.
func (p *pass) readScoreboard() error {
	answer, err := p.console(listScores)
	switch {
	case errors.Is(err, ErrUnreachable):
		return err
	case err != nil:
		p.refuse(listScores, err.Error())
		return nil
	case !says(answer, "tracked entit", "tracked player"):
		p.NoScoreboard = true
		return nil
	}
	p.scored = sets.New[string]()
	_, listed, _ := strings.Cut(plain(answer), ":")
	for holder := range strings.FieldsSeq(strings.ReplaceAll(listed, ",", " ")) {
		for _, l := range []*list{p.whitelist, p.ops} {
			name, isOwn := strings.CutPrefix(holder, l.scorePrefix)
			if isOwn && validName.MatchString(name) {
				l.recorded.Insert(name)
				p.scored.Insert(holder)
			}
		}
	}
	return nil
}

// writeScoreboard makes the world's copy equal to the record.
func (p *pass) writeScoreboard() error {
	if p.scored == nil {
		return nil
	}
	holders := sets.New[string]()
	for _, l := range []*list{p.whitelist, p.ops} {
		for name := range l.recorded {
			holders.Insert(l.scorePrefix + name)
		}
	}
	missing := sets.List(holders.Difference(p.scored))
	if len(missing) > 0 {
		if err := p.editScoreboard("objectives add "+objective+" dummy", "new objective", "already exists"); err != nil {
			return err
		}
	}
	for _, holder := range missing {
		if err := p.editScoreboard("players set "+holder+" "+objective+" 1", holder+" to 1"); err != nil {
			return err
		}
	}
	for _, holder := range sets.List(p.scored.Difference(holders)) {
		if err := p.editScoreboard("players reset "+holder, "reset all scores", "reset scores"); err != nil {
			return err
		}
	}
	return nil
}

// editScoreboard ends the pass only if RCON has failed: a game that has its lists need not be kept closed for their record.
func (p *pass) editScoreboard(arguments string, signsOfSuccess ...string) error {
	command := "scoreboard " + arguments
	answer, err := p.console(command)
	switch {
	case errors.Is(err, ErrUnreachable):
		return err
	case err != nil:
		p.refuse(command, err.Error())
	case !says(answer, signsOfSuccess...):
		p.refuse(command, quote(answer))
	}
	return nil
}
