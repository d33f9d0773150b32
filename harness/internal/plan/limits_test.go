package plan

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestAWorldHasLimitsInAllAndOnEachTask(t *testing.T) {
	g := NewWithT(t)
	check := func(tasks, size int) error { return evenly(make([]fixtures.Task, tasks), 8).checkSize("nccl", size) }
	g.Expect(check(2048, settings.MaxRanks)).To(Succeed())
	g.Expect(check(1, fixtures.MaxRanks)).To(Succeed())

	refusals := []error{check(2049, 8*2049), check(2, 2*fixtures.MaxRanks+1)}
	g.Expect(refusals).To(HaveEach(MatchError(settings.ErrInvalid)))
	golden.Failure(t, "world-is-too-large", errors.Join(refusals...).Error())
}
