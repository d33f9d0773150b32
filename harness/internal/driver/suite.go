package driver

import (
	"context"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/formatter"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"github.com/allcheck/allcheck/harness/internal/foreign"
	"github.com/allcheck/allcheck/internal/live"
)

// The labels that mean something to the driver.
const (
	// BandwidthLabel marks the specs that run only under a launcher, or when a filter asks for them.
	BandwidthLabel = "area:bandwidth"
	// healthLabel marks the specs whose failed assertion means an unhealthy GPU, and not a wrong result.
	healthLabel = "area:health"

	// These are each followed by a value.
	areaLabel    = "area:"
	backendLabel = "backend:"
	ranksLabel   = "ranks:"
)

// suiteConfigFor adds the options and the settings to Ginkgo's flags. A filter that a flag gives wins over the settings'.
func suiteConfigFor(options Options, isLaunched bool) types.SuiteConfig {
	s := options.Settings
	config, _ := ginkgo.GinkgoConfiguration()
	if config.LabelFilter == "" {
		config.LabelFilter = s.LabelFilter
	}
	if config.LabelFilter == "" && !isLaunched {
		config.LabelFilter = "!" + BandwidthLabel
	}
	if len(config.FocusStrings) == 0 && s.Focus != "" {
		config.FocusStrings = []string{s.Focus}
	}
	if s.Seed != nil {
		config.RandomSeed = *s.Seed
	}
	if options.FailFast {
		config.FailFast = true
	}
	if options.NoSuiteTimeout {
		config.Timeout = 0
	}
	return config
}

// runSpecs has Ginkgo build the specs of the plan's worlds, and run them.
func (d *driver) runSpecs() {
	for _, world := range d.plan.Worlds {
		specs.addWorld(newWorld(world, d.config(), d))
	}
	reporterConfig := d.setUpDisplay()
	if !d.suiteConfig.DryRun {
		ginkgo.ReportAfterEach(d.afterSpec)
		ginkgo.ReportAfterSuite("allcheck's verdict", d.afterSuite)
	}
	handleAssertions(d.failAssertion)
	withLiveOutput := ginkgo.AroundNode(func(ctx context.Context) context.Context {
		return live.NewContext(ctx, d.options.Live)
	})

	d.pool.SetOutput(cleaned{ginkgo.GinkgoWriter})
	passed := ginkgo.RunSpecs(namedTest(d.options.TestName), d.options.Description, d.suiteConfig, reporterConfig, withLiveOutput)
	d.judgement.ginkgoFailed = !passed
	d.pool.SetOutput(cleaned{os.Stderr}) // Ginkgo would no longer show it
}

// namedTest is what RunSpecs takes for a test. It ignores a failure, which RunSpecs also returns.
type namedTest string

func (t namedTest) Name() string { return string(t) }
func (namedTest) Fail()          {}

// handleAssertions sends Gomega's failures, in plain words, to fail. That must not
// return, and its skip is the number of frames between its caller and the assertion.
func handleAssertions(fail func(message string, skip int)) {
	format.RegisterCustomFormatter(foreign.FormatError)
	gomega.RegisterFailHandler(func(message string, callerSkip ...int) {
		skip := 1 // this function
		if len(callerSkip) > 0 {
			skip += callerSkip[0]
		}
		fail(foreign.PlainAssertion(message), skip)
	})
}

// setUpDisplay has either Ginkgo or the console show the specs, and returns the configuration of Ginkgo's report.
func (d *driver) setUpDisplay() types.ReporterConfig {
	_, config := ginkgo.GinkgoConfiguration()
	switch d.options.Display {
	case GinkgoReport:
	case Verbose:
		config.Verbose = true
		config.NoColor = !d.options.Color
		formatter.ColorableStdOut = d.options.Output
	case Progress, FailuresOnly:
		config.NoColor = !d.options.Color
		formatter.ColorableStdOut = io.Discard
		ginkgo.ReportBeforeSuite(func(suite ginkgo.Report) { d.display.openConsole(suite.PreRunStats.SpecsThatWillRun) })
		ginkgo.ReportBeforeEach(func(spec ginkgo.SpecReport) {
			if !spec.State.Is(types.SpecStateSkipped | types.SpecStatePending) {
				d.display.specStarted(spec.FullText())
			}
		})
	}
	return config
}

// afterSpec runs in the process that ran the spec.
func (d *driver) afterSpec(spec ginkgo.SpecReport) {
	found, counts := d.reader().read(spec)
	if spec.Failed() {
		d.hasFailed = true
	}
	if !counts {
		return
	}
	if d.recorder.folder != "" && !found.result.WasPassedOver() {
		d.recorder.checkpoint(found, d.inventory(), d.warnings())
	}
	d.display.specEnded(found.entry)
}

// afterSuite runs in one process, which has the results of all. It fails if the specs
// amount to no pass and Ginkgo would not know, as when none of them checked anything.
func (d *driver) afterSuite(suite ginkgo.Report) {
	reader := d.reader()
	for _, spec := range suite.SpecReports {
		found, counts := reader.read(spec)
		if !counts {
			continue
		}
		d.recorder.add(found)
		if spec.LeafNodeType != types.NodeTypeIt { // afterSpec sees only specs
			d.display.nodeFailed(found.entry)
		}
	}
	ofSpecs := d.judgement.judgeSpecs(d.recorder.results)
	d.display.saySummary(ofSpecs.Summary(d.suiteConfig.RandomSeed), d.warnings())
	cut := d.cutShort()
	d.accuseHosts(cut)
	d.sayWhoAndWhere()
	if ofSpecs.Reason != "" && suite.SuiteSucceeded && cut == nil {
		d.display.sayOnConsole(ofSpecs.Reason + "\n")
		ginkgo.Fail(ofSpecs.Reason)
	}
}

func (d *driver) reader() specReader {
	return specReader{
		known: d.settings.KnownFailures,
		wasPassedOver: func(spec ginkgo.SpecReport) bool {
			hasStopped := d.ctx.Err() != nil || (d.suiteConfig.FailFast && d.hasFailed)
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
