package settings

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxName bounds the work spent on, and the space given to, a name that cannot be a near miss.
const maxName = 64

func nearest(name string, known []string) (best string, distance int) {
	name = strings.ToLower(name[:min(len(name), maxName)])
	for i, candidate := range known {
		if d := levenshtein.ComputeDistance(name, strings.ToLower(candidate)); i == 0 || d < distance {
			best, distance = candidate, d
		}
	}
	return best, distance
}

func unknown(noun, name string, known []string) string {
	best, _ := nearest(name, known)
	return fmt.Sprintf("unknown %s %.*q; the nearest is %q (known: %s)", noun, maxName, name, best, strings.Join(known, ", "))
}
