//go:build linux && cgo

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
	"github.com/allcheck/allcheck/mock/dropin"
)

// withQuirks returns the flags that choose the drop-in with testdata/quirks.c in front of it.
func withQuirks(t *testing.T) string {
	folder, err := dropin.Libraries(t.Context())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	library := testenv.Compile(t, "libquirks.so", "-shared", "-fPIC", "testdata/quirks.c", "-L"+folder, "-Wl,--no-as-needed", "-lnccl", "-ldl")
	return " --backends nccl --nccl-library " + library
}

func fileText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func reportIn(t *testing.T, folder string) *report.Report {
	t.Helper()
	written, err := report.Read(folder)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return written
}

const (
	allReduceOnOneRank = "run --ranks 1 --seed 1 --focus all-reduce.is.right.throughout"
	fp8Defect          = `in NCCL 2.32.3, an fp8 avg on a communicator of one rank is refused .*onerank.cu.*no release up to 2.32.3 fixes it`
	tailDefect         = `in NCCL 2.22.3, a float avg on a communicator of one rank leaves .*nccl#1950.*NCCL 2.29.7 fixes it`
)

func TestAKnownDefectIsShownEverywhereAndFailsOnlyOnRequest(t *testing.T) {
	args := allReduceOnOneRank + withQuirks(t) + " --report-dir "
	for name, tc := range map[string]struct{ mockFlags, env, want string }{
		"a refusal":        {"", "QUIRK_FP8_AVG=4", fp8Defect},
		"an unwritten end": {"--mock-fault tail", "QUIRK_VERSION=22203", tailDefect},
	} {
		t.Run(name, func(t *testing.T) {
			g, folder := NewWithT(t), t.TempDir()
			g.Expect(onMock(t, tc.mockFlags, tc.env, args+folder)).To(ends(0, `0 passed, 0 failed, 1 known defect;`, `\n +known defect: `+tc.want))
			written := reportIn(t, folder)
			g.Expect(written.Verdict).To(Equal(report.Pass))
			g.Expect(written.Specs).To(HaveExactElements(And(HaveField("Outcome", verdict.KnownDefect), HaveField("Message", MatchRegexp(tc.want)))))
			g.Expect(fileText(t, folder, "junit.xml")).To(MatchRegexp(`<skipped message="known defect: ` + tc.want))
			g.Expect(fileText(t, folder, "report.html")).To(MatchRegexp(`(?s)Known defects of the library.*<li>` + tc.want))

			g.Expect(onMock(t, tc.mockFlags, tc.env, args+folder+" --fail-on-known-defects")).To(ends(1, `0 passed, 1 failed;`, `known defect: `+tc.want))
			g.Expect(reportIn(t, folder).Suspects).To(BeEmpty())
		})
	}
}

func TestAKnownDefectExcusesNoOtherFault(t *testing.T) {
	args := allReduceOnOneRank + withQuirks(t)
	const oldRelease = "QUIRK_VERSION=22203"
	for name, tc := range map[string]struct {
		mockFlags, env, args string
		want                 OmegaMatcher
	}{
		"another error":                  {"", "QUIRK_FP8_AVG=3", "", ends(1, `all-reduce\(avg, float8_e4m3 x 1\): NCCL error 3`)},
		"no error and no result":         {"", "QUIRK_FP8_AVG=nothing", "", ends(1, `avg, float8.* never written`)},
		"a build in which it is mended":  {"", "QUIRK_FP8_AVG=right", "", ends(0, `1 passed, 0 failed;`)},
		"a fault beside the refusal":     {"--mock-fault bitflip:dtype=float8_e4m3,op=sum", "QUIRK_FP8_AVG=4", "", ends(1, `flipped`)},
		"the release that fixes the end": {"--mock-fault tail", "QUIRK_VERSION=22907 QUIRK_FP8_AVG=right", "", ends(1, `never written`)},
		"a release before it began":      {"--mock-fault tail", "QUIRK_VERSION=21806", "", ends(1, `never written`)},
		"an old release that is right":   {"", oldRelease, "", ends(0, `1 passed, 0 failed;`)},
		"a flipped bit in the same call": {"--mock-fault tail", oldRelease, " --mock-fault bitflip:op=avg,dtype=float32,from=16385", ends(1, `avg, float32`)},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(onMock(t, tc.mockFlags, tc.env, args+tc.args)).To(tc.want)
		})
	}
}

func TestAKnownLeakExcusesOnlyItsOwnSockets(t *testing.T) {
	g, args := NewWithT(t), "run --ranks 2 --no-blame --focus leaks?.nothing"+withQuirks(t)
	g.Expect(onMock(t, "", "QUIRK_LEAK=1 QUIRK_VERSION=22304", args)).To(ends(0, `0 failed, 2 known defect`, `leaks a socket.*NCCL 2.24.3 fixes it`))
	g.Expect(onMock(t, "", "QUIRK_VERSION=22304", args)).To(ends(0, `2 passed, 0 failed;`))
	g.Expect(onMock(t, "", "QUIRK_LEAK=1 QUIRK_VERSION=22403", args)).To(ends(1, `2 failed`, `100 descriptors gained in 100 rounds`))
	g.Expect(onMock(t, "--mock-fault leak:rank=1", "QUIRK_LEAK=1 QUIRK_VERSION=22304", args)).To(ends(1, `2 failed`, `rank 1 .*\n +10 descriptors gained`))
}

