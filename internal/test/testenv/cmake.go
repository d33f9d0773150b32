package testenv

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// CMake is the folder of a release of cmake and ctest.
type CMake string

// SystemCMake returns the CMake that is on the PATH. It also requires what a GoogleTest suite is built with.
func SystemCMake(tb testing.TB) CMake {
	tb.Helper()
	path, err := exec.LookPath("cmake")
	if err != nil {
		Missing(tb, "needs cmake: run .ci/install")
	}
	requireGoogleTest(tb)
	return CMake(filepath.Dir(path))
}

// NewestCMake is [SystemCMake], for the recent release that .ci/install adds.
func NewestCMake(tb testing.TB) CMake {
	tb.Helper()
	folder := Component(tb, "cmake/bin")
	requireGoogleTest(tb)
	return CMake(folder)
}

func requireGoogleTest(tb testing.TB) {
	tb.Helper()
	path, err := exec.Command("c++", "-print-file-name=libgtest_main.a").Output()
	if err != nil || !filepath.IsAbs(string(path)) {
		Missing(tb, "needs a C++ compiler and GoogleTest: run .ci/install")
	}
}

// CTest returns the path of ctest.
func (c CMake) CTest() string { return filepath.Join(string(c), "ctest") }

// Configure configures a project in a new folder, and returns that. The test fails if CMake does.
func (c CMake) Configure(tb testing.TB, source string, options ...string) string {
	tb.Helper()
	folder := tb.TempDir()
	c.run(tb, append([]string{"-S", source, "-B", folder}, options...)...)
	return folder
}

// Build is [CMake.Configure], and also builds the project.
func (c CMake) Build(tb testing.TB, source string, options ...string) string {
	tb.Helper()
	folder := c.Configure(tb, source, options...)
	c.run(tb, "--build", folder)
	return folder
}

func (c CMake) run(tb testing.TB, args ...string) {
	tb.Helper()
	result := Run(tb, nil, filepath.Join(string(c), "cmake"), args...)
	if result.Status != 0 {
		tb.Fatalf("cmake exited with status %d", result.Status)
	}
}
