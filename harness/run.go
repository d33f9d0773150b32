package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/live"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// T is the part of a *testing.T that [Run] uses.
type T interface {
	Name() string
	Fail()
	Error(args ...any)
}

// Run takes the place of Ginkgo's RunSpecs and Gomega's RegisterFailHandler, and reports whether the run passed.
// The settings choose among the backends. In a rank process it does not return, so
// whatever the test does before calling it happens in every process.
//
// Under a launcher such as srun, the copies form one job: the first runs the specs, and all have its result.
func Run(t T, description string, backends ...ccl.Backend) bool {
	if engine.IsRank() {
		t.Error(serve(description, backends))
		return false
	}
	d := newDriver(t)
	defer d.stopListening()
	s, err := settings.Load(d.result.Flags)
	var meeting *fixtures.Meeting
	if err == nil {
		meeting, err = meetingOf(s)
	}
	if flags := d.result.Flags; err == nil && meeting == nil && d.result.RanksAlone != "" {
		flags["ranks"] = cmp.Or(flags["ranks"], d.result.RanksAlone)
		s, err = settings.Load(flags)
	}
	if err == nil && meeting != nil && meeting.Task > 0 {
		err = d.follow(*meeting)
	} else {
		if err == nil {
			err = d.drive(description, s, meeting, backends)
		}
		err = d.conclude(err)
	}
	if err != nil && !d.isCommand {
		t.Error(err)
	}
	return d.result.Status == verdict.Pass
}

// drive runs the specs. Under a launcher, only the first task does.
func (d *driver) drive(description string, s *settings.Settings, meeting *fixtures.Meeting, backends []ccl.Backend) (err error) {
	rankArguments := engine.RankArguments
	if !d.isCommand {
		rankArguments = []string{"-test.run=^" + regexp.QuoteMeta(d.t.Name()) + "$"}
	}
	config, err := configureGinkgo(s, meeting != nil)
	d.config, d.known, d.pool = config, s.KnownFailures, engine.NewPool(s, config.RandomSeed, backends, rankArguments)
	err = cmp.Or(err, d.pool.CheckBackends(s), checkInputs(s))
	if err == nil && !config.DryRun {
		err = d.beginReport(s)
	}
	if meeting != nil { // even after an error, which the others must hear of
		err = cmp.Or(err, d.lead(*meeting))
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if d.plan, err = d.pool.Plan(d.ctx, s); err != nil {
		return err
	}
	if d.isCommand && d.plan.PassedOver != nil {
		return fmt.Errorf("%w\nTo test only the mock, use --backends mock", d.plan.PassedOver)
	}
	if d.result.OneWorld {
		d.plan.Narrow(s)
	}
	d.runSpecs(description)
	return nil
}

func (d *driver) runSpecs(description string) {
	_, reporterConfig := ginkgo.GinkgoConfiguration()
	if d.isCommand {
		reporterConfig.Verbose, reporterConfig.NoColor = d.result.Verbose, !d.result.Color
		d.config.FailFast, d.config.Timeout = d.result.FailFast, 0 // every wait has its own
		d.takeOverOutput()
	}
	d.description = description
	specs.plant(d.plan.Worlds, d.pool.Config, d)
	if !d.config.DryRun {
		ginkgo.ReportAfterEach(d.record)
		ginkgo.ReportAfterSuite("allcheck's verdict", d.judge)
	}
	gomega.RegisterFailHandler(d.fail)
	d.pool.Output = cleaned{ginkgo.GinkgoWriter}
	defer func() { d.pool.Output = cleaned{os.Stderr} }() // Ginkgo would no longer show it
	withLive := ginkgo.AroundNode(func(ctx context.Context) context.Context { return live.NewContext(ctx, d.result.Live) })
	if !ginkgo.RunSpecs(d.t, description, d.config, reporterConfig, withLive) {
		d.result.Fail()
	}
}

// checkInputs refuses, before anything starts, what only a late spec would otherwise read.
func checkInputs(s *settings.Settings) error {
	baseline := s.Text("baseline")
	if baseline == "" {
		return nil
	}
	if earlier, err := report.Read(baseline); err != nil {
		return s.Refuse("baseline", err)
	} else if earlier.Figures == nil && earlier.Pairs == nil {
		return s.Refuse("baseline", fmt.Errorf("%s has no bandwidths: give the report of a bench, or of a run under a launcher", baseline))
	}
	if folder := s.Text("report-dir"); folder != "" && (isSameFile(baseline, folder) || isSameFile(baseline, filepath.Join(folder, "report.json"))) {
		return s.Refuse("baseline", errors.New("this run's report would replace it: copy it elsewhere, or choose another report-dir"))
	}
	return nil
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// bandwidthLabel marks the specs that run only under a launcher, or when a filter asks for them.
const bandwidthLabel = "area:bandwidth"

// configureGinkgo applies the settings that Ginkgo's own flags have not given.
func configureGinkgo(s *settings.Settings, isLaunched bool) (types.SuiteConfig, error) {
	config, _ := ginkgo.GinkgoConfiguration()
	if filter := s.Text("label-filter"); filter != "" {
		if _, err := types.ParseLabelFilter(filter); err != nil {
			return config, s.Refuse("label-filter", fmt.Errorf("%q is not a label filter", filter))
		}
		if config.LabelFilter == "" {
			config.LabelFilter = filter
		}
	}
	if config.LabelFilter == "" && !isLaunched {
		config.LabelFilter = "!" + bandwidthLabel
	}
	if focus := s.Text("focus"); focus != "" && len(config.FocusStrings) == 0 {
		config.FocusStrings = []string{focus}
	}
	if seed := s.Numbers("seed"); seed != nil {
		config.RandomSeed = int64(seed[0])
	}
	return config, nil
}

// serve returns only if the process cannot join its driver.
func serve(description string, backends []ccl.Backend) error {
	worker, err := engine.NewWorker(backends, func(world engine.World, config engine.Config) engine.Tree {
		return specs.growAlone(description, world, config)
	})
	if err != nil {
		return err
	}
	gomega.RegisterFailHandler(func(message string, skip ...int) {
		location := types.NewCodeLocation(append(skip, 0)[0] + 1)
		worker.Fail(message, callsite.Short(location.FileName, location.LineNumber))
	})
	// An error's text says it all, and its fields hold addresses that would keep like failures apart.
	format.RegisterCustomFormatter(func(value any) (string, bool) {
		_, isError := value.(error)
		return "", isError
	})
	worker.Serve()
	return nil
}
