package mcproto

import (
	"encoding/json"
	"math"
	"strings"
)

// object is a JSON object as a server wrote it. It is read and edited in place, as decoding and encoding it would change
// what Skerry does not know. Keys match exactly, and of two equal ones the last counts, as in the game.
type object struct {
	text string
	// values has where each key's value is in text. It is nil if text is no object.
	values map[string]span
}

type span struct{ start, end int }

func parseObject(text string) object {
	invalid := object{text: text}
	decoder := json.NewDecoder(strings.NewReader(blankControls(text)))
	opening, err := decoder.Token()
	if err != nil || opening != json.Delim('{') {
		return invalid
	}
	values := map[string]span{}
	for decoder.More() {
		token, err := decoder.Token()
		key, isKey := token.(string)
		if err != nil || !isKey {
			return invalid
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return invalid
		}
		end := int(decoder.InputOffset())
		values[key] = span{start: end - len(value), end: end}
	}
	if _, err := decoder.Token(); err != nil {
		return invalid
	}
	return object{text: text, values: values}
}

// blankControls puts spaces for control characters, which the game takes inside a string and Go does not. No offset changes.
func blankControls(text string) string {
	blanked := []byte(text)
	for i, b := range blanked {
		blanked[i] = max(b, ' ')
	}
	return string(blanked)
}

func (o object) valid() bool { return o.values != nil }

// value returns a key's JSON, or nothing.
func (o object) value(key string) string {
	at := o.values[key]
	return o.text[at.start:at.end]
}

func (o object) child(key string) object { return parseObject(o.value(key)) }

// plainText reads a string or a chat component. Anything else is empty.
func (o object) plainText(key string) Chat { return decodeOrZero[Chat](o.value(key)) }

// number reads a number in any notation, also in quotes. A missing one is zero.
func (o object) number(key string) (n int32, readable bool) {
	if o.value(key) == "" {
		return 0, true
	}
	value, err := decodeOrZero[json.Number](o.value(key)).Float64()
	return int32(min(max(value, math.MinInt32), math.MaxInt32)), err == nil
}

func decodeOrZero[T any](text string) T {
	var value, zero T
	if err := json.Unmarshal([]byte(blankControls(text)), &value); err != nil {
		return zero
	}
	return value
}

// with sets a key to a JSON value. What is no object is replaced by one.
func (o object) with(key, value string) object {
	if at, found := o.values[key]; found {
		return parseObject(o.text[:at.start] + value + o.text[at.end:])
	}
	member := `"` + key + `":` + value
	if len(o.values) == 0 {
		return parseObject("{" + member + "}")
	}
	before, after, _ := strings.Cut(o.text, "{")
	return parseObject(before + "{" + member + "," + after)
}
