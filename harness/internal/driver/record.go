package driver

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// recorder keeps what a run has found, and writes the reports. It judges nothing. The zero value writes no file.
//
// Each spec reaches it twice: as it ends, for the checkpoint that a killed run leaves
// behind, and at the end of the suite, in the one process that then has them all.
type recorder struct {
	// folder is "", and checkpoints nil, where there is no report-dir.
	folder      string
	checkpoints *report.Checkpointer
	// isParallel means that the specs are spread over several of Ginkgo's processes.
	isParallel bool

	final report.Report
	// results are those of the specs in final, and libraries are what they ran on.
	results   []verdict.Spec
	libraries []report.Library
	// shutdownFailure is this process's, if it had one.
	shutdownFailure *report.Spec
}

// begin writes the first checkpoint. It refuses a report-dir that cannot take the reports.
func (r *recorder) begin(s *settings.Settings, config types.SuiteConfig, version string) error {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	r.final = report.Report{ToolVersion: version, Seed: config.RandomSeed, Started: time.Now(), Settings: s.Map()}
	r.isParallel = config.ParallelTotal > 1
	if r.isParallel { // Ginkgo's processes have these in common, and no other run does
		r.final.Run = fmt.Sprint(os.Getppid(), "/", config.ParallelHost)
	}
	if s.ReportDir == "" {
		return nil
	}
	checkpoints, err := report.Begin(s.ReportDir, r.final)
	if err != nil {
		return s.Refuse(&s.ReportDir, err)
	}
	r.folder = s.ReportDir
	r.checkpoints = checkpoints
	return nil
}

// checkpoint saves a spec that has just ended, with what is known of the run so far.
func (r *recorder) checkpoint(spec specRecord, inventory report.Inventory, warnings []string) {
	r.checkpoints.Update(func(saved *report.Report) {
		saved.Inventory = inventory
		saved.Warnings = warnings
		saved.Hardware = saved.Hardware || spec.result.Ran.Hardware
	})
	r.checkpoints.Add(spec.entry, spec.marks...)
}

// add puts a spec in the final report.
func (r *recorder) add(spec specRecord) {
	ran := spec.result.Ran
	r.results = append(r.results, spec.result)
	r.final.Add(spec.entry, spec.marks...)
	r.final.Hardware = r.final.Hardware || ran.Hardware
	if library := pool.LibraryOf(spec.result.Backend, ran.Library); ran.Ranks > 0 && !slices.Contains(r.libraries, library) {
		r.libraries = append(r.libraries, library)
	}
}

func (r *recorder) accuse(suspects []report.Suspect) { r.final.Accuse(suspects...) }

// shutdownName is the name, among the specs, of a failure of the ranks that came after them.
const shutdownName = "shutting the ranks down"

func (r *recorder) addShutdownFailure(err error) {
	r.shutdownFailure = &report.Spec{Text: shutdownName, Outcome: verdict.Failed, Message: err.Error()}
	r.final.Add(*r.shutdownFailure)
}

// handOver leaves all that this process knows in the checkpoint, for the first of Ginkgo's processes to finish.
func (r *recorder) handOver() error {
	if r.shutdownFailure != nil {
		r.checkpoints.Add(*r.shutdownFailure)
	}
	return r.checkpoints.Close()
}

// adoptShutdownFailures takes those that Ginkgo's other processes have handed over, and reports whether there were any.
// Those processes have all exited by now.
func (r *recorder) adoptShutdownFailures() (adopted bool) {
	if !r.isParallel || r.folder == "" {
		return false
	}
	saved, err := report.Read(r.folder)
	if err != nil {
		return false
	}
	for _, spec := range saved.Specs {
		if spec.Text == shutdownName {
			r.final.Add(spec)
			adopted = true
		}
	}
	return adopted
}

// ending is what the final report has besides the specs.
type ending struct {
	status verdict.Status
	reason string
	// isPartial marks a run that was cut short. If that was before the end of the suite, useCheckpointed takes the checkpoint's specs.
	isPartial       bool
	useCheckpointed bool
	inventory       report.Inventory
	warnings        []string
}

// finish writes the final reports.
func (r *recorder) finish(end ending) error {
	final := &r.final
	final.ExitStatus = end.status
	final.Verdict = report.VerdictOf(end.status)
	if end.isPartial {
		final.Verdict = report.Partial
	}
	final.Reason = end.reason
	final.Warnings = end.warnings
	final.Inventory = end.inventory
	final.Ended = time.Now()
	if r.isParallel { // another process may have been the only one to load a library
		host := &final.Inventory.Hosts[0]
		for _, library := range r.libraries {
			if !slices.Contains(host.Libraries, library) {
				host.Libraries = append(host.Libraries, library)
			}
		}
	}
	if end.useCheckpointed {
		r.checkpoints.Update(func(saved *report.Report) { final.Specs = saved.Specs })
	}
	return r.checkpoints.Finish(*final)
}
