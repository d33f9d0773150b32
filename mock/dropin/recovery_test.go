//go:build linux

package dropin

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

// jobScenario is one of a program that is built on testdata/job.h.
type jobScenario struct {
	name, fault string
	// survivors is how many ranks reach the end of a correct run, or 0 for all three.
	survivors int
	// mistake is a pattern for the one finding of a wrong run, in which @ stands for the line that bears the scenario's name.
	// It is empty if the scenario has no wrong run.
	mistake string
}

func checkJobScenarios(t *testing.T, source string, scenarios []jobScenario) {
	strict, flags := sanitizedIfPossible(t)
	program := compile(t, source, flags...)
	lines := strings.Split(read(t, source), "\n")
	for _, s := range scenarios {
		t.Run(strings.TrimSpace(s.name+" "+s.fault), func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			faulty := setup{libraries: strict.libraries, settings: ccl.Settings{"mock.fault": s.fault}}
			output, err := faulty.run(t, program, s.name)
			g.Expect(err).NotTo(HaveOccurred(), output)
			if s.survivors == 0 {
				s.survivors = 3
			}
			g.Expect(output).To(MatchRegexp(`^(rank \d is right\n){%d}$`, s.survivors))
			if s.mistake == "" {
				return
			}

			line := 1 + slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "/* @"+s.name+" */") })
			output, err = faulty.run(t, program, s.name, "wrong")
			g.Expect(output).NotTo(MatchRegexp(`Sanitizer|runtime error`))
			expectOneFinding(t, err, []string{strings.ReplaceAll(s.mistake, "@", fmt.Sprintf(`%s:%d\b`, filepath.Base(source), line))})
		})
	}
}

func TestAProgramCanRecoverAndIsNamedIfItDoesNot(t *testing.T) {
	t.Parallel()
	const mustAbort = `.*\n.*must poll ncclCommGetAsyncError or keep a timeout, and then abort too`
	checkJobScenarios(t, "testdata/recovery.c", []jobScenario{
		{name: "killed_rank", survivors: 2},
		{name: "sync_on_killed_rank", survivors: 2, mistake: `a sync at @ cannot end: rank 2 exited or was killed, so call 1` + mustAbort},
		{name: "destroy_after_error", survivors: 2, mistake: `^rank 1: destroy at @: only an abort releases a communicator that has failed`},
		{name: "shrink_after_error", survivors: 2},
		{name: "shrink_after_half_a_ring", survivors: 2},
		{name: "straggler_killed_later", survivors: 2},
		{name: "shrink_around_straggler"},
		{name: "shrink_before_straggler"},
		{name: "watchdog_aborts"},
		{name: "watchdog_revokes"},
		{name: "call_after_revoke", mistake: `^rank 1: ncclAllReduce: the communicator was revoked, at @`},
		{name: "finalize_after_revoke", mistake: `^rank 1: ncclCommFinalize: the communicator was already revoked, at @`},
		{name: "abort_an_init"},
		{name: "abort_a_split"},
		{name: "differ_then_abort", mistake: `the count differs\n +ranks 0,2 .*@\n +rank 1 .*x 99\) +@`},
		{name: "skip_then_abort", mistake: `cannot end: rank 1 aborted the communicator at @, so call 1` + mustAbort},
		{name: "leak_then_vanish", mistake: `(?s)^rank 1 exited, and .*communicator`},
		{name: "restarted_job"},
		{name: "injected_error", fault: "kill:rank=2,at=2", survivors: 2, mistake: `a sync at @ cannot end: rank 2 exited or was killed, so call 2`},
		{name: "injected_error", fault: "cut-off:rank=2,at=2", mistake: `a sync at @ cannot end: rank 2 was cut off by --mock-fault, so call 2`},
		{name: "injected_stall", fault: "stall:rank=2,at=2", mistake: `a sync at @ cannot end: rank 2 was stalled by --mock-fault, so call 2`},
		{name: "injected_into_graph", fault: "kill:rank=2,at=2", survivors: 2},
		{name: "injected_pause", fault: "stall:rank=2,at=2,delay=100ms"},
	})
}

func TestCommunicatorsAreMadeAndEndedAsTheGuideSays(t *testing.T) {
	t.Parallel()
	const stillRunning = ` at @: all-reduce.* may still be running on the communicator`
	checkJobScenarios(t, "testdata/communicators.c", []jobScenario{
		{name: "finalize_then_destroy", mistake: `^rank 1: ncclCommDestroy: the communicator is busy.*@`},
		{name: "scalable_init", mistake: `^ranks give different lists of unique ids\n.*@\n.*@`},
		{name: "several_communicators"},
		{name: "split_when_quiet", mistake: `^rank 1: split` + stillRunning},
		{name: "shrink", mistake: `^rank 1: ncclCommShrink: a rank that is excluded must not call it, at @`},
		{name: "shrink_when_quiet", mistake: `^rank 1: shrink` + stillRunning},
		{name: "shrink_side_by_side"},
		{name: "shrink_needs_all", mistake: `a connect at @ cannot end: rank 1 never joined the communicator$`},
		{name: "grow", mistake: `^rank 0: grow at @: one rank makes the id, once for each grow`},
		{name: "grow_nonblocking"},
		{name: "suspend", mistake: `^rank 1: all-reduce.* at @: the communicator was suspended at communicators.c:\d+`},
		{name: "suspend_needs_all", mistake: `ranks 0,2 +suspend\(\) +@\n +rank 1 +destroyed the communicator`},
		{name: "threads_take_turns", mistake: `^rank 1: ncclAllReduce: another thread is using the communicator, in a call or a group at @`},
		{name: "split_without_polling"},
		{name: "abort_one_that_shares", mistake: `^rank 1: ncclAllReduce: the communicator shares its resources with one that has been aborted, at @`},
		{name: "suspend_when_quiet", mistake: `^rank 1: suspend` + stillRunning},
		{name: "id_from_address"},
		{name: "two_threads_poll"},
		{name: "setenv_beside_calls"},
		{name: "shared_gpu", mistake: `^two ranks of a communicator use one GPU.*\n.*@`},
	})
}
