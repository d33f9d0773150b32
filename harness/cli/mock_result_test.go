package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

// The findings themselves are in the golden files of package dropin. These hold what the command says around them.
func TestWhatARunOnTheMockAmountsTo(t *testing.T) {
	found := func(kind error, text string) error { return errors.Join(ccl.Errorf(kind, "%s", text)) }
	leak := found(ccl.ErrLeak, "A LEAK")
	shown := &finding.Error{Err: ccl.Errorf(ccl.ErrMismatch, "A SHOWN MISMATCH"), IsShown: true}
	succeeded := &proc.Exit{}
	failed := &proc.Exit{Code: 7}
	segfaulted := &proc.Exit{Code: -1, Signal: syscall.SIGSEGV}

	var printed []string
	for _, tc := range []struct {
		name       string
		run        mockRun
		allowLeaks bool
		seed       *int64
		want       verdict.Status
	}{
		{name: "a pass", run: mockRun{programExit: succeeded}, seed: new(int64(5)), want: verdict.Pass},
		{name: "allowed leaks", run: mockRun{err: leak, programExit: succeeded}, allowLeaks: true, want: verdict.Pass},
		{name: "allowed leaks of a failed program", run: mockRun{err: leak, programExit: failed}, allowLeaks: true, want: 7},
		{name: "the program's own failure", run: mockRun{err: errors.New("exit status 7"), programExit: failed}, want: 7},
		{name: "a mistake that its runner has failed for", run: mockRun{err: errors.Join(shown), programExit: failed}, want: 7},
		{name: "a mistake that its runner has passed", run: mockRun{err: errors.Join(shown), programExit: succeeded}, want: verdict.Fail},
		{name: "a leak after its runner's last test", run: mockRun{err: errors.Join(shown, leak), programExit: failed}, want: verdict.Fail},
		{name: "a leak", run: mockRun{err: leak, programExit: succeeded}, want: verdict.Fail},
		{name: "a leak of a failed program", run: mockRun{err: leak, programExit: failed}, want: verdict.Fail},
		{name: "a leak after a segfault", run: mockRun{err: leak, programExit: segfaulted}, want: verdict.Fail},
		{
			name: "a mistake, with a seed", run: mockRun{err: found(ccl.ErrMismatch, "A MISMATCH"), programExit: failed},
			allowLeaks: true, seed: new(int64(5)), want: verdict.Fail,
		},
		{
			name: "a timeout", run: mockRun{err: found(errors.Join(ccl.ErrTimeout, ccl.ErrMisuse), "A TIMEOUT"), programExit: failed},
			want: verdict.Fail,
		},
		{name: "an unsupported call", run: mockRun{err: found(ccl.ErrUnsupported, "THE CALL"), programExit: succeeded}, want: verdict.NoRun},
		{name: "no run", run: mockRun{err: ccl.Errorf(ccl.ErrUnavailable, "THE REASON")}, seed: new(int64(5)), want: verdict.NoRun},
		{name: "an interrupt", run: mockRun{programExit: succeeded, interrupted: true}, want: verdict.NoRun},
		{name: "a bad setting", run: mockRun{err: errors.New("THE SETTING")}, want: verdict.BadUsage},
	} {
		result := judgeMockRun(tc.run, tc.allowLeaks)
		result.addAdvice(tc.seed)
		NewWithT(t).Expect(result.status).To(Equal(tc.want), tc.name)
		if result.err != nil {
			printed = append(printed, fmt.Sprintf("== %s\n%v", tc.name, result.err))
		}
	}
	golden.Failure(t, "mock", strings.Join(printed, "\n\n"))
}

