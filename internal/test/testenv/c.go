package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Component returns a path within one of the folders that .ci/install makes under TEST_COMPONENTS.
func Component(tb testing.TB, path string) string {
	tb.Helper()
	folder := os.Getenv("TEST_COMPONENTS")
	if _, err := os.Stat(filepath.Join(folder, path)); folder == "" || err != nil {
		Missing(tb, "needs "+path+": run .ci/install, and set TEST_COMPONENTS to its folder")
	}
	return filepath.Join(folder, path)
}

// CUDA returns a path within the CUDA toolkit's headers and stub libraries.
func CUDA(tb testing.TB, path string) string {
	tb.Helper()
	targets, _ := filepath.Glob(filepath.Join(Component(tb, "cuda/targets"), "*", path))
	if len(targets) == 0 {
		tb.Fatalf("the CUDA toolkit has no %s", path)
	}
	return targets[0]
}

// VendorHeaders returns the compiler flags for the real headers of CUDA, NVML, HIP and an NCCL release.
func VendorHeaders(tb testing.TB, nccl string) []string {
	tb.Helper()
	return []string{
		"-DVENDOR_HEADERS", "-D__HIP_PLATFORM_AMD__", "-isystem", CUDA(tb, "include"),
		"-isystem", Component(tb, "nccl-"+nccl+"/include"), "-isystem", Component(tb, "hip/usr/include"),
	}
}

// TryCompile runs the C compiler, with every warning an error, and returns what it printed.
func TryCompile(args ...string) (string, error) {
	output, err := exec.Command("cc", slices.Concat([]string{"-std=gnu11", "-O1", "-Wall", "-Wextra", "-Werror", "-fmax-errors=5", "-pthread"}, args)...).CombinedOutput()
	return string(output), err
}

// Compile builds a file of that name in a new folder, and returns its path.
func Compile(tb testing.TB, name string, args ...string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if output, err := TryCompile(append([]string{"-o", path}, args...)...); err != nil {
		tb.Fatalf("%v\n%s", err, output)
	}
	return path
}

// Shim builds cuda/testdata/shim.c, without the hidden symbols, and returns a folder in which it is both libnccl.so.2 and libcuda.so.1.
func Shim(tb testing.TB, dropin string, hidden ...string) string {
	tb.Helper()
	script := filepath.Join(tb.TempDir(), "symbols")
	if err := os.WriteFile(script, []byte("{ local: "+strings.Join(append(hidden, "nothing"), "; ")+"; };"), 0o600); err != nil {
		tb.Fatal(err)
	}
	path := Compile(tb, "libnccl.so.2", "-O0", "-shared", "-fPIC", "-Wl,--version-script="+script, "-Wl,--undefined-version", `-DDROPIN="`+dropin+`"`,
		filepath.Join(Root(), "cuda/testdata/shim.c"), "-ldl")
	if err := os.Symlink(path, filepath.Join(filepath.Dir(path), "libcuda.so.1")); err != nil {
		tb.Fatal(err)
	}
	return filepath.Dir(path)
}
