package hub

import (
	"net"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// linger waits a moment for a message without telling Go's scheduler. To park a thread,
// and above all a rank's locked one, and wake it again costs more than most requests do.
func linger(conn *net.UnixConn, moment time.Duration) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { // the read that follows says if the socket is closed
		readable, limit := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}, unix.NsecToTimespec(moment.Nanoseconds())
		_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&readable)), 1, uintptr(unsafe.Pointer(&limit)), 0, 0, 0)
	})
}

// populate maps a buffer's pages at once, which is far quicker than a fault for each.
const populate = unix.MAP_POPULATE
