package harness

import (
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/format"

	"github.com/allcheck/allcheck/fixtures"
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
	if fixtures.IsRank() {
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
	s, err := settings.Load(nil)
	if err != nil {
		return false, err
	}
	suiteConfig, err := configureGinkgo(s)
	if err != nil {
		return false, err
	}
	worlds, err := engine.Plan(s, backends)
	if err != nil {
		return false, err
	}
	config := engine.Config{Settings: s.All(), Timeout: s.Timeout(), Seed: suiteConfig.RandomSeed}
	d := &driver{pool: &engine.Pool{
		Config: config, Backends: backends, Output: ginkgo.GinkgoWriter,
		Args: []string{"-test.run=^" + regexp.QuoteMeta(t.Name()) + "$"},
	}}
	specs.plant(worlds, config, d)
	if !suiteConfig.DryRun {
		ginkgo.ReportAfterSuite("allcheck's verdict", d.judge)
	}
	gomega.RegisterFailHandler(ginkgo.Fail)
	passed = ginkgo.RunSpecs(t, description, suiteConfig)
	d.pool.Output = os.Stderr // Ginkgo would no longer show it
	return passed, d.close(context.Background())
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
