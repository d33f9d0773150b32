package driver

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/internal/verdict"
)

// afterSpec runs in the process that ran the spec.
func (d *driver) afterSpec(_ ginkgo.SpecContext, spec ginkgo.SpecReport) {
	record, counts := d.reader().read(spec)
	if spec.Failed() {
		d.hasFailed = true
	}
	if !counts {
		return
	}
	if !wasBegun(spec) { // only at the end is it sure which specs were passed over
		d.display.specEnded(record.Entry)
		return
	}
	if d.recorder.folder != "" {
		d.describeMachine()
	}
	for _, failed := range record.retried {
		d.recorder.Found(failed)
	}
	d.display.specEnded(d.recorder.end(record.Spec))
}

// afterSuite runs in one process, which has the results of all. It fails if the ledger
// shows no pass and Ginkgo would not know, as when something that was asked for was not checked.
func (d *driver) afterSuite(_ ginkgo.SpecContext, suite ginkgo.Report) {
	d.recordTheRest(suite)
	d.recorder.Complete()
	cut := d.cutShort()
	if isOutOfTime(cut) {
		d.recorder.OutOfTime(cut.Error())
	}
	d.hasSummary = true
	d.display.saySummary(d.recorder.Summary(), d.warnings())
	d.accuseHosts(cut)
	d.sayWhoAndWhere(d.recorder.isParallel) // "ginkgo -p" shows nothing that comes later
	if cut != nil && !isOutOfTime(cut) {
		return
	}
	unchecked := d.recorder.Unchecked()
	failsHere := suite.SuiteSucceeded && d.recorder.Status() != verdict.Pass
	switch {
	case unchecked == "":
	case failsHere:
		d.display.sayOnConsole(unchecked + "\n")
	default:
		d.display.say(unchecked + "\n")
	}
	if failsHere {
		ginkgo.Fail(cmp.Or(unchecked, "allcheck has found a failure that Ginkgo's report does not show, such as one that passed when it was tried again"))
	}
}

// recordTheRest puts in the ledger what afterSpec has not: other processes' specs, those that never began, and suite-level nodes.
func (d *driver) recordTheRest(suite ginkgo.Report) {
	if d.recorder.isParallel { // the checkpoint has the other processes' specs already
		_ = d.recorder.checkpoints.Close() // the final reports are still to be written
	}
	reader := d.reader()
	for _, spec := range suite.SpecReports {
		isSpec := spec.LeafNodeType == types.NodeTypeIt
		isOwn := spec.ParallelProcess == d.suiteConfig.ParallelProcess
		record, counts := reader.read(spec)
		if !counts || isSpec && isOwn && wasBegun(spec) {
			continue
		}
		for _, failed := range record.retried {
			d.recorder.Found(failed)
		}
		if !isOwn {
			for _, failed := range record.findings {
				d.recorder.Found(failed)
			}
		}
		entry := d.recorder.end(record.Spec)
		if !isSpec {
			d.display.nodeFailed(entry)
		}
	}
}

func (d *driver) reader() specReader {
	hasTimedOut := !d.suiteDeadline.IsZero() && time.Now().After(d.suiteDeadline)
	return specReader{
		known:       d.settings.KnownFailures,
		isOutOfTime: hasTimedOut,
		wasPassedOver: func(spec ginkgo.SpecReport) bool {
			hasStopped := d.ctx.Err() != nil || hasTimedOut || (d.suiteConfig.FailFast && d.hasFailed)
			return hasStopped && selects(d.suiteConfig, d.options.Description, spec)
		},
	}
}

// selects repeats Ginkgo's filters, since its report of a spec that it never reached is that of one which they left out.
// It ignores errors, since Ginkgo has parsed every filter before it runs a spec.
func selects(config types.SuiteConfig, description string, spec ginkgo.SpecReport) bool {
	matchesText := func(patterns []string) bool {
		found, _ := regexp.MatchString(strings.Join(patterns, "|"), description+" "+spec.FullText())
		return found
	}
	isInFiles := func(filters []string) bool {
		parsed, _ := types.ParseFileFilters(filters)
		return parsed.Matches(append(slices.Clone(spec.ContainerHierarchyLocations), spec.LeafNodeLocation))
	}
	isLabelled, _ := spec.MatchesLabelFilter(config.LabelFilter)
	switch {
	case !isLabelled, !matchesText(config.FocusStrings):
		return false
	case len(config.SkipStrings) > 0 && matchesText(config.SkipStrings):
		return false
	case len(config.FocusFiles) > 0 && !isInFiles(config.FocusFiles):
		return false
	default:
		return len(config.SkipFiles) == 0 || !isInFiles(config.SkipFiles)
	}
}
