package access

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	minecraftv1 "skerry.dev/skerry/api/minecraft/v1alpha1"
	"skerry.dev/skerry/internal/kube/status"
)

const (
	maxQuoted        = 100
	unknownCommand   = "unknown"
	floodgatePending = "Floodgate has not changed the list yet"
)

var (
	validName  = regexp.MustCompile(`^\.?\w{1,16}$`)
	formatting = regexp.MustCompile(`§.`)
)

// commands has a list's commands, and parts of the game's answers in lower case. RCON has no other sign of success.
// Each has the wording since 1.13, and the one before.
type commands struct {
	add, remove string
	// scorePrefix stands before a name on the scoreboard. With "#", it is no player's, and no sidebar shows it.
	scorePrefix string
	// hasFloodgate is true if Floodgate has the same commands, with an "f" before them.
	hasFloodgate    bool
	isThere, isGone []string
}

var (
	whitelistCommands = commands{
		add:          "whitelist add",
		remove:       "whitelist remove",
		hasFloodgate: true,
		scorePrefix:  "#skerry.whitelisted.",
		isThere:      []string{"added ", "already whitelisted"},
		isGone:       []string{"removed ", "not whitelisted"},
	}
	opCommands = commands{
		add:         "op",
		remove:      "deop",
		scorePrefix: "#skerry.opped.",
		isThere:     []string{"a server operator", "opped ", "already is an operator"},
		isGone:      []string{"no longer a server operator", "not an operator", "de-opped ", "could not de-op "},
	}
)

// line returns a command for a name. The game cannot look a Bedrock player up. Floodgate can, but only after RCON has answered.
func (c commands) line(command, name string) (line string, viaFloodgate bool) {
	gamertag, isBedrock := strings.CutPrefix(name, minecraftv1.FloodgatePrefix)
	if isBedrock && c.hasFloodgate {
		return "f" + command + " " + gamertag, true
	}
	return command + " " + name, false
}

func plain(answer string) string { return strings.TrimSpace(formatting.ReplaceAllString(answer, "")) }

func says(answer string, anyOf ...string) bool {
	text := strings.ToLower(plain(answer))
	return slices.ContainsFunc(anyOf, func(part string) bool { return strings.Contains(text, part) })
}

func quote(answer string) string { return strconv.Quote(status.Clip(plain(answer), maxQuoted)) }

// namesIn reads the answer to "whitelist list". It returns nil for one that is no list.
func namesIn(answer string) sets.Set[string] {
	if !says(answer, "whitelisted player") {
		return nil
	}
	_, listed, _ := strings.Cut(strings.ToLower(plain(answer)), ":")
	names := sets.New[string]()
	for name := range strings.SplitSeq(strings.ReplaceAll(listed, " and ", ","), ",") {
		names.Insert(strings.TrimSpace(name))
	}
	return names
}
