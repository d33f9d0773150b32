package arith

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
)

// hardElements returns random elements. Half are made of bytes that give zeros of either sign, infinities, NaNs and the ends of ranges.
func hardElements(random *rand.Rand, size, count int) []byte {
	var data []byte
	for range count {
		element := make([]byte, size)
		if random.IntN(2) == 0 {
			for i := range element {
				element[i] = byte(random.Uint32())
			}
		} else {
			element[max(size-2, 0)] = []byte{0, 0, 0x80, 0xf0, 0xff}[random.IntN(5)]
			element[size-1] = []byte{0, 0x80, 0x7c, 0x7f, 0xff}[random.IntN(5)]
		}
		data = append(data, element...)
	}
	return data
}

func isSameElement(dtype ccl.DType, a, b []byte) bool {
	switch dtype {
	case ccl.Float32:
		return isSameFloat(float64(elements[float32](a)[0]), float64(elements[float32](b)[0]))
	case ccl.Float64:
		return isSameFloat(elements[float64](a)[0], elements[float64](b)[0])
	default:
		return bytes.Equal(a, b)
	}
}

func TestKernelsAgreeWithThePlainLoops(t *testing.T) {
	const count = 3001 // it ends inside a vector
	random := rand.New(rand.NewPCG(1, 2))
	for _, dtype := range ccl.DTypes() {
		size := dtype.Size()
		inputs := [][]byte{hardElements(random, size, count), hardElements(random, size, count), hardElements(random, size, count)}
		for _, op := range ccl.Ops() {
			got, want := make([]byte, count*size), make([]byte, count*size)
			Reduce(dtype, op, inputs, [][]byte{got})
			restore := dropKernels()
			Reduce(dtype, op, inputs, [][]byte{want})
			restore()
			for at := 0; at < len(got); at += size {
				if !isSameElement(dtype, got[at:][:size], want[at:][:size]) {
					t.Fatalf("%s of %s: [%d] is %x, want %x", op, dtype, at/size, got[at:][:size], want[at:][:size])
				}
			}
		}
	}
}
