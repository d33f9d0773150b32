package verify

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Timing is how long one rank's calls took: by the device's events where it has them, and otherwise by the host's clock.
type Timing struct {
	// Mean is that of calls made back to back, and Each the times of calls with a clock reading between them.
	Mean time.Duration
	Each []time.Duration
	// Wrong counts the elements that were wrong after any of the calls.
	Wrong int
}

const (
	// Each timed call has buffers and data of its own, so that all can be checked. These bound how many are in flight at once.
	timedRoom  = 256 << 20
	timedBatch = 256
	// A GPU is given more room, enough for the usual 20 calls of 256 MiB. A rank shows no progress while it waits
	// for a batch, so that room is taken only for as many calls as last about timedBatchTime.
	timedRoomOnGPU = 16 << 30
	timedBatchTime = time.Second
	// From this size, an event after each call adds too little for the mean to need a pass without them.
	dwarfsAnEvent = 32 << 20
)

// Time times so many calls of the step, issued back to back behind warmUp others. Filling and checking lie outside the
// timed spans. Its errors are those of [Runner.Run]; with an [ErrWrong], the timing is still whole.
func (r *Runner) Time(s Step, warmUp, calls int) (Timing, error) {
	s.Comm, s.Stream = World, 0
	room := Program{s}.room(r.world.Size)
	t := timer{runner: r, step: s, batch: 1}
	if err := t.prepare(room); err != nil {
		return Timing{}, err
	}
	// The library allocates its own buffers in its first call, and must do so before the batch takes what memory is left.
	_, err := t.pass(min(warmUp, 1), false)
	if err == nil {
		err = t.widen(room, warmUp, calls)
	}
	if err == nil && warmUp > 0 && room >= dwarfsAnEvent {
		err = t.touchBuffers()
	}
	if err == nil && warmUp > 1+t.leadIn {
		_, err = t.pass(warmUp-1-t.leadIn, false)
	}
	var each, whole []time.Duration
	if err == nil {
		each, err = t.pass(calls, true)
	}
	if whole = each; err == nil && room < dwarfsAnEvent {
		whole, err = t.pass(calls, false)
	}
	if err != nil {
		return Timing{}, errors.Join(t.wrong, err)
	}
	return Timing{Mean: mean(whole, calls), Each: each, Wrong: t.wrongElements}, t.wrong
}

