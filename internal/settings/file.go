package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	fileName       = "ginkgo.yml"
	configVariable = "ALLCHECK_CONFIG"
	maxFileSize    = 1 << 20
)

func findFile() (string, error) {
	if path := os.Getenv(configVariable); path != "" {
		return path, nil
	}
	folder, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		path := filepath.Join(folder, fileName)
		if _, err := os.Lstat(path); err == nil {
			return path, nil
		}
		// Passing over it would run with settings that the user did not mean.
		if misnamed := filepath.Join(folder, "ginkgo.yaml"); isFile(misnamed) {
			return "", invalid(misnamed, "the file is read only if it is named %s", fileName)
		}
		if folder == filepath.Dir(folder) {
			return "", nil
		}
		folder = filepath.Dir(folder)
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (s *Settings) readFile(path string) error {
	data, err := readLimited(path)
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if err != nil {
		return invalid(path, "%v", err)
	}
	return s.parse(path, data)
}

func readLimited(path string) ([]byte, error) {
	// Opening a named pipe would wait for a writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("the file is over the limit of %d MiB", maxFileSize>>20)
	}
	return data, err
}

var indentation = regexp.MustCompile(`(?m)^[ \t]+`)

// tidy undoes what editors do to a file: byte order marks, UTF-16, Windows-1252, other line ends, no-break spaces and tabs.
func tidy(data []byte) []byte {
	var fallback transform.Transformer = transform.Nop
	if !utf8.Valid(data) {
		fallback = charmap.Windows1252.NewDecoder()
	}
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(fallback), data); err == nil {
		data = decoded
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "", "\x1a", "").Replace(string(data))
	return []byte(indentation.ReplaceAllStringFunc(text, func(s string) string { return strings.ReplaceAll(s, "\t", "    ") }))
}

var yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (s *Settings) parse(path string, data []byte) error {
	reader := fileReader{settings: s, path: path, seen: map[string]int{}}
	for documents := yaml.NewDecoder(bytes.NewReader(tidy(data))); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			line := "1" // the parser gives no number for the first
			if found := yamlLine.FindStringSubmatch(err.Error()); found != nil && found[1] != "" {
				line = found[1]
			}
			return invalid(path+":"+line, "not valid YAML: %s", yamlLine.ReplaceAllString(err.Error(), ""))
		}
		if err := reader.section("", document.Content[0]); err != nil {
			return err
		}
	}
}

type fileReader struct {
	settings *Settings
	path     string
	// seen holds the line on which each key was set.
	seen map[string]int
}

func (r fileReader) origin(node *yaml.Node) string { return fmt.Sprintf("%s:%d", r.path, node.Line) }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// section reads a mapping. "nccl: {library: x}" and "nccl.library: x" are the same.
func (r fileReader) section(prefix string, node *yaml.Node) error {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return invalid(r.origin(node), `want lines such as "ranks: 2", with a space after the colon`)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := prefix+pair[0].Value, resolve(pair[1])
		key, isKey := keyNamed(name)
		isSection := slices.ContainsFunc(Keys, func(k Key) bool { return strings.HasPrefix(k.Name, name+".") })
		var err error
		switch {
		case isKey:
			err = r.entry(key, pair[0], value)
		case isSection && (value.Kind == yaml.MappingNode || isNull(value)):
			err = r.section(name+".", value)
		default:
			if value.Kind == yaml.MappingNode && len(value.Content) > 0 {
				name += "." + value.Content[0].Value
			}
			err = invalid(r.origin(pair[0]), "%s", unknown("key", name, keyNames()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r fileReader) entry(key Key, name, value *yaml.Node) error {
	if line, seen := r.seen[key.Name]; seen {
		return invalid(r.origin(name), "%s is already set on line %d", key.Name, line)
	}
	r.seen[key.Name] = name.Line
	if key.Name == knownFailures {
		items, err := r.knownFailureItems(value)
		if err != nil {
			return err
		}
		return r.settings.set(key, "", items...)
	}
	nodes := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode && key.isList {
		if nodes = value.Content; len(nodes) == 0 {
			return invalid(r.origin(value), "%s: the list is empty, so nothing would run", key.Name)
		}
	}
	var items []item
	if value.Kind == yaml.MappingNode && key.isMap {
		for pair := range slices.Chunk(value.Content, 2) {
			items = append(items, item{strings.ReplaceAll(pair[0].Value+"="+resolve(pair[1]).Value, " ", ""), r.origin(pair[0])})
		}
		nodes = nil
	}
	for _, node := range nodes {
		switch node = resolve(node); {
		case isNull(node):
		case node.Kind != yaml.ScalarNode:
			return invalid(r.origin(node), "%s: want a plain value", key.Name)
		case node.Anchor != "" && node.Value == "", node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
			return invalid(r.origin(node), `%s: YAML needs quotes around a value that starts with "!" or "&"`, key.Name)
		default:
			items = append(items, item{node.Value, r.origin(node)})
		}
	}
	return r.settings.set(key, filepath.Dir(r.path), items...)
}