func TestSettingUpMayOutlastTheTimeout(t *testing.T) {
	args := "run --ranks 3 --timeout 1s --no-blame --focus ops:.(broadcast|reduce.sum)|every.pair.of.ranks" + withQuirks(t)
	// Starting ranks has at least 5 s, so the init is slower than that.
	for _, slow := range []string{"init:6000", "all-reduce:2000", "broadcast:2000", "send:2000"} {
		t.Run(slow, func(t *testing.T) {
			t.Parallel()
			NewWithT(t).Expect(onMock(t, "--timeout 1s", "QUIRK_RANK=1 QUIRK_DELAY="+slow, args)).To(ends(0, `3 passed, 0 failed;`))
		})
	}
}

func TestAHangIsNamedUnderTheLimitThatAppliesToIt(t *testing.T) {
	const onRankOne = `failed on 1 rank\n[# ]+rank 1[^\n]*: stuck: the library has not returned for `
	library := withQuirks(t)
	for name, tc := range map[string]struct{ env, args, want string }{
		"in init":         {"init", "run --timeout 1s --init-timeout 6s --focus reduce.sum", `6s \(the init-timeout\) from connect`},
		"in a first call": {"broadcast", "run --timeout 1s --init-timeout 2s --focus ops:.broadcast", `2s \(the init-timeout\) from broadcast`},
		"in a later call": {"later", "run --timeout 2s --calls all-reduce;all-reduce --focus all-reduce.is.right.throughout", `2s from all-reduce`},
		"in a timed call": {"later", "bench all-reduce --timeout 2s -b 1K -e 1K -n 40 --focus timed", `2s from all-reduce`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := onMock(t, "", "QUIRK_RANK=1 QUIRK_DELAY="+tc.env+":999999", tc.args+" --ranks 2 --no-blame"+library)
			NewWithT(t).Expect(result).To(ends(1, onRankOne+tc.want))
		})
	}
}

func TestAFailureQuotesTheWarningsOfItsOwnCall(t *testing.T) {
	args := "run --ranks 1 --timeout 1s --init-timeout 1s --focus ops:.broadcast" + withQuirks(t)
	for action, want := range map[string]string{"fail": `NCCL error 3 .*\n.*the library warned: `, "hang": `\| NCCL WARN `, "abort": `\| .*NCCL WARN `} {
		t.Run(action, func(t *testing.T) {
			NewWithT(t).Expect(onMock(t, "", "QUIRK_BROADCAST="+action, args)).
				To(And(ends(1, want+"the reason for the broadcast"), HaveField("Output", Not(ContainSubstring("harmless")))))
		})
	}
}

func TestTheUsersLogHasItsLastLineAfterACrash(t *testing.T) {
	g, log := NewWithT(t), filepath.Join(t.TempDir(), "log")
	result := onMock(t, "", "QUIRK_BROADCAST=abort NCCL_DEBUG=WARN NCCL_DEBUG_FILE="+log, "run --ranks 1 --focus ops:.broadcast"+withQuirks(t))
	g.Expect(result).To(ends(1, `SIGABRT`))
	g.Expect(fileText(t, log)).To(MatchRegexp(`^.*WARN a harmless warning from init\n.*WARN the reason for the broadcast's failure\n$`))
}

func TestAFinalizeThatFlushesNothingIsCaught(t *testing.T) {
	args := "run --ranks 2 --no-blame --focus finalize.flushes" + withQuirks(t)
	NewWithT(t).Expect(onMock(t, "", "", args)).To(ends(0, `1 passed`))
	NewWithT(t).Expect(onMock(t, "", "QUIRK_NO_FLUSH=1", args)).To(ends(1, `when finalize had returned`))
}

func TestTheDefaultRunOnEightGPUsPassesWithAtMost100Communicators(t *testing.T) {
	g, census, args := NewWithT(t), filepath.Join(t.TempDir(), "census"), "run"+withQuirks(t)
	if testenv.Race {
		args += " --ranks 2 --label-filter !area:collectives&&!area:bandwidth"
	}
	g.Expect(onMock(t, "--mock-devices 8", "QUIRK_CENSUS="+census, args)).To(ends(0, `nccl: \d\d+ passed, 0 failed`, `no real GPU was tested`))
	events := fileText(t, census)
	made := strings.Count(events, "made")
	t.Logf("%d communicators", made)
	g.Expect(made).To(And(BeNumerically(">", 20), BeNumerically("<=", 100)))
	g.Expect(strings.Count(events, "released")).To(Equal(made))
}

func TestBenchTimesBlockingCommunicators(t *testing.T) {
	g, census := NewWithT(t), filepath.Join(t.TempDir(), "census")
	g.Expect(onMock(t, "--mock-devices 2", "QUIRK_CENSUS="+census, "bench all-reduce -e 1K -n 2"+withQuirks(t))).To(ends(0))
	g.Expect(fileText(t, census)).To(And(ContainSubstring("made, blocking\n"), Not(ContainSubstring("made\n"))))
}
