package verify

import (
	"maps"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Lap is what one rank found when [Runner.Sustain] made its program once.
type Lap struct {
	// Took includes filling and checking the buffers.
	Took time.Duration
	// Times has the time of each step, if those were asked for. The first includes any wait for the other ranks.
	Times []time.Duration
	// Wrong is in the order of the steps.
	Wrong []WrongStep
}

// WrongStep is a call that has left wrong data on this rank.
type WrongStep struct {
	// Index is the step's place in its program.
	Index int
	// From is the rank whose data was wrong, or -1 if the damage does not tell. That is the sender of data which was only moved,
	// and this rank itself if the damage is outside its output. Of reductions, only a product of 64-bit integers can tell.
	From int
	// Err is an [ErrWrong].
	Err error
}

// Sustain makes the program so many times, checks every call, and goes on after a wrong one. It gives each lap to a function, and keeps none.
// The program must be one batch of exact calls, on the rank's own communicator and stream, and in no mode. It is laid out only once.
//
// Every rank must call it with the same program and laps. Its errors are those of [Runner.Run], but never an [ErrWrong].
func (r *Runner) Sustain(p Program, laps int, timesEachStep bool, each func(Lap)) error {
	batches, err := r.placeAll([]Program{p})
	if err != nil {
		return err
	}
	batch := batches[0]
	batch.wasInSwitch = r.placer.hasSwitch // a library under load need not log each call
	groups := make([][]ccl.Call, len(batch.calls))
	for i, c := range batch.calls {
		if c.defect.Refused {
			return ccl.Errorf(ErrNotChecked, "%s cannot be made, for a known defect of the library", c)
		}
		groups[i] = r.appendDeviceCalls(nil, c)
	}
	for range laps {
		done, err := r.makeLap(batch, groups, timesEachStep)
		if err != nil {
			return batch.failed(err)
		}
		each(done)
	}
	return nil
}

// makeLap fills the arena, issues the groups, and checks the arena.
func (r *Runner) makeLap(batch *placedBatch, groups [][]ccl.Call, timesEachStep bool) (Lap, error) {
	began := time.Now()
	readings := perBatch
	if timesEachStep {
		readings = perCall
	}
	issues, err := r.prepareLaps(groups, 0, readings)
	if err != nil {
		return Lap{}, err
	}
	if err := r.memory.fill(r.arena, batch.before); err != nil {
		return Lap{}, err
	}
	times, err := r.timeLaps(issues)
	if err != nil {
		return Lap{}, err
	}
	found, err := r.inspect(r.arena, batch.after)
	if err != nil {
		return Lap{}, err
	}
	done := Lap{Wrong: r.wrongSteps(batch, found)}
	if timesEachStep {
		done.Times = times
	}
	done.Took = time.Since(began)
	return done, nil
}

// wrongSteps judges each call that has any damage by itself.
func (r *Runner) wrongSteps(batch *placedBatch, found inspection) []WrongStep {
	if found.isUnconfirmed() {
		return []WrongStep{{From: r.world.Rank, Err: r.judge(batch, found)}}
	}
	byStep := map[int]map[*region]*damage{}
	for where, d := range found.damage {
		if byStep[where.call.index] == nil {
			byStep[where.call.index] = map[*region]*damage{}
		}
		byStep[where.call.index][where] = d
	}
	var wrong []WrongStep
	for _, index := range slices.Sorted(maps.Keys(byStep)) {
		own := byStep[index]
		if err := r.judge(batch, inspection{damage: own}); err != nil {
			wrong = append(wrong, WrongStep{Index: index, From: batch.calls[index].originOf(own), Err: err})
		}
	}
	return wrong
}
