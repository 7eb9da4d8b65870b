package lobby

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"time"

	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/minecraft/rcon"
	"skerry.dev/skerry/internal/netutil/relay"
)

// ServeConsole answers RCON on listener until ctx ends. The command "stop" calls stop.
func (l *Lobby) ServeConsole(ctx context.Context, listener net.Listener, password string, stop func()) {
	relay.Serve(ctx, listener, time.Second, func(_ context.Context, conn net.Conn) {
		// A connection's error concerns that client alone.
		_ = rcon.Serve(conn, password, func(line string) string { return l.run(line, stop) })
	})
}

func (l *Lobby) run(line string, stop func()) string {
	command, arguments, _ := strings.Cut(strings.TrimPrefix(line, "/"), " ")
	switch command {
	case "list":
		return l.list()
	case "say":
		l.say("[Rcon] " + arguments)
		return ""
	case "tellraw":
		return l.tellraw(arguments)
	case "kick":
		return l.kick(arguments)
	case "whitelist":
		return l.access.runWhitelist(arguments)
	case "op":
		return l.access.op(arguments)
	case "deop":
		return l.access.deop(arguments)
	case "scoreboard":
		return l.access.runScoreboard(arguments)
	case "setblock":
		return l.runSetBlock(arguments)
	case "testforblock":
		return l.testForBlock(arguments)
	case "save-off":
		return l.saveOff()
	case "save-on":
		return l.saveOn()
	case "save-all":
		return l.saveAll(arguments)
	case "stop":
		stop()
		return "Stopping the server"
	default:
		return "Unknown command. The lobby knows list, say, tellraw, kick, whitelist, op, deop, scoreboard, setblock, testforblock, " +
			"save-off, save-on, save-all and stop"
	}
}

func (l *Lobby) list() string {
	var names []string
	for _, p := range l.everyone() {
		names = append(names, p.name)
	}
	return fmt.Sprintf("There are %d/%d players online:%s", len(names), l.MaxPlayers, strings.Join(names, ", "))
}

// tellraw tells everyone, whichever players it names.
func (l *Lobby) tellraw(arguments string) string {
	_, component, _ := strings.Cut(arguments, " ")
	var text mcproto.Chat
	if err := json.Unmarshal([]byte(component), &text); err != nil {
		return "Invalid chat component"
	}
	l.say(string(text))
	return ""
}

func (l *Lobby) kick(arguments string) string {
	name, reason, _ := strings.Cut(arguments, " ")
	for _, p := range l.everyone() {
		if p.name == name {
			p.kick(cmp.Or(reason, "Kicked by an operator"))
			return "Kicked " + name + " from the game"
		}
	}
	return "That player cannot be found"
}
