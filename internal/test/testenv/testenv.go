// Package testenv helps the project's own tests to find big components, and to build and run programs as a user would.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// Missing skips the test, or fails it where TEST_REQUIRE_COMPONENTS says that everything has been installed.
func Missing(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("TEST_REQUIRE_COMPONENTS") != "" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}

// Thorough reports whether TEST_THOROUGH is set, as it is in CI. A test that otherwise takes a sample of many sizes or cases then takes them all.
func Thorough() bool { return os.Getenv("TEST_THOROUGH") != "" }

// WaitsOutATimeout skips the test unless it is [Thorough]. It is for a test of a whole program, which cannot be given a clock.
func WaitsOutATimeout(tb testing.TB) {
	tb.Helper()
	if !Thorough() {
		tb.Skip("it waits out a real timeout: set TEST_THOROUGH to run it")
	}
}

// Python returns TEST_PYTHON, or python3, if that has the modules.
func Python(tb testing.TB, modules ...string) string {
	tb.Helper()
	python := os.Getenv("TEST_PYTHON")
	if python == "" {
		python = "python3"
	}
	const finder = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
	if exec.Command(python, append([]string{"-c", finder}, modules...)...).Run() != nil {
		Missing(tb, fmt.Sprintf("needs %s: set TEST_PYTHON to an interpreter that has it", strings.Join(modules, " and ")))
	}
	return python
}

// NVIDIAPython returns an interpreter that has nccl4py, cuda.core, nvidia-ml-py, NumPy and pytest as pip installs them, and no PyTorch.
func NVIDIAPython(tb testing.TB) string {
	tb.Helper()
	return Component(tb, "nvidia-python/bin/python")
}

// Root is the folder of go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Result is how a program ended.
type Result struct {
	Status int
	Output string
}

// Command returns a command that sees none of the developer's own settings.
func Command(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "ALLCHECK_") })
	fixed := []string{"ALLCHECK_CONFIG=" + os.DevNull, "GINKGO_NO_COLOR=true", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	cmd.Env = slices.Concat(inherited, fixed, env)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Run runs a program to its end, and logs its output. The test fails if the program cannot start or takes over five minutes,
// but not for any exit status.
func Run(tb testing.TB, env []string, program string, args ...string) Result {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), 5*time.Minute)
	defer cancel()
	cmd := Command(ctx, env, program, args...)
	output, err := cmd.CombinedOutput()
	_, exited := errors.AsType[*exec.ExitError](err)
	failedToRun := err != nil && !exited
	if failedToRun || ctx.Err() != nil {
		tb.Fatalf("%s: %v\n%s", cmd, errors.Join(err, ctx.Err()), output)
	}
	tb.Logf("%s\n%s", cmd, output)
	return Result{Status: cmd.ProcessState.ExitCode(), Output: string(output)}
}
