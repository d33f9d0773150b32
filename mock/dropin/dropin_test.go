//go:build linux

package dropin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func linkedProgram(t *testing.T) string { return compile(t, "testdata/program.c") }

func TestALinkedProgramRunsHoweverItDrivesItsRanks(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"one", "threads", "processes"} {
		NewWithT(t).Expect(run(t, nil, linkedProgram(t), driver)).To(MatchRegexp(`^(rank \d is right\n){3}$`), driver)
	}
}

func TestAProgramsMistakesAreNamed(t *testing.T) {
	t.Parallel()
	const site = `program\.c:\d+`
	for mistake, tc := range map[string]struct{ driver, want string }{
		"count":         {"threads", `the count differs(?s:.*)rank 1 +all-reduce\(sum, int32 x 999\)  ` + site},
		"short":         {"one", `the recv buffer is too short: 3996 bytes, want 4000`},
		"host":          {"processes", `rank 1: all-reduce.* at ` + site + `: the send buffer is not device or pinned memory`},
		"no-sync":       {"processes", `rank 1: read at ` + site + `: all-reduce.* its stream has not been synced`},
		"too-soon":      {"one", `deadlock(?s:.*)waits for rank 1, which is blocked in a sync at ` + site},
		"exit":          {"processes", `rank 1 exited with calls pending`},
		"leak":          {"processes", `^rank 1 exited, and never released:\n  1 x buffer of 4000 bytes, created at ` + site + `$`},
		"destroy-twice": {"threads", `the communicator was already destroyed at ` + site},
		"same-gpu":      {"processes", `two ranks of a communicator use one GPU`},
	} {
		t.Run(mistake, func(t *testing.T) {
			_, err := run(t, nil, linkedProgram(t), tc.driver, mistake)
			NewWithT(t).Expect(err).To(And(MatchError(ccl.ErrMisuse), MatchError(MatchRegexp(tc.want))))
			if mistake == "same-gpu" { // no program in testdata/misuse makes this one
				expectGoldenFindings(t, mistake, err)
			}
		})
	}
}

// The one thread polls a stream whose call the other rank never makes. Nothing else waits, so the timeout can be tiny.
func TestAWaitThatNeverEndsMeetsTheTimeout(t *testing.T) {
	t.Parallel()
	_, err := run(t, ccl.Settings{"timeout": "20ms"}, compile(t, "testdata/unmatched.c"))
	NewWithT(t).Expect(err).To(And(MatchError(ccl.ErrMisuse), MatchError(ccl.ErrTimeout)))
	expectGoldenFindings(t, "timeout", err)
}

func TestWhatTheLibrariesRefuseIsNamed(t *testing.T) {
	t.Parallel()
	output, err := run(t, nil, compile(t, "testdata/refusals.c"))
	NewWithT(t).Expect(output).To(BeEmpty())
	NewWithT(t).Expect(err).To(And(MatchError(ccl.ErrMisuse), MatchError(ccl.ErrUnsupported)))
	expectGoldenFindings(t, "refusals", err)
}

func TestTheHostCannotReadADevicePointer(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(linkedProgram(t), "one", "touch")
	_ = Run(t.Context(), ccl.Settings{"mock.devices": "4", "timeout": "1h"}, cmd)
	NewWithT(t).Expect(cmd.ProcessState.String()).To(ContainSubstring("segmentation fault"))
}

func TestTheLibrariesSayWhenTheyHaveNoHub(t *testing.T) {
	t.Parallel()
	result := testenv.Run(t, []string{"LD_LIBRARY_PATH=" + prefix(t)}, linkedProgram(t), "one")
	NewWithT(t).Expect(result.Status).To(Equal(9))
	firstLine, _, _ := strings.Cut(result.Output, "\n")
	golden.Failure(t, "no-hub", firstLine)
}

func TestARunThatChecksNothingIsUnavailable(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	NewWithT(t).Expect(os.WriteFile(file, nil, 0o600)).To(Succeed())
	_, notStarted := run(t, nil, "/absent/program")
	_, notReached := run(t, nil, "true")
	_, noTimeline := run(t, ccl.Settings{"report-dir": file}, linkedProgram(t), "one")
	for name, err := range map[string]error{"not-started": notStarted, "not-reached": notReached, "no-timeline": noTimeline} {
		NewWithT(t).Expect(err).To(MatchError(ccl.ErrUnavailable))
		golden.Failure(t, name, strings.ReplaceAll(err.Error(), file, "FILE"))
	}
}

func TestABadUnhealthyStateIsRefused(t *testing.T) {
	var refusals []string
	for _, text := range []string{"sick", "ecc:gpu=4", "ecc:link=0", "xid:xid=0", "nvlink-down:link=4"} {
		err := Run(t.Context(), ccl.Settings{"mock.devices": "4", "mock.fault": text}, nil)
		NewWithT(t).Expect(err).To(HaveOccurred(), text)
		refusals = append(refusals, fmt.Sprintf("%s\n  %v", text, err))
	}
	golden.Failure(t, "bad-state", strings.Join(refusals, "\n"))
}
