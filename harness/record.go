package harness

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// records is what the driver tells of a run, as it goes and at its end.
type records struct {
	out io.Writer
	// console is nil where Ginkgo prints, and checkpoints where there is no report-dir.
	console     *console.Console
	checkpoints *report.Checkpointer
	folder      string
	// final gets its specs when the run is judged.
	final               report.Report
	isJudged, hasFailed bool
	// libraries are those that the specs ran on, in any of Ginkgo's processes.
	libraries []report.Library
	// said is what has been printed of the suspects and the reports.
	said string
}

func (d *driver) beginReport(s *settings.Settings) (err error) {
	d.final = report.Report{ToolVersion: d.result.Version, Seed: d.pool.Config.Seed, Started: time.Now(), Settings: s.All()}
	if info, ok := debug.ReadBuildInfo(); ok {
		d.final.ToolVersion = cmp.Or(d.final.ToolVersion, info.Main.Version)
	}
	if d.config.ParallelTotal > 1 {
		d.final.Run = fmt.Sprint(os.Getppid(), "/", d.config.ParallelHost)
	}
	if folder := s.Text("report-dir"); folder != "" {
		if d.checkpoints, err = report.Begin(folder, d.final); err != nil {
			return s.Refuse("report-dir", err)
		}
		d.folder = folder
	}
	return nil
}

// record runs after each spec, in the process that ran it.
func (d *driver) record(spec ginkgo.SpecReport) {
	result, counts := d.resultOf(spec)
	if d.hasFailed = d.hasFailed || spec.Failed(); !counts {
		return
	}
	entry := entryOf(spec, result)
	if d.checkpoints != nil && !result.WasPassedOver() {
		inventory := d.inventory()
		d.checkpoints.Update(func(r *report.Report) {
			r.Inventory, r.Warnings, r.Hardware = inventory, d.warnings(), r.Hardware || result.Ran.Hardware
		})
		d.checkpoints.Add(entry, marksOf(spec)...)
	}
	if d.console != nil && (entry.Failed() || !d.result.Quiet) {
		d.console.Done(entry)
	}
	if d.console != nil && !entry.Failed() && entry.Output != "" { // what it has added to its report, such as a benign incident
		d.say(entry.Text + ": " + entry.Output)
	}
}

func (d *driver) inventory() report.Inventory {
	d.mu.Lock()
	defer d.mu.Unlock()
	inventory := d.pool.Inventory()
	for _, library := range d.libraries { // under ginkgo -p, another process may have been the only one to load it
		if host := &inventory.Hosts[0]; d.config.ParallelTotal > 1 && !slices.Contains(host.Libraries, library) {
			host.Libraries = append(host.Libraries, library)
		}
	}
	return inventory
}

func (d *driver) addToFinal(spec ginkgo.SpecReport, result verdict.Spec) {
	entry := entryOf(spec, result)
	d.final.Add(entry, marksOf(spec)...)
	d.final.Hardware = d.final.Hardware || result.Ran.Hardware
	if library := engine.LibraryOf(result.Backend, result.Ran.Library); result.Ran.Ranks > 0 && !slices.Contains(d.libraries, library) {
		d.libraries = append(d.libraries, library)
	}
	if d.console != nil && spec.LeafNodeType != types.NodeTypeIt { // record sees only specs
		d.console.Done(entry)
	}
}

func marksOf(spec ginkgo.SpecReport) (marks []report.Mark) {
	for _, entry := range spec.ReportEntries {
		if entry.Name != report.MarkName {
			continue
		}
		if mark, err := report.DecodeMark(entry.StringRepresentation()); err == nil {
			marks = append(marks, mark)
		}
	}
	return marks
}

