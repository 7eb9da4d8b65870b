package mcproto

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// oddFields are what servers and mods add, or could.
var oddFields = []string{
	`"Version": "1.4"`, `"PLAYERS": 7`, `"Description": 1e999`, `"version": "1.4"`, `"version": {"name": 1, "protocol": "x"}`,
	"\"description\": \"caf\xe9\nline\"", `"description": 1e999`, `"favicon": null`, `"a": 1, "a": 2`, `"html": "<&>\u003c"`,
	`"forgeData": {"players": {"online": 9}, "d": "\ud800 }"}`, `"big": 12345678901234567890123`,
}

func served(t interface{ Fatal(...any) }, status Status) []byte {
	var out bytes.Buffer
	request := slices.Concat(StatusRequest(), StatusRequest())
	if err := ServeStatus(reader(request), &out, status); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestOnlyTheCountsOfAPacketChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.SampledFrom(oddFields).Draw(t, "before")
		after := rapid.SampledFrom(oddFields).Draw(t, "after")
		trailer := rapid.SliceOf(rapid.Byte()).Draw(t, "trailer")
		frame := func(p Players) []byte {
			const form = ` { %s,"players" : {"online": %d , "Max": "x", "sample": 5, "max":%d}, %s } `
			return Packet{Body: Body{}.Text(fmt.Sprintf(form, before, p.Online, p.Max, after)).Byte(trailer...)}.Frame()
		}
		own := Players{Online: rapid.Int32().Draw(t, "online"), Max: rapid.Int32().Draw(t, "max")}
		status, err := ReadStatus(reader(frame(own)))
		if err != nil || *status.Players != own {
			t.Fatalf("got %+v, %v", status, err)
		}
		status.Players = &Players{Online: rapid.Int32().Draw(t, "all online"), Max: rapid.Int32().Draw(t, "all max")}
		if got := served(t, status); !bytes.Equal(got, frame(*status.Players)) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestCountsThatAreNoNumbersAreUnknown(t *testing.T) {
	for players, want := range map[string]*Players{
		`{"online": "3", "max": 2.0e1}`: {Online: 3, Max: 20},
		`{"online": 1, "max": 1e12}`:    {Online: 1, Max: 1<<31 - 1},
		`{"online": "many", "max": 20}`: nil,
		`{"online": null, "max": 20}`:   nil,
		`"hidden"`:                      nil,
	} {
		text := `{"players": ` + players + `}`
		status, err := readStatusText(text)
		if err != nil || fmt.Sprint(status.Players) != fmt.Sprint(want) {
			t.Errorf("%s gives %+v, %v", players, status.Players, err)
		}
		if encoded, _ := status.JSON(); string(encoded) != text {
			t.Errorf("%s became %s", text, encoded)
		}
	}
}

func TestAStatusIsAnObject(t *testing.T) {
	for _, text := range []string{"", "null", `"starting"`, "[]", `{"a": 1`, `{"a"}`, `{1: 2}`} {
		if _, err := readStatusText(text); !errors.Is(err, ErrMalformed) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestRelabellingAddsWhatIsMissing(t *testing.T) {
	for text, want := range map[string]string{
		`{}`:                     `{"description":{"text":"§a\""},"version":{"name":"Asleep"}}`,
		`{"version": 1, "b": 2}`: `{"description":{"text":"§a\""},"version": {"name":"Asleep"}, "b": 2}`,
	} {
		status, _ := readStatusText(text)
		if got, _ := status.Relabelled("Asleep", `§a"`).JSON(); string(got) != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestTheSampleSkipsWhatIsNoName(t *testing.T) {
	status, _ := readStatusText(`{"players": {"sample": [{"name": "§aalex", "Name": 1}, 5, {"id": "x"}, {"name": "sam"}]}}`)
	if got := status.Sample(); !slices.Equal(got, []string{"alex", "sam"}) {
		t.Errorf("got %q", got)
	}
}
