package settings

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readYAML applies each document of a settings file. The path is for errors, and is where relative paths start.
func (s *Settings) readYAML(path, text string) error {
	reader := yamlReader{settings: s, keys: s.keys(), path: path, lineOf: map[string]int{}}
	sizes := sizeChecker{path: path}
	documents := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return syntaxError(path, err)
		}
		if err := sizes.check(document.Content[0], 0); err != nil {
			return err
		}
		if err := reader.readSection("", document.Content[0]); err != nil {
			return err
		}
	}
}

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// syntaxError puts the YAML library's error in the form of ours. The library gives the line only in its text.
func syntaxError(path string, err error) error {
	line := "1" // it gives no number for the first
	if found := yamlErrorPrefix.FindStringSubmatch(err.Error()); found != nil && found[1] != "" {
		line = found[1]
	}
	return invalid(path+":"+line, "not valid YAML: %s", yamlErrorPrefix.ReplaceAllString(err.Error(), ""))
}

// yamlReader walks the nodes of one file, and sets the settings that it finds.
type yamlReader struct {
	settings *Settings
	keys     []Key
	path     string
	// lineOf holds the line on which each key was set.
	lineOf map[string]int
}

func (r yamlReader) origin(node *yaml.Node) string { return fmt.Sprintf("%s:%d", r.path, node.Line) }

// readSection reads a mapping whose keys all have the prefix. "nccl: {library: x}" and "nccl.library: x" are the same.
func (r yamlReader) readSection(prefix string, section *yaml.Node) error {
	if isNull(section) {
		return nil
	}
	if section.Kind != yaml.MappingNode {
		return invalid(r.origin(section), `want lines such as "ranks: 2", with a space after the colon`)
	}
	for pair := range slices.Chunk(section.Content, 2) {
		if err := r.readPair(prefix, pair[0], resolve(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

// readPair reads a setting, or a section of them.
func (r yamlReader) readPair(prefix string, label, value *yaml.Node) error {
	name := prefix + label.Value
	isMapping := value.Kind == yaml.MappingNode
	var known []string
	for _, key := range r.keys {
		if key.Name == name {
			return r.readSetting(key, label, value)
		}
		if strings.HasPrefix(key.Name, name+".") && (isMapping || isNull(value)) {
			return r.readSection(name+".", value)
		}
		known = append(known, key.Name)
	}
	if isMapping && len(value.Content) > 0 { // a misspelt section is nearest to a key when its first key is added
		name += "." + value.Content[0].Value
	}
	return invalid(r.origin(label), "%s", unknown("key", name, known))
}

func (r yamlReader) readSetting(key Key, label, value *yaml.Node) error {
	if line, isSet := r.lineOf[key.Name]; isSet {
		return invalid(r.origin(label), "%s is already set on line %d", key.Name, line)
	}
	r.lineOf[key.Name] = label.Line
	texts, err := r.textsOf(key, value)
	if err != nil {
		return err
	}
	return r.settings.setFromUser(key, filepath.Dir(r.path), texts...)
}

// textsOf returns the texts in a setting's value, in whichever form its shape allows.
func (r yamlReader) textsOf(key Key, value *yaml.Node) ([]given, error) {
	switch {
	case key.value.shape == knownFailuresShape:
		return r.knownFailures(key, value)
	case key.value.shape == mappingShape && value.Kind == yaml.MappingNode:
		return r.namesAndValues(value), nil
	case key.value.isList() && value.Kind == yaml.SequenceNode:
		if len(value.Content) == 0 {
			return nil, invalid(r.origin(value), "%s: the list is empty, so nothing would run", key.Name)
		}
		return r.scalars(key, value.Content...)
	default:
		return r.scalars(key, value)
	}
}

// scalars returns the text of each node that is not null.
func (r yamlReader) scalars(key Key, nodes ...*yaml.Node) ([]given, error) {
	var texts []given
	for _, node := range nodes {
		node = resolve(node)
		switch {
		case isNull(node):
		case node.Kind != yaml.ScalarNode:
			return nil, invalid(r.origin(node), "%s: want a plain value", key.Name)
		case wasTakenAsMarkup(node):
			return nil, invalid(r.origin(node), `%s: YAML needs quotes around a value that starts with "!" or "&"`, key.Name)
		default:
			texts = append(texts, given{text: node.Value, origin: r.origin(node)})
		}
	}
	return texts, nil
}

// namesAndValues returns a mapping's pairs as NAME=VALUE.
func (r yamlReader) namesAndValues(mapping *yaml.Node) []given {
	var texts []given
	for pair := range slices.Chunk(mapping.Content, 2) {
		text := pair[0].Value + "=" + resolve(pair[1]).Value
		texts = append(texts, given{text: strings.ReplaceAll(text, " ", ""), origin: r.origin(pair[0])})
	}
	return texts
}

// knownFailures reads a list of {spec: PATTERN, reason: TEXT}.
func (r yamlReader) knownFailures(key Key, entries *yaml.Node) ([]given, error) {
	const form = `%s: want a list of entries that each have "spec:" and "reason:"`
	if entries.Kind != yaml.SequenceNode && !isNull(entries) {
		return nil, invalid(r.origin(entries), form, key.Name)
	}
	var texts []given
	for _, entry := range entries.Content {
		entry = resolve(entry)
		if entry.Kind != yaml.MappingNode {
			return nil, invalid(r.origin(entry), form, key.Name)
		}
		var spec, reason string
		for pair := range slices.Chunk(entry.Content, 2) {
			switch name := pair[0].Value; name {
			case "spec":
				spec = resolve(pair[1]).Value
			case "reason":
				reason = resolve(pair[1]).Value
			default:
				return nil, invalid(r.origin(pair[0]), "%s", unknown("key", name, []string{"spec", "reason"}))
			}
		}
		texts = append(texts, given{text: spec + reasonMark + reason, origin: r.origin(entry)})
	}
	return texts, nil
}

// resolve follows an alias.
func resolve(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// wasTakenAsMarkup reports whether YAML has read the start of a value, such as the filter !area:ops, as a tag or an anchor.
func wasTakenAsMarkup(scalar *yaml.Node) bool {
	isBareAnchor := scalar.Anchor != "" && scalar.Value == ""
	hasOwnTag := scalar.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(scalar.Tag, "!!")
	return isBareAnchor || hasOwnTag
}