func entryOf(spec ginkgo.SpecReport, result verdict.Spec) report.Spec {
	entry := report.Spec{Text: result.Text, Backend: result.Backend, Outcome: result.Outcome, Seconds: spec.RunTime.Seconds(), Choices: result.Choices}
	for _, label := range spec.Labels() {
		if area, ok := strings.CutPrefix(label, "area:"); ok {
			entry.Area = area
		} else if ranks, ok := strings.CutPrefix(label, "ranks:"); ok {
			entry.Ranks, _ = strconv.Atoi(ranks) // 0 for a label of the suite's own
		}
	}
	for _, remark := range result.Remarks {
		entry.Remarks = append(entry.Remarks, report.Remark(remark))
	}
	entry.Message = strings.TrimSpace(spec.Failure.Message + "\n" + spec.Failure.ForwardedPanic)
	if i := strings.LastIndex(entry.Message, replayHeading); i >= 0 {
		entry.Message, entry.Replay = entry.Message[:i], entry.Message[i+len(replayHeading):]
	} else if result.Outcome == verdict.Failed {
		entry.Message += "\n  at " + spec.Failure.Location.String()
	}
	if result.Outcome == verdict.KnownDefect {
		entry.Message = strings.Join(verdict.Defects(result.Remarks), "\n")
	}
	if spec.Failed() {
		entry.Output = spec.CombinedOutput()
	}
	for _, added := range spec.ReportEntries {
		if added.Visibility != types.ReportEntryVisibilityNever {
			entry.Output += fmt.Sprintf("%s: %s\n", added.Name, added.StringRepresentation())
		}
	}
	return entry
}

// sayWhoAndWhere says nothing twice.
func (d *driver) sayWhoAndWhere() {
	text := console.Suspects(d.final.Suspects, d.final.Unblamed)
	if d.folder != "" {
		text += fmt.Sprintf("report.json, junit.xml and report.html are in %s\n", d.folder)
	}
	if text != d.said {
		d.say(text)
	}
	d.said = text
}

// lateText names, among the specs, a failure that came after them.
const lateText = "shutting the ranks down"

// conclude settles the status, given what went wrong outside any spec, and tells it to the reports and the other tasks.
func (d *driver) conclude(err error) error {
	cut := d.cutShort()
	if cut != nil { // any other error is its consequence
		err = fmt.Errorf("the run was cut short: %w", cut)
	}
	if err != nil {
		d.result.Error(err)
		d.accuseHosts(err)
	}
	if d.pool != nil && !d.config.DryRun {
		if writeErr := d.finishReport(err, cut != nil); writeErr != nil {
			err = errors.Join(err, writeErr)
			d.result.Error(err)
		}
	}
	d.dismiss(err)
	return err
}

func (d *driver) finishReport(err error, isPartial bool) error {
	r := &d.final
	if err != nil {
		r.Reason = err.Error()
	}
	late := report.Spec{Text: lateText, Outcome: verdict.Failed, Message: r.Reason}
	_, failedLate := errors.AsType[*engine.Failure](err)
	if d.config.ParallelProcess > 1 {
		if failedLate {
			d.checkpoints.Add(late)
		}
		return d.checkpoints.Close()
	}
	if failedLate {
		r.Add(late)
	}
	d.adoptLateFailures()
	r.Inventory, r.Warnings, r.Ended = d.inventory(), d.warnings(), time.Now()
	if r.ExitStatus, r.Verdict = d.result.Status, report.VerdictOf(d.result.Status); isPartial {
		r.Verdict = report.Partial
	}
	if d.isJudged || d.result.Status != verdict.BadUsage {
		defer d.sayWhoAndWhere()
	}
	if isPartial && !d.isJudged { // the checkpoint may know of more specs than we do
		d.checkpoints.Update(func(saved *report.Report) { r.Specs = saved.Specs })
	}
	return d.checkpoints.Finish(*r)
}

// adoptLateFailures takes those of Ginkgo's other processes, which have all exited by now, from the checkpoint.
func (d *driver) adoptLateFailures() {
	if d.config.ParallelTotal == 1 || d.folder == "" {
		return
	}
	if saved, err := report.Read(d.folder); err == nil {
		for _, spec := range saved.Specs {
			if spec.Text == lateText {
				d.final.Add(spec)
				d.result.Status = verdict.Fail
			}
		}
	}
}
