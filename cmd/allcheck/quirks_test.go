//go:build linux && cgo

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
	"github.com/allcheck/allcheck/mock/dropin"
)

// quirksLibrary compiles testdata/quirks.c once, and returns its path.
var quirksLibrary = sync.OnceValues(func() (string, error) {
	libraries, err := dropin.Libraries(context.Background())
	if err != nil {
		return "", err
	}
	folder, release, err := testenv.HoldFolder("quirks")
	if err != nil {
		return "", err
	}
	defer release()
	path := filepath.Join(folder, "libquirks.so")
	fresh := path + ".new" // another run of the tests may be using the last one
	output, err := testenv.TryCompile("-o", fresh, "-shared", "-fPIC", "testdata/quirks.c", "-L"+libraries, "-Wl,--no-as-needed", "-lnccl", "-ldl")
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, os.Rename(fresh, path)
})

// withQuirks returns the flags that choose the drop-in with testdata/quirks.c in front of it.
func withQuirks(t *testing.T) string {
	library, err := quirksLibrary()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return " --backends nccl --nccl-library " + library
}

const (
	allReduceOnOneRank = "run --ranks 1 --seed 1 --focus all-reduce.is.right.throughout"
	fp8Defect          = `in NCCL 2.32.7, an fp8 avg on a communicator of one rank is refused .*onerank.cu.*no release up to 2.32.7 fixes it`
	tailDefect         = `in NCCL 2.22.3, a float avg on a communicator of one rank leaves .*nccl#1950.*NCCL 2.29.7 fixes it`

	// These stand in for the whole matrix: a call that meets a defect, and then one that does not.
	meetingFP8Defect  = "all-reduce avg float8_e4m3 count=1 sync; all-reduce sum float8_e4m3 count=64"
	meetingTailDefect = "all-reduce avg float32 count=16401 sync; all-reduce sum float32 count=64"
)

func TestAKnownDefectIsShownEverywhereAndFailsOnlyOnRequest(t *testing.T) {
	t.Parallel()
	args := allReduceOnOneRank + withQuirks(t) + " --report-dir "
	for name, tc := range map[string]struct{ mockFlags, env, calls, want string }{
		"a refusal":        {"", "QUIRK_FP8_AVG=4", meetingFP8Defect, fp8Defect},
		"an unwritten end": {"--mock-fault tail", "QUIRK_VERSION=22203", meetingTailDefect, tailDefect},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			folder := t.TempDir()
			g.Expect(onMock(t, tc.mockFlags, tc.env, args+folder)).To(ends(0, `0 passed, 0 failed, 1 known defect;`, `\n +known defect: `+tc.want))
			written := reportIn(t, folder)
			g.Expect(written.Verdict).To(Equal(report.Pass))
			g.Expect(written.Specs).To(HaveExactElements(And(HaveField("Outcome", verdict.KnownDefect), HaveField("Message", MatchRegexp(tc.want)))))
			g.Expect(fileText(t, folder, "junit.xml")).To(MatchRegexp(`<skipped message="known defect: ` + tc.want))
			g.Expect(fileText(t, folder, "report.html")).To(MatchRegexp(`(?s)Known defects of the library.*<li>` + tc.want))

			result := onMock(t, tc.mockFlags, tc.env, args+folder+" --fail-on-known-defects", "--calls="+tc.calls)
			g.Expect(result).To(ends(1, `0 passed, 1 failed;`, `known defect: `+tc.want))
			g.Expect(reportIn(t, folder).Suspects).To(BeEmpty())
		})
	}
}

