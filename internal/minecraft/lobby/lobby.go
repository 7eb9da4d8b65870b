// Package lobby is a small Minecraft 1.12.2 server: list pings, offline login, chat, RCON, and a tiny
// world that players build in and that it saves. It stands in for a real server where Java is not at hand.
package lobby

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"skerry.dev/skerry/internal/minecraft/mcproto"
	"skerry.dev/skerry/internal/netutil/relay"
)

const (
	gameVersion  = "1.12.2"
	protocol     = 340
	loginTimeout = 10 * time.Second
)

var validName = regexp.MustCompile(`^\w{1,16}$`)

// Lobby is one server. Set its fields before Serve.
type Lobby struct {
	MOTD       string
	MaxPlayers int32

	world  world
	access accessLists

	mu      sync.Mutex
	players map[string]*player
}

// Serve runs the game on listener until ctx ends.
func (l *Lobby) Serve(ctx context.Context, listener net.Listener) {
	cancelKick := context.AfterFunc(ctx, func() {
		for _, p := range l.everyone() {
			p.kick("Server closed")
		}
	})
	defer cancelKick()
	// A connection's error concerns that client alone.
	relay.Serve(ctx, listener, time.Second, func(_ context.Context, conn net.Conn) { _ = l.handle(conn) })
}

func (l *Lobby) handle(conn net.Conn) error {
	if err := conn.SetDeadline(time.Now().Add(loginTimeout)); err != nil {
		return err
	}
	in := bufio.NewReader(conn)
	handshake, _, err := mcproto.ReadHandshake(in)
	if err != nil {
		return err
	}
	if handshake.Intent == mcproto.IntentStatus {
		return mcproto.ServeStatus(in, conn, l.status())
	}

	login, err := mcproto.Read(in, mcproto.MaxHandshake)
	if err != nil {
		return err
	}
	p := &player{name: login.Fields().Text(), conn: conn, hotbar: newHotbar()}
	refusal := l.admit(p, handshake.Protocol)
	if refusal != "" {
		return mcproto.RefuseLogin(conn, refusal)
	}
	defer l.remove(p)
	return p.play(in, func(packet mcproto.Packet) { l.act(p, packet) })
}

// act carries out what a player does. The lobby does not follow where they go.
func (l *Lobby) act(p *player, packet mcproto.Packet) {
	switch packet.ID {
	case chatIn:
		text := packet.Fields().Text()
		if text != "" && utf8.RuneCountInString(text) <= maxChat {
			l.say(fmt.Sprintf("<%s> %s", p.name, text))
		}
	case heldItemChange:
		p.hotbar.selectSlot(packet)
	case creativeAction:
		p.hotbar.takeItem(packet)
	case playerDigging:
		l.dig(packet)
	case blockPlacement:
		l.place(p, packet)
	}
}

func (l *Lobby) status() mcproto.Status {
	return mcproto.Status{
		Version:     mcproto.Version{Name: gameVersion, Protocol: protocol},
		Players:     &mcproto.Players{Max: l.MaxPlayers, Online: int32(len(l.everyone()))},
		Description: mcproto.Chat(l.MOTD),
	}
}

// admit adds a player, or returns why not.
func (l *Lobby) admit(p *player, clientProtocol int32) (refusal string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case clientProtocol != protocol:
		return "This lobby needs Minecraft " + gameVersion + ". In the Minecraft Launcher, open Installations, choose New installation, " +
			"pick the version \"release " + gameVersion + "\", and play that one."
	case !validName.MatchString(p.name):
		return "A name has 1 to 16 letters, digits and underscores"
	case !l.access.admits(p.name):
		return "You are not white-listed on this server!"
	case l.players[p.name] != nil:
		return "That name is already in this lobby"
	case len(l.players) >= int(l.MaxPlayers):
		return "The server is full"
	}
	if l.players == nil {
		l.players = map[string]*player{}
	}
	// Spawning under the lock keeps chat from reaching a client that is still logging in.
	p.spawn(&l.world, l.MOTD)
	l.players[p.name] = p
	return ""
}

func (l *Lobby) remove(p *player) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.players, p.name)
}

func (l *Lobby) everyone() []*player {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.players), func(a, b *player) int { return strings.Compare(a.name, b.name) })
}

func (l *Lobby) say(text string) {
	for _, p := range l.everyone() {
		p.send(chatPacket(text))
	}
}
