package driver

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
)

// The stand-in for nccl-tests runs bodies without end under -N 0.
func TestAHistoryGrowsOnlyWhereItMayBeReplayed(t *testing.T) {
	const bodies = 100
	keptWith := func(options Options) []pool.Invocation {
		a := &attempt{driver: &driver{options: options, histories: map[protocol.World]*history{}}}
		group := new(pool.RankGroup)
		for range bodies {
			a.noteRun(group)
		}
		return a.history.invocations
	}
	NewWithT(t).Expect(keptWith(Options{ReplayCommand: func(Replay) string { return "allcheck run" }})).To(HaveLen(bodies))
	NewWithT(t).Expect(keptWith(Options{})).To(HaveLen(2))
}
