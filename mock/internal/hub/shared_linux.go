package hub

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// mapShared backs the allocation with a file that has no name, and so cannot be left behind.
// It stays mapped while anything refers to the allocation, since a pending copy may outlive its client.
func (a *allocation) mapShared(size int) (*os.File, error) {
	fd, err := unix.MemfdCreate("allcheck-mock", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "device memory")
	if err = file.Truncate(int64(size)); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK) // shrinking it would fault the hub
	}
	if err == nil {
		a.data, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, sharing(int64(size)))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	runtime.AddCleanup(a, func(data []byte) { _ = unix.Munmap(data) }, a.data)
	return file, nil
}

// dropPages gives the memory back now, rather than at the next collection.
func dropPages(data []byte) { _ = unix.Madvise(data, unix.MADV_REMOVE) }
