package proc

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Image is what a process had mapped at one moment. It tells whose code the process's threads run, by reading its memory.
// That takes the right to trace the process, and a 64-bit glibc. Without those, it knows of no code.
type Image struct {
	pid      int
	mappings []*procfs.ProcMap
}

// ImageOf looks at the process now.
func ImageOf(pid int) Image {
	process, err := lookUp(pid)
	if err != nil {
		return Image{}
	}
	mappings, _ := process.ProcMaps()
	return Image{pid: pid, mappings: mappings}
}

// HasFile reports whether a file is mapped whose base name has the prefix.
func (image Image) HasFile(prefix string) bool {
	return slices.ContainsFunc(image.mappings, func(m *procfs.ProcMap) bool { return strings.HasPrefix(filepath.Base(m.Pathname), prefix) })
}

// Starters returns the base names of the files whose code the thread may have been started with: that of its start routine, and
// at times others. It returns none for the main thread, or if it cannot tell.
func (image Image) Starters(t Thread) []string {
	// The kernel knows where glibc keeps a thread's list of robust mutexes. The start routine is some 900 bytes further on
	// in the same struct, at a place that depends on the release, and the rest of that seldom points at code.
	const reach = 1280
	var list, size uintptr
	_, _, errno := unix.Syscall(unix.SYS_GET_ROBUST_LIST, uintptr(t.ID), uintptr(unsafe.Pointer(&list)), uintptr(unsafe.Pointer(&size)))
	if errno != 0 || t.ID == t.PID {
		return nil
	}
	return image.codeNamedAt(list, reach)
}

// Callers returns the base names of the files whose code may have called the C library function in which the thread is asleep.
// It takes any address of code near the top of the stack for a caller. It returns none if it cannot tell.
func (image Image) Callers(t Thread) []string {
	const reach = 1024
	call := t.fields("syscall")
	if len(call) <= stackPointerField {
		return nil
	}
	return image.codeNamedAt(hexadecimal(call[stackPointerField]), reach)
}

// WaitsWithinProcess reports whether the thread is asleep on a lock that no other process can reach.
func (image Image) WaitsWithinProcess(t Thread) bool {
	const privateFlag = 128 // FUTEX_PRIVATE_FLAG
	call := t.fields("syscall")
	if len(call) <= stackPointerField || call[0] != strconv.Itoa(unix.SYS_FUTEX) {
		return false
	}
	address, operation := hexadecimal(call[1]), hexadecimal(call[2])
	mapping := image.mappingAt(address)
	return operation&privateFlag != 0 || mapping != nil && mapping.Perms.Private
}

// stackPointerField is its place in /proc/PID/task/TID/syscall, after the call's number and six arguments.
const stackPointerField = 7

func hexadecimal(text string) uintptr {
	number, _ := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	return uintptr(number)
}

// codeNamedAt returns the files of the code that any word points at, within so many bytes from the address.
func (image Image) codeNamedAt(address uintptr, size int) []string {
	const wordSize = 8
	memory, err := os.Open(fmt.Sprintf("%s/%d/mem", procfs.DefaultMountPoint, image.pid))
	if err != nil {
		return nil
	}
	defer memory.Close()
	content := make([]byte, size)
	read, _ := memory.ReadAt(content, int64(address)) // the mapping may end sooner
	var files []string
	for word := range slices.Chunk(content[:read-read%wordSize], wordSize) {
		mapping := image.mappingAt(uintptr(binary.NativeEndian.Uint64(word)))
		if mapping != nil && mapping.Perms.Execute {
			files = append(files, filepath.Base(mapping.Pathname))
		}
	}
	return files
}

func (image Image) mappingAt(address uintptr) *procfs.ProcMap {
	i := sort.Search(len(image.mappings), func(i int) bool { return image.mappings[i].EndAddr > address })
	if i == len(image.mappings) || image.mappings[i].StartAddr > address {
		return nil
	}
	return image.mappings[i]
}
