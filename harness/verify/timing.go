package verify

import (
	"errors"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/alarm"
)

// Timing is how long one rank's calls took: by the device's events where it has them, and otherwise by the host's clock.
type Timing struct {
	// Mean is that of calls made back to back.
	Mean time.Duration
	// Each holds the times of calls with a reading of the clock between them.
	Each []time.Duration
	// Wrong counts the elements that were wrong after any of the calls.
	Wrong int
}

const (
	// Each timed call has buffers and data of its own, so that all can be checked.
	// timedRoom and timedCalls bound how many are in flight at once.
	timedRoom  = 256 << 20
	timedCalls = 256
	// A GPU is given more room, enough for the usual 20 calls of 256 MiB. A rank shows no progress while it waits
	// for a batch, so that room is taken only for as many calls as last about the timing's TimedBatchTime.
	timedRoomOnGPU = 16 << 30
	// From this size, an event after each call adds too little for the mean to need a pass without them.
	dwarfsAnEvent = 32 << 20
)

// Time times so many calls of the step, issued back to back behind warmUp others, on the rank's own communicator and stream, and in no mode.
// Every call is checked, and filling and checking lie outside the times. Every rank must call it with the same arguments.
// Its errors are those of [Runner.Run]; with an [ErrWrong], the timing is still whole.
func (r *Runner) Time(s Step, warmUp, calls int) (Timing, error) {
	s.Mode = 0
	return r.TimeInMode(s, warmUp, calls)
}

// TimeInMode is [Runner.Time] in those of the step's ways that are [InGraph], [InLibraryMemory], [Registered] or [InWindow].
// In a graph, each batch of calls is captured and then launched.
func (r *Runner) TimeInMode(s Step, warmUp, calls int) (_ Timing, err error) {
	s.Comm = World
	s.Stream = 0
	s.Mode &= InGraph | InLibraryMemory | Registered | InWindow
	t := timer{runner: r, step: s, room: Program{s}.room(r.world.Size), perBatch: 1}
	// A graph that outlived a failure would keep its communicator from being aborted.
	defer func() { keepFirst(&err, t.destroyGraphs()) }()
	if err := t.prepare(); err != nil {
		return Timing{}, err
	}
	if err := t.warmUp(warmUp, calls); err != nil {
		return Timing{}, errors.Join(t.wrong, err)
	}
	each, err := t.pass(calls, perCall)
	if err != nil {
		return Timing{}, errors.Join(t.wrong, err)
	}
	backToBack := each
	if t.room < dwarfsAnEvent {
		backToBack, err = t.pass(calls, perBatch)
		if err != nil {
			return Timing{}, errors.Join(t.wrong, err)
		}
	}
	return Timing{Mean: mean(backToBack, calls), Each: each, Wrong: t.wrongElements}, t.wrong
}

// mean returns the time for one of so many calls, which together took those times.
func mean(times []time.Duration, calls int) time.Duration {
	var total time.Duration
	for _, one := range times {
		total += one
	}
	return total / time.Duration(max(calls, 1))
}

// timer makes the calls of one [Runner.Time].
type timer struct {
	runner *Runner
	// step gets a new ID for each call.
	step Step
	// room is the memory for one call.
	room int
	// A batch has up to perBatch timed calls. They come right behind leadIn untimed ones,
	// since the machine has been idle while the buffers were filled.
	perBatch, leadIn int
	// wrong is the first [ErrWrong], and wrongElements counts the elements of all.
	wrong         error
	wrongElements int
	// graphs are those of the latest batch.
	graphs []ccl.Graph
}

// prepare makes room for one call, or says why the step cannot be timed.
func (t *timer) prepare() error {
	r := t.runner
	if err := (Program{t.step}).checkJudgeable(r.world.Size); err != nil {
		return err
	}
	if err := r.checkHas(t.step.Mode); err != nil {
		return err
	}
	defect, err := r.defectOf(t.step)
	if err != nil {
		return err
	}
	if defect.Refused {
		return ccl.Errorf(ErrNotChecked, "%s cannot be timed, for a known defect of the library", t.step)
	}
	if err := r.findSwitch(); err != nil {
		return err
	}
	return t.reserve(1)
}

// reserve makes room for so many calls, in the memory that the step's mode asks for.
func (t *timer) reserve(calls int) error {
	if err := t.destroyGraphs(); err != nil { // they use the arena
		return err
	}
	if err := t.runner.reserveAt(locationFor(t.step.Mode), calls*t.room); err != nil {
		return err
	}
	return t.runner.register(Program{t.step})
}

// warmUp sizes the batches for so many timed calls, and makes those of the untimed ones that are not in the lead-in.
func (t *timer) warmUp(untimed, timed int) error {
	// The library allocates its own buffers in its first call, and must do so before the batch takes what memory is left.
	first := min(untimed, 1)
	if _, err := t.pass(first, perBatch); err != nil {
		return err
	}
	if err := t.sizeBatches(untimed, timed); err != nil {
		return err
	}
	if untimed > 0 && t.room >= dwarfsAnEvent {
		if err := t.touchBuffers(); err != nil {
			return err
		}
	}
	_, err := t.pass(untimed-first-t.leadIn, perBatch)
	return err
}

