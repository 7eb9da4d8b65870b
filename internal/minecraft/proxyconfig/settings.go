package proxyconfig

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

const (
	propertiesFile = "server.properties"
	paperFile      = "config/paper-global.yml"
	spigotFile     = "spigot.yml"
	bukkitFile     = "bukkit.yml"
	velocityFile   = "velocity.toml"
	bungeeFile     = "config.yml"
	secretFile     = "forwarding.secret"

	proxySlots = 500
)

// knownFiles are those that any Setup edits.
var knownFiles = []string{
	propertiesFile, paperFile, spigotFile, bukkitFile, velocityFile, bungeeFile, geyserSpigotFile, geyserVelocityFile, geyserBungeeFile,
}

// IsPaper is true for the image's types that have Paper's configuration.
func IsPaper(software string) bool {
	return slices.Contains([]string{"PAPER", "PURPUR", "FOLIA", "PUFFERFISH", "LEAF"}, software)
}

// Before is true if gameVersion is known, and older than release.
func Before(gameVersion, release string) bool {
	parsed, err := version.ParseGeneric(gameVersion)
	return err == nil && parsed.LessThan(version.MustParseGeneric(release))
}

// precedence says how a setting stands to what the file has.
type precedence int

const (
	// required settings replace the user's.
	required precedence = iota
	// preferred settings replace only the program's own default.
	preferred
	// initial settings fill a gap, and are the user's from then on.
	initial
)

// setting is a value at a dotted path.
type setting struct {
	path       string
	value      any
	precedence precedence
	// stock is the program's default for a preferred setting.
	stock any
}

func require(path string, value any) setting { return setting{path: path, value: value} }

func prefer(path string, value, stock any) setting {
	return setting{path: path, value: value, precedence: preferred, stock: stock}
}

func initially(path string, value any) setting {
	return setting{path: path, value: value, precedence: initial}
}

// settings returns what one file is to say. The limits on joins from one address are turned off,
// as many players can have the router's or a node's.
func (s Setup) settings(name string) []setting {
	switch {
	case name == velocityFile && s.Mode == minecraftv1.ModeVelocity:
		return s.velocitySettings()
	case name == bungeeFile && s.Mode == minecraftv1.ModeBungeeCord:
		return s.bungeeSettings()
	case name == propertiesFile && s.Mode.IsBackend():
		return s.backendProperties()
	case s.configuresGeyser(name):
		return s.geyserSettings()
	case name == paperFile:
		return s.paperSettings()
	case name == spigotFile && s.Mode == minecraftv1.ModeSpigotBungeeCord:
		return []setting{require("settings.bungeecord", true)}
	case name == bukkitFile && s.throttlesJoins():
		return []setting{prefer("settings.connection-throttle", -1, 4000)}
	}
	return nil
}

// throttlesJoins is false behind a proxy, where Paper and Spigot turn the throttle off themselves.
func (s Setup) throttlesJoins() bool {
	readsBukkitFile := IsPaper(s.Software) || s.Software == "SPIGOT" || strings.HasSuffix(s.Software, "BUKKIT")
	return readsBukkitFile && s.Mode == ""
}

func (s Setup) bind() string { return "0.0.0.0:" + strconv.Itoa(int(s.Port)) }

func (s Setup) velocitySettings() []setting {
	settings := []setting{
		require("bind", s.bind()),
		require("player-info-forwarding-mode", "modern"),
		require("forwarding-secret-file", secretFile),
		prefer("advanced.login-ratelimit", 0, 3000),
	}
	if s.MaxPlayers > 0 {
		settings = append(settings, require("show-max-players", s.MaxPlayers))
	}
	if s.ProxyProtocol {
		settings = append(settings, require("advanced.haproxy-protocol", true))
	}
	return settings
}

func (s Setup) bungeeSettings() []setting {
	settings := []setting{
		require("ip_forward", true),
		require("listeners.0.host", s.bind()),
		// BungeeCord's own default is to report one slot, which the router would keep to.
		require("listeners.0.max_players", cmp.Or(s.MaxPlayers, proxySlots)),
		prefer("connection_throttle", -1, 4000),
	}
	if s.ProxyProtocol {
		settings = append(settings, require("listeners.0.proxy_protocol", true))
	}
	return settings
}

func (s Setup) backendProperties() []setting {
	// From 26.3 the game's default is an empty whitelist, which the image turns off only in a file that it makes itself.
	settings := []setting{
		initially("white-list", s.Whitelist),
		require("online-mode", false),
		require("server-port", s.Port),
	}
	if s.MaxPlayers > 0 {
		settings = append(settings, require("max-players", s.MaxPlayers))
	}
	return settings
}

func (s Setup) paperSettings() []setting {
	var settings []setting
	if s.Mode == minecraftv1.ModePaperVelocity {
		onlineMode := initially("proxies.velocity.online-mode", true)
		// Paper's own default was false until the last builds of 1.20.4.
		if Before(s.Version, "1.20.5") {
			onlineMode = prefer(onlineMode.path, true, false)
		}
		settings = []setting{
			require("proxies.velocity.enabled", true),
			require("proxies.velocity.secret", s.Secret),
			onlineMode,
		}
	}
	unknownBackend := s.Mode == minecraftv1.ModeSpigotBungeeCord && s.Software == ""
	mayBePaper := IsPaper(s.Software) || s.Mode == minecraftv1.ModePaperVelocity || unknownBackend
	if s.ProxyProtocol && mayBePaper {
		settings = append(settings, require("proxies.proxy-protocol", true))
	}
	return settings
}

// velocityMinimum returns the settings without which Velocity does not start.
func velocityMinimum(doc document) []setting {
	configVersion := "2.7"
	if _, isTable := doc.get(parsePath("ping-passthrough")).(map[string]any); isTable {
		configVersion = "2.9"
	}
	// Where these tables are missing, Velocity fills in examples that refer to each other's servers.
	return []setting{
		initially("config-version", configVersion),
		initially("servers", map[string]any{"try": []string{}}),
		initially("forced-hosts", map[string]any{}),
	}
}

// countsPlayers is true for the file in which this server, if it is a proxy, is told whose players to count.
func (s Setup) countsPlayers(name string) bool {
	switch name {
	case velocityFile:
		return s.Proxy || s.Mode == minecraftv1.ModeVelocity
	case bungeeFile:
		return s.Proxy || s.Mode == minecraftv1.ModeBungeeCord
	}
	return false
}

// ownCountSettings keep a proxy from answering pings with the count of one server behind it,
// by which it could look empty while it has players.
func (s Setup) ownCountSettings(name string, doc document) []setting {
	isOn := func(path string) bool {
		return slices.Contains([]string{"true", "yes", "on"}, lowerText(doc.get(parsePath(path))))
	}
	switch {
	case !s.countsPlayers(name):
		return nil
	case lowerText(doc.get(parsePath("ping-passthrough"))) == "all":
		return []setting{require("ping-passthrough", "description")}
	case isOn("ping-passthrough.players"):
		return []setting{require("ping-passthrough.players", false)}
	case isOn("listeners.0.ping_passthrough"):
		return []setting{require("listeners.0.ping_passthrough", false)}
	}
	return nil
}

// manages is true for a file that this Setup may have to edit.
func (s Setup) manages(name string) bool { return len(s.settings(name)) > 0 || s.countsPlayers(name) }

// dependsOn is true for a file without whose settings the server must not start.
func (s Setup) dependsOn(name string) bool {
	return slices.ContainsFunc(s.settings(name), func(one setting) bool { return one.precedence == required })
}
