package verify

import (
	"fmt"
	"math/bits"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/allcheck/allcheck/harness/ccl"
)

func planFor(ranks int, seed int64) Plan {
	return Plan{Ranks: ranks, Seed: seed, Supports: func(...ccl.Capability) bool { return true }}
}

// traits describes a step from the outside, by what is true of it.
func traits(s Step, ranks int) []string {
	bytes := s.Count * s.DType.Size() * s.Blocks(ranks)
	all := []string{s.Kind.String(), s.DType.String(), fmt.Sprint("in place ", s.InPlace), fmt.Sprint("aligned ", s.SendOffset == 0 && s.RecvOffset == 0)}
	if s.Kind.Reduces() {
		all = append(all, s.Op.String())
	}
	if s.Kind.HasRoot() {
		all = append(all, fmt.Sprint("root ", s.Root))
	}
	if s.Count < ranks {
		all = append(all, fmt.Sprint("count ", s.Count))
	}
	for _, more := range []int{-1, 0, 1} {
		if bits.OnesCount(uint(s.Count-more)) == 1 && bytes > 512 {
			all = append(all, fmt.Sprintf("%d bytes %+d", (s.Count-more)*s.DType.Size()*s.Blocks(ranks), more))
		}
	}
	return all
}

func TestQuickCoversEveryPairAndRepeatsEverySize(t *testing.T) {
	const ranks = 4
	for seed := range int64(3) {
		g, seen := NewWithT(t), map[[2]string]int{}
		for _, s := range planFor(ranks, seed).Matrix() {
			for _, a := range traits(s, ranks) {
				for _, b := range traits(s, ranks) {
					seen[[2]string{a, b}]++
				}
			}
		}
		others := []string{"in place true", "in place false", "aligned true", "aligned false", "root 0", "root 1", "root 2", "root 3"}
		for _, names := range [][]string{namesOf(Kinds()), namesOf(ccl.DTypes()), namesOf(ccl.Ops())} {
			others = append(others, names...)
		}
		sizes := []string{"count 0", "count 1", "count 2", "count 3"}
		for bytes := 1 << 10; bytes <= 4<<20; bytes *= 2 {
			allReduces := 0
			for _, more := range []int{-1, 0, 1} {
				sizes = append(sizes, fmt.Sprintf("%d bytes %+d", bytes, more))
				allReduces += seen[[2]string{sizes[len(sizes)-1], "all-reduce"}]
			}
			g.Expect(allReduces).To(BeNumerically(">=", Attempts), "all-reduces near %d bytes", bytes)
		}
		for _, other := range others {
			for _, trait := range slices.Concat(sizes, namesOf(ccl.DTypes())) {
				if seen[[2]string{trait, other}] == 0 && (slices.Contains(sizes, trait) || !slices.Contains(namesOf(ccl.DTypes()), other)) {
					t.Errorf("no call has both %s and %s", trait, other)
				}
			}
		}
		for _, kind := range Kinds() {
			isLarge := func(s Step) bool { return s.Kind == kind && (s.Count+1)*s.DType.Size()*s.Blocks(ranks) >= 1<<20 }
			g.Expect(planFor(ranks, seed).Matrix()).To(WithTransform(func(all []Step) int {
				return len(slices.DeleteFunc(all, func(s Step) bool { return !isLarge(s) }))
			}, BeNumerically(">=", Attempts)))
		}
	}
}

func TestEverySeedGivesEachOpALargeUnevenCallOutOfPlace(t *testing.T) {
	for seed := range int64(5) {
		steps := planFor(1, seed).Matrix()
		for _, op := range ccl.Ops() {
			for _, isFloat := range []bool{true, false} {
				isUneven := func(s Step) bool {
					isLarge := s.Count*s.DType.Size() > 1<<20 && bits.OnesCount(uint(s.Count-1)) == 1
					return isLarge && s.Kind.Reduces() && s.Op == op && s.DType.IsFloat() == isFloat && !s.InPlace
				}
				if !slices.ContainsFunc(steps, isUneven) {
					t.Errorf("seed %d has none for %s, with floats %t", seed, op, isFloat)
				}
			}
		}
	}
}

func namesOf[T fmt.Stringer](all []T) (names []string) {
	for _, one := range all {
		names = append(names, one.String())
	}
	return names
}

func TestAPlanChoosesOnlyWhatIsDeclared(t *testing.T) {
	g := NewWithT(t)
	info := ccl.Info{Capabilities: ccl.Declare([]ccl.Kind{ccl.Reduce, ccl.Send, ccl.Recv}, []ccl.DType{ccl.Int32}, []ccl.Op{ccl.Max})}
	plan := Plan{Ranks: 3, Supports: func(c ...ccl.Capability) bool { return info.Require(c...) == nil }}
	for _, s := range slices.Concat(plan.Matrix(), plan.Chooser("").Program(200, 1000)) {
		g.Expect(info.Require(s.Needs()...)).To(Succeed())
	}
	info.Capabilities = nil
	g.Expect(plan.Matrix()).To(BeEmpty())
	g.Expect(plan.Chooser("")).To(BeNil())
}

func TestRandomProgramsReallyChainTheirCalls(t *testing.T) {
	c, chained, replacing := planFor(3, 1).Chooser(""), 0, 0
	for range 50 {
		for _, batch := range c.Program(12, 1000).batches() {
			l, err := layOut(batch, make([]ccl.Defect, len(batch)), 1, 3, 0, newMoved(ccl.Uint8, Exact, 1, 0).inputs(0, 0, 1<<40))
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			NewWithT(t).Expect(l.after.size()).To(BeNumerically("<=", batch.room(3)))
			for _, call := range l.calls {
				chained, replacing = chained+len(slices.DeleteFunc([]bool{call.isChained}, isFalse)), replacing+len(slices.DeleteFunc([]bool{call.isOnto}, isFalse))
			}
		}
	}
	NewWithT(t).Expect([]int{chained, replacing}).To(HaveEach(BeNumerically(">=", 10)))
}

func isFalse(b bool) bool { return !b }

func TestAProgramSurvivesBeingText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := planFor(5, rapid.Int64().Draw(t, "seed")).Chooser("").Program(6, 1<<20)
		for i := range p {
			if !p[i].Kind.Reduces() {
				p[i].Op = ccl.Sum
			}
		}
		NewWithT(t).Expect(ParseProgram(p.String())).To(Equal(p))
	})
	for text, want := range map[string]string{
		" ; ": "no step", "allreduce": "starts with one of", "send count=-1": "whole number", "reduce flaot32": `"flaot32" in step 1`, "send delay=1h": "up to 1m",
	} {
		NewWithT(t).Expect(ParseProgram(text)).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestShrinkingFindsTheStepsAndTheCountThatMatter(t *testing.T) {
	p := planFor(4, 1).Chooser("").Program(40, 1<<20)
	p[7], p[30] = Step{ID: 100, Count: 70_001, InPlace: true, Comm: Rotated, Stream: 2}, Step{ID: 101, Count: 9, SendOffset: 1, Root: 3}
	fails := func(p Program) bool {
		return slices.ContainsFunc(p, func(s Step) bool { return s.ID == 100 && s.Count >= 5000 && s.InPlace }) &&
			slices.ContainsFunc(p, func(s Step) bool { return s.ID == 101 && s.Count%2 == 1 })
	}
	NewWithT(t).Expect(shrink(p, fails)).To(Equal(Program{{ID: 100, Count: 5000, InPlace: true}, {ID: 101, Count: 1}}))
}
