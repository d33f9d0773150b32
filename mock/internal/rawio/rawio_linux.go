package rawio

import (
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	mapPopulate = unix.MAP_POPULATE
	canSpin     = true
)

// yield lets another thread have the core, if one wants it.
func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// Linger waits up to the limit for the socket to become readable, and reports whether it has. It keeps the goroutine's
// processor meanwhile, so the limit must be short. It may return early, and on other systems it does not wait at all.
func Linger(socket int, limit time.Duration) bool {
	wanted := unix.PollFd{Fd: int32(socket), Events: unix.POLLIN}
	timeout := unix.NsecToTimespec(limit.Nanoseconds())
	ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&wanted)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
	return errno == 0 && ready == 1
}

func receive(socket int, data []byte) (n, descriptor int, err error) {
	var control struct {
		header unix.Cmsghdr
		room   [8]byte
	}
	part := unix.Iovec{Base: &data[0]}
	part.SetLen(len(data))
	message := unix.Msghdr{Iov: &part, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&control))}
	message.SetControllen(int(unsafe.Sizeof(control)))
	received, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(socket), uintptr(unsafe.Pointer(&message)), unix.MSG_CMSG_CLOEXEC)
	if errno != 0 {
		return 0, NoDescriptor, errno
	}
	if message.Controllen == 0 {
		return int(received), NoDescriptor, nil
	}
	// The copy keeps control on the stack.
	return int(received), descriptorIn(slices.Clone(unsafe.Slice((*byte)(unsafe.Pointer(&control)), message.Controllen))), nil
}

func send(socket int, data []byte) (int, error) {
	sent, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(socket), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(sent), nil
}

// NewSharedFile returns a file of that size in memory. It has no name, and so cannot be left behind,
// and it cannot be shrunk, which would fault whoever has it mapped. Other systems have no such file.
func NewSharedFile(size int) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("allcheck-mock", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	err = unix.Ftruncate(descriptor, int64(size))
	if err == nil {
		_, err = unix.FcntlInt(uintptr(descriptor), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	}
	if err != nil {
		_ = unix.Close(descriptor)
		return nil, err
	}
	if size <= EagerUpTo {
		useHugePages(descriptor, size)
	}
	return os.NewFile(uintptr(descriptor), "device memory"), nil
}

// useHugePages puts as much of a new file in huge pages as fills them. They are several times quicker to get, map and
// return, and quicker to copy too. It does nothing before Linux 6.1, or where the system forbids it or has none.
func useHugePages(descriptor, size int) {
	size -= size % hugePageSize
	if size == 0 {
		return
	}
	mapping, err := mapShared(descriptor, size, 0)
	if err != nil {
		return
	}
	defer Unmap(mapping)
	for start := 0; start < size; start += hugePageSize {
		mapping[start] = 0 // the kernel passes over a range that has no page yet
	}
	_ = unix.Madvise(mapping, unix.MADV_COLLAPSE) // ordinary pages serve too
}

// DropPages gives the pages of a mapped [NewSharedFile] back to the system, though another process may still have it mapped.
func DropPages(mapping []byte) {
	_ = unix.Madvise(mapping, unix.MADV_REMOVE) // at worst they go with the last mapping
}
