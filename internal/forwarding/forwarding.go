// Package forwarding sets up Velocity's and BungeeCord's player forwarding in a server's own files.
package forwarding

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/owner"
)

// SecretVariable holds the forwarding secret. Velocity reads it too.
const SecretVariable = "VELOCITY_FORWARDING_SECRET"

const (
	paperFile  = "config/paper-global.yml"
	proxySlots = 500
)

var lineEnd = regexp.MustCompile(`\r\n?`)

// Setup is what a server's files have to say.
type Setup struct {
	Mode minecraftv1.ConfigurationMode `json:"mode,omitempty"`
	// Software is the short form's type, in capitals.
	Software string `json:"software,omitempty"`
	Dir      string `json:"dir"`
	// Seed, if set, is a folder with the user's own files, which are read in place of those in Dir.
	Seed          string `json:"seed,omitempty"`
	Port          int32  `json:"port"`
	MaxPlayers    int32  `json:"maxPlayers,omitempty"`
	ProxyProtocol bool   `json:"proxyProtocol,omitempty"`
	Secret        string `json:"-"`
}

// NeedsSecret is true for the modes in which proxy and server sign the forwarded players.
func NeedsSecret(mode minecraftv1.ConfigurationMode) bool {
	return mode == minecraftv1.ModeVelocity || mode == minecraftv1.ModePaperVelocity
}

// An edit turns a file's content, which may be empty, into the new one.
type edit func([]byte) ([]byte, error)

// Apply edits the files, and makes those that are missing. If one cannot be read, none is changed.
func (s Setup) Apply() error {
	if NeedsSecret(s.Mode) && s.Secret == "" {
		return errors.New("the forwarding secret is empty")
	}
	edited := map[string][]byte{}
	for name, edit := range s.edits() {
		content, err := s.read(name)
		if err == nil {
			edited[name], err = edit(content)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for name, content := range edited {
		if err := owner.WriteFile(s.Dir, name, content); err != nil {
			return err
		}
	}
	return nil
}

func (s Setup) read(name string) ([]byte, error) {
	content, err := os.ReadFile(filepath.Join(cmp.Or(s.Seed, s.Dir), filepath.Base(name)))
	if s.Seed == "" || errors.Is(err, fs.ErrNotExist) {
		content, err = os.ReadFile(filepath.Join(s.Dir, name))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return lineEnd.ReplaceAll(content, []byte("\n")), err
}

// The servers that have Paper's configuration, and those that have only Bukkit's.
var (
	papers  = []string{"PAPER", "PURPUR", "FOLIA", "PUFFERFISH", "LEAF"}
	bukkits = []string{"SPIGOT", "BUKKIT"}
)

// Needed is false if there is nothing to edit.
func (s Setup) Needed() bool { return len(s.edits()) > 0 }

// edits also turns off each program's limit on joins from one address, unless it learns the players' own: all come from the router's.
func (s Setup) edits() map[string]edit {
	bind := "0.0.0.0:" + strconv.Itoa(int(s.Port))
	backend := setProperties(s.withLimit("max-players", setting{"online-mode", false}, setting{"server-port", s.Port}))
	byProxyProtocol := func(with, without setting) setting {
		if s.ProxyProtocol {
			return with
		}
		return without
	}
	paperReadsHeader := setting{"proxies.proxy-protocol", true}
	switch {
	case s.Mode == minecraftv1.ModeVelocity:
		settings := s.withLimit("show-max-players", setting{"bind", bind}, setting{"player-info-forwarding-mode", "modern"}, setting{"forwarding-secret-file", "forwarding.secret"},
			byProxyProtocol(setting{"advanced.haproxy-protocol", true}, setting{"advanced.login-ratelimit", 0}))
		// Where these tables are missing, Velocity fills in examples that refer to each other's servers.
		defaults := []setting{{"config-version", "2.7"}, {"servers.try", []string{}}, {"forced-hosts", map[string]any{}}}
		return map[string]edit{"velocity.toml": setTOML(settings, defaults), "forwarding.secret": func([]byte) ([]byte, error) { return []byte(s.Secret), nil }}
	case s.Mode == minecraftv1.ModeBungeeCord:
		// BungeeCord's own default is to report one slot, which the router would keep to.
		return map[string]edit{"config.yml": setYAML(
			setting{"ip_forward", true}, setting{"listeners.0.host", bind}, setting{"listeners.0.max_players", cmp.Or(s.MaxPlayers, proxySlots)},
			byProxyProtocol(setting{"listeners.0.proxy_protocol", true}, setting{"connection_throttle", -1}))}
	case s.Mode == minecraftv1.ModePaperVelocity:
		settings := []setting{{"proxies.velocity.enabled", true}, {"proxies.velocity.secret", s.Secret}}
		if s.ProxyProtocol {
			settings = append(settings, paperReadsHeader)
		}
		return map[string]edit{"server.properties": backend, paperFile: setYAML(settings...)}
	case s.Mode == minecraftv1.ModeSpigotBungeeCord:
		return map[string]edit{"server.properties": backend, "spigot.yml": setYAML(setting{"settings.bungeecord", true})}
	case slices.Contains(papers, s.Software) && s.ProxyProtocol:
		return map[string]edit{paperFile: setYAML(paperReadsHeader)}
	case slices.Contains(papers, s.Software) || slices.Contains(bukkits, s.Software):
		return map[string]edit{"bukkit.yml": setYAML(setting{"settings.connection-throttle", -1})}
	}
	return nil
}

func (s Setup) withLimit(path string, settings ...setting) []setting {
	if s.MaxPlayers > 0 {
		return append(settings, setting{path, s.MaxPlayers})
	}
	return settings
}