func TestAKnownDefectExcusesNoOtherFault(t *testing.T) {
	t.Parallel()
	args := allReduceOnOneRank + withQuirks(t)
	const (
		oldRelease = "QUIRK_VERSION=22203"
		tail       = "--mock-fault tail"
	)
	for name, tc := range map[string]struct {
		mockFlags, env, args, calls string
		want                        OmegaMatcher
	}{
		"another error": {
			env: "QUIRK_FP8_AVG=3", calls: meetingFP8Defect,
			want: ends(1, `all-reduce\(avg, float8_e4m3 x 1\): NCCL error 3`),
		},
		"no error and no result": {
			env: "QUIRK_FP8_AVG=nothing", calls: meetingFP8Defect,
			want: ends(1, `avg, float8.* never written`),
		},
		"a build in which it is mended": {
			env: "QUIRK_FP8_AVG=right", calls: meetingFP8Defect,
			want: ends(0, `1 passed, 0 failed;`),
		},
		"a fault beside the refusal": {
			mockFlags: "--mock-fault bitflip:dtype=float8_e4m3,op=sum", env: "QUIRK_FP8_AVG=4",
			want: ends(1, `flipped`),
		},
		"the release that fixes the end": {
			mockFlags: tail, env: "QUIRK_VERSION=22907 QUIRK_FP8_AVG=right", calls: meetingTailDefect,
			want: ends(1, `never written`),
		},
		"a release before it began": {
			mockFlags: tail, env: "QUIRK_VERSION=21806", calls: meetingTailDefect,
			want: ends(1, `never written`),
		},
		"an old release that is right": {
			env: oldRelease, calls: meetingTailDefect,
			want: ends(0, `1 passed, 0 failed;`),
		},
		"a flipped bit in the same call": {
			mockFlags: tail, env: oldRelease, args: " --mock-fault bitflip:op=avg,dtype=float32,from=16385", calls: meetingTailDefect,
			want: ends(1, `avg, float32`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(onMock(t, tc.mockFlags, tc.env, args+tc.args, "--calls="+tc.calls)).To(tc.want)
		})
	}
}

func TestAKnownLeakExcusesOnlyItsOwnSockets(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	args := "run --ranks 2 --no-blame --focus leaks?.nothing" + withQuirks(t)
	g.Expect(onMock(t, "", "QUIRK_LEAK=1 QUIRK_VERSION=22304", args)).To(ends(0, `0 failed, 2 known defect`, `leaks a socket.*NCCL 2.24.3 fixes it`))
	g.Expect(onMock(t, "", "QUIRK_VERSION=22304", args)).To(ends(0, `2 passed, 0 failed;`))
	g.Expect(onMock(t, "", "QUIRK_LEAK=1 QUIRK_VERSION=22403", args)).To(ends(1, `2 failed`, `100 descriptors gained in 100 rounds`))

	result := onMock(t, "--mock-fault leak:rank=1", "QUIRK_LEAK=1 QUIRK_VERSION=22304", args)
	g.Expect(result).To(ends(1, `2 failed`, `rank 1 .*\n +10 descriptors gained`))
	expectFailures(t, "leak", result)
}

func TestAGroupsKnownDefectExcusesOnlyItsOwnWarningInItsOwnRelease(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	args := "run --ranks 2 --no-blame --focus mix.any.two.dtypes|ops:.broadcast" + withQuirks(t)
	g.Expect(onMock(t, "", "QUIRK_GROUP=channel QUIRK_VERSION=22203", args)).
		To(ends(0, `1 passed, 0 failed, 1 known defect`, `one channel too many.*NCCL 2.23.4 fixes it`, `not run: the calls of a spec that come after`))
	g.Expect(onMock(t, "", "QUIRK_VERSION=22203", args)).To(ends(0, `2 passed, 0 failed;`))
	g.Expect(onMock(t, "", "QUIRK_GROUP=else QUIRK_VERSION=22203", args)).To(ends(1, `1 failed`, `something else`))
	g.Expect(onMock(t, "", "QUIRK_GROUP=channel QUIRK_VERSION=22304", args)).To(ends(1, `1 failed`, `has no transport`))
}

func TestSettingUpMayOutlastTheTimeout(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	args := "run --ranks 3 --timeout 1s --no-blame --focus ops:.(broadcast|reduce.sum)|every.pair.of.ranks" + withQuirks(t)
	// Starting ranks has at least 5 s, so the init is slower than that.
	delays := map[string]string{"init": "init:6000", "all-reduce": "all-reduce:2000", "broadcast": "broadcast:2000", "send": "send:2000"}
	sideBySide(t, delays, func(t *testing.T, delay string) {
		NewWithT(t).Expect(onMock(t, "--timeout 1s", "QUIRK_RANK=1 QUIRK_DELAY="+delay, args)).To(ends(0, `3 passed, 0 failed;`))
	})
}

