package input

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/timing"
)

// source is a file that has been opened not to block.
type source struct {
	descriptor int
	isPipe     bool
	timing     timing.Input
	// hasGiven means that some bytes have come.
	hasGiven bool
}

// readAll reads to the end. It keeps the bytes in chunks, so that an endless file costs no more than maxSize before it is refused.
func (s *source) readAll(ctx context.Context, expected, maxSize int) ([]byte, error) {
	const chunkSize = 256 << 10
	var full [][]byte
	chunk := make([]byte, 0, expected+chunkSize)
	for size := 0; size <= maxSize; {
		if len(chunk) == cap(chunk) {
			full = append(full, chunk)
			chunk = make([]byte, 0, chunkSize)
		}
		n, err := s.read(ctx, chunk[len(chunk):cap(chunk)])
		switch {
		case err != nil:
			return nil, err
		case n == 0 && full == nil:
			return chunk, nil
		case n == 0:
			return slices.Concat(append(full, chunk)...), nil
		}
		chunk = chunk[:len(chunk)+n]
		size += n
	}
	return nil, ErrTooLarge
}

// read waits for some bytes, and returns 0 at the end of the file.
func (s *source) read(ctx context.Context, into []byte) (int, error) {
	var clock awake.Clock
	for began := clock.Now(); clock.Since(began) < s.timing.Silence; {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		isReady := s.await()
		// A pipe whose writer left before it was opened never says that it is at its end.
		if !isReady && (!s.isPipe || !s.hasGiven) {
			continue
		}
		n, err := syscall.Read(s.descriptor, into)
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) {
			time.Sleep(s.timing.Poll) // not every system can poll a device
			continue
		}
		s.hasGiven = s.hasGiven || n > 0
		return n, err
	}
	return 0, fmt.Errorf("nothing was written to it for %s", s.timing.Silence)
}

// await waits briefly for bytes or the end. Unlike a read, it can tell a named pipe that has yet to have a writer from one that has ended.
func (s *source) await() (isReady bool) {
	wanted := []unix.PollFd{{Fd: int32(s.descriptor), Events: unix.POLLIN}}
	ready, _ := unix.Poll(wanted, int(s.timing.Poll.Milliseconds())) // after a signal, it is asked again
	return ready > 0
}
