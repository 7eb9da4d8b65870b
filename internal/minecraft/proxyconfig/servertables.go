package proxyconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// defaultServer is the one that both proxies try if their file names none.
const defaultServer = "lobby"

// exampleServers come with the proxies' own default files, and lead nowhere.
var exampleServers = map[string][]string{
	defaultServer: {"127.0.0.1:30066", "localhost:25565"},
	"factions":    {"127.0.0.1:30067"},
	"minigames":   {"127.0.0.1:30068"},
}

// serverPaths says where a proxy's file has its servers, the order to try them in, and the forced hosts.
type serverPaths struct{ servers, order, hosts keyPath }

func pathsIn(name string) serverPaths {
	if name == bungeeFile {
		return serverPaths{parsePath("servers"), parsePath("listeners.0.priorities"), parsePath("listeners.0.forced_hosts")}
	}
	return serverPaths{parsePath("servers"), parsePath("servers.try"), parsePath("forced-hosts")}
}

// serverTables is those three parts of a file.
type serverTables struct {
	paths  serverPaths
	bungee bool
	// servers has an address for each name, or for BungeeCord a table with one.
	servers map[string]any
	order   []string
	hosts   map[string][]string
}

func readServerTables(name string, doc document) (*serverTables, error) {
	t := &serverTables{paths: pathsIn(name), bungee: name == bungeeFile, hosts: map[string][]string{}}
	servers, isTable := asTable(doc.get(t.paths.servers))
	if !isTable {
		return nil, fmt.Errorf("%s has to be a table", t.paths.servers)
	}
	t.servers = servers
	if !t.bungee {
		delete(t.servers, "try")
	}
	order := doc.get(t.paths.order)
	t.order = asNames(order)
	if order == nil {
		t.order = []string{defaultServer}
	}
	hosts, isTable := asTable(doc.get(t.paths.hosts))
	if !isTable {
		return nil, fmt.Errorf("%s has to be a table", t.paths.hosts)
	}
	for host, names := range hosts {
		t.hosts[strings.ToLower(host)] = asNames(names)
	}
	return t, nil
}

// asTable returns a copy, which is empty for a missing value.
func asTable(value any) (table map[string]any, isTable bool) {
	table = map[string]any{}
	switch entries := value.(type) {
	case nil:
	case map[string]any:
		maps.Copy(table, entries)
	case map[any]any:
		for key, entry := range entries {
			table[fmt.Sprint(key)] = entry
		}
	default:
		return table, false
	}
	return table, true
}

// asNames reads a list of names, or a single one.
func asNames(value any) []string {
	names := []string{}
	switch list := value.(type) {
	case nil:
	case []string:
		names = append(names, list...)
	case []any:
		for _, name := range list {
			names = append(names, fmt.Sprint(name))
		}
	default:
		names = append(names, fmt.Sprint(value))
	}
	return names
}

// removeOwn takes out Skerry's servers and the examples, with every mention of them. It returns their entries.
func (t *serverTables) removeOwn() map[string]any {
	removed := map[string]any{}
	for name, entry := range t.servers {
		address := addressOf(entry)
		host, _, _ := strings.Cut(address, ":")
		if host == SidecarHost || host == retiredHost || slices.Contains(exampleServers[name], address) {
			removed[name] = entry
			delete(t.servers, name)
		}
	}
	isUndefined := func(name string) bool { return !t.has(name) }
	t.order = slices.DeleteFunc(t.order, isUndefined)
	isGone := isUndefined
	if t.bungee {
		// There, a forced host may name a server that a plugin adds.
		isGone = func(name string) bool { return removed[name] != nil }
	}
	for host, names := range t.hosts {
		t.hosts[host] = slices.DeleteFunc(names, isGone)
		if len(t.hosts[host]) == 0 {
			delete(t.hosts, host)
		}
	}
	return removed
}

func addressOf(entry any) string {
	if table, isTable := asTable(entry); isTable {
		entry = table["address"]
	}
	return fmt.Sprint(entry)
}

// setServer adds an entry. BungeeCord shows a restricted one to no player.
func (t *serverTables) setServer(name, address string, restricted bool) {
	t.servers[name] = address
	if t.bungee {
		t.servers[name] = map[string]any{"address": address, "motd": name, "restricted": restricted}
	}
}

// keep puts back the entries whose names are free, and hides Skerry's from players.
// A reload changes a server only together with its address, so those get another.
func (t *serverTables) keep(entries map[string]any) {
	for name, entry := range entries {
		if t.has(name) {
			continue
		}
		t.servers[name] = entry
		port, wasListed := strings.CutPrefix(addressOf(entry), SidecarHost+":")
		if wasListed {
			t.setServer(name, retiredHost+":"+port, true)
		}
	}
}

// ensureDefault gives BungeeCord the one server to try without which it does not start.
func (t *serverTables) ensureDefault() {
	if !t.bungee || len(t.order) > 0 {
		return
	}
	t.order = []string{defaultServer}
	if !t.has(defaultServer) {
		t.setServer(defaultServer, SidecarHost+":1", true)
	}
}

func (t *serverTables) write(doc document) error {
	hosts := map[string]any{}
	for host, names := range t.hosts {
		hosts[host] = names
		if t.bungee {
			hosts[host] = names[0]
		}
	}
	if err := doc.set(t.paths.hosts, hosts); err != nil {
		return err
	}
	if err := doc.set(t.paths.servers, t.servers); err != nil {
		return err
	}
	// BungeeCord fills in a missing table, and stops at an empty one.
	if t.bungee && len(t.servers) == 0 {
		doc.remove(t.paths.servers)
	}
	return doc.set(t.paths.order, append([]string{}, t.order...))
}
