package settings

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/allcheck/allcheck/internal/input"
)

// ErrInvalid is the kind of every error in what the user has set.
var ErrInvalid = errors.New("bad settings")

// invalid returns an [ErrInvalid] that starts with the origin, if there is one.
func invalid(origin, format string, args ...any) error {
	reason := input.Shorten(fmt.Sprintf(format, args...))
	if origin == "" {
		return fmt.Errorf("%w: %s", ErrInvalid, reason)
	}
	return fmt.Errorf("%w: %s: %s", ErrInvalid, origin, reason)
}

// invalidValue returns an [ErrInvalid] that names the key once: a flag or a variable does so by itself.
func invalidValue(origin string, key Key, reason error) error {
	if origin == "--"+key.Flag() || origin == key.Variable() {
		return invalid(origin, "%v", reason)
	}
	return invalid(origin, "%s: %v", key.Name, reason)
}

// Refuse returns an [ErrInvalid] that names a setting and where the user gave it, for a value that proves wrong after [Load].
// The setting is given by its address, as in s.Refuse(&s.Baseline, err).
func (s *Settings) Refuse(field any, reason error) error {
	key := s.KeyOf(field)
	return invalidValue(s.originOf(key, 0), key, reason)
}

// IsGiven reports whether the user gave a setting, which is named by its address.
func (s *Settings) IsGiven(field any) bool { return s.Origins[s.KeyOf(field).Name] != nil }

// originOf says where an item of a value was given, or is "" if the user did not give it.
func (s *Settings) originOf(key Key, item int) string {
	origins := s.Origins[key.Name]
	if item >= len(origins) {
		return ""
	}
	return origins[item]
}

func (s *Settings) setOrigins(key Key, origins []string) {
	if origins[0] == "" {
		delete(s.Origins, key.Name)
		return
	}
	if s.Origins == nil {
		s.Origins = map[string][]string{}
	}
	s.Origins[key.Name] = origins
}

// maxName bounds the work spent on, and the space given to, a name that cannot be a near miss.
const maxName = 64

// nearest returns the known name that the fewest edits make of name, and how many those are. Case is ignored.
func nearest(name string, known []string) (best string, distance int) {
	name = strings.ToLower(name[:min(len(name), maxName)])
	for i, candidate := range known {
		edits := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if i == 0 || edits < distance {
			best, distance = candidate, edits
		}
	}
	return best, distance
}

// unknown says that a name is not among the known, and suggests the nearest.
func unknown(noun, name string, known []string) string {
	best, _ := nearest(name, known)
	return fmt.Sprintf("unknown %s %.*q; the nearest is %q (known: %s)", noun, maxName, name, best, strings.Join(known, ", "))
}
