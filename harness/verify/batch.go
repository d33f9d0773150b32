package verify

import (
	"errors"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// firstWrong keeps the first [ErrWrong] of several stages. Those go on after one, since the other ranks do.
type firstWrong struct{ err error }

// keep returns the error of a stage, unless that is an [ErrWrong].
func (w *firstWrong) keep(err error) error {
	if !errors.Is(err, ErrWrong) {
		return err
	}
	if w.err == nil {
		w.err = err
	}
	return nil
}

// runBatch makes and checks the steps between two syncs.
func (r *Runner) runBatch(steps Program) error {
	steps = steps.legalOn(r.world.Size)
	if err := r.prepare(steps); err != nil {
		return err
	}
	var wrong firstWrong
	if err := wrong.keep(r.runRounds(withoutMode(steps, Deregistered), 0)); err != nil {
		return err
	}
	if steps[0].Mode.has(Deregistered) {
		if err := r.deregister(); err != nil {
			return err
		}
		if err := wrong.keep(r.runRounds(steps, graphRounds)); err != nil {
			return err
		}
	}
	if steps[len(steps)-1].Free {
		if err := r.freeArena(); err != nil {
			return err
		}
	}
	return wrong.err
}

// withoutMode returns the steps, or a copy of them if any has one of the ways that is to go.
func withoutMode(steps Program, gone Mode) Program {
	if !steps.modes().has(gone) {
		return steps
	}
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Mode &^= gone
	}
	return steps
}

// prepare gets all that a batch needs, or says why it cannot be run.
func (r *Runner) prepare(steps Program) error {
	if err := steps.checkJudgeable(r.world.Size); err != nil {
		return err
	}
	modes := steps.modes()
	if err := r.checkHas(modes); err != nil {
		return err
	}
	if err := r.ensureComms(steps); err != nil {
		return err
	}
	if err := r.ensureStreams(steps); err != nil {
		return err
	}
	if err := r.findSwitch(); err != nil {
		return err
	}
	if err := r.reserveAt(locationFor(modes), steps.room(r.world.Size)); err != nil {
		return err
	}
	return r.register(steps)
}

// checkHas returns a [ccl.ErrUnsupported] unless the device can be called in those ways.
func (r *Runner) checkHas(modes Mode) error {
	if modes == 0 {
		return nil
	}
	info := r.device.Info()
	if err := info.Require(modes.Needs()...); err != nil {
		return err
	}
	e := r.extras
	lacksExtras := modes.has(InGraph) && e.Graphs == nil ||
		modes.has(Registered|InWindow) && e.Registrations == nil ||
		modes.has(scalarModes) && e.PreMuls == nil ||
		modes.has(OnDefaultStream|OnThreadStream|FromOtherThread) && e.Threads == nil ||
		modes.has(commModes&^InOneProcess) && e.Comms == nil ||
		modes.has(InOneProcess) && e.LocalRanks == nil
	if lacksExtras {
		return ccl.Errorf(ccl.ErrUnsupported, "%s declares what the mode %q needs, and its Extras lack that", info.Library, modes)
	}
	return nil
}

func (r *Runner) ensureStreams(steps Program) error {
	for i := range steps {
		if err := r.ensureStream(steps[i].Stream); err != nil {
			return err
		}
	}
	if !steps.modes().has(InGraph) {
		return nil
	}
	if err := r.ensureStream(captureStream); err != nil {
		return err
	}
	return r.ensureStream(forkStream)
}

// runRounds makes a prepared batch once, or several times if it has a graph. Each round has the data of its number.
func (r *Runner) runRounds(steps Program, first int) error {
	rounds := 1
	if steps.modes().has(InGraph) {
		rounds = graphRounds
	}
	in := &issuer{Runner: r}
	var wrong firstWrong
	var err error
	for round := 0; round < rounds && err == nil; round++ {
		err = wrong.keep(r.runRound(in, steps, dataRound{number: first + round, replay: round + 1}))
	}
	// A graph that outlived a failure would keep its communicator from being aborted.
	releaseErr := in.release()
	if err != nil {
		return err
	}
	if releaseErr != nil {
		return releaseErr
	}
	return wrong.err
}

// dataRound is one of the times that a batch is made.
type dataRound struct {
	// number varies the data. replay counts the launches of the batch's graphs, from 1.
	number, replay int
}

func (r *Runner) runRound(in *issuer, steps Program, round dataRound) error {
	batch, err := r.placeRound(steps, round)
	if err != nil {
		return err
	}
	return in.check(batch)
}

// check makes the batch and judges it. It goes through every stage even if a result is wrong, since the other ranks do.
func (in *issuer) check(batch *placedBatch) error {
	r := in.Runner
	switchCallsBefore := r.switchCalls()
	found, err := in.perform(batch)
	if err != nil {
		return err
	}
	batch.wasInSwitch, err = r.wasInSwitch(batch, switchCallsBefore)
	if err != nil {
		return err
	}
	wrong := firstWrong{err: r.judge(batch, found)}
	if batch.guest != nil {
		batch.guest.wasInSwitch = batch.wasInSwitch
		if err := wrong.keep(r.judgeGuest(batch.guest)); err != nil {
			return err
		}
	}
	if batch.wasInSwitch || slices.ContainsFunc(batch.calls, (*placedCall).rounds) {
		if err := wrong.keep(in.checkSameBits(batch, found)); err != nil {
			return err
		}
	}
	return wrong.err
}

// place lays the batch out for this rank, with the library's known defects allowed for.
func (r *Runner) place(steps Program) (*placedBatch, error) { return r.placeRound(steps, dataRound{}) }

func (r *Runner) placeRound(steps Program, round dataRound) (*placedBatch, error) {
	defects := make([]ccl.Defect, len(steps))
	for i, s := range steps {
		defect, err := r.defectOf(s)
		if err != nil {
			return nil, err
		}
		defects[i] = defect
	}
	p := r.placer
	p.round = round
	batch, err := p.place(steps, defects)
	if err != nil {
		return nil, err
	}
	return batch, r.placeGuest(batch, steps)
}

// perform fills the arena, makes the calls, waits for them, and checks the arena.
func (in *issuer) perform(batch *placedBatch) (inspection, error) {
	if err := in.makeLastingPreMuls(batch); err != nil {
		return inspection{}, err
	}
	if err := in.memory.fill(in.arena, batch.before); err != nil {
		return inspection{}, batch.failed(err)
	}
	if batch.guest != nil {
		if err := in.fillGuest(batch.guest); err != nil {
			return inspection{}, batch.failed(err)
		}
	}
	if err := in.issue(batch); err != nil {
		return inspection{}, err
	}
	// In the last round, each graph is launched again while it may still be running.
	if batch.round.replay == graphRounds && batch.isRepeatable() {
		if err := in.issue(batch); err != nil {
			return inspection{}, err
		}
	}
	if err := in.syncStreams(); err != nil {
		return inspection{}, batch.failed(err)
	}
	found, err := in.inspect(in.arena, batch.after)
	if err != nil {
		return inspection{}, batch.failed(err)
	}
	return found, nil
}
