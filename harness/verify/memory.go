package verify

import (
	"errors"
	"fmt"
	"hash/crc32"
	"iter"

	"github.com/allcheck/allcheck/harness/ccl"
)

// reserve makes the arena at least so large on every rank, or returns a [ccl.ErrOutOfMemory] on every rank.
func (r *Runner) reserve(size int) error {
	if size <= r.arena.Size {
		return nil
	}
	if size < r.tooLarge {
		if err := r.free(); err != nil {
			return err
		}
		var err error
		if r.arena, err = r.device.Alloc(ccl.Local, size); err != nil && !errors.Is(err, ccl.ErrOutOfMemory) {
			return err
		}
		if lacking, err := r.onAny(err != nil); err != nil || !lacking {
			return err
		}
		r.tooLarge = size
		if err := r.free(); err != nil {
			return err
		}
	}
	return &roomError{size}
}

// roomError is unlike a device's own lack of memory, in that all ranks get it.
type roomError struct{ size int }

func (e *roomError) Error() string {
	return fmt.Sprintf("it needs %d MiB on each rank, which is more than there is room for", (e.size+1<<20-1)>>20)
}

func (*roomError) Unwrap() error { return ccl.ErrOutOfMemory }

func (r *Runner) free() error {
	arena := r.arena
	if r.arena = (ccl.Buffer{}); arena.Size == 0 {
		return nil
	}
	return r.device.Free(arena)
}

// chunks yields the chunk for each part of so many bytes, with that part's offset.
func (r *Runner) chunks(size int) iter.Seq2[int, []byte] {
	if needed := min(size, chunkSize); len(r.chunk) < needed {
		r.chunk = make([]byte, min(2*needed, chunkSize))
	}
	return func(yield func(int, []byte) bool) {
		for start := 0; start < size && yield(start, r.chunk[:min(len(r.chunk), size-start)]); {
			start += len(r.chunk)
		}
	}
}

func (r *Runner) writeTo(buffer ccl.Buffer, content image) error {
	for start, chunk := range r.chunks(content.size()) {
		content.render(chunk, start)
		if err := r.device.Write(buffer.Slice(start, len(chunk)), chunk); err != nil {
			return err
		}
	}
	return nil
}

// reading is what the memory held after a batch.
type reading struct {
	damage map[*region]*damage
	// digests are of the outputs of the calls that round, and of those that a switch may have made.
	digests map[*placed]uint32
}

var digestTable = crc32.MakeTable(crc32.IEEE)

func (r *Runner) readFrom(buffer ccl.Buffer, want image) (reading, error) {
	found := reading{map[*region]*damage{}, map[*placed]uint32{}}
	for start, chunk := range r.chunks(want.size()) {
		if err := r.device.Read(buffer.Slice(start, len(chunk)), chunk); err != nil {
			return reading{}, err
		}
		want.compare(chunk, start, found.damage)
		for p := range want.within(start, start+len(chunk)) {
			if c := p.region.call; c != nil && p.region.role == output && (c.rounds() || r.hasSwitch && c.suitsSwitch()) {
				found.digests[c] = crc32.Update(found.digests[c], digestTable, chunk[p.start-start:p.end-start])
			}
		}
	}
	return found, nil
}
