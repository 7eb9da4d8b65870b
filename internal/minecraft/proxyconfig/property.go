package proxyconfig

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// escape matches a run of Java's escapes for UTF-16, or one escaped sign.
var escape = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\.`)

// Property returns a value of a server.properties as the game reads it, or nothing.
func Property(content []byte, key string) string {
	properties := propertiesDocument{content: content}
	value, _ := properties.get(keyPath{key}).(string)
	return escape.ReplaceAllStringFunc(strings.TrimSuffix(value, "\r"), unescape)
}

func unescape(escaped string) string {
	var units []uint16
	for digits := range strings.SplitSeq(escaped, `\u`) {
		if unit, err := strconv.ParseUint(digits, 16, 16); err == nil {
			units = append(units, uint16(unit))
		}
	}
	if len(units) == 0 {
		return strings.TrimPrefix(escaped, `\`)
	}
	return string(utf16.Decode(units))
}
