//go:build linux && cgo

package cuda_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// folderWith returns a folder with just those of the drop-in's libraries, each under a name of its own choosing.
func folderWith(t *testing.T, links map[string]string) string {
	folder := t.TempDir()
	links["liballcheck-mock.so"] = "liballcheck-mock.so"
	for name, library := range links {
		path := filepath.Join(folder, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.Symlink(filepath.Join(libraries(t), library), path))
	}
	return folder
}

// skipWhereInstalled skips a test of what happens without a library that this machine has.
func skipWhereInstalled(t *testing.T) {
	for _, pattern := range []string{"/usr/lib*/libnccl*", "/usr/lib/*/libnccl*", "/usr/lib*/libcuda*", "/usr/lib/*/libcuda*", "/usr/local/cuda*", "/opt/rocm*"} {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			t.Skip("this machine has " + found[0])
		}
	}
}

func TestALibraryIsFoundOffTheLoadersPath(t *testing.T) {
	skipWhereInstalled(t)
	for name, tc := range map[string]struct {
		backend  ccl.Backend
		variable string
		links    map[string]string
	}{
		"in CUDA's folder":   {nccl, "CUDA_HOME", map[string]string{"lib64/libnccl.so.2": "libnccl.so.2"}},
		"in PyTorch's wheel": {nccl, "PYTHONPATH", map[string]string{"nvidia/nccl/lib/libnccl.so.2": "libnccl.so.2"}},
		"in ROCm's folder":   {rccl, "ROCM_PATH", map[string]string{"lib/librccl.so.1": "librccl.so.1", "lib/libamdhip64.so.6": "libamdhip64.so.6"}},
	} {
		t.Run(name, func(t *testing.T) {
			python, driverOnly := testenv.Python(t), folderWith(t, map[string]string{"libcuda.so.1": "libcuda.so.1"})
			if onDropIn(t, variant{path: driverOnly + ":" + libraries(t) + "/absent", env: []string{"TEST_PYTHON=" + python}}) {
				return
			}
			g, settings := NewWithT(t), ccl.Settings{"python": python}
			t.Setenv("CONDA_PREFIX", "")
			if _, err := tc.backend.Survey(settings); err == nil {
				t.Skip("this machine's Python has the library")
			}
			t.Setenv(tc.variable, folderWith(t, tc.links))
			inventory := must(tc.backend.Survey(settings))
			g.Expect(inventory.GPUs).To(HaveLen(3))
			g.Expect(inventory.GPUs[0].Library).To(MatchRegexp(`^[NR]CCL 2.32.3 from /.*/lib[nr]ccl.so`))
			g.Expect(inventory.Incidents).To(BeNil(), "there is no NVML on the path")
		})
	}
}

func TestALibraryThatCannotServeIsRefusedWithTheCause(t *testing.T) {
	spoil := func(function, code string) variant {
		return variant{shim: true, env: []string{"SHIM_FUNCTION=" + function, "SHIM_ACTION=" + code}}
	}
	for name, tc := range map[string]struct {
		variant variant
		library string
		want    string
	}{
		"no library":         {library: "load_test.go", want: `nccl.library cannot be loaded: load_test.go: cannot open`},
		"not a library":      {library: "./load_test.go", want: `nccl.library cannot be loaded: .*invalid ELF header`},
		"another library":    {library: "libcuda.so.1", want: `libcuda.so.1 is not a library with NCCL's ABI: it lacks ncclGetVersion, `},
		"a missing function": {variant: variant{shim: true, hidden: []string{"ncclSend"}}, want: `libnccl.so.2 is not a library with NCCL's ABI: it lacks ncclSend$`},
		"an old release":     {variant: variant{shim: true, env: []string{"SHIM_VERSION=2804"}}, want: `NCCL 2.8.4 from .* is too old`},
		"no version":         {variant: spoil("ncclGetVersion", "3"), want: `ncclGetVersion: NCCL error 3`},
		"an old driver":      {variant: variant{shim: true, hidden: []string{"cuMemAlloc_v2"}}, want: `the CUDA driver lacks cuMemAlloc_v2`},
		"a stub driver":      {variant: spoil("cuInit", "34"), want: `is a stub`},
		"a dead driver":      {variant: spoil("cuInit", "999"), want: `does not start: init: CUDA error 999`},
		"no visible GPU":     {variant: variant{env: []string{"CUDA_VISIBLE_DEVICES="}}, want: `finds no GPU \(CUDA_VISIBLE_DEVICES is ""\)`},
		"no GPU":             {variant: spoil("cuDeviceGetCount", "0"), want: `the driver finds no GPU$`},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.variant.messy = true; !onDropIn(t, tc.variant) {
				g, settings := NewWithT(t), ccl.Settings{"nccl.library": tc.library, "backends": "auto"}
				refused := And(MatchError(ccl.ErrUnavailable), MatchError(MatchRegexp(tc.want)))
				g.Expect(nccl.Survey(settings)).Error().To(refused)
				g.Expect(nccl.Open(t.Context(), seat(0, 1, settings))).Error().To(refused)
			}
		})
	}
}
