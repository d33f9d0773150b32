package verify

import (
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// reserve makes the arena at least so large on every rank, or returns a [roomError] on every rank.
// Any other error is this rank's device's or store's.
func (r *Runner) reserve(size int) error {
	if size <= r.arena.Size {
		return nil
	}
	if size >= r.tooLarge {
		return &roomError{size: size}
	}
	if err := r.freeArena(); err != nil {
		return err
	}
	arena, err := r.device.Alloc(ccl.Local, size)
	lacksRoom := errors.Is(err, ccl.ErrOutOfMemory)
	if err != nil && !lacksRoom {
		return err
	}
	r.arena = arena
	anyLacksRoom, err := r.holdsOnAnyRank(lacksRoom)
	if err != nil || !anyLacksRoom {
		return err
	}
	r.tooLarge = size
	if err := r.freeArena(); err != nil {
		return err
	}
	return &roomError{size: size}
}

func (r *Runner) freeArena() error {
	arena := r.arena
	r.arena = ccl.Buffer{}
	if arena.Size == 0 {
		return nil
	}
	return r.device.Free(arena)
}

// roomError is a [ccl.ErrOutOfMemory] that all ranks get, so that they are still in step after it.
type roomError struct{ size int }

func (e *roomError) Error() string {
	const mebibyte = 1 << 20
	return fmt.Sprintf("it needs %d MiB on each rank, which is more than there is room for", (e.size+mebibyte-1)/mebibyte)
}

func (*roomError) Unwrap() error { return ccl.ErrOutOfMemory }

func isRoomError(err error) bool {
	_, is := errors.AsType[*roomError](err)
	return is
}
