package verdict

import (
	"slices"
	"strings"
)

// Choices is what a library's own log says that it chose, on any of some ranks. Each list is sorted.
type Choices struct {
	Releases   []string `json:"releases,omitempty"`
	Networks   []string `json:"networks,omitempty"`
	Transports []string `json:"transports,omitempty"`
	// Algorithms each have their protocol, as in "Ring/LL".
	Algorithms []string `json:"algorithms,omitempty"`
}

// With returns the choices of both, and changes neither.
func (c Choices) With(other Choices) Choices {
	return Choices{
		Releases:   union(c.Releases, other.Releases),
		Networks:   union(c.Networks, other.Networks),
		Transports: union(c.Transports, other.Transports),
		Algorithms: union(c.Algorithms, other.Algorithms),
	}
}

// union returns the names in either list, sorted, without repeats and without the empty name.
func union(first, second []string) (all []string) {
	for _, name := range slices.Concat(first, second) {
		if name != "" && !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	slices.Sort(all)
	return all
}

// String gives "release 2.32.3+cuda12.9; network IB; transports NET/IB, P2P/CUMEM; algorithms Ring/LL", or "" if the log said nothing.
func (c Choices) String() string {
	var parts []string
	add := func(noun string, names []string) {
		if len(names) > 1 {
			noun += "s"
		}
		if len(names) > 0 {
			parts = append(parts, noun+" "+strings.Join(names, ", "))
		}
	}
	add("release", c.Releases)
	add("network", c.Networks)
	add("transport", c.Transports)
	add("algorithm", c.Algorithms)
	return strings.Join(parts, "; ")
}
