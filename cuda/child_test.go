//go:build linux && cgo

package cuda_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/allcheck/allcheck/cuda"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/dropin"
)

var (
	nccl, rccl   = cuda.NCCL(), cuda.RCCL()
	mockSettings = ccl.Settings{"mock.devices": "3", "timeout": "1m", "allow-queries-only": "true"}
)

// childVariable is set in the process that [onDropIn] starts.
const childVariable = "CUDA_TEST_CHILD"

// hasty is nccl with a millisecond for each pause that a test would only wait out.
func hasty() ccl.Backend {
	waits := timing.Default().Binding
	waits.AbortGrace = time.Millisecond
	waits.ClockChange = time.Millisecond
	return cuda.NCCLWith(waits)
}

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

// failing is a variant in which one function does what SHIM_ACTION can name: it hangs, crashes, or returns a code.
func failing(function, action string) variant {
	return variant{shim: true, messy: true, env: []string{"SHIM_FUNCTION=" + function, "SHIM_ACTION=" + action}}
}

// onDropIn reruns the test in a child process on mock GPUs, since a process loads its libraries once.
// It returns true in the parent, which has then nothing more to do. Such tests run in parallel.
func onDropIn(t *testing.T, v variant) bool {
	t.Helper()
	if os.Getenv(childVariable) != "" {
		return false
	}
	t.Parallel()
	if v.shim {
		v.path = shimFolder(t, v.hidden) + ":" + libraries(t)
	}
	args := []string{"LD_LIBRARY_PATH=" + cmp.Or(v.path, libraries(t)), must(os.Executable()), "-test.v", onlyThisTest(t)}
	for _, name := range []string{"test.gocoverdir", "update"} {
		args = append(args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	var output bytes.Buffer
	cmd := testenv.Command(t.Context(), append(v.env, childVariable+"=1"), "env", args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	settings := maps.Clone(mockSettings)
	settings["mock.fault"] = v.fault
	if err := v.judge(dropin.Run(t.Context(), settings, cmd)); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	if !cmd.ProcessState.Success() || !strings.Contains(output.String(), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("the child did not pass:\n%s", &output)
	}
	return true
}

// judge takes what the mock made of the child, and returns an error unless the variant allows that.
func (v variant) judge(err error) error {
	if v.lacks != "" {
		isOnlyUnsupported := errors.Is(err, ccl.ErrUnsupported) && !errors.Is(err, ccl.ErrMisuse)
		if !isOnlyUnsupported || !strings.Contains(err.Error(), v.lacks) {
			return fmt.Errorf("want only that the mock lacks %s, got: %w", v.lacks, err)
		}
		return nil
	}
	if _, childFailed := errors.AsType[*exec.ExitError](err); v.messy && !childFailed {
		return nil
	}
	return err
}

// onlyThisTest is the flag that has this executable run nothing but t.
func onlyThisTest(t *testing.T) string {
	return "-test.run=^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
}

// shims has the folder of each shim that has been built, by its hidden symbols. Compiling one takes longer than most tests.
var shims = struct {
	sync.Mutex
	folders map[string]string
}{folders: map[string]string{}}

func shimFolder(t *testing.T, hidden []string) string {
	shims.Lock()
	defer shims.Unlock()
	key := strings.Join(hidden, " ")
	if shims.folders[key] == "" {
		// What Shim makes lasts only as long as this test.
		folder := must(os.MkdirTemp("", "shim"))
		shims.folders[key] = folder
		built := filepath.Join(testenv.Shim(t, libraries(t), hidden...), "libnccl.so.2")
		check(os.Rename(built, filepath.Join(folder, "libnccl.so.2")))
		check(os.Symlink("libnccl.so.2", filepath.Join(folder, "libcuda.so.1")))
	}
	return shims.folders[key]
}

func TestMain(m *testing.M) {
	m.Run()
	for _, folder := range shims.folders {
		_ = os.RemoveAll(folder)
	}
}

// folderOfLibrary matches what a message says of where a library is.
var folderOfLibrary = regexp.MustCompile(`(^|[ (])/\S*/(lib\w+\.so)`)

// goldenErrors holds the errors' messages against a golden file, with each library as if it were in /lib.
func goldenErrors(t *testing.T, name string, errs ...error) {
	t.Helper()
	var messages []string
	for _, err := range errs {
		messages = append(messages, folderOfLibrary.ReplaceAllString(fmt.Sprint(err), "$1/lib/$2"))
	}
	golden.Failure(t, name, strings.Join(messages, "\n"))
}

func libraries(tb testing.TB) string { return must(dropin.Libraries(tb.Context())) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// connectAlone returns a communicator of one rank.
func connectAlone(ctx context.Context, d ccl.Device) ccl.Comm {
	return must(d.Connect(ctx, must(d.NewID()), 0, 1))
}

func open(tb testing.TB, backend ccl.Backend, rank, size int, settings ccl.Settings) ccl.Device {
	return must(backend.Open(tb.Context(), seat(rank, size, settings)))
}

func seat(rank, size int, settings ccl.Settings) ccl.Seat {
	return ccl.Seat{Rank: rank, Size: size, LocalRank: rank, LocalSize: size, Timeout: time.Minute, Settings: settings}
}
