//go:build linux

package dropin

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestAnFP8AvgOnOneRankFailsAsInNCCLAndIsNotMisuse(t *testing.T) {
	t.Parallel()
	const (
		source      = "testdata/fp8_avg.c"
		blocking    = "1"
		nonBlocking = "0"
	)
	g := NewWithT(t)
	program := compile(t, source)
	g.Expect(run(t, nil, program, blocking)).To(HavePrefix("sum 0, avg 4, group 4, state 0: NCCL from 2.24 cannot average fp8"))
	g.Expect(run(t, nil, program, nonBlocking)).To(HavePrefix("sum 0, avg 4, group 4, state 0: NCCL from 2.24 cannot average fp8"))

	onRCCL := testenv.Compile(t, "program", "-DALLCHECK_OWN_HEADERS", "-I"+prefix(t)+"/include", source, "-L"+prefix(t), "-lrccl", "-lcudart")
	g.Expect(run(t, nil, onRCCL, blocking)).To(HavePrefix("sum 0, avg 0, group 0, state 0"))
}
