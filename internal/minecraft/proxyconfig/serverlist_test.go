package proxyconfig

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// loaded is what a proxy makes of its file.
type loaded struct {
	Servers map[string]string
	Order   []string
	Hosts   map[string][]string
}

// load reads a file as its proxy does, and fails where that would not start.
func load(t rapid.TB, name string, content []byte) loaded {
	t.Helper()
	decode := loadVelocity
	if name == bungeeFile {
		decode = loadBungee
	}
	l, err := decode(content)
	if err != nil {
		t.Fatalf("%v in\n%s", err, content)
	}
	for _, server := range slices.Concat(l.Order, slices.Concat(slices.Collect(maps.Values(l.Hosts))...)) {
		if l.Servers[server] == "" {
			t.Fatalf("%s is not defined in\n%s", server, content)
		}
	}
	return l
}

func loadVelocity(content []byte) (loaded, error) {
	var file struct {
		Servers map[string]any      `toml:"servers"`
		Hosts   map[string][]string `toml:"forced-hosts"`
	}
	if err := toml.Unmarshal(content, &file); err != nil {
		return loaded{}, err
	}
	order, hasOrder := file.Servers["try"]
	if !hasOrder || !strings.Contains(string(content), "forced-hosts") {
		return loaded{}, errors.New("a table is missing, which Velocity would fill with examples")
	}
	delete(file.Servers, "try")
	l := loaded{Servers: map[string]string{}, Order: asNames(order), Hosts: map[string][]string{}}
	for name, address := range file.Servers {
		l.Servers[name] = address.(string)
	}
	for host, names := range file.Hosts {
		if len(names) == 0 {
			return loaded{}, fmt.Errorf("the forced host %s has no server", host)
		}
		l.Hosts[host] = names
	}
	return l, nil
}

func loadBungee(content []byte) (loaded, error) {
	var file struct {
		Servers   map[any]struct{ Address string }
		Listeners []struct {
			Priorities []string
			Hosts      map[string]string `yaml:"forced_hosts"`
		}
	}
	if err := yaml.Unmarshal(content, &file); err != nil {
		return loaded{}, err
	}
	l := loaded{Servers: map[string]string{}, Order: file.Listeners[0].Priorities, Hosts: map[string][]string{}}
	for key, server := range file.Servers {
		name, isText := key.(string)
		if !isText {
			return loaded{}, fmt.Errorf("the name %v is no text", key)
		}
		l.Servers[name] = server.Address
	}
	for host, name := range file.Listeners[0].Hosts {
		l.Hosts[host] = []string{name}
	}
	if len(l.Order) == 0 {
		l.Order = []string{"lobby"}
	}
	return l, nil
}

var proxyFiles = map[minecraftv1.ConfigurationMode]string{minecraftv1.ModeVelocity: velocityFile, minecraftv1.ModeBungeeCord: bungeeFile}

var usersFiles = map[string][]string{
	velocityFile: {
		"",
		"[servers]\nlimbo = 'limbo:1'\n",
		"[servers]\nlimbo = 'limbo:1'\ntry = ['limbo']\n[forced-hosts]\n'a.example.com' = ['limbo']\n",
		"[servers]\nlobby = '127.0.0.1:30066'\nfactions = '127.0.0.1:30067'\ntry = ['lobby']\n[forced-hosts]\n'f.example.com' = ['factions']\n",
	},
	bungeeFile: {
		"",
		"servers: {lobby: {address: 'localhost:25565'}}\nlisteners: [{priorities: [lobby]}]",
		"servers: {limbo: {address: 'limbo:1'}}\nlisteners: [{priorities: [limbo], forced_hosts: {c.example.com: limbo}}]",
	},
}

func drawList(t *rapid.T) ServerList {
	all := []string{"lobby", "0", "no", "a.b", "world-1"}
	names := rapid.SliceOfDistinct(rapid.SampledFrom(all), rapid.ID).Draw(t, "names")
	list := ServerList{Addresses: map[string]string{}, ForcedHosts: map[string][]string{}}
	for _, name := range names {
		list.Addresses[name] = fmt.Sprint(SidecarHost, ":", 31000+slices.Index(all, name))
		if rapid.Bool().Draw(t, "fallback") {
			list.Fallback = append(list.Fallback, name)
		}
		if host := rapid.SampledFrom([]string{"", "a.example.com", "b.example.com"}).Draw(t, "host"); host != "" {
			list.ForcedHosts[host] = append(list.ForcedHosts[host], name)
		}
	}
	return list
}

