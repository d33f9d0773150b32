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
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		check(os.Symlink(filepath.Join(libraries(t), library), path))
	}
	return folder
}

// skipWhereInstalled skips a test of what happens without a library that this machine has.
func skipWhereInstalled(t *testing.T) {
	for _, pattern := range []string{
		"/usr/lib*/libnccl*", "/usr/lib/*/libnccl*", "/usr/lib*/libcuda*", "/usr/lib/*/libcuda*", "/usr/local/cuda*", "/opt/rocm*",
	} {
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
			driverOnly := folderWith(t, map[string]string{"libcuda.so.1": "libcuda.so.1"})
			if onDropIn(t, variant{path: driverOnly + ":" + libraries(t) + "/absent"}) {
				return
			}
			python := "false" // which finds no wheel, and does so at once
			if tc.variable == "PYTHONPATH" {
				python = testenv.Python(t)
			}
			g, settings := NewWithT(t), ccl.Settings{"python": python}
			t.Setenv("CONDA_PREFIX", "")
			if _, err := tc.backend.Survey(settings); err == nil {
				t.Skip("this machine's Python has the library")
			}
			t.Setenv(tc.variable, folderWith(t, tc.links))
			inventory := must(tc.backend.Survey(settings))
			g.Expect(inventory.GPUs).To(HaveLen(3))
			g.Expect(inventory.GPUs[0].Library).To(MatchRegexp(`^[NR]CCL 2.32.7 from /.*/lib[nr]ccl.so`))
			g.Expect(inventory.Incidents).To(BeNil(), "there is no NVML on the path")
		})
	}
}

func TestALibraryThatCannotServeIsRefusedWithTheCause(t *testing.T) {
	for name, tc := range map[string]struct {
		variant variant
		library string
	}{
		"no-library":       {library: "load_test.go"},
		"not-a-library":    {library: "./load_test.go"},
		"another-library":  {library: "libcuda.so.1"},
		"missing-function": {variant: variant{shim: true, hidden: []string{"ncclSend"}}},
		"old-release":      {variant: variant{shim: true, env: []string{"SHIM_VERSION=2804"}}},
		"no-version":       {variant: failing("ncclGetVersion", "3")},
		"old-driver":       {variant: variant{shim: true, hidden: []string{"cuMemAlloc_v2"}}},
		"stub-driver":      {variant: failing("cuInit", "34")},
		"dead-driver":      {variant: failing("cuInit", "999")},
		"no-visible-gpu":   {variant: variant{env: []string{"CUDA_VISIBLE_DEVICES="}}},
		"no-gpu":           {variant: failing("cuDeviceGetCount", "0")},
	} {
		t.Run(name, func(t *testing.T) {
			tc.variant.messy = true
			if onDropIn(t, tc.variant) {
				return
			}
			g, settings := NewWithT(t), ccl.Settings{"nccl.library": tc.library, "backends": "auto"}
			_, err := nccl.Survey(settings)
			g.Expect(err).To(MatchError(ccl.ErrUnavailable))
			g.Expect(nccl.Open(t.Context(), seat(0, 1, settings))).Error().To(And(MatchError(ccl.ErrUnavailable), MatchError(err.Error())))
			goldenErrors(t, "load-"+name, err)
		})
	}
}

func TestAMachineWithNeitherLibraryIsToldOfBoth(t *testing.T) {
	skipWhereInstalled(t)
	if onDropIn(t, variant{path: t.TempDir(), messy: true}) {
		return
	}
	for _, variable := range []string{"NCCL_HOME", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"} {
		t.Setenv(variable, "")
	}
	goldenErrors(t, "load-nothing", errorOf(nccl.Survey(ccl.Settings{"backends": "nccl", "python": "false"})))
}
