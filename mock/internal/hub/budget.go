package hub

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostmem"
)

// unasked is how much the mock GPUs may hold before the host is asked whether it has room.
const unasked = 64 << 20

// budget keeps the mock GPUs within the host's memory. What has been taken may not
// have been touched yet, and so not show as used: hence the room is noted beforehand.
type budget struct{ taken, limit int }

func (b *budget) take(size int) error {
	if b.taken+size > unasked {
		room := hostmem.Room()
		if b.taken <= unasked {
			b.limit = room
		}
		if room = min(room, b.limit-b.taken); size > room {
			return ccl.Errorf(ccl.ErrOutOfMemory, "out of host memory for the mock GPUs: %d bytes wanted, %d free", size, max(room, 0))
		}
	}
	b.taken += size
	return nil
}
