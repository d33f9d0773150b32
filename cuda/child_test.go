//go:build linux && cgo

package cuda_test

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/allcheck/allcheck/cuda"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/dropin"
)

var (
	nccl, rccl   = cuda.NCCL(), cuda.RCCL()
	mockSettings = ccl.Settings{"mock.devices": "3", "timeout": "1m"}
)

// variant is how the libraries differ from the plain drop-in.
type variant struct {
	// shim puts testdata/shim.c in front, without the hidden symbols.
	shim   bool
	hidden []string
	// path replaces the loader's path.
	path, fault string
	env         []string
	// messy allows misuse, leaks, and a child that never reaches the mock.
	messy bool
	// lacks is what the mock must say that it does not support.
	lacks string
}

// onDropIn reruns the test in a child process on mock GPUs, since a process loads its libraries once.
// It returns true in the parent, which has then nothing more to do.
func onDropIn(t *testing.T, v variant) bool {
	t.Helper()
	if os.Getenv("CUDA_TEST_CHILD") != "" {
		return false
	}
	if v.shim {
		v.path = testenv.Shim(t, libraries(t), v.hidden...) + ":" + libraries(t)
	}
	args := []string{"LD_LIBRARY_PATH=" + cmp.Or(v.path, libraries(t)), must(os.Executable()), "-test.v",
		"-test.run=^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"}
	if coverage := flag.Lookup("test.gocoverdir").Value.String(); coverage != "" {
		args = append(args, "-test.gocoverdir="+coverage)
	}
	var output bytes.Buffer
	cmd := testenv.Command(t.Context(), append(v.env, "CUDA_TEST_CHILD=1"), "env", args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	err := dropin.Run(t.Context(), ccl.Settings{"mock.devices": "3", "timeout": "1m", "mock.fault": v.fault}, cmd)
	if _, failed := errors.AsType[*exec.ExitError](err); !failed && v.messy {
		err = nil
	}
	if v.lacks != "" {
		if !errors.Is(err, ccl.ErrUnsupported) || errors.Is(err, ccl.ErrMisuse) || !strings.Contains(err.Error(), v.lacks) {
			t.Fatalf("got %v, want only that the mock lacks %s", err, v.lacks)
		}
		err = nil
	}
	if err != nil || !cmd.ProcessState.Success() || !strings.Contains(output.String(), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("%v\n%s", err, &output)
	}
	return true
}

func libraries(tb testing.TB) string { return must(dropin.Libraries(tb.Context())) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(tb testing.TB, backend ccl.Backend, rank, size int, settings ccl.Settings) ccl.Device {
	return must(backend.Open(tb.Context(), seat(rank, size, settings)))
}

func seat(rank, size int, settings ccl.Settings) ccl.Seat {
	return ccl.Seat{Rank: rank, Size: size, LocalRank: rank, LocalSize: size, Timeout: time.Minute, Settings: settings}
}
