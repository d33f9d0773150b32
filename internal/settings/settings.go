// Package settings resolves allcheck's settings: defaults, then ginkgo.yml, then the environment, then flags.
package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// ErrInvalid is the kind of every error in what the user has set.
var ErrInvalid = errors.New("bad settings")

// Settings holds checked values, and where each came from.
type Settings struct {
	// File is the ginkgo.yml that was read, if any.
	File   string
	values map[string][]item
}

// item is a value, or one item of a list.
type item struct {
	text string
	// origin is "ginkgo.yml:3", a variable's name or a flag; it is empty for a default.
	origin string
}

func invalid(origin, format string, args ...any) error {
	return fmt.Errorf("%w: %s: %s", ErrInvalid, origin, fmt.Sprintf(format, args...))
}

// Load reads the nearest ginkgo.yml from the working directory upward, or the one
// that ALLCHECK_CONFIG names, then the environment, then flags, which are by key.
func Load(flags map[string]string) (*Settings, error) {
	s := &Settings{values: map[string][]item{}}
	for _, key := range Keys {
		if key.Default != "" {
			s.values[key.Name] = []item{{text: key.Default}}
		}
	}
	var err error
	if s.File, err = findFile(); err == nil && s.File != "" {
		err = s.readFile(s.File)
	}
	if err == nil {
		err = s.readEnvironment()
	}
	for _, key := range Keys {
		if text, given := flags[key.Name]; given && err == nil {
			err = s.set(key, "", item{text, "--" + key.Flag()})
		}
	}
	if err == nil {
		err = s.checkSizes()
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Flag is the key's name on the command line, without the dashes.
func (k Key) Flag() string { return strings.ReplaceAll(k.Name, ".", "-") }

func (s *Settings) readEnvironment() error {
	variables := []string{configVariable, "ALLCHECK_TOKEN"}
	for _, key := range Keys {
		variables = append(variables, key.Variable())
		if err := s.set(key, "", item{os.Getenv(key.Variable()), key.Variable()}); err != nil {
			return err
		}
	}
	// Only near misses are refused: Kubernetes, for one, sets variables named after a service.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "ALLCHECK_") && !slices.Contains(variables, name) {
			if best, distance := nearest(name, variables); distance <= 2 {
				return invalid(name, "unknown variable; the nearest is %s", best)
			}
		}
	}
	return nil
}

// set checks and stores a value. An empty one changes nothing. A relative path is taken from folder.
func (s *Settings) set(key Key, folder string, given ...item) error {
	var items []item
	for _, g := range given {
		for _, text := range key.split(g.text) {
			text, err := key.normalise(text, folder)
			if err != nil {
				return invalid(g.origin, "%s: %v", key.Name, err)
			}
			if !slices.ContainsFunc(items, func(earlier item) bool { return earlier.text == text }) {
				items = append(items, item{text, g.origin})
			}
			if len(items) > maxItems {
				return invalid(g.origin, "%s: a list has at most %d items", key.Name, maxItems)
			}
		}
	}
	if i := slices.IndexFunc(items, func(it item) bool { return it.text == Auto }); i >= 0 && len(items) > 1 {
		return invalid(items[i].origin, "%s: %q cannot be listed with other values", key.Name, Auto)
	}
	if len(items) > 0 {
		s.values[key.Name] = items
	}
	return nil
}

const maxItems = 256

func (k Key) split(text string) []string {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	if k.Name == knownFailures && !strings.Contains(text, reasonMark) {
		return strings.Split(text, ",")
	}
	if !k.isList {
		return []string{text}
	}
	if items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }); len(items) > 0 {
		return items
	}
	return []string{text}
}

func (k Key) normalise(text, folder string) (string, error) {
	switch {
	case k.isList && strings.EqualFold(text, Auto):
		return Auto, nil
	case k.isPath && strings.HasPrefix(text, "~/"):
		home, err := os.UserHomeDir()
		return filepath.Join(home, text[2:]), err
	case k.isPath && (!k.isSearched || strings.Contains(text, "/")) && !filepath.IsAbs(text):
		return filepath.Abs(filepath.Join(folder, text))
	case k.check != nil:
		return k.check(text)
	default:
		return text, nil
	}
}

// List returns a list's items, or nil for "auto".
func (s *Settings) List(key string) []string {
	var texts []string
	for _, it := range s.values[key] {
		if it.text != Auto {
			texts = append(texts, it.text)
		}
	}
	return texts
}

// Text returns a value as it would be written in the environment, or "" if it has none.
func (s *Settings) Text(key string) string {
	texts := make([]string, len(s.values[key]))
	for i, it := range s.values[key] {
		texts[i] = it.text
	}
	return strings.Join(texts, ",")
}

// Numbers returns a numeric value or list, or nil if it has none or is "auto".
func (s *Settings) Numbers(key string) []int {
	var numbers []int
	for _, text := range s.List(key) {
		n, _ := strconv.Atoi(text) // checked when it was set
		numbers = append(numbers, n)
	}
	return numbers
}

// Timeout is how long a rank may make no progress.
func (s *Settings) Timeout() time.Duration {
	d, _ := time.ParseDuration(s.Text("timeout")) // checked when it was set
	return d
}

// All returns every value as text, by key.
func (s *Settings) All() map[string]string {
	all := map[string]string{}
	for key := range s.values {
		all[key] = s.Text(key)
	}
	return all
}

// Refuse returns an error that points at where the key was set.
func (s *Settings) Refuse(key string, reason error) error {
	return invalid(s.values[key][0].origin, "%s: %v", key, reason)
}

const familySuffix = ":NAME"

// A member's name goes into a Ginkgo label, which cannot hold every character.
var memberName = regexp.MustCompile(`^:[\w.-]+$`)

// IsFamily reports whether a backend's name, such as "torch:NAME", stands for many.
func IsFamily(backend string) bool { return strings.HasSuffix(backend, familySuffix) }

// Names reports whether what the user gave names the backend.
func Names(backend, given string) bool {
	if !IsFamily(backend) {
		return given == backend
	}
	member, ok := strings.CutPrefix(given, strings.TrimSuffix(backend, familySuffix))
	return ok && memberName.MatchString(member)
}

// CheckBackends fails if the settings name a backend that is not among the known.
func (s *Settings) CheckBackends(known []string) error {
	for _, it := range s.values["backends"] {
		if it.text != Auto && !slices.ContainsFunc(known, func(backend string) bool { return Names(backend, it.text) }) {
			return invalid(it.origin, "%s", unknown("backend", it.text, known))
		}
	}
	return nil
}
