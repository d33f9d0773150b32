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
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

// NCCL numbers its releases as major x 10000 + minor x 100 + patch, and with 1000 for the major up to 2.8.
const (
	oldestVersion = 21800
	fp8Version    = 22400
)

// optional are the slots that a library may lack. Each has a fallback, or gates a capability.
var optional = []int{
	C.slot_ncclGetLastError, C.slot_ncclCommInitRankConfig, C.slot_ncclCommSplit, C.slot_ncclCommFinalize,
	C.slot_ncclAlltoAll, C.slot_ncclGather, C.slot_ncclScatter,
}

func has(slot int) bool { return C.ac_slots[slot] != nil }

// library is the loaded collective library.
type library struct {
	name, path string
	version    int
}

func (l library) String() string {
	return fmt.Sprintf("%s %s from %s", l.name, releaseName(l.version), l.path)
}

// releaseName turns 22203 into "2.22.3".
func releaseName(version int) string {
	major := 10000
	if version < major {
		major = 1000
	}
	return fmt.Sprintf("%d.%d.%d", version/major, version%major/100, version%100)
}

// loaded is what this process has put in the table.
var loaded struct {
	sync.Mutex
	backend string
	library library
}

// load fills the table, once. It tries both libraries, so that one message names all that is wrong.
func (p platform) load(settings ccl.Settings) (library, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.backend == p.backend {
		return loaded.library, nil
	}
	if loaded.backend != "" {
		return library{}, unavailable("this process has loaded %s, and cannot use %s too", loaded.backend, p.backend)
	}
	clear(C.ac_slots[:])
	runtimeErr := p.loadRuntime()
	if runtimeErr != nil && settings["backends"] == "auto" && settings["nccl.library"] == "" {
		return library{}, runtimeErr // most machines have no GPU, and the search would slow every run on them
	}
	l, err := p.loadLibrary(settings)
	if err = errors.Join(runtimeErr, err); err == nil {
		loaded.backend, loaded.library = p.backend, l
	}
	return l, err
}

func (p platform) loadRuntime() error {
	candidates := slices.Clone(p.runtimeFiles)
	if p.isHIP { // CUDA's folders hold only a stub of its driver
		for _, name := range p.runtimeFiles {
			candidates = slices.AppendSeq(candidates, p.installedFiles(name))
		}
	}
	handle, err := openFirst(slices.Values(candidates))
	if err != nil {
		return unavailable("no %s driver (%w): %s", p.runtime, err, p.installRuntime)
	}
	symbols, first, end := &C.ac_symbols, C.end_of_gpu+1, C.end_of_cuda
	if p.isHIP {
		symbols, first, end = &C.ac_hip_symbols, C.end_of_cuda+1, C.end_of_hip
	}
	missing := slices.Concat(bind(handle, symbols, C.end_of_nccl+1, C.end_of_gpu), bind(handle, symbols, first, end))
	if len(missing) > 0 {
		return unavailable("the %s driver lacks %s: update it", p.runtime, strings.Join(missing, ", "))
	}
	switch result, file := C.call_init(0), fileOf(C.slot_init); result {
	case 0:
		return nil
	case C.AC_STUB_LIBRARY:
		return unavailable("%s is a stub, which is only for linking: take its folder off LD_LIBRARY_PATH, and %s", file, p.installRuntime)
	case C.AC_NO_DEVICE:
		return unavailable("the %s driver finds no GPU%s", p.runtime, p.visibility())
	default:
		return unavailable("%s does not start: %w", file, gpuError("init", result))
	}
}

// visibility names a setting that hides GPUs, if there is one.
func (p platform) visibility() string {
	for _, variable := range []string{p.runtime + "_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"} {
		if value, isSet := os.LookupEnv(variable); isSet {
			return fmt.Sprintf(" (%s is %q)", variable, value)
		}
	}
	return ""
}

func (p platform) loadLibrary(settings ccl.Settings) (library, error) {
	named := settings["nccl.library"]
	candidates := p.libraryCandidates(settings)
	if named != "" {
		candidates = slices.Values([]string{named})
	}
	handle, err := openFirst(candidates)
	if err != nil && named != "" {
		return library{}, unavailable("nccl.library cannot be loaded: %w", err)
	}
	if err != nil {
		return library{}, unavailable("no %s on the loader's path, in %s's folders or in PyTorch's wheel (%w): %s", p.library, p.runtime, err, p.installLibrary)
	}
	missing := bind(handle, &C.ac_symbols, 0, C.end_of_nccl)
	if !has(C.slot_ncclAlltoAll) {
		C.ac_slots[C.slot_ncclAlltoAll] = lookUp(handle, "ncclAllToAll") // RCCL's spelling
	}
	l := library{name: p.library, path: named}
	if has(C.slot_ncclGetVersion) {
		l.path = fileOf(C.slot_ncclGetVersion)
	}
	if len(missing) > 0 {
		return library{}, unavailable("%s is not a library with NCCL's ABI: it lacks %s", cmp.Or(named, l.path, p.file), strings.Join(missing, ", "))
	}
	var version C.int
	if result := C.call_ncclGetVersion(&version); result != 0 {
		return library{}, unavailable("%s: %w", l.path, resultError("ncclGetVersion", result))
	}
	if l.version = int(version); l.version < oldestVersion {
		return library{}, unavailable("%s is too old: 2.18 is the first release that allcheck supports", l)
	}
	return l, nil
}

// openFirst's error is that of a file which exists but does not load, if there is one.
func openFirst(candidates iter.Seq[string]) (unsafe.Pointer, error) {
	var failure error
	for candidate := range candidates {
		name, reason := C.CString(candidate), (*C.char)(nil)
		handle := C.ac_open(name, &reason)
		C.free(unsafe.Pointer(name))
		if handle != nil {
			return handle, nil
		}
		if failure == nil || filepath.IsAbs(candidate) {
			failure = errors.New(C.GoString(reason))
		}
		C.free(unsafe.Pointer(reason))
	}
	return nil, failure
}

// bind fills the slots from first up to end, and returns the required symbols that are missing.
func bind(handle unsafe.Pointer, symbols *[C.end_of_hip]*C.char, first, end int) (missing []string) {
	for slot := first; slot < end; slot++ {
		if C.ac_slots[slot] = C.dlsym(handle, symbols[slot]); !has(slot) && !slices.Contains(optional, slot) {
			missing = append(missing, C.GoString(symbols[slot]))
		}
	}
	return missing
}

func lookUp(handle unsafe.Pointer, symbol string) unsafe.Pointer {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return C.dlsym(handle, name)
}

func fileOf(slot int) string {
	path := C.GoString(C.ac_file_of(C.ac_slots[slot]))
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// missingFrom loads a library, and returns those of the symbols that it lacks.
func missingFrom(file string, symbols ...string) (missing []string, err error) {
	handle, err := openFirst(slices.Values([]string{file}))
	for _, symbol := range symbols {
		if err == nil && lookUp(handle, symbol) == nil {
			missing = append(missing, symbol)
		}
	}
	return missing, err
}
