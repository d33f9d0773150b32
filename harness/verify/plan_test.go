package verify

import (
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed on the command line still wins
	os.Exit(m.Run())
}

func planFor(ranks int, seed int64) Plan {
	return Plan{Ranks: ranks, Seed: seed, Supports: func(...ccl.Capability) bool { return true }}
}

// A replay names a seed, so a change to what a seed chooses must be a deliberate one.
func TestASeedAlwaysChoosesTheSameSteps(t *testing.T) {
	checksum := func(p Program) string {
		return fmt.Sprintf("%d steps, %08x", len(p), crc32.ChecksumIEEE([]byte(p.String())))
	}
	g := NewWithT(t)
	fullAndLarge := planFor(100, 2)
	fullAndLarge.Full = true
	g.Expect(checksum(planFor(4, 1).Matrix())).To(Equal("1836 steps, 8e5e4c01"))
	g.Expect(checksum(fullAndLarge.Matrix())).To(Equal("2725 steps, c2102414"))
	g.Expect(checksum(planFor(3, 1).Chooser("a purpose").Program(200, 1<<16))).To(Equal("200 steps, 5d37bdaa"))
}

func TestAPlanChoosesOnlyWhatIsDeclared(t *testing.T) {
	g := NewWithT(t)
	kinds := []ccl.Kind{ccl.Reduce, ccl.Send, ccl.Recv}
	info := ccl.Info{Capabilities: ccl.Declare(kinds, []ccl.DType{ccl.Int32}, []ccl.Op{ccl.Max})}
	plan := Plan{Ranks: 3, Supports: func(needs ...ccl.Capability) bool { return info.Require(needs...) == nil }}
	chooser := plan.Chooser("")
	for _, s := range slices.Concat(plan.Matrix(), chooser.Program(200, 1000)) {
		g.Expect(info.Require(s.Needs()...)).To(Succeed())
	}
	g.Expect(chooser.Of(ccl.Send, 1000).Kind).To(Equal(ccl.Send))
	g.Expect(chooser.Of(ccl.Gather, 1000).Kind).To(BeElementOf(kinds))
	g.Expect(chooser.Vary(Step{Kind: ccl.Reduce, Stream: 2}, 1000)).To(And(HaveField("Kind", ccl.Reduce), HaveField("Stream", 2)))

	info.Capabilities = nil
	g.Expect(plan.Matrix()).To(BeEmpty())
	g.Expect(plan.Chooser("")).To(BeNil())
}

func TestRandomProgramsReallyChainTheirCalls(t *testing.T) {
	const ranks = 3
	g := NewWithT(t)
	chooser := planFor(ranks, 1).Chooser("")
	rank1 := placer{rank: 1, ranks: ranks, guards: oracle.NewMoved(ccl.Uint8, oracle.Exact, 1, 0).Inputs(0, 0, 1<<40)}
	chained, overwriting := 0, 0
	for range 50 {
		for _, steps := range chooser.Program(12, 1000).batches() {
			batch, err := rank1.place(steps, make([]ccl.Defect, len(steps)))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(batch.after.size()).To(BeNumerically("<=", steps.room(ranks)))
			for _, call := range batch.calls {
				if call.isChained {
					chained++
				}
				if call.overwritesInput {
					overwriting++
				}
			}
		}
	}
	g.Expect(chained).To(BeNumerically(">=", 10))
	g.Expect(overwriting).To(BeNumerically(">=", 10))
}

func TestAProgramSurvivesBeingText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := planFor(5, rapid.Int64().Draw(t, "seed")).Chooser("").Program(90, 1<<20)
		p[0].Values = Values(rapid.SampledFrom(oracle.AllValues()).Draw(t, "values"))
		NewWithT(t).Expect(ParseProgram(p.String())).To(Equal(p))
	})
}

func TestBadTextIsRefused(t *testing.T) {
	var messages []string
	for _, text := range []string{
		" ; ",
		"allreduce",
		"send count=-1",
		"send stream=64",
		"send; reduce flaot32",
		"send delay=1h",
		strings.Repeat("send;", maxSteps+1),
	} {
		_, err := ParseProgram(text)
		NewWithT(t).Expect(err).To(HaveOccurred(), text)
		messages = append(messages, err.Error())
	}
	golden.Failure(t, "bad-programs", strings.Join(messages, "\n"))
}

func TestShrinkingFindsTheStepsAndTheCountThatMatter(t *testing.T) {
	p := planFor(4, 1).Chooser("").Program(40, 1<<20)
	p[7] = Step{ID: 100, Count: 70_001, InPlace: true, Comm: Rotated, Stream: 2}
	p[30] = Step{ID: 101, Count: 9, SendOffset: 1, Root: 3}
	fails := func(p Program) bool {
		return slices.ContainsFunc(p, func(s Step) bool { return s.ID == 100 && s.Count >= 5000 && s.InPlace }) &&
			slices.ContainsFunc(p, func(s Step) bool { return s.ID == 101 && s.Count%2 == 1 })
	}
	NewWithT(t).Expect(shrink(p, fails)).To(Equal(Program{{ID: 100, Count: 5000, InPlace: true}, {ID: 101, Count: 1}}))
}
