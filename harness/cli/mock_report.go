package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

const (
	timelineName = "timeline.json"
	// subfolderName is where the mock's reports go if the program, such as "allcheck run", has written its own.
	subfolderName = "mock"
)

// mockReport is the record of one "allcheck mock". With no folder it writes nothing.
type mockReport struct {
	report.Report
	dir  string
	host string
}

// beginMockReport replaces an earlier run's files with a partial report, so that a run which is killed cannot pass for that one.
func beginMockReport(s *settings.Settings, version string, command []string) (*mockReport, error) {
	m := &mockReport{dir: s.ReportDir}
	if m.dir == "" {
		return m, nil
	}
	m.host, _ = os.Hostname() // a report does without it
	m.Report = report.Report{
		Run:         rand.Text(),
		ToolVersion: version,
		Started:     time.Now(),
		Settings:    mockSettings(s),
		Program:     &report.Program{Command: command},
		Inventory:   report.Inventory{Hosts: []report.Host{{Name: m.host}}},
	}
	if s.Seed != nil {
		m.Seed = *s.Seed
	}
	if err := m.writePartial(); err != nil {
		return nil, s.Refuse(&s.ReportDir, err)
	}
	m.removeStaleFiles()
	return m, nil
}

// mockSettings returns those of the mock command that have a value.
func mockSettings(s *settings.Settings) map[string]string {
	all := s.Map()
	chosen := map[string]string{}
	for _, key := range mockKeys {
		if all[key] != "" {
			chosen[key] = all[key]
		}
	}
	return chosen
}

func (m *mockReport) writePartial() error {
	checkpoints, err := report.Begin(m.dir, m.Report)
	if err != nil {
		return err
	}
	return checkpoints.Close()
}

// removeStaleFiles removes what an earlier "allcheck mock" left, and [report.Begin] does not know of.
func (m *mockReport) removeStaleFiles() {
	_ = os.Remove(filepath.Join(m.dir, timelineName)) // usually it is not there
	subfolder := filepath.Join(m.dir, subfolderName)
	earlier, err := report.Read(subfolder)
	if err != nil || earlier.Program == nil {
		return
	}
	for _, name := range []string{"report.json", "junit.xml", "report.html"} {
		_ = os.Remove(filepath.Join(subfolder, name))
	}
	_ = os.Remove(subfolder) // it stays if it holds anything else
}

// finish writes the reports, and returns the folder that it wrote them to.
func (m *mockReport) finish(result mockResult) (string, error) {
	if m.dir == "" {
		return "", nil
	}
	m.Ended = time.Now()
	m.setVerdict(result)
	for _, err := range result.findings {
		m.addFinding(err)
	}
	for _, err := range result.allowedLeaks {
		m.Warnings = append(m.Warnings, err.Error())
	}

	dir := m.dir
	timeline := timelineName
	if m.programWroteReports() {
		dir = filepath.Join(m.dir, subfolderName)
		timeline = "../" + timelineName
	}
	if _, err := os.Stat(filepath.Join(m.dir, timelineName)); err == nil {
		m.Program.Timeline = timeline
	}
	return dir, report.Write(dir, &m.Report)
}

func (m *mockReport) setVerdict(result mockResult) {
	m.ExitStatus = result.status
	m.Verdict = report.VerdictOf(result.status)
	if ended := result.run.programExit; ended != nil {
		m.Program.ExitStatus = ended.ShellStatus()
	}
	switch {
	case result.run.interrupted:
		m.Verdict = report.Partial
		m.Reason = "interrupted"
	case result.isProgramsOwn:
		m.Verdict = report.Fail
		m.Reason = fmt.Sprintf("the program %s", result.run.programExit)
	case len(result.findings) == 0 && result.err != nil:
		m.Reason = result.err.Error()
	}
}

// programWroteReports reports whether the program has written JUnit output, or anything in place of our partial report.
func (m *mockReport) programWroteReports() bool {
	if _, err := os.Stat(filepath.Join(m.dir, "junit.xml")); err == nil {
		return true
	}
	there, err := report.Read(m.dir)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	return there.Run != m.Run
}

// addFinding records the finding, and makes suspects of the ranks that it singles out.
func (m *mockReport) addFinding(err error) {
	misuse := report.Misuse{Kind: kindOfFinding(err), Message: err.Error(), Title: finding.Title(err)}
	if found, ok := errors.AsType[*finding.Error](err); ok {
		misuse.Ranks = found.Ranks
		headline, _, _ := strings.Cut(misuse.Message, "\n")
		for _, rank := range found.AtFault {
			m.Accuse(report.Suspect{Kind: report.BadRank, Rank: rank, Host: m.host, Evidence: []string{headline}})
		}
	}
	m.Misuse = append(m.Misuse, misuse)
}

// kindOfFinding returns the narrowest kind that report.json has for it.
func kindOfFinding(err error) string {
	switch {
	case errors.Is(err, ccl.ErrUnsupported):
		return "unsupported"
	case errors.Is(err, ccl.ErrMismatch):
		return "mismatch"
	case errors.Is(err, ccl.ErrDeadlock):
		return "deadlock"
	case errors.Is(err, ccl.ErrLeak):
		return "leak"
	case errors.Is(err, ccl.ErrInvalidArgument):
		return "invalid argument"
	case errors.Is(err, ccl.ErrTimeout):
		return "timeout"
	case errors.Is(err, ccl.ErrRemote):
		return "early exit"
	default:
		return "misuse"
	}
}