// sizeBatches makes room for as many of the calls at once as it can. Where that is not all, the lead-in gets at most half.
func (t *timer) sizeBatches(untimed, timed int) error {
	untimed = min(untimed, timedCalls)
	timed = min(max(timed, 1), timedCalls)
	inFlight, err := t.mostInFlight(untimed + timed)
	if err != nil {
		return err
	}
	err = t.reserve(inFlight)
	for inFlight > 1 && isRoomError(err) {
		inFlight /= 2
		err = t.reserve(inFlight)
	}
	t.leadIn = min(untimed, max(inFlight/2, inFlight-timed))
	t.perBatch = inFlight - t.leadIn
	return err
}

// mostInFlight returns how many of the wanted calls may be in flight at once, the same on every rank.
func (t *timer) mostInFlight(wanted int) (int, error) {
	r := t.runner
	anywhere := min(max(timedRoom/t.room, 1), wanted)
	onGPU := min(timedRoomOnGPU/t.room, wanted)
	if onGPU <= anywhere || r.device.Info().Location == ccl.Host {
		return anywhere, nil
	}
	times, err := t.pass(1, perBatch)
	if err != nil {
		return 0, err
	}
	inTime := int(r.timing.TimedBatchTime / max(times[0], 1))
	return r.agree(max(min(onGPU, inTime), anywhere), slices.Min)
}

// touchBuffers makes a batch of calls on whatever the memory holds, since a library may map or register a buffer
// when it first meets it. For smaller calls, the pass with events has done that before the mean is taken.
func (t *timer) touchBuffers() error {
	batch, laps, err := t.nextBatch(0, t.leadIn+t.perBatch, perBatch)
	if err != nil {
		return err
	}
	if _, err := t.runner.timeLaps(laps); err != nil {
		return batch.failed(err)
	}
	return nil
}

// pass makes so many timed calls, in as many batches as that takes. It returns a time for each call, or for each batch.
func (t *timer) pass(calls int, readings granularity) ([]time.Duration, error) {
	var times []time.Duration
	for left := calls; left > 0; left -= t.perBatch {
		more, err := t.timeBatch(min(left, t.perBatch), readings)
		if err != nil {
			return nil, err
		}
		times = append(times, more...)
	}
	return times, nil
}

// timeBatch fills, times and checks one batch. It keeps a wrong result in the timer, and returns no error for it.
func (t *timer) timeBatch(calls int, readings granularity) ([]time.Duration, error) {
	r := t.runner
	batch, laps, err := t.nextBatch(t.leadIn, calls, readings)
	if err != nil {
		return nil, err
	}
	if err := r.memory.fill(r.arena, batch.before); err != nil {
		return nil, batch.failed(err)
	}
	if err := r.lineUp(); err != nil {
		return nil, err
	}
	times, err := r.timeLaps(laps)
	if err != nil {
		return nil, batch.failed(err)
	}
	found, err := r.inspect(r.arena, batch.after)
	if err != nil {
		return nil, batch.failed(err)
	}

	wrongElements, wrong := r.countWrong(batch, found)
	t.wrongElements += wrongElements
	keepFirst(&t.wrong, wrong)
	if t.wrong != nil {
		alarm.Raise(r.rank.Context(), t.wrong)
	}
	return times, nil
}

// nextBatch lays out calls with new data, and prepares the laps that issue them.
func (t *timer) nextBatch(untimed, timed int, readings granularity) (*placedBatch, []lap, error) {
	r := t.runner
	steps := make(Program, untimed+timed)
	for i := range steps {
		t.step.ID++
		steps[i] = t.step
	}
	if err := t.destroyGraphs(); err != nil {
		return nil, nil, err
	}
	batch, err := r.placeRound(steps, dataRound{replay: 1})
	if err != nil {
		return nil, nil, err
	}
	batch.wasInSwitch = r.placer.hasSwitch // a library that is being timed does not log each call

	groups := make([][]ccl.Call, len(batch.calls))
	for i, c := range batch.calls {
		groups[i] = r.appendDeviceCalls(nil, c)
	}
	laps, err := r.prepareLaps(groups, untimed, readings)
	if err == nil && t.step.Mode.has(InGraph) {
		laps, err = t.captureLaps(laps)
	}
	if err != nil {
		return nil, nil, batch.failed(err)
	}
	return batch, laps, nil
}

// lineUp keeps a rank's filling of its buffers out of the others' times.
// It leaves a barrier pending, if the device has one, so that the first call is launched behind it.
func (r *Runner) lineUp() error {
	if err := r.waitForAllRanks(); err != nil {
		return err
	}
	if !r.device.Info().Capabilities.Has(ccl.Barrier) {
		return nil
	}
	return r.device.Enqueue(r.rank.Context(), ccl.Call{Kind: ccl.Barrier, Comm: r.world, Stream: r.rank.Stream()})
}
