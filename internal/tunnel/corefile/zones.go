package corefile

import (
	"slices"
	"strings"
)

// key is a block's name for one zone.
type key struct {
	// zone is in lower case, with a dot at the end. transport and port may be empty.
	transport, zone, port string
}

func parseKey(word string) key {
	var k key
	word = strings.TrimSuffix(word, ",")
	if transport, rest, found := strings.Cut(word, "://"); found {
		k.transport = transport
		word = rest
	}
	k.zone, k.port, _ = strings.Cut(word, ":")
	k.zone = strings.TrimSuffix(strings.ToLower(k.zone), ".") + "."
	return k
}

// Server returns a line that serves a zone, such as "clusterset.local.". A further block for the
// zone would either stop CoreDNS from starting, or take the zone's queries away from that line.
func Server(blocks []Block, zone string) (Line, bool) {
	// All of the Services' names are below svc.
	isZone := func(word string) bool {
		named := parseKey(word).zone
		return named == zone || named == "svc."+zone
	}
	enclosesZone := func(word string) bool { return encloses(parseKey(word).zone, zone) }
	for _, block := range blocks {
		getsQueries := false
		for _, line := range block.Keys {
			if slices.ContainsFunc(line.Words, isZone) {
				return line, true
			}
			if slices.ContainsFunc(line.Words, enclosesZone) {
				getsQueries = true
			}
		}
		if !getsQueries {
			continue
		}
		for _, line := range block.Body {
			if answers(line.Words, zone, isZone) {
				return line, true
			}
		}
	}
	return Line{}, false
}

func encloses(outer, zone string) bool {
	return outer == "." || outer == zone || strings.HasSuffix(zone, "."+outer)
}

// bystanders are the directives and options that name a zone without answering for it.
var bystanders = []string{"acl", "autopath", "cache", "disable", "dnssec", "except", "fallthrough", "log", "metadata", "prometheus"}

func answers(words []string, zone string, isZone func(string) bool) bool {
	directive := words[0]
	arguments := slices.DeleteFunc(slices.Clone(words[1:]), isBrace)
	switch {
	case slices.Contains(bystanders, directive):
		return false
	case directive == "rewrite", directive == "name":
		return rewritesFrom(arguments, zone)
	case directive == "multicluster" && len(arguments) == 0:
		return true
	}
	return slices.ContainsFunc(arguments, isZone)
}

var rewriteOptions = []string{"continue", "stop", "name", "exact", "prefix", "suffix", "substring", "regex"}

// rewritesFrom is false for a rule that only leads to names in the zone.
func rewritesFrom(arguments []string, zone string) bool {
	from := slices.IndexFunc(arguments, func(word string) bool { return !slices.Contains(rewriteOptions, word) })
	if from < 0 {
		return false
	}
	// It may be a regular expression.
	name := strings.ToLower(arguments[from])
	name = strings.ReplaceAll(name, `\`, "")
	name = strings.TrimRight(name, ".?$")
	return encloses(zone, name+".")
}

// Listener is where a block takes queries.
type Listener struct {
	// Port is empty for CoreDNS's default.
	Port string
	// Bind holds the addresses, and is empty for all.
	Bind []string
}

// RootListener returns where the block of the root zone takes plain DNS queries, which is where the cluster's pods send theirs.
func RootListener(blocks []Block) Listener {
	for _, block := range blocks {
		for _, line := range block.Keys {
			for _, word := range line.Words {
				k := parseKey(word)
				isPlainDNS := k.transport == "" || k.transport == "dns"
				if k.zone == "." && isPlainDNS {
					return Listener{Port: k.port, Bind: block.bind()}
				}
			}
		}
	}
	return Listener{}
}

func (b Block) bind() []string {
	var addresses []string
	for _, line := range b.Body {
		if line.Words[0] == "bind" {
			addresses = append(addresses, slices.DeleteFunc(slices.Clone(line.Words[1:]), isBrace)...)
		}
	}
	return addresses
}

// Upstream returns the first server that the block of a zone, such as "cluster.local.", forwards to, or nothing.
func Upstream(blocks []Block, zone string) string {
	isZone := func(word string) bool { return parseKey(word).zone == zone }
	namesZone := func(line Line) bool { return slices.ContainsFunc(line.Words, isZone) }
	for _, block := range blocks {
		if !slices.ContainsFunc(block.Keys, namesZone) {
			continue
		}
		for _, line := range block.Body {
			if len(line.Words) > 2 && line.Words[0] == "forward" && line.Words[1] == "." {
				return line.Words[2]
			}
		}
	}
	return ""
}
