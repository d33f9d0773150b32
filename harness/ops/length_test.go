package ops

import "testing"

func TestAnyFlippedBitOfALengthIsNoticed(t *testing.T) {
	for _, length := range []int{0, 1, 77, 1 << 20, 1<<lengthBits - 1} {
		if got, err := checkedLength(withChecksum(length)); got != length || err != nil {
			t.Errorf("%d arrives as %d, %v", length, got, err)
		}
		for bit := range 64 {
			if got, err := checkedLength(withChecksum(length) ^ 1<<bit); err == nil {
				t.Errorf("%d with bit %d flipped is taken for %d", length, bit, got)
			}
		}
	}
}
