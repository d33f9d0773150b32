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
	// besideName is the subfolder for the mock's reports where the program, such as "allcheck run", has written its own.
	besideName = "mock"
)

// mockReport is the record of one "allcheck mock". With no folder it writes nothing.
type mockReport struct {
	report.Report
	dir, host string
}

// beginMockReport replaces an earlier run's files with a partial report, so that a run which is killed cannot pass for that one.
func beginMockReport(s *settings.Settings, version string, command []string) (*mockReport, error) {
	m := &mockReport{dir: s.Text("report-dir")}
	if m.dir == "" {
		return m, nil
	}
	m.host, _ = os.Hostname()
	m.Report = report.Report{
		Run: rand.Text(), ToolVersion: version, Started: time.Now(), Settings: map[string]string{},
		Program: &report.Program{Command: command}, Inventory: report.Inventory{Hosts: []report.Host{{Name: m.host}}},
	}
	for _, key := range mockKeys {
		if value := s.Text(key); value != "" {
			m.Settings[key] = value
		}
	}
	if seed := s.Numbers("seed"); len(seed) > 0 {
		m.Seed = int64(seed[0])
	}
	checkpoints, err := report.Begin(m.dir, m.Report)
	if err = errors.Join(err, checkpoints.Close()); err != nil {
		return nil, s.Refuse("report-dir", err)
	}
	stale := []string{timelineName}
	if earlier, err := report.Read(filepath.Join(m.dir, besideName)); err == nil && earlier.Program != nil {
		stale = append(stale, besideName+"/report.json", besideName+"/junit.xml", besideName+"/report.html", besideName)
	}
	for _, name := range stale {
		_ = os.Remove(filepath.Join(m.dir, name)) // usually it is not there
	}
	return m, nil
}

// finish returns the folder that it wrote to.
func (m *mockReport) finish(result mockResult) (string, error) {
	if m.dir == "" {
		return "", nil
	}
	m.Ended, m.ExitStatus, m.Verdict = time.Now(), result.status, report.VerdictOf(result.status)
	if result.state != nil {
		m.Program.ExitStatus = int(statusOf(result.state))
	}
	switch {
	case result.interrupted:
		m.Verdict, m.Reason = report.Partial, "interrupted"
	case result.isProgramsOwn:
		m.Verdict, m.Reason = report.Fail, fmt.Sprint("the program ended with ", result.state)
	case len(result.findings) == 0 && result.err != nil:
		m.Reason = result.err.Error()
	}
	for _, err := range result.findings {
		m.add(err)
	}
	for _, err := range result.allowed {
		m.Warnings = append(m.Warnings, err.Error())
	}
	dir, timeline := m.dir, timelineName
	if m.isDisplaced() {
		dir, timeline = filepath.Join(m.dir, besideName), "../"+timelineName
	}
	if _, err := os.Stat(filepath.Join(m.dir, timelineName)); err == nil {
		m.Program.Timeline = timeline
	}
	return dir, report.Write(dir, &m.Report)
}

// isDisplaced reports whether the program has written a report, or JUnit output, under one of our names.
func (m *mockReport) isDisplaced() bool {
	_, junitErr := os.Stat(filepath.Join(m.dir, "junit.xml"))
	there, err := report.Read(m.dir)
	return junitErr == nil || err == nil && there.Run != m.Run || err != nil && !errors.Is(err, os.ErrNotExist)
}

var kinds = []struct {
	err  error
	name string
}{
	{ccl.ErrUnsupported, "unsupported"}, {ccl.ErrMismatch, "mismatch"}, {ccl.ErrDeadlock, "deadlock"}, {ccl.ErrLeak, "leak"},
	{ccl.ErrInvalidArgument, "invalid argument"}, {ccl.ErrTimeout, "timeout"}, {ccl.ErrRemote, "early exit"}, {ccl.ErrMisuse, "misuse"},
}

func (m *mockReport) add(err error) {
	misuse := report.Misuse{Message: err.Error()}
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			misuse.Kind = kind.name
			break
		}
	}
	if about, ok := errors.AsType[*finding.Error](err); ok {
		misuse.Ranks = about.Ranks
		headline, _, _ := strings.Cut(misuse.Message, "\n")
		for _, rank := range about.AtFault {
			m.Accuse(report.Suspect{Kind: report.BadRank, Rank: rank, Host: m.host, Evidence: []string{headline}})
		}
	}
	m.Misuse = append(m.Misuse, misuse)
}
