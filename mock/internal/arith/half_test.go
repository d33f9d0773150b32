package arith

import (
	"math"
	"testing"
)

// withAndWithoutKernels runs the test with this processor's kernels, and then with none.
func withAndWithoutKernels(t *testing.T, test func(*testing.T)) {
	t.Run("kernels", test)
	defer dropKernels()()
	t.Run("plain", test)
}

// dropKernels leaves everything to the plain loops, until restore is called.
func dropKernels() (restore func()) {
	vector = kernels{}
	return func() { vector = processorKernels() }
}

// Every value of each format, each tie between two of them, and the float32 on either side of a tie.
func TestBulkConversionsAgreeWithMinifloat(t *testing.T) {
	everyValue := make([]uint16, 1<<16)
	for bits := range everyValue {
		everyValue[bits] = uint16(bits)
	}
	withAndWithoutKernels(t, func(t *testing.T) {
		for _, h := range []half{float16, bfloat16} {
			wide := make([]float32, len(everyValue))
			h.widen(wide, everyValue)
			for bits, got := range wide {
				if want := h.format.Decode(uint16(bits)); !isSameFloat(float64(got), want) {
					t.Fatalf("%#x widens to %v, want %v", bits, got, want)
				}
			}

			var values []float32
			for i, value := range wide[:len(wide)-1] {
				tie := value/2 + wide[i+1]/2
				values = append(values, value, tie, math.Nextafter32(tie, 0), math.Nextafter32(tie, 2*tie), value*1.0004)
			}
			narrow := make([]uint16, len(values))
			h.narrow(narrow, values)
			for i, value := range values {
				if want := h.format.Encode(float64(value)); narrow[i] != want {
					t.Fatalf("%v narrows to %#x, want %#x", value, narrow[i], want)
				}
			}
		}
	})
}

// isSameFloat tells the zeros apart, and not the NaNs.
func isSameFloat(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}
