package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Resource is something that must be released.
type Resource struct {
	// What is a phrase such as "buffer of 64 bytes".
	What string
	// Site is the source line that created it.
	Site string
}

// resourceKey tells one of a device's resources from the others. Handles of different kinds may be equal.
type resourceKey struct {
	kind   string
	handle uint64
}

func bufferKey(buffer ccl.Buffer) resourceKey {
	return resourceKey{kind: "buffer", handle: buffer.Handle}
}
func streamKey(stream ccl.Stream) resourceKey {
	return resourceKey{kind: "stream", handle: stream.Handle}
}
func eventKey(event ccl.Event) resourceKey { return resourceKey{kind: "event", handle: event.Handle} }
func commKey(comm ccl.Comm) resourceKey {
	return resourceKey{kind: "communicator", handle: comm.Handle}
}

// maxLeakLines is how many kinds of resource a leak lists.
const maxLeakLines = 8

// Leaked returns a [ccl.ErrLeak] that lists the resources, or nil if there are none.
// Equal resources share a line, and past a few lines the rest are only counted.
func Leaked(resources []Resource) error {
	if len(resources) == 0 {
		return nil
	}
	counts := map[Resource]int{}
	for _, resource := range resources {
		counts[resource]++
	}
	kinds := slices.SortedFunc(maps.Keys(counts), func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.What, b.What))
	})
	var text strings.Builder
	for i, resource := range kinds {
		if i == maxLeakLines {
			fmt.Fprintf(&text, "\n  and %d more kinds", len(kinds)-i)
			break
		}
		fmt.Fprintf(&text, "\n  %d x %s", counts[resource], resource.What)
		if resource.Site != "" {
			fmt.Fprintf(&text, ", created at %s", resource.Site)
		}
	}
	return ccl.Errorf(ccl.ErrLeak, "never released:%s", &text)
}
