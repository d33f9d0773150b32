package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"github.com/allcheck/allcheck/internal/report"
)

// programWroteReports reports whether the program has written anything in place of our partial reports.
func (m *mockReport) programWroteReports() bool {
	if junit, err := os.ReadFile(filepath.Join(m.dir, "junit.xml")); err == nil && !bytes.Equal(junit, m.partialJUnit) {
		return true
	}
	there, err := report.Read(m.dir)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	return there.Run != m.run
}

// spoilProgramsPass adds the mock's findings to a report of the program's own that says "pass", since that is the one which CI reads.
func (m *mockReport) spoilProgramsPass() {
	own := m.Report()
	theirs, err := report.Read(m.dir)
	if err != nil || theirs.Verdict != report.Pass || own.Verdict == report.Pass {
		return
	}
	theirs.Verdict = own.Verdict
	theirs.ExitStatus = own.ExitStatus
	theirs.Reason = own.Reason
	theirs.Misuse = own.Misuse
	if theirs.Ledger != nil {
		theirs.Ledger.Findings = append(theirs.Ledger.Findings, own.Ledger.Findings...)
	}
	_ = report.Write(m.dir, theirs) // if the folder cannot be written, writing the mock's own reports says so
}

// removePartial removes our partial junit.xml if the program has left it, since CI would show that as an error.
func (m *mockReport) removePartial() {
	path := filepath.Join(m.dir, "junit.xml")
	if junit, err := os.ReadFile(path); err == nil && bytes.Equal(junit, m.partialJUnit) {
		_ = os.Remove(path) // if the folder cannot be written, writing the reports says so
	}
}

// removeStaleMockFiles removes what an earlier "allcheck mock" left, and [report.Begin] does not know of.
func removeStaleMockFiles(dir string) {
	_ = os.Remove(filepath.Join(dir, timelineName)) // usually it is not there
	subfolder := filepath.Join(dir, subfolderName)
	earlier, err := report.Read(subfolder)
	if err != nil || earlier.Program == nil {
		return
	}
	report.Remove(subfolder)
	_ = os.Remove(subfolder) // it stays if it holds anything else
}
