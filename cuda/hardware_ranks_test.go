//go:build linux && cgo

package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

const (
	// hardwareLibraryVariable names the NCCL to test. Where it is set, a machine with no GPU fails the tests and does not skip them.
	hardwareLibraryVariable = "TEST_NCCL_LIBRARY"
	// A rank's process gets its number, and the folder of its store, from these.
	hardwareRankVariable  = "CUDA_TEST_RANK"
	hardwareStoreVariable = "CUDA_TEST_STORE"
	// hardwareLimit bounds a test. A first init can take a minute.
	hardwareLimit = 90 * time.Second
	// skipKey is where a rank leaves its reason for skipping the test.
	skipKey = "skip"
)

// folderStore is a [ccl.Store] with a file for each key.
type folderStore string

func (s folderStore) Set(_ context.Context, key string, value []byte) error {
	path := filepath.Join(string(s), key)
	partial := fmt.Sprint(path, ".", os.Getpid())
	if err := os.WriteFile(partial, value, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func (s folderStore) Get(ctx context.Context, keys ...string) (values [][]byte, err error) {
	for len(values) < len(keys) {
		key := keys[len(values)]
		value, err := os.ReadFile(filepath.Join(string(s), key))
		switch {
		case err == nil:
			values = append(values, value)
		case ctx.Err() != nil:
			return nil, fmt.Errorf("no rank set %q: %w", key, ctx.Err())
		default:
			time.Sleep(5 * time.Millisecond)
		}
	}
	return values, nil
}

// hardwareRank is one rank of a test, on the machine's own driver.
type hardwareRank struct {
	t          *testing.T
	rank, size int
	store      folderStore
	inventory  ccl.Inventory
	device     ccl.Device
}

// onHardware runs body on each of size ranks, which share a GPU if there are too few. It skips the test where there is no GPU.
// Each rank is a process that runs the test again, since a process loads its libraries once and ranks that share a GPU each need one.
func onHardware(t *testing.T, size int, body func(*hardwareRank)) {
	t.Helper()
	if os.Getenv(hardwareRankVariable) == "" {
		startHardwareRanks(t, size)
		return
	}
	signal.Ignore(syscall.SIGTERM) // the parent gets it too, and asks for this rank's stacks
	rank := must(strconv.Atoi(os.Getenv(hardwareRankVariable)))
	r := &hardwareRank{t: t, rank: rank, size: size, store: folderStore(os.Getenv(hardwareStoreVariable))}
	library := os.Getenv(hardwareLibraryVariable)
	settings := ccl.Settings{"backends": "auto", "nccl.library": library, "nccl.share-gpus": "true"}
	var err error
	r.inventory, err = nccl.Survey(settings)
	if errors.Is(err, ccl.ErrUnavailable) && library == "" {
		r.skip("needs a GPU and NCCL: " + err.Error())
	}
	r.check(err)
	seat := ccl.Seat{Rank: r.rank, Size: size, LocalRank: r.rank, LocalSize: size, Timeout: hardwareLimit, Store: r.store, Settings: settings}
	r.device, err = nccl.Open(t.Context(), seat)
	r.check(err)
	t.Cleanup(func() { r.check(r.device.Close()) })
	t.Logf("rank %d of %d: %s on %s, %s", r.rank, size, r.device.Info().Library, r.device.Info().Name, r.device.Info().UUID)
	body(r)
}

// startHardwareRanks kills the other ranks once one has failed, since they may be waiting for it.
// On SIGTERM, which is how .ci/gpu ends a check, it logs where each rank was and ends the process.
func startHardwareRanks(t *testing.T, size int) {
	t.Helper()
	terminated, stop := signal.NotifyContext(t.Context(), syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(terminated, hardwareLimit)
	defer cancel()
	ranks, ctx := errgroup.WithContext(ctx)
	store := t.TempDir()
	for rank := range size {
		env := []string{fmt.Sprint(hardwareRankVariable, "=", rank), hardwareStoreVariable + "=" + store}
		cmd := testenv.Command(ctx, env, must(os.Executable()), onlyThisTest(t), "-test.v")
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) } // so that it prints its stacks
		ranks.Go(func() error {
			output, err := cmd.CombinedOutput()
			t.Logf("rank %d printed:\n| %s", rank, strings.ReplaceAll(strings.TrimSpace(string(output)), "\n", "\n| "))
			if err != nil {
				return fmt.Errorf("rank %d: %w", rank, errors.Join(err, context.Cause(ctx)))
			}
			return nil
		})
	}
	err := ranks.Wait()
	if terminated.Err() != nil {
		fmt.Printf("--- FAIL: %s was stopped by SIGTERM\n", t.Name())
		os.Exit(1)
	}
	if err != nil {
		t.Fatal(err)
	}
	reason, err := os.ReadFile(filepath.Join(store, skipKey))
	if err == nil {
		t.Skipf("%s was skipped: %s", t.Name(), reason) // .ci/gpu copies this into its summary
	}
}

func (r *hardwareRank) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *hardwareRank) skip(reason string) {
	r.check(r.store.Set(r.t.Context(), skipKey, []byte(reason)))
	r.t.SkipNow()
}

// join makes a communicator of all the ranks. Each needs a name of its own.
func (r *hardwareRank) join(name string) ccl.Comm {
	r.t.Helper()
	comm, err := ccl.Join(r.t.Context(), r.device, r.store, name, r.rank, r.size)
	r.check(err)
	return comm
}

// newStream returns a stream that lasts until the test ends.
func (r *hardwareRank) newStream() ccl.Stream {
	r.t.Helper()
	stream, err := r.device.NewStream()
	r.check(err)
	r.t.Cleanup(func() { r.check(r.device.DestroyStream(stream)) })
	return stream
}

// alloc returns a buffer that holds contents, and lasts until the test ends.
func (r *hardwareRank) alloc(location ccl.Location, contents []byte) ccl.Buffer {
	r.t.Helper()
	buffer, err := r.device.Alloc(location, len(contents))
	r.check(err)
	r.t.Cleanup(func() { r.check(r.device.Free(buffer)) })
	r.check(r.device.Write(buffer, contents))
	return buffer
}

// run makes the calls as one group, on bytes, and waits for them.
func (r *hardwareRank) run(comm ccl.Comm, stream ccl.Stream, calls ...ccl.Call) {
	r.t.Helper()
	for i := range calls {
		calls[i].Comm, calls[i].Stream, calls[i].DType = comm, stream, ccl.Uint8
	}
	r.check(r.device.Enqueue(r.t.Context(), calls...))
	r.check(r.device.Sync(r.t.Context(), stream))
}

// expectBytes fails unless the buffer begins with want.
func (r *hardwareRank) expectBytes(what string, buffer ccl.Buffer, want []byte) {
	r.t.Helper()
	got := make([]byte, len(want))
	r.check(r.device.Read(buffer, got))
	for i := range want {
		if got[i] != want[i] {
			r.t.Fatalf("%s, on rank %d of %d: byte %d is %d, want %d", what, r.rank, r.size, i, got[i], want[i])
		}
	}
}

// expectWorking checks a communicator of all the ranks with one all-reduce.
func (r *hardwareRank) expectWorking(comm ccl.Comm, stream ccl.Stream) {
	r.t.Helper()
	send, recv := r.alloc(ccl.Local, []byte{3}), r.alloc(ccl.Local, []byte{0})
	r.run(comm, stream, ccl.Call{Kind: ccl.AllReduce, Send: send, Recv: recv, Count: 1})
	r.expectBytes("the sum of 3 from each rank", recv, []byte{byte(3 * r.size)})
}
