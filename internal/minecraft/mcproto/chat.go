package mcproto

import (
	"encoding/json"
	"regexp"
	"strings"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Chat is the plain text of a chat component.
type Chat string

// formatting matches the game's legacy colour and style codes.
var formatting = regexp.MustCompile(`(?s)§.?`)

// Plain returns the text without formatting codes.
func (c Chat) Plain() string { return formatting.ReplaceAllString(string(c), "") }

// JSON encodes the text as a component. Formatting codes are dropped, so a user's text stays text.
func (c Chat) JSON() string { return component(c.Plain()) }

func component(text string) string { return `{"text":` + quote(text) + `}` }

func quote(text string) string {
	encoded, err := json.Marshal(text)
	utilruntime.Must(err)
	return string(encoded)
}

// MarshalJSON implements json.Marshaler.
func (c Chat) MarshalJSON() ([]byte, error) { return []byte(c.JSON()), nil }

// UnmarshalJSON accepts each form of a component: a string, an object or a list.
func (c *Chat) UnmarshalJSON(data []byte) error {
	var component any
	if err := json.Unmarshal(data, &component); err != nil {
		return err
	}
	var text strings.Builder
	flatten(&text, component)
	formatted := Chat(text.String())
	*c = Chat(formatted.Plain())
	return nil
}

func flatten(text *strings.Builder, component any) {
	switch component := component.(type) {
	case string:
		text.WriteString(component)
	case []any:
		for _, part := range component {
			flatten(text, part)
		}
	case map[string]any:
		flatten(text, component["text"])
		flatten(text, component["extra"])
	}
}
