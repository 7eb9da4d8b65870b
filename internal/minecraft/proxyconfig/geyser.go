package proxyconfig

import minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"

const (
	geyserSpigotFile   = "plugins/Geyser-Spigot/config.yml"
	geyserVelocityFile = "plugins/Geyser-Velocity/config.yml"
	geyserBungeeFile   = "plugins/Geyser-BungeeCord/config.yml"

	// geyserMTU fits the narrowest tunnel. A client probes only the way to the server, and Geyser's default is 1400.
	geyserMTU = 1200
)

// GeyserPlatform is the name that Geyser's jar and folder end in, for an image's TYPE.
func GeyserPlatform(software string) string {
	switch software {
	case "VELOCITY":
		return "Velocity"
	case "BUNGEECORD", "WATERFALL":
		return "BungeeCord"
	}
	return "Spigot"
}

func (s Setup) configuresGeyser(name string) bool {
	return s.BedrockPort != 0 && name == "plugins/Geyser-"+GeyserPlatform(s.Software)+"/config.yml"
}

// geyserSettings leave config-version out of a new file, so that Geyser fills in the rest of it.
func (s Setup) geyserSettings() []setting {
	return []setting{
		require("bedrock.port", minecraftv1.DefaultBedrockPort),
		require("bedrock.clone-remote-port", false),
		require("java.auth-type", "floodgate"),
		require("advanced.java.use-haproxy-protocol", s.ProxyProtocol),
		// Datagrams arrive from the player's own address, with no header.
		require("advanced.bedrock.use-haproxy-protocol", false),
		require("advanced.bedrock.broadcast-port", s.BedrockPort),
		prefer("advanced.bedrock.mtu", geyserMTU, 1400),
	}
}