func TestWhatFailsNothingIsStillTold(t *testing.T) {
	g, s := NewWithT(t), settings.Default()
	s.ReportDir = t.TempDir()
	leak, mistake := ccl.Errorf(ccl.ErrLeak, "A LEAK"), ccl.Errorf(ccl.ErrMismatch, "A MISMATCH")
	notes := finding.Notes{Remarks: []error{errors.New("A REMARK")}, SkippedKernels: 3}
	result := judgeMockRun(mockRun{err: errors.Join(leak), programExit: &proc.Exit{}, notes: notes}, true)
	const unchecked = "data was not checked: --skip-kernels skipped 3 kernel launches"
	g.Expect(result.summary()).To(HaveExactElements(HaveSuffix("A LEAK"), HaveSuffix("A REMARK"), unchecked))

	record, err := beginMockReport(s, "v1", []string{"./train"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(record.finish(result)).To(Equal(s.ReportDir))
	g.Expect(report.Read(s.ReportDir)).To(And(HaveField("Verdict", report.Pass), HaveField("Program.SkippedKernels", 3),
		HaveField("Warnings", []string{unchecked, "A LEAK", "A REMARK"})))
	for _, name := range []string{"junit.xml", "report.html"} {
		g.Expect(os.ReadFile(filepath.Join(s.ReportDir, name))).To(ContainSubstring(unchecked), name)
	}

	mixed := judgeMockRun(mockRun{err: errors.Join(leak, mistake), programExit: &proc.Exit{}}, true)
	g.Expect(mixed.status).To(Equal(verdict.Fail))
	g.Expect(mixed.findings).To(ConsistOf(mistake))
}

func TestAReplayKeepsTheMocksSwitches(t *testing.T) {
	s := settings.Default()
	s.Mock.SkipKernels = true
	s.Mock.Devices = 2
	NewWithT(t).Expect(Program{}.mockCommandLine(s, true)).To(HaveSuffix(" mock --mock-devices 2 --skip-kernels --allow-leaks --config /dev/null --"))
}

func TestARunWhoseReportsAreMissingIsNoPass(t *testing.T) {
	for before, after := range map[verdict.Status]verdict.Status{verdict.Pass: verdict.NoRun, verdict.Fail: verdict.Fail} {
		g, s := NewWithT(t), settings.Default()
		s.ReportDir = t.TempDir()
		record, err := beginMockReport(s, "v1", []string{"./train"})
		g.Expect(err).NotTo(HaveOccurred())
		page := filepath.Join(s.ReportDir, "report.html")
		g.Expect(os.Remove(page)).To(Succeed())
		g.Expect(os.MkdirAll(filepath.Join(page, "in the way"), 0o700)).To(Succeed())

		_, err = record.finish(mockResult{status: before, err: errors.New("misuse")})
		g.Expect(err).To(MatchError(ContainSubstring("cannot write reports")))
		g.Expect(record.Status()).To(Equal(after))
		g.Expect(report.Read(s.ReportDir)).To(HaveField("ExitStatus", after))
	}
}

func TestAMistakeIsSavedAtOnceAndSpoilsAPassOfTheProgramsOwn(t *testing.T) {
	g, s := NewWithT(t), settings.Default()
	s.ReportDir = t.TempDir()
	mistake := ccl.Errorf(ccl.ErrMisuse, "a buffer was freed twice")
	record, err := beginMockReport(s, "v1", []string{"./train"})
	g.Expect(err).NotTo(HaveOccurred())
	record.noteMistake(mistake)
	g.Expect(report.Read(s.ReportDir)).To(And(HaveField("ExitStatus", verdict.Fail), HaveField("Ledger.Findings", HaveLen(1))))
	g.Expect(os.ReadFile(filepath.Join(s.ReportDir, "junit.xml"))).To(ContainSubstring("freed twice"))

	g.Expect(report.Write(s.ReportDir, &report.Report{Verdict: report.Pass, Specs: []report.Spec{{Outcome: verdict.Passed}}})).To(Succeed())
	g.Expect(record.finish(judgeMockRun(mockRun{err: errors.Join(mistake)}, false))).To(Equal(filepath.Join(s.ReportDir, subfolderName)))
	g.Expect(report.Read(s.ReportDir)).To(And(HaveField("Verdict", report.Fail), HaveField("Specs", HaveLen(1)), HaveField("Misuse", HaveLen(1))))
}