func TestAHangIsNamedUnderTheLimitThatAppliesToIt(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	const onRankOne = `failed on 1 rank\n[# ]+rank 1[^\n]*: stuck: the library has not returned for `
	library := withQuirks(t)
	type hang struct{ in, args, want string }
	sideBySide(t, map[string]hang{
		"in init":         {"init", "run --timeout 1s --init-timeout 6s --focus reduce.sum", `6s \(the init-timeout\) from connect`},
		"in a first call": {"broadcast", "run --timeout 1s --init-timeout 2s --focus ops:.broadcast", `2s \(the init-timeout\) from broadcast`},
		"in a later call": {"later", "run --timeout 2s --calls all-reduce;all-reduce --focus all-reduce.is.right.throughout", `2s from all-reduce`},
		"in a timed call": {"later", "bench all-reduce --timeout 2s -b 1K -e 1K -n 40 --focus timed", `2s from all-reduce`},
	}, func(t *testing.T, tc hang) {
		result := onMock(t, "", "QUIRK_RANK=1 QUIRK_DELAY="+tc.in+":999999", tc.args+" --ranks 2 --no-blame"+library)
		NewWithT(t).Expect(result).To(ends(1, onRankOne+tc.want))
	})
}

func TestAFailureQuotesTheWarningsOfItsOwnCall(t *testing.T) {
	t.Parallel()
	args := "run --ranks 1 --timeout 1s --init-timeout 1s --focus ops:.broadcast" + withQuirks(t)
	for action, want := range map[string]string{"fail": `NCCL error 3 .*\n.*the library warned: `, "hang": `\| NCCL WARN `, "abort": `\| .*NCCL WARN `} {
		t.Run(action, func(t *testing.T) {
			if action == "hang" {
				testenv.WaitsOutATimeout(t)
			}
			NewWithT(t).Expect(onMock(t, "", "QUIRK_BROADCAST="+action, args)).
				To(And(ends(1, want+"the reason for the broadcast"), HaveField("Output", Not(ContainSubstring("harmless")))))
		})
	}
}

func TestTheUsersLogHasItsLastLineAfterACrash(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	log := filepath.Join(t.TempDir(), "log")
	result := onMock(t, "", "QUIRK_BROADCAST=abort NCCL_DEBUG=WARN NCCL_DEBUG_FILE="+log, "run --ranks 1 --focus ops:.broadcast"+withQuirks(t))
	g.Expect(result).To(ends(1, `SIGABRT`))
	g.Expect(fileText(t, log)).To(MatchRegexp(`^.*WARN a harmless warning from init\n.*WARN the reason for the broadcast's failure\n$`))
}

func TestAFinalizeThatFlushesNothingIsCaught(t *testing.T) {
	t.Parallel()
	args := "run --ranks 2 --no-blame --focus finalize.flushes" + withQuirks(t)
	NewWithT(t).Expect(onMock(t, "", "", args)).To(ends(0, `1 passed`))
	NewWithT(t).Expect(onMock(t, "", "QUIRK_NO_FLUSH=1", args)).To(ends(1, `when finalize had returned`))
}

// onEveryCommunicator has a call on every communicator that a sweep can ask for.
const onEveryCommunicator = "all-reduce twin; broadcast root=1 rotated; all-gather reversed; reduce-scatter halves"

// The limit is for 8 GPUs, where the run takes a minute, and so is nightly. The sample has 2 GPUs, and a few calls in place of each sweep.
func TestTheDefaultRunPassesWithAtMost100Communicators(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	census := filepath.Join(t.TempDir(), "census")
	gpus := "8"
	var sample []string
	if !testenv.IsNightly() {
		gpus = "2"
		sample = []string{"--calls", onEveryCommunicator, "--label-filter", "!area:sequences && !area:modes && !area:bandwidth"}
	}
	result := onMock(t, "--mock-devices "+gpus, "QUIRK_CENSUS="+census, "run"+withQuirks(t), sample...)
	g.Expect(result).To(ends(0, `nccl: \d\d+ passed, 0 failed`, `no real GPU was tested`))
	events := fileText(t, census)
	made := strings.Count(events, "made")
	t.Logf("%d communicators on %s GPUs", made, gpus)
	g.Expect(made).To(And(BeNumerically(">", 20), BeNumerically("<=", 100)))
	g.Expect(strings.Count(events, "released")).To(Equal(made))
}

func TestBenchTimesBlockingCommunicators(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	census := filepath.Join(t.TempDir(), "census")
	g.Expect(onMock(t, "--mock-devices 2", "QUIRK_CENSUS="+census, "bench all-reduce -e 1K -n 2"+withQuirks(t))).To(ends(0))
	g.Expect(fileText(t, census)).To(And(ContainSubstring("made, blocking\n"), Not(ContainSubstring("made\n"))))
}
