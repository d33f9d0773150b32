//go:build linux && cgo

package cuda

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/timing"
)

func TestAWaitLeavesOutTheTimeForWhichItsRankWasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		d := &device{timeout: time.Second}
		d.timing = timing.Default().Binding
		// pollsOf is done at the last of its polls, each of which takes the pause.
		pollsOf := func(polls int, pause time.Duration) func() (bool, error) {
			return func() (bool, error) {
				time.Sleep(pause)
				polls--
				return polls == 0, nil
			}
		}
		g.Expect(d.poll(t.Context(), pollsOf(2, time.Hour))).To(Succeed())
		g.Expect(d.poll(t.Context(), pollsOf(20, d.timeout/10))).To(MatchError(ccl.ErrTimeout))
	})
}