func TestAProxyCanLoadEachListAndTheNextPodHasNoneOfThem(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		mode := rapid.SampledFrom(slices.Sorted(maps.Keys(proxyFiles))).Draw(t, "mode")
		name := proxyFiles[mode]
		path := filepath.Join(dir, name)
		read := func(err error) loaded {
			if err != nil {
				t.Fatal(err)
			}
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			return load(t, name, content)
		}
		if err := os.WriteFile(path, []byte(rapid.SampledFrom(usersFiles[name]).Draw(t, "file")), 0o600); err != nil {
			t.Fatal(err)
		}
		setup := Setup{Mode: mode, Dir: dir, Port: 25565, Secret: "s", Backends: true}
		atStart := read(setup.Apply())

		running := atStart
		for range rapid.IntRange(1, 4).Draw(t, "lists") {
			list := drawList(t)
			_, err := WriteServers(dir, mode, list)
			reloaded := read(err)
			expectListed(t, reloaded, list, atStart)
			for server := range running.Servers {
				isListed := list.Addresses[server] != "" || server == "limbo"
				if stays := reloaded.Servers[server] != ""; stays != (isListed || name == bungeeFile) {
					t.Fatalf("%s stays: %v", server, stays)
				}
				if !isListed && strings.HasPrefix(reloaded.Servers[server], SidecarHost+":3") {
					t.Fatalf("%s keeps its address, so BungeeCord would go on showing it", server)
				}
			}
			running = reloaded
		}
		if diff := cmp.Diff(atStart, read(setup.Apply())); diff != "" {
			t.Fatal(diff)
		}
	})
}

func expectListed(t *rapid.T, got loaded, list ServerList, atStart loaded) {
	for name, address := range list.Addresses {
		if got.Servers[name] != address {
			t.Fatalf("%s is at %q", name, got.Servers[name])
		}
	}
	if len(got.Order) < len(list.Fallback) || !slices.Equal(got.Order[:len(list.Fallback)], list.Fallback) {
		t.Fatalf("the order is %v", got.Order)
	}
	for host, names := range list.ForcedHosts {
		if len(got.Hosts[host]) == 0 || got.Hosts[host][0] != names[0] {
			t.Fatalf("%s leads to %v", host, got.Hosts[host])
		}
	}
	if got.Servers["limbo"] != atStart.Servers["limbo"] || slices.Contains(got.Order, "limbo") != slices.Contains(atStart.Order, "limbo") {
		t.Fatalf("the user's server has changed: %v", got)
	}
}

func TestTheUsersOwnEntriesWinAndAreNamed(t *testing.T) {
	list := ServerList{
		Addresses:   map[string]string{"lobby": SidecarHost + ":31000", "world": SidecarHost + ":31001"},
		Fallback:    []string{"lobby"},
		ForcedHosts: map[string][]string{"a.example.com": {"world"}},
	}
	const own = "servers: {Lobby: {address: 'lobby:1'}}\nlisteners: [{priorities: [Lobby], forced_hosts: {A.example.com: Lobby}}]"
	content, shadowed, err := withServers(bungeeFile, []byte(own), list)
	if err != nil {
		t.Fatal(err)
	}
	want := loaded{
		Servers: map[string]string{"Lobby": "lobby:1", "world": SidecarHost + ":31001"},
		Order:   []string{"Lobby"},
		Hosts:   map[string][]string{"a.example.com": {"Lobby"}},
	}
	if diff := cmp.Diff(want, load(t, bungeeFile, content)); diff != "" {
		t.Error(diff)
	}
	if len(shadowed) != 2 || !strings.Contains(shadowed[0], "server lobby") || !strings.Contains(shadowed[1], "host a.example.com") {
		t.Errorf("got %q", shadowed)
	}
	if _, _, err := withServers(velocityFile, []byte("servers = 1"), list); err == nil {
		t.Error("a value of another kind was overwritten")
	}
}

func TestRemovingBackendsTakesTheirServersOffAVolume(t *testing.T) {
	for mode, name := range proxyFiles {
		setup := Setup{Mode: mode, Dir: t.TempDir(), Port: 25565, Secret: "s", Backends: true}
		if err := setup.Apply(); err != nil {
			t.Fatal(err)
		}
		list := ServerList{
			Addresses:   map[string]string{"world": SidecarHost + ":31000"},
			Fallback:    []string{"world"},
			ForcedHosts: map[string][]string{"world.example.com": {"world"}},
		}
		if _, err := WriteServers(setup.Dir, mode, list); err != nil {
			t.Fatal(err)
		}
		setup.Backends = false
		if err := setup.Apply(); err != nil {
			t.Fatal(err)
		}
		left := filesIn(t, setup.Dir)[name]
		if strings.Contains(left, "world") || strings.Contains(left, SidecarHost) || strings.Contains(left, "servers: {}") {
			t.Errorf("%s is\n%s", name, left)
		}
	}
}
