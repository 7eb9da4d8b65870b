package proxyconfig

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
)

// SidecarHost is the loopback address of the servers that Skerry lists. It tells them from the user's own, whoever has rewritten the file.
const SidecarHost = "127.77.0.1"

// retiredHost is where a server goes that BungeeCord cannot be rid of. Nothing listens there.
const retiredHost = "127.77.0.2"

// ServerList is what a proxy's backends add to its file.
type ServerList struct {
	// Addresses has each server's, on SidecarHost.
	Addresses   map[string]string
	Fallback    []string
	ForcedHosts map[string][]string
}

// WriteServers puts a list into the file of a running proxy, in place of the last one. The user's own entries win,
// and shadowed has a sentence for each that does.
func WriteServers(dir string, mode minecraftv1.ConfigurationMode, list ServerList) (shadowed []string, err error) {
	name := velocityFile
	if mode == minecraftv1.ModeBungeeCord {
		name = bungeeFile
	}
	path := filepath.Join(dir, name)
	before, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("the proxy's file is not in configDir: %w", err)
	}
	stored, _, err := readText(path)
	if err != nil {
		return nil, err
	}
	content, shadowed, err := withServers(name, stored, list)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := writeGameFile(dir, name, content); err != nil {
		return nil, err
	}
	// The image copies an edit of the user's file only over an older one.
	return shadowed, os.Chtimes(path, time.Time{}, before.ModTime())
}

func withServers(name string, stored []byte, list ServerList) (content []byte, shadowed []string, err error) {
	doc, err := parse(name, stored)
	if err != nil {
		return nil, nil, err
	}
	tables, err := readServerTables(name, doc)
	if err != nil {
		return nil, nil, err
	}
	earlier := tables.removeOwn()
	shadowed = tables.add(list)
	// BungeeCord refuses a reload that takes a server away.
	if tables.bungee {
		tables.keep(earlier)
	}
	tables.ensureDefault()
	if err := tables.write(doc); err != nil {
		return nil, nil, err
	}
	content, err = doc.encode()
	return content, shadowed, err
}

// resetServers takes out the last pod's list. A proxy that is to get one is left with a file that it can start with.
func (s Setup) resetServers(f *file, doc document, stored []byte) error {
	if f.name != velocityFile && f.name != bungeeFile {
		return nil
	}
	awaitsList := s.Backends && s.manages(f.name)
	hasList := !f.seeded && hasOwnServers(stored)
	// What a patched file lacks may come with the patches.
	needsTables := awaitsList && len(f.operations) == 0
	if !hasList && !needsTables {
		return nil
	}
	tables, err := readServerTables(f.name, doc)
	if err != nil {
		return err
	}
	tables.removeOwn()
	if awaitsList {
		tables.ensureDefault()
	}
	return tables.write(doc)
}

func hasOwnServers(content []byte) bool {
	return bytes.Contains(content, []byte(SidecarHost+":")) || bytes.Contains(content, []byte(retiredHost+":"))
}

// resetServersBeforePatches has the image take the list out when the game starts again. A patch that replaces the servers
// would otherwise leave names behind that lead nowhere, and with those a proxy does not start.
func (s Setup) resetServersBeforePatches(f *file, doc document, stored []byte) {
	if !s.Backends || len(f.operations) == 0 || !hasOwnServers(stored) {
		return
	}
	paths := pathsIn(f.name)
	// The proxy reports a value of another kind.
	servers, _ := asTable(doc.get(paths.servers))
	hosts, _ := asTable(doc.get(paths.hosts))
	if len(servers) > 0 {
		f.beforePatches = append(f.beforePatches, require(paths.servers.String(), servers))
	}
	f.beforePatches = append(f.beforePatches, require(paths.hosts.String(), hosts))
	if f.name == bungeeFile {
		f.beforePatches = append(f.beforePatches, require(paths.order.String(), asNames(doc.get(paths.order))))
	}
}

// add puts the list's names before the user's own, and returns what it has had to leave out.
func (t *serverTables) add(list ServerList) (shadowed []string) {
	added := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(list.Addresses)) {
		if t.has(name) {
			shadowed = append(shadowed, fmt.Sprintf("the proxy's own file has a server %s: remove it there", name))
			continue
		}
		t.setServer(name, list.Addresses[name], false)
		added[name] = true
	}
	isLeftOut := func(name string) bool { return !added[name] }
	fallback := slices.DeleteFunc(slices.Clone(list.Fallback), isLeftOut)
	t.order = slices.Concat(fallback, t.order)

	for _, host := range slices.Sorted(maps.Keys(list.ForcedHosts)) {
		names := slices.DeleteFunc(slices.Clone(list.ForcedHosts[host]), isLeftOut)
		if len(names) == 0 {
			continue
		}
		if t.bungee && len(t.hosts[host]) > 0 {
			shadowed = append(shadowed, fmt.Sprintf("the proxy's own file has the forced host %s: remove it there", host))
			continue
		}
		// For a forced host, Velocity tries nothing but that host's servers.
		isForced := func(name string) bool { return slices.Contains(names, name) }
		others := slices.DeleteFunc(slices.Clone(fallback), isForced)
		t.hosts[host] = slices.Concat(names, t.hosts[host], others)
	}
	return shadowed
}

// has ignores letter case, as both proxies do.
func (t *serverTables) has(name string) bool {
	for key := range t.servers {
		if strings.EqualFold(key, name) {
			return true
		}
	}
	return false
}
