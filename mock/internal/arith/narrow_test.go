package arith

import (
	"math"
	"testing"
)

// Every value of each format, each tie between two of them, and the float32 on either side of a tie.
func TestBulkConversionsAgreeWithThePlainOnes(t *testing.T) {
	for _, h := range []half{float16, bfloat16} {
		for bits := range uint16(math.MaxUint16) {
			var wide [2]float32
			h.widen(wide[:], []uint16{bits, bits + 1})
			tie := wide[0]/2 + wide[1]/2
			values, got := []float32{wide[0], tie, math.Nextafter32(tie, 0), math.Nextafter32(tie, 2*tie), wide[0] * 1.0004}, make([]uint16, 5)
			h.narrow(got, values)
			if want := h.format.Decode(bits); float64(wide[0]) != want && !math.IsNaN(want) {
				t.Fatalf("%#x widens to %v, want %v", bits, wide[0], want)
			}
			for i, value := range values {
				if want := h.format.Encode(float64(value)); got[i] != want {
					t.Fatalf("%v narrows to %#x, want %#x", value, got[i], want)
				}
			}
		}
	}
}
