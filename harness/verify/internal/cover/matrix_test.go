package cover_test

import (
	"fmt"
	"math/bits"
	"slices"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify/internal/cover"
)

func matrixFor(ranks int, seed int64) []cover.Case {
	return cover.Plan{Ranks: ranks, Seed: seed, Supports: func(...ccl.Capability) bool { return true }}.Matrix()
}

// traitsOf describes a case from the outside, by what is true of it.
func traitsOf(c cover.Case, ranks int) []string {
	traits := []string{
		c.Kind.String(),
		c.DType.String(),
		fmt.Sprint("in place ", c.InPlace),
		fmt.Sprint("aligned ", c.SendOffset == 0 && c.RecvOffset == 0),
	}
	if c.Kind.Reduces() {
		traits = append(traits, c.Op.String())
	}
	if c.Kind.HasRoot() {
		traits = append(traits, fmt.Sprint("root ", c.Root))
	}
	if c.Count < ranks {
		traits = append(traits, fmt.Sprint("count ", c.Count))
	}
	bytesPerCount := c.DType.Size() * cover.Blocks(c.Kind, ranks)
	for extra := -1; extra <= 1; extra++ {
		if bits.OnesCount(uint(c.Count-extra)) == 1 && c.Count*bytesPerCount > 512 {
			traits = append(traits, sizeTrait((c.Count-extra)*bytesPerCount, extra))
		}
	}
	return traits
}

func sizeTrait(bytes, extraElements int) string {
	return fmt.Sprintf("%d bytes %+d", bytes, extraElements)
}

func namesOf[T fmt.Stringer](all []T) []string {
	var names []string
	for _, one := range all {
		names = append(names, one.String())
	}
	return names
}

// countPairs counts the cases that have each pair of traits.
func countPairs(cases []cover.Case, ranks int) map[[2]string]int {
	counts := map[[2]string]int{}
	for _, c := range cases {
		traits := traitsOf(c, ranks)
		for _, first := range traits {
			for _, second := range traits {
				counts[[2]string{first, second}]++
			}
		}
	}
	return counts
}

func TestTheMatrixCoversEveryPairAndRepeatsEverySize(t *testing.T) {
	const ranks = 4
	dtypes := namesOf(ccl.DTypes())
	others := slices.Concat(namesOf(cover.Kinds()), namesOf(ccl.Ops()), []string{
		"in place true", "in place false", "aligned true", "aligned false", "root 0", "root 1", "root 2", "root 3",
	})
	for seed := range int64(3) {
		cases := matrixFor(ranks, seed)
		pairs := countPairs(cases, ranks)
		expectAllPairs := func(firsts, seconds []string) {
			for _, first := range firsts {
				for _, second := range seconds {
					if pairs[[2]string{first, second}] == 0 {
						t.Errorf("seed %d: no case has both %s and %s", seed, first, second)
					}
				}
			}
		}

		sizes := []string{"count 0", "count 1", "count 2", "count 3"}
		for bytes := 1 << 10; bytes <= 4<<20; bytes *= 2 {
			allReduces := 0
			for extra := -1; extra <= 1; extra++ {
				sizes = append(sizes, sizeTrait(bytes, extra))
				allReduces += pairs[[2]string{sizeTrait(bytes, extra), "all-reduce"}]
			}
			if allReduces < cover.Attempts {
				t.Errorf("seed %d: %d all-reduces are near %d bytes, want %d", seed, allReduces, bytes, cover.Attempts)
			}
		}
		expectAllPairs(sizes, dtypes)
		expectAllPairs(sizes, others)
		expectAllPairs(dtypes, others)

		large := map[ccl.Kind]int{}
		for _, c := range cases {
			if (c.Count+1)*c.DType.Size()*cover.Blocks(c.Kind, ranks) >= 1<<20 {
				large[c.Kind]++
			}
		}
		for _, kind := range cover.Kinds() {
			if large[kind] < cover.Attempts {
				t.Errorf("seed %d: %d cases of %s are large, want %d", seed, large[kind], kind, cover.Attempts)
			}
		}
	}
}

func TestEverySeedGivesEachOpALargeUnevenCallOutOfPlace(t *testing.T) {
	for seed := range int64(5) {
		cases := matrixFor(1, seed)
		for _, op := range ccl.Ops() {
			for _, isFloat := range []bool{true, false} {
				isUneven := func(c cover.Case) bool {
					isLarge := c.Count*c.DType.Size() > 1<<20 && bits.OnesCount(uint(c.Count-1)) == 1
					return isLarge && c.Kind.Reduces() && c.Op == op && c.DType.IsFloat() == isFloat && !c.InPlace
				}
				if !slices.ContainsFunc(cases, isUneven) {
					t.Errorf("seed %d has none for %s, with floats %t", seed, op, isFloat)
				}
			}
		}
	}
}
