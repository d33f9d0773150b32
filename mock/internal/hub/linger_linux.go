package hub

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// linger waits a moment for a reply without telling Go's scheduler. A rank's thread is locked,
// so to park it and wake it again would cost several times as much as most requests do.
func linger(fd uintptr) {
	readable, moment := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}, unix.NsecToTimespec(2e6)
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&readable)), 1, uintptr(unsafe.Pointer(&moment)), 0, 0, 0)
}

// populate maps a buffer's pages at once, which is far quicker than a fault for each.
const populate = unix.MAP_POPULATE
