package rawio

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Event is what a socket is awaited for.
type Event int16

// The events. A socket whose other side has closed has both.
const (
	Readable Event = unix.POLLIN
	Writable Event = unix.POLLOUT
)

// Await parks the goroutine until the socket has the event. At the limit the error is [os.ErrDeadlineExceeded].
//
// It is for long waits, and lends the socket to Go's poller for this wait alone. A blocking system call would
// keep the runtime's monitor thread polling for its first 10 ms, which adds up where many ranks share a core.
func Await(socket int, event Event, limit time.Duration) error {
	duplicate, err := unix.FcntlInt(uintptr(socket), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return awaitInKernel(socket, event, limit)
	}
	file := os.NewFile(uintptr(duplicate), "socket")
	defer file.Close()
	if err := file.SetDeadline(time.Now().Add(limit)); err != nil {
		return err
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	hasEvent := func(descriptor uintptr) bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: int16(event)}}, 0)
		return ready != 0 // after an interruption the caller tries the socket, and comes back if it must
	}
	if event == Writable {
		return raw.Write(hasEvent)
	}
	return raw.Read(hasEvent)
}

// awaitInKernel is [Await] for a process that has no descriptor to spare.
func awaitInKernel(socket int, event Event, limit time.Duration) error {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: int16(event)}}, int(limit.Milliseconds())+1)
	if ready == 0 {
		return os.ErrDeadlineExceeded
	}
	return nil
}
