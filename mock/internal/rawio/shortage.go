package rawio

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
)

// cures holds what to do about each error by which the host refuses a resource.
var cures = map[unix.Errno]string{
	unix.EMFILE:  `raise the limit on open files ("ulimit -n"), or use fewer ranks`,
	unix.ENFILE:  `raise the system's limit on open files ("sysctl fs.file-max"), or use fewer ranks`,
	unix.ENOMEM:  `free some memory, raise its limits ("ulimit -v", "ulimit -d", "sysctl vm.max_map_count"), or use smaller buffers`,
	unix.ENOBUFS: "free some memory, or use fewer ranks",
	unix.EFBIG:   `raise the limit on a file's size ("ulimit -f"), which also bounds shared memory`,
}

// ExplainShortage returns a [ccl.ErrUnavailable] that adds the cure, if err is the host's refusal of descriptors or memory.
// It returns any other error as it is.
func ExplainShortage(err error) error {
	errno, _ := errors.AsType[unix.Errno](err)
	cure, isShortage := cures[errno]
	if !isShortage {
		return err
	}
	return ccl.Errorf(ccl.ErrUnavailable, "%w: %s", err, cure)
}

// These are what Go's runtime may need beyond a buffer: it takes addresses 64 MiB at a time, and each new thread has a stack.
const (
	addressMargin = 128 << 20
	dataMargin    = 16 << 20
)

// CheckHeapRoom returns the host's error if its limits would not let Go's heap grow by so many bytes.
// The runtime itself would end the process for that.
func CheckHeapRoom(size int) error {
	if err := tryMapping(size+addressMargin, unix.PROT_NONE); err != nil {
		return err
	}
	return tryMapping(size+dataMargin, unix.PROT_READ|unix.PROT_WRITE)
}

func tryMapping(size, protection int) error {
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(size), protection, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return err
	}
	return unix.MunmapPtr(start, uintptr(size))
}
