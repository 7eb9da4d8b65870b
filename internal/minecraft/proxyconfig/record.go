package proxyconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// RecordFile says what Skerry has changed in the files beside it. It goes into backups with them, and so holds no secret.
const RecordFile = ".skerry.settings.json"

// The names of the spec's fields in Setup.Removed.
const (
	FieldMode          = "configurationMode"
	FieldProxyProtocol = "proxyProtocol"
	FieldMaxPlayers    = "maxPlayers"
	// FieldContent stands for plugins, mods, datapacks, world and files.
	FieldContent = "content"
	// FieldProperty is followed by the property's key.
	FieldProperty = "properties."
)

// record holds the changes to each file.
type record map[string]changes

// changes holds the change to each dotted path.
type changes map[string]change

type change struct {
	// Set is Skerry's value. If the file has another by now, that is the user's. Unset, any value is Skerry's.
	Set json.RawMessage `json:"set,omitempty"`
	// Before is the value to go back to. Unset, it is the program's default.
	Before json.RawMessage `json:"before,omitempty"`
}

// safeValues are what these settings go back to, whatever they were before.
var safeValues = map[string]any{
	"online-mode":                true,
	"proxies.velocity.enabled":   false,
	"proxies.velocity.secret":    "",
	"proxies.proxy-protocol":     false,
	"settings.bungeecord":        false,
	"advanced.haproxy-protocol":  false,
	"listeners.0.proxy_protocol": false,
}

var secretPath = regexp.MustCompile(`(secret|password)$`)

func (c changes) note(path string, set, before any) {
	if secretPath.MatchString(path) {
		c[path] = change{}
		return
	}
	c[path] = change{Set: encodeValue(set), Before: encodeValue(before)}
}

// readRecord takes a damaged record for a missing one.
func readRecord(dir string) (last record, recorded bool) {
	content, err := os.ReadFile(filepath.Join(dir, RecordFile))
	if err != nil {
		return nil, false
	}
	if err := json.Unmarshal(content, &last); err != nil {
		return nil, false
	}
	return last, true
}

func (r record) save(dir string) error {
	content, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding the record: %w", err)
	}
	return writeGameFile(dir, RecordFile, content)
}

// presumedRecord is what Skerry may have set in a folder that has no record, such as one from an older backup.
func (s Setup) presumedRecord() record {
	if !s.Lasting {
		return nil
	}
	presumed := record{
		propertiesFile: {"online-mode": {Set: encodeValue(false)}},
		paperFile:      {},
		spigotFile:     {},
		velocityFile:   {},
		bungeeFile:     {},
	}
	turnedOn := change{Set: encodeValue(true)}
	modeRemoved := slices.Contains(s.Removed, FieldMode)
	// Whoever asks for offline mode without a configurationMode may have set up forwarding by hand.
	if modeRemoved || !s.staysOffline() {
		presumed[paperFile]["proxies.velocity.enabled"] = turnedOn
		presumed[paperFile]["proxies.velocity.secret"] = change{}
		presumed[spigotFile]["settings.bungeecord"] = turnedOn
	}
	if modeRemoved {
		presumed[velocityFile]["player-info-forwarding-mode"] = change{Set: encodeValue("modern")}
		presumed[bungeeFile]["ip_forward"] = turnedOn
	}
	if !s.ProxyProtocol {
		presumed[paperFile]["proxies.proxy-protocol"] = turnedOn
		presumed[velocityFile]["advanced.haproxy-protocol"] = turnedOn
		presumed[bungeeFile]["listeners.0.proxy_protocol"] = turnedOn
	}
	if slices.Contains(s.Removed, FieldMaxPlayers) {
		presumed[propertiesFile]["max-players"] = change{}
		presumed[velocityFile]["show-max-players"] = change{}
	}
	for _, field := range s.Removed {
		if key, isProperty := strings.CutPrefix(field, FieldProperty); isProperty {
			presumed[propertiesFile][key] = change{}
		}
	}
	return presumed
}

// staysOffline is true if the user wants offline mode for its own sake.
func (s Setup) staysOffline() bool {
	return !s.Mode.IsBackend() && (s.Offline || isFalse(os.Getenv("ONLINE_MODE")))
}

// imageProperties are the keys that the image writes for the spec, and Skerry does not.
func (s Setup) imageProperties() []string {
	keys := slices.Clone(s.Properties)
	if s.staysOffline() {
		keys = append(keys, "online-mode")
	}
	for _, one := range s.settings(propertiesFile) {
		if one.precedence == required {
			keys = slices.DeleteFunc(keys, func(key string) bool { return key == one.path })
		}
	}
	return keys
}

// keeps is true for a property that is not undone.
func (s Setup) keeps(key string) bool {
	// With another level-name, the game would start an empty world.
	return key == "level-name" || slices.Contains(s.imageProperties(), key)
}

// undo takes back the last start's changes, but for those that the user has since made their own.
func (s Setup) undo(f *file, doc document) error {
	for _, dotted := range slices.Sorted(maps.Keys(f.last)) {
		last := f.last[dotted]
		path := parsePath(dotted)
		current := doc.get(path)
		usersOwn := last.Set != nil && lowerText(current) != lowerText(decodeValue(last.Set))
		kept := f.name == propertiesFile && s.keeps(dotted)
		if current == nil || usersOwn || kept {
			continue
		}
		earlier := s.valueBefore(dotted, last)
		if earlier == nil {
			doc.remove(path)
			continue
		}
		if err := doc.set(path, earlier); err != nil {
			return err
		}
	}
	return nil
}

// valueBefore returns what undoing a change goes back to, or nil for the program's default.
func (s Setup) valueBefore(dotted string, last change) any {
	if safe, found := safeValues[dotted]; found {
		return safe
	}
	earlier := decodeValue(last.Before)
	// The game's own default for the whitelist differs between versions.
	if earlier == nil && dotted == "white-list" {
		return s.Whitelist
	}
	return earlier
}

// noteProperties records the properties that the image is about to write.
func (s Setup) noteProperties(f *file, doc document) {
	for _, key := range s.imageProperties() {
		last, known := f.last[key]
		switch {
		case known:
			f.changes[key] = change{Before: last.Before}
		case f.recorded:
			f.changes.note(key, nil, doc.get(parsePath(key)))
		default:
			f.changes[key] = change{}
		}
	}
}
