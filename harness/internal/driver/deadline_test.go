package driver

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestARunEndsWithinItsDeadlineWhateverHoldsItUp(t *testing.T) {
	const ran, abandoned, left verdict.Status = 10, 11, 12
	for name, tc := range map[string]struct {
		limit                          time.Duration
		takes                          time.Duration
		ignoresTheCut, abandoningHangs bool
		want                           verdict.Status
		wantAfter                      time.Duration
	}{
		"no deadline":              {takes: time.Hour, want: ran, wantAfter: time.Hour},
		"a run that is in time":    {limit: time.Minute, takes: time.Second, want: ran, wantAfter: time.Second},
		"one that is cut short":    {limit: time.Minute, takes: time.Hour, want: ran, wantAfter: 54 * time.Second},
		"under a short deadline":   {limit: time.Second, takes: time.Hour, want: ran, wantAfter: time.Second / 2},
		"under a long one":         {limit: time.Hour, takes: time.Hour, want: ran, wantAfter: time.Hour - 30*time.Second},
		"one that does not stop":   {limit: 100 * time.Second, takes: time.Hour, ignoresTheCut: true, want: abandoned, wantAfter: 96 * time.Second},
		"reports that are held up": {limit: 100 * time.Second, takes: time.Hour, ignoresTheCut: true, abandoningHangs: true, want: left, wantAfter: 99 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, start := NewWithT(t), time.Now()
			ctx, cut := context.WithCancelCause(t.Context())
			defer cut(nil)
			stopping := ctx
			if tc.ignoresTheCut {
				stopping = t.Context()
			}
			run := func() Result {
				select {
				case <-time.After(tc.takes):
				case <-stopping.Done():
				}
				return Result{Status: ran}
			}
			abandon := func() Result {
				if tc.abandoningHangs {
					<-t.Context().Done()
				}
				return Result{Status: abandoned}
			}
			result := newDeadline(start, tc.limit, timing.Default().Driver).bound(cut, run, abandon, func() Result { return Result{Status: left} })
			g.Expect(result.Status).To(Equal(tc.want), name)
			g.Expect(time.Since(start)).To(Equal(tc.wantAfter), name)
			g.Expect(isOutOfTime(context.Cause(ctx))).To(Equal(tc.wantAfter < tc.takes), name)
		})
	}
}

func TestARunThatIsLeftHasTheStatusOfItsReports(t *testing.T) {
	g := NewWithT(t)
	d := &driver{ctx: t.Context()}
	g.Expect(d.leave().Err).To(MatchError(ContainSubstring("the reports could not be written")))

	d.recorder.Fail(verdict.BadUsage, "a setting is wrong")
	written := d.finishReports()
	g.Expect(written).To(Equal(Result{Status: verdict.BadUsage}))
	g.Expect(d.leave()).To(Equal(written), "while the last lines are held up")
}

func TestTheLargestWorldOnGPUsIsTheMostTelling(t *testing.T) {
	mock1, mock4 := protocol.World{Backend: "mock", Size: 1}, protocol.World{Backend: "mock", Size: 4}
	nccl1, nccl2 := protocol.World{Backend: "nccl", Size: 1, OnGPUs: true}, protocol.World{Backend: "nccl", Size: 2, OnGPUs: true}
	NewWithT(t).Expect(mostTellingFirst([]protocol.World{mock1, mock4, nccl1, nccl2})).To(HaveExactElements(nccl2, nccl1, mock4, mock1))
}

func TestOnlyAFilterThatNamesItSelectsTheBurn(t *testing.T) {
	g := NewWithT(t)
	inFile := &settings.Settings{Burn: settings.Burn{Duration: time.Hour}}
	for filter, want := range map[string]time.Duration{
		"": 0, "!area:modes": 0, "!area:burn": 0, "backend:mock": 0, "area:burn": time.Hour, "area:health || area:burn": time.Hour,
		"area:burn || !area:burn": time.Hour, "area:ops && !area:burn": 0,
	} {
		g.Expect(withBurnIfAsked(inFile, filter).Burn.Duration).To(Equal(want), filter)
	}
	g.Expect(withBurnIfAsked(&settings.Settings{}, "area:burn").Burn.Duration).To(Equal(10 * time.Minute))
}
