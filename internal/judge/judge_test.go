package judge_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/test/golden"
)

// twins is a judge's answer to a planted fault, and to the nearest case that is right.
type twins struct {
	name         string
	wrong, right error
}

// expectTwins holds the words for the planted faults against one golden file.
func expectTwins(t *testing.T, file string, cases []twins) {
	t.Helper()
	var failures []string
	for _, tc := range cases {
		if tc.right != nil {
			t.Errorf("%s: the correct twin failed: %v", tc.name, tc.right)
		}
		if tc.wrong == nil {
			t.Fatalf("%s: the planted fault passed", tc.name)
		}
		failures = append(failures, "# "+tc.name+"\n"+tc.wrong.Error())
	}
	golden.Failure(t, file, strings.Join(failures, "\n\n"))
}

func TestValues(t *testing.T) {
	comm := ccl.Comm{Handle: 9, Rank: 1, Size: 4}
	expectTwins(t, "values", []twins{
		{"a value", judge.Same("the group's size", 3, 4), judge.Same("the group's size", 4, 4)},
		{"a list", judge.SameList("the keys", []string{"b", "a"}, []string{"a", "b"}), judge.SameList("the keys", []string{"a"}, []string{"a"})},
		{"an empty list", judge.SameList("the keys", nil, []string{"a"}), judge.SameList("the keys", nil, []string{})},
		{"bytes", judge.SameBytes([]byte{1, 0, 3, 0, 5}, []byte{1, 2, 3, 4, 5}), judge.SameBytes([]byte{1, 2}, []byte{1, 2})},
		{"a rank", judge.Place(comm, 2, 4), judge.Place(comm, 1, 4)},
		{"a size", judge.Place(comm, 1, 3), judge.Place(comm, 1, 4)},
		{"an outsider", judge.NoComm("a rank with no color", comm), judge.NoComm("a rank with no color", ccl.Comm{})},
	})
}

func TestRefusals(t *testing.T) {
	const attempt = "a send"
	leak := ccl.Errorf(ccl.ErrLeak, "memory on gpu:10")
	expectTwins(t, "refusals", []twins{
		{"no error", judge.Fails(attempt, nil), judge.Fails(attempt, leak)},
		{"an empty error", judge.Fails(attempt, errors.New("")), judge.Fails(attempt, leak)},
		{"no error of a kind", judge.FailsAs(attempt, nil, ccl.ErrLeak), judge.FailsAs(attempt, leak, ccl.ErrLeak)},
		{"another kind", judge.FailsAs(attempt, leak, ccl.ErrMismatch), judge.FailsAs(attempt, leak, ccl.ErrMisuse)},
		{"other words", judge.FailsSaying(attempt, leak, "cpu"), judge.FailsSaying(attempt, leak, "memory")},
		{"another ending", judge.FailsEnding(attempt, leak, "gpu:1"), judge.FailsEnding(attempt, leak, "gpu:10")},
	})
}

func TestTheOpCheckersError(t *testing.T) {
	mismatch := func(differs string, calls ...string) error {
		err := &trace.MismatchError{Differs: differs, Calls: map[int]trace.Call{}}
		for rank, text := range calls {
			err.Calls[rank] = trace.Call{Text: text}
		}
		return err
	}
	check := func(err error) error { return judge.Mismatch(err, "shape", 1, 2) }
	right := check(mismatch("shape", "gather([2 3])", "gather([3 2])"))
	expectTwins(t, "op-checker", []twins{
		{"no error", check(nil), right},
		{"no list of calls", check(ccl.ErrMismatch), right},
		{"another difference", check(mismatch("dtype", "gather([2 3])", "gather([3 2])")), right},
		{"a rank left out", check(mismatch("shape", "gather([2 3])")), right},
		{"calls that look alike", check(mismatch("shape", "gather", "gather")), right},
	})
}

func readings[T any](values ...T) []ccl.Reading[T] {
	var all []ccl.Reading[T]
	for _, value := range values {
		all = append(all, ccl.Reading[T]{Value: value, Supported: true})
	}
	return all
}

func TestHealth(t *testing.T) {
	lost := ccl.Reading[string]{Supported: true, Failure: "the GPU has fallen off the bus"}
	expectTwins(t, "health", []twins{
		{"a sensor that fails", judge.Readable("its temperature", lost), judge.Readable("its temperature", readings(40)[0])},
		{"no version", judge.DriverVersion(""), judge.DriverVersion("580.65")},
		{"an unmanaged GPU", judge.Managed(4, 4), judge.Managed(3, 4)},
		{"ECC", judge.UncorrectableECC(1), judge.UncorrectableECC(0)},
		{"a pending remap", judge.RowRemaps(ccl.RowRemaps{Pending: true}), judge.RowRemaps(ccl.RowRemaps{})},
		{"a failed remap", judge.RowRemaps(ccl.RowRemaps{Pending: true, Failed: true}), judge.RowRemaps(ccl.RowRemaps{})},
		{"throttling", judge.Throttling([]string{"heat", "a power brake"}), judge.Throttling(nil)},
		{"heat", judge.Temperature(ccl.Temperature{Now: 90, Slowdown: 90}), judge.Temperature(ccl.Temperature{Now: 89, Slowdown: 90})},
		{"PCIe", judge.PCIeWidth(ccl.Lanes{Now: 8, Max: 16}), judge.PCIeWidth(ccl.Lanes{Now: 16, Max: 16})},
		{"the fabric", judge.Fabric(ccl.Fabric{State: "in progress"}), judge.Fabric(ccl.Fabric{Ready: true})},
		{"NVLink errors", judge.NVLinkErrors([]string{"", "NVLink 1: replay errors rose by 9"}), judge.NVLinkErrors([]string{"", ""})},
		{
			"sockets",
			judge.Network("NCCL_IB_DISABLE set by environment to 1\nUsing network Socket", []string{"mlx5_0", "mlx5_1"}),
			errors.Join(judge.Network("", []string{"mlx5_0"}), judge.Network("Using network Socket", nil)),
		},
	})
}

func TestLeaks(t *testing.T) {
	// memory gives a GPU whose free memory falls by so many MiB while a round holds its own, and that has lost so many at the end.
	memory := func(fell, lost int) judge.FreeMemory {
		const free = 1 << 30
		return judge.FreeMemory{Rounds: judge.MemoryRounds, Before: free, During: free - fell<<20, After: free - lost<<20}
	}
	expectTwins(t, "leaks", []twins{
		{"descriptors", judge.Descriptors(5, 10), judge.Descriptors(4, 10)},
		{"memory", memory(128, 65).Check(), memory(128, 64).Check()},
		{"a reading that does not move", memory(63, 0).Check(), memory(64, 0).Check()},
	})
	for reading, want := range map[judge.FreeMemory]bool{memory(128, 8): false, memory(128, 9): true, memory(63, 0): true} {
		if got := reading.IsInDoubt(); got != want {
			t.Errorf("%+v: in doubt is %t, want %t", reading, got, want)
		}
	}
}
