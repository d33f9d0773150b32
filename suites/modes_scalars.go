package suites

import (
	. "github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

func (m modes) scalarSpecs() {
	GinkgoHelper()
	m.declare(modeSpec{
		name:     "PreMulSum with a host scalar",
		text:     "a PreMulSum scales each dtype by a scalar from the host",
		needs:    verify.HostScalar,
		programs: func(c modeCalls) []verify.Program { return scaledSums(c, verify.HostScalar) },

		hasOneRankKernel: true,
	})
	m.declare(modeSpec{
		name:     "PreMulSum with a device scalar",
		text:     "a PreMulSum scales each dtype by a scalar on the device",
		needs:    verify.DeviceScalar,
		programs: func(c modeCalls) []verify.Program { return scaledSums(c, verify.DeviceScalar) },

		hasOneRankKernel: true,
	})
}

func scaledSums(c modeCalls, mode verify.Mode) []verify.Program {
	programs := eachIn(mode, c.sweeper.plan.ForMode(modesPurpose, true))
	for _, dtype := range ccl.DTypes() {
		sum := func(kind ccl.Kind) verify.Step { return c.Vary(verify.Step{Kind: kind, DType: dtype}, small) }
		// Sums that are alike may be fused, though each has a scalar of its own, or none.
		fused := grouped(sum(ccl.AllReduce), sum(ccl.AllReduce), sum(ccl.AllReduce))
		fused[0].Mode = mode
		fused[2].Mode = mode
		eachKind := in(mode, sum(ccl.AllReduce), sum(ccl.Reduce), sum(ccl.ReduceScatter))
		programs = append(programs, fused, eachKind, in(mode|verify.InGraph, sum(ccl.AllReduce)))
	}
	return programs
}
