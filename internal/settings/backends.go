package settings

import (
	"regexp"
	"slices"
	"strings"
)

const familySuffix = ":NAME"

// A member's name goes into a Ginkgo label, which cannot hold every character.
var memberName = regexp.MustCompile(`^:[\w.-]+$`)

// IsFamily reports whether a backend's name, such as "torch:NAME", stands for many.
func IsFamily(backend string) bool { return strings.HasSuffix(backend, familySuffix) }

// Names reports whether what the user gave is the backend's name, or that of a member of its family.
func Names(backend, given string) bool {
	family, isFamily := strings.CutSuffix(backend, familySuffix)
	if !isFamily {
		return given == backend
	}
	member, ok := strings.CutPrefix(given, family)
	return ok && memberName.MatchString(member)
}

// CheckBackends returns an [ErrInvalid] if the settings name a backend that is not among the known.
func (s *Settings) CheckBackends(known []string) error {
	for i, name := range s.Backends {
		isKnown := slices.ContainsFunc(known, func(backend string) bool { return Names(backend, name) })
		if !isKnown {
			return invalid(s.originOf(s.KeyOf(&s.Backends), i), "%s", unknown("backend", name, known))
		}
	}
	return nil
}
