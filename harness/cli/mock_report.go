package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

const (
	timelineName = "timeline.json"
	// subfolderName is where the mock's reports go if the program, such as "allcheck run", has written its own.
	subfolderName = "mock"
)

// mockReport is the ledger of one "allcheck mock". With no folder it writes nothing.
type mockReport struct {
	ledger.Ledger
	dir  string
	host string
	run  string
	// partialJUnit is the junit.xml of the latest checkpoint, by which one of the program's own is told from it.
	partialJUnit []byte
}

// usesTheMockRightly is all that the mock command asks for.
var usesTheMockRightly = ledger.Ask{
	Ask:         report.Ask{Kind: report.ProgramEntry, Name: "runs on the mock with no mistake"},
	IfUnchecked: "it did not run to its end on the mock",
}

// beginMockReport replaces an earlier run's files with partial reports, so that a run which is killed cannot pass for that one.
func beginMockReport(s *settings.Settings, version string, command []string) (*mockReport, error) {
	m := &mockReport{dir: s.ReportDir, run: rand.Text()}
	m.host, _ = os.Hostname() // a report does without it
	m.Ask(usesTheMockRightly)
	m.Describe(func(r *report.Report) {
		r.Run = m.run
		r.ToolVersion = version
		r.Started = time.Now()
		r.Settings = mockSettings(s)
		r.Program = &report.Program{Command: command}
		r.Inventory = report.Inventory{Hosts: []report.Host{{Name: m.host}}}
		if s.Seed != nil {
			r.Seed = *s.Seed
		}
	})
	if m.dir == "" {
		return m, nil
	}
	if err := m.writePartial(); err != nil {
		report.Remove(m.dir)
		return nil, driver.RefuseReportDir(s, err)
	}
	removeStaleMockFiles(m.dir)
	return m, nil
}

// mockSettings returns those of the mock command that have a value, or are switched on.
func mockSettings(s *settings.Settings) map[string]string {
	all := s.Map()
	chosen := map[string]string{}
	for _, key := range settings.Keys {
		value := all[key.Name]
		isOff := key.IsSwitch() && value == key.Default
		if slices.Contains(mockKeys, key.Name) && value != "" && !isOff {
			chosen[key.Name] = value
		}
	}
	return chosen
}

func (m *mockReport) writePartial() error {
	checkpoints, err := report.Begin(m.dir, m.Checkpoint)
	if err != nil {
		return err
	}
	if err := checkpoints.Close(); err != nil {
		return err
	}
	m.partialJUnit, err = os.ReadFile(filepath.Join(m.dir, "junit.xml"))
	return err
}

// noteMistake records a mistake after which the program is still running. It saves that unless the program has taken the folder over.
func (m *mockReport) noteMistake(mistake error) {
	m.Fail(verdict.Fail, mistake.Error())
	if m.dir != "" && !m.programWroteReports() {
		_ = m.writePartial() // the final reports are still to be written
	}
}

// finish closes the ledger and writes the reports. It returns the folder that it wrote them to.
func (m *mockReport) finish(result mockResult) (string, error) {
	m.recordVerdict(result)
	for _, err := range result.findings {
		m.addMisuse(err)
	}
	m.Describe(func(r *report.Report) {
		r.Ended = time.Now()
		r.Warnings = append(r.Warnings, result.warnings()...)
		r.Program.SkippedKernels = result.run.notes.SkippedKernels
		for _, err := range result.run.notes.Expected {
			r.Program.Expected = append(r.Program.Expected, misuseOf(err))
		}
		if ended := result.run.programExit; ended != nil {
			r.Program.ExitStatus = ended.ShellStatus()
		}
	})
	if m.dir == "" {
		return "", nil
	}

	dir := m.dir
	timeline := timelineName
	if m.programWroteReports() {
		m.removePartial()
		m.spoilProgramsPass()
		dir = filepath.Join(m.dir, subfolderName)
		timeline = "../" + timelineName
	}
	if _, err := os.Stat(filepath.Join(m.dir, timelineName)); err == nil {
		m.Describe(func(r *report.Report) { r.Program.Timeline = timeline })
	}
	err := m.write(dir, result)
	if err != nil && m.Status() == verdict.Pass {
		m.Fail(verdict.NoRun, err.Error())
		_ = m.write(dir, result) // so that no file says that it passed
	}
	return dir, err
}

func (m *mockReport) write(dir string, result mockResult) error {
	final := m.Report()
	if result.isProgramsOwn && final.Verdict != report.Partial { // its status is not one of ours, even if it has the same number
		final.Verdict = report.Fail
	}
	if len(result.findings) > 0 && final.Verdict != report.Partial { // the mistakes are listed by themselves
		final.Reason = ""
	}
	return report.Write(dir, &final)
}

func (m *mockReport) recordVerdict(result mockResult) {
	defer m.Complete()
	if result.run.interrupted {
		m.CutShort("interrupted")
	}
	switch {
	case result.status == verdict.Pass:
		m.Check(usesTheMockRightly.Met())
	case result.isProgramsOwn:
		failure := fmt.Errorf("the program %s", result.run.programExit)
		m.Check(usesTheMockRightly.Judged(failure))
		m.Fail(result.status, failure.Error())
	case result.status == verdict.Fail:
		m.Check(usesTheMockRightly.Judged(errors.New("the mock found misuse")))
		m.Fail(result.status, result.err.Error())
	case !result.run.interrupted:
		m.Fail(result.status, result.err.Error())
	}
}

func misuseOf(err error) report.Misuse {
	misuse := report.Misuse{Kind: finding.Kind(err), Test: finding.Test(err), Message: err.Error(), Title: finding.Title(err)}
	if found, ok := errors.AsType[*finding.Error](err); ok {
		misuse.Ranks = found.Ranks
	}
	return misuse
}

// addMisuse records the finding, and makes suspects of the ranks that it singles out.
func (m *mockReport) addMisuse(err error) {
	misuse := misuseOf(err)
	if found, ok := errors.AsType[*finding.Error](err); ok {
		headline, _, _ := strings.Cut(misuse.Message, "\n")
		for _, rank := range found.AtFault {
			m.Accuse(report.Suspect{Kind: report.BadRank, Rank: rank, Host: m.host, Evidence: []string{headline}})
		}
	}
	m.Describe(func(r *report.Report) { r.Misuse = append(r.Misuse, misuse) })
}
