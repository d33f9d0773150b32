//go:build linux && cgo

package cuda

/*
#cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "calls.h"
*/
import "C"

import (
	"errors"
	"iter"
	"path/filepath"
	"unsafe"
)

// symbolTable has the name of the symbol for each slot of calls.h.
type symbolTable = [C.end_of_hip]*C.char

// slotRange is the slots from first up to end, and the table that names their symbols.
type slotRange struct {
	symbols    *symbolTable
	first, end int
}

// The slots that each library fills. CUDA and HIP each have their own names for the functions that both have.
var (
	ncclSlots = []slotRange{{symbols: &C.ac_symbols, first: 0, end: C.end_of_nccl}}
	cudaSlots = []slotRange{
		{symbols: &C.ac_symbols, first: C.end_of_nccl + 1, end: C.end_of_gpu},
		{symbols: &C.ac_symbols, first: C.end_of_gpu + 1, end: C.end_of_cuda},
	}
	hipSlots = []slotRange{
		{symbols: &C.ac_hip_symbols, first: C.end_of_nccl + 1, end: C.end_of_gpu},
		{symbols: &C.ac_hip_symbols, first: C.end_of_cuda + 1, end: C.end_of_hip},
	}
)

// has reports whether the loaded libraries have the slot's function.
func has(slot int) bool { return C.ac_slots[slot] != nil }

// sharedObject is a library that dlopen has loaded. It is never closed.
type sharedObject struct{ handle unsafe.Pointer }

// openSharedObject takes a path, or a name for the loader to search for. Its error is the loader's.
func openSharedObject(file string) (sharedObject, error) {
	name := C.CString(file)
	defer C.free(unsafe.Pointer(name))
	var reason *C.char
	handle := C.ac_open(name, &reason)
	if handle == nil {
		defer C.free(unsafe.Pointer(reason))
		return sharedObject{}, errors.New(C.GoString(reason))
	}
	return sharedObject{handle: handle}, nil
}

// openFirst opens the first of the candidates that loads. There must be one, and those that are paths must exist.
// Its error is that of a file which exists but does not load, if there is one.
func openFirst(candidates iter.Seq[string]) (sharedObject, error) {
	var failure error
	for candidate := range candidates {
		object, err := openSharedObject(candidate)
		if err == nil {
			return object, nil
		}
		if failure == nil || filepath.IsAbs(candidate) {
			failure = err
		}
	}
	return sharedObject{}, failure
}

// fillSlots looks up the function of each slot, and returns the required symbols that are missing.
func (o sharedObject) fillSlots(ranges []slotRange) (missing []string) {
	for _, slots := range ranges {
		for slot := slots.first; slot < slots.end; slot++ {
			C.ac_slots[slot] = C.dlsym(o.handle, slots.symbols[slot])
			if !has(slot) && !isOptional(slot) {
				missing = append(missing, C.GoString(slots.symbols[slot]))
			}
		}
	}
	return missing
}

// lookUp returns nil if there is no such symbol.
func (o sharedObject) lookUp(symbol string) unsafe.Pointer {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return C.dlsym(o.handle, name)
}

// lacking returns those of the symbols that the library does not have.
func (o sharedObject) lacking(symbols ...string) (missing []string) {
	for _, symbol := range symbols {
		if o.lookUp(symbol) == nil {
			missing = append(missing, symbol)
		}
	}
	return missing
}

// fileOf returns the real path of the file that has the slot's function.
func fileOf(slot int) string {
	path := C.GoString(C.ac_file_of(C.ac_slots[slot]))
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
