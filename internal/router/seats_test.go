package router

import (
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Each server also has players from elsewhere, and its count reaches the router late and in steps.
func TestABurstFillsEverySeatAndNoMore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var backends []Backend
		var playing []int32
		for i, limit := range rapid.SliceOfN(rapid.Int32Range(1, 8), 1, 5).Draw(t, "limits") {
			playing = append(playing, rapid.Int32Range(0, limit).Draw(t, "others"))
			backends = append(backends, Backend{Address: strconv.Itoa(i), Players: playing[i], MaxPlayers: limit, Fallback: rapid.Bool().Draw(t, "fallback")})
		}
		var s seats
		var taken []string
		pack := rapid.Bool().Draw(t, "pack")
		now := time.Unix(0, 0)
		for fallbackUsed := false; ; {
			if i := rapid.IntRange(-3, len(backends)-1).Draw(t, "pinged"); i >= 0 {
				backends[i].Players = rapid.Int32Range(backends[i].Players, playing[i]).Draw(t, "count")
				s.update(Table{"": {Backends: backends}}, now)
			}
			backend, found := s.take(backends, true, pack, now)
			if !found {
				break
			}
			if fallbackUsed && !backend.Fallback {
				t.Fatal("an old revision was used while the newest had room")
			}
			i, _ := strconv.Atoi(backend.Address)
			playing[i]++
			fallbackUsed, taken = backend.Fallback, append(taken, backend.Address)
		}
		for i, b := range backends {
			if playing[i] != b.MaxPlayers {
				t.Fatalf("server %d has %d of %d", i, playing[i], b.MaxPlayers)
			}
		}
		for _, address := range taken {
			s.release(seat{address: address}, now)
		}
		for range taken {
			if _, found := s.take(backends, true, pack, now); !found {
				t.Fatal("a seat that was given up is not free")
			}
		}
	})
}

func TestAServerWithNoPlayersIsForgotten(t *testing.T) {
	var s seats
	now := time.Unix(0, 0)
	s.take([]Backend{{Address: "a"}}, true, false, now)
	s.update(Table{"": {Backends: []Backend{{Address: "a", Players: 1}}}}, now)
	s.release(seat{address: "a"}, now)
	if s.update(nil, now.Add(2*pingLag)); len(s.servers) > 0 {
		t.Fatalf("it still has %v", s.servers)
	}
}

func TestPlayersAreSpreadUnlessTheyArePacked(t *testing.T) {
	for pack, want := range map[bool]string{false: "abab", true: "aaab"} {
		var s seats
		got := ""
		for range want {
			backend, _ := s.take([]Backend{{Address: "a", MaxPlayers: 3}, {Address: "b", MaxPlayers: 3}}, true, pack, time.Unix(0, 0))
			got += backend.Address
		}
		if got != want {
			t.Errorf("with pack %t: %s", pack, got)
		}
	}
}
