// Package metrics writes what a run has found as a file for node_exporter's textfile collector. docs/operating.md lists the metrics.
//
// It uses Prometheus' package for the format, and not its client library, which would register collectors in every rank as that starts.
package metrics

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/allcheck/allcheck/internal/report"
)

// extension is that of the only files that the collector reads.
const extension = ".prom"

// File is a run's metrics file. Its methods may be called from any goroutine. Those of a nil File do nothing.
type File struct {
	path   string
	source func() report.Report

	mu         sync.Mutex
	isFinished bool
}

// Begin replaces an earlier run's metrics with those of a run that has not ended, and makes the folder if it must.
// The source returns what there is to report so far. Begin returns nil if the path is "".
func Begin(path string, source func() report.Report) (*File, error) {
	if path == "" {
		return nil, nil
	}
	if filepath.Ext(path) != extension {
		return nil, fmt.Errorf("its name must end in %s, since node_exporter reads no other file", extension)
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is there already, and is not a plain file", path)
	}
	f := &File{path: path, source: source}
	if err := f.writePartial(); err != nil {
		return nil, err
	}
	return f, nil
}

// Write is [Begin] and [File.Finish] in one, for a run that has ended already.
func Write(path string, final *report.Report) error {
	f, err := Begin(path, func() report.Report { return *final })
	if err != nil {
		return err
	}
	return f.Finish(*final)
}

// Update writes what the source has now, with the verdict "partial". It is for a failure or a suspect.
func (f *File) Update() {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.isFinished {
		_ = f.writePartial() // Finish says so, if the trouble lasts
	}
}

// Finish writes the metrics of a run that has ended. No update replaces them afterwards.
func (f *File) Finish(final report.Report) error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.isFinished = true
	return f.write(&final)
}

func (f *File) writePartial() error {
	soFar := f.source()
	soFar.Verdict = report.Partial
	return f.write(&soFar)
}

// write removes the file if it cannot replace it, as on a full disk, so that no earlier pass remains.
func (f *File) write(r *report.Report) error {
	err := replace(f.path, r)
	if err != nil {
		_ = os.Remove(f.path) // the first error says why
		return fmt.Errorf("cannot write metrics to %s: %w", f.path, err)
	}
	return nil
}

// replace gives the file new content that anyone may read. A reader sees the old or the new, never a part.
func replace(path string, r *report.Report) error {
	var text bytes.Buffer
	for _, family := range familiesOf(r) {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".allcheck-draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, writeErr := draft.Write(text.Bytes())
	if err := errors.Join(writeErr, draft.Chmod(0o644), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// HoldsAPass reports whether the path is a plain file with the metrics of a run that passed.
func HoldsAPass(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, _ := parser.TextToMetricFamilies(file) // the collector shows no pass from a file that it cannot parse
	for _, metric := range families[verdictName].GetMetric() {
		for _, label := range metric.GetLabel() {
			if label.GetValue() == string(report.Pass) && metric.GetGauge().GetValue() == 1 {
				return true
			}
		}
	}
	return false
}
