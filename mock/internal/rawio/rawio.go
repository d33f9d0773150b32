// Package rawio is the system calls that the hub and its Go clients share: on a non-blocking Unix socket, and on shared memory.
//
// On Linux, all on a socket but [Await] bypass Go's scheduler. An ordinary system call wakes the runtime's monitor thread, which then
// polls every 20 µs; and to park a goroutine and wake it again, above all a rank's locked one, costs more than most requests do.
package rawio

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"
)

// NoDescriptor stands for none.
const NoDescriptor = -1

// ErrWouldBlock means that the socket has nothing to read, or no room to write.
var ErrWouldBlock error = unix.EAGAIN

// Receive reads what has arrived on the socket, and returns any descriptor that came with it, which the caller must close.
// It does not wait. The error is [io.EOF] if the other side has closed. data must not be empty.
func Receive(socket int, data []byte) (n, descriptor int, err error) {
	n, descriptor, err = receive(socket, data)
	for errors.Is(err, unix.EINTR) {
		n, descriptor, err = receive(socket, data)
	}
	if err == nil && n == 0 {
		err = io.EOF
	}
	return max(n, 0), descriptor, err
}

// Send writes as much as the socket has room for, without waiting. It is no error if that is nothing.
func Send(socket int, data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	n, err := send(socket, data)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return 0, nil
	}
	return max(n, 0), err
}

// descriptorIn returns the first descriptor of a socket's control message, or NoDescriptor.
func descriptorIn(control []byte) int {
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil || len(messages) == 0 {
		return NoDescriptor
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(descriptors) == 0 {
		return NoDescriptor
	}
	for _, extra := range descriptors[1:] {
		_ = unix.Close(extra)
	}
	return descriptors[0]
}
