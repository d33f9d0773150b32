//go:build linux && cgo

package cuda

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
)

// timeline feeds a judge with readings at times of the test's choosing.
type timeline struct {
	judge *linkJudge
	now   time.Time
	// faults and notices are what the judge has returned so far.
	faults, notices []string
}

// startAt takes a first reading. Its arguments are by link, and nil is a link that is down.
func startAt(links ...linkCounts) *timeline {
	l := &timeline{judge: newLinkJudge(), now: time.Unix(1_000_000, 0)}
	return l.after(0, links...)
}

func (l *timeline) after(wait time.Duration, links ...linkCounts) *timeline {
	l.now = l.now.Add(wait)
	states := make([]linkState, len(links))
	for link, counts := range links {
		if counts != nil {
			states[link] = linkState{active: true, counts: reading(counts)}
		}
	}
	for _, incident := range l.judge.observe(l.now, states) {
		if incident.isBenign {
			l.notices = append(l.notices, incident.text)
		} else {
			l.faults = append(l.faults, incident.text)
		}
	}
	return l
}

// steadily adds flit CRC errors to link 0 at a rate, with ten readings a second.
func (l *timeline) steadily(perSecond uint64, length time.Duration) *timeline {
	const step = 100 * time.Millisecond
	for range length / step {
		l.after(step, linkCounts{flitCRC: l.judge.last[linkCounter{link: 0, kind: flitCRC}] + perSecond/10})
	}
	return l
}

func TestWhatAHealthyLinkCountsIsNoFault(t *testing.T) {
	old := linkCounts{replays: 17, recoveries: 2, flitCRC: 1_000_000}
	zero := linkCounts{replays: 0, flitCRC: 0, dataCRC: 0}
	for name, tc := range map[string]struct {
		timeline *timeline
		notices  int
	}{
		"counts from before the run":          {startAt(old).after(time.Second, old), 0},
		"a reset":                             {startAt(old).after(time.Second, linkCounts{replays: 3, flitCRC: 5000}), 0},
		"a link that comes up with its count": {startAt(nil).after(time.Second, old), 0},
		"a reading that is missed":            {startAt(old).after(time.Second, nil).after(time.Second, old), 0},
		"a few CRC errors in a millisecond":   {startAt(zero).after(time.Millisecond, linkCounts{flitCRC: 5}), 1},
		"a burst just under the limit":        {startAt(zero).after(time.Millisecond, linkCounts{flitCRC: 999, dataCRC: 999}), 1},
		"many CRC errors in a long spec":      {startAt(zero).after(10*time.Minute, linkCounts{flitCRC: 59_000}), 1},
		"90 a second, in 1,200 readings":      {startAt(zero).steadily(90, 2*time.Minute), 4},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(tc.timeline.faults).To(BeEmpty())
			g.Expect(tc.timeline.judge.faultsOf(0)).To(BeEmpty())
			g.Expect(tc.timeline.notices).To(HaveLen(tc.notices))
		})
	}
}

func TestAFaultIsReportedOnceAndNamesItsLink(t *testing.T) {
	zero := linkCounts{replays: 0, recoveries: 0, flitCRC: 0, dataCRC: 0}
	var faults []string
	for i, l := range []*timeline{
		startAt(zero, zero).after(time.Hour, zero, linkCounts{replays: 1}).after(time.Second, zero, linkCounts{replays: 9}),
		// A reset, or a missed reading, does not hide a rise.
		startAt(linkCounts{recoveries: 7}).after(time.Second, zero).after(time.Second, linkCounts{recoveries: 1}),
		startAt(zero).after(time.Second, nil).after(time.Second, linkCounts{replays: 2}),

		startAt(zero).after(time.Millisecond, linkCounts{dataCRC: 1000}),
		startAt(zero, zero).after(time.Second, linkCounts{flitCRC: 400}, linkCounts{flitCRC: 700}),
		startAt(zero).steadily(110, 70*time.Second),
		// The quiet time before a storm does not hide it.
		startAt(zero).steadily(0, 2*time.Minute).steadily(1000, 7*time.Second),
	} {
		g := NewWithT(t)
		g.Expect(l.faults).To(HaveExactElements(l.judge.faultsOf(0)+l.judge.faultsOf(1)), "timeline %d", i)
		faults = append(faults, l.faults...)
	}
	golden.Failure(t, "nvlink-faults", strings.Join(faults, "\n"))
}

func TestAFewCRCErrorsAreOnlyNoted(t *testing.T) {
	zero := linkCounts{flitCRC: 0}
	l := startAt(zero, zero).after(time.Second, zero, linkCounts{flitCRC: 5})
	golden.Failure(t, "nvlink-notice", strings.Join(l.notices, "\n"))
}
