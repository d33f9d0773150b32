package mock_test

import (
	"errors"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

var (
	lineNumber  = regexp.MustCompile(`\.go:\d+`)
	groupNumber = regexp.MustCompile(`group-\d+`)
	stackTrace  = regexp.MustCompile(`(?s)goroutine \d+ \[.*?\n\n`)
)

// checkGolden holds a message against the file of that name, without what varies between runs and edits.
func checkGolden(t *testing.T, name, message string) {
	t.Helper()
	message = stackTrace.ReplaceAllString(message, "(the stack)\n")
	message = lineNumber.ReplaceAllString(message, ".go:N")
	message = groupNumber.ReplaceAllString(message, "group-N")
	golden.Failure(t, strings.ReplaceAll(name, " ", "-"), message)
}

// onRank1 returns a body in which rank 1 does something else while the others wait for it in a barrier.
func onRank1(instead func(program) error) func(program) error {
	return func(p program) error {
		if p.ID() == 1 {
			time.Sleep(time.Second)
			return instead(p)
		}
		return p.run(p.call(ccl.Barrier))
	}
}

func TestWhatRunSaysOfAFailure(t *testing.T) {
	errOwn := errors.New("the loss is NaN")
	idle := func(program) error { return nil }
	cases := []struct {
		name    string
		kind    error
		ranks   int
		options []mock.Option
		body    func(program) error
	}{
		{name: "too few ranks", kind: ccl.ErrInvalidArgument, body: idle},
		{name: "a body fails", kind: errOwn, ranks: 2, body: onRank1(func(program) error { return errOwn })},
		{name: "a body panics", kind: ccl.ErrRemote, ranks: 2, body: onRank1(func(program) error { panic("boom") })},
		{name: "a body ends its goroutine", kind: ccl.ErrRemote, ranks: 2, body: onRank1(func(program) error {
			runtime.Goexit()
			return nil
		})},
		{name: "an idle rank", kind: ccl.ErrTimeout, ranks: 2, body: onRank1(func(program) error {
			time.Sleep(time.Hour)
			return nil
		})},
		{name: "a rank never joins", kind: ccl.ErrTimeout, ranks: 1, options: []mock.Option{mock.Timeout(time.Minute)}, body: func(p program) error {
			_, err := p.Device().Connect(p.Context(), must(p.Device().NewID()), 0, 3)
			return err
		}},
		{name: "a key is never set", kind: ccl.ErrTimeout, ranks: 2, body: func(p program) error {
			_, err := p.Store().Get(p.Context(), "address")
			return err
		}},
		{name: "every rank makes one mistake", kind: ccl.ErrInvalidArgument, ranks: 3, body: func(p program) error {
			call := p.call(ccl.Broadcast)
			call.Root = 3
			return errors.Join(p.run(call))
		}},
		{name: "every rank drops its error", kind: ccl.ErrInvalidArgument, ranks: 3, body: func(p program) error {
			_ = p.Device().DestroyStream(ccl.Stream{})
			return nil
		}},
		{name: "every rank leaks", kind: ccl.ErrLeak, ranks: 3, body: func(p program) error {
			_, err := p.Device().NewStream()
			return err
		}},
		{name: "a write past its buffer", kind: ccl.ErrInvalidArgument, ranks: 1, body: func(p program) error {
			return p.Device().Write(p.call(ccl.Copy).Send.Slice(0, 4), make([]byte, 5))
		}},
		{name: "a full GPU", kind: ccl.ErrOutOfMemory, ranks: 1, body: func(p program) error {
			_, err := p.Device().Alloc(ccl.Local, 1<<40)
			return err
		}},
		{name: "two ranks on one GPU", kind: ccl.ErrMisuse, ranks: 3, body: idle,
			options: []mock.Option{mock.OnGPU(func(rank int) int { return rank % 2 })}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			var err error
			synctest.Test(t, func(t *testing.T) {
				err = mock.Run(t.Context(), c.ranks, func(r *mock.Rank) error { return c.body(program{Rank: r}) }, c.options...)
			})
			NewWithT(t).Expect(err).To(MatchError(c.kind))
			checkGolden(t, c.name, err.Error())
		})
	}
}

func TestRanksMayUseTheGPUsInAnyOrder(t *testing.T) {
	g := NewWithT(t)
	g.Expect(mock.Run(t.Context(), 3, func(r *mock.Rank) error {
		g.Expect(r.Device().Info().Location).To(BeEquivalentTo(2 - r.ID()))
		return nil
	}, mock.OnGPU(func(rank int) int { return 2 - rank }))).To(Succeed())
}

func TestEventsTimeTheWaitForALateRank(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var elapsed [2]time.Duration
		err := mock.Run(t.Context(), 2, func(r *mock.Rank) error {
			p, events := program{Rank: r}, r.Device().Extras().Events
			time.Sleep(time.Duration(r.ID()) * time.Second)
			start := must(events.Record(r.Stream()))
			if err := r.Device().Enqueue(r.Context(), p.call(ccl.Barrier)); err != nil {
				return err
			}
			end := must(events.Record(r.Stream()))
			elapsed[r.ID()] = must(events.Elapsed(r.Context(), start, end))
			if err := events.Destroy(start); err != nil {
				return err
			}
			return events.Destroy(end)
		})
		NewWithT(t).Expect(elapsed, err).To(Equal([2]time.Duration{time.Second, 0}))
	})
}
