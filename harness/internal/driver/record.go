package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/metrics"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// recorder is the run's ledger, and the files that are made of it. The zero value writes no file.
type recorder struct {
	ledger.Ledger
	// folder is "", and checkpoints nil, where there is no report-dir.
	folder      string
	checkpoints *report.Checkpointer
	// metrics is nil where there is no metrics-file, and in all of Ginkgo's processes but the first.
	metrics *metrics.File
	// keepsJSON means that the folder's report.json is the user's baseline, and so only the other two files are written.
	keepsJSON bool
	// isParallel means that the specs are spread over several of Ginkgo's processes.
	isParallel bool
	// leave, if set, lets the first of those processes finish the reports.
	leave func()
	// libraries are what the specs ran on.
	libraries []report.Library
}

// begin replaces an earlier run's reports and metrics with a first checkpoint. It refuses a path that cannot take them.
func (r *recorder) begin(s *settings.Settings, config types.SuiteConfig, version string) error {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	r.isParallel = config.ParallelTotal > 1
	r.Describe(func(run *report.Report) {
		run.ToolVersion = version
		run.Seed = config.RandomSeed
		run.Started = time.Now()
		run.Settings = s.Map()
		if r.isParallel { // Ginkgo's processes have these in common, and no other run does
			run.Run = fmt.Sprint(os.Getppid(), "/", config.ParallelHost)
		}
	})
	if config.DryRun {
		return nil
	}
	return errors.Join(r.beginReports(s, config), r.beginMetrics(s, config))
}

func (r *recorder) beginMetrics(s *settings.Settings, config types.SuiteConfig) (err error) {
	if config.ParallelProcess > 1 {
		return nil
	}
	r.metrics, err = metrics.Begin(s.MetricsFile, r.Checkpoint)
	if err != nil {
		return refusePath(s, &s.MetricsFile, err)
	}
	return nil
}

func (r *recorder) beginReports(s *settings.Settings, config types.SuiteConfig) error {
	if s.ReportDir == "" {
		return nil
	}
	if isReportIn(s.ReportDir, s.Baseline) {
		r.folder = s.ReportDir
		r.keepsJSON = true
		return s.Refuse(&s.Baseline, errors.New("this run's report would replace it: copy it elsewhere, or choose another report-dir"))
	}
	checkpoints, err := report.Begin(s.ReportDir, r.Checkpoint)
	if err != nil {
		report.Remove(s.ReportDir)
		return RefuseReportDir(s, err)
	}
	r.folder = s.ReportDir
	r.checkpoints = checkpoints
	if config.ParallelProcess > 1 {
		r.leave, err = report.Attend(r.folder)
	}
	return err
}

// saveNow is for a failure or a suspect.
func (r *recorder) saveNow() {
	r.checkpoints.SaveNow()
	r.metrics.Update()
}

// found records a failure of a spec that is still running, and has it on disk before it returns.
func (r *recorder) found(failed ledger.Spec) {
	r.Found(failed)
	r.saveNow()
}

// accuse records suspects, and has them on disk before it returns.
func (r *recorder) accuse(suspects []report.Suspect) {
	if len(suspects) > 0 {
		r.Accuse(suspects...)
		r.saveNow()
	}
}

// end records a spec that has ended, and returns its entry in the reports.
func (r *recorder) end(spec ledger.Spec) report.Spec {
	ran := spec.Result.Ran
	if library := pool.LibraryOf(spec.Result.Backend, ran.Library); ran.Ranks > 0 && !slices.Contains(r.libraries, library) {
		r.libraries = append(r.libraries, library)
	}
	entry := r.End(spec)
	if entry.Failed() {
		r.saveNow()
	} else {
		r.checkpoints.SaveSoon()
	}
	return entry
}

// describe changes what the reports say beside the verdict, and has that on disk soon.
func (r *recorder) describe(change func(*report.Report)) {
	r.Describe(change)
	r.checkpoints.SaveSoon()
}

// describeMachine records what is known so far of the machine.
func (r *recorder) describeMachine(inventory report.Inventory, warnings []string) {
	if r.isParallel && len(inventory.Hosts) > 0 { // another process may have been the only one to load a library
		host := &inventory.Hosts[0]
		for _, library := range r.libraries {
			if !slices.Contains(host.Libraries, library) {
				host.Libraries = append(slices.Clip(host.Libraries), library)
			}
		}
	}
	r.describe(func(run *report.Report) {
		run.Inventory = inventory
		run.Warnings = warnings
	})
}

// shutdownName is the name, among the specs, of a failure of the ranks that came after them.
const shutdownName = "shutting the ranks down"

// fail records what has gone wrong outside any spec.
func (r *recorder) fail(err error) {
	status := StatusOf(err)
	if status == verdict.Fail {
		r.endShutdown(err.Error())
		return
	}
	r.Fail(status, err.Error())
}

func (r *recorder) endShutdown(message string) {
	r.end(ledger.Spec{
		Result: verdict.Spec{Text: shutdownName, Outcome: verdict.Failed},
		Entry:  report.Spec{Text: shutdownName, Outcome: verdict.Failed, Message: message},
	})
}

// adoptOthersFindings takes what Ginkgo's other processes have found outside their specs, and left in the checkpoint.
// Ginkgo has waited only for their specs, so this waits while they shut their ranks down.
func (r *recorder) adoptOthersFindings(ctx context.Context) {
	if !r.isParallel || r.checkpoints == nil {
		return
	}
	report.AwaitOthers(ctx, r.folder)
	saved, err := report.Read(r.folder)
	if err != nil || saved.Ledger == nil {
		return
	}
	own := r.Checkpoint().Ledger.Findings
	for _, finding := range saved.Ledger.Findings {
		switch {
		case slices.Contains(own, finding):
		case finding.Spec == shutdownName:
			r.endShutdown(finding.Message)
		case finding.Spec == "":
			r.Fail(finding.ExitStatus, finding.Message)
		}
	}
}

// finish writes the final reports. If it cannot, that is a finding too, which it tries to put in the files that can be written.
func (r *recorder) finish() error {
	r.Describe(func(run *report.Report) { run.Ended = time.Now() })
	err := r.write()
	if err != nil {
		r.Fail(verdict.NoRun, err.Error())
		_ = r.write() // the first error says why
	}
	return err
}

func (r *recorder) write() error {
	final := r.Report()
	var err error
	if r.keepsJSON {
		err = report.WritePages(r.folder, &final)
	} else {
		err = r.checkpoints.Finish(final)
	}
	return errors.Join(err, r.metrics.Finish(final))
}
