package awake_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/timing"
)

func TestAClockThatIsReadOftenMissesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var clock awake.Clock
		began := time.Now()
		deadline := clock.Now().Add(time.Minute)
		for nap := clock.Nap(deadline); nap > 0; nap = clock.Nap(deadline) {
			time.Sleep(nap)
		}
		g.Expect(time.Since(began)).To(Equal(time.Minute))
		g.Expect(clock.Missed()).To(BeZero())
	})
}

func TestAClockLeavesOutTheTimeInWhichItWasNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		step := timing.Default().Awake.LongestStep
		var clock awake.Clock
		began := clock.Now()
		time.Sleep(time.Hour)
		g.Expect(clock.Since(began)).To(Equal(step))
		g.Expect(clock.Missed()).To(Equal(time.Hour - step))
	})
}

func TestATimeoutEndsItsContextWithTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		cause := errors.New("too late")
		began := time.Now()
		ctx, cancel := awake.WithTimeout(t.Context(), time.Minute, cause)
		defer cancel()
		<-ctx.Done()
		g.Expect(time.Since(began)).To(Equal(time.Minute))
		g.Expect(context.Cause(ctx)).To(MatchError(cause))
	})
}
