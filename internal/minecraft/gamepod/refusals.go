package gamepod

import (
	"errors"
	"fmt"
	"strings"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/minecraft/proxyconfig"
)

const modHint = "or install a mod or plugin for it and set forwardingMod: true"

// Refusal says why a spec that a pod could be made from must not run, or is nil.
func Refusal(spec minecraftv1.MinecraftServerSpec) error {
	b, err := newBuilder(&minecraftv1.MinecraftServer{Spec: spec})
	if err != nil {
		return nil //nolint:nilerr // For reports what is malformed.
	}
	return b.refusal()
}

// RoutedBackend is the refusal to lead host names to a server of this mode, or nil.
func RoutedBackend(mode minecraftv1.ConfigurationMode) error {
	if !mode.IsBackend() {
		return nil
	}
	return fmt.Errorf("configurationMode %s puts a server into offline mode, where only a proxy may reach it: "+
		"give the host names to the proxy, or remove the mode", mode)
}

// refusal has a twin in the package specpolicy, which refuses most of this when it is applied.
func (b *builder) refusal() error {
	if len(b.spec.Hostnames) > 0 && b.spec.ConfigurationMode.IsBackend() {
		return RoutedBackend(b.spec.ConfigurationMode)
	}
	if err := b.checkMode(); err != nil {
		return err
	}
	if err := b.checkProxyProtocol(); err != nil {
		return err
	}
	if err := b.checkAccess(); err != nil {
		return err
	}
	if err := b.checkDownload(); err != nil {
		return err
	}
	if err := b.checkContent(); err != nil {
		return err
	}
	return b.checkModpack()
}

// checkAccess is for a proxy, which has no RCON.
func (b *builder) checkAccess() error {
	hasLists := len(b.spec.Whitelist) > 0 || len(b.spec.Ops) > 0
	if hasLists && (b.isProxy() || isProxySoftware(b.software())) {
		return errors.New("a proxy has no whitelist and no ops: give them to the servers behind it")
	}
	return nil
}

// checkDownload is for the types whose download site turns the image away.
func (b *builder) checkDownload() error {
	variable := map[string]string{"SPIGOT": "SPIGOT_DOWNLOAD_URL", "BUKKIT": "BUKKIT_DOWNLOAD_URL"}[b.software()]
	if variable == "" || !b.isShortForm() || !isServerImage(b.game) {
		return nil
	}
	if url, shown := envShown(b.game, variable); url != "" || !shown {
		return nil
	}
	for _, name := range []string{"BUILD_FROM_SOURCE", "BUILD_SPIGOT_FROM_SOURCE"} {
		if value, shown := envShown(b.game, name); proxyconfig.IsTrue(value) || !shown {
			return nil
		}
	}
	return fmt.Errorf("the image cannot download type %s: use type PAPER, which runs the same plugins, "+
		"or in the container's env set %s or BUILD_FROM_SOURCE=true", b.software(), variable)
}

// hasPaperConfig is true if the server reads config/paper-global.yml.
func (b *builder) hasPaperConfig() bool {
	return proxyconfig.IsPaper(b.software()) && !proxyconfig.Before(b.gameVersion(), "1.19")
}

// describeSoftware names the software in a message.
func (b *builder) describeSoftware() string {
	return strings.TrimSpace("type " + b.software() + " " + b.gameVersion())
}

// takenOnTrust is true if the spec cannot show what the server supports, or the user vouches for it.
func (b *builder) takenOnTrust() bool {
	software := b.software()
	ownJar := software == "CUSTOM" && !b.isShortForm()
	hasMod := b.spec.ForwardingMod && software != vanilla
	return software == "" || ownJar || hasMod
}

func (b *builder) checkMode() error {
	mode := b.spec.ConfigurationMode
	software := b.software()
	modeOfProxy := proxyModes[software]
	switch {
	case mode == "" || mode == modeOfProxy:
		return nil
	case modeOfProxy != "":
		return fmt.Errorf("type %s is a proxy, and cannot use configurationMode %s: use %s", software, mode, modeOfProxy)
	case mode.IsBackend():
		return b.checkBackendMode()
	case software != "" && software != "CUSTOM":
		return fmt.Errorf("configurationMode %s is for a proxy, and type %s is none: "+
			"behind a proxy, use PAPER_VELOCITY or SPIGOT_BUNGEECORD", mode, software)
	}
	return nil
}

func (b *builder) checkBackendMode() error {
	mode := b.spec.ConfigurationMode
	software := b.software()
	if b.spec.ServerType == minecraftv1.ServerTypeProxy {
		return fmt.Errorf("configurationMode %s is for a server behind a proxy, and serverType is PROXY: change one of the two", mode)
	}
	speaksVelocity := mode == minecraftv1.ModePaperVelocity && b.hasPaperConfig()
	speaksBungeeCord := mode == minecraftv1.ModeSpigotBungeeCord && (proxyconfig.IsPaper(software) || software == "SPIGOT")
	if speaksVelocity || speaksBungeeCord || b.takenOnTrust() {
		return nil
	}

	hint := "use type PAPER"
	if mode == minecraftv1.ModePaperVelocity {
		hint += " 1.19 or later"
	}
	if software != vanilla {
		hint += ", " + modHint
	}
	return fmt.Errorf("%s cannot use configurationMode %s, and would be in offline mode, open to any name: %s",
		b.describeSoftware(), mode, hint)
}

func (b *builder) checkProxyProtocol() error {
	if !b.spec.ProxyProtocol {
		return nil
	}
	isProxy := b.isProxy() || isProxySoftware(b.software())
	switch {
	case isProxy || b.takenOnTrust() || b.hasPaperConfig():
		return nil
	case b.software() == vanilla:
		return fmt.Errorf("%s reads no PROXY header: leave proxyProtocol out, or use type PAPER", b.describeSoftware())
	}
	return fmt.Errorf("%s reads no PROXY header: leave proxyProtocol out, use type PAPER 1.19 or later, %s",
		b.describeSoftware(), modHint)
}
