package forwarding

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

// setting is a value at a dotted path, in which 0 is the first item of a list.
type setting struct {
	path  string
	value any
}

// setProperties replaces single lines. A round trip would change the escapes of others, which differ between game versions.
func setProperties(settings []setting) edit {
	return func(content []byte) ([]byte, error) {
		for _, s := range settings {
			content = regexp.MustCompile(`(?m)^[ \t]*`+regexp.QuoteMeta(s.path)+`[ \t=:].*\n?`).ReplaceAll(content, nil)
			if len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")) {
				content = append(content, '\n')
			}
			content = fmt.Appendf(content, "%s=%v\n", s.path, s.value)
		}
		return content, nil
	}
}

// setTOML sets defaults only where their whole table is missing. It keeps every value, and no comment.
func setTOML(settings, defaults []setting) edit {
	return func(content []byte) ([]byte, error) {
		document := map[string]any{}
		if err := toml.Unmarshal(content, &document); err != nil {
			return nil, err
		}
		missing := slices.DeleteFunc(slices.Clone(defaults), func(s setting) bool { return document[strings.Split(s.path, ".")[0]] != nil })
		for _, s := range append(missing, settings...) {
			name, key, nested := strings.Cut(s.path, ".")
			if !nested {
				document[name] = s.value
				continue
			}
			if document[name] == nil {
				document[name] = map[string]any{}
			}
			table, ok := document[name].(map[string]any)
			if !ok {
				return nil, fmt.Errorf("%s is not a table", name)
			}
			table[key] = s.value
		}
		return toml.Marshal(document)
	}
}

// setYAML keeps comments, and the spelling of every other value.
func setYAML(settings ...setting) edit {
	return func(content []byte) ([]byte, error) {
		var document yaml.Node
		if err := yaml.Unmarshal(content, &document); err != nil {
			return nil, err
		}
		if len(document.Content) == 0 {
			document = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{}}}
		}
		for _, s := range settings {
			node := document.Content[0]
			for key := range strings.SplitSeq(s.path, ".") {
				if node = child(node, key); node == nil {
					return nil, fmt.Errorf("%s cannot be set: something on the way there is a value of another kind", s.path)
				}
			}
			comment := node.LineComment
			if err := node.Encode(s.value); err != nil {
				return nil, err
			}
			node.LineComment = cmp.Or(node.LineComment, comment)
		}
		var out bytes.Buffer
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		err := encoder.Encode(&document)
		return out.Bytes(), err
	}
}

// child finds or adds an entry. It returns nil if node cannot have such a one.
func child(node *yaml.Node, key string) *yaml.Node {
	kind := yaml.MappingNode
	if key == "0" {
		kind = yaml.SequenceNode
	}
	if node.Kind == 0 || node.Tag == "!!null" {
		*node = yaml.Node{Kind: kind}
	}
	switch {
	case node.Kind != kind:
		return nil
	case kind == yaml.SequenceNode:
		if len(node.Content) == 0 {
			node.Content = []*yaml.Node{{}}
		}
		return node.Content[0]
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{})
	return node.Content[len(node.Content)-1]
}
