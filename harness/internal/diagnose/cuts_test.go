package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/partition"
)

func TestCutsAreNamedOnlyIfMostLinksWork(t *testing.T) {
	between := func(links ...[2]int) func(from, to int) bool {
		return func(from, to int) bool { return slices.Contains(links, [2]int{min(from, to), max(from, to)}) }
	}
	for name, tc := range map[string]struct {
		hosts int
		fails func(from, to int) bool
		want  string
	}{
		"none":         {4, between(), ""},
		"one of three": {3, between([2]int{1, 2}), "the link between rank 2 (n1) and rank 4 (n2)"},
		"two links":    {5, between([2]int{1, 2}, [2]int{1, 3}), "the link between rank 2 (n1) and rank 4 (n2); the link between rank 2 (n1) and rank 6 (n3)"},
		"a host":       {4, between([2]int{1, 3}, [2]int{2, 3}), "host n3"},
		"one of 2,048": {2048, func(from, to int) bool { return (from == 700 || to == 700) && from != 0 }, "host n700"},
		"far apart":    {2048, between([2]int{5, 517}), "the link between rank 10 (n5) and rank 1034 (n517)"},
		"one way only": {4, func(from, to int) bool { return from == 1 && to == 2 }, ""},
		"a firewall":   {4, func(from, to int) bool { return from != 0 && to != 0 }, ""},
	} {
		places := make([]protocol.Place, tc.hosts)
		unreached := make([]map[int]string, tc.hosts)
		for from := range places {
			places[from] = protocol.Place{Rank: 2 * from, Host: fmt.Sprint("n", from)}
			unreached[from] = map[int]string{}
			for _, to := range partition.Neighbours(from, tc.hosts) {
				if tc.fails(from, to) {
					unreached[from][to] = "no route to host"
				}
			}
		}
		var named []string
		if cuts := diagnose.CutsAmong(places, unreached); cuts != nil {
			for _, suspect := range cuts.Suspects {
				named = append(named, suspect.String())
			}
		}
		NewWithT(t).Expect(strings.Join(named, "; ")).To(Equal(tc.want), name)
	}
}
