package verify

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Outcome is what became of a sweep. But for Wrong, it is the same on every rank.
type Outcome struct {
	// Checked counts the programs that were run and judged.
	Checked int
	// NotChecked and NotRun say why others were not: they cannot be judged, or do not fit in memory.
	NotChecked, NotRun []string
	// Smallest is set if any rank found a wrong result. It is the least that was found to fail like that.
	Smallest Program
	// Wrong describes the first failure, and what it shrinks to, on the ranks where it was.
	Wrong error
}

const (
	// agreeEvery is how many programs a sweep makes between asking whether any rank has found a failure.
	agreeEvery = 128
	// Attempts is how often a call is made for a fault that shows one time in four to be missed less than once in 1,000.
	Attempts = 25
	// shrinkTime bounds the search for a smaller failure.
	shrinkTime = 20 * time.Second
)

// Sweep runs programs until one is wrong on any rank, and shrinks that. Its error is the device's, after which the ranks are out of step.
func (r *Runner) Sweep(programs ...Program) (Outcome, error) {
	var o Outcome
	largest := 0
	for _, p := range programs {
		for _, batch := range p.batches() {
			largest = max(largest, batch.room(r.world.Size))
		}
	}
	if err := r.reserve(largest); err != nil && !isRoomError(err) {
		return o, err
	}
	firstWrong := math.MaxInt
	for i, p := range programs {
		switch err := r.Run(p); {
		case errors.Is(err, ErrNotChecked):
			o.NotChecked = append(o.NotChecked, err.Error())
		case isRoomError(err):
			o.NotRun = append(o.NotRun, fmt.Sprintf("%s: %v", p[0], err))
		case err != nil && !errors.Is(err, ErrWrong):
			return o, errors.Join(o.Wrong, err)
		case err != nil && o.Wrong == nil:
			firstWrong, o.Wrong = i, err
			fallthrough
		default:
			o.Checked++
		}
		if (i+1)%agreeEvery != 0 && i+1 != len(programs) {
			continue
		}
		first, err := r.agree(firstWrong, slices.Min)
		if err != nil {
			return o, errors.Join(o.Wrong, err)
		}
		if first != math.MaxInt {
			if first != firstWrong {
				o.Wrong = nil
			}
			return r.explain(o, programs[first])
		}
	}
	return o, nil
}

func isRoomError(err error) bool {
	_, is := errors.AsType[*roomError](err)
	return is
}

// Repeat returns the program so many times, each with other data.
func (p Program) Repeat(times int) []Program {
	const idsApart = 1 << 20
	programs := make([]Program, times)
	for round := range programs {
		programs[round] = slices.Clone(p)
		for i := range p {
			s := &programs[round][i]
			s.ID += round * idsApart
			for _, link := range []*int{&s.From, &s.Onto} {
				if *link != 0 {
					*link += round * idsApart
				}
			}
		}
	}
	return programs
}

// explain shrinks a program that has failed on some rank.
func (r *Runner) explain(o Outcome, failed Program) (Outcome, error) {
	t := trial{runner: r, deadline: time.Now().Add(shrinkTime), attempts: 1}
	note := ""
	for try := 0; try < 3 && note == ""; try++ {
		if !t.fails(failed) {
			note, t.attempts = "\nit does not fail every time", Attempts
		}
	}
	if o.Smallest = failed; t.fails(failed) {
		o.Smallest = shrink(failed, t.fails)
	} else {
		note = "\nit did not fail again by itself, so the calls before it may matter: leave out the calls setting to replay them"
	}
	if o.Wrong != nil && !slices.Equal(o.Smallest, failed) {
		if note += "\nit shrinks to: " + o.Smallest.String(); t.wrong != nil {
			note += "\n  " + t.wrong.Error()
		}
	}
	if o.Wrong != nil {
		o.Wrong = fmt.Errorf("%w%s", o.Wrong, note)
	}
	if t.err != nil {
		return o, errors.Join(o.Wrong, fmt.Errorf("while shrinking a failure: %w", t.err))
	}
	return o, nil
}

// trial tries programs on all ranks, which get the same answers. Once its time is up, or the device has failed, none fails.
type trial struct {
	runner   *Runner
	deadline time.Time
	attempts int
	isOver   bool
	// wrong is this rank's account of the last program that failed, if it failed here.
	wrong, err error
}

func (t *trial) fails(p Program) bool {
	const passed, timeIsUp, failed = 0, 1, 2
	for _, attempt := range p.Repeat(t.attempts) {
		if t.isOver {
			break
		}
		own, err := passed, t.runner.Run(attempt)
		switch {
		case errors.Is(err, ErrWrong):
			own = failed
		case err != nil && !errors.Is(err, ErrNotChecked) && !isRoomError(err):
			t.err, t.isOver = err, true
			return false
		case time.Now().After(t.deadline):
			own = timeIsUp
		}
		var worst int
		worst, t.err = t.runner.agree(own, slices.Max)
		if t.isOver = t.err != nil || worst == timeIsUp; worst == failed {
			t.wrong = err
			return true
		}
	}
	return false
}
