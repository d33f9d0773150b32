package driver

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/formatter"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"github.com/allcheck/allcheck/harness/internal/foreign"
	"github.com/allcheck/allcheck/internal/hostmem"
	"github.com/allcheck/allcheck/internal/live"
)

// The labels that mean something to the driver.
const (
	// BandwidthLabel marks the specs that run only under a launcher, or when a filter asks for them.
	BandwidthLabel = "area:bandwidth"
	// BurnLabel marks the spec that runs only when a filter names that label.
	BurnLabel = "area:burn"
	// healthLabel marks the specs whose failed assertion means an unhealthy GPU, and not a wrong result.
	healthLabel = "area:health"

	// soakLabel marks the spec that the soak setting is for.
	soakLabel = "soak"

	// These are each followed by a value. A spec that times one call has that as its callLabel.
	callLabel    = "call:"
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

// servingGCPercent spares the mock's hub, which runs in the driver and keeps little, a collection every few thousand calls.
const servingGCPercent = 400

// runSpecs has Ginkgo build the specs of the plan's worlds, and run them. Its error is a panic of Ginkgo's own, which must not cost the reports:
// as it reports an interrupt, Ginkgo panics if a source file has become shorter since the build.
func (d *driver) runSpecs() (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("running the specs: panic: %v", value)
		}
	}()
	usualGCPercent := debug.SetGCPercent(hostmem.GCPercent(servingGCPercent, d.plan.Largest("").Size))
	defer debug.SetGCPercent(usualGCPercent)
	for _, world := range d.plan.Worlds {
		config := d.config()
		config.Sizes = d.plan.Sizes(world.Backend)
		specs.addWorld(newWorld(world, config, d))
	}
	reporterConfig := d.setUpDisplay()
	if !d.suiteConfig.DryRun {
		// Each of the driver's reporting nodes takes a context, since on an interrupt Ginkgo waits only for a node that has one.
		// It would leave any other running, and writing to the ledger, beside the nodes that follow.
		ginkgo.ReportAfterEach(d.afterSpec)
		ginkgo.ReportAfterSuite("allcheck's verdict", d.afterSuite)
	}
	handleAssertions(d.failAssertion)
	run := d.liveRun()
	withRun := ginkgo.AroundNode(func(ctx context.Context) context.Context { return live.NewContext(ctx, run) })

	d.pool.SetOutput(cleaned{ginkgo.GinkgoWriter})
	d.keepGinkgoWithinDeadline()
	if d.suiteConfig.Timeout > 0 {
		d.suiteDeadline = time.Now().Add(d.suiteConfig.Timeout)
	}
	passed := ginkgo.RunSpecs(namedTest(d.options.TestName), d.options.Description, d.suiteConfig, reporterConfig, withRun)
	d.ginkgoFailed = !passed
	d.pool.SetOutput(cleaned{os.Stderr}) // Ginkgo would no longer show it
	return nil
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
		ginkgo.ReportBeforeSuite(func(_ ginkgo.SpecContext, suite ginkgo.Report) {
			d.display.openConsole(suite.PreRunStats.SpecsThatWillRun)
		})
		ginkgo.ReportBeforeEach(func(_ ginkgo.SpecContext, spec ginkgo.SpecReport) {
			if !spec.State.Is(types.SpecStateSkipped | types.SpecStatePending) {
				d.display.specStarted(spec.FullText())
			}
		})
	}
	return config
}
