package harness

import (
	"os"
	"regexp"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/coverage"
	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

// T is the part of a *testing.T that [Run] uses.
type T interface {
	Name() string
	Fail()
	Error(args ...any)
}

// Run takes the place of Ginkgo's RunSpecs and Gomega's RegisterFailHandler. It fails t unless the run passed,
// and reports whether it did. A run that did not check all that the settings and the label filter ask for is not a pass.
//
// The settings choose among the backends. In a rank process Run does not return, so
// whatever the test does before calling it happens in every process.
//
// Under a launcher such as srun, the copies form one job: the first runs the specs, and all have its result.
func Run(t T, description string, backends ...ccl.Backend) bool {
	if driver.IsRank() {
		t.Error(driver.Serve(description, backends))
		return false
	}
	ctx, stop := driver.CatchSignals()
	defer stop()
	s, err := settings.LoadContext(ctx, nil)
	if err != nil {
		t.Error(driver.Refuse(err, "").Err)
		return false
	}
	if err := coverage.CollectFromRanks(); err != nil {
		t.Error(err)
		return false
	}
	result := driver.Run(driver.Options{
		Context:       ctx,
		Description:   description,
		Backends:      backends,
		Settings:      s,
		Timing:        timing.Default().Driver,
		RankArgs:      []string{"-test.run=^" + regexp.QuoteMeta(t.Name()) + "$"},
		Output:        os.Stdout,
		ReplayCommand: goTestCommand,
		TestName:      t.Name(),
	})
	switch {
	case result.Err != nil:
		t.Error(result.Err)
	case result.Status != verdict.Pass:
		t.Fail()
	}
	return result.Status == verdict.Pass
}

func goTestCommand(replay driver.Replay) string {
	folder, _ := os.Getwd() // a test runs in its package's folder
	return driver.ShellLine(replay.Environment, replay.Variables, replay.Mock,
		"go test -C", driver.ShellWord(folder), "-count=1 -ginkgo.focus", replay.Focus)
}
