//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/allcheck/allcheck/internal/settings"
)

// NCCL numbers its releases as major x 10000 + minor x 100 + patch, and with 1000 for the major up to 2.8.
const (
	oldestVersion = 21800
	fp8Version    = 22400
)

// library is the loaded collective library.
type library struct {
	name, path string
	version    int
}

// String gives "NCCL 2.22.3 from /usr/lib/libnccl.so.2.22.3".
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

// loaded is what this process has put in the slots. The backend is empty until a load has succeeded.
var loaded struct {
	sync.Mutex
	backend string
	library library
}

// load fills the slots, once for the process. It tries both the runtime and the collective library,
// so that one message names all that is wrong. Any error is a [ccl.ErrUnavailable].
func (b binding) load(config *settings.Settings) (library, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.backend == b.backend {
		return loaded.library, nil
	}
	if loaded.backend != "" {
		return library{}, unavailable("this process has loaded %s, and cannot use %s too", loaded.backend, b.backend)
	}
	clear(C.ac_slots[:])
	runtimeErr := b.loadRuntime()
	wasAskedFor := len(config.Backends) > 0 || config.NCCL.Library != ""
	if runtimeErr != nil && !wasAskedFor {
		return library{}, runtimeErr // most machines have no GPU, and the search would slow every run on them
	}
	lib, libraryErr := b.loadLibrary(config)
	if err := errors.Join(runtimeErr, libraryErr); err != nil {
		return library{}, err
	}
	loaded.backend = b.backend
	loaded.library = lib
	return lib, nil
}

// loadRuntime loads and starts CUDA's driver, or HIP.
func (p platform) loadRuntime() error {
	object, err := openFirst(slices.Values(p.runtimeCandidates()))
	if err != nil {
		return unavailable("no %s driver (%w): %s", p.runtime, err, p.installRuntime)
	}
	slots := cudaSlots
	if p.isHIP {
		slots = hipSlots
	}
	if missing := object.fillSlots(slots); len(missing) > 0 {
		return unavailable("the %s driver lacks %s: update it", p.runtime, strings.Join(missing, ", "))
	}
	switch result := C.call_init(0); result {
	case success:
		return nil
	case C.AC_STUB_LIBRARY:
		return unavailable("%s is a stub, which is only for linking: take its folder off LD_LIBRARY_PATH, and %s",
			fileOf(C.slot_init), p.installRuntime)
	case C.AC_NO_DEVICE:
		return unavailable("the %s driver finds no GPU%s", p.runtime, p.visibilityNote())
	default:
		return unavailable("%s does not start: %w", fileOf(C.slot_init), gpuError("init", result))
	}
}

// visibilityNote names a variable that may be hiding GPUs, as the end of a sentence. It is "" if none is set.
func (p platform) visibilityNote() string {
	for _, variable := range []string{p.runtime + "_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"} {
		if value, isSet := os.LookupEnv(variable); isSet {
			return fmt.Sprintf(" (%s is %q)", variable, value)
		}
	}
	return ""
}

// loadLibrary loads the collective library, and checks that it has the functions and the release that the binding needs.
func (b binding) loadLibrary(config *settings.Settings) (library, error) {
	object, err := b.openLibrary(config)
	if err != nil {
		return library{}, err
	}
	missing := object.fillSlots(ncclSlots)
	if !has(C.slot_ncclAlltoAll) {
		C.ac_slots[C.slot_ncclAlltoAll] = object.lookUp("ncclAllToAll") // RCCL's spelling
	}
	var path string
	if has(C.slot_ncclGetVersion) {
		path = fileOf(C.slot_ncclGetVersion)
	}
	if len(missing) > 0 {
		name := cmp.Or(config.NCCL.Library, path, b.libraryFile)
		return library{}, unavailable("%s is not a library with NCCL's ABI: it lacks %s", name, strings.Join(missing, ", "))
	}
	var version C.int
	if err := resultError("ncclGetVersion", C.call_ncclGetVersion(&version)); err != nil {
		return library{}, unavailable("%s: %w", path, err)
	}
	lib := library{name: b.library, path: path, version: int(version)}
	if lib.version < oldestVersion {
		return library{}, unavailable("%s is too old: 2.18 is the first release that allcheck supports", lib)
	}
	return lib, nil
}

// openLibrary opens the file that the settings name, and searches for one only if they name none.
func (b binding) openLibrary(config *settings.Settings) (sharedObject, error) {
	if config.NCCL.Library != "" {
		object, err := openSharedObject(config.NCCL.Library)
		if err != nil {
			return sharedObject{}, unavailable("nccl.library cannot be loaded: %w", err)
		}
		return object, nil
	}
	object, err := openFirst(b.libraryCandidates(config.Python))
	if err != nil {
		return sharedObject{}, unavailable("no %s on the loader's path, in %s's folders or in PyTorch's wheel (%w): %s",
			b.library, b.runtime, err, b.installLibrary)
	}
	return object, nil
}
