package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/settings"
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
func Run(t T, description string, backends ...ccl.Backend) bool {
	var err error
	passed := false
	if engine.IsRank() {
		err = serve(description, backends)
	} else {
		passed, err = drive(t, description, backends)
	}
	if err != nil {
		t.Error(err)
	}
	return passed && err == nil
}

func drive(t T, description string, backends []ccl.Backend) (passed bool, err error) {
	d := &driver{}
	var flags map[string]string
	rankArguments := []string{"-test.run=^" + regexp.QuoteMeta(t.Name()) + "$"}
	if d.invocation, _ = t.(*engine.Invocation); d.invocation != nil {
		flags, rankArguments = d.invocation.Flags, engine.RankArguments
	}
	s, err := settings.Load(flags)
	if err != nil {
		return false, err
	}
	suiteConfig, err := configureGinkgo(s)
	if err != nil {
		return false, err
	}
	d.pool, d.known = engine.NewPool(s, suiteConfig.RandomSeed, backends, rankArguments), s.KnownFailures()
	defer func() { err = errors.Join(err, d.close(context.Background())) }()
	if d.plan, err = d.pool.Plan(context.Background(), s); err != nil {
		return false, err
	}
	_, reporterConfig := ginkgo.GinkgoConfiguration()
	if d.invocation != nil {
		if d.plan.PassedOver != nil {
			return false, fmt.Errorf("%w\nTo test only the mock, use --backends mock", d.plan.PassedOver)
		}
		reporterConfig.Verbose, reporterConfig.NoColor = d.invocation.Verbose, !d.invocation.Color
		reporterConfig.SilenceSkips = !d.invocation.Verbose
		suiteConfig.Timeout = 0 // every wait has its own
	}
	specs.plant(d.plan.Worlds, d.pool.Config, d)
	if !suiteConfig.DryRun {
		ginkgo.ReportAfterSuite("allcheck's verdict", d.judge)
	}
	gomega.RegisterFailHandler(d.fail)
	d.pool.Output = ginkgo.GinkgoWriter
	defer func() { d.pool.Output = os.Stderr }() // Ginkgo would no longer show it
	return ginkgo.RunSpecs(t, description, suiteConfig, reporterConfig), nil
}

// configureGinkgo applies the settings that Ginkgo's own flags have not given.
func configureGinkgo(s *settings.Settings) (types.SuiteConfig, error) {
	config, _ := ginkgo.GinkgoConfiguration()
	if filter := s.Text("label-filter"); filter != "" {
		if _, err := types.ParseLabelFilter(filter); err != nil {
			return config, s.Refuse("label-filter", fmt.Errorf("%q is not a label filter", filter))
		}
		if config.LabelFilter == "" {
			config.LabelFilter = filter
		}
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
