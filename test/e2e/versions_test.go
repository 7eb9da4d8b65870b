//go:build e2e

package e2e

import (
	"context"
	"io"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/router"
	"skerry.dev/skerry/internal/netutil/relay"
	. "skerry.dev/skerry/test/labtest"
)

// gameVersion is a server of minecraft-protocol.
type gameVersion struct{ name, address string }

func startVersions(t *testing.T) []gameVersion {
	var games []gameVersion
	for line := range startScript(t, exec.CommandContext(t.Context(), "node", "versions.js", "serve")) {
		if line == "listening" {
			return games
		}
		name, port, _ := strings.Cut(line, " ")
		games = append(games, gameVersion{name: name, address: "127.0.0.1:" + port})
	}
	t.Fatalf("the servers ended after %v", games)
	return nil
}

// tableOf gives each game a route in the same state, with a backend only if it is up.
func tableOf(games []gameVersion, state router.Route, up bool) router.Table {
	table := router.Table{}
	for _, game := range games {
		route := state
		route.Name = game.name
		route.Sleep = &minecraftv1.Sleep{MOTD: "zzz", StartingMessage: "soon"}
		if up {
			route.Backends = []router.Backend{{Address: game.address}}
		}
		table["awake."+game.name] = &route
		table["asleep."+game.name] = &route
	}
	return table
}

func TestSlowClientsOfEachVersionJoinAndOutwaitAStart(t *testing.T) {
	const startTime = 90 * time.Second
	games := startVersions(t)
	Must(t, Equal(len(games), 6))
	r := &router.Router{Options: router.Options{Hold: 25 * time.Second, LongHold: 10 * time.Minute}}
	awake := tableOf(games, router.Route{}, true)
	r.SetTable(awake)
	listener, err := relay.Listen(t.Context(), "127.0.0.1:0")
	Must(t, err)
	go r.Serve(t.Context(), listener)

	clients := exec.CommandContext(t.Context(), "node", "versions.js", "join", listener.Addr().String())
	input, err := clients.StdinPipe()
	Must(t, err)
	events := startScript(t, clients)
	for _, game := range games {
		expectEvent(t, events, game.name+" awake up data:icon true joined")
	}
	expectEvent(t, events, "send them to sleep")

	start := sync.OnceFunc(func() {
		r.SetTable(tableOf(games, router.Route{Starting: true}, false))
		time.AfterFunc(startTime, func() { r.SetTable(awake) })
	})
	wake := func(context.Context, string) error {
		start()
		return nil
	}
	r.SetTable(tableOf(games, router.Route{Wake: wake}, false))
	_, err = io.WriteString(input, "asleep\n")
	Must(t, err)
	for _, game := range games {
		outcome := "joined"
		if game.name == "1.8.8" || game.name == "1.12.2" {
			outcome = `refused {"text":"soon"}`
		}
		expectEvent(t, events, game.name+" asleep zzz data:icon true "+outcome)
	}
}
