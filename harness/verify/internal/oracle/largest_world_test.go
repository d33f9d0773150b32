package oracle

import (
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// inLargestWorlds calls check with the data of every reduction that can be judged there, and returns the names of the others.
// One world is a rank short, so that an average is no mere halving.
func inLargestWorlds(t *testing.T, check func(name string, d *Data)) (unjudged []string) {
	if testenv.Race {
		t.Skip("it is slow, and nothing in it is concurrent")
	}
	for _, ranks := range []int{settings.MaxRanks - 1, settings.MaxRanks} {
		for _, dtype := range ccl.DTypes() {
			for _, op := range ccl.Ops() {
				name := op.String() + " of " + dtype.String()
				d, err := New(dtype, op, Exact, ranks, Mix(uint64(ranks), int(dtype)))
				if err != nil {
					unjudged = append(unjudged, name)
					continue
				}
				check(name, d)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(unjudged)))
}

func TestTheOracleIsRightInTheLargestWorld(t *testing.T) {
	t.Parallel()
	unjudged := inLargestWorlds(t, func(name string, d *Data) {
		const index = 1<<32 + 5
		inputs := inputsAt(d, index)
		var got uint64
		if d.format.isFloat() {
			got = ieeeOf(d.format).reduce(d, inputs, rand.New(rand.NewPCG(d.seed, 0)))
		} else {
			got = reduceWithMathBig(d, inputs)
		}
		want := d.Expected(index)
		if !d.format.Holds(want, got) || !want.IsExact() && d.op != ccl.Avg {
			t.Errorf("the %s on %d ranks is %#x, and the oracle gives %#x", name, d.ranks, got, want)
		}
		layout := d.Results(0, 1<<20).Layout()
		if !kernels.Suits(&kernels.Content{ElementBytes: d.format.Size(), Table: layout.Table, Period: layout.Period}) {
			t.Errorf("the kernels cannot take the %s on %d ranks", name, d.ranks)
		}
	})
	NewWithT(t).Expect(unjudged).To(ConsistOf("avg of " + ccl.Float8E4M3.String()))
}

// showsShare reports whether the error with that rank's share makes one of the first elements wrong. It looks at as many as there are ranks.
func showsShare(d *Data, rank int, mistake ShareError) bool {
	const mostTries = 24 // each costs as much as all the ranks' inputs
	neutral := neutralOf(d.format, d.op)
	tries := 0
	for index := 0; index < d.period && tries < mostTries; index++ {
		share := d.Input(rank, index)
		right := d.Expected(index)
		isExtremum := d.op == ccl.Max || d.op == ccl.Min
		if share == neutral || share == 0 || isExtremum && share != right.Low {
			continue
		}
		tries++
		wrong := d.WrongResultsAt(index)[rank][mistake]
		middle := wrong.Low/2 + wrong.High/2 + wrong.Low&wrong.High&1
		if !d.format.Holds(right, middle) {
			return true
		}
	}
	return false
}

func TestAMissingOrDoubledShareShowsInTheLargestWorld(t *testing.T) {
	t.Parallel()
	hidden := map[string]bool{}
	inLargestWorlds(t, func(name string, d *Data) {
		for _, rank := range []int{0, 9001, d.ranks - 1} {
			if !showsShare(d, rank, Missing) {
				hidden["missing from "+name] = true
			}
			if d.op != ccl.Max && d.op != ccl.Min && !showsShare(d, rank, Doubled) { // twice the same changes no extremum
				hidden["doubled in "+name] = true
			}
		}
	})
	NewWithT(t).Expect(hidden).To(Equal(map[string]bool{
		"missing from avg of int8": true, "missing from avg of uint8": true,
		"doubled in avg of int8": true, "doubled in avg of uint8": true,
	}))
}
