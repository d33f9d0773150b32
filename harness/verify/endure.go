package verify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/alarm"
)

// Endure makes at least so many calls, by running the programs in turn over and over, until one is wrong on any rank. Each must be
// one batch of exact calls, with no graph. It is laid out only once, since that costs more than a small call does.
//
// Endure shrinks nothing: what only a long run shows takes that run to show again. The outcome's Smallest is the whole program
// that failed, and its Wrong says how many calls came before that. An error is as from [Runner.Sweep].
func (r *Runner) Endure(calls int, programs ...Program) (outcome Outcome, err error) {
	batches, err := r.placeAll(programs)
	if err != nil {
		err = outcome.record(programs[0], err)
		return outcome, err
	}
	for made, turn := 0, 0; made < calls; turn = (turn + 1) % len(programs) {
		if err := outcome.record(programs[turn], r.repeat(batches[turn])); err != nil {
			return outcome, fmt.Errorf("after %s: %w", counted(made, "call"), err)
		}
		if outcome.Wrong != nil {
			outcome.Wrong = fmt.Errorf("after %s: %w", counted(made, "right call"), outcome.Wrong)
			alarm.Raise(r.rank.Context(), outcome.Wrong)
		}
		isWrong, err := r.holdsOnAnyRank(outcome.Wrong != nil)
		if err != nil {
			return outcome, errors.Join(outcome.Wrong, err)
		}
		if isWrong {
			outcome.Smallest = programs[turn]
			return outcome, nil
		}
		made += len(programs[turn])
	}
	return outcome, nil
}

// placeAll prepares the runner for all the programs at once, and lays each out as one batch.
func (r *Runner) placeAll(programs []Program) ([]*placedBatch, error) {
	programs = slices.Clone(programs)
	for i := range programs {
		programs[i] = programs[i].legalOn(r.world.Size)
		if err := r.prepare(programs[i]); err != nil {
			return nil, err
		}
	}
	batches := make([]*placedBatch, len(programs))
	for i, p := range programs {
		var err error
		batches[i], err = r.place(p)
		if err != nil {
			return nil, err
		}
	}
	return batches, nil
}

// repeat makes and judges a batch that has been laid out before.
func (r *Runner) repeat(batch *placedBatch) error {
	in := &issuer{Runner: r}
	wrong := in.check(batch)
	if err := in.release(); err != nil {
		return err
	}
	return wrong
}