// prepare makes room for one call, or says why the step cannot be timed.
func (t *timer) prepare(room int) error {
	r := t.runner
	if err := (Program{t.step}).judgeable(r.world.Size); err != nil {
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
	return r.reserve(room)
}

// widen makes room for as many of the calls at once as it can. Where that is not all, the warm-up gets at most half.
func (t *timer) widen(room, warmUp, calls int) error {
	r := t.runner
	warmUp, calls = min(warmUp, timedBatch), min(max(calls, 1), timedBatch)
	slots, err := t.slotsFor(room, warmUp+calls)
	if err != nil {
		return err
	}
	err = r.reserve(slots * room)
	for slots > 1 && isRoomError(err) {
		slots /= 2
		err = r.reserve(slots * room)
	}
	t.leadIn = min(warmUp, max(slots/2, slots-calls))
	t.batch = slots - t.leadIn
	return err
}

// slotsFor returns how many of the wanted calls may be in flight at once, the same on every rank.
func (t *timer) slotsFor(room, wanted int) (int, error) {
	least, most := min(max(timedRoom/room, 1), wanted), min(timedRoomOnGPU/room, wanted)
	if most <= least || t.runner.device.Info().Location == ccl.Host {
		return least, nil
	}
	spans, err := t.pass(1, false)
	if err != nil {
		return 0, err
	}
	inTime := int(timedBatchTime / max(spans[0], 1))
	return t.runner.agree(max(min(most, inTime), least), slices.Min)
}

func mean(spans []time.Duration, calls int) (total time.Duration) {
	for _, span := range spans {
		total += span
	}
	return total / time.Duration(max(calls, 1))
}

type timer struct {
	runner *Runner
	step   Step
	// A batch of timed calls comes right behind leadIn others, since the machine has been idle while the buffers were filled.
	batch, leadIn int
	wrong         error
	wrongElements int
}

// touchBuffers makes a batch of calls on whatever the memory holds, since a library may map or register a buffer
// when it first meets it. For smaller calls, the pass with events has done that before the mean is taken.
func (t *timer) touchBuffers() error {
	r := t.runner
	l, groups, err := t.nextBatch(t.leadIn + t.batch)
	if err != nil {
		return err
	}
	runs, err := r.prepareRuns(groups, 0, false)
	if err != nil {
		return l.failed(err)
	}
	if _, err := r.clock(runs); err != nil {
		return l.failed(err)
	}
	return nil
}

// nextBatch lays out so many calls with new data, and returns the group that each is made as.
func (t *timer) nextBatch(calls int) (*layout, [][]ccl.Call, error) {
	r, steps := t.runner, make(Program, calls)
	for i := range steps {
		t.step.ID++
		steps[i] = t.step
	}
	l, err := r.layOut(steps)
	if err != nil {
		return nil, nil, err
	}
	l.inSwitch = r.hasSwitch // a library that is being timed does not log each call
	groups := make([][]ccl.Call, len(l.calls))
	for i, c := range l.calls {
		groups[i] = r.appendCalls(nil, c)
	}
	return l, groups, nil
}

// pass returns a time for each call, or for each batch of them.
func (t *timer) pass(calls int, each bool) (spans []time.Duration, err error) {
	r := t.runner
	for ; calls > 0; calls -= t.batch {
		l, groups, err := t.nextBatch(t.leadIn + min(calls, t.batch))
		if err != nil {
			return nil, err
		}
		runs, err := r.prepareRuns(groups, t.leadIn, each)
		if err != nil {
			return nil, l.failed(err)
		}
		if err := cmp.Or(r.writeTo(r.arena, l.before), r.lineUp()); err != nil {
			return nil, err
		}
		more, err := r.clock(runs)
		if err != nil {
			return nil, l.failed(err)
		}
		found, err := r.readFrom(r.arena, l.after)
		if err != nil {
			return nil, err
		}
		spans, t.wrong = append(spans, more...), cmp.Or(t.wrong, r.judge(l, found.damage))
		for _, d := range found.damage {
			t.wrongElements += d.count
		}
	}
	return spans, nil
}

// lineUp keeps a rank's filling of its buffers out of the others' times. A barrier is left pending, so that the first call is launched behind it.
func (r *Runner) lineUp() error {
	if _, err := r.onAny(false); err != nil || !r.device.Info().Capabilities.Has(ccl.Barrier) {
		return err
	}
	return r.device.Enqueue(r.rank.Context(), ccl.Call{Kind: ccl.Barrier, Comm: r.world, Stream: r.rank.Stream()})
}

// TimeCopy times copies of so many bytes between two locations, each to a place of its own, and checks them. Only this rank takes part.
func (r *Runner) TimeCopy(from, to ccl.Location, size, calls int) (timing Timing, err error) {
	content := newMoved(ccl.Uint8, Exact, r.world.Size, mix(r.seed, size)).inputs(r.world.Rank, 0, size)
	var before, after image
	whole, poison := &region{size: size * calls}, content.poison()
	for i := range calls {
		before, after = append(before, piece{i * size, (i + 1) * size, poison, 0, whole}), append(after, piece{i * size, (i + 1) * size, content, 0, whole})
	}
	var buffers [2]ccl.Buffer
	for i, content := range []image{after[:1], before} {
		if buffers[i], err = r.device.Alloc([]ccl.Location{from, to}[i], content.size()); err != nil {
			return Timing{}, err
		}
		defer func() { err = cmp.Or(err, r.device.Free(buffers[i])) }()
		if err = r.writeTo(buffers[i], content); err != nil {
			return Timing{}, err
		}
	}
	groups := make([][]ccl.Call, calls)
	for i := range groups {
		groups[i] = []ccl.Call{{Kind: ccl.Copy, Stream: r.rank.Stream(), Send: buffers[0], Recv: buffers[1].Slice(i*size, size), Count: size, DType: ccl.Uint8}}
	}
	runs, err := r.prepareRuns(groups, 0, true)
	if err != nil {
		return Timing{}, err
	}
	if timing.Each, err = r.clock(runs); err != nil {
		return Timing{}, err
	}
	timing.Mean = mean(timing.Each, calls)
	found, err := r.readFrom(buffers[1], after)
	if d := found.damage[whole]; d != nil {
		timing.Wrong, err = d.count, ccl.Errorf(ErrWrong, "%d copies of %d bytes from %s to %s: %s", calls, size, from, to, d.describe(whole.size, "bytes wrong", d.inBits()))
	}
	return timing, err
}
