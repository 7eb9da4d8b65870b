package bedrock

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func pongFor(stamp []byte, text string) []byte {
	length := binary.BigEndian.AppendUint16(nil, uint16(len(text)))
	return slices.Concat([]byte{pongID}, stamp, []byte("serverID"+magic), length, []byte(text))
}

// serve answers each ping with what answer returns, unless that is nil.
func serve(t *testing.T, answer func(stamp []byte) []byte) string {
	conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	go func() {
		ping := make([]byte, 100)
		for {
			_, from, err := conn.ReadFrom(ping)
			if err != nil {
				return
			}
			if reply := answer(ping[1 : 1+stampSize]); reply != nil {
				_, _ = conn.WriteTo(reply, from)
			}
		}
	}()
	return conn.LocalAddr().String()
}

func TestAPingOutlivesALostDatagram(t *testing.T) {
	t.Parallel()
	pings := 0
	address := serve(t, func(stamp []byte) []byte {
		pings++
		if pings == 1 {
			return nil
		}
		return pongFor(stamp, "MCPE;Hello;944;26.10;3;20;1;Geyser;Survival;1;30132;30132;")
	})
	pong, _, err := Ping(t.Context(), address)
	if err != nil || pong != (Pong{MOTD: "Hello", Version: "26.10", Protocol: 944, Online: 3, Max: 20, Port: 30132}) {
		t.Errorf("got %+v, %v", pong, err)
	}
}

func TestAFailedPingNamesItsCause(t *testing.T) {
	t.Parallel()
	const entry = "MCPE;a;1;1;0;1"
	for name, answer := range map[string]func([]byte) []byte{
		"an echo":       func(stamp []byte) []byte { return stamp },
		"too few":       func(stamp []byte) []byte { return pongFor(stamp, "MCPE;a") },
		"no numbers":    func(stamp []byte) []byte { return pongFor(stamp, "MCPE;a;b;c;d;e") },
		"cut short":     func(stamp []byte) []byte { return pongFor(stamp, entry)[:textAt+3] },
		"another stamp": func([]byte) []byte { return pongFor([]byte("........"), entry) },
	} {
		if _, _, err := Ping(t.Context(), serve(t, answer)); !errors.Is(err, errNoPong) {
			t.Errorf("%s: %v", name, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, _, err := Ping(ctx, serve(t, func([]byte) []byte { return nil })); !errors.Is(err, errNoAnswer) {
		t.Errorf("silence: %v", err)
	}
}

func TestAnyPongGivesValidTextOrAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		motd := rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "motd")
		whole := pongFor([]byte("........"), "MCPE;"+string(motd)+";1;1;0;1")
		kept := rapid.IntRange(0, len(whole)).Draw(t, "kept")
		_, pong, err := parsePong(whole[:kept])
		mustParse := kept == len(whole) && !slices.Contains(motd, ';')
		if kept < len(whole) && err == nil || mustParse && err != nil || !utf8.ValidString(pong.MOTD) {
			t.Fatalf("got %+v, %v", pong, err)
		}
	})
}
