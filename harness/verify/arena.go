package verify

import (
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// locationFor returns where a batch with that mode has its arena.
func locationFor(mode Mode) ccl.Location {
	switch {
	case mode.has(InLibraryMemory | InWindow):
		return ccl.InLibrary
	case mode.has(InPinnedMemory):
		return ccl.Host
	case mode.has(InManagedMemory):
		return ccl.Managed
	default:
		return ccl.Local
	}
}

// reserveAt makes the arena at least so large on every rank, at the location. Or else every rank gets a [roomError],
// or a [declinedError] if some rank has no such memory. Any other error is this rank's device's or store's.
func (r *Runner) reserveAt(at ccl.Location, size int) error {
	if size <= r.arena.Size && at == r.arenaAt {
		return nil
	}
	if size >= r.tooLarge {
		return &roomError{size: size}
	}
	if err := r.freeArena(); err != nil {
		return err
	}
	arena, err := r.device.Alloc(at, size)
	r.arena = arena
	r.arenaAt = at
	lacksRoom := errors.Is(err, ccl.ErrOutOfMemory)
	if lacksRoom {
		err = nil
	}
	if at != ccl.Local {
		err = r.agreeOnDecline(err, fmt.Sprintf("a rank cannot have %s memory", at))
	}
	if err != nil {
		return errors.Join(err, r.free(&r.arena))
	}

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

// freeArena must be called by every rank.
func (r *Runner) freeArena() error {
	if err := r.deregister(); err != nil {
		return err
	}
	return r.free(&r.arena)
}

// free releases the buffer, if there is one, and leaves none in its place.
func (r *Runner) free(buffer *ccl.Buffer) error {
	held := *buffer
	*buffer = ccl.Buffer{}
	if held.Size == 0 {
		return nil
	}
	return r.device.Free(held)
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
