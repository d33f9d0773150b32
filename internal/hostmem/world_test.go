package hostmem_test

import (
	"math/bits"
	"testing"

	"github.com/allcheck/allcheck/internal/hostmem"
)

const mebibyte = 1 << 20

func TestBlocksAreWholeOnFewRanks(t *testing.T) {
	for ranks := 1; ranks <= 8; ranks++ {
		if got := hostmem.BlockLimit(ranks); got != 4*mebibyte {
			t.Errorf("on %d ranks a block may have %d bytes, want 4 MiB", ranks, got)
		}
	}
}

func TestAWorldsBlocksGrowNoFasterThanItsRanks(t *testing.T) {
	for ranks := 1; ranks <= 4096; ranks++ {
		block := hostmem.BlockLimit(ranks)
		if total, most := ranks*ranks*block, max(256*mebibyte, ranks*8*mebibyte); total > most {
			t.Errorf("%d ranks hold %d bytes, want at most %d", ranks, total, most)
		}
		if bits.OnesCount(uint(block)) != 1 || ranks*block < 4*mebibyte {
			t.Errorf("on %d ranks a block has %d bytes, want a power of two that still makes a buffer of 4 MiB", ranks, block)
		}
	}
}

func TestManyRanksShareTheirGarbage(t *testing.T) {
	for ranks, want := range map[int]int{1: 800, 8: 800, 16: 400, 32: 200, 64: 100, 4096: 100} {
		if got := hostmem.GCPercent(800, ranks); got != want {
			t.Errorf("on %d ranks the percentage is %d, want %d", ranks, got, want)
		}
	}
}
