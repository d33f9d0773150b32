package verify

import (
	"fmt"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// TimeCopy times copies of so many bytes between two locations, each to a place of its own, and checks them.
// Only this rank takes part. With an [ErrWrong], the timing is still whole.
func (r *Runner) TimeCopy(from, to ccl.Location, size, calls int) (result Timing, err error) {
	seed := oracle.Mix(r.placer.seed, size)
	content := oracle.NewMoved(ccl.Uint8, oracle.Exact, r.world.Size, seed).Inputs(r.world.Rank, 0, size)
	allCopies := &region{role: output, size: size * calls}

	source, err := r.device.Alloc(from, size)
	if err != nil {
		return Timing{}, err
	}
	defer func() { keepFirst(&err, r.device.Free(source)) }()
	if err := r.memory.fill(source, imageOf(&region{role: input, size: size}, content)); err != nil {
		return Timing{}, err
	}

	target, err := r.device.Alloc(to, allCopies.size)
	if err != nil {
		return Timing{}, err
	}
	defer func() { keepFirst(&err, r.device.Free(target)) }()
	if err := r.memory.fill(target, repeated(content.Poison(), size, calls, allCopies)); err != nil {
		return Timing{}, err
	}

	times, err := r.timeCopies(source, target, calls)
	if err != nil {
		return Timing{}, err
	}
	result = Timing{Mean: mean(times, calls), Each: times}
	found, err := r.inspect(target, repeated(content, size, calls, allCopies))
	if err != nil || found.wrong == 0 && !found.isUnconfirmed() {
		return result, err
	}
	result.Wrong = found.wrong
	what := fmt.Sprintf("%d copies of %d bytes from %s to %s", calls, size, from, to)
	if found.isUnconfirmed() {
		return result, ccl.Errorf(ErrWrong, "%s: %s", what, found.describeUnconfirmed())
	}
	d := found.damage[allCopies]
	return result, ccl.Errorf(ErrWrong, "%s: %s", what, d.describe(allCopies.size, "bytes wrong", d.bitPattern()))
}

// repeated returns an image of the region that holds the first size bytes of the tile so many times.
func repeated(content *oracle.Tile, size, times int, where *region) image {
	copies := make(image, times)
	for i := range copies {
		copies[i] = piece{start: i * size, end: (i + 1) * size, tile: content, region: where}
	}
	return copies
}

// timeCopies copies the source to so many places in the target, one after another, and returns the time of each copy.
func (r *Runner) timeCopies(source, target ccl.Buffer, calls int) ([]time.Duration, error) {
	groups := make([][]ccl.Call, calls)
	for i := range groups {
		groups[i] = []ccl.Call{{
			Kind:   ccl.Copy,
			Stream: r.rank.Stream(),
			Send:   source,
			Recv:   target.Slice(i*source.Size, source.Size),
			Count:  source.Size,
			DType:  ccl.Uint8,
		}}
	}
	laps, err := r.prepareLaps(groups, 0, perCall)
	if err != nil {
		return nil, err
	}
	return r.timeLaps(laps)
}
