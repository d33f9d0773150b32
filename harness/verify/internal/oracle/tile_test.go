package oracle

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/allcheck/allcheck/harness/ccl"
)

func rendered(t *Tile, count int) []byte {
	buffer := make([]byte, count*t.format.Size())
	t.Render(buffer, 0)
	return buffer
}

func wrongIndices(t *Tile, buffer []byte) []int {
	var indices []int
	t.Compare(buffer, 0, func(wrong Mismatch) { indices = append(indices, wrong.Index) })
	return indices
}

func TestTilesAgreeWithSingleElements(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawData(t, ccl.DTypes(), Exact, Extreme, Inexact)
		first := indices.Draw(t, "first")
		count := rapid.SampledFrom([]int{1, 17, minPeriod, minPeriod + 1, 2*minPeriod + 3}).Draw(t, "count")
		if count > minPeriod { // a large world has longer segments
			count += d.period - minPeriod
		}
		size, rank := d.format.Size(), d.ranks-1

		buffer := rendered(d.Inputs(rank, first, count), count)
		for i := range count {
			if got, want := load(buffer[i*size:], size), d.Input(rank, first+i); got != want {
				t.Fatalf("[%d] is filled with %#x, want %#x", i, got, want)
			}
		}

		for i := range count {
			want := d.Expected(first + i)
			eitherEnd := []uint64{want.Low, want.High}[Mix(0, i)&1]
			store(buffer[i*size:], size, eitherEnd)
		}
		results := d.Results(first, count)
		if wrong := wrongIndices(results, buffer); wrong != nil {
			t.Fatalf("right elements are called wrong: %v", wrong)
		}

		spoilt := rapid.IntRange(0, count-1).Draw(t, "spoilt")
		store(buffer[spoilt*size:], size, ^d.Expected(first+spoilt).Low)
		if wrong := wrongIndices(results, buffer); len(wrong) != 1 || wrong[0] != spoilt {
			t.Fatalf("%v are called wrong, want only %d", wrong, spoilt)
		}
	})
}

func TestPoisonDiffersInEveryBit(t *testing.T) {
	for _, count := range []int{3, 13, 3 * minPeriod} {
		tile := NewMoved(ccl.Uint8, Exact, 1, 5).Inputs(0, 7, count)
		poison := rendered(tile.Poison(), count)
		for i, value := range rendered(tile, count) {
			if poison[i] != ^value {
				t.Fatalf("[%d] of %d is %#x, and its poison %#x", i, count, value, poison[i])
			}
		}
	}
}

func TestNoPartOfABufferStandsInForAnother(t *testing.T) {
	const count = 128 << 10
	d := NewMoved(ccl.Uint8, Exact, 1, 5)
	buffer := rendered(d.Inputs(0, 0, count), count)
	for _, shift := range []int{0, 1, 256, minPeriod, 4096, 64 * minPeriod, 1 << 31, 1 << 32} {
		wrong := len(wrongIndices(d.Inputs(0, shift, count), buffer))
		if (wrong == 0) != (shift == 0) {
			t.Errorf("shifted by %d, %d elements are wrong", shift, wrong)
		}
	}
}
